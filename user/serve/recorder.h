/* SPDX-License-Identifier: GPL-2.0 */
/* Hands periods to a process of their own, so that sampling and scrapes never wait for a disk. */
#ifndef MT_RECORDER_H
#define MT_RECORDER_H

#include "profile/history/writer.h"

struct mt_recorder {
	struct mt_history history;
	int pid;		    /* of the one that is writing, or 0 */
	struct mt_profile *waiting; /* the periods that ended meanwhile */
	__u64 nr_failures;
	bool is_failing;
};

/* Takes @period. */
void mt_recorder__add(struct mt_recorder *recorder, struct mt_profile *period);
/* Learns how the last one fared. */
void mt_recorder__poll(struct mt_recorder *recorder);
/* Gives what is not yet written a few seconds, and closes the history. */
void mt_recorder__finish(struct mt_recorder *recorder);

#endif
