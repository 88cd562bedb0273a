/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one replay, shared by the files that carry it out. */
#ifndef MT_PERFDATA_REPLAY_H
#define MT_PERFDATA_REPLAY_H

#include "perfdata/sideband.h"

#define MT_ID_CACHE 1024

struct mt_replay {
	struct mt_header header;
	struct mt_input *input;
	bool rereads; /* so all of a pipe must be kept */
	int failure;
	struct mt_deferred *deferred; /* read when a sample first needs it */
	enum mt_ending ending;	      /* the worst of any file */
	__u64 ending_offset;
	struct mt_gather *gather;
	struct mt_pending *pending; /* the gather's */
	unsigned int fields;	    /* the gather's, and those that a filter needs */
	struct mt_sideband sideband;
	struct mt_spe_replay *spe; /* or NULL */
	__u64 progress_ns;	   /* when to show it next */

	/* Unless every record has a time, the order of the file is the order of events. */
	bool timed;
	__u64 clock_ns;
	__u64 first_ns, last_ns; /* of the samples */

	int id_offset; /* in a sample, or -1 if there is only one event */
	struct {
		__u64 id;
		struct mt_attr *attr;
	} ids[MT_ID_CACHE];

	__u64 unreadable;     /* samples that are too short, or of no known event */
	__u64 outside;	      /* of the selection */
	__u64 lost_in_rings;  /* as the kernel reported it while recording */
	__u64 lost_by_events; /* the same losses, as perf read them at the end */
	__u64 lost_by_hardware;
	__u64 throttled;
};

static inline void mt_replay__account(struct mt_replay *replay, const struct mt_sample *sample)
{
	if (G_UNLIKELY(replay->sideband.filter) &&
	    !mt_filter__passes(replay->sideband.filter, &sample->key))
		replay->outside++;
	else
		mt_gather__sample(replay->gather, sample);
}

/* feed.c: accounts @first, which is a sample, and the samples that follow it in @window. */
void mt_replay__feed(struct mt_replay *replay, const struct mt_record *first,
		     struct mt_window *window);

/* stats.c */
void mt_replay__count_loss(struct mt_replay *replay, const struct mt_record *record);
/* Puts the duration, the losses and what the user must know into the profile. */
void mt_replay__finish_stats(struct mt_replay *replay);

#endif
