// SPDX-License-Identifier: GPL-2.0
/* heat: how much memory is hot, and where it is over time. */
#include <math.h>
#include "base/error.h"
#include "profile/gauge.h"
#include "profile/pages.h"
#include "view/heat/map.h"
#include "view/measures.h"
#include "view/rows.h"
#include "view/sizes.h"
#include "view/summary.h"
#include "view/timeline.h"

#define MAPS   3
#define CURVES 8

static const struct mt_tally_spec owners_tally = {
	.name = "heat-owners",
	.dims = MT_DIM(OWNER) | MT_DIM(OP) | MT_DIM(LEVEL),
	.max_rows = 20000,
};

static const unsigned int percents[] = { 50, 90, 99 };

struct heat {
	struct mt_report *report;
	const struct mt_request *request;
	const struct mt_tally *owners, *pages, *resident;
	enum mt_op op; /* of the samples that count; MT_NR_OPS for all */
	const char *basis, *subject;
	bool folded;
};

/* Of one owner. */
struct hot_set {
	struct mt_hot_set *set;
	__u64 samples, inferred, seen_bytes;
	double events;
	__u64 resident; /* or MT_UNKNOWN */
};

static bool counts_faults(const struct heat *heat)
{
	return heat->report->profile->info.unit == MT_UNIT_FAULTS;
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_array_append_vals(wanted->tallies, &owners_tally, 1);
	g_array_append_vals(wanted->tallies, &mt_page_samples, 1);
	g_array_append_vals(wanted->tallies, &mt_gauge_resident.spec, 1);
	g_array_append_val(wanted->tallies, mt_timeline_waits.ticks);
	g_array_append_val(wanted->tallies, mt_timeline_waits.probes);
}

static void choose_basis(struct heat *heat)
{
	const struct mt_profile *profile = heat->report->profile;
	struct mt_breakdown whole;

	mt_breakdown__of(&whole, heat->owners->rows);
	heat->op = MT_NR_OPS;
	heat->basis = heat->subject = "accesses";
	if (profile->info.unit == MT_UNIT_NS) {
		heat->basis = "time";
		heat->subject = "time at loads and stores";
	} else if (counts_faults(heat)) {
		heat->basis = "faults";
		heat->subject = "page faults";
	} else if (!mt_profile__has(profile, MT_HAS_ALL_OPS)) {
		heat->op = mt_breakdown__lead_op(&whole);
		heat->subject = mt_measures__subject(heat->report, heat->op);
	}
	if (mt_profile__ldlat(profile) && whole.ops[MT_OP_LOAD].samples) {
		heat->op = MT_OP_LOAD;
		heat->basis = "slow loads";
		heat->subject = mt_measures__subject(heat->report, heat->op);
	}
}

static GPtrArray *select_samples(struct heat *heat)
{
	GPtrArray *rows = g_ptr_array_new();

	mt_for_each_row(row, heat->pages) {
		if (heat->op != MT_NR_OPS && mt_row__number(row, MT_DIM_OP) != heat->op)
			continue;
		if (mt_label__known(mt_row__label(row, MT_DIM_PAGE_ID)) &&
		    mt_label__known(mt_row__label(row, MT_DIM_MOMENT)) && row->cell.samples)
			g_ptr_array_add(rows, row);
		else
			heat->folded = true;
	}
	return rows;
}

/* The sum of each process's peak. */
static __u64 resident_bytes(const GPtrArray *processes)
{
	double sum = 0;

	mt_for_each(struct mt_row, process, processes)
		sum += fmax(mt_gauge__value(&mt_gauge_resident, &process->cell), 0);
	return sum >= 1 && sum < 0x1p63 ? (__u64)sum : MT_UNKNOWN;
}

static struct hot_set estimate(const struct heat *heat, const GPtrArray *samples,
			       const GPtrArray *readings)
{
	g_autoptr(MtTally) ids = mt_rows__group(samples, MT_DIM(PAGE_ID));
	g_autoptr(GArray) pages = g_array_new(FALSE, FALSE, sizeof(struct mt_hot_page));
	struct hot_set hot = { .resident = resident_bytes(readings) };

	mt_for_each(struct mt_row, row, samples) {
		hot.samples += row->cell.samples;
		hot.events += row->cell.events;
		if (mt_row__number(row, MT_DIM_ACTIVITY) == MT_ACTIVITY_MEMORY_INFERRED)
			hot.inferred += row->cell.samples;
	}
	mt_rows__sort_by(ids->rows, MT_DIM_PAGE_ID);
	mt_for_each_row(id, ids) {
		struct mt_hot_page page = { mt_row__number(id, MT_DIM_PAGE_ID),
					    MAX(id->cell.samples, 1), MAX(id->cell.events, 1) };

		g_array_append_val(pages, page);
	}
	hot.seen_bytes = pages->len * MT_HOT_PAGE_BYTES;
	hot.set = mt_hot_set__new((struct mt_hot_page *)pages->data, pages->len,
				  counts_faults(heat) && hot.events == hot.samples);
	return hot;
}

