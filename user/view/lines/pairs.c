// SPDX-License-Identifier: GPL-2.0
/*
 * No sample names the write that took its line away. So each wait is shared out among the writes
 * of the line's other threads, by their numbers of samples.
 */
#include "view/lines/advice.h"
#include "view/lines/pairs.h"
#include "watch.h"

#define WRITERS_A_LINE 32
#define BY_WRITER      (MT_DIM(SYM) | MT_DIM(BYTE))

/* Its texts are the report's, so equal ones are at one address. */
struct pair {
	const char *writer, *reader, *owner;
	double share, false_share;
	const char *data; /* of its costliest line */
	double data_share, line_share;
	const struct mt_line *line; /* the last that it was seen in */
	unsigned int lines, place;
};

struct pairs {
	struct mt_report *report;
	GHashTable *index;
	GPtrArray *all;
};

static guint hash_pair(const void *data)
{
	const struct pair *pair = data;

	return g_direct_hash(pair->writer) * 961 + g_direct_hash(pair->reader) * 31 +
	       g_direct_hash(pair->owner);
}

static gboolean pairs_equal(const void *a, const void *b)
{
	const struct pair *one = a, *other = b;

	return one->writer == other->writer && one->reader == other->reader &&
	       one->owner == other->owner;
}

/* @writer may be NULL. */
static void charge(struct pairs *pairs, const struct mt_line *line, const char *data,
		   const struct mt_row *writer, const struct mt_row *reader, double share)
{
	const unsigned char *unit = line->verdict.unit;
	struct pair like = {
		mt_report__keep(pairs->report, writer ? mt_row__text(writer, MT_DIM_SYM) : NULL),
		mt_report__keep(pairs->report, mt_row__text(reader, MT_DIM_SYM)),
		mt_report__keep(pairs->report, mt_row__text(reader, MT_DIM_OWNER)),
		.place = pairs->all->len,
	};
	struct pair *pair = g_hash_table_lookup(pairs->index, &like);

	if (!pair) {
		g_ptr_array_add(pairs->all, pair = g_memdup2(&like, sizeof(like)));
		g_hash_table_add(pairs->index, pair);
	}
	if (pair->line != line) {
		pair->line = line;
		pair->line_share = 0;
		pair->lines++;
	}
	pair->share += share;
	pair->line_share += share;
	if (pair->line_share > pair->data_share) {
		pair->data_share = pair->line_share;
		pair->data = data;
	}
	if (line->verdict.sharing == MT_SHARING_FALSE &&
	    (!writer || unit[mt_row__number(writer, MT_DIM_BYTE)] !=
				unit[mt_row__number(reader, MT_DIM_BYTE)]))
		pair->false_share += share;
}

static __u64 grain_of(const struct mt_line *line, const struct mt_row *row)
{
	return 1ULL << mt_row__number(row, MT_DIM_BYTE) / mt_watch_grain(line->size);
}

/*
 * The timer mostly finds a writer at the load before its store. That thread is the writer if its
 * bytes change, but never while a tick holds it still.
 */
static GPtrArray *writes_of(const struct mt_line *line)
{
	g_autoptr(GHashTable) changed_by_others = g_hash_table_new(NULL, NULL); /* by thread */
	GPtrArray *writes = g_ptr_array_new();
	__u64 changed = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		void *tid = GSIZE_TO_POINTER(mt_row__number(row, MT_DIM_TID));
		union mt_label bytes = mt_row__label(row, MT_DIM_CHANGED);

		if (!mt_label__known(bytes))
			continue;
		changed |= bytes.number;
		bytes.number |= GPOINTER_TO_SIZE(g_hash_table_lookup(changed_by_others, tid));
		g_hash_table_insert(changed_by_others, tid, GSIZE_TO_POINTER(bytes.number));
	}
	mt_for_each(struct mt_row, row, line->rows) {
		void *tid = GSIZE_TO_POINTER(mt_row__number(row, MT_DIM_TID)), *others;

		if (mt_row__writes(row) ||
		    (g_hash_table_lookup_extended(changed_by_others, tid, NULL, &others) &&
		     changed & ~GPOINTER_TO_SIZE(others) & grain_of(line, row)))
			g_ptr_array_add(writes, row);
	}
	return writes;
}

