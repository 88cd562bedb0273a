// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "terms.h"
#include "view/lines/verdict.h"
#include "view/rows.h"

/* Bytes with less than this share of a line's use do not decide its verdict. */
#define MINOR_SHARE 0.01
/* The share of the evidence that padding must be able to remove. */
#define WORTH_PADDING 0.5

struct use {
	double samples, writes, stores;
	unsigned int threads;
};

/* Of one thread, or of all. */
struct usage {
	struct use at[MT_MAX_LINE_SIZE], sum;
};

struct line {
	GPtrArray *rows; /* those with a thread, thread by thread */
	unsigned char unit[MT_MAX_LINE_SIZE];
	unsigned int lock_bytes[MT_MAX_LINE_SIZE]; /* of the lock that a byte is in, or 0 */
	struct usage all;
	bool presumes_writes;
	double telling; /* so many samples are not missed by chance */
};

bool mt_row__writes(const struct mt_row *row)
{
	return mt_row__number(row, MT_DIM_OP) == MT_OP_STORE ||
	       mt_row__number(row, MT_DIM_LOCK) == MT_LOCK_LOCKED;
}

unsigned int mt_access_end(const bool *sampled, unsigned int offset)
{
	unsigned int end = offset + 1, size = (offset | 8) & -(offset | 8);

	while (end < offset + size && !sampled[end])
		end++;
	return end;
}

static bool is_in_c_library(const struct mt_row *row)
{
	static const char *const libraries[] = { "libc.so", "libc-2", "libpthread", "ld-musl" };
	const char *path = mt_row__text(row, MT_DIM_DSO) ?: "", *slash = strrchr(path, '/');

	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (g_str_has_prefix(slash ? slash + 1 : path, libraries[i]))
			return true;
	return strstr(mt_row__text(row, MT_DIM_SYM) ?: "", "pthread_");
}

/* How far past its first atomic word the C library reads the lock of that function. */
static int lock_bytes_of(const char *function)
{
	if (strstr(function, "pthread_spin_"))
		return 4;
	return strstr(function, "sem_") ? 16 : 40;
}

/* A lock has members that are only read, but nobody can pad it inside: it is one unit. */
static void find_units(struct line *line)
{
	bool by_library[MT_MAX_LINE_SIZE] = {};
	int reach[MT_MAX_LINE_SIZE] = {}, start = 0, end = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		unsigned int offset = mt_row__number(row, MT_DIM_BYTE);
		const char *function = mt_row__text(row, MT_DIM_SYM) ?: "";

		if (!is_in_c_library(row))
			continue;
		by_library[offset] = true;
		if (mt_row__number(row, MT_DIM_LOCK) == MT_LOCK_LOCKED ||
		    strstr(function, "pthread_"))
			reach[offset] = MAX(reach[offset], lock_bytes_of(function));
	}
	for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++) {
		if (reach[offset] && offset >= end) {
			start = offset;
			end = start + reach[offset];
		}
		line->lock_bytes[offset] = by_library[offset] && offset < end ? end - start : 0;
		line->unit[offset] = line->lock_bytes[offset] ? start : offset;
	}
}

static void add_use(struct use *sum, const struct use *more)
{
	sum->samples += more->samples;
	sum->writes += more->writes;
	sum->stores += more->stores;
	sum->threads += more->threads;
}

/* Adds up the thread whose rows begin at *@next, and moves on. False after the last. */
static bool next_thread(const struct line *line, unsigned int *next, struct usage *own)
{
	void **rows = line->rows->pdata;
	unsigned int first = *next;

	*own = (struct usage){ .sum.threads = 1 };
	for (; *next < line->rows->len &&
	       mt_row__number(rows[*next], MT_DIM_TID) == mt_row__number(rows[first], MT_DIM_TID);
	     ++*next) {
		const struct mt_row *row = rows[*next];
		struct use *at = &own->at[line->unit[mt_row__number(row, MT_DIM_BYTE)]];
		struct use use = { row->cell.samples };

		use.writes = line->presumes_writes || mt_row__writes(row) ? use.samples : 0;
		use.stores = mt_row__number(row, MT_DIM_OP) == MT_OP_STORE ? use.samples : 0;
		add_use(&own->sum, &use);
		add_use(at, &use);
		at->threads = 1;
	}
	return *next > first;
}

