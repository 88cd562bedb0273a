// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "profile/function_sets.h"
#include "profile/gauge.h"
#include "profile/merge.h"
#include "profile/room.h"
#include "profile/step.h"
#include "serve/figures.h"
#include "view/causes/causes.h"
#include "view/summary.h"
#include "view/timeline.h"

/* For the wait of a busy site, and the speed of a stream. */
#define ENOUGH_PROBES 100
/* In a window. Fewer give no figure, so they need not be looked at. */
#define LEAST_SAMPLES 8

static const struct figure {
	const char *name, *help;
} waited = { "memtrace_wait_seconds_total",
	     "CPU time spent waiting for memory that no cache served; an estimate." },
  measured = { "memtrace_measured_seconds_total",
	       "The CPU time of the periods in which that wait could be measured." },
  waited_cycles = { "memtrace_wait_cycles_total",
		    "The latency of all sampled kinds of loads; an estimate." },
  traffic = { "memtrace_traffic_bytes_total", "Traffic from beyond the cores' own caches; an "
					      "estimate, and at times a lower bound." },
  traffic_unknown = { "memtrace_traffic_unknown_seconds_total",
		      "CPU time whose traffic is missing from that, or only a lower bound." },
  latency_s = { "memtrace_latency_seconds", "The mean time of an access above an L1 hit, lately." },
  latency_cycles = { "memtrace_latency_cycles", "The mean latency of sampled loads, lately." },
  working_set = { "memtrace_working_set_bytes",
		  "The memory behind nine tenths of the cost of accesses, lately; an estimate." };

static const struct figure *const figures[] = { &waited,	 &measured,	   &waited_cycles,
						&traffic,	 &traffic_unknown, &latency_s,
						&latency_cycles, &working_set };

static const struct mt_request request;

static void needs_of_causes(struct mt_needs *needs)
{
	mt_causes__needs(&mt_view_summary, &request, needs);
	mt_timeline__needs(needs);
}

static GArray *specs_for(void (*add_needs)(struct mt_needs *needs))
{
	struct mt_needs needs = { g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)) };

	add_needs(&needs);
	return needs.tallies;
}

void mt_figures__needs(struct mt_needs *needs, bool has_history)
{
	g_array_append_val(needs->tallies, mt_totals_tally);
	if (!has_history)
		needs_of_causes(needs);
}

/* From the label of an owner to its subject. */
static GHashTable *subjects_of(const struct mt_totals *totals)
{
	GHashTable *subjects = g_hash_table_new(NULL, NULL);

	mt_for_each(struct mt_subject, subject, totals->containers.shown)
		if (mt_label__known(subject->owner))
			g_hash_table_insert(subjects, subject->owner.text, subject);
	return subjects;
}

static void add(GHashTable *subjects, const char *owner, const void *figure, double value)
{
	struct mt_subject *subject = g_hash_table_lookup(subjects, owner);

	if (subject)
		mt_subject__add_figure(subject, figure, value);
}

static void add_waits(GHashTable *subjects, const struct mt_profile *profile, bool counters)
{
	g_autoptr(MtTimeline) whole = mt_timeline__new(profile, MT_DIM(OWNER));
	bool by_time = profile->info.unit == MT_UNIT_NS;

	mt_for_each(struct mt_point, point, whole->points) {
		const char *owner = mt_row__text(point->key, MT_DIM_OWNER);

		if (!counters) {
			if (by_time || mt_profile__has(profile, MT_HAS_LATENCY))
				add(subjects, owner, by_time ? &latency_s : &latency_cycles,
				    point->latency / (by_time ? MT_NS_PER_S : 1));
			continue;
		}
		add(subjects, owner, &traffic, round(point->bytes));
		if (by_time && (isnan(point->bytes) || point->unmeasured > point->cost / 4))
			add(subjects, owner, &traffic_unknown,
			    (isnan(point->bytes) ? point->cost : point->unmeasured) / MT_NS_PER_S);
		if (by_time && !isnan(point->wait)) {
			add(subjects, owner, &waited, point->wait / MT_NS_PER_S);
			add(subjects, owner, &measured, point->cost / MT_NS_PER_S);
		} else if (mt_profile__has(profile, MT_HAS_LATENCY)) {
			add(subjects, owner, &waited_cycles, round(point->cost));
		}
	}
}

/* As mt_profile__project(), with only the rows whose owner is, or is not, a key of @owners. */
static struct mt_profile *project(const struct mt_profile *profile, const GArray *specs,
				  GHashTable *owners, bool is_among)
{
	g_autofree struct mt_tally *tallies = g_new(struct mt_tally, profile->tallies->len);
	struct mt_profile part = *profile, *result;

	part.tallies = g_ptr_array_new();
	for (unsigned int i = 0; i < profile->tallies->len; i++) {
		const struct mt_tally *whole = profile->tallies->pdata[i];

		tallies[i] = *whole;
		tallies[i].rows = g_ptr_array_new();
		mt_for_each_row(row, whole)
			if (g_hash_table_contains(owners, mt_row__label(row, MT_DIM_OWNER).text) ==
			    is_among)
				g_ptr_array_add(tallies[i].rows, row);
		g_ptr_array_add(part.tallies, &tallies[i]);
	}
	result = mt_profile__project(&part, specs);
	mt_for_each(struct mt_tally, tally, part.tallies)
		g_ptr_array_unref(tally->rows);
	g_ptr_array_unref(part.tallies);
	return result;
}

