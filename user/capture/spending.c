// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "base/util.h"
#include "capture/budget.h"
#include "capture/spending.h"

#define SECOND ((double)MT_NS_PER_S)
/* These four are the budget of so much time. The first look at a program needs an advance. */
#define FIRST_ADVANCE_NS (1.5 * SECOND)
#define ADVANCE_NS	 (0.25 * SECOND)
#define MOST_SAVED_NS	 (10 * SECOND)
#define MOST_OWED_NS	 (60 * SECOND)
/* A debt is paid back within the run, or within twice as long as it has lasted, between these. */
#define LEAST_TERM_NS (4 * SECOND)
#define MOST_TERM_NS  (60 * SECOND)
/* Over which bursts are averaged, at the least; one alone is no reason to expect more. */
#define LEAST_WINDOW_NS (15 * SECOND)
/* A shorter run could pay for the advance only by taking no samples. */
#define LEAST_DURATION_NS (3 * SECOND)
/* An open-ended one may well be stopped then. */
#define LIKELY_DURATION_NS (10 * SECOND)
/* The start learns names and code, which is no guide to the rest of a run. */
#define SETTLING_NS (1.5 * SECOND)
/* The rest covers what comes after the last chance to lower the rate. */
#define EARNED_PART 0.92
/* Of the budget, what a debt leaves, or twice that far from a deadline; of that, what bursts do. */
#define LEAST_PART 0.25

struct mt_spending mt_spending__new(double share, double duration_ns, double hz)
{
	struct mt_spending spending = { share, duration_ns ? fmax(duration_ns, LEAST_DURATION_NS) :
							     LIKELY_DURATION_NS };

	/* The second slice replaces it. */
	for (int i = 0; i < MT_SPENDING_SLICES; i++)
		spending.costs_a_hz[i] = i == 1 ? share * MT_SPENT_PART / hz : INFINITY;
	return spending;
}

/* What does not last through all the slices is a burst. */
static double steady_cost_a_hz(const struct mt_spending *spending)
{
	double least = INFINITY;

	for (int i = 0; i < MT_SPENDING_SLICES; i++)
		least = fmin(least, spending->costs_a_hz[i]);
	return least;
}

static double balance_after(const struct mt_spending *spending, double slice_ns, double share)
{
	return CLAMP(spending->balance_ns + (spending->share * EARNED_PART - share) * slice_ns,
		     -spending->share * MOST_OWED_NS, spending->share * MOST_SAVED_NS);
}

void mt_spending__add(struct mt_spending *spending, double slice_ns, double share, double hz)
{
	double weight;

	spending->balance_ns = balance_after(spending, slice_ns, share);
	spending->elapsed_ns += slice_ns;
	spending->costs_a_hz[spending->slices++ % MT_SPENDING_SLICES] = share / hz;
	weight = fmin(slice_ns / CLAMP(spending->elapsed_ns, LEAST_WINDOW_NS, MOST_TERM_NS), 1);
	if (spending->elapsed_ns > SETTLING_NS)
		spending->bursts +=
			weight * (share - steady_cost_a_hz(spending) * hz - spending->bursts);
}

double mt_spending__goal(const struct mt_spending *spending)
{
	double term_ns = CLAMP(2 * spending->elapsed_ns, LEAST_TERM_NS, MOST_TERM_NS);
	double left_ns = spending->deadline_ns - spending->elapsed_ns;
	bool is_pressing = left_ns > 0 && left_ns < 3 * term_ns;

	if (is_pressing)
		term_ns = CLAMP(left_ns, SECOND / 2, term_ns);
	return fmax(spending->share * MT_SPENT_PART + fmin(spending->balance_ns, 0) / term_ns,
		    spending->share * (is_pressing ? LEAST_PART : 2 * LEAST_PART));
}

double mt_spending__hz(const struct mt_spending *spending)
{
	double goal = mt_spending__goal(spending);

	return fmax(goal - fmax(spending->bursts, 0), goal * LEAST_PART) /
	       steady_cost_a_hz(spending);
}

bool mt_spending__is_overdrawn(const struct mt_spending *spending, double slice_ns, double share)
{
	double advance_ns = fmax(FIRST_ADVANCE_NS - spending->elapsed_ns - slice_ns, ADVANCE_NS);

	return balance_after(spending, slice_ns, share) < -spending->share * advance_ns;
}
