// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "profile/host.h"
#include "profile/merge.h"
#include "profile/function_sets.h"
#include "view/causes/causes.h"
#include "view/cpu_time.h"
#include "view/diff/causes.h"
#include "view/rank.h"

#define MIN_SAMPLES   100
#define MIN_EFFECTIVE 30
#define MAX_LOSS      0.05
#define MAX_SKIPPED   0.25
#define MAX_ROWS      40000

static const struct mt_tally_spec specs[MT_NR_SCOPES] = {
	{ "diff-all", MT_DIM(OP) | MT_DIM(LEVEL) },
	{ "diff-containers", MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(OWNER), .max_rows = MAX_ROWS },
	{ "diff-functions", MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(OWNER) | MT_DIM(SYM),
	  .max_rows = MAX_ROWS },
};

static const enum mt_dim dims_of[MT_NR_SCOPES] = { MT_DIM_SYM, MT_DIM_OWNER, MT_DIM_SYM };

static const struct mt_tally_spec activities = { "diff-activities", MT_DIM(ACTIVITY),
						 .needs = MT_HAS_ACTIVITY };

void mt_runs__needs(const struct mt_request *request, struct mt_needs *needs)
{
	mt_causes__needs(&mt_view_summary, request, needs);
	g_array_append_val(needs->tallies, mt_code_waits.ticks);
	g_array_append_val(needs->tallies, mt_code_waits.probes);
	g_array_append_val(needs->tallies, mt_function_addresses);
	g_array_append_val(needs->tallies, activities);
	g_array_append_vals(needs->tallies, specs, MT_NR_SCOPES);
}

static void free_run(void *data)
{
	struct mt_diff_run *run = data;

	for (int scope = 0; scope < MT_NR_SCOPES; scope++)
		g_clear_pointer(&run->groups[scope], g_hash_table_unref);
	g_clear_pointer(&run->causes, g_ptr_array_unref);
	g_free(run);
}

struct mt_runs *mt_runs__new(const struct mt_request *request)
{
	struct mt_runs *runs = g_new0(struct mt_runs, 1);

	for (int side = 0; side < MT_NR_SIDES; side++)
		runs->sides[side] = g_ptr_array_new_with_free_func(free_run);
	for (int scope = 0; scope < MT_NR_SCOPES; scope++)
		runs->names[scope] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	runs->are_commands = true;
	runs->request = request;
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

static void weigh(struct mt_weight *weight, const struct mt_cell *cell)
{
	weight->events += cell->events;
	weight->squares += cell->period_squares;
}

static void add_latencies(struct mt_run_group *group, const struct mt_cell *cell)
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

static void add_row(struct mt_run_group *group, const struct mt_row *row)
{
	group->samples += row->cell.samples;
	weigh(&group->all, &row->cell);
	weigh(&group->levels[mt_row__number(row, MT_DIM_LEVEL)], &row->cell);
	if (mt_row__is_access(row))
		weigh(&group->at_memory, &row->cell);
	add_latencies(group, &row->cell);
	group->level_cycles[mt_row__number(row, MT_DIM_LEVEL)] +=
		fmax(mt_cell__wait(&row->cell), 0);
}

const struct mt_run_group *mt_diff_run__group(const struct mt_diff_run *run, enum mt_scope scope,
					      const char *name)
{
	static const struct mt_run_group empty;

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

static bool is_compared(const struct mt_runs *runs, const struct mt_row *row)
{
	return runs->first->info.unit == MT_UNIT_NS || mt_row__number(row, MT_DIM_OP) == runs->op;
}

static void group_rows(struct mt_runs *runs, struct mt_diff_run *run, enum mt_scope scope,
		       const struct mt_tally *tally)
{
	enum mt_dim dim = dims_of[scope];
	GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	run->groups[scope] = groups;
	mt_for_each_row(row, tally) {
		const char *name = scope == MT_SCOPE_ALL ? "" : mt_row__text(row, dim);
		double whole = mt_diff_run__group(run, MT_SCOPE_ALL, "")->all.events;
		struct mt_run_group *group;

		if (!is_compared(runs, row))
			continue;
		/*
		 * A file and an offset is other code in another build, so it is no name to match
		 * by.
		 */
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
					    group = g_new0(struct mt_run_group, 1));
		add_row(group, row);
		keep_name(runs, scope, name, mt_share(group->all.events, whole));
	}
}

/* So that one container's start is no fall in the shares of another's functions. */
static void weigh_owners_of_functions(const struct mt_runs *runs, struct mt_diff_run *run,
				      const struct mt_tally *tally)
{
	g_autoptr(MtTally) pairs = mt_tally__group(tally, MT_DIM(OWNER) | MT_DIM(SYM));
	g_autoptr(MtTally) owners = mt_tally__new(&(struct mt_tally_spec){ .dims = MT_DIM(OWNER) });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, tally) {
		mt_row__labels(row, labels);
		mt_cell__add(mt_tally__cell(owners, labels),
			     is_compared(runs, row) ? &row->cell : &(struct mt_cell){});
	}
	mt_for_each_row(pair, pairs) {
		struct mt_run_group *group = g_hash_table_lookup(
			run->groups[MT_SCOPE_FUNCTION], mt_row__text(pair, MT_DIM_SYM) ?: "");

		if (group)
			weigh(&group->whole, &mt_tally__find(owners, pair)->cell);
	}
}

