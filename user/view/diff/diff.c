// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "view/diff/causes.h"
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

static const char *const per_names[] = { "second", "run", "operation" };
static const char *const scope_names[MT_NR_SCOPES] = { "all", "container", "function" };

static const struct {
	const char *name, *for_people;
	enum mt_type type;
	const char *unit; /* of a real */
} measures[MT_NR_MEASURES] = {
	[MT_MEASURE_TIME] = { "cpu_time", "CPU time", MT_TYPE_SECONDS },
	[MT_MEASURE_WAIT] = { "wait", "waiting", MT_TYPE_SECONDS },
	[MT_MEASURE_WAIT_CYCLES] = { "wait_cycles", "waiting", MT_TYPE_REAL, " cycles" },
	[MT_MEASURE_TRAFFIC] = { "traffic", "traffic", MT_TYPE_BYTES },
	[MT_MEASURE_FAULTS] = { "faults", "faults", MT_TYPE_REAL, "" },
	[MT_MEASURE_LATENCY] = { "latency", "mean latency", MT_TYPE_REAL, " cycles" },
	[MT_MEASURE_LATENCY_NS] = { "latency_ns", "mean latency", MT_TYPE_REAL, " ns" },
	[MT_MEASURE_WORKING_SET] = { "working_set", "working set", MT_TYPE_BYTES },
	[MT_MEASURE_RATE] = { "rate", "rate", MT_TYPE_REAL, "/s" },
	[MT_MEASURE_MEMORY] = { "memory_share", "time at memory" },
	[MT_MEASURE_SHARE] = { "share", "share" },
	[MT_MEASURE_CAUSE] = { "cause" },
};

const char *mt_measure__name(enum mt_measure measure)
{
	return measures[measure].name ?: mt_level_names[measure];
}

const char *mt_per__words(enum mt_per per)
{
	return per == MT_PER_OPERATION ? "an operation" : per == MT_PER_RUN ? "a run" : "a second";
}

/* To three digits, as in "1.25 ms" or "4.3M cycles". */
static const char *size_text(struct mt_report *report, enum mt_measure measure, double size)
{
	static const char *const seconds[] = { "ns", "us", "ms", "s" }, *const counts[] = {
		"", "k", "M", "G", "T"
	};
	bool is_time = measures[measure].type == MT_TYPE_SECONDS;
	size_t step = 0;

	if (measures[measure].type == MT_TYPE_BYTES)
		return size >= 100 ? mt_report__bytes(report, fmin(size, 0x1p63)) :
				     mt_report__printf(report, "%.2g B", size);
	for (size *= is_time ? MT_NS_PER_S : 1;
	     size >= 999.5 && step + 1 < (is_time ? G_N_ELEMENTS(seconds) : G_N_ELEMENTS(counts));
	     size /= 1000)
		step++;
	return mt_report__printf(report, "%.*f%s%s",
				 !size || size >= 99.95 ? 0 :
				 size >= 9.995		? 1 :
							  2,
				 size, is_time ? " " : counts[step],
				 is_time ? size ? seconds[step] : "s" : measures[measure].unit);
}

static const char *value_text(struct mt_report *report, enum mt_measure measure, double value)
{
	if (isnan(value))
		return NULL;
	return mt_measure__is_share(measure) ? mt_report__printf(report, "%.1f%%", 100 * value) :
					       size_text(report, measure, value);
}

const char *mt_measure__difference(struct mt_report *report, enum mt_measure measure, double amount)
{
	if (isnan(amount))
		return NULL;
	if (mt_measure__is_share(measure))
		return mt_report__printf(report, "%+.1f", 100 * amount);
	return mt_report__printf(report, "%c%s", amount < 0 ? '-' : '+',
				 size_text(report, measure, fabs(amount)));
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
	if (!mt_measure__is_share(line->measure))
		size /= MAX(change->old, change->new);
	return line->measure == MT_MEASURE_SHARE ? size : size * line->weight;
}

