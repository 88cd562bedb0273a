/* SPDX-License-Identifier: GPL-2.0 */
/* What image.c and image_cache.c share. */
#ifndef MT_IMAGES_H
#define MT_IMAGES_H

#include "names/image.h"

enum mt_failure {
	MT_FAILURE_MISSING,
	MT_FAILURE_DAMAGED,
	MT_FAILURE_STALLED,
	MT_FAILURE_LARGE,
	MT_NR_FAILURES
};

struct mt_images {
	struct mt_objects *objects;
	struct mt_reader reader;
	GQueue all;	    /* struct mt_image */
	GPtrArray *wanting; /* the objects whose images want functions */
	size_t cached_bytes;
	size_t reply_bytes;
	__u64 period;
	__u64 spent_ns; /* in this period, on DWARF and on requests that failed */
	unsigned int failures[MT_NR_FAILURES];
	char *first_failure[MT_NR_FAILURES];
};

struct mt_headers {
	guint16 machine;
	gboolean has_dwarf;
	char *build_id, *debuglink, *dwz_path, *dwz_build_id;
	guint32 crc, runtime;
	GArray *segments;
};

struct mt_image {
	struct mt_images *images;
	struct mt_object *object;
	GList link;
	struct mt_headers headers;
	struct mt_object *files[MT_NR_FILES]; /* only the main one may be @object, unreferenced */
	bool has_dwarf, sought_debug_files;
	/* For symbols and for DWARF: the heap with which the reader has failed, or 0. */
	size_t failed_bytes[2];
	GTree *symbols[2];	   /* struct cached, for functions and for variables */
	struct mt_request *wanted; /* about to be sent, or NULL */

	__u64 period; /* the last in which it was used, which these are about */
	__u64 dwarf_ns;
	unsigned int reported; /* a bit for each enum mt_failure */

	__u64 symbols_ns, minute_began_ns;
	__u64 paused_until_ns;
	unsigned int stalls;
	GHashTable *replies; /* struct cached_reply */
};

struct mt_image *mt_image__new(struct mt_images *images, struct mt_object *object);
/* Asks the reader about @files, on the account of @image. */
GVariant *mt_image__request(struct mt_image *image, struct mt_object *const files[MT_NR_FILES],
			    struct mt_request request);
/* Notes an error of mt_reader__ask() for the report. Returns NULL. */
void *mt_image__report(struct mt_image *image, int err);

void mt_image__read_ahead(struct mt_image *image);
void mt_image__clear_caches(struct mt_image *image);
void mt_images__forget_replies(struct mt_images *images);

#endif
