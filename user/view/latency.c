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
	struct mt_segment buckets[MT_LATENCY_BUCKETS];
	double total = 0;

	for (unsigned int i = 0; i < histogram->count; i++)
		total += histogram->buckets[i].events;
	for (unsigned int bucket = span.first; bucket < span.end; bucket++) {
		unsigned int i = bucket - histogram->first;

		buckets[bucket - span.first] = (struct mt_segment){
			mt_report__count(table->report, mt_bucket__floor(bucket)),
			i < histogram->count ? mt_share(histogram->buckets[i].events, total) : 0,
		};
	}
	mt_put_segments(table, NULL, "cycles", MT_TYPE_HISTOGRAM, buckets, span.end - span.first);
}

/* @groups are by level or by owner. */
static void fill(struct mt_table *table, const struct mt_tally *groups, struct span span)
{
	mt_for_each_row(group, groups) {
		if (!group->cell.latency)
			continue;
		mt_table__add_row(table);
		if (group->dims & MT_DIM(LEVEL))
			mt_put_label(table, "level", group, MT_DIM_LEVEL);
		else
			mt_put_owner(table, mt_row__text(group, MT_DIM_OWNER));
		mt_put_count(table, NULL, "with a latency", group->cell.latency_samples);
		mt_put_latency(table, &group->cell);
		add_histogram(table, group->cell.latency, span);
	}
}

static void add_op(struct mt_report *report, const struct mt_tally *tally, enum mt_op op,
		   struct span span, unsigned int top)
{
	const char *subject = mt_measures__subject(report, op);
	g_autoptr(GPtrArray) rows = mt_rows__with(tally->rows, MT_DIM_OP, op);
	g_autoptr(MtTally) levels = mt_rows__group(rows, MT_DIM(LEVEL));
	g_autoptr(MtRanking) owners = mt_ranking__new(report->profile, rows, MT_DIM(OWNER), top);

	mt_rows__sort_by(levels->rows, MT_DIM_LEVEL);
	fill(mt_report__table(report, NULL,
			      mt_report__printf(report, "Latency of %s, by level", subject)),
	     levels, span);
	fill(mt_report__table(report, NULL,
			      mt_report__printf(report, "%s: latency of %s",
						mt_summary__owners(report->profile), subject)),
	     owners->groups, span);
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	mt_view_summary.needs(request, wanted);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	const struct mt_tally *tally = mt_profile__get(report->profile, &mt_summary_tally);
	struct span span = tally ? span_of(tally) : (struct span){};

	if (!span.end)
		return mt_fail(MT_EXIT_FAILURE, "no sample has a latency");
	add_op(report, tally, MT_OP_LOAD, span, request->top);
	add_op(report, tally, MT_OP_STORE, span, request->top);
	return 0;
}

const struct mt_view mt_view_latency = { .name = "latency", .needs = needs, .build = build };
