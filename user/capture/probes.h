/* SPDX-License-Identifier: GPL-2.0 */
/* Turns what the timer's probes and pairs measure into observations for the gatherer. */
#ifndef MT_PROBES_H
#define MT_PROBES_H

#include "capture/module.h"

struct mt_probes;

/*
 * Before the BPF object is loaded. NULL if the report has no use for probes, or if this machine
 * cannot time them, which a note then says.
 */
struct mt_probes *mt_probes__new(const struct mt_capture *capture);
void mt_probes__free(struct mt_probes *probes);
int mt_probes__open(struct mt_probes *probes);
void mt_probes__read(struct mt_probes *probes);

#endif
