/* SPDX-License-Identifier: GPL-2.0 */
/* The things that processes map, and the files behind those that hold code. */
#ifndef MT_OBJECT_H
#define MT_OBJECT_H

#include "names/maps.h"
#include "names/opener/protocol.h"

struct mt_image;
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

/* A process that has a mapping, and since when. */
struct mt_mapper {
	__u32 pid, parent_pid;
	__u64 space, began_ns; /* of its address space */
	__u64 start, end;
	__u64 time_ns;
	bool is_unsampled; /* so far, and we will hear of a sample there in time */
};

/* The state of an object's file. */
struct mt_file {
	enum mt_file_kind kind;
	__u64 handle, root_handle; /* the opener's */
	GList link;		   /* its data is set while the file is held */
	struct mt_mapper mapper;   /* through which it may be reached */
	int error;		   /* of the last attempt to reach it */
	unsigned int root_length;  /* how much of the name leads to its root */
	unsigned int releases;
	bool pins_no_mount;
	__u64 content; /* as its last mapping gave it, or 0 */
	__u64 mapped_ns, used_ns, tried_ns, confirmed_ns;

	struct mt_stamp stamp;	      /* zero until it is sampled */
	__u64 since_ns, checked_ns;   /* it had that content between these times */
	struct mt_object *successor;  /* for a later content */
	struct mt_object *unreadable; /* for any other */
	bool is_unreadable;
};

/* What is read from a file must follow its object. */
struct mt_image_ops {
	/* The file is about to be released: reads what the report will need. */
	void (*read_ahead)(struct mt_image *image);
	void (*close)(struct mt_image *image);
	void (*free)(struct mt_image *image);
};

/* Whether its address space had not ended by then. */
typedef bool mt_was_alive_fn(void *context, const struct mt_mapper *mapper, __u64 time_ns);

struct mt_object {
	enum mt_object_kind kind;
	char *name;   /* a path without " (deleted)", or a word in brackets */
	__u64 serial; /* never used again; a file that was rewritten gets another */
	__u64 inode;
	__u32 major, minor;
	__u32 generation;
	char *build_id;	       /* in hex, if a record gave one */
	__u64 waiting_samples; /* for its first reading */
	bool is_paid_for;      /* the budget has allowed that */

	/* The rest belongs to user/names/. */
	struct mt_objects *owner;
	unsigned int refs;
	__u64 nr_unfolded; /* cells in its long arrays */
	struct mt_file file;
	struct mt_image *image;
};

struct mt_object *mt_object__ref(struct mt_object *object);
/* Accepts NULL. Every reference must be gone before the tasks are freed. */
void mt_object__unref(struct mt_object *object);
bool mt_object__same_file(const struct mt_object *a, const struct mt_object *b);
/* The recorded build-id in hex, or NULL. */
const char *mt_object__build_id(const struct mt_object *object);
/*
 * Live, for code: the object with the content that the file had between those times, when @mapper
 * ran it. If that is unknown, one that cannot be read. It lives as long as @object.
 */
struct mt_object *mt_object__as_sampled(struct mt_object *object, const struct mt_mapper *mapper,
					__u64 first_ns, __u64 last_ns);
/* Valid until the next call. */
const struct mt_opener_reply *mt_object__stat(struct mt_object *object);
/* Its file is looked for again if it is needed after all. */
void mt_object__release(struct mt_object *object);
/* Sends @message to a helper, with a descriptor of the file. */
bool mt_object__send(struct mt_object *object, int socket, const void *message, size_t size);
/* Whether @file, from mt_objects__file(), is the inode of a recorded object, unchanged. */
bool mt_object__is_recorded_as(struct mt_object *file, const struct mt_object *recorded);

struct mt_objects *mt_objects__new(bool live, mt_was_alive_fn *was_alive, void *context);
void mt_objects__set_image_ops(struct mt_objects *objects, const struct mt_image_ops *ops);
/* Releases the files whose processes had ended by then, or have unmapped them. */
void mt_objects__release_unused(struct mt_objects *objects, __u64 before_ns);
void mt_objects__free(struct mt_objects *objects);
bool mt_objects__live(const struct mt_objects *objects);
size_t mt_objects__bytes(const struct mt_objects *objects);
void mt_objects__set_build_id(struct mt_objects *objects, const char *name, const __u8 *id,
			      unsigned int len);
const char *mt_objects__build_id(const struct mt_objects *objects, const char *name);
void mt_objects__set_recorded_by(struct mt_objects *objects, __u64 wall_ns);

/* These return a new reference. @mapper is NULL for the kernel. */
struct mt_object *mt_objects__mapped(struct mt_objects *objects, const struct mt_mmap *mmap,
				     const struct mt_mapper *mapper);
struct mt_object *mt_objects__named(struct mt_objects *objects, enum mt_object_kind kind,
				    const char *name);
struct mt_object *mt_objects__jit(struct mt_objects *objects, const struct mt_mapper *mapper);
struct mt_object *mt_objects__own_vdso(struct mt_objects *objects);
/* In the root of @beside, or for NULL in our own. NULL if there is no such file. */
struct mt_object *mt_objects__file(struct mt_objects *objects, struct mt_object *beside,
				   const char *path);

#endif
