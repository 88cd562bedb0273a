// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "profile/host.h"
#include "profile/merge.h"
#include "view/cpu_time.h"
#include "view/diff/runs.h"
#include "view/rank.h"

#define MIN_SAMPLES	    100
#define MIN_EFFECTIVE	    30
#define MIN_LATENCY_SAMPLES 30
#define MAX_LOSS	    0.05
#define MAX_SKIPPED	    0.25
#define MAX_ROWS	    40000

struct weight {
	double events, squares;
};

/* One container or function in one run. */
struct group {
	__u64 samples;
	struct weight all, at_memory, levels[MT_NR_LEVELS];
	struct weight timed; /* the samples that have a latency */
	double cycles, cycles_squared;
};

struct run {
	GHashTable *groups[MT_NR_SCOPES]; /* by name; NULL if the profile lacks the table */
	double folded[MT_NR_SCOPES];	  /* the share that lost its name */
	double nameless[MT_NR_SCOPES];	  /* the share that never had one */
	/* Shares of the samples. Buffers lose those of busy moments; the kernel skips any alike. */
	double lost, skipped;
	double undecoded; /* the share of the timer's time */
	double duration_s;
};

static const struct mt_tally_spec specs[MT_NR_SCOPES] = {
	{ "diff-all", MT_DIM(OP) | MT_DIM(LEVEL) },
	{ "diff-containers", MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(OWNER), .max_rows = MAX_ROWS },
	{ "diff-functions", MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(SYM), .max_rows = MAX_ROWS },
};

static const struct mt_tally_spec activities = { "diff-activities", MT_DIM(ACTIVITY),
						 .needs = MT_HAS_ACTIVITY };

void mt_runs__needs(struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, activities);
	g_array_append_vals(needs->tallies, specs, MT_NR_SCOPES);
}

static void free_run(void *data)
{
	struct run *run = data;

	for (int scope = 0; scope < MT_NR_SCOPES; scope++)
		g_clear_pointer(&run->groups[scope], g_hash_table_unref);
	g_free(run);
}

struct mt_runs *mt_runs__new(void)
{
	struct mt_runs *runs = g_new0(struct mt_runs, 1);

	for (int side = 0; side < MT_NR_SIDES; side++)
		runs->sides[side] = g_ptr_array_new_with_free_func(free_run);
	for (int scope = 0; scope < MT_NR_SCOPES; scope++)
		runs->names[scope] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	runs->notes = g_ptr_array_new_with_free_func(g_free);
	return runs;
}

void mt_runs__free(struct mt_runs *runs)
{
	for (int side = 0; side < MT_NR_SIDES; side++)
		g_ptr_array_unref(runs->sides[side]);
	for (int scope = 0; scope < MT_NR_SCOPES; scope++)
		g_hash_table_unref(runs->names[scope]);
	g_ptr_array_unref(runs->notes);
	mt_profile__free(runs->first);
	g_free(runs->first_name);
	g_free(runs);
}

static void weigh(struct weight *weight, const struct mt_cell *cell)
{
	weight->events += cell->events;
	weight->squares += cell->period_squares;
}

static void add_latencies(struct group *group, const struct mt_cell *cell)
{
	for (unsigned int i = 0; cell->latency && i < cell->latency->count; i++) {
		const struct mt_bucket *bucket = &cell->latency->buckets[i];
		unsigned int index = cell->latency->first + i;
		double width = mt_bucket__floor(index + 1) - mt_bucket__floor(index) - 1;

		if (!bucket->events)
			continue;
		group->timed.events += bucket->events;
		group->cycles += bucket->cycles;
		/* Inside a bucket, latencies are taken to be spread evenly. */
		group->cycles_squared += pow(bucket->cycles, 2) / bucket->events +
					 bucket->events * width * (width + 2) / 12;
	}
	if (cell->latency && cell->samples)
		group->timed.squares +=
			cell->period_squares * cell->latency_samples / cell->samples;
}

static void add_row(struct group *group, const struct mt_row *row)
{
	group->samples += row->cell.samples;
	weigh(&group->all, &row->cell);
	weigh(&group->levels[mt_row__number(row, MT_DIM_LEVEL)], &row->cell);
	if (mt_row__is_access(row))
		weigh(&group->at_memory, &row->cell);
	add_latencies(group, &row->cell);
}

/* The group of a name that no sample had is empty. */
static const struct group *group_of(const struct run *run, enum mt_scope scope, const char *name)
{
	static const struct group empty;

	return g_hash_table_lookup(run->groups[scope], name) ?: &empty;
}

