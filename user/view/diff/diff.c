// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "view/diff/diff.h"
#include "view/measures.h"

struct line {
	const char *name;
	enum mt_measure measure;
	struct mt_change change;
	double weight; /* the greatest share of a run that the name has */
	double importance;
};

struct builder {
	struct mt_report *report;
	const struct mt_runs *runs;
	const char *subject; /* what shares are of */
	unsigned int top;
	struct mt_table *rows;
};

static const char *const scope_names[MT_NR_SCOPES] = { "all", "container", "function" };

static const struct {
	const char *name, *for_people, *unit;
} measures[MT_NR_MEASURES] = {
	[MT_MEASURE_LATENCY] = { "latency", "mean latency", "cycles" },
	[MT_MEASURE_MEMORY] = { "memory_share", "time at memory" },
	[MT_MEASURE_SHARE] = { "share", "share of all" },
	[MT_MEASURE_RATE] = { "rate", "rate", "a second" },
};

const char *mt_measure__name(enum mt_measure measure)
{
	return measures[measure].name ?: mt_level_names[measure];
}

const char *mt_measure__difference(struct mt_report *report, enum mt_measure measure, double amount)
{
	if (!measures[measure].unit)
		amount *= 100;
	return mt_report__printf(report, "%+.*f", fabs(amount) < 1000, amount);
}

static const char *verdict_of(const struct mt_change *change)
{
	if (isnan(change->low))
		return NULL;
	return change->low > 0 ? "rose" : change->high < 0 ? "fell" : "unclear";
}

static bool is_sure(const struct line *line)
{
	return line->change.low > 0 || line->change.high < 0;
}

/* The part of the whole run that the change is about, so that unlike measures can be ranked. */
static double importance_of(const struct line *line)
{
	const struct mt_change *change = &line->change;
	double size = fabs(change->new - change->old);

	if (isnan(size))
		return 0;
	if (measures[line->measure].unit)
		size /= MAX(change->old, change->new);
	return line->measure == MT_MEASURE_SHARE ? size : size * line->weight;
}

static int compare_lines(const void *a, const void *b)
{
	const struct line *one = a, *other = b;

	if (is_sure(one) != is_sure(other))
		return is_sure(other) - is_sure(one);
	if (one->importance != other->importance)
		return one->importance > other->importance ? -1 : 1;
	return strcmp(one->name, other->name) ?: (int)one->measure - (int)other->measure;
}

static bool has_something(const struct mt_change *change)
{
	return change->old > 0 || change->new > 0;
}

/*
 * Among hundreds of rows, chance alone would accuse some. So they share one risk: half of it
 * evenly, and half by weight, so that a crowd of light names cannot hide a change in a heavy one.
 */
static void share_the_risk(GArray *lines, const struct mt_runs *runs, enum mt_scope scope)
{
	struct line *all = (struct line *)lines->data;
	struct mt_readings readings;
	double weights = 0;

	for (unsigned int i = 0; i < lines->len; i++)
		weights += all[i].weight;
	for (unsigned int i = 0; i < lines->len; i++) {
		double part = (1.0 / lines->len + (weights > 0 ? all[i].weight / weights : 0)) / 2;

		mt_runs__read(runs, scope, all[i].name, all[i].measure, &readings);
		all[i].change = mt_change__of(&readings, MT_DIFF_RISK * part);
	}
}

static GArray *lines_of(const struct mt_runs *runs, enum mt_scope scope)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));
	struct mt_readings readings;
	GHashTableIter iter;
	struct line line;
	double *weight;

	for (line.measure = 0; line.measure < MT_NR_MEASURES; line.measure++) {
		if (!mt_runs__measure(runs, scope, line.measure) ||
		    (line.measure < MT_MEASURE_LATENCY && !(runs->levels & 1U << line.measure)))
			continue;
		g_hash_table_iter_init(&iter, runs->names[scope]);
		while (g_hash_table_iter_next(&iter, (void **)&line.name, (void **)&weight)) {
			mt_runs__read(runs, scope, line.name, line.measure, &readings);
			line.change = mt_change__of(&readings, MT_DIFF_RISK);
			line.weight = *weight;
			line.importance = importance_of(&line);
			if (has_something(&line.change) ||
			    (scope == MT_SCOPE_ALL && line.measure == MT_MEASURE_MEMORY))
				g_array_append_val(lines, line);
		}
	}
	if (scope != MT_SCOPE_ALL) {
		share_the_risk(lines, runs, scope);
		g_array_sort(lines, compare_lines);
	}
	return lines;
}

static void add_row(struct mt_table *rows, enum mt_scope scope, const struct line *line)
{
	const struct mt_change *change = &line->change;
	bool is_level = line->measure < MT_MEASURE_LATENCY;

	mt_table__add_row(rows);
	mt_put_text(rows, "scope", NULL, scope_names[scope]);
	mt_put_text(rows, "owner", NULL, scope == MT_SCOPE_CONTAINER ? line->name : NULL);
	mt_put_text(rows, "sym", NULL, scope == MT_SCOPE_FUNCTION ? line->name : NULL);
	mt_put_text(rows, "measure", NULL, is_level ? "level" : mt_measure__name(line->measure));
	mt_put_text(rows, "level", NULL, is_level ? mt_level_names[line->measure] : NULL);
	mt_put_real(rows, "old", NULL, change->old);
	mt_put_real(rows, "new", NULL, change->new);
	mt_put_real(rows, "change", NULL, change->new - change->old);
	mt_put_real(rows, "low", NULL, change->low);
	mt_put_real(rows, "high", NULL, change->high);
	mt_put_text(rows, "verdict", NULL, verdict_of(change));
}

