// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/causes/causes.h"
#include "view/diff/causes.h"
#include "view/diff/diff.h"
#include "view/summary.h"
#include "view/timeline.h"

/* The standard error of a rule's estimate, as a part of it. */
#define COST_ERROR 0.07

static void free_cause(void *data)
{
	struct mt_run_cause *cause = data;

	g_free(cause->name);
	g_free(cause->owner);
	g_free(cause->place);
	g_free(cause->fix);
	g_free(cause);
}

static struct mt_run_cause *find(const GPtrArray *causes, const char *name, const char *owner)
{
	mt_for_each(struct mt_run_cause, cause, causes)
		if (g_str_equal(cause->name, name) && !g_strcmp0(cause->owner, owner))
			return cause;
	return NULL;
}

static bool can_tell_causes(const struct mt_profile *profile)
{
	return mt_profile__has(profile, MT_HAS_ACTIVITY) ?
		       !!mt_profile__get(profile, &mt_code_waits.probes) :
		       mt_profile__has(profile, MT_HAS_LATENCY) &&
			       profile->info.unit == MT_UNIT_ACCESSES;
}

GPtrArray *mt_run_causes__of(const struct mt_profile *profile, const struct mt_request *request)
{
	const struct mt_tally *summary = mt_profile__get(profile, &mt_summary_tally);
	g_autoptr(MtReport) report = mt_report__new(profile, NULL);
	g_autoptr(MtRanking) owners = NULL;
	struct mt_request of_run = *request;
	GPtrArray *causes;
	double whole;

	if (!summary || !can_tell_causes(profile))
		return NULL;
	owners = mt_ranking__new(profile, summary->rows, 0, 0);
	whole = mt_diagnosis__cost(&(struct mt_diagnosis){ .owners = owners }, summary->rows);
	causes = g_ptr_array_new_with_free_func(free_cause);
	/* What a neighbour does is looked for once, across all the runs. */
	of_run.left_out = &mt_view_timeline;
	mt_causes__find(&mt_view_summary, &of_run, report);
	mt_for_each(struct mt_cause, found, report->causes) {
		struct mt_run_cause *cause = find(causes, found->cause, found->owner);

		if (!cause) {
			cause = g_new(struct mt_run_cause, 1);
			*cause = (struct mt_run_cause){ g_strdup(found->cause),
							g_strdup(found->owner),
							g_strdup(found->caller ?: found->data),
							g_strdup(found->fix) };
			g_ptr_array_add(causes, cause);
		}
		cause->share += found->cost_share;
		cause->share_of_all += found->cost / whole;
		cause->samples += (double)found->samples;
	}
	return causes;
}

/* A command runs in whichever cgroup started it. */
static bool goes_by_owner(const struct mt_runs *runs)
{
	const struct mt_diff_run *old = runs->sides[MT_OLD]->pdata[0],
				 *new = runs->sides[MT_NEW]->pdata[0];
	GHashTableIter each;
	const char *name;

	if (runs->are_commands || !old->groups[MT_SCOPE_CONTAINER] ||
	    !new->groups[MT_SCOPE_CONTAINER])
		return false;
	g_hash_table_iter_init(&each, old->groups[MT_SCOPE_CONTAINER]);
	while (g_hash_table_iter_next(&each, (void **)&name, NULL))
		if (g_hash_table_contains(new->groups[MT_SCOPE_CONTAINER], name))
			return true;
	return false;
}

static struct mt_reading read_cause(const struct mt_diff_run *run, const char *name,
				    const char *owner)
{
	double share = 0, samples = 0;

	mt_for_each(struct mt_run_cause, cause, run->causes) {
		if (!g_str_equal(cause->name, name) ||
		    (owner && g_strcmp0(cause->owner, owner) != 0))
			continue;
		share += owner ? cause->share : cause->share_of_all;
		samples += cause->samples;
	}
	if (!samples)
		return (struct mt_reading){ 0, 0, INFINITY, .above = MT_LEAST_COST_SHARE };
	share = MIN(share, 1);
	return (struct mt_reading){
		share, share * share * ((1 - share) / samples + COST_ERROR * COST_ERROR), INFINITY
	};
}

static void note_cause(GArray *changes, const struct mt_run_cause *cause, bool by_owner)
{
	struct mt_cause_change next = { cause, by_owner ? cause->owner : NULL };

	for (unsigned int i = 0; i < changes->len; i++) {
		struct mt_cause_change *known = &g_array_index(changes, struct mt_cause_change, i);

		if (g_str_equal(known->cause->name, cause->name) &&
		    !g_strcmp0(known->owner, next.owner)) {
			*known = next;
			return;
		}
	}
	g_array_append_val(changes, next);
}

static int greatest_rise_first(const void *a, const void *b)
{
	const struct mt_change *one = &((const struct mt_cause_change *)a)->change,
			       *other = &((const struct mt_cause_change *)b)->change;

	return (one->new - one->old < other->new - other->old) -
	       (one->new - one->old > other->new - other->old);
}

GArray *mt_runs__causes(const struct mt_runs *runs)
{
	g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct mt_cause_change));
	bool by_owner = goes_by_owner(runs);

	for (int side = 0; side < MT_NR_SIDES; side++) {
		mt_for_each(struct mt_diff_run, run, runs->sides[side]) {
			if (!run->causes)
				return NULL;
			for (unsigned int i = run->causes->len; i--;)
				note_cause(changes, run->causes->pdata[i], by_owner);
		}
	}
	for (unsigned int i = 0; i < changes->len; i++) {
		struct mt_cause_change *one = &g_array_index(changes, struct mt_cause_change, i);
		struct mt_readings readings = {};

		for (int side = 0; side < MT_NR_SIDES; side++)
			mt_for_each(struct mt_diff_run, run, runs->sides[side])
				readings.of[side][readings.runs[side]++] =
					read_cause(run, one->cause->name, one->owner);
		one->change = mt_change__of(&readings, MT_DIFF_RISK / changes->len);
		one->change.low = MAX(one->change.low, -1);
		one->change.high = MIN(one->change.high, 1);
	}
	g_array_sort(changes, greatest_rise_first);
	return g_steal_pointer(&changes);
}
