// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "profile/region.h"
#include "view/lines/advice.h"

#define FEW_SAMPLES 20
/* A thread with this share of a field's samples is its only user. */
#define SOLE_SHARE 0.95

/* A sampled offset, a whole lock, or bytes that were only seen to change. */
struct field {
	unsigned int offset;
	const char *name, *function; /* or NULL */
	__u64 user;		     /* its only thread, or MT_UNKNOWN */
	bool written, listed;
};

const char *mt_line__data(const struct mt_line *line)
{
	return mt_rows__text(line->rows, MT_DIM_VAR) ?:
		       mt_region__short_name(mt_rows__text(line->rows, MT_DIM_REGION));
}

static struct field field_at(const struct mt_line *line, unsigned int offset)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new(), own = NULL;
	struct field field = { offset, .written = offset == line->verdict.written ||
						  !line->verdict.saw_writes };

	mt_for_each(struct mt_row, row, line->rows) {
		if (line->verdict.unit[mt_row__number(row, MT_DIM_BYTE)] != offset)
			continue;
		g_ptr_array_add(rows, row);
		field.written |= mt_row__writes(row);
	}
	field.name = mt_rows__text(rows, MT_DIM_FIELD) ?: mt_rows__text(rows, MT_DIM_VAR);
	field.function = mt_rows__text(rows, MT_DIM_SYM);
	field.user = mt_rows__commonest(rows, MT_DIM_TID).number;
	own = mt_rows__with(rows, MT_DIM_TID, field.user);
	if (mt_rows__sum(own).samples < SOLE_SHARE * mt_rows__sum(rows).samples)
		field.user = MT_UNKNOWN;
	return field;
}

static GArray *fields_of(const struct mt_line *line)
{
	GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));
	bool sampled[MT_MAX_LINE_SIZE] = {};

	mt_for_each(struct mt_row, row, line->rows)
		sampled[mt_row__number(row, MT_DIM_BYTE)] = true;
	for (unsigned int offset = 0, end; offset < line->size; offset = end) {
		struct field field;
		bool changed;

		end = mt_access_end(sampled, offset);
		changed = mt_line__changed(line, offset, end);
		if (line->verdict.unit[offset] != offset || !(sampled[offset] || changed))
			continue;
		field = field_at(line, offset);
		field.written |= changed;
		g_array_append_val(fields, field);
	}
	return fields;
}

/* Elements of one array, or bytes without a name. */
static bool are_alike(const struct field *one, const struct field *other)
{
	const char *index = one->name ? strrchr(one->name, '[') : NULL;

	if (!one->name || !other->name)
		return one->name == other->name;
	return index && g_str_has_suffix(index, "]") &&
	       !strncmp(one->name, other->name, index + 1 - one->name);
}

static bool belong_together(const struct field *one, const struct field *other)
{
	if (one == other || !one->written || !other->written)
		return one->written == other->written;
	return one->user == other->user &&
	       (one->user != MT_UNKNOWN ||
		(one->function == other->function && are_alike(one, other)));
}

static const char *name_field(struct mt_report *report, const struct field *first,
			      const struct field *last)
{
	if (first == last)
		return first->name ? mt_report__printf(report, "%s (offset %u)", first->name,
						       first->offset) :
				     mt_report__printf(report, "offset %u", first->offset);
	return first->name ?
		       mt_report__printf(report, "%s to %s", first->name, last->name) :
		       mt_report__printf(report, "offsets %u to %u", first->offset, last->offset);
}

static const char *name_offset(const struct mt_line *line, struct mt_report *report,
			       unsigned int offset)
{
	struct field field = field_at(line, offset);

	return name_field(report, &field, &field);
}

/* Appends the fields from @first on that can stay on one line with it. */
static void list_group(GString *text, struct mt_report *report, struct field *first,
		       const struct field *end, bool alone)
{
	for (struct field *field = first, *last; field < (alone ? first + 1 : end);
	     field = last + 1) {
		last = field;
		if (field->listed || !belong_together(first, field))
			continue;
		while (!alone && last + 1 < end && belong_together(first, last + 1) &&
		       are_alike(field, last + 1))
			(last++)->listed = true;
		last->listed = true;
		g_string_append_printf(text, "%s%s", field == first ? "" : " with ",
				       name_field(report, field, last));
	}
	g_string_append(text, first->written ? "" : ", only read");
}

