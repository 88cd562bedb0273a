// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "view/lines/contention.h"
#include "watch.h"

#define LEAST_SLOW_FINDS 10
#define LEAST_SLOW_SHARE 0.33

#define OF_LINE \
	(MT_DIM(LINE_ID) | MT_DIM(LINE) | MT_DIM(OWNER) | MT_DIM(EVIDENCE) | MT_DIM(CHANGED))
#define OF_USE                                                                            \
	(OF_LINE | MT_DIM(BYTE) | MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(TID) | MT_DIM(OP) | \
	 MT_DIM(LOCK) | MT_DIM(DSO) | MT_DIM(REGION) | MT_DIM(VAR) | MT_DIM(FIELD))

const struct mt_tally_spec mt_line_tallies[MT_NR_LINE_TALLIES] = {
	[MT_LINE_TOTALS] = { .name = "line-totals",
			     .dims = MT_DIM(PID) | MT_DIM(OP) | MT_DIM(EVIDENCE) |
				     MT_DIM(LINE_KEPT),
			     .kept = MT_DIM(EVIDENCE) | MT_DIM(LINE_KEPT),
			     .max_rows = 20000 },
	[MT_LINE_EVIDENCE] = { .name = "line-evidence",
			       .dims = OF_LINE,
			       .kept = OF_LINE & ~MT_DIM(CHANGED),
			       .required = MT_DIM(LINE_ID) | MT_DIM(EVIDENCE),
			       .max_rows = 20000 },
	[MT_LINE_DETAILS] = { .name = "line-details",
			      .dims = OF_USE | MT_DIM(PROGRAM) | MT_DIM(SYM) | MT_DIM(SRCLINE) |
				      MT_DIM(CALLER) | MT_DIM(CALLER_LINE),
			      .kept = OF_USE,
			      .required = MT_DIM(BYTE),
			      .max_rows = 50000 },
};

__u64 mt_row__evidence(const struct mt_row *row)
{
	__u64 evidence = mt_row__number(row, MT_DIM_EVIDENCE);

	return evidence == MT_EVIDENCE_FORWARD ? MT_EVIDENCE_HITM : evidence;
}

static void add_totals(struct mt_contention *contention, const struct mt_tally *totals)
{
	mt_for_each_row(row, totals) {
		__u64 evidence = mt_row__evidence(row);
		__u64 kept = mt_row__number(row, MT_DIM_LINE_KEPT);

		contention->sees_stores |= mt_row__number(row, MT_DIM_OP) == MT_OP_STORE;
		contention->addressed += kept != MT_UNKNOWN ? row->cell.samples : 0;
		contention->passed_over += kept ? 0 : row->cell.samples;
		if (evidence >= MT_NR_EVIDENCES || evidence == MT_EVIDENCE_REMOTE)
			continue;
		contention->counts[evidence] += row->cell.samples;
		contention->evidence_events += row->cell.events;
	}
	contention->process_times = mt_tally__group(totals, MT_DIM(PID));
}

/* The rows that still know their line, by lines of the size that was asked for. */
static struct mt_tally *by_whole_lines(const struct mt_contention *contention,
				       const struct mt_tally *tally)
{
	struct mt_tally *whole = mt_tally__new(&(struct mt_tally_spec){ .dims = tally->spec.dims });
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, tally) {
		mt_row__labels(row, labels);
		if (!mt_label__known(labels[MT_DIM_LINE_ID]) ||
		    ((row->dims & MT_DIM(BYTE)) && labels[MT_DIM_BYTE].number >= contention->size))
			continue;
		labels[MT_DIM_BYTE].number =
			(labels[MT_DIM_BYTE].number + labels[MT_DIM_LINE_ID].number) %
			contention->size;
		labels[MT_DIM_LINE_ID].number &= -(__u64)contention->size;
		if (mt_label__known(labels[MT_DIM_LINE]))
			labels[MT_DIM_LINE].number &= -(__u64)contention->size;
		mt_cell__add(mt_tally__cell(whole, labels), &row->cell);
	}
	return whole;
}

/* Samples from before the line was watched are taken to be like those that were. */
static double contended_time(const struct mt_line *line)
{
	double all = 0, watched = 0, disturbed = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		all += row->cell.events;
		if (!mt_label__known(mt_row__label(row, MT_DIM_CHANGED)))
			continue;
		watched += row->cell.events;
		if (mt_row__number(row, MT_DIM_EVIDENCE) == MT_EVIDENCE_TIMER)
			disturbed += row->cell.events;
	}
	return watched ? all * disturbed / watched : 0;
}

static double time_of_users(const struct mt_contention *contention, const struct mt_line *line)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	double time = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		struct mt_row *process = mt_tally__find(contention->process_times, row);

		if (process && g_hash_table_add(seen, process))
			time += process->cell.events;
	}
	return time;
}

/*
 * Changed bytes prove a writer. Slow reads alone also come from a busy neighbour that evicts the
 * line now and then, so they must be the rule, on a line that two threads were seen to use.
 */
static bool finds_convince(const struct mt_line *line)
{
	__u64 finds = line->counts[MT_EVIDENCE_TIMER], watched = 0, changed = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		union mt_label bytes = mt_row__label(row, MT_DIM_CHANGED);

		watched += mt_label__known(bytes) ? row->cell.samples : 0;
		changed += mt_label__known(bytes) && bytes.number ? row->cell.samples : 0;
	}
	return changed >= MT_LEAST_FINDS ||
	       (line->verdict.threads > 1 && finds >= LEAST_SLOW_FINDS &&
		finds >= LEAST_SLOW_SHARE * watched);
}