static struct mt_size size_at(const struct heat *heat, const struct hot_set *hot, double share)
{
	struct mt_size size = mt_hot_set__size(hot->set, share);
	double faulted_bytes = ceil(share * hot->events) * MT_HOT_PAGE_BYTES;

	/* Most pages fault once, so there a lack of repeats does not point to more pages. */
	if (counts_faults(heat) && size.bytes >= faulted_bytes)
		size = (struct mt_size){ faulted_bytes };
	if (heat->folded)
		size.sizing |= MT_SIZING_LOWER_BOUND;
	if (hot->inferred > hot->samples / 2)
		size.sizing |= MT_SIZING_INFERRED;
	return size;
}

/* Without @hot, only the samples are known. */
static void add_owner(const struct heat *heat, struct mt_table *table, const char *owner,
		      __u64 samples, const struct hot_set *hot)
{
	struct mt_report *report = heat->report;

	mt_table__add_row(table);
	mt_put_owner(table, owner);
	mt_put_text(table, "basis", NULL, hot ? heat->basis : NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
		struct mt_size size =
			hot ? size_at(heat, hot, percents[i] / 100.0) : (struct mt_size){};
		const char *heading = mt_report__printf(report, "%u%%", percents[i]);
		bool is_bound = size.sizing & MT_SIZING_LOWER_BOUND;

		if (size.bytes && is_bound)
			mt_put_text_as(table, NULL, heading, MT_TYPE_BYTES,
				       mt_report__printf(report, "≥ %s",
							 mt_report__bytes(report, size.bytes)));
		else
			mt_put_bytes(table, NULL, heading, size.bytes ?: MT_UNKNOWN);
		mt_put_bytes(table, mt_report__printf(report, "hot_%u_bytes", percents[i]), NULL,
			     size.bytes ?: MT_UNKNOWN);
		mt_put_flag(table, mt_report__printf(report, "hot_%u_is_lower_bound", percents[i]),
			    NULL, size.bytes ? is_bound : MT_UNKNOWN);
	}
	mt_put_bytes(table, "seen_bytes", "seen",
		     hot && hot->seen_bytes ? hot->seen_bytes : MT_UNKNOWN);
	mt_put_bytes(table, "resident_bytes", "resident", hot ? hot->resident : MT_UNKNOWN);
	mt_put_count(table, "sized_samples", "samples",
		     hot && hot->samples ? hot->samples : MT_UNKNOWN);
	mt_put_count(table, "samples", NULL, samples);
}

/* A page draws a table that has no name. */
static void add_curve(const struct heat *heat, struct mt_table *table, const struct mt_row *owner,
		      const struct hot_set *hot)
{
	static const unsigned int points[] = { 10, 20, 30, 40, 50, 60, 70, 80, 85, 90, 95, 98, 99 };

	for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
		struct mt_size size = size_at(heat, hot, points[i] / 100.0);

		if (!size.bytes)
			break;
		mt_table__add_row(table);
		if (!table->name)
			mt_put_text(table, "name", NULL,
				    mt_row__text(owner, MT_DIM_OWNER) ?: "the target");
		mt_put_bytes(table, "bytes", "hottest memory", size.bytes);
		mt_put_share(table, "share", heat->subject, points[i] / 100.0);
		mt_put_flag(table, "is_lower_bound", NULL, !!(size.sizing & MT_SIZING_LOWER_BOUND));
	}
}

static void tell(const struct heat *heat, const struct mt_row *owner, const struct hot_set *hot)
{
	struct mt_report *report = heat->report;
	struct mt_size size = size_at(heat, hot, 0.9);
	const char *against = "";

	if (!size.bytes) {
		mt_report__finding(
			report, "%s",
			hot->samples ?
				"There are too few samples to size a hot set. Sample for longer." :
				"No sample has an address in a process, so nothing can be sized.");
		return;
	}
	if (hot->resident != MT_UNKNOWN)
		against = mt_report__printf(report, ", against %s resident",
					    mt_report__bytes(report, hot->resident));
	mt_report__finding(
		report, "%s: 90%% of its %s fell in %s%s.%s",
		mt_row__text(owner, MT_DIM_OWNER) ?: "The target", heat->subject,
		mt_size__phrase(report, size), against,
		size.sizing & MT_SIZING_LOWER_BOUND ?
			" Too few pages were seen twice to say more; sample for longer." :
			"");
}

static double sized_events(const struct mt_row *owner, const void *samples_of)
{
	double events = 0;

	mt_for_each(struct mt_row, row, (GPtrArray *)g_hash_table_lookup((void *)samples_of, owner))
		events += row->cell.events;
	return events;
}

struct weights {
	GHashTable *samples_of, *points_of;
};