static void survey(struct line *line, const GPtrArray *rows)
{
	unsigned int next = 0, offsets = 0;
	struct usage own;

	line->rows = g_ptr_array_new();
	line->presumes_writes = true;
	mt_for_each(struct mt_row, row, rows) {
		if (!mt_label__known(mt_row__label(row, MT_DIM_TID)) || !row->cell.samples)
			continue;
		g_ptr_array_add(line->rows, row);
		line->presumes_writes &= !mt_row__writes(row);
	}
	mt_rows__sort_by(line->rows, MT_DIM_TID);
	find_units(line);
	while (next_thread(line, &next, &own)) {
		add_use(&line->all.sum, &own.sum);
		for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++)
			add_use(&line->all.at[offset], &own.at[offset]);
	}
	for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++)
		offsets += !!line->all.at[offset].threads;
	/* Each thread has a chance to miss each offset. */
	line->telling = 4 + log(MAX(offsets * line->all.sum.threads, 1));
}

/* The offset with the most writes or samples, other than @except; -1 if there is none. */
static int busiest(const struct usage *usage, bool by_writes, int except, unsigned int threads)
{
	double most = 0;
	int found = -1;

	for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++) {
		const struct use *use = &usage->at[offset];
		double amount = by_writes ? use->writes : use->samples;

		if (offset != except && amount > most && use->threads >= threads) {
			most = amount;
			found = offset;
		}
	}
	return found;
}

/* Two offsets that would be better off apart. */
struct pair {
	int written, victim;
	double strength;
};

static void prefer(struct pair *best, struct pair pair)
{
	if (pair.strength > best->strength && pair.written >= 0 && pair.victim >= 0)
		*best = pair;
}

/* Whether there are far fewer samples than there would be if all used the line alike. */
static bool lacks(const struct line *line, double seen, double expected)
{
	return expected >= line->telling && seen <= expected / 20;
}

/* Of the offsets that a thread uses much, the one that is most its own. */
static int least_shared(const struct line *line, const struct usage *own)
{
	double most = 0;
	int found = -1;

	for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++) {
		double samples = own->at[offset].samples;
		double score =
			samples ? samples * pow(samples / line->all.at[offset].samples, 2) : 0;

		if (score > most) {
			most = score;
			found = offset;
		}
	}
	return found;
}

/* The thread has no use for bytes that others write. */
static void look_for_bystander(const struct line *line, const struct usage *own, struct pair *best)
{
	const struct use *sum = &line->all.sum;
	int victim = least_shared(line, own);

	if (own->sum.samples * sum->threads < MINOR_SHARE * sum->samples)
		return;
	for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++) {
		const struct use *all = &line->all.at[offset];
		double expected = own->sum.samples * all->samples / sum->samples;

		if (offset != victim &&
		    all->writes - own->at[offset].writes > MINOR_SHARE * sum->writes &&
		    lacks(line, own->at[offset].samples, expected))
			prefer(best, (struct pair){ offset, victim, expected });
	}
}

/* These writers leave bytes alone that others use. Only stores tell: loads are sampled apart. */
static void look_for_unwritten(const struct line *line, const struct usage *own, struct pair *best)
{
	const struct use *sum = &line->all.sum;

	if (own->sum.stores * sum->threads < MINOR_SHARE * sum->stores)
		return;
	for (int offset = 0; offset < MT_MAX_LINE_SIZE; offset++) {
		const struct use *all = &line->all.at[offset];
		double expected = own->sum.stores * all->samples / sum->samples;

		if (all->threads > 1 && all->samples > MINOR_SHARE * (sum->samples - sum->stores) &&
		    lacks(line, own->at[offset].writes, expected))
			prefer(best,
			       (struct pair){ busiest(own, true, offset, 1), offset, expected });
	}
}

/* For a line in which each byte that is written has one user. */
static struct pair pair_of_sole_users(const struct line *line)
{
	struct pair best = {};
	int written = busiest(&line->all, true, -1, 1);
	unsigned int next = 0;
	struct usage own;

	while (next_thread(line, &next, &own))
		if (!own.at[written].threads)
			prefer(&best, (struct pair){ written, busiest(&own, false, -1, 1),
						     own.sum.samples });
	return best;
}

static struct pair pair_to_part(const struct line *line)
{
	struct pair private = {}, unwritten = {};
	unsigned int next = 0;
	struct usage own;

	while (next_thread(line, &next, &own)) {
		look_for_bystander(line, &own, &private);
		look_for_unwritten(line, &own, &unwritten);
	}
	look_for_unwritten(line, &line->all, &unwritten);
	return private.strength ? private : unwritten;
}

/* Those who wait at bytes that several threads use and write would wait after padding too. */
static double share_of_bystanders(const struct line *line, int victim)
{
	double all = 0, bystanders = 0;

	mt_for_each(struct mt_row, row, line->rows) {
		int offset = line->unit[mt_row__number(row, MT_DIM_BYTE)];
		const struct use *use = &line->all.at[offset];

		if (!mt_label__known(mt_row__label(row, MT_DIM_EVIDENCE)))
			continue;
		all += row->cell.samples;
		if (offset == victim || use->threads < 2 || !use->writes || line->presumes_writes)
			bystanders += row->cell.samples;
	}
	return all ? bystanders / all : 1;
}

