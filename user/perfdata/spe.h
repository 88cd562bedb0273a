/* SPDX-License-Identifier: GPL-2.0 */
/* Arm SPE in a recording: its samples are packets in AUX data, and name no process. */
#ifndef MT_PERFDATA_SPE_H
#define MT_PERFDATA_SPE_H

#include "perfdata/replay.h"

/* A mask of enum mt_trait, for an event of SPE. */
unsigned int mt_header__spe_traits(const struct mt_header *header, const struct mt_attr *attr);

struct mt_spe_replay *mt_spe_replay__new(struct mt_replay *replay);
void mt_spe_replay__free(struct mt_spe_replay *spe);

/* Takes every record that is no sample, and uses those about AUX data. */
int mt_spe_replay__record(struct mt_spe_replay *spe, const struct mt_records *records,
			  const struct mt_record *record);
/* After the last record: counts and notes what was lost. */
void mt_spe_replay__finish(struct mt_spe_replay *spe);

#endif
