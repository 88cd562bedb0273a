// SPDX-License-Identifier: GPL-2.0
/* The page's timeline: each container's wait and traffic, step by step. */
#include <math.h>
#include "base/error.h"
#include "profile/step.h"
#include "view/rank.h"
#include "view/rows.h"
#include "view/summary.h"
#include "view/timeline.h"

#define MAX_COLUMNS 64

/* Columns are of equal length, so that a gap shows as one. */
struct axis {
	struct mt_step span;
	unsigned int count;
	struct mt_segment
		columns[MAX_COLUMNS]; /* their amounts are the seconds that were sampled */
};

struct owner {
	const char *name;
	double wait, bytes;
	struct mt_segment waits[MAX_COLUMNS], traffic[MAX_COLUMNS];
};

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	mt_timeline__needs(wanted);
}

static struct mt_step column_at(const struct axis *axis, unsigned int index)
{
	__u64 length_ns = (axis->span.end_ns - axis->span.start_ns) / axis->count;

	return (struct mt_step){ axis->span.start_ns + index * length_ns,
				 axis->span.start_ns + (index + 1) * length_ns };
}

static void lay_out(struct axis *axis, struct mt_report *report, const struct mt_tally *keys)
{
	g_autoptr(MtTally) steps = mt_tally__group(keys, MT_DIM(MOMENT));
	__u64 longest_ns = 1;

	*axis = (struct axis){ .span.start_ns = G_MAXUINT64 };
	mt_for_each_row(row, steps) {
		struct mt_step step = mt_step__of(mt_row__label(row, MT_DIM_MOMENT));

		if (!mt_label__known(mt_row__label(row, MT_DIM_MOMENT)))
			continue;
		axis->span = (struct mt_step){ MIN(axis->span.start_ns, step.start_ns),
					       MAX(axis->span.end_ns, step.end_ns) };
		longest_ns = MAX(longest_ns, step.end_ns - step.start_ns);
	}
	if (axis->span.end_ns > axis->span.start_ns)
		axis->count = CLAMP((axis->span.end_ns - axis->span.start_ns + longest_ns / 2) /
					    longest_ns,
				    1, MAX_COLUMNS);
	for (unsigned int i = 0; i < axis->count; i++) {
		g_autofree char *time = mt_origin__local_time(column_at(axis, i).start_ns);

		axis->columns[i] = (struct mt_segment){ mt_report__keep(report, time),
							mt_step__sampled_s(column_at(axis, i),
									   report->profile) };
	}
}

/* Spreads it evenly over the part of its step that was sampled, as a rate. */
static void add_point(struct owner *owner, const struct mt_point *point, const struct axis *axis,
		      const struct mt_profile *profile)
{
	struct mt_step step = mt_step__of(mt_row__label(point->key, MT_DIM_MOMENT));
	double wait = point->wait / (profile->info.unit == MT_UNIT_NS ? MT_NS_PER_S : 1);
	double step_s = mt_step__sampled_s(step, profile);

	owner->wait = isnan(wait) ? owner->wait : fmax(owner->wait, 0) + wait;
	owner->bytes = isnan(point->bytes) ? owner->bytes : fmax(owner->bytes, 0) + point->bytes;
	for (unsigned int i = 0; i < axis->count; i++) {
		struct mt_step column = column_at(axis, i),
			       both = { MAX(column.start_ns, step.start_ns),
					MIN(column.end_ns, step.end_ns) };
		double part = both.end_ns > both.start_ns ?
				      mt_share(mt_step__sampled_s(both, profile),
					       step_s * axis->columns[i].amount) :
				      0;

		if (part > 0) {
			owner->waits[i].amount += part * wait;
			owner->traffic[i].amount += part * point->bytes;
		}
	}
}

static struct owner *new_owner(const struct axis *axis, const struct mt_row *key)
{
	struct owner *owner = g_new(struct owner, 1);

	*owner = (struct owner){ mt_row__text(key, MT_DIM_OWNER), NAN, NAN };
	for (unsigned int i = 0; i < axis->count; i++)
		owner->waits[i] = owner->traffic[i] =
			(struct mt_segment){ axis->columns[i].name,
					     axis->columns[i].amount > 0 ? 0 : NAN };
	return owner;
}

static int most_first(const void *a, const void *b, void *by_traffic)
{
	const struct owner *one = *(struct owner **)a, *other = *(struct owner **)b;
	double first = fmax(by_traffic ? one->bytes : one->wait, -1),
	       second = fmax(by_traffic ? other->bytes : other->wait, -1);

	return (first < second) - (first > second) ?: g_strcmp0(one->name, other->name);
}

static void add_table(struct mt_report *report, const struct mt_request *request,
		      const struct axis *axis, GPtrArray *owners, bool of_traffic)
{
	bool by_time = report->profile->info.unit == MT_UNIT_NS;
	g_autofree char *end = mt_origin__local_time(axis->span.end_ns);
	const char *heading = mt_report__printf(report, "%s to %s", axis->columns[0].name, end);
	struct mt_table *table = mt_report__table(
		report, of_traffic ? "traffic" : "rows",
		of_traffic ? "Traffic from beyond the cores' own caches over time, in bytes a "
			     "second; estimates" :
		by_time	   ? "Waiting for memory over time, in CPUs; estimates" :
			     "Waiting for memory over time, in cycles a second; estimates");

	table->series_type = of_traffic ? MT_TYPE_BYTES : MT_TYPE_REAL;
	table->series_unit = of_traffic ? "a second" : by_time ? "CPUs" : "cycles a second";
	g_ptr_array_sort_with_data(owners, most_first, of_traffic ? owners : NULL);
	mt_for_each(struct owner, owner, owners) {
		if (isnan(of_traffic ? owner->bytes : owner->wait) ||
		    (request->top && mt_table__rows(table) == request->top))
			break;
		mt_table__add_row(table);
		mt_put_owner(table, owner->name);
		if (of_traffic)
			mt_put_bytes(table, "bytes", "in all", fmin(owner->bytes, 0x1p63));
		else
			mt_put_real_as(table, by_time ? "wait_s" : "wait_cycles", "in all",
				       by_time ? MT_TYPE_SECONDS : MT_TYPE_REAL, owner->wait);
		mt_put_segments(table, "over_time", heading, MT_TYPE_SERIES,
				of_traffic ? owner->traffic : owner->waits, axis->count);
	}
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	g_autoptr(MtTimeline) timeline =
		mt_timeline__new(report->profile, MT_DIM(OWNER) | MT_DIM(MOMENT));
	g_autoptr(GPtrArray) owners = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	struct axis axis = {};

	if (timeline->keys)
		lay_out(&axis, report, timeline->keys);
	if (!axis.count)
		return mt_fail(MT_EXIT_FAILURE, "this profile has no waits by time");
	mt_for_each(struct mt_point, point, timeline->points) {
		char *name = mt_row__label(point->key, MT_DIM_OWNER).text;

		if (!mt_label__known(mt_row__label(point->key, MT_DIM_MOMENT)))
			continue;
		if (!g_hash_table_contains(by_name, name)) {
			g_ptr_array_add(owners, new_owner(&axis, point->key));
			g_hash_table_insert(by_name, name, owners->pdata[owners->len - 1]);
		}
		add_point(g_hash_table_lookup(by_name, name), point, &axis, report->profile);
	}
	add_table(report, request, &axis, owners, false);
	add_table(report, request, &axis, owners, true);
	return 0;
}

const struct mt_view mt_view_timeline = { .name = "timeline", .needs = needs, .build = build };