/* Those that wait come first, by their wait, and then the rest by their accesses. */
static double weight_of(const struct mt_row *owner, const void *context)
{
	const struct weights *weights = context;
	const struct mt_point *point =
		g_hash_table_lookup(weights->points_of, mt_row__label(owner, MT_DIM_OWNER).text);
	double events = sized_events(owner, weights->samples_of);
	double wait = fmax(mt_cell__wait(&owner->cell), point ? point->wait : NAN);

	return events && wait >= 1 ? wait : events / 0x1p64;
}

static void add_owners(const struct heat *heat, GPtrArray *samples)
{
	g_autoptr(MtTally) owners = mt_tally__group(heat->owners, MT_DIM(OWNER));
	g_autoptr(GHashTable) samples_of = mt_rows__members(samples, owners);
	g_autoptr(GHashTable) readings_of = mt_tally__members(heat->resident, owners);
	const char *title = mt_report__printf(
		heat->report, "Hot sets, estimated: the pages that take this much of the %s",
		heat->subject);
	struct mt_table *table = mt_report__table(heat->report, "rows", title);
	struct mt_table *curves = mt_report__table(heat->report, NULL, NULL);
	g_autoptr(MtTimeline) waits = mt_timeline__new(heat->report->profile, MT_DIM(OWNER));
	g_autoptr(GHashTable) points_of = g_hash_table_new(NULL, NULL);
	__u64 rest = 0;

	mt_for_each(struct mt_point, point, waits->points)
		g_hash_table_insert(points_of, mt_row__label(point->key, MT_DIM_OWNER).text, point);
	curves->curve_x = "bytes";
	curves->curve_y = "share";
	mt_tally__sort(owners, weight_of, &(struct weights){ samples_of, points_of });
	mt_for_each_row(owner, owners) {
		struct hot_set hot;

		if (mt_table__rows(table) &&
		    (mt_table__rows(table) == heat->request->top ||
		     (heat->request->for_people && !sized_events(owner, samples_of)))) {
			rest += owner->cell.samples;
			continue;
		}
		hot = estimate(heat, g_hash_table_lookup(samples_of, owner),
			       g_hash_table_lookup(readings_of, owner));
		if (!mt_table__rows(table)) {
			add_curve(heat, mt_report__table(heat->report, "curve", NULL), owner, &hot);
			tell(heat, owner, &hot);
		}
		if (mt_table__rows(table) < CURVES)
			add_curve(heat, curves, owner, &hot);
		add_owner(heat, table, mt_row__text(owner, MT_DIM_OWNER), owner->cell.samples,
			  &hot);
		mt_hot_set__free(hot.set);
	}
	if (rest || !owners->rows->len)
		add_owner(heat, table, "(other)", rest, NULL);
	if (!owners->rows->len)
		mt_table__drop_rows(table);
	if (!samples->len)
		table->title = NULL;
}

static void add_notes(const struct heat *heat)
{
	struct mt_report *report = heat->report;
	__u64 kept = 0, offered = 0;

	mt_for_each_row(row, mt_profile__get(report->profile, &mt_page_addresses))
		offered += row->cell.samples;
	mt_for_each_row(row, heat->pages)
		kept += row->cell.samples;
	if (counts_faults(heat))
		mt_report__note(report, "A fault shows the first touch of a page, not its later "
					"use. Memory that is not seen may still be in use.");
	else
		mt_report__note(report,
				"Sizes include pages that no sample hit, judged by how often pages "
				"repeat. Memory that is not seen may still be in use.");
	if (!heat->resident->rows->len)
		mt_report__note(report, "The resident size is left out: it is read while sampling, "
					"from processes that are still there.");
	if (kept < offered)
		mt_report__note(
			report,
			"To bound memory, the samples were folded into an even choice of %s.",
			mt_report__count(report, kept));
	if (heat->folded)
		mt_report__note(report,
				"The merged runs had too many pages to keep, so every size is "
				"a lower bound.");
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	struct heat heat = { report, request, mt_profile__get(report->profile, &owners_tally),
			     mt_profile__get(report->profile, &mt_page_samples),
			     mt_profile__get(report->profile, &mt_gauge_resident.spec) };
	g_autoptr(GPtrArray) samples = NULL;

	if (!heat.owners || !heat.pages || !heat.resident)
		return mt_fail(MT_EXIT_FAILURE,
			       "this profile holds no table for the heat view; save it again");
	choose_basis(&heat);
	json_object_set_new(report->fields, "basis", json_string(heat.basis));
	samples = select_samples(&heat);
	add_owners(&heat, samples);
	mt_heat_map__add(report, samples, MAPS);
	if (samples->len)
		add_notes(&heat);
	return 0;
}

const struct mt_view mt_view_heat = {
	.name = "heat",
	.question = "How much memory is hot, and where is it over time?",
	.needs_addresses = true,
	.needs = needs,
	.build = build,
};
