/* SPDX-License-Identifier: GPL-2.0 */
/* Measured waits in a report. */
#ifndef MT_WAIT_COLUMNS_H
#define MT_WAIT_COLUMNS_H

#include "view/report.h"
#include "view/waits.h"

void mt_wait_tallies__need(const struct mt_wait_tallies *tallies, GArray *specs);

void mt_put_wait(struct mt_table *table, bool for_people, const struct mt_wait *wait);
/* kernel_share by what the kernel was doing. */
void mt_put_kernel_work(struct mt_table *table, bool for_people, const struct mt_wait *wait);
/* As in "143 ns, chase"; NULL if nothing was measured. */
const char *mt_wait__brief(struct mt_report *report, const struct mt_wait *wait);
/* As in "copying data". */
const char *mt_kernel_work__words(enum mt_kernel_work work);

/* Adds the table of the functions that led to the kernel's time, from mt_code_waits. */
void mt_report__add_kernel_callers(struct mt_report *report, unsigned int top);

#endif
