/* SPDX-License-Identifier: GPL-2.0 */
/* What the timer's probes say about waits. Every view and rule takes its estimates from here. */
#ifndef MT_WAITS_H
#define MT_WAITS_H

#include "profile/kernel_work.h"
#include "profile/profile.h"

enum mt_pattern {
	MT_PATTERN_UNKNOWN,
	MT_PATTERN_RESIDENT, /* served by the core's own caches */
	MT_PATTERN_RANDOM,
	MT_PATTERN_CHASE,  /* each address comes from the load before */
	MT_PATTERN_STREAM, /* every line in turn */
	MT_PATTERN_STRIDE, /* at a fixed distance of more than a line */
	MT_NR_PATTERNS
};

/* NULL for MT_PATTERN_UNKNOWN. */
extern const char *const mt_pattern_names[MT_NR_PATTERNS];

/* Of a site or of any group of sites. What was not measured is NAN. Shares are of cpu_ns. */
struct mt_wait {
	double cpu_ns;
	__u64 probes;

	double latency_ns;	  /* of one access, above an L1 hit; sites weigh by their time */
	double translation_ns;	  /* the part of that which went to page walks */
	double dram_share;	  /* at accesses that no cache served */
	double wait_share;	  /* that, or as slow because of their page walks */
	double translation_share; /* the part of wait_share that went to page walks */
	double first_touch_share; /* apart from those: fetching data that is then reused a while */
	double probed_share;	  /* at accesses that these estimates cover */
	double unmeasured_share;  /* undecoded, or at accesses with no probes, as the kernel's */
	double bytes_per_s;	  /* from beyond the core's own caches, over the whole run */
	bool bytes_are_at_least;  /* misses may have overlapped, or some were not measured */

	enum mt_pattern pattern;	      /* that of most of the time at accesses */
	double pattern_waits[MT_NR_PATTERNS]; /* wait_share by pattern */
	/* Of the busiest site with that pattern. A resident one may have a stride too. */
	double stride_bytes;
	double used_bytes; /* what its loop accesses of each stride */
	double width;	   /* of the access */
	double speed;	   /* of a stream, against one core's reading of DRAM: about 0 to 1 */

	double split_share; /* at accesses that lie across two lines */
	double kernel_share;
	double work_shares[MT_NR_KERNEL_WORKS]; /* kernel_share by what the kernel was doing */
};

/* A view that shows waits lists both of one pair among its tallies. */
struct mt_wait_tallies {
	struct mt_tally_spec ticks, probes;
};

#define MT_DIMS_TICK (MT_DIM(OP) | MT_DIM(ACTIVITY) | MT_DIM(KERNEL_WORK))
/* Sites are told apart by @site, and folding keeps @owner of that. */
#define MT_WAIT_TALLIES(prefix, site, owner, abilities)                   \
	{                                                                 \
		.ticks = { .name = prefix "-ticks",                       \
			   .dims = (site) | MT_DIMS_TICK | MT_DIM(SHAPE), \
			   .kept = (owner) | MT_DIMS_TICK,                \
			   .max_rows = 20000,                             \
			   .needs = MT_HAS_ACTIVITY | (abilities) },      \
		.probes = { .name = prefix "-probes",                     \
			    .dims = (site) | MT_DIM(OBSERVATION),         \
			    .kept = (owner) | MT_DIM(OBSERVATION),        \
			    .required = MT_DIM(OBSERVATION),              \
			    .max_rows = 20000,                            \
			    .needs = MT_HAS_ACTIVITY | (abilities) },     \
	}

/* By owner, program, dso, sym, caller and offset; the second also by region and variable. */
extern const struct mt_wait_tallies mt_code_waits, mt_data_waits;

struct mt_waits;

/*
 * Estimates for each group of @dims, which are some of those of @tallies, or 0 for the whole
 * profile. NULL if the profile has no such tallies; the functions below accept that.
 */
struct mt_waits *mt_waits__new(const struct mt_profile *profile,
			       const struct mt_wait_tallies *tallies, __u64 dims);
void mt_waits__free(struct mt_waits *waits);

typedef struct mt_waits MtWaits;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtWaits, mt_waits__free)

/* A row for each group, with its ticks, to walk over; or NULL. */
const struct mt_tally *mt_waits__groups(const struct mt_waits *waits);
/*
 * For the group that agrees with @like, a row of any tally that has those dims; it may be NULL if
 * there are none. Never NULL: nothing is measured of a group that is not there.
 */
const struct mt_wait *mt_waits__find(const struct mt_waits *waits, const struct mt_row *like);

#endif