static bool weigh_snoops(struct mt_contention *contention, struct mt_line *line)
{
	__u64 *counts = line->counts;
	double remote_events = 0;

	mt_for_each(struct mt_row, row, line->evidence) {
		__u64 evidence = mt_row__number(row, MT_DIM_EVIDENCE);

		line->proves_write |= evidence == MT_EVIDENCE_HITM;
		remote_events += evidence == MT_EVIDENCE_REMOTE ? row->cell.events : 0;
	}
	line->verdict =
		mt_verdict__of_snoops(line->rows, line->proves_write, contention->sees_stores);
	line->cost = line->found->cell.events;
	if (line->verdict.threads > 1 && line->verdict.saw_writes) {
		contention->counts[MT_EVIDENCE_REMOTE] += counts[MT_EVIDENCE_REMOTE];
		contention->evidence_events += remote_events;
	} else {
		counts[MT_EVIDENCE_REMOTE] = 0;
		line->cost -= remote_events;
	}
	for (enum mt_evidence kind = 0; kind < MT_NR_EVIDENCES; kind++)
		if (counts[kind] > counts[line->kind])
			line->kind = kind;
	return counts[line->kind];
}

/* Returns whether the line is to be reported. */
static bool weigh(struct mt_contention *contention, struct mt_line *line)
{
	mt_for_each(struct mt_row, row, line->evidence)
		if (mt_row__evidence(row) < MT_NR_EVIDENCES)
			line->counts[mt_row__evidence(row)] += row->cell.samples;
	if (!contention->by_watches)
		return weigh_snoops(contention, line);
	line->kind = MT_EVIDENCE_TIMER;
	line->cost = contended_time(line);
	line->share = line->cost / MAX(time_of_users(contention, line), line->cost);
	line->verdict = mt_verdict__of_watches(line->rows, line->size);
	return finds_convince(line) && line->share >= MT_LEAST_LINE_SHARE;
}

static int worst_first(const void *a, const void *b)
{
	const struct mt_line *one = *(struct mt_line **)a, *other = *(struct mt_line **)b;

	return (one->cost < other->cost) - (one->cost > other->cost);
}

int mt_contention__find(struct mt_contention *contention, const struct mt_profile *profile,
			const struct mt_tally **tallies, unsigned int size)
{
	__u64 gathered = profile->line_size;

	contention->by_watches = mt_profile__has(profile, MT_HAS_ACTIVITY);
	contention->size = size ?: gathered;
	if (!mt_is_line_size(gathered))
		return mt_fail(MT_EXIT_FAILURE, "these runs were gathered with lines of different "
						"sizes; read them one at a time");
	if (contention->size < gathered || (contention->by_watches && contention->size != gathered))
		return mt_fail(MT_EXIT_FAILURE,
			       "this profile was gathered with lines of %llu bytes; give "
			       "--line-size %u when saving",
			       gathered, size);
	add_totals(contention, tallies[MT_LINE_TOTALS]);
	contention->tells_hitms =
		contention->counts[MT_EVIDENCE_HITM] ||
		!(contention->by_watches || mt_profile__traits(profile) & MT_TRAIT_NO_HITMS);
	contention->evidence = by_whole_lines(contention, tallies[MT_LINE_EVIDENCE]);
	contention->details = by_whole_lines(contention, tallies[MT_LINE_DETAILS]);
	contention->evidence_of =
		mt_ranking__new(profile, contention->evidence->rows, MT_DIM(LINE_ID), 0);
	contention->details_of =
		mt_ranking__new(profile, contention->details->rows, MT_DIM(LINE_ID), 0);
	contention->lines = g_ptr_array_new_with_free_func(g_free);
	mt_tally__sort(contention->evidence_of->groups, NULL, NULL);
	mt_for_each_row(found, contention->evidence_of->groups) {
		struct mt_line line = { found, mt_ranking__members(contention->evidence_of, found),
					mt_ranking__members(contention->details_of, found),
					contention->size, contention->tells_hitms };

		if (weigh(contention, &line))
			g_ptr_array_add(contention->lines, g_memdup2(&line, sizeof(line)));
		else
			contention->hidden += contention->by_watches;
	}
	mt_for_each(struct mt_line, line, contention->lines)
		if (!contention->by_watches)
			line->share = mt_share(line->cost, contention->evidence_events);
	g_ptr_array_sort(contention->lines, worst_first);
	return 0;
}

void mt_contention__clear(struct mt_contention *contention)
{
	g_clear_pointer(&contention->lines, g_ptr_array_unref);
	mt_ranking__free(contention->evidence_of);
	mt_ranking__free(contention->details_of);
	mt_tally__free(contention->process_times);
	mt_tally__free(contention->evidence);
	mt_tally__free(contention->details);
}

/* The timer mostly finds a thread at the load before its store, so the watches tell better. */
bool mt_line__changed(const struct mt_line *line, unsigned int start, unsigned int end)
{
	unsigned int grain = mt_watch_grain(line->size);
	__u64 bits = (2ULL << (end - 1) / grain) - (1ULL << start / grain);

	mt_for_each(struct mt_row, row, line->evidence)
		if (mt_label__known(mt_row__label(row, MT_DIM_CHANGED)) &&
		    (mt_row__number(row, MT_DIM_CHANGED) & bits))
			return true;
	return false;
}