/* The labels of the owners that have so many samples there, or in a tally of probes, probes. */
static GHashTable *owners_with(const struct mt_tally *tally, size_t least)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	GHashTable *owners = g_hash_table_new(NULL, NULL);

	mt_for_each_row(row, tally) {
		__u64 observation = mt_row__number(row, MT_DIM_OBSERVATION);
		void *owner = mt_row__label(row, MT_DIM_OWNER).text;
		size_t count =
			GPOINTER_TO_SIZE(g_hash_table_lookup(counts, owner)) + row->cell.samples;

		if (observation > MT_OBSERVED_NEAR_SLOW && observation != MT_UNKNOWN)
			continue;
		g_hash_table_insert(counts, owner, GSIZE_TO_POINTER(count));
		if (count >= least)
			g_hash_table_add(owners, owner);
	}
	return owners;
}

/* Takes @more. */
static void add_to(struct mt_profile **sum, struct mt_profile *more)
{
	if (*sum)
		mt_profile__merge(*sum, more);
	else
		*sum = g_steal_pointer(&more);
	mt_profile__free(more);
	mt_room__fit(&(struct mt_room){}, (*sum)->tallies, 0);
}

/* A period has too few of a quiet container's probes, so they are saved up until @is_last. */
static void count_waits(struct mt_totals *totals, GHashTable *subjects,
			const struct mt_profile *step, bool is_last)
{
	g_autoptr(GArray) specs = specs_for(mt_timeline__needs);
	g_autoptr(MtProfile) all = NULL, ready = NULL;
	g_autoptr(GHashTable) probed = NULL;
	const struct mt_tally *probes;

	add_to(&totals->uncounted, mt_profile__project(step, specs));
	probes = mt_profile__get(totals->uncounted, &mt_timeline_waits.probes);
	probed = probes && !is_last ? owners_with(probes, ENOUGH_PROBES) : NULL;
	if (probed && !g_hash_table_size(probed))
		return;
	all = g_steal_pointer(&totals->uncounted);
	if (probed) {
		ready = project(all, specs, probed, true);
		totals->uncounted = project(all, specs, probed, false);
	}
	add_waits(subjects, ready ?: all, true);
}

static void add_working_sets(GHashTable *subjects, const struct mt_profile *window)
{
	const struct mt_tally *functions = mt_profile__get(window, &mt_function_addresses);
	g_autoptr(MtTally) owners = functions ? mt_tally__group(functions, MT_DIM(OWNER)) : NULL;

	if (owners)
		mt_for_each_row(owner, owners)
			add(subjects, mt_row__text(owner, MT_DIM_OWNER), &working_set,
			    mt_cell__working_set(&owner->cell, window));
}

static gboolean is_of_a_window(void *figure, void *value, void *unused)
{
	for (const struct mt_gauge *const *gauge = mt_gauges; *gauge; gauge++)
		if (figure == *gauge)
			return false;
	return figure != &waited && figure != &measured && figure != &waited_cycles &&
	       figure != &traffic && figure != &traffic_unknown;
}

static void estimate_window(struct mt_totals *totals, GHashTable *subjects, const GArray *specs)
{
	g_autoptr(GHashTable) busy =
		owners_with(mt_profile__get(totals->window, &mt_summary_tally), LEAST_SAMPLES);
	g_autoptr(MtProfile) window = project(totals->window, specs, busy, true);
	g_autoptr(MtReport) report = mt_report__new(window, "serve");

	mt_for_each(struct mt_subject, subject, totals->containers.shown)
		g_hash_table_foreach_remove(subject->figures, is_of_a_window, NULL);
	add_waits(subjects, window, false);
	add_working_sets(subjects, window);
	mt_causes__find(&mt_view_summary, &request, report);
	mt_for_each(struct mt_cause, cause, report->causes) {
		const char *name = g_intern_string(cause->cause);
		union mt_label owner = mt_label__new(cause->owner);

		add(subjects, owner.text, name, cause->cost_share);
		mt_label__unref(owner);
		if (!g_ptr_array_find(totals->causes, name, NULL))
			g_ptr_array_add(totals->causes, (void *)name);
	}
}

void mt_figures__add(struct mt_totals *totals, const struct mt_profile *period)
{
	g_autoptr(GHashTable) subjects = subjects_of(totals);
	g_autoptr(GArray) specs = specs_for(needs_of_causes);
	struct mt_profile *step = project(period, specs, subjects, true);
	bool is_full = ++totals->nr_periods % MT_PERIODS_A_WINDOW == 0;

	mt_profile__as_one_step(step, specs);
	count_waits(totals, subjects, step, is_full);
	add_to(&totals->window, step);
	/* The first figures should not take a minute. */
	if (is_full || totals->nr_periods == 2)
		estimate_window(totals, subjects, specs);
	if (is_full)
		g_clear_pointer(&totals->window, mt_profile__free);
}

void mt_figures__append(const struct mt_scrape *scrape, const struct mt_totals *totals)
{
	struct mt_metric causes = { scrape, "memtrace_cause_cost_ratio",
				    "The share of a container's cost that a cause lately took: the "
				    "most that a fix can win." };

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		mt_metric__add_figure(
			&(struct mt_metric){ scrape, figures[i]->name, figures[i]->help },
			&totals->containers, figures[i], "");
	mt_for_each(const char, cause, totals->causes) {
		g_autofree char *more = g_strdup_printf(",cause=\"%s\"", cause);

		mt_metric__add_figure(&causes, &totals->containers, cause, more);
	}
}
