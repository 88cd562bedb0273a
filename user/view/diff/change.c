// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <glib.h>
#include "view/diff/change.h"

/* Beyond this, t is interpolated towards the normal distribution. */
#define MAX_FREEDOM 64

struct side {
	double runs;
	struct mt_reading mean;
	double spread; /* the variance between runs; NAN for one run */
};

/* The closed form for a whole number of degrees of freedom; 0 stands for infinitely many. */
static double tails(double t, int freedom)
{
	double angle, term, sum = 0;

	if (!freedom)
		return erfc(t / M_SQRT2);
	angle = atan(t / sqrt(freedom));
	term = freedom % 2 ? cos(angle) : 1;
	for (int power = freedom % 2; power <= freedom - 2; power += 2) {
		sum += term;
		term *= (power + 1) * freedom / ((power + 2) * (freedom + t * t));
	}
	return 1 - (freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum);
}

static double solve(double risk, int freedom)
{
	/* A table asks for the same few values thousands of times. */
	static struct {
		double risk, t;
	} known[MAX_FREEDOM + 1];
	double low = 1e-3, high = 1e12;

	if (known[freedom].risk == risk)
		return known[freedom].t;
	while (high / low > 1 + 1e-9) {
		double middle = sqrt(low * high);

		*(tails(middle, freedom) > risk ? &low : &high) = middle;
	}
	known[freedom].risk = risk;
	return known[freedom].t = high;
}

double mt_student_t(double risk, double freedom)
{
	int fewer = CLAMP(freedom, 1, MAX_FREEDOM), more = fewer < MAX_FREEDOM ? fewer + 1 : 0;
	/* The logarithm of t is nearly linear in the inverse of the freedom. */
	double way = (1.0 / fewer - 1 / MAX(freedom, 1)) / (1.0 / fewer - (more ? 1.0 / more : 0));

	return solve(risk, fewer) * pow(solve(risk, more) / solve(risk, fewer), way);
}

struct mt_reading mt_reading__share(double part, double part_squares, double whole,
				    double whole_squares)
{
	double share = MIN(part / whole, 1), size = whole * whole / whole_squares;
	/* The size is too hopeful if the periods of the rarer side are the longer ones. */
	double variance = (pow(1 - share, 2) * part_squares +
			   share * share * MAX(whole_squares - part_squares, 0)) /
			  (whole * whole);

	if (variance > 0 && share > 0 && share < 1)
		size = MIN(size, share * (1 - share) / variance);
	return (struct mt_reading){ share, share * (1 - share) / size, size };
}

/* Every run weighs the same, because runs are what is repeated. */
static struct side summarize(const struct mt_reading *readings, unsigned int runs)
{
	struct side side = { runs };
	double inverse_sizes = 0;

	if (!runs)
		return (struct side){ .mean.value = NAN };
	for (unsigned int i = 0; i < runs; i++) {
		side.mean.value += readings[i].value;
		side.mean.variance += readings[i].variance / (runs * runs);
		side.mean.below += readings[i].below / runs;
		side.mean.above += readings[i].above / runs;
		inverse_sizes += 1 / readings[i].size;
	}
	side.mean.value /= runs;
	side.mean.size = runs * runs / inverse_sizes;
	for (unsigned int i = 0; i < runs; i++)
		side.spread += pow(readings[i].value - side.mean.value, 2);
	side.spread = runs > 1 ? side.spread / (runs - 1) : NAN;
	return side;
}

/* How far sampling lets the truth lie from a mean, upwards for a @direction of 1, else -1. */
static double sampling_margin(const struct mt_reading *mean, bool is_share, double risk,
			      int direction)
{
	double z = mt_student_t(risk, INFINITY), share = mean->value, size = mean->size;

	if (!is_share)
		return mt_student_t(risk, size - 1) * sqrt(mean->variance);
	/* Wilson's interval, which also holds for shares near 0 and 1. */
	return (direction * z * z * (0.5 - share) +
		z * sqrt(size * MAX(share * (1 - share), 0) + z * z / 4)) /
	       (size + z * z);
}

/* Satterthwaite's, for the sum of two variances. */
static double freedom_of(double a, double a_runs, double b, double b_runs)
{
	return 1 / (pow(a / (a + b), 2) / (a_runs - 1) + pow(b / (a + b), 2) / (b_runs - 1));
}

/* Welch's interval over the runs; 0 if neither side has two. */
static double margin_between_runs(struct side one, struct side other, double risk)
{
	double a = one.spread / one.runs, b = other.spread / other.runs;

	if (one.runs < 2 && other.runs < 2)
		return 0;
	if (one.runs < 2)
		return margin_between_runs(other, one, risk);
	if (other.runs < 2) {
		/* A lone run is taken to vary as the other side's do, and more if it is shorter. */
		b = one.spread + MAX(other.mean.variance - one.mean.variance * one.runs, 0);
		return mt_student_t(risk, one.runs - 1) * sqrt(a + b);
	}
	if (a + b <= 0)
		return 0;
	/* A side with few runs that agree by luck must not pass for one that does not vary. */
	return mt_student_t(risk,
			    MIN(freedom_of(a, one.runs, b, other.runs),
				freedom_of(1 / one.runs, one.runs, 1 / other.runs, other.runs))) *
	       sqrt(a + b);
}

struct mt_change mt_change__of(const struct mt_readings *readings, double risk)
{
	struct side old = summarize(readings->of[MT_OLD], readings->runs[MT_OLD]);
	struct side new = summarize(readings->of[MT_NEW], readings->runs[MT_NEW]);
	struct mt_change change = { old.mean.value, new.mean.value, NAN, NAN };
	bool is_share = readings->is_share;
	double runs, down, up;

	if (isnan(change.old) || isnan(change.new))
		return change;

	/* Runs can agree by luck, so the interval is never narrower than sampling allows. */
	runs = margin_between_runs(old, new, risk);
	down = hypot(sampling_margin(&new.mean, is_share, risk, -1),
		     sampling_margin(&old.mean, is_share, risk, 1));
	up = hypot(sampling_margin(&new.mean, is_share, risk, 1),
		   sampling_margin(&old.mean, is_share, risk, -1));
	change.low = change.new - change.old - MAX(down, runs) - new.mean.below - old.mean.above;
	change.high = change.new - change.old + MAX(up, runs) + new.mean.above + old.mean.below;
	if (is_share) {
		change.low = MAX(change.low, -1);
		change.high = MIN(change.high, 1);
	}
	return change;
}
