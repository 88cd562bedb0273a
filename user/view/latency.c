// SPDX-License-Identifier: GPL-2.0
/* How latencies are spread, by level and by container, from the summary's tally. */
#include "base/error.h"
#include "view/measures.h"
#include "view/summary.h"

/* The buckets that every histogram of a report shows. */
struct span {
	unsigned int first, end;
};

static struct span span_of(const struct mt_tally *tally)
{
	struct span span = { MT_LATENCY_BUCKETS, 0 };

	mt_for_each_row(row, tally) {
		const struct mt_histogram *histogram = row->cell.latency;

		for (unsigned int i = 0; histogram && i < histogram->count; i++) {
			if (histogram->buckets[i].events) {
				span.first = MIN(span.first, histogram->first + i);
				span.end = MAX(span.end, histogram->first + i + 1);
			}
		}
	}
	return span;
}

static void add_histogram(struct mt_table *table, const struct mt_histogram *histogram,
			  struct span span)
{
	struct mt_segment parts[MT_LATENCY_BUCKETS];
	double total = 0;

	for (unsigned int i = 0; i < histogram->count; i++)
		total += histogram->buckets[i].events;
	for (unsigned int bucket = span.first; bucket < span.end; bucket++) {
		unsigned int i = bucket - histogram->first;

		parts[bucket - span.first] = (struct mt_segment){
			mt_report__count(table->report, mt_bucket__floor(bucket)),
			i < histogram->count ? mt_share(histogram->buckets[i].events, total) : 0,
		};
	}
	mt_table__parts(table, parts, span.end - span.first);
}

/* After the column for @dim, which the caller defines. */
static void fill(struct mt_table *table, const struct mt_tally *groups, enum mt_dim dim,
		 struct span span)
{
	mt_table__column(table, NULL, "with a latency", MT_TYPE_COUNT);
	mt_measures__latency_columns(table);
	mt_table__column(table, NULL, "cycles", MT_TYPE_HISTOGRAM);
	mt_for_each_row(group, groups) {
		if (!group->cell.latency)
			continue;
		mt_table__label(table, group, dim);
		mt_table__number(table, group->cell.latency_samples);
		mt_measures__latency(table, &group->cell);
		add_histogram(table, group->cell.latency, span);
	}
}

static double nearness(const struct mt_row *row, const void *unused)
{
	return -(double)mt_row__number(row, MT_DIM_LEVEL);
}

static void add_op(struct mt_report *report, const struct mt_tally *tally, enum mt_op op,
		   struct span span, unsigned int top)
{
	const char *subject = mt_measures__subject(report, op);
	g_autoptr(MtTally) of_op = mt_tally__group_where(
		tally, MT_DIM(OWNER) | MT_DIM(OP) | MT_DIM(LEVEL), MT_DIM_OP, MT_LABEL(op));
	g_autoptr(MtTally) levels = mt_tally__group(of_op, MT_DIM(LEVEL));
	g_autoptr(MtRanking) owners =
		mt_ranking__new(of_op, MT_DIM(OWNER), report->profile->source, top);
	struct mt_table *table = mt_report__table(
		report, NULL, mt_report__printf(report, "Latency of %s, by level", subject));

	mt_tally__sort(levels, nearness, NULL);
	mt_table__dim_column(table, MT_DIM_LEVEL, "level");
	fill(table, levels, MT_DIM_LEVEL, span);

	table = mt_report__table(report, NULL,
				 mt_report__printf(report, "%s: latency of %s",
						   mt_summary__owners(report->profile), subject));
	mt_summary__owner_column(table);
	fill(table, owners->groups, MT_DIM_OWNER, span);
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	mt_view_summary.needs(request, wanted);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_tally *tally = mt_profile__tally(report->profile, MT_SUMMARY_TALLY);
	struct span span = tally ? span_of(tally) : (struct span){};

	if (!span.end)
		return mt_fail(MT_EXIT_FAILURE, "no sample has a latency");
	add_op(report, tally, MT_OP_LOAD, span, request->top);
	add_op(report, tally, MT_OP_STORE, span, request->top);
	return 0;
}

const struct mt_view mt_view_latency = { .name = "latency", .needs = needs, .build = build };