/* The runs keep one copy of each name. */
static const char *keep_name(struct mt_runs *runs, enum mt_scope scope, const char *name,
			     double share)
{
	double *greatest;
	char *kept;

	if (!g_hash_table_lookup_extended(runs->names[scope], name, (void **)&kept,
					  (void **)&greatest))
		g_hash_table_insert(runs->names[scope], kept = g_strdup(name),
				    greatest = g_new0(double, 1));
	*greatest = fmax(*greatest, share);
	return kept;
}

static void group_rows(struct mt_runs *runs, struct run *run, enum mt_scope scope,
		       const struct mt_tally *tally)
{
	enum mt_dim dim = scope == MT_SCOPE_CONTAINER ? MT_DIM_OWNER : MT_DIM_SYM;
	GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	run->groups[scope] = groups;
	mt_for_each_row(row, tally) {
		const char *name = scope == MT_SCOPE_ALL ? "" : mt_row__text(row, dim);
		double whole = group_of(run, MT_SCOPE_ALL, "")->all.events;
		struct group *group;

		if (runs->first->info.unit != MT_UNIT_NS &&
		    mt_row__number(row, MT_DIM_OP) != runs->op)
			continue;
		/* A file and an offset is other code in another build, so it is no name to match
		 * by. */
		if (scope == MT_SCOPE_FUNCTION && name && strstr(name, "+0x"))
			name = NULL;
		if (!name || mt_row__number(row, dim) == MT_OTHER) {
			(name ? run->folded : run->nameless)[scope] +=
				whole ? row->cell.events / whole : 0;
			continue;
		}
		group = g_hash_table_lookup(groups, name);
		if (!group)
			g_hash_table_insert(groups, (char *)keep_name(runs, scope, name, 0),
					    group = g_new0(struct group, 1));
		add_row(group, row);
		keep_name(runs, scope, name, mt_share(group->all.events, whole));
	}
}

/* Nobody knows whose the missing samples were, so filtered ones count as arrived. */
static double missing_share(const struct mt_profile *profile, enum mt_count count)
{
	double missing = mt_happened(profile->counts[count]) ? profile->counts[count] : 0;

	return missing ? missing / (missing + profile->counts[MT_COUNT_COUNTED] +
				    profile->counts[MT_COUNT_FILTERED]) :
			 0;
}

static int too_lossy(const char *name, const char *how, double share, double limit)
{
	return mt_fail(MT_EXIT_UNDECIDED,
		       "cannot judge: %s is too lossy: %.1f%% of its samples were %s, and the "
		       "limit is %g%%; sample at a lower rate",
		       name, 100 * share, how, 100 * limit);
}

static double undecoded_share(const struct mt_profile *profile)
{
	const struct mt_tally *tally = mt_profile__get(profile, &activities);
	struct mt_cpu_time time = {};

	if (!tally)
		return 0;
	mt_for_each_row(row, tally)
		mt_cpu_time__add(&time, row);
	return time.all ? time.activities[MT_ACTIVITY_UNDECODED] / time.all : 0;
}

static int check_fitness(const struct mt_runs *runs, const struct run *run, const char *name,
			 const struct mt_profile *profile)
{
	const struct group *all = group_of(run, MT_SCOPE_ALL, "");
	double effective = mt_share(pow(all->all.events, 2), all->all.squares);
	bool has_op = runs->op < MT_OP_UNKNOWN && profile->info.unit != MT_UNIT_NS;

	if (profile->partial)
		return mt_fail(MT_EXIT_UNDECIDED,
			       "cannot judge: %s is partial, so nobody knows what it lost; record "
			       "it again",
			       name);
	if (run->lost > MAX_LOSS)
		return too_lossy(name, "lost", run->lost, MAX_LOSS);
	if (run->skipped > MAX_SKIPPED)
		return too_lossy(name, "skipped by the kernel", run->skipped, MAX_SKIPPED);
	if (all->samples < MIN_SAMPLES)
		return mt_fail(MT_EXIT_UNDECIDED,
			       "cannot judge: %s is too thin: it has %llu %s%ssamples, and needs "
			       "%d; sample for longer",
			       name, all->samples, has_op ? mt_op_names[runs->op] : "",
			       has_op ? " " : "", MIN_SAMPLES);
	if (!(effective >= MIN_EFFECTIVE))
		return mt_fail(
			MT_EXIT_UNDECIDED,
			"cannot judge: %s is too thin: its periods are so uneven that its samples "
			"are worth %.0f, and it needs %d; sample for longer, or with -c",
			name, fmax(effective, 0), MIN_EFFECTIVE);
	return 0;
}