static const char *noun_of(const struct builder *builder, enum mt_scope scope)
{
	if (scope == MT_SCOPE_CONTAINER && !mt_profile__has(builder->runs->first, MT_HAS_CGROUP))
		return "command";
	return scope_names[scope];
}

static struct mt_table *new_shown(struct builder *builder, enum mt_scope scope)
{
	struct mt_report *report = builder->report;
	const char *noun = noun_of(builder, scope);

	return mt_report__table(
		report, NULL,
		scope == MT_SCOPE_ALL ?
			mt_report__printf(report, "Change in %s, with 95%% intervals",
					  builder->subject) :
			mt_report__printf(report,
					  "Sure changes by %s, largest first; the intervals all "
					  "hold together with 95%%",
					  noun));
}

static void show_value(struct mt_table *table, const char *heading, enum mt_measure measure,
		       double value)
{
	if (measures[measure].unit || isnan(value))
		mt_put_real(table, NULL, heading, value);
	else
		mt_put_text_as(table, NULL, heading, MT_TYPE_REAL,
			       mt_report__printf(table->report, "%.1f%%", 100 * value));
}

static void show_difference(struct mt_table *table, const char *heading, enum mt_measure measure,
			    double amount)
{
	mt_put_text_as(table, NULL, heading, MT_TYPE_REAL,
		       isnan(amount) ? NULL :
				       mt_measure__difference(table->report, measure, amount));
}

/* @noun is NULL for the whole run. */
static void show_line(struct mt_table *table, const char *noun, const struct line *line)
{
	const struct mt_change *change = &line->change;

	mt_table__add_row(table);
	mt_put_text(table, NULL, noun, line->name);
	mt_put_text(table, NULL, "measure",
		    measures[line->measure].for_people ?: mt_level_names[line->measure]);
	show_value(table, "old", line->measure, change->old);
	show_value(table, "new", line->measure, change->new);
	show_difference(table, "change", line->measure, change->new - change->old);
	show_difference(table, "from", line->measure, change->low);
	show_difference(table, "to", line->measure, change->high);
	mt_put_text(table, NULL, "unit", measures[line->measure].unit ?: "points");
	mt_put_text(table, NULL, noun ? NULL : "verdict", verdict_of(change));
}

static void add_scope(struct builder *builder, enum mt_scope scope)
{
	g_autoptr(GArray) lines = lines_of(builder->runs, scope);
	struct mt_table *shown = new_shown(builder, scope);
	unsigned int top = scope != MT_SCOPE_ALL && builder->top ? builder->top : G_MAXUINT,
		     sure = 0;
	const char *noun = noun_of(builder, scope);

	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);

		sure += is_sure(line);
		if (i >= top)
			continue;
		add_row(builder->rows, scope, line);
		if (scope == MT_SCOPE_ALL || is_sure(line))
			show_line(shown, scope == MT_SCOPE_ALL ? NULL : noun, line);
	}
	if (scope == MT_SCOPE_ALL)
		return;
	if (!lines->len)
		mt_report__note(builder->report,
				"Not every run has names by %s, so those are not compared.", noun);
	else if (!sure)
		mt_report__finding(builder->report, "No %s changed by more than the noise.", noun);
	else if (sure > top)
		mt_report__note(builder->report,
				"Only %u of the %u sure changes by %s fit; -n shows more.", top,
				sure, noun);
}

static void describe_runs(struct mt_report *report, const struct mt_runs *runs)
{
	unsigned int old = runs->sides[MT_OLD]->len, new = runs->sides[MT_NEW]->len;
	const char *source = mt_source_names[runs->first->info.id];
	json_t *fields = json_pack(
		"{ss ss s{si sI} s{si sI} sb}", "source", source, "op",
		mt_op_names[runs->first->info.unit == MT_UNIT_NS ? MT_OP_UNKNOWN : runs->op], "old",
		"runs", old, "samples", (json_int_t)runs->samples[MT_OLD], "new", "runs", new,
		"samples", (json_int_t)runs->samples[MT_NEW], "noise_between_runs",
		old > 1 || new > 1);

	json_object_update_new(report->fields, fields);
	mt_report__note(report, "Source %s. Old: %s samples in %u run%s. New: %s in %u.", source,
			mt_report__count(report, runs->samples[MT_OLD]), old, old > 1 ? "s" : "",
			mt_report__count(report, runs->samples[MT_NEW]), new);
	if (old == 1 && new == 1)
		mt_report__note(report, "With one run a side, the noise between runs is left out: "
					"the intervals cover only sampling. Give several, as in "
					"memtrace diff a1,a2,a3 b1,b2,b3.");
	else if (old == 1 || new == 1)
		mt_report__note(report,
				"The %s side has one run, so its own noise between runs is left "
				"out, and taken to be that of the other side.",
				old == 1 ? "old" : "new");
	mt_for_each(char, note, runs->notes)
		mt_report__note(report, "%s", note);
}

struct mt_report *mt_diff__report(const struct mt_runs *runs, const struct mt_request *request)
{
	g_autoptr(MtReport) about_first = mt_report__new(runs->first, NULL);
	struct builder builder = { mt_report__new(NULL, "diff"), runs, .top = request->top };

	builder.subject = runs->first->info.unit == MT_UNIT_NS ?
				  "CPU time" :
				  mt_measures__subject(about_first, runs->op);
	builder.rows = mt_report__table(builder.report, "rows", NULL);
	add_row(builder.rows, MT_SCOPE_ALL, &(struct line){});
	mt_table__drop_rows(builder.rows);
	describe_runs(builder.report, runs);
	for (int scope = 0; scope < MT_NR_SCOPES; scope++)
		add_scope(&builder, scope);
	return builder.report;
}
