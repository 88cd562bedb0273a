// SPDX-License-Identifier: GPL-2.0
#include "registry.h"
#include "view/causes/sites.h"
#include "view/summary.h"

#define LEAST_SAMPLES 20
#define MAX_TALLIES   8

/* The more particular come first. */
/* clang-format off */
#define RULES(X) \
	X(mt_rule_evicted) \
	X(mt_rule_evicted_by_levels) \
	X(mt_rule_sharing) \
	X(mt_rule_fault_storm) \
	X(mt_rule_remote_node) \
	X(mt_rule_blocked_loads) \
	X(mt_rule_split_access) \
	X(mt_rule_set_conflict) \
	X(mt_rule_sparse_lines) \
	X(mt_rule_bandwidth) \
	X(mt_rule_translation) \
	X(mt_rule_dependent_loads) \
	X(mt_rule_random_access)
/* clang-format on */

MT_REGISTRY(struct mt_rule, mt_rules, RULES);

bool mt_cause__suits(const struct mt_cause *cause, const struct mt_view *view)
{
	return view->has_all_causes || g_str_equal(cause->view, view->name);
}

void mt_causes__need(struct mt_needs *needs, struct mt_tally_spec spec)
{
	static const unsigned int costs[] = { MT_HAS_ACTIVITY, MT_HAS_LATENCY };
	unsigned int own = spec.needs;

	for (size_t i = 0; i < G_N_ELEMENTS(costs); i++) {
		spec.needs = own | costs[i];
		g_array_append_val(needs->tallies, spec);
	}
}

static bool runs_all(const struct mt_view *view, const struct mt_request *request)
{
	return view->has_all_causes && !request->is_hurried;
}

static bool runs(const struct mt_rule *rule, const struct mt_view *view,
		 const struct mt_request *request)
{
	if (request->left_out && g_str_equal(rule->view, request->left_out->name))
		return false;
	return runs_all(view, request) || g_str_equal(rule->view, view->name);
}

void mt_causes__needs(const struct mt_view *view, const struct mt_request *request,
		      struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, mt_summary_tally);
	if (runs_all(view, request))
		mt_hot_sites__needs(needs);
	for (const struct mt_rule *const *rule = mt_rules; *rule; rule++)
		for (unsigned int i = 0;
		     runs(*rule, view, request) && (*rule)->check && (*rule)->tallies[i]; i++)
			mt_causes__need(needs, *(*rule)->tallies[i]);
}

double mt_diagnosis__cost(const struct mt_diagnosis *diagnosis, const GPtrArray *rows)
{
	const struct mt_ranking *owners = diagnosis->owners;

	return owners->by_time ? mt_rows__sum(rows).events : mt_ranking__cost(owners, rows);
}

void mt_diagnosis__add(struct mt_diagnosis *diagnosis, struct mt_cause cause, const GPtrArray *rows)
{
	g_autoptr(GPtrArray) own =
		mt_rows__with(rows, MT_DIM_CALLER, mt_rows__commonest(rows, MT_DIM_CALLER).number);
	struct mt_report *report = diagnosis->report;

	cause.view = diagnosis->rule->view;
	cause.samples = cause.samples ?: mt_rows__sum(rows).samples;
	cause.owner = mt_report__keep(report, mt_rows__text(rows, MT_DIM_OWNER));
	cause.program = mt_report__keep(report, mt_rows__text(rows, MT_DIM_PROGRAM));
	cause.sym = mt_report__keep(report, cause.sym ?: mt_rows__text(own, MT_DIM_SYM));
	cause.caller = mt_report__keep(report, mt_rows__text(rows, MT_DIM_CALLER) ?: cause.sym);
	cause.srcline = mt_report__keep(report, mt_rows__text(own, MT_DIM_CALLER_LINE) ?:
							mt_rows__text(own, MT_DIM_SRCLINE));
	cause.data = mt_report__keep(report, cause.data);
	cause.fix = mt_cause__runtime_fix(&cause, diagnosis, rows) ?: cause.fix;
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
		char *key =
			g_strdup_printf("%s %p %p %p", cause->cause, cause->owner, cause->program,
					cause->is_of_data ? cause->fix : cause->caller);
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
		if (!(cause->cost_share >= MT_LEAST_COST_SHARE) || cause->samples < LEAST_SAMPLES)
			g_ptr_array_remove_index(report->causes, i);
	}
}

static void run(struct mt_diagnosis *diagnosis, const struct mt_rule *rule)
{
	const struct mt_tally *tallies[MAX_TALLIES];

	diagnosis->rule = rule;
	if (rule->judge) {
		mt_for_each(struct mt_hot_site, site, diagnosis->sites)
			if (!site->explained)
				rule->judge(diagnosis, site);
		return;
	}
	for (unsigned int i = 0; rule->tallies[i]; i++) {
		tallies[i] = mt_profile__get(diagnosis->report->profile, rule->tallies[i]);
		if (!tallies[i])
			return;
	}
	rule->check(diagnosis, tallies);
}

void mt_causes__find(const struct mt_view *view, const struct mt_request *request,
		     struct mt_report *report)
{
	const struct mt_tally *summary = mt_profile__get(report->profile, &mt_summary_tally);
	g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);
	struct mt_diagnosis diagnosis = { report, request, .sites = sites };
	struct mt_hot_sites *lender;

	if (!summary || report->profile->info.unit == MT_UNIT_FAULTS)
		return;
	diagnosis.owners = mt_ranking__new(report->profile, summary->rows, MT_DIM(OWNER), 0);
	lender = runs_all(view, request) ? mt_hot_sites__new(&diagnosis) : NULL;
	for (const struct mt_rule *const *rule = mt_rules; *rule; rule++)
		if (runs(*rule, view, request))
			run(&diagnosis, *rule);
	add_up_equal_causes(report);
	keep_costly_causes(&diagnosis);
	if (view->has_all_causes)
		report->verdict = mt_diagnosis__verdict(&diagnosis, summary->rows);
	mt_hot_sites__free(lender);
	mt_ranking__free(diagnosis.owners);
}
