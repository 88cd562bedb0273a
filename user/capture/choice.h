/* SPDX-License-Identifier: GPL-2.0 */
/* --source auto: whether a source that works here also tells more than the timer would. */
#ifndef MT_CHOICE_H
#define MT_CHOICE_H

#include "capture/capture.h"

#define MT_CHOSE_TIMER "The timer tells more than the counters here: "

/*
 * Why the timer tells more than @plan, or NULL. @live is false for a machine that is only
 * described, on which nothing can be measured.
 */
const char *mt_choice__why_timer(const struct mt_plan *plan, const struct mt_machine *machine,
				 const struct mt_capture_options *options, bool live);

#endif