static int compare_lines(const void *a, const void *b)
{
	const struct line *one = a, *other = b;

	if (is_sure(one) != is_sure(other))
		return is_sure(other) - is_sure(one);
	if (mt_measure__is_cost(one->measure) != mt_measure__is_cost(other->measure))
		return mt_measure__is_cost(other->measure) - mt_measure__is_cost(one->measure);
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

	/* The levels come last. */
	for (int i = 0; i < MT_NR_MEASURES; i++) {
		line.measure = (MT_MEASURE_TIME + i) % MT_NR_MEASURES;
		if (!mt_runs__measure(runs, scope, line.measure) ||
		    (mt_measure__is_level(line.measure) && !(runs->levels & 1U << line.measure)))
			continue;
		g_hash_table_iter_init(&iter, runs->names[scope]);
		while (g_hash_table_iter_next(&iter, (void **)&line.name, (void **)&weight)) {
			mt_runs__read(runs, scope, line.name, line.measure, &readings);
			line.change = mt_change__of(&readings, MT_DIFF_RISK);
			line.weight = *weight;
			line.importance = importance_of(&line);
			if (has_something(&line.change) ||
			    (scope == MT_SCOPE_ALL &&
			     (line.measure == MT_MEASURE_MEMORY ||
			      (line.measure == MT_MEASURE_WAIT && !isnan(line.change.low)))))
				g_array_append_val(lines, line);
		}
	}
	if (scope != MT_SCOPE_ALL) {
		share_the_risk(lines, runs, scope);
		g_array_sort(lines, compare_lines);
	}
	return lines;
}

static void put_change(struct mt_table *table, const struct mt_change *change)
{
	mt_put_real(table, "old", NULL, change->old);
	mt_put_real(table, "new", NULL, change->new);
	mt_put_real(table, "change", NULL, change->new - change->old);
	mt_put_real(table, "low", NULL, change->low);
	mt_put_real(table, "high", NULL, change->high);
}

static void add_row(struct mt_table *rows, enum mt_scope scope, const struct line *line)
{
	const struct mt_change *change = &line->change;
	bool is_level = mt_measure__is_level(line->measure);

	mt_table__add_row(rows);
	mt_put_text(rows, "scope", NULL, scope_names[scope]);
	mt_put_text(rows, "owner", NULL, scope == MT_SCOPE_CONTAINER ? line->name : NULL);
	mt_put_text(rows, "sym", NULL, scope == MT_SCOPE_FUNCTION ? line->name : NULL);
	mt_put_text(rows, "measure", NULL, is_level ? "level" : mt_measure__name(line->measure));
	mt_put_text(rows, "level", NULL, is_level ? mt_level_names[line->measure] : NULL);
	put_change(rows, change);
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
			mt_report__printf(
				report,
				"Change in the cost of %s, and in points of %s; 95%% intervals",
				mt_per__words(mt_runs__per(builder->runs)), builder->subject) :
			mt_report__printf(report,
					  "Sure changes by %s, costs first; the intervals all "
					  "hold together with 95%%",
					  noun));
}

static void show_change(struct mt_table *table, enum mt_measure measure,
			const struct mt_change *change)
{
	struct mt_report *report = table->report;
	double factor = change->new / change->old;
	const char *difference = mt_measure__difference(report, measure, change->new - change->old);

	if (!mt_measure__is_share(measure) && factor > 0 && isfinite(factor))
		difference =
			factor >= 2 ?
				mt_report__printf(report, "%.*fx", factor < 9.95, factor) :
			factor <= 0.5 ?
				mt_report__printf(report, "1/%.*f", factor > 1 / 9.95, 1 / factor) :
				mt_report__printf(report, "%+.1f%%", 100 * (factor - 1));
	mt_put_text_as(table, NULL, "old", MT_TYPE_REAL, value_text(report, measure, change->old));
	mt_put_text_as(table, NULL, "new", MT_TYPE_REAL, value_text(report, measure, change->new));
	mt_put_text_as(table, NULL, "change", MT_TYPE_REAL, difference);
	mt_put_text_as(table, NULL, "from", MT_TYPE_REAL,
		       mt_measure__difference(report, measure, change->low));
	mt_put_text_as(table, NULL, "to", MT_TYPE_REAL,
		       mt_measure__difference(report, measure, change->high));
}

/* @noun is NULL for the whole run. */
static void show_line(struct mt_table *table, const char *noun, const struct line *line)
{
	mt_table__add_row(table);
	mt_put_text(table, NULL, noun, line->name);
	mt_put_text(table, NULL, "measure",
		    measures[line->measure].for_people ?: mt_level_names[line->measure]);
	show_change(table, line->measure, &line->change);
	mt_put_text(table, NULL, noun ? NULL : "verdict", verdict_of(&line->change));
}

