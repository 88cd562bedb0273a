/* SPDX-License-Identifier: GPL-2.0 */
/* What sampling has cost against its budget, and the rate that it can afford from here on. */
#ifndef MT_SPENDING_H
#define MT_SPENDING_H

#include <stdbool.h>

#define MT_SPENDING_SLICES 3

/* Costs are shares of the time of each sampled CPU, and nanoseconds are those of one such CPU. */
struct mt_spending {
	double share;	    /* the budget */
	double deadline_ns; /* by then in the run, a debt must be paid */
	double elapsed_ns;
	double balance_ns; /* allowed less spent */
	double costs_a_hz[MT_SPENDING_SLICES];
	unsigned int slices;
	double bursts; /* the mean of what came on top of the steady cost, such as reports */
};

/* @duration_ns is 0 if it is unknown. Until slices show otherwise, @hz is just affordable. */
struct mt_spending mt_spending__new(double share, double duration_ns, double hz);
/* A slice of time at that rate has cost @share. */
void mt_spending__add(struct mt_spending *spending, double slice_ns, double share, double hz);
/* The share to aim for, which leaves room for errors and pays back what was overspent. */
double mt_spending__goal(const struct mt_spending *spending);
double mt_spending__hz(const struct mt_spending *spending);
/* Whether it is too far ahead, if the slice so far has cost @share. */
bool mt_spending__is_overdrawn(const struct mt_spending *spending, double slice_ns, double share);

#endif
