// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "format/format.h"
#include "format/json.h"
#include "format/words.h"

#define SCHEMA 1

static json_t *text_or_null(const char *bytes)
{
	g_autofree char *valid = bytes ? g_utf8_make_valid(bytes, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}

static json_t *number_or_null(__u64 number)
{
	if (number == MT_UNKNOWN)
		return json_null();
	return number > G_MAXINT64 ? json_real(number) : json_integer(number);
}

static json_t *real_or_null(double real)
{
	return isfinite(real) ? json_real(real) : json_null();
}

static json_t *segments_of(const GArray *segments, bool named)
{
	json_t *json = named ? json_object() : json_array();

	for (unsigned int i = 0; i < segments->len; i++) {
		const struct mt_segment *segment = &g_array_index(segments, struct mt_segment, i);
		g_autofree char *name = g_utf8_make_valid(segment->name ?: "", -1);

		if (named)
			json_object_set_new(json, name, real_or_null(segment->amount));
		else
			json_array_append_new(json, real_or_null(segment->amount));
	}
	return json;
}

static json_t *row_of(const struct mt_table *table, unsigned int row)
{
	json_t *json = json_object();

	for (unsigned int i = 0; i < table->columns->len; i++) {
		const struct mt_column *column = mt_table__column_at(table, i);

		if (column->name)
			json_object_set_new(
				json, column->name,
				mt_json__value(mt_table__value(table, row, i), column->type));
	}
	return json;
}

static json_t *rows_of(const struct mt_table *table)
{
	json_t *json = json_array();

	for (unsigned int row = 0; row < mt_table__rows(table); row++)
		json_array_append_new(json, row_of(table, row));
	return json;
}

json_t *mt_json__value(const struct mt_value *value, enum mt_type type)
{
	if (!value->known)
		return json_null();
	if (value->is_text)
		return text_or_null(value->text);
	switch (type) {
	case MT_TYPE_ADDRESS:
		return json_sprintf("0x%llx", value->number);
	case MT_TYPE_FLAG:
		return json_boolean(value->number);
	case MT_TYPE_REAL:
	case MT_TYPE_SECONDS:
	case MT_TYPE_SHARE:
	case MT_TYPE_BAR:
	case MT_TYPE_SHADE:
		return real_or_null(value->real);
	case MT_TYPE_MIX:
	case MT_TYPE_HISTOGRAM:
		return segments_of(value->segments, true);
	case MT_TYPE_SERIES:
	case MT_TYPE_BYTEMAP:
		return segments_of(value->segments, false);
	case MT_TYPE_TABLE:
		return rows_of(value->table);
	default:
		return number_or_null(value->number);
	}
}

char *mt_json__now(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();

	return g_date_time_format(now, "%FT%T.%fZ");
}

static json_t *events_of(const struct mt_profile *profile)
{
	json_t *json = json_array();

	for (unsigned int i = 0; i < profile->events->len; i++) {
		const struct mt_profile_event *event = mt_profile__event_at(profile, i);
		const struct mt_event *meaning = &event->meaning;
		json_t *about = json_object();

		json_object_set_new(about, "name", text_or_null(meaning->name));
		json_object_set_new(about, "core_type",
				    text_or_null(*meaning->core_type ? meaning->core_type : NULL));
		json_object_set_new(about, "ldlat", number_or_null(meaning->ldlat ?: MT_UNKNOWN));
		json_object_set_new(about, "running_share", real_or_null(event->running_share));
		json_array_append_new(json, about);
	}
	return json;
}

static void describe_profile(json_t *head, const struct mt_profile *profile)
{
	struct mt_origin origin = mt_origins__whole(profile->origins);
	g_autofree char *start = mt_origin__time(origin.start_ns),
			*end = mt_origin__time(origin.end_ns);
	json_t *samples = json_object();

	for (int count = 0; count < MT_NR_COUNTS; count++)
		json_object_set_new(samples, mt_count_names[count],
				    number_or_null(profile->counts[count]));
	json_object_set_new(head, "source", json_string(mt_source_names[profile->info.id]));
	json_object_set_new(head, "host", text_or_null(origin.host));
	json_object_set_new(head, "command", text_or_null(origin.command));
	json_object_set_new(head, "start", text_or_null(start));
	json_object_set_new(head, "end", text_or_null(end));
	json_object_set_new(head, "duration_s", real_or_null(profile->duration_s));
	json_object_set_new(head, "samples", samples);
	json_object_set_new(head, "cpus_covered", number_or_null(profile->cpus_covered));
	json_object_set_new(head, "cpus_online", number_or_null(profile->cpus_online));
	json_object_set_new(head, "overhead", real_or_null(profile->overhead));
	json_object_set_new(head, "start_and_report_cpu_s",
			    real_or_null(profile->start_and_report_cpu_s));
	json_object_set_new(head, "symbol_reader_peak_bytes",
			    number_or_null(profile->reader_peak_bytes ?: MT_UNKNOWN));
	json_object_set_new(head, "partial", json_boolean(profile->partial));
	json_object_set_new(head, "events", events_of(profile));
	json_object_set(head, "machine", profile->facts);
}

static json_t *sentences_of(const GPtrArray *sentences)
{
	json_t *json = json_array();

	mt_for_each(char, sentence, sentences)
		json_array_append_new(json, text_or_null(sentence));
	return json;
}

static json_t *causes_of(const struct mt_report *report)
{
	json_t *json = json_array();

	mt_for_each(struct mt_cause, cause, report->causes)
		json_array_append_new(
			json,
			json_pack("{ss sf ss so so so so so so so so so}", "cause", cause->cause,
				  "cost_share", cause->cost_share, "cost_basis", cause->cost_basis,
				  "owner", text_or_null(cause->owner), "program",
				  text_or_null(cause->program), "sym", text_or_null(cause->sym),
				  "caller", text_or_null(cause->caller), "srcline",
				  text_or_null(cause->srcline), "data", text_or_null(cause->data),
				  "suspect", text_or_null(cause->suspect), "evidence",
				  text_or_null(cause->evidence), "fix", text_or_null(cause->fix)));
	return json;
}

/* All but the tables. */
static json_t *head_of(const struct mt_report *report, const struct mt_output *output)
{
	json_t *head = json_pack("{si ss?}", "schema", SCHEMA, "view", report->view);
	g_autoptr(GPtrArray) findings = mt_words__findings(report);

	if (output->series) {
		g_autofree char *now = mt_json__now();

		json_object_set_new(head, "interval", json_integer(output->printed + 1));
		json_object_set_new(head, "time", json_string(now));
	}
	if (report->profile)
		describe_profile(head, report->profile);
	json_object_set_new(head, "causes", causes_of(report));
	json_object_set_new(head, "findings", sentences_of(findings));
	json_object_set_new(head, "notes", sentences_of(report->notes));
	json_object_update(head, report->fields);
	mt_for_each(struct mt_table, table, report->tables)
		if (table->name)
			json_object_del(head, table->name);
	return head;
}

static void put_break(const struct mt_output *output, bool comma, int depth)
{
	if (output->series)
		fputs(comma ? ", " : "", output->file);
	else
		fprintf(output->file, "%s\n%*s", comma ? "," : "", 2 * depth, "");
}

/* A row at a time, so that a large table is never held twice. */
static void put_rows(const struct mt_table *table, const struct mt_output *output)
{
	fprintf(output->file, "\"%s\": [", table->name);
	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		json_auto_t *json = row_of(table, row);

		put_break(output, row, 2);
		json_dumpf(json, output->file, MT_JSON_FLAGS);
	}
	if (mt_table__rows(table))
		put_break(output, false, 1);
	fputc(']', output->file);
}

static int print_json(const struct mt_report *report, const struct mt_output *output)
{
	json_auto_t *head = head_of(report, output);
	unsigned int members = 0;
	const char *name;
	json_t *value;

	fputc('{', output->file);
	json_object_foreach(head, name, value) {
		put_break(output, members++, 1);
		fprintf(output->file, "\"%s\": ", name);
		json_dumpf(value, output->file, MT_JSON_FLAGS);
	}
	mt_for_each(struct mt_table, table, report->tables) {
		if (table->name) {
			put_break(output, true, 1);
			put_rows(table, output);
		}
	}
	put_break(output, false, 0);
	fputs("}\n", output->file);
	return 0;
}

const struct mt_format mt_format_json = { .name = "json", .repeats = true, .print = print_json };
