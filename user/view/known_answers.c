// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/known_answers.h"
#include "view/rank.h"

#define MIN_SAMPLES 50
#define LEVEL(name) (1U << MT_LEVEL_##name)
#define IN_L1	    (LEVEL(L0) | LEVEL(L1))
/* A source that cannot see further may say only where the data was not. */
#define IN_L2 (LEVEL(L2) | LEVEL(L1_MISS))
#define IN_MEMORY                                                                           \
	(LEVEL(MSC) | LEVEL(DRAM) | LEVEL(REMOTE_DRAM) | LEVEL(PMEM) | LEVEL(REMOTE_PMEM) | \
	 LEVEL(CXL) | LEVEL(REMOTE_CXL) | LEVEL(L1_MISS) | LEVEL(L2_MISS) | LEVEL(L3_MISS))

enum measure {
	LOADS_IN_LEVELS,
	LOADS_FROM_A_PEER,
	TIME_AT_MEMORY,
	ADDRESSES_INSIDE,
};

const char *const mt_known_names[MT_NR_KNOWN] = { "fits L1", "fits L2", "far beyond L3",
						  "shared line", "stream" };

/* The bounds leave room for interrupts and neighbours, but not for a level taken for another. */
static const struct check {
	enum mt_known workload;
	unsigned int needs; /* enum mt_ability */
	const char *claim;
	double least;
	enum measure measure;
	unsigned int levels;
} checks[] = {
	{ MT_KNOWN_FITS_L1, MT_HAS_LEVEL, "loads served by L1", 0.8, LOADS_IN_LEVELS, IN_L1 },
	{ MT_KNOWN_FITS_L2, MT_HAS_LEVEL, "loads served by L2", 0.5, LOADS_IN_LEVELS, IN_L2 },
	{ MT_KNOWN_BEYOND_L3, MT_HAS_LEVEL, "loads served by memory", 0.5, LOADS_IN_LEVELS,
	  IN_MEMORY },
	{ MT_KNOWN_SHARED_LINE, MT_HAS_SNOOP, "loads from another core", 0.02, LOADS_FROM_A_PEER },
	{ MT_KNOWN_SHARED_LINE, MT_HAS_ESTIMATED_LEVELS, "loads that miss L1", 0.02,
	  LOADS_IN_LEVELS, ~(IN_L1 | LEVEL(UNKNOWN)) },
	{ MT_KNOWN_BEYOND_L3, MT_HAS_ACTIVITY, "time at memory instructions", 0.8, TIME_AT_MEMORY },
	{ MT_KNOWN_SHARED_LINE, MT_HAS_ACTIVITY, "time at memory instructions", 0.5,
	  TIME_AT_MEMORY },
	/* This one is for every workload. */
	{ MT_NR_KNOWN, MT_HAS_ADDRESS, "addresses in its memory", 0.8, ADDRESSES_INSIDE },
};

const struct mt_tally_spec mt_known_answers_tally = {
	.name = "verify",
	.dims = MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(SNOOP) | MT_DIM(LINE),
};

static bool is_from_a_peer(const struct mt_row *row)
{
	__u64 snoop = mt_row__number(row, MT_DIM_SNOOP), level = mt_row__number(row, MT_DIM_LEVEL);

	return snoop == MT_SNOOP_HITM || snoop == MT_SNOOP_PEER || snoop == MT_SNOOP_FWD ||
	       level == MT_LEVEL_NODE_CACHE || level == MT_LEVEL_REMOTE_CACHE;
}

/* A loop that waits for memory makes few accesses, so those of interrupts could outweigh them. */
static bool is_the_kernels(const struct mt_row *row)
{
	union mt_label line = mt_row__label(row, MT_DIM_LINE);

	return mt_label__known(line) && line.number >> 63;
}

/* Whether the row is among those that the check is about. */
static bool concerns(const struct check *check, const struct mt_row *row)
{
	__u64 op = mt_row__number(row, MT_DIM_OP);

	if (check->measure == TIME_AT_MEMORY)
		return true;
	if (is_the_kernels(row))
		return false;
	if (check->measure == ADDRESSES_INSIDE)
		return op != MT_OP_NONE;
	return op == MT_OP_LOAD || op == MT_OP_UNKNOWN;
}

static bool agrees(const struct check *check, const struct mt_known_run *run,
		   const struct mt_row *row)
{
	switch (check->measure) {
	case LOADS_IN_LEVELS:
		return check->levels >> mt_row__number(row, MT_DIM_LEVEL) & 1;
	case LOADS_FROM_A_PEER:
		return is_from_a_peer(row);
	case TIME_AT_MEMORY:
		return mt_row__is_access(row);
	default:
		return mt_row__number(row, MT_DIM_LINE) - run->start < run->size;
	}
}

void mt_known_answers__begin(struct mt_known_answers *answers, struct mt_report *report,
			     enum mt_source source)
{
	struct mt_table *table = mt_report__table(report, "verify", "Workloads with known answers");

	*answers = (struct mt_known_answers){ table, mt_source__info(source) };
}

static const char *judge(struct mt_known_answers *answers, const struct check *check,
			 const struct mt_known_run *run, __u64 samples, double share)
{
	/* Some cores hide an L1 or L2 hit from the timer altogether, and that is no fault. */
	bool may_be_hidden =
		answers->source.unit == MT_UNIT_NS && run->workload <= MT_KNOWN_FITS_L2;

	if (!run->tally || (samples < MIN_SAMPLES && may_be_hidden))
		return "skipped";
	if (samples >= MIN_SAMPLES && share >= check->least) {
		answers->passed++;
		return "pass";
	}
	answers->failed++;
	return samples < MIN_SAMPLES ? "too few samples" : "fail";
}

