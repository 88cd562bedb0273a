/* SPDX-License-Identifier: GPL-2.0 */
/* The sampling events of a capture, on all of its CPUs. */
#ifndef MT_EVENTS_H
#define MT_EVENTS_H

#include "capture/cpu_events.h"

/* Reads every counter first. */
const struct mt_event_totals *mt_events__totals(struct mt_events *events);
/* Opens capture->plan anew. That is the only way to change the period of every kind of event. */
void mt_events__reopen(struct mt_events *events);

#endif
