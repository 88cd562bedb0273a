// SPDX-License-Identifier: GPL-2.0
/* The table of stacks as a pprof profile: its counts are the measures, its other text labels. */
#include <math.h>
#include <string.h>
#include "base/text.h"
#include "format/format.h"
#include "format/words.h"
#include "view/stacks.h"
#include "pprof.pb-c.h"

#define MAPPING_ID 1

/*
 * Messages that follow each other merge into one, so each text, frame and sample is written as a
 * profile of its own, and none is kept.
 */
struct writer {
	FILE *file;
	GHashTable *texts, *frames; /* to their numbers */
};

static void put(struct writer *writer, const Mt__Pprof__Profile *part)
{
	g_autofree uint8_t *bytes = g_malloc(mt__pprof__profile__get_packed_size(part));

	fwrite(bytes, 1, mt__pprof__profile__pack(part, bytes), writer->file);
}

static int64_t text_index(struct writer *writer, const char *bytes)
{
	Mt__Pprof__Profile part = MT__PPROF__PROFILE__INIT;
	void *index = GUINT_TO_POINTER(g_hash_table_size(writer->texts));
	g_autofree char *text = NULL;

	if (g_hash_table_contains(writer->texts, bytes))
		return GPOINTER_TO_UINT(g_hash_table_lookup(writer->texts, bytes));
	g_hash_table_insert(writer->texts, g_strdup(bytes), index);
	text = mt_text__printable(bytes);
	part.n_texts = 1;
	part.texts = &text;
	put(writer, &part);
	return GPOINTER_TO_UINT(index);
}

/* Of "USER:LINE via HEADER:LINE", the innermost function has the second. */
static const char *innermost_line(const char *srcline)
{
	const char *via = strstr(srcline, " via ");

	return via ? via + strlen(" via ") : srcline;
}

/* @srcline is FILE:LINE, or "". */
static uint64_t location_id(struct writer *writer, const char *name, const char *srcline)
{
	g_autofree char *key = g_strconcat(name, MT_FRAME_SEPARATOR, srcline, NULL);
	uint64_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->frames, key));
	const char *colon = strrchr(srcline, ':');
	g_autofree char *file = g_strndup(srcline, colon ? colon - srcline : 0);
	Mt__Pprof__Profile part = MT__PPROF__PROFILE__INIT;
	Mt__Pprof__Function function = MT__PPROF__FUNCTION__INIT, *functions = &function;
	Mt__Pprof__Location location = MT__PPROF__LOCATION__INIT, *locations = &location;
	Mt__Pprof__Line line = MT__PPROF__LINE__INIT, *lines = &line;

	if (id)
		return id;
	id = g_hash_table_size(writer->frames) + 1;
	g_hash_table_insert(writer->frames, g_steal_pointer(&key), GUINT_TO_POINTER(id));
	function.id = location.id = line.function_id = id;
	function.name_text = text_index(writer, name);
	function.file_text = text_index(writer, file);
	line.number = colon ? g_ascii_strtoll(colon + 1, NULL, 10) : 0;
	location.mapping_id = MAPPING_ID;
	location.lines = &lines;
	part.functions = &functions;
	part.locations = &locations;
	location.n_lines = part.n_functions = part.n_locations = 1;
	put(writer, &part);
	return id;
}

