// SPDX-License-Identifier: GPL-2.0
/* What each run says about a measure, and how surely. */
#include <math.h>
#include "profile/host.h"
#include "view/diff/run.h"
#include "view/rank.h"
#include "view/timeline.h"

#define MIN_LATENCY_SAMPLES 30
/* With more of its time unmeasured, the traffic of a group is unknown. */
#define MOST_UNMEASURED 0.5
/* Standard errors of the estimators themselves, as parts of the value. */
#define LATENCY_ERROR	  0.1
#define LATENCY_ERROR_NS  4
#define TRAFFIC_ERROR	  0.15
#define WORKING_SET_ERROR 0.15
/* By how much the timer and the kernel may differ on one CPU time. */
#define COUNTED_TIME_ERROR 0.05
/* What a cost is taken to vary by between runs, where no side has two to show it. */
#define LONE_RUN_ERROR 0.025

/* Whether in every run the table of @scope has names, and with @levels the samples have levels. */
static bool every_run_tells(const struct mt_runs *runs, enum mt_scope scope, bool levels)
{
	for (int side = 0; side < MT_NR_SIDES; side++) {
		mt_for_each(struct mt_diff_run, run, runs->sides[side]) {
			const struct mt_run_group *all = mt_diff_run__group(run, MT_SCOPE_ALL, "");

			if (!run->groups[scope] || !g_hash_table_size(run->groups[scope]) ||
			    (levels && all->levels[MT_LEVEL_UNKNOWN].events +
						       all->levels[MT_LEVEL_NONE].events ==
					       all->all.events))
				return false;
		}
	}
	return true;
}

bool mt_runs__measure(const struct mt_runs *runs, enum mt_scope scope, enum mt_measure measure)
{
	const struct mt_source_info *source = &runs->first->info;

	if (!every_run_tells(runs, scope, mt_measure__is_level(measure)))
		return false;
	switch (measure) {
	case MT_MEASURE_TIME:
		return source->unit == MT_UNIT_NS || (scope == MT_SCOPE_ALL && runs->are_commands);
	case MT_MEASURE_WAIT:
	case MT_MEASURE_LATENCY_NS:
	case MT_MEASURE_MEMORY:
		return source->unit == MT_UNIT_NS;
	case MT_MEASURE_WAIT_CYCLES:
	case MT_MEASURE_LATENCY:
		return mt_source__has(source, MT_HAS_LATENCY);
	case MT_MEASURE_TRAFFIC:
		return scope != MT_SCOPE_FUNCTION &&
		       (source->unit == MT_UNIT_NS ||
			(source->unit == MT_UNIT_ACCESSES && every_run_tells(runs, scope, true)));
	case MT_MEASURE_WORKING_SET:
		return scope != MT_SCOPE_FUNCTION;
	case MT_MEASURE_SHARE:
		return scope == MT_SCOPE_FUNCTION;
	case MT_MEASURE_FAULTS:
		return source->unit == MT_UNIT_FAULTS && mt_runs__per(runs) != MT_PER_SECOND;
	case MT_MEASURE_RATE:
		return source->unit == MT_UNIT_FAULTS && scope != MT_SCOPE_FUNCTION;
	case MT_MEASURE_CAUSE:
		return false;
	default:
		/*
		 * Counters know only some levels, and one with no events may be one without a
		 * counter.
		 */
		return !mt_source__has(source, MT_HAS_ESTIMATED_LEVELS) ||
		       runs->levels & 1U << measure;
	}
}

double mt_runs__hidden_share(const struct mt_runs *runs, enum mt_level level)
{
	double greatest = 0;

	if (runs->levels & 1U << level)
		return 0;
	for (int side = 0; side < MT_NR_SIDES; side++) {
		mt_for_each(struct mt_diff_run, run, runs->sides[side]) {
			const struct mt_run_group *all = mt_diff_run__group(run, MT_SCOPE_ALL, "");
			double hidden = all->levels[MT_LEVEL_UNKNOWN].events;

			hidden += level > MT_LEVEL_L1 ? all->levels[MT_LEVEL_L1_MISS].events : 0;
			hidden += level > MT_LEVEL_L2 ? all->levels[MT_LEVEL_L2_MISS].events : 0;
			hidden += level > MT_LEVEL_L3 ? all->levels[MT_LEVEL_L3_MISS].events : 0;
			greatest = fmax(greatest, mt_share(hidden, all->all.events));
		}
	}
	return greatest;
}

static struct mt_reading share_of(struct mt_weight part, struct mt_weight whole, double lost)
{
	struct mt_reading reading = { NAN };

	if (whole.events > 0 && whole.squares > 0)
		reading = mt_reading__share(part.events, part.squares, whole.events, whole.squares);
	reading.below = lost * reading.value;
	reading.above = lost * (1 - reading.value);
	return reading;
}

static struct mt_reading latency_of(const struct mt_run_group *group)
{
	double events = group->timed.events, size = mt_share(events * events, group->timed.squares);
	double mean = mt_share(group->cycles, events);

