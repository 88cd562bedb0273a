/* SPDX-License-Identifier: GPL-2.0 */
/* All that is known after sampling. What reads it needs no kernel and no privilege. */
#ifndef MT_PROFILE_H
#define MT_PROFILE_H

#include <jansson.h>
#include "profile/origin.h"
#include "profile/source.h"
#include "profile/tally.h"

/* Where the samples went. Each is MT_UNKNOWN where the source cannot tell. */
enum mt_count {
	MT_COUNT_SEEN, /* counted + filtered + lost */
	MT_COUNT_COUNTED,
	MT_COUNT_FILTERED,
	MT_COUNT_LOST,
	MT_COUNT_FOLDED, /* counted, but with less detail than was asked for */
	/* These never reached memtrace. */
	MT_COUNT_THROTTLED, /* times that the kernel stopped an event, not samples */
	MT_COUNT_SKIPPED,   /* the kernel did not run the BPF program; an estimate */
	MT_COUNT_LOST_BY_PERF,
	MT_COUNT_TRUNCATED,  /* times that an SPE buffer was full, and sampling paused */
	MT_COUNT_COLLISIONS, /* stretches of such a buffer in which SPE dropped samples */
	/* Of the filtered; the rest were outside the target. */
	MT_COUNT_OTHER_EVENTS,	 /* in a recording */
	MT_COUNT_OTHER_ACCESSES, /* than -t, -U or -K chose */
	MT_NR_COUNTS
};

extern const char *const mt_count_names[MT_NR_COUNTS];

/* Whether a count is known to be above zero. */
static inline bool mt_happened(__u64 count)
{
	return count && count != MT_UNKNOWN;
}

struct mt_profile_event {
	struct mt_event meaning;
	double running_share; /* below 1 if it was multiplexed; NAN if unknown */
};

struct mt_profile {
	struct mt_source_info info;
	double duration_s; /* NAN if unknown */
	double overhead;   /* the estimated share of CPU time that sampling took, or NAN */
	double start_and_report_cpu_s; /* what was spent before and after that, or NAN */
	double command_cpu_s; /* as the kernel counted it, of a COMMAND that ran to its end; or NAN
			       */
	__u64 counts[MT_NR_COUNTS];
	__u64 cpus_covered, cpus_online; /* or MT_UNKNOWN */
	bool partial;			 /* the input was cut short */
	__u64 reader_peak_bytes;   /* of the child that read symbols in this run; 0 if none did */
	unsigned int line_size;	   /* of the lines that its tallies tell apart; 0 if they differ */
	GArray *origins;	   /* struct mt_origin */
	GArray *events;		   /* struct mt_profile_event */
	GPtrArray *notes;	   /* sentences that every view repeats */
	unsigned int nr_run_notes; /* the first notes, which hold for every period of the run */
	GPtrArray *tallies;	   /* what was observed */
	GPtrArray *estimates; /* the tallies that mt_profile__get() has worked out from those */
	bool migrated;	      /* its file was of version 1 */
	bool abridged;	      /* its file held more, which only a later release can read */
	/*
	 * About the sampled machine, as reports show it; read it with host.h. Any may be absent:
	 *   "arch": "x86_64", "cpu": its model name, "page_size": bytes, "line_size": bytes,
	 *   "caches": [{"level": 1, "bytes": 49152}], the data caches of one CPU, nearest first,
	 *   "nodes": [{"node": 0, "cpus": "0-3", "bytes": N, "ranges": [[start, end]]}],
	 *   "last_caches": ["0-7", "8-15"], the CPUs of each last-level cache if there are several,
	 *   "core_types": {"cpu_core": "0-7"}
	 */
	json_t *facts;
};

/* Empty, with everything unknown but the first five counts, which are zero. */
struct mt_profile *mt_profile__new(void);
void mt_profile__free(struct mt_profile *profile);

typedef struct mt_profile MtProfile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtProfile, mt_profile__free)

/* A profile like @profile before any sample: the same source, events, run notes and facts. */
struct mt_profile *mt_profile__new_like(const struct mt_profile *profile);

/* Returns the event's index, which is the same for equal meanings, or -1 past MT_MAX_EVENTS. */
int mt_profile__add_event(struct mt_profile *profile, const struct mt_event *meaning);
/* NULL past the last. */
const struct mt_event *mt_profile__event(const struct mt_profile *profile, unsigned int index);
/* Those that any event has: a mask of enum mt_trait. */
unsigned int mt_profile__traits(const struct mt_profile *profile);
/* The same with its running share, for an index that exists. */
static inline struct mt_profile_event *mt_profile__event_at(const struct mt_profile *profile,
							    unsigned int index)
{
	return &g_array_index(profile->events, struct mt_profile_event, index);
}

/* Does not repeat a note. */
void mt_profile__note(struct mt_profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds to a count, which thereby becomes known. */
void mt_profile__count(struct mt_profile *profile, enum mt_count count, __u64 amount);

static inline bool mt_profile__has(const struct mt_profile *profile, unsigned int abilities)
{
	return mt_source__has(&profile->info, abilities);
}

/* The tally with just the dimensions of @spec. NULL if the source or the saved file has none. */
const struct mt_tally *mt_profile__get(const struct mt_profile *profile,
				       const struct mt_tally_spec *spec);
/* What must be gathered or loaded for @spec, and that tally. */
struct mt_tally_spec mt_profile__observed_spec(const struct mt_profile *profile,
					       const struct mt_tally_spec *spec);
struct mt_tally *mt_profile__observed(const struct mt_profile *profile,
				      const struct mt_tally_spec *spec);

bool mt_is_line_size(__u64 bytes);
/* The threshold of its load events, or 0. */
unsigned int mt_profile__ldlat(const struct mt_profile *profile);
/* The share of the time for which the most multiplexed event ran, or NAN. */
double mt_profile__least_running(const struct mt_profile *profile);

#endif