static void note(struct mt_runs *runs, const char *text)
{
	if (!g_ptr_array_find_with_equal_func(runs->notes, text, g_str_equal, NULL))
		g_ptr_array_add(runs->notes, g_strdup(text));
}

static void note_caveats(struct mt_runs *runs, const struct run *run,
			 const struct mt_profile *profile)
{
	const char *cpu = mt_host__cpu(profile), *first_cpu = mt_host__cpu(runs->first);

	mt_for_each(char, text, profile->notes)
		note(runs, text);
	if (cpu && first_cpu && !g_str_equal(cpu, first_cpu))
		note(runs, "The runs are from different CPU models, which can be the cause of any "
			   "change.");
	if (mt_profile__has(profile, MT_HAS_CGROUP) != mt_profile__has(runs->first, MT_HAS_CGROUP))
		note(runs, "Only some runs have cgroups, so containers are not compared.");
	if (mt_happened(profile->counts[MT_COUNT_THROTTLED]) ||
	    mt_happened(profile->counts[MT_COUNT_TRUNCATED]) ||
	    mt_happened(profile->counts[MT_COUNT_COLLISIONS]))
		note(runs, "Sampling was throttled or paused at times, so busy moments weigh too "
			   "little.");
	if (run->lost)
		note(runs, "Samples were lost. The intervals of the overall shares are wider by "
			   "that much.");
	if (run->skipped >= 0.01)
		note(runs, "The kernel skipped some samples. They are taken to be like the rest.");
	if (run->undecoded >= 0.01)
		note(runs, "Some code could not be decoded. The interval of the overall time at "
			   "memory is wider by that much.");
	if (run->folded[MT_SCOPE_CONTAINER] || run->folded[MT_SCOPE_FUNCTION])
		note(runs, "Full tables folded some names. The intervals of their shares are wider "
			   "by that much.");
}

int mt_runs__add(struct mt_runs *runs, enum mt_side side, const char *name,
		 const struct mt_profile *profile)
{
	const struct mt_tally *all = mt_profile__get(profile, &specs[MT_SCOPE_ALL]);
	g_autofree char *mismatch = runs->first ? mt_profile__mismatch(runs->first, profile) : NULL;
	struct mt_breakdown breakdown;
	struct run *run;

	if (!all)
		return mt_fail(MT_EXIT_FAILURE, "%s holds no summary; save it again", name);
	if (mismatch)
		return mt_fail(
			MT_EXIT_UNDECIDED,
			"cannot judge: %s and %s do not compare: %s; sample both in the same way",
			runs->first_name, name, mismatch);
	if (!runs->first) {
		runs->first = mt_profile__new_like(profile);
		runs->first_name = g_strdup(name);
		mt_breakdown__of(&breakdown, all->rows);
		runs->op = mt_breakdown__lead_op(&breakdown);
	}
	run = g_new0(struct run, 1);
	run->lost = missing_share(profile, MT_COUNT_LOST) +
		    missing_share(profile, MT_COUNT_LOST_BY_PERF);
	run->skipped = missing_share(profile, MT_COUNT_SKIPPED);
	run->undecoded = undecoded_share(profile);
	run->duration_s = profile->duration_s;
	g_ptr_array_add(runs->sides[side], run);
	for (int scope = 0; scope < MT_NR_SCOPES; scope++) {
		const struct mt_tally *tally = mt_profile__get(profile, &specs[scope]);

		if (tally && (scope != MT_SCOPE_CONTAINER ||
			      mt_profile__has(profile, MT_HAS_CGROUP) ==
				      mt_profile__has(runs->first, MT_HAS_CGROUP)))
			group_rows(runs, run, scope, tally);
	}
	for (int level = 0; level < MT_LEVEL_NONE; level++)
		if (group_of(run, MT_SCOPE_ALL, "")->levels[level].events)
			runs->levels |= 1U << level;
	runs->samples[side] += group_of(run, MT_SCOPE_ALL, "")->samples;
	note_caveats(runs, run, profile);
	return check_fitness(runs, run, name, profile);
}

