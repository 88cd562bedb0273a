/* SPDX-License-Identifier: GPL-2.0 */
/* The sampling events of a capture, on all of its CPUs. */
#ifndef MT_EVENTS_H
#define MT_EVENTS_H

#include "capture/cpu_events.h"

/* Reads every counter first. */
const struct mt_event_totals *mt_events__totals(struct mt_events *events);
/* Gives the open events the periods and frequencies that capture->plan has now. */
void mt_events__follow_plan(struct mt_events *events);
#endif
