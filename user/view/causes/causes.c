// SPDX-License-Identifier: GPL-2.0
#include "registry.h"
#include "view/causes/causes.h"
#include "view/summary.h"

#define LEAST_COST_SHARE 0.05
#define LEAST_SAMPLES	 20
#define MAX_TALLIES	 8

/* clang-format off */
#define RULES(X) \
	X(mt_rule_sharing) \
	X(mt_rule_remote_node) \
	X(mt_rule_translation)
/* clang-format on */

MT_REGISTRY(struct mt_rule, mt_rules, RULES);

static bool is_of_view(const char *subject, const struct mt_view *view)
{
	return view->has_all_causes || g_str_equal(subject, view->name);
}

bool mt_cause__suits(const struct mt_cause *cause, const struct mt_view *view)
{
	return is_of_view(cause->view, view);
}

void mt_causes__needs(const struct mt_view *view, struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, mt_summary_tally);
	for (const struct mt_rule *const *rule = mt_rules; *rule; rule++)
		if (is_of_view((*rule)->view, view))
			g_array_append_vals(needs->tallies, (*rule)->tallies, (*rule)->nr_tallies);
}

double mt_diagnosis__cost(const struct mt_diagnosis *diagnosis, const GPtrArray *rows)
{
	const struct mt_ranking *owners = diagnosis->owners;

	return owners->by_time ? mt_rows__sum(rows).events : mt_ranking__cost(owners, rows);
}

void mt_diagnosis__add(struct mt_diagnosis *diagnosis, struct mt_cause cause, const GPtrArray *rows)
{
	struct mt_report *report = diagnosis->report;

	cause.view = diagnosis->rule->view;
	cause.samples = cause.samples ?: mt_rows__sum(rows).samples;
	cause.owner = mt_report__keep(report, cause.owner ?: mt_rows__text(rows, MT_DIM_OWNER));
	cause.program =
		mt_report__keep(report, cause.program ?: mt_rows__text(rows, MT_DIM_PROGRAM));
	cause.sym = mt_report__keep(report, cause.sym ?: mt_rows__text(rows, MT_DIM_SYM));
	cause.caller = mt_report__keep(report, cause.caller ?: cause.sym);
	cause.srcline =
		mt_report__keep(report, cause.srcline ?: mt_rows__text(rows, MT_DIM_SRCLINE));
	cause.data = mt_report__keep(report, cause.data);
	g_ptr_array_add(report->causes, g_memdup2(&cause, sizeof(cause)));
}

static int costliest_first(const void *a, const void *b)
{
	const struct mt_cause *one = *(struct mt_cause **)a, *other = *(struct mt_cause **)b;

	return (one->cost < other->cost) - (one->cost > other->cost);
}

static void add_up_equal_causes(struct mt_report *report)
{
	g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	g_ptr_array_sort(report->causes, costliest_first);
	mt_for_each(struct mt_cause, cause, report->causes) {
		/* The report keeps one copy of each name. */
		char *key = g_strdup_printf("%s %p %p %p", cause->cause, cause->owner,
					    cause->program, cause->caller);
		struct mt_cause *first = g_hash_table_lookup(firsts, key);

		g_hash_table_insert(firsts, key, first ?: cause);
		if (!first)
			continue;
		first->cost += cause->cost;
		first->samples += cause->samples;
		cause->cost = 0;
	}
	g_ptr_array_sort(report->causes, costliest_first);
}

static void keep_costly_causes(const struct mt_diagnosis *diagnosis)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
	struct mt_report *report = diagnosis->report;
	const struct mt_ranking *ranking = diagnosis->owners;

	mt_for_each_row(owner, ranking->groups)
		g_hash_table_insert(
			owners, (char *)mt_report__keep(report, mt_row__text(owner, MT_DIM_OWNER)),
			owner);
	for (unsigned int i = report->causes->len; i--;) {
		struct mt_cause *cause = report->causes->pdata[i];
		const struct mt_row *owner = g_hash_table_lookup(owners, cause->owner);
		double whole =
			owner ? mt_diagnosis__cost(diagnosis, mt_ranking__members(ranking, owner)) :
				0;

		cause->cost_share = mt_share(MIN(cause->cost, whole), whole);
		cause->cost_basis =
			ranking->by_time ? "CPU time" : mt_measures__cost(report, ranking);
		if (!(cause->cost_share >= LEAST_COST_SHARE) || cause->samples < LEAST_SAMPLES)
			g_ptr_array_remove_index(report->causes, i);
	}
}

void mt_causes__find(const struct mt_view *view, const struct mt_request *request,
		     struct mt_report *report)
{
	const struct mt_tally *summary = mt_profile__get(report->profile, &mt_summary_tally);
	g_autoptr(MtRanking) owners =
		summary ? mt_ranking__new(report->profile, summary->rows, MT_DIM(OWNER), 0) : NULL;
	struct mt_diagnosis diagnosis = { report, request, .owners = owners };
	const struct mt_tally *tallies[MAX_TALLIES];

	if (!owners)
		return;
	for (const struct mt_rule *const *rule = mt_rules; *rule; rule++) {
		diagnosis.rule = *rule;
		if (is_of_view((*rule)->view, view) &&
		    !mt_view__find_tallies(report, (*rule)->tallies, (*rule)->nr_tallies, tallies))
			(*rule)->check(&diagnosis, tallies);
	}
	add_up_equal_causes(report);
	keep_costly_causes(&diagnosis);
}
