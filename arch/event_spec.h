/* SPDX-License-Identifier: GPL-2.0 */
/* The argument of -e, in perf's syntax: PMU/TERMS/MODIFIERS. */
#ifndef MT_EVENT_SPEC_H
#define MT_EVENT_SPEC_H

#include <stdbool.h>
#include <linux/types.h>

struct mt_event_spec {
	char *pmu;
	char *terms;		 /* those that the PMU's format/ and events/ must explain */
	char *name;		 /* from name=, else the whole event */
	__u64 period, freq;	 /* from the terms of those names, or 0 */
	unsigned int precise_ip; /* 0 leaves it to the vendor */
	bool exclude_user, exclude_kernel;
};

/* Returns NULL, or a reason that the caller frees. Clear @spec either way. */
char *mt_event_spec__parse(struct mt_event_spec *spec, const char *text);
void mt_event_spec__clear(struct mt_event_spec *spec);

#endif
