/* SPDX-License-Identifier: GPL-2.0 */
/* Turns samples and cells from any feeder, live or recorded, into the tallies of a profile. */
#ifndef MT_GATHER_H
#define MT_GATHER_H

#include "profile/observation.h"
#include "profile/profile.h"
#include "sample.h"

struct mt_cgroups;
struct mt_gather;
struct mt_pending;
struct mt_slot;
struct mt_stacks;
struct mt_symbols;
struct mt_tasks;
struct mt_watch;

/* What the report will need. */
struct mt_needs {
	GArray *tallies;	/* struct mt_tally_spec */
	unsigned int nr_extra;	/* the first so many only serve --save, and give way to the rest */
	unsigned int max_rows;	/* for each tally with more detail than cgroups; or 0 */
	bool is_one_step;	/* of time, in each period: see mt_profile__as_one_step() */
	unsigned int line_size; /* 0 for the machine's own */
	unsigned int ops;	/* a mask of 1 << MT_OP_*: others are filtered; 0 for all */
	unsigned int mode;	/* MT_TRAIT_USER_ONLY or MT_TRAIT_KERNEL_ONLY; 0 for both */
	bool addresses;		/* there is no report without the addresses of accesses */
	/* Optional. Rows that it turns down are dropped before their deferred names are looked up.
	 */
	bool (*wants_row)(const struct mt_row *row, const void *context);
	const void *context;
	/* Optional. Is shown each cell before it is labelled. */
	void (*sees_cell)(void *cell_context, const struct mt_key *key, const struct mt_sums *sums);
	void *cell_context;
};

/* Whether a label of its tallies can only be worked out from an address. */
bool mt_needs__rest_on_addresses(const struct mt_needs *needs);

/*
 * Takes @profile, whose source and facts are set. @live says that the tasks run on this machine;
 * else the profile has its one origin already.
 */
struct mt_gather *mt_gather__new(struct mt_profile *profile, const struct mt_needs *needs,
				 bool live);
void mt_gather__free(struct mt_gather *gather);

/* The enum mt_field bits that a feeder should fill. */
unsigned int mt_gather__fields(const struct mt_gather *gather);
/* Those of them that the report itself needs. */
unsigned int mt_gather__report_fields(const struct mt_gather *gather);
/* A power of two from 16 to 256. */
unsigned int mt_gather__line_size(const struct mt_gather *gather);
/* Where to list the lines that the timer should watch; NULL takes the list back. */
void mt_gather__lend_watches(struct mt_gather *gather, struct mt_watch *watches);
/* Whether data addresses are looked up in the mappings, and not only code. */
bool mt_gather__names_data(const struct mt_gather *gather);
/* The profile in the making: the feeder adds its events, notes, duration and losses. */
struct mt_profile *mt_gather__profile(struct mt_gather *gather);
/* The feeder reports forks, execs and mappings here, before the samples that depend on them. */
struct mt_tasks *mt_gather__tasks(struct mt_gather *gather);
struct mt_symbols *mt_gather__symbols(struct mt_gather *gather);
struct mt_cgroups *mt_gather__cgroups(struct mt_gather *gather);
/* Names the id that keys carry in cgroup, or with @v1 in cgroup_v1. */
void mt_gather__cgroup(struct mt_gather *gather, __u64 id, bool v1, const char *path);

/* For key.stack: the id of the call chain (see stack.h) of the next sample, which is at @ip. */
__u64 mt_gather__stack(struct mt_gather *gather, __u64 ip, const __u64 *chain, size_t length);
/* For a feeder that makes the ids itself. */
struct mt_stacks *mt_gather__stacks(struct mt_gather *gather);
/* For key.snapshot. NULL if no names are wanted of live processes. */
struct mt_inspector *mt_gather__inspector(struct mt_gather *gather);
/* Shows it the processes of the cells that wait, ahead of their labels, which may take long. */
void mt_gather__notice_processes(struct mt_gather *gather);

/* Both count what they get as seen, and as counted or filtered. */
void mt_gather__sample(struct mt_gather *gather, const struct mt_sample *sample);
void mt_gather__cell(struct mt_gather *gather, const struct mt_key *key,
		     const struct mt_sums *sums);
/* The cells of so many slots. */
void mt_gather__slots(struct mt_gather *gather, const struct mt_slot *slots, unsigned int count);
/* For a feeder that wants mt_gather__sample() inlined in its loop. */
struct mt_pending *mt_gather__pending(struct mt_gather *gather);
/* Whether a tally takes the timer's observations. */
bool mt_gather__wants_observations(const struct mt_gather *gather);
/* What was measured at the site of @sample, which is not counted again. */
void mt_gather__observe(struct mt_gather *gather, const struct mt_sample *sample,
			const struct mt_observed *observed, unsigned int count);
/* Whether so many cells await their labels that the feeder should keep its own for now. */
bool mt_gather__is_full(const struct mt_gather *gather);
/* Whether the data_src word of any cell that has been labelled said anything. */
bool mt_gather__saw_data_src(const struct mt_gather *gather);
/*
 * Labels what has only been added up or queued so far. This and mt_gather__take() may wait for a
 * helper. What is fed meanwhile stays for the next call.
 */
void mt_gather__flush(struct mt_gather *gather);
/* No sample will be fed from before then. */
void mt_gather__forget(struct mt_gather *gather, __u64 before_ns);

/* Hands over the profile so far, with all names resolved, and begins the next. */
struct mt_profile *mt_gather__take(struct mt_gather *gather);
/* The same with only the tally of @spec. For the others, the period goes on. */
struct mt_profile *mt_gather__take_part(struct mt_gather *gather, const struct mt_tally_spec *spec);
/* Ends that period where the last part did. */
struct mt_profile *mt_gather__take_rest(struct mt_gather *gather);

#endif
