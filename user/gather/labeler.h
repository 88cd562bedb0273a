/* SPDX-License-Identifier: GPL-2.0 */
/* A labeler works out some of a cell's labels. Only those that a report needs are started. */
#ifndef MT_LABELER_H
#define MT_LABELER_H

#include "gather/gather.h"

/* What all labelers of one run share. */
struct mt_labeling {
	struct mt_profile *profile; /* replaced after each report */
	const struct mt_needs *needs;
	__u64 dims; /* all that are wanted */
	bool live;
	struct mt_origin origin; /* of the period that is being gathered */
	struct mt_tasks *tasks;
	struct mt_symbols *symbols;
	struct mt_cgroups *cgroups;
	struct mt_stacks *stacks;
	struct mt_inspector *inspector; /* or NULL; it holds cells until it has their names */
	const struct mt_managed_names *managed; /* those of the cell at hand, or NULL */
	unsigned int line_size;
	struct mt_watch *watches; /* MT_WATCH_SLOTS of them, or NULL */
};

/* Marks a deferred label that has its text already, which lasts until the period ends. */
#define MT_LABEL_EARLY (1ULL << 63)

struct mt_queued_cell {
	struct mt_key key;
	struct mt_sums sums;
};

struct mt_labeler {
	__u64 gives;
	__u64 uses;	/* labels of labelers earlier in the table, which it reads */
	__u64 deferred; /* those of gives that hold a number of its own until resolve() */
	unsigned int
		fields; /* if a key lacks one, its labels are MT_OTHER and label() is not called */
	unsigned int extra_fields; /* asked for too, but it can do without */
	bool takes_inferred;	   /* else an address that is marked so is hidden from it */
	bool keeps_time; /* in a recording, only samples of one millisecond are added up for it */

	/* Optional. Whether it has anything to say about this source or input. */
	bool (*applies)(const struct mt_labeling *labeling);
	/* Optional. Without it, state is the struct mt_labeling. */
	void *(*start)(struct mt_labeling *labeling);
	/* Optional. Live, sees a batch of cells before label(), to ask a helper once for many. */
	void (*prefetch)(void *state, const struct mt_queued_cell *cells, size_t count);
	/* Sets the labels that it knows. It lends text labels until its next call. */
	void (*label)(void *state, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels);
	/*
	 * Optional. At report time, for each row with a known deferred label: replaces the
	 * labeler's deferred labels among @dims in @labels by the real ones, lent likewise.
	 */
	void (*resolve)(void *state, __u64 dims, union mt_label *labels);
	/* Optional. After resolve(): adds facts, notes or tallies, and forgets this period. */
	void (*finish)(void *state, struct mt_profile *profile);
	void (*stop)(void *state);
};

/* In the order in which they run. Ends with NULL. */
extern const struct mt_labeler *const mt_labelers[];

#endif
