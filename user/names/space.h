/* SPDX-License-Identifier: GPL-2.0 */
/* The address space of one process, from its fork or exec to its exec or end. */
#ifndef MT_SPACE_H
#define MT_SPACE_H

#include "names/layout.h"
#include "names/maps.h"

struct mt_space {
	__u32 pid, parent_pid;
	__u64 serial;
	unsigned int refs;
	__u64 begin_ns;
	__u64 end_ns;	  /* of the exec, or of the first thread, which others may outlive; or 0 */
	__u64 changed_ns; /* of its last record */
	__u64 used_ns;	  /* of its last look-up */
	__u64 read_ns;	  /* when /proc was last asked */
	__u64 next_read_ns, blocked_until_ns;
	struct mt_space *earlier; /* with the same pid */

	/* Most forks exec at once, so the parent's layout is copied only when it is needed. */
	struct mt_space *origin;
	__u64 forked_ns;
	unsigned int lazy_forks;

	/* Records between these times may be missing. */
	bool has_gap;
	__u64 gap_from_ns, gap_until_ns;

	/* Nonzero if samples tell of its mappings. Its end then shows only when it is looked for.
	 */
	__u64 image;
	__u64 program_start, program_inode; /* of the mapping of its program's code */
	__u64 started_ns, probed_ns;

	struct mt_layout layout;
	bool has_threads;
	bool has_buffer;   /* anonymous memory that mremap() could move */
	bool expects_heap; /* its exec is over, and it has none yet */
	struct mt_object *jit;
	char *program; /* a GRefString: the file name of its executable; or NULL */
};

struct mt_space *mt_space__new(__u32 pid, __u64 serial, __u64 begin_ns, size_t *bytes);
struct mt_space *mt_space__ref(struct mt_space *space);
void mt_space__unref(struct mt_space *space);

/* Makes a new space a fork of @parent. */
void mt_space__inherit(struct mt_space *space, struct mt_space *parent);
/* Gives a fork its own layout. */
void mt_space__unshare(struct mt_space *space);
void mt_space__add_gap(struct mt_space *space, __u64 from_ns, __u64 until_ns);
/* Frees the layout, which only /proc can then restore. */
void mt_space__evict(struct mt_space *space);

struct mt_mapper mt_space__mapper(const struct mt_space *space, __u64 start, __u64 end,
				  __u64 time_ns);
/* Returns whether it replaced a file's code. */
bool mt_space__mmap(struct mt_space *space, struct mt_objects *objects, __u64 time_ns,
		    const struct mt_mmap *mmap);
void mt_space__name_program(struct mt_space *space, const char *path);
/* As mt_tasks__sampled_in(). */
void mt_space__sampled_in(struct mt_space *space, struct mt_objects *objects, __u64 time_ns,
			  const struct mt_mmap *mmap);
/*
 * mremap() may have put anonymous memory where a file was, with no record. If the reading at
 * read_ns shows that, what was there between @since_ns and then is unknown.
 */
void mt_space__find_moves(struct mt_space *space, struct mt_objects *objects,
			  const struct mt_maps *maps, __u64 since_ns);
/* Closes any gap in the records, and fills unknown ranges, from a reading that no record
 * contradicts. */
void mt_space__reconcile(struct mt_space *space, struct mt_objects *objects,
			 const struct mt_maps *maps);

#endif