	if (!(size >= MIN_LATENCY_SAMPLES && mean > 0))
		return (struct mt_reading){ NAN };
	return (struct mt_reading){
		mean, MAX(group->cycles_squared / events - mean * mean, 0) / (size - 1), size
	};
}

/* Samples are taken to come at random, so the variance of a sum is the sum of squares. */
static struct mt_reading amount_of(const struct mt_diff_run *run, enum mt_scope scope,
				   struct mt_weight weight)
{
	const struct mt_weight *all = &mt_diff_run__group(run, MT_SCOPE_ALL, "")->all;
	double missing = run->lost + run->skipped, period = all->squares / all->events;

	return (struct mt_reading){ weight.events, MAX(weight.squares, period * period), INFINITY,
				    .above = weight.events * missing / (1 - missing) +
					     all->events *
						     (run->folded[scope] +
						      (weight.events ? 0 : run->nameless[scope])) };
}

static struct mt_reading scaled(struct mt_reading reading, double factor)
{
	return (struct mt_reading){ reading.value * factor, reading.variance * factor * factor,
				    reading.size, reading.below * factor, reading.above * factor };
}

static struct mt_reading estimate_of(double value, double error)
{
	return (struct mt_reading){ value, error * error, INFINITY };
}

/* The kernel's count is exact, but misses children that nobody waited for, and knows no filter. */
static struct mt_reading time_of(const struct mt_runs *runs, const struct mt_diff_run *run,
				 enum mt_scope scope, const struct mt_run_group *group)
{
	struct mt_reading sampled = scaled(amount_of(run, scope, group->all), 1.0 / MT_NS_PER_S);
	double doubt =
		3 * sqrt(sampled.variance) + sampled.above + COUNTED_TIME_ERROR * sampled.value;

	if (scope != MT_SCOPE_ALL || !runs->are_commands ||
	    (runs->first->info.unit == MT_UNIT_NS &&
	     fabs(run->command_cpu_s - sampled.value) > doubt))
		return sampled;
	return estimate_of(run->command_cpu_s, 0);
}

static struct mt_reading wait_of(const struct mt_diff_run *run, enum mt_scope scope,
				 const struct mt_run_group *group)
{
	struct mt_reading time = amount_of(run, scope, group->all), reading;
	const struct mt_wait *wait = &group->wait;
	double probed = fmax(wait->wait_share, 0), kernel = 0, doubt = CLAMP(probed, 0.05, 0.95);

	if (!run->has_waits)
		return (struct mt_reading){ NAN };
	if (!group->samples)
		return time;
	for (int work = 0; work < MT_WORK_OTHER; work++)
		kernel += fmax(wait->work_shares[work], 0);
	if (isnan(wait->wait_share) && !kernel)
		return (struct mt_reading){ NAN };
	reading = scaled(time, MIN(probed + kernel, 1));
	reading.variance = time.variance * MAX(probed + kernel, 0.01);
	if (wait->probes)
		reading.variance += pow(time.value * wait->probed_share, 2) * doubt * (1 - doubt) /
				    (double)wait->probes;
	/* What was not measured may all have been waiting. */
	reading.above += time.value * fmax(wait->unmeasured_share - kernel, 0);
	return reading;
}

static struct mt_reading cycles_of(const struct mt_diff_run *run, enum mt_scope scope,
				   const struct mt_run_group *group, double cycles)
{
	double mean = mt_share(group->cycles, group->timed.events);
	struct mt_reading reading =
		scaled(amount_of(run, scope, group->timed), mean > 0 ? mean : 1);

	if (!mt_diff_run__group(run, MT_SCOPE_ALL, "")->cycles)
		return (struct mt_reading){ NAN };
	reading.value = cycles;
	if (group->timed.events)
		reading.variance = group->timed.squares * group->cycles_squared /
				   group->timed.events * MAX(cycles / group->cycles, 0.01);
	return reading;
}

static struct mt_reading traffic_of(const struct mt_runs *runs, const struct mt_diff_run *run,
				    enum mt_scope scope, const struct mt_run_group *group)
{
	double bytes = group->wait.bytes_per_s * run->duration_s;
	struct mt_weight beyond = {};

	if (runs->first->info.unit == MT_UNIT_NS) {
		bool is_known = run->has_waits && !(group->wait.unmeasured_share > MOST_UNMEASURED);
		struct mt_reading reading = estimate_of(
			is_known ? bytes : NAN, TRAFFIC_ERROR * bytes + group->all.events / 100);

		reading.above = group->wait.bytes_are_at_least ? bytes : 0;
		return reading;
	}
	for (int level = 0; level < MT_LEVEL_NONE; level++)
		if (mt_level__is_beyond_the_core(level))
			beyond =
				(struct mt_weight){ beyond.events + group->levels[level].events,
						    beyond.squares + group->levels[level].squares };
	return scaled(amount_of(run, scope, beyond), mt_host__line_size(runs->first));
}