/* Whether in every run the table of @scope has names, and with @levels the samples have levels. */
static bool every_run_tells(const struct mt_runs *runs, enum mt_scope scope, bool levels)
{
	for (int side = 0; side < MT_NR_SIDES; side++) {
		mt_for_each(struct run, run, runs->sides[side]) {
			const struct group *all = group_of(run, MT_SCOPE_ALL, "");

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

	if (!every_run_tells(runs, scope, measure < MT_MEASURE_LATENCY))
		return false;
	switch (measure) {
	case MT_MEASURE_MEMORY:
		return source->unit == MT_UNIT_NS;
	case MT_MEASURE_SHARE:
		return scope != MT_SCOPE_ALL;
	case MT_MEASURE_RATE:
		return source->unit == MT_UNIT_FAULTS && scope != MT_SCOPE_FUNCTION;
	case MT_MEASURE_LATENCY:
		return true;
	default:
		/* Counters know only some levels, and one with no events may be one without a
		 * counter. */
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
		mt_for_each(struct run, run, runs->sides[side]) {
			const struct group *all = group_of(run, MT_SCOPE_ALL, "");
			double hidden = all->levels[MT_LEVEL_UNKNOWN].events;

			hidden += level > MT_LEVEL_L1 ? all->levels[MT_LEVEL_L1_MISS].events : 0;
			hidden += level > MT_LEVEL_L2 ? all->levels[MT_LEVEL_L2_MISS].events : 0;
			hidden += level > MT_LEVEL_L3 ? all->levels[MT_LEVEL_L3_MISS].events : 0;
			greatest = fmax(greatest, mt_share(hidden, all->all.events));
		}
	}
	return greatest;
}

static struct mt_reading share_of(struct weight part, struct weight whole, double lost)
{
	struct mt_reading reading = { NAN };

	if (whole.events > 0 && whole.squares > 0)
		reading = mt_reading__share(part.events, part.squares, whole.events, whole.squares);
	reading.below = lost * reading.value;
	reading.above = lost * (1 - reading.value);
	return reading;
}

static struct mt_reading latency_of(const struct group *group)
{
	double events = group->timed.events, size = mt_share(events * events, group->timed.squares);
	double mean = mt_share(group->cycles, events);

	if (!(size >= MIN_LATENCY_SAMPLES && mean > 0))
		return (struct mt_reading){ NAN };
	return (struct mt_reading){
		mean, MAX(group->cycles_squared / events - mean * mean, 0) / (size - 1), size
	};
}

/* Faults are taken to come at random, so the variance of their number is the sum of squares. */
static struct mt_reading rate_of(const struct group *group, double duration_s, double lost)
{
	double rate = mt_share(group->all.events, duration_s);

	return (struct mt_reading){ rate, MAX(group->all.squares, 1) / pow(duration_s, 2), INFINITY,
				    .above = rate * lost / (1 - lost) };
}

static struct mt_reading read_run(const struct run *run, enum mt_scope scope, const char *name,
				  enum mt_measure measure)
{
	const struct group *group = group_of(run, scope, name);
	double lost = scope == MT_SCOPE_ALL ? run->lost : 0;
	struct mt_reading reading;

	switch (measure) {
	case MT_MEASURE_LATENCY:
		return latency_of(group);
	case MT_MEASURE_MEMORY:
		reading = share_of(group->at_memory, group->all, lost);
		/* Code that could not be decoded may have been at memory. */
		reading.above += scope == MT_SCOPE_ALL ? run->undecoded : 0;
		return reading;
	case MT_MEASURE_SHARE:
		reading = share_of(group->all, group_of(run, MT_SCOPE_ALL, "")->all, 0);
		/* What a run seems to lack may be among what it could not name. */
		reading.above = run->folded[scope] + (group->samples ? 0 : run->nameless[scope]);
		return reading;
	case MT_MEASURE_RATE:
		return rate_of(group, run->duration_s, run->lost + run->skipped);
	default:
		return share_of(group->levels[measure], group->all, lost);
	}
}

void mt_runs__read(const struct mt_runs *runs, enum mt_scope scope, const char *name,
		   enum mt_measure measure, struct mt_readings *readings)
{
	readings->is_share = measure != MT_MEASURE_LATENCY && measure != MT_MEASURE_RATE;
	for (int side = 0; side < MT_NR_SIDES; side++) {
		readings->runs[side] = 0;
		mt_for_each(struct run, run, runs->sides[side]) {
			struct mt_reading reading = read_run(run, scope, name, measure);

			if (isfinite(reading.value))
				readings->of[side][readings->runs[side]++] = reading;
		}
	}
}