static const char *verdict_of_cause(const struct mt_change *change)
{
	if (change->low > 0 && !change->old)
		return "came";
	return change->high < 0 && !change->new ? "went" : verdict_of(change);
}

static void add_causes(struct builder *builder)
{
	g_autoptr(GArray) changes = mt_runs__causes(builder->runs);
	struct mt_report *report = builder->report;
	struct mt_table *shown, *listed;

	if (!changes)
		return;
	shown = mt_report__table(report, NULL, "Causes, by their share of the cost");
	listed = mt_report__table(report, "cause_changes", NULL);
	for (unsigned int i = 0; i < changes->len; i++) {
		const struct mt_cause_change *one =
			&g_array_index(changes, struct mt_cause_change, i);

		mt_table__add_row(listed);
		mt_put_text(listed, "cause", NULL, one->cause->name);
		mt_put_text(listed, "owner", NULL, one->owner);
		mt_put_text(listed, "place", NULL, one->cause->place);
		put_change(listed, &one->change);
		mt_put_text(listed, "verdict", NULL, verdict_of_cause(&one->change));
		mt_put_text(listed, "fix", NULL, one->cause->fix);
		if (builder->top && i >= builder->top && one->change.high >= 0)
			continue;
		mt_table__add_row(shown);
		mt_put_text(shown, NULL, "cause", one->cause->name);
		mt_put_text(shown, NULL, noun_of(builder, MT_SCOPE_CONTAINER), one->owner);
		mt_put_text(shown, NULL, "in", one->cause->place);
		show_change(shown, MT_MEASURE_CAUSE, &one->change);
		mt_put_text(shown, NULL, "verdict", verdict_of_cause(&one->change));
		if (one->change.low > 0)
			mt_report__finding(report, "%s %s%s%s. %s", one->cause->name,
					   verdict_of_cause(&one->change),
					   one->cause->place ? " in " : "", one->cause->place ?: "",
					   one->cause->fix);
	}
}

static void add_scope(struct builder *builder, enum mt_scope scope)
{
	g_autoptr(GArray) lines = lines_of(builder->runs, scope);
	struct mt_table *shown = new_shown(builder, scope);
	unsigned int top = scope != MT_SCOPE_ALL && builder->top ? builder->top : G_MAXUINT,
		     sure = 0;
	const char *noun = noun_of(builder, scope);
	/* Its rows would repeat those of the whole. */
	bool is_alone =
		scope == MT_SCOPE_CONTAINER && g_hash_table_size(builder->runs->names[scope]) == 1;

	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);

		sure += is_sure(line);
		if (i >= top)
			continue;
		add_row(builder->rows, scope, line);
		if (scope == MT_SCOPE_ALL || (is_sure(line) && !is_alone))
			show_line(shown, scope == MT_SCOPE_ALL ? NULL : noun, line);
	}
	if (scope == MT_SCOPE_ALL || is_alone)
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
	json_object_set_new(report->fields, "per", json_string(per_names[mt_runs__per(runs)]));
	mt_report__note(report, "Source %s. Old: %s samples in %u run%s. New: %s in %u.", source,
			mt_report__count(report, runs->samples[MT_OLD]), old, old > 1 ? "s" : "",
			mt_report__count(report, runs->samples[MT_NEW]), new);
	if (old == 1 && new == 1)
		mt_report__note(
			report,
			"With one run a side, the noise between runs is left out: "
			"the intervals cover only sampling, and 5%% of a cost. Give several, as in "
			"memtrace diff a1,a2,a3 b1,b2,b3.");
	else if (old == 1 || new == 1)
		mt_report__note(report,
				"The %s side has one run, so its own noise between runs is left "
				"out, and taken to be that of the other side.",
				old == 1 ? "old" : "new");
	if (mt_runs__per(runs) != MT_PER_OPERATION)
		mt_report__note(report,
				"If the sides did different amounts of work, give those with --ops "
				"OLD,NEW%s.",
				mt_runs__per(runs) == MT_PER_SECOND ? "; 1,1 compares whole runs" :
								      "");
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
	add_scope(&builder, MT_SCOPE_ALL);
	add_causes(&builder);
	add_scope(&builder, MT_SCOPE_CONTAINER);
	add_scope(&builder, MT_SCOPE_FUNCTION);
	return builder.report;
}