static void put_sample(struct writer *writer, const struct mt_table *table, unsigned int row)
{
	const struct mt_value *srcline =
		mt_table__value(table, row, mt_table__find(table, "srcline"));
	g_auto(GStrv) frames =
		g_strsplit(mt_table__value(table, row, 0)->text, MT_FRAME_SEPARATOR, -1);
	unsigned int depth = g_strv_length(frames), columns = table->columns->len;
	g_autofree uint64_t *ids = g_new(uint64_t, depth);
	g_autofree int64_t *values = g_new(int64_t, columns);
	g_autofree Mt__Pprof__Label *labels = g_new(Mt__Pprof__Label, columns);
	g_autofree Mt__Pprof__Label **label_list = g_new(Mt__Pprof__Label *, columns);
	Mt__Pprof__Sample sample = MT__PPROF__SAMPLE__INIT, *samples = &sample;
	Mt__Pprof__Profile part = MT__PPROF__PROFILE__INIT;

	for (unsigned int i = 0; i < depth; i++)
		ids[i] = location_id(writer, frames[depth - 1 - i],
				     !i && srcline->known ? innermost_line(srcline->text) : "");
	for (unsigned int i = 1; i < columns; i++) {
		const struct mt_column *column = mt_table__column_at(table, i);
		const struct mt_value *value = mt_table__value(table, row, i);

		if (column->type == MT_TYPE_COUNT) {
			values[sample.n_values++] = MIN(value->number, G_MAXINT64);
		} else if (value->known && value != srcline) {
			mt__pprof__label__init(&labels[i]);
			labels[i].key_text = text_index(writer, column->name);
			labels[i].value_text = text_index(writer, value->text);
			label_list[sample.n_labels++] = &labels[i];
		}
	}
	sample.n_location_ids = depth;
	sample.location_ids = ids;
	sample.values = values;
	sample.labels = label_list;
	part.n_samples = 1;
	part.samples = &samples;
	put(writer, &part);
}

static const char *unit_of(const char *measure)
{
	if (g_str_has_suffix(measure, "_ns"))
		return "nanoseconds";
	return g_str_has_suffix(measure, "_cycles") ? "cycles" : "count";
}

static void put_measure(struct writer *writer, const char *name)
{
	Mt__Pprof__Measure measure = MT__PPROF__MEASURE__INIT, *measures = &measure;
	Mt__Pprof__Profile part = MT__PPROF__PROFILE__INIT;

	measure.name_text = part.default_measure_text = text_index(writer, name);
	measure.unit_text = text_index(writer, unit_of(name));
	part.n_measures = 1;
	part.measures = &measures;
	put(writer, &part);
}

static void put_comment(struct writer *writer, const char *comment)
{
	Mt__Pprof__Profile part = MT__PPROF__PROFILE__INIT;
	int64_t index = text_index(writer, comment);

	part.n_comment_text = 1;
	part.comment_text = &index;
	put(writer, &part);
}

static void put_head(struct writer *writer, const struct mt_report *report)
{
	g_autofree char *status = mt_words__status(report->profile);
	Mt__Pprof__Mapping mapping = MT__PPROF__MAPPING__INIT, *mappings = &mapping;
	Mt__Pprof__Profile part = MT__PPROF__PROFILE__INIT;

	text_index(writer, "");
	/* Tells pprof not to look for binaries. */
	mapping.id = MAPPING_ID;
	mapping.has_functions = true;
	part.n_mappings = 1;
	part.mappings = &mappings;
	if (isfinite(report->profile->duration_s))
		part.duration_ns = llround(report->profile->duration_s * MT_NS_PER_S);
	put(writer, &part);
	put_comment(writer, status);
	mt_for_each(char, note, report->notes)
		put_comment(writer, note);
}

static int print_pprof(const struct mt_report *report, const struct mt_output *output)
{
	const struct mt_table *table = mt_report__find(report, MT_STACKS_TABLE);
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct writer writer = { output->file, texts, frames };

	put_head(&writer, report);
	for (unsigned int i = 0; i < table->columns->len; i++)
		if (mt_table__column_at(table, i)->type == MT_TYPE_COUNT)
			put_measure(&writer, mt_table__column_at(table, i)->name);
	for (unsigned int row = 0; row < mt_table__rows(table); row++)
		put_sample(&writer, table, row);
	return 0;
}

const struct mt_format mt_format_pprof = {
	.name = "pprof",
	.binary = true,
	.needs_stacks = true,
	.print = print_pprof,
};
