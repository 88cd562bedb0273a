/* SPDX-License-Identifier: GPL-2.0 */
/* The things that processes map, and descriptors of those that hold code. */
#ifndef MT_OBJECT_H
#define MT_OBJECT_H

#include "names/maps.h"

struct mt_objects;

enum mt_object_kind {
	MT_OBJECT_FILE,
	MT_OBJECT_ANON,
	MT_OBJECT_HEAP,
	MT_OBJECT_STACK,
	MT_OBJECT_VDSO,
	MT_OBJECT_SPECIAL, /* such as [vvar] */
	MT_OBJECT_KERNEL,  /* or one of its modules */
	MT_OBJECT_JIT,	   /* a perf-PID.map; its offsets are addresses */
};

struct mt_object {
	enum mt_object_kind kind;
	char *name;   /* a path without " (deleted)", or a word in brackets */
	__u64 serial; /* never used again; a file that was rewritten gets another */
	__u64 inode;
	__u32 major, minor;
	__u32 generation;
	char *build_id; /* in hex, if a record gave one */

	/* The rest belongs to user/names/. */
	struct mt_objects *owner;
	unsigned int refs;
	int fd;
	bool sought; /* there was an attempt to open it */
	bool opened; /* size and mtime_ns are those of the file as it was mapped */
	__u64 size, mtime_ns;
	__u32 uid;	      /* of a JIT's process */
	struct mt_root *root; /* of a process that mapped it, or NULL */
	GList recent;	      /* its place among those that have a descriptor */
	void *symbols;
	GDestroyNotify free_symbols;
};

struct mt_object *mt_object__ref(struct mt_object *object);
/* Accepts NULL. Every reference must be gone before the tasks are freed. */
void mt_object__unref(struct mt_object *object);
bool mt_object__same_file(const struct mt_object *a, const struct mt_object *b);
/* The recorded build-id in hex, or NULL. */
const char *mt_object__build_id(const struct mt_object *object);
/* A descriptor, valid until the next call, if the file is still as it was mapped; else -1. */
int mt_object__fd(struct mt_object *object);
/* Sends @message to a helper, with a descriptor of the file. */
bool mt_object__send(struct mt_object *object, int socket, const void *message, size_t size);
/* Whether @file, from mt_objects__file(), is the inode of a recorded object, unchanged. */
bool mt_object__is_recorded_as(struct mt_object *file, const struct mt_object *recorded);

/* The process that made a mapping, and when. */
struct mt_mapper {
	__u32 pid, parent_pid;
	__u64 time_ns;
};

struct mt_objects *mt_objects__new(bool live);
void mt_objects__free(struct mt_objects *objects);
bool mt_objects__live(const struct mt_objects *objects);
size_t mt_objects__bytes(const struct mt_objects *objects);
void mt_objects__set_build_id(struct mt_objects *objects, const char *name, const __u8 *id,
			      unsigned int len);
const char *mt_objects__build_id(const struct mt_objects *objects, const char *name);
void mt_objects__set_recorded_by(struct mt_objects *objects, __u64 wall_ns);

/*
 * These return a new reference. Live, code is opened at once: it may soon be out of reach. @mapper
 * is NULL for the kernel.
 */
struct mt_object *mt_objects__mapped(struct mt_objects *objects, const struct mt_mmap *mmap,
				     const struct mt_mapper *mapper);
struct mt_object *mt_objects__named(struct mt_objects *objects, enum mt_object_kind kind,
				    const char *name);
struct mt_object *mt_objects__jit(struct mt_objects *objects, const struct mt_mapper *mapper);
/* These two return NULL if there is no such file. @root may be NULL for our own. */
struct mt_object *mt_objects__file(struct mt_objects *objects, struct mt_root *root,
				   const char *path);
struct mt_object *mt_objects__own_vdso(struct mt_objects *objects);

#endif