static struct mt_reading latency_ns_of(const struct mt_wait *wait)
{
	double ns = wait->latency_ns;

	if (wait->probes < MIN_LATENCY_SAMPLES)
		return (struct mt_reading){ NAN };
	return estimate_of(ns, hypot(hypot(LATENCY_ERROR * ns, LATENCY_ERROR_NS),
				     (ns + 50) / sqrt((double)wait->probes)));
}

static struct mt_reading read_run(const struct mt_runs *runs, const struct mt_diff_run *run,
				  enum mt_scope scope, const char *name, enum mt_measure measure)
{
	const struct mt_run_group *group = mt_diff_run__group(run, scope, name);
	double lost = scope == MT_SCOPE_ALL ? run->lost : 0;
	struct mt_reading reading;

	switch (measure) {
	case MT_MEASURE_TIME:
		return time_of(runs, run, scope, group);
	case MT_MEASURE_WAIT:
		return scaled(wait_of(run, scope, group), 1.0 / MT_NS_PER_S);
	case MT_MEASURE_WAIT_CYCLES:
		return cycles_of(run, scope, group, group->cycles);
	case MT_MEASURE_TRAFFIC:
		return traffic_of(runs, run, scope, group);
	case MT_MEASURE_FAULTS:
		return amount_of(run, scope, group->all);
	case MT_MEASURE_LATENCY:
		return latency_of(group);
	case MT_MEASURE_LATENCY_NS:
		return latency_ns_of(&group->wait);
	case MT_MEASURE_WORKING_SET:
		return estimate_of(group->working_set > 0 ? group->working_set : NAN,
				   WORKING_SET_ERROR * group->working_set);
	case MT_MEASURE_MEMORY:
		reading = share_of(group->at_memory, group->all, lost);
		/* Code that could not be decoded may have been at memory. */
		reading.above += scope == MT_SCOPE_ALL ? run->undecoded : 0;
		return reading;
	case MT_MEASURE_SHARE:
		reading = share_of(group->all,
				   group->samples ? group->whole :
						    mt_diff_run__group(run, MT_SCOPE_ALL, "")->all,
				   0);
		/* What a run seems to lack may be among what it could not name. */
		reading.above = run->folded[scope] + (group->samples ? 0 : run->nameless[scope]);
		return reading;
	case MT_MEASURE_RATE:
		return scaled(amount_of(run, scope, group->all), mt_share(1, run->duration_s));
	default:
		return share_of(group->levels[measure], group->all, lost);
	}
}

static struct mt_reading as_cost(const struct mt_runs *runs, enum mt_side side,
				 const struct mt_diff_run *run, struct mt_reading reading)
{
	enum mt_per per = mt_runs__per(runs);

	if (runs->sides[MT_OLD]->len == 1 && runs->sides[MT_NEW]->len == 1)
		reading.variance += pow(LONE_RUN_ERROR * reading.value, 2);
	return scaled(reading, mt_share(1, per == MT_PER_OPERATION ? runs->operations[side] :
					   per == MT_PER_RUN	   ? run->commands :
								     run->duration_s));
}

static void add_reading(struct mt_readings *readings, enum mt_side side, struct mt_reading reading)
{
	if (isfinite(reading.value))
		readings->of[side][readings->runs[side]++] = reading;
}

void mt_runs__read(const struct mt_runs *runs, enum mt_scope scope, const char *name,
		   enum mt_measure measure, struct mt_readings *readings)
{
	readings->is_share = mt_measure__is_share(measure);
	for (int side = 0; side < MT_NR_SIDES; side++) {
		readings->runs[side] = 0;
		mt_for_each(struct mt_diff_run, run, runs->sides[side]) {
			struct mt_reading reading = read_run(runs, run, scope, name, measure);

			add_reading(readings, side,
				    mt_measure__is_cost(measure) ?
					    as_cost(runs, side, run, reading) :
					    reading);
		}
	}
}

void mt_runs__read_level(const struct mt_runs *runs, enum mt_level level,
			 struct mt_readings *readings, double *old_whole)
{
	bool by_cycles = mt_level__is_beyond_the_core(level) &&
			 mt_source__has(&runs->first->info, MT_HAS_LATENCY);

	*readings = (struct mt_readings){};
	*old_whole = 0;
	for (int side = 0; side < MT_NR_SIDES; side++) {
		mt_for_each(struct mt_diff_run, run, runs->sides[side]) {
			const struct mt_run_group *all = mt_diff_run__group(run, MT_SCOPE_ALL, "");
			struct mt_reading whole = { by_cycles ? all->cycles : all->all.events };

			add_reading(readings, side,
				    as_cost(runs, side, run,
					    by_cycles ? cycles_of(run, MT_SCOPE_ALL, all,
								  all->level_cycles[level]) :
							amount_of(run, MT_SCOPE_ALL,
								  all->levels[level])));
			*old_whole += side == MT_OLD ? as_cost(runs, side, run, whole).value /
							       runs->sides[side]->len :
						       0;
		}
	}
}