static double share_of(const struct check *check, const struct mt_known_run *run, __u64 *samples)
{
	__u64 events = 0, agreeing = 0;

	*samples = 0;
	for (unsigned int i = 0; run->tally && i < run->tally->rows->len; i++) {
		const struct mt_row *row = run->tally->rows->pdata[i];
		/*
		 * Periods do not compare across ops: a PEBS store's is thousands of times a load's.
		 */
		__u64 weight =
			check->measure == ADDRESSES_INSIDE ? row->cell.samples : row->cell.events;

		if (!concerns(check, row))
			continue;
		*samples += row->cell.samples;
		events += weight;
		agreeing += agrees(check, run, row) ? weight : 0;
	}
	return mt_share(agreeing, events);
}

static void put_check(struct mt_known_answers *answers, const struct mt_known_run *run,
		      const char *claim, __u64 samples, double share, double least,
		      const char *result)
{
	mt_table__add_row(answers->table);
	mt_put_text(answers->table, "workload", "workload", mt_known_names[run->workload]);
	mt_put_bytes(answers->table, "bytes", "size", run->size);
	mt_put_text(answers->table, "check", "check", claim);
	mt_put_count(answers->table, "samples", "samples", samples);
	mt_put_share(answers->table, "share", "found", share);
	mt_put_share(answers->table, "least", "least", least);
	mt_put_text(answers->table, "result", "result", result);
}

static void add_check(struct mt_known_answers *answers, const struct check *check,
		      const struct mt_known_run *run)
{
	__u64 samples;
	double share = share_of(check, run, &samples);

	put_check(answers, run, check->claim, run->tally ? samples : MT_UNKNOWN, share,
		  check->least, judge(answers, check, run, samples, share));
}

/* 1 if they are equal, and 0.75 if they are a quarter or @slack apart. */
static double agreement(double measured, double truth, double slack)
{
	double error = fabs(measured - truth) / fmax(truth, 4 * slack);

	return error > 1 ? 0 : 1 - error;
}

static void add_wait_check(struct mt_known_answers *answers, const struct mt_known_run *run,
			   const char *claim, double share, double least)
{
	*(share >= least ? &answers->passed : &answers->failed) += 1;
	put_check(answers, run, claim, run->wait->probes, share, least,
		  share >= least ? "pass" :
		  isnan(share)	 ? "too few samples" :
				   "fail");
}

static void check_waits(struct mt_known_answers *answers, const struct mt_known_run *run)
{
	static const struct check by_the_pmu = { .measure = LOADS_IN_LEVELS, .levels = IN_MEMORY };
	const struct mt_wait *wait = run->wait;
	__u64 samples;

	answers->has_waits = true;
	if (run->workload == MT_KNOWN_STREAM) {
		add_wait_check(answers, run, "traffic as it counts itself",
			       agreement(wait->bytes_per_s, run->bytes_per_s, 0), 0.75);
		return;
	}
	if (run->workload == MT_KNOWN_BEYOND_L3)
		add_wait_check(answers, run, "time waiting for DRAM", wait->dram_share, 0.8);
	else
		add_wait_check(answers, run, "time not waiting for DRAM", 1 - wait->dram_share,
			       0.95);
	add_wait_check(answers, run, "latency as it times itself",
		       agreement(wait->latency_ns, run->ns_a_line, 10), 0.75);
	/* A source that says only "missed L1" would put the middle workload in memory. */
	if (mt_source__has(&answers->source, MT_HAS_LEVEL) && run->workload != MT_KNOWN_FITS_L2)
		add_wait_check(answers, run, "DRAM by the timer as by the PMU",
			       1 - fabs(wait->dram_share - share_of(&by_the_pmu, run, &samples)),
			       0.5);
}

void mt_known_answers__check(struct mt_known_answers *answers, const struct mt_known_run *run)
{
	for (const struct check *check = checks; check < checks + G_N_ELEMENTS(checks); check++)
		if ((check->workload == run->workload || check->workload == MT_NR_KNOWN) &&
		    run->workload != MT_KNOWN_STREAM &&
		    mt_source__has(&answers->source, check->needs))
			add_check(answers, check, run);
	if (run->wait)
		check_waits(answers, run);
}

bool mt_known_answers__end(struct mt_known_answers *answers)
{
	struct mt_report *report = answers->table->report;
	const char *source = mt_source_names[answers->source.id];
	bool verified = answers->passed && !answers->failed;

	json_object_set_new(report->fields, "verified", json_boolean(verified));
	if (verified)
		mt_report__finding(report, "The %s source passed all %u checks that were made.",
				   source, answers->passed);
	else
		mt_report__finding(
			report,
			"The %s source failed %u of %u checks. Try again on a quiet machine; "
			"if it still fails, do not trust it here, and report this with "
			"memtrace doctor --dump.",
			source, answers->failed, answers->passed + answers->failed);
	if (answers->source.unit == MT_UNIT_NS && !answers->has_waits)
		mt_report__note(
			report,
			"The timer measures no waits here, so only its time and its addresses "
			"were checked.");
	return verified;
}