/* The samples of @writer that are not of the reader's own thread. */
static double foreign_samples(const struct mt_row *writer, const GPtrArray *own_writes)
{
	double samples = writer->cell.samples;

	for (unsigned int i = 0; own_writes && i < own_writes->len; i++) {
		const struct mt_row *own = own_writes->pdata[i];

		if (mt_row__number(own, MT_DIM_SYM) == mt_row__number(writer, MT_DIM_SYM) &&
		    mt_row__number(own, MT_DIM_BYTE) == mt_row__number(writer, MT_DIM_BYTE))
			samples -= own->cell.samples;
	}
	return samples;
}

static bool waited(const struct mt_row *row, const void *unused)
{
	return mt_label__known(mt_row__label(row, MT_DIM_EVIDENCE));
}

static void add_line(struct pairs *pairs, const struct mt_line *line)
{
	g_autoptr(GPtrArray) writes = writes_of(line);
	g_autoptr(GPtrArray) waits = mt_rows__where(line->rows, waited, NULL);
	g_autoptr(MtTally) readers = mt_rows__group(waits, BY_WRITER | MT_DIM(TID) | MT_DIM(OWNER));
	g_autoptr(MtTally) writers = mt_rows__group(writes, BY_WRITER);
	g_autoptr(MtTally) by_thread = mt_rows__group(writes, BY_WRITER | MT_DIM(TID));
	g_autoptr(MtTally) threads = mt_tally__group(by_thread, MT_DIM(TID));
	g_autoptr(GHashTable) own_writes = mt_tally__members(by_thread, threads);
	unsigned int count = MIN(writers->rows->len, WRITERS_A_LINE);
	const char *data = mt_report__keep(pairs->report, mt_line__data(line));
	double events = mt_rows__sum(waits).events;

	mt_tally__sort(writers, NULL, NULL);
	mt_tally__sort(readers, NULL, NULL);
	mt_for_each_row(reader, readers) {
		const GPtrArray *own =
			g_hash_table_lookup(own_writes, mt_tally__find(threads, reader));
		double share = line->share * reader->cell.events / MAX(events, 1);
		double samples[WRITERS_A_LINE], all = 0;

		for (unsigned int i = 0; i < count; i++)
			all += samples[i] = foreign_samples(writers->rows->pdata[i], own);
		for (unsigned int i = 0; i < count; i++)
			if (samples[i])
				charge(pairs, line, data, writers->rows->pdata[i], reader,
				       share * samples[i] / all);
		if (!all)
			charge(pairs, line, data, NULL, reader, share);
	}
}

static int costliest_first(const void *a, const void *b)
{
	const struct pair *one = *(struct pair **)a, *other = *(struct pair **)b;

	return (one->share < other->share) - (one->share > other->share) ?:
		       (int)one->place - (int)other->place;
}

static void put_pair(struct mt_table *table, const struct pair *pair, const char *share_heading,
		     bool has_owners)
{
	mt_table__add_row(table);
	mt_put_text(table, "writer", NULL, pair->writer);
	mt_put_text(table, NULL, "writes in", pair->writer ?: "(not sampled)");
	mt_put_text(table, "reader", "hold up", pair->reader);
	mt_put_share(table, "share", share_heading, pair->share);
	mt_put_share(table, "false_share", "false sharing",
		     mt_share(pair->false_share, pair->share));
	mt_put_count(table, "lines", "lines", pair->lines);
	mt_put_text(table, "data", "data", pair->data);
	mt_put_text(table, "owner", has_owners ? "owner" : NULL, pair->owner);
}

void mt_contention__add_pairs(const struct mt_contention *contention, struct mt_report *report,
			      unsigned int top)
{
	g_autoptr(GHashTable) index = g_hash_table_new(hash_pair, pairs_equal);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	struct pairs pairs = { report, index, all };
	struct mt_table *table = mt_report__table(
		report, "pairs",
		"Whose writes hold up whom, estimated from how often each writer was sampled");
	bool has_owners = false;

	mt_for_each(struct mt_line, line, contention->lines)
		if (line->verdict.sharing == MT_SHARING_FALSE ||
		    line->verdict.sharing == MT_SHARING_TRUE)
			add_line(&pairs, line);
	g_ptr_array_sort(all, costliest_first);
	mt_for_each(struct pair, pair, all)
		has_owners |= pair->owner != ((struct pair *)all->pdata[0])->owner;
	for (unsigned int i = 0; i < MIN(all->len, top ?: G_MAXUINT); i++)
		put_pair(table, all->pdata[i], contention->by_watches ? "time" : "share",
			 has_owners);
}
