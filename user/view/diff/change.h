/* SPDX-License-Identifier: GPL-2.0 */
/* The change in one quantity between two sets of runs, with its confidence interval. */
#ifndef MT_DIFF_CHANGE_H
#define MT_DIFF_CHANGE_H

#include <stdbool.h>

#define MT_MAX_RUNS 32 /* a side */

enum mt_side {
	MT_OLD,
	MT_NEW,
	MT_NR_SIDES
};

/* What one run says. */
struct mt_reading {
	double value;
	double variance;     /* from sampling alone */
	double size;	     /* the effective number of samples */
	double below, above; /* how far samples that are missing could move the value */
};

struct mt_readings {
	bool is_share;
	unsigned int runs[MT_NR_SIDES];
	struct mt_reading of[MT_NR_SIDES][MT_MAX_RUNS];
};

struct mt_change {
	double old, new;  /* means of the runs; NAN for a side without any */
	double low, high; /* of new - old */
};

/* The share of @part in @whole, both sums of periods, given the sums of their squares. */
struct mt_reading mt_reading__share(double part, double part_squares, double whole,
				    double whole_squares);

/* The interval misses the true change with a probability of at most about @risk. */
struct mt_change mt_change__of(const struct mt_readings *readings, double risk);

/* The t for which Student's distribution has @risk in its two tails together. */
double mt_student_t(double risk, double freedom);

#endif