static struct mt_run_group *group_for(const struct mt_diff_run *run, enum mt_scope scope,
				      const struct mt_row *row)
{
	const char *name = scope == MT_SCOPE_ALL ? "" : mt_row__text(row, dims_of[scope]);

	return name ? g_hash_table_lookup(run->groups[scope], name) : NULL;
}

static void add_estimates(struct mt_diff_run *run, enum mt_scope scope,
			  const struct mt_profile *profile)
{
	__u64 dims = scope == MT_SCOPE_ALL ? 0 : MT_DIM_BIT(dims_of[scope]);
	const struct mt_tally *addresses = mt_profile__get(profile, &mt_function_addresses);
	g_autoptr(MtTally) sets =
		addresses && scope != MT_SCOPE_FUNCTION ? mt_tally__group(addresses, dims) : NULL;
	g_autoptr(MtWaits) waits = mt_waits__new(profile, &mt_code_waits, dims);
	struct mt_run_group *group;

	run->has_waits = waits;
	if (waits)
		mt_for_each_row(row, mt_waits__groups(waits))
			if ((group = group_for(run, scope, row)))
				group->wait = *mt_waits__find(waits, row);
	if (sets)
		mt_for_each_row(row, sets)
			if ((group = group_for(run, scope, row)))
				group->working_set = mt_cell__working_set(&row->cell, profile);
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

static int check_fitness(const struct mt_runs *runs, const struct mt_diff_run *run,
			 const char *name, const struct mt_profile *profile)
{
	const struct mt_run_group *all = mt_diff_run__group(run, MT_SCOPE_ALL, "");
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

static void note_caveats(struct mt_runs *runs, const struct mt_diff_run *run,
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

enum mt_per mt_runs__per(const struct mt_runs *runs)
{
	if (runs->operations[MT_OLD])
		return MT_PER_OPERATION;
	return runs->are_commands ? MT_PER_RUN : MT_PER_SECOND;
}

int mt_runs__add(struct mt_runs *runs, enum mt_side side, const char *name,
		 const struct mt_profile *profile)
{
	const struct mt_tally *all = mt_profile__get(profile, &specs[MT_SCOPE_ALL]);
	g_autofree char *mismatch = runs->first ? mt_profile__mismatch(runs->first, profile) : NULL;
	struct mt_breakdown breakdown;
	struct mt_diff_run *run;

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
	run = g_new0(struct mt_diff_run, 1);
	run->lost = missing_share(profile, MT_COUNT_LOST) +
		    missing_share(profile, MT_COUNT_LOST_BY_PERF);
	run->skipped = missing_share(profile, MT_COUNT_SKIPPED);
	run->undecoded = undecoded_share(profile);
	run->duration_s = profile->duration_s;
	run->commands = MAX(profile->origins->len, 1);
	run->command_cpu_s = profile->command_cpu_s;
	runs->are_commands &= !isnan(run->command_cpu_s);
	g_ptr_array_add(runs->sides[side], run);
	for (int scope = 0; scope < MT_NR_SCOPES; scope++) {
		const struct mt_tally *tally = mt_profile__get(profile, &specs[scope]);

		if (!tally || (scope == MT_SCOPE_CONTAINER &&
			       mt_profile__has(profile, MT_HAS_CGROUP) !=
				       mt_profile__has(runs->first, MT_HAS_CGROUP)))
			continue;
		group_rows(runs, run, scope, tally);
		add_estimates(run, scope, profile);
		if (scope == MT_SCOPE_FUNCTION)
			weigh_owners_of_functions(runs, run, tally);
	}
	run->causes = mt_run_causes__of(profile, runs->request);
	for (int level = 0; level < MT_LEVEL_NONE; level++)
		if (mt_diff_run__group(run, MT_SCOPE_ALL, "")->levels[level].events)
			runs->levels |= 1U << level;
	runs->samples[side] += mt_diff_run__group(run, MT_SCOPE_ALL, "")->samples;
	note_caveats(runs, run, profile);
	return check_fitness(runs, run, name, profile);
}
