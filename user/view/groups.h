/* SPDX-License-Identifier: GPL-2.0 */
/* A plan's groups of events, as doctor shows them. */
#ifndef MT_GROUPS_H
#define MT_GROUPS_H

#include "arch/plan.h"
#include "view/report.h"

/* Adds tables for people, and the fields source and groups. @plan is NULL if nothing works. */
void mt_groups__report(struct mt_report *report, const struct mt_plan *plan, const char *all_cpus);

#endif
