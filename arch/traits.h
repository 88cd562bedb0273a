/* SPDX-License-Identifier: GPL-2.0 */
/* An event's traits, from its attr: the same for a planned event and a recorded one. */
#ifndef MT_TRAITS_H
#define MT_TRAITS_H

#include <linux/perf_event.h>
#include "arch/arm/cores.h"

/* @later_configs is config3 | config4. @events is caps/event_filter, or 0 if there is none. */
unsigned int mt_spe__traits(const struct perf_event_attr *attr, __u64 later_configs,
			    enum mt_spe_codes codes, __u64 events);

/* What a reader must know about samples with that one trait, or NULL. */
const char *mt_trait__note(enum mt_trait trait);

#endif