struct mt_verdict mt_verdict__of_snoops(const GPtrArray *rows, bool proves_write, bool sees_stores)
{
	struct mt_verdict verdict = { .shared = -1 };
	struct line line = {};
	struct pair pair = {};

	survey(&line, rows);
	memcpy(verdict.unit, line.unit, sizeof(line.unit));
	verdict.threads = line.all.sum.threads;
	verdict.saw_writes = !line.presumes_writes;
	if (verdict.threads > 1 && (verdict.saw_writes || proves_write)) {
		verdict.shared = busiest(&line.all, true, -1, 2);
		pair = verdict.shared < 0 ? pair_of_sole_users(&line) : pair_to_part(&line);
	}
	verdict.false_share = pair.strength > 0 ? share_of_bystanders(&line, pair.victim) : 0;
	g_ptr_array_unref(line.rows);

	verdict.written = pair.written;
	verdict.victim = pair.victim;
	if (verdict.false_share >= WORTH_PADDING)
		verdict.sharing = MT_SHARING_FALSE;
	else if (verdict.threads > 1 && (verdict.saw_writes || (proves_write && !sees_stores)))
		verdict.sharing = MT_SHARING_TRUE;
	else if (verdict.threads > 1)
		verdict.sharing = MT_SHARING_READ;
	return verdict;
}

static bool own_bytes_changed(const struct line *line, const struct mt_row *row,
			      const bool *sampled, unsigned int grain)
{
	unsigned int start = mt_row__number(row, MT_DIM_BYTE), end = mt_access_end(sampled, start);

	if (line->lock_bytes[start]) {
		start = line->unit[start];
		end = start + line->lock_bytes[start];
	}
	for (unsigned int byte = start; byte < end && byte / grain < 64; byte++)
		if (mt_row__number(row, MT_DIM_CHANGED) >> byte / grain & 1)
			return true;
	return false;
}

/* Where the access begins that covers @byte, if one was sampled. */
static unsigned int start_of_access(const bool *sampled, unsigned int byte)
{
	for (unsigned int start = byte & ~7U; start < byte; start++)
		if (sampled[start] && mt_access_end(sampled, start) > byte)
			return start;
	return byte;
}

/* Padding helps a thread whose own bytes stood still while others in the line changed. */
struct mt_verdict mt_verdict__of_watches(const GPtrArray *rows, unsigned int line_size)
{
	struct usage shared = {}, disturbed = {};
	unsigned int grain = mt_watch_grain(line_size), culprit[MT_MAX_LINE_SIZE] = {};
	bool sampled[MT_MAX_LINE_SIZE] = {};
	double heaviest[MT_MAX_LINE_SIZE] = {};
	struct mt_verdict verdict = { .sharing = MT_SHARING_TRUE, .saw_writes = true };
	struct line line = {};
	double unseen = 0;

	survey(&line, rows);
	memcpy(verdict.unit, line.unit, sizeof(line.unit));
	verdict.threads = line.all.sum.threads;
	g_ptr_array_unref(line.rows);
	mt_for_each(struct mt_row, row, rows)
		sampled[mt_row__number(row, MT_DIM_BYTE)] = true;
	mt_for_each(struct mt_row, row, rows) {
		__u64 changed = mt_row__number(row, MT_DIM_CHANGED);
		unsigned int offset = line.unit[mt_row__number(row, MT_DIM_BYTE)];
		struct usage *kind =
			own_bytes_changed(&line, row, sampled, grain) ? &shared : &disturbed;
		struct use use = { row->cell.samples };

		if (!changed && mt_row__number(row, MT_DIM_EVIDENCE) == MT_EVIDENCE_TIMER)
			unseen += use.samples;
		if (!changed || changed >= MT_OTHER)
			continue;
		add_use(&kind->at[offset], &use);
		add_use(&kind->sum, &use);
		if (kind == &disturbed && use.samples > heaviest[offset]) {
			heaviest[offset] = use.samples;
			culprit[offset] =
				start_of_access(sampled, __builtin_ctzll(changed) * grain);
		}
	}
	/* Writes that change nothing leave only the offsets that were sampled to go by. */
	if (unseen > disturbed.sum.samples + shared.sum.samples)
		return mt_verdict__of_snoops(rows, true, false);
	verdict.shared = busiest(&shared, false, -1, 0);
	verdict.false_share =
		disturbed.sum.samples / MAX(disturbed.sum.samples + shared.sum.samples, 1);
	if (verdict.false_share >= WORTH_PADDING) {
		verdict.sharing = MT_SHARING_FALSE;
		verdict.victim = busiest(&disturbed, false, -1, 0);
		verdict.written = culprit[verdict.victim];
	}
	return verdict;
}
