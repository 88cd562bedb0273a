/* SPDX-License-Identifier: GPL-2.0 */
/* The ELF file behind an object: where its contents and debug files are, and what they say. */
#ifndef MT_IMAGE_H
#define MT_IMAGE_H

#include "names/object.h"
#include "names/reader.h"
#include "profile/profile.h"

struct mt_images;
struct mt_image;

struct mt_images *mt_images__new(struct mt_objects *objects);
void mt_images__free(struct mt_images *images);
struct mt_reader *mt_images__reader(struct mt_images *images);
/* Adds notes about files that could not be read, and renews the budgets. */
void mt_images__end_period(struct mt_images *images, struct mt_profile *profile);

/* It lives as long as @object. NULL if the right file is not at hand, or is not ELF. */
struct mt_image *mt_image__of(struct mt_images *images, struct mt_object *object);
unsigned int mt_image__machine(const struct mt_image *image);
/* The one that it was compiled with, such as "go"; else "native". */
const char *mt_image__runtime(const struct mt_image *image);
bool mt_image__has_dwarf(struct mt_image *image);
/* Exactly that many, or NULL. */
GBytes *mt_image__bytes(struct mt_image *image, __u64 offset, __u64 size);
/* Turns the offset of some code in the file into its address there. */
bool mt_image__code_address(const struct mt_image *image, __u64 offset, __u64 *address);
/* What to subtract from run-time addresses, given that code at @offset is mapped at @start. */
bool mt_image__bias(const struct mt_image *image, __u64 start, __u64 offset, __u64 *bias);
/* Whether a segment covers @address. */
bool mt_image__holds(const struct mt_image *image, __u64 address);
/* Where the last one ends. */
__u64 mt_image__end(const struct mt_image *image);

struct mt_symbol {
	__u64 start, size;
	char *name;	  /* or NULL */
	GVariant *arrays; /* of a variable, once someone has asked */
};

/* For MT_REQUEST_FUNCTION or MT_REQUEST_VARIABLE. Valid until the next call; NULL if there is none.
 */
struct mt_symbol *mt_image__symbol(struct mt_image *image, enum mt_request_type type,
				   __u64 address);
/* A round trip costs far more than a look-up, so these ask for several functions in one. */
void mt_image__want_function(struct mt_image *image, __u64 address);
void mt_images__fetch_wanted(struct mt_images *images);
/* NULL if there is no reply. */
GVariant *mt_image__ask(struct mt_image *image, enum mt_request_type type, __u64 address);
/* Says that the report will ask that, so that it can be read ahead if the file is released. */
void mt_image__reserve(struct mt_image *image, enum mt_request_type type, __u64 address);
/*
 * The name for @address in a JIT's map, as it was at @time_ns or later; or NULL. It is valid until
 * the next call, and ends with a newline if it may be cut short.
 */
const char *mt_images__jit_name(struct mt_images *images, struct mt_object *map, __u64 address,
				__u64 time_ns);

#endif
