// SPDX-License-Identifier: GPL-2.0
#include "view/lines/details.h"
#include "watch.h"

#define BY_USE                                                                                  \
	(MT_DIM(BYTE) | MT_DIM(VAR) | MT_DIM(FIELD) | MT_DIM(OP) | MT_DIM(PID) | MT_DIM(COMM) | \
	 MT_DIM(TID) | MT_DIM(SYM) | MT_DIM(SRCLINE))

static void mark_byte(struct mt_segment *byte, const char *user, bool writes)
{
	byte->name = !byte->name || g_str_equal(byte->name, user) ? user : MT_BYTE_SHARED;
	byte->amount = MAX(byte->amount, writes ? MT_BYTE_WRITTEN : MT_BYTE_READ);
}

void mt_line__byte_map(const struct mt_line *line, struct mt_table *table)
{
	g_autoptr(MtTally) uses =
		mt_rows__group(line->rows, MT_DIM(BYTE) | MT_DIM(TID) | MT_DIM(OP) | MT_DIM(LOCK));
	struct mt_segment bytes[MT_MAX_LINE_SIZE] = {};
	bool sampled[MT_MAX_LINE_SIZE] = {};

	mt_for_each_row(row, uses)
		sampled[mt_row__number(row, MT_DIM_BYTE)] = true;
	mt_for_each_row(row, uses) {
		unsigned int start = mt_row__number(row, MT_DIM_BYTE);
		unsigned int end = mt_access_end(sampled, start);
		bool writes = mt_row__writes(row) || mt_line__changed(line, start, end);
		const char *user = mt_report__printf(table->report, "tid %llu",
						     mt_row__number(row, MT_DIM_TID));

		for (unsigned int byte = start; byte < end; byte++)
			if (mt_label__known(mt_row__label(row, MT_DIM_TID)))
				mark_byte(&bytes[byte], user, writes);
	}
	mt_table__add_row(table);
	mt_put_segments(table, NULL, "", MT_TYPE_BYTEMAP, bytes, line->size);
}

static void put_counts(const struct mt_line *line, struct mt_table *table, const GPtrArray *rows)
{
	__u64 samples = 0, hitm = 0, peer = 0;

	mt_for_each(struct mt_row, row, rows) {
		__u64 evidence = mt_row__evidence(row);

		samples += row->cell.samples;
		hitm += evidence == MT_EVIDENCE_HITM ? row->cell.samples : 0;
		peer += evidence == MT_EVIDENCE_PEER ? row->cell.samples : 0;
	}
	mt_put_count(table, "samples", "samples", samples);
	mt_put_count(table, "hitm", line->counts[MT_EVIDENCE_HITM] ? "HITM" : NULL,
		     line->tells_hitms ? hitm : MT_UNKNOWN);
	mt_put_count(table, "peer", line->counts[MT_EVIDENCE_PEER] ? "peer" : NULL,
		     line->kind == MT_EVIDENCE_TIMER ? MT_UNKNOWN : peer);
}

/* Where @rows differ, it counts their threads and shows the busiest row's other labels. */
static void add_offset(const struct mt_line *line, struct mt_table *table, const GPtrArray *rows)
{
	g_autoptr(MtTally) uses = mt_rows__group(rows, BY_USE);
	g_autoptr(MtTally) threads = mt_rows__group(rows, MT_DIM(TID));
	const struct mt_row *use;

	mt_tally__sort(uses, NULL, NULL);
	use = uses->rows->pdata[0];
	mt_table__add_row(table);
	mt_put_id(table, "offset", "offset", mt_row__number(use, MT_DIM_BYTE));
	mt_put_label(table, NULL, use, MT_DIM_VAR);
	mt_put_label(table, NULL, use, MT_DIM_FIELD);
	mt_put_text(table, NULL, "field",
		    mt_row__text(use, MT_DIM_FIELD) ?: mt_row__text(use, MT_DIM_VAR));
	mt_put_text(table, "op", "op",
		    mt_rows__agree(rows, MT_DIM_OP) ? mt_row__text(use, MT_DIM_OP) : "both");
	mt_put_label(table, NULL, use, MT_DIM_PID);
	mt_put_label(table, mt_rows__agree(line->rows, MT_DIM_PID) ? NULL : "command", use,
		     MT_DIM_COMM);
	if (threads->rows->len > 1)
		mt_put_text_as(table, "tid", "thread", MT_TYPE_ID,
			       mt_report__printf(table->report, "%u threads", threads->rows->len));
	else
		mt_put_label(table, "thread", use, MT_DIM_TID);
	mt_put_label(table, "function", use, MT_DIM_SYM);
	mt_put_label(table, "source", use, MT_DIM_SRCLINE);
	put_counts(line, table, rows);
}

/* The offsets that the advice names are always shown. */
static double is_named(const struct mt_row *row, const void *context)
{
	const struct mt_verdict *verdict = context;
	__u64 offset = mt_row__number(row, MT_DIM_BYTE);

	return verdict->sharing == MT_SHARING_FALSE &&
	       (offset == verdict->written || offset == verdict->victim);
}

void mt_line__offsets(const struct mt_line *line, struct mt_table *table, unsigned int limit)
{
	g_autoptr(MtTally) uses = mt_rows__group(line->rows, BY_USE);
	bool fits = !limit || uses->rows->len <= limit;
	g_autoptr(MtTally) offsets = mt_tally__group(uses, fits ? BY_USE : MT_DIM(BYTE));
	g_autoptr(GHashTable) members = mt_rows__members(line->rows, offsets);
	g_autoptr(GPtrArray) shown = g_ptr_array_new(), hidden = g_ptr_array_new();

	mt_tally__sort(offsets, is_named, &line->verdict);
	mt_for_each_row(offset, offsets)
		if (fits || shown->len < limit)
			g_ptr_array_add(shown, offset);
		else
			g_ptr_array_extend(hidden, g_hash_table_lookup(members, offset), NULL,
					   NULL);
	mt_rows__sort_by(shown, MT_DIM_OP);
	mt_rows__sort_by(shown, MT_DIM_TID);
	mt_rows__sort_by(shown, MT_DIM_BYTE);
	mt_for_each(struct mt_row, offset, shown)
		add_offset(line, table, g_hash_table_lookup(members, offset));
	if (!hidden->len)
		return;
	mt_table__add_row(table);
	mt_put_text_as(table, "offset", "offset", MT_TYPE_ID, "(other)");
	put_counts(line, table, hidden);
}