static const char *advise_padding(const struct mt_line *line, struct mt_report *report)
{
	const struct mt_verdict *verdict = &line->verdict;
	struct field written = field_at(line, verdict->written),
		     victim = field_at(line, verdict->victim);
	g_autoptr(GArray) fields = fields_of(line);
	struct field *first = (struct field *)fields->data, *end = first + fields->len;
	g_autoptr(GString) text = g_string_new(NULL);

	for (struct field *field = first; field < end; field++)
		victim = field->offset == victim.offset ? *field : victim;
	g_string_printf(
		text, "Pad or align each of these to %u bytes, so that it has a line of its own: ",
		line->size);
	for (struct field *field = first; field < end; field++) {
		if (field->listed)
			continue;
		g_string_append(text, field == first ? "" : "; ");
		/* Even fields that are used alike may be in each other's way. */
		list_group(text, report, field, end,
			   field->written && belong_together(&written, &victim));
	}
	g_string_append_c(text, '.');
	if (verdict->shared >= 0 && verdict->saw_writes && verdict->false_share < SOLE_SHARE)
		g_string_append_printf(text, " Threads will still share %s.",
				       name_offset(line, report, verdict->shared));
	return mt_report__keep(report, text->str);
}

const char *mt_line__conflict(const struct mt_line *line, struct mt_report *report)
{
	const struct mt_verdict *verdict = &line->verdict;

	switch (verdict->sharing) {
	case MT_SHARING_FALSE:
		return mt_report__printf(
			report, "%s %s take the line from another thread, which uses %s.",
			verdict->saw_writes ? "Writes to" :
					      "No write was sampled, but it seems that writes to",
			name_offset(line, report, verdict->written),
			name_offset(line, report, verdict->victim));
	case MT_SHARING_TRUE:
		return mt_report__printf(report, "Threads use the same bytes, %s, and %s.",
					 name_offset(line, report, MAX(verdict->shared, 0)),
					 verdict->saw_writes ?
						 "write them" :
						 "the HITMs show that one writes the line");
	case MT_SHARING_READ:
		return "Several threads read it, and no write was sampled.";
	default:
		return verdict->threads ?
			       "Only one thread was sampled here: it moved between CPUs, or the "
			       "line's other user was not sampled." :
			       "No thread is known for this line, so there is no verdict.";
	}
}

const char *mt_line__fix(const struct mt_line *line, struct mt_report *report)
{
	switch (line->verdict.sharing) {
	case MT_SHARING_FALSE:
		return advise_padding(line, report);
	case MT_SHARING_TRUE:
		return mt_report__printf(
			report,
			"Write %s less often: give each thread its own copy and combine them, or "
			"do the work of many updates in one. Moving fields apart will not help.",
			name_offset(line, report, MAX(line->verdict.shared, 0)));
	case MT_SHARING_READ:
		if (line->proves_write)
			return "A HITM follows a write, so sample for longer, or the whole "
			       "machine, "
			       "to find the writer.";
		return line->counts[MT_EVIDENCE_HITM] ?
			       "This CPU reports HITMs for clean lines too, so they do not show a "
			       "writer. If there is none, that needs no fix." :
			       "That needs no fix.";
	default:
		return "";
	}
}

const char *mt_line__advice(const struct mt_line *line, struct mt_report *report)
{
	const char *fix = mt_line__fix(line, report);

	return mt_report__printf(
		report, "%s%s%s%s%s", line->kind == MT_EVIDENCE_TIMER ? "Suspected: " : "",
		mt_line__conflict(line, report), *fix ? " " : "", fix,
		line->verdict.sharing && mt_rows__sum(line->rows).samples < FEW_SAMPLES ?
			" This rests on few samples." :
			"");
}
