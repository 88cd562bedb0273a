// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include "view/known_answers.h"

#define START 0x10000

struct told {
	enum mt_op op;
	enum mt_level level;
	enum mt_snoop snoop;
	__u64 line, samples, kernel_stores;
};

/* What the timer measured of reads that take 100 ns, if anything. */
static const struct mt_wait *measured;

static bool passes(enum mt_source source, enum mt_known workload, struct told told)
{
	g_autoptr(MtReport) report = mt_report__new(NULL, "doctor");
	g_autoptr(MtTally) tally = mt_tally__new(&mt_known_answers_tally);
	union mt_label labels[MT_NR_DIMS] = {
		[MT_DIM_OP] = MT_LABEL(told.op),
		[MT_DIM_LEVEL] = MT_LABEL(told.level),
		[MT_DIM_SNOOP] = MT_LABEL(told.snoop),
		[MT_DIM_LINE] = MT_LABEL(told.line ?: START),
	};
	struct mt_known_answers answers;

	mt_cell__add(mt_tally__cell(tally, labels),
		     &(struct mt_cell){ told.samples ?: 1000, .events = 1000000 });
	labels[MT_DIM_OP] = MT_LABEL(MT_OP_STORE);
	labels[MT_DIM_LINE] = MT_LABEL(0xffff888000001000);
	mt_cell__add(mt_tally__cell(tally, labels),
		     &(struct mt_cell){ told.kernel_stores, .events = told.kernel_stores * 1000 });
	mt_known_answers__begin(&answers, report, source);
	mt_known_answers__check(
		&answers, &(struct mt_known_run){ workload, START, 4096, tally, measured, 100 });
	return mt_known_answers__end(&answers);
}

#define PASSES(source, workload, op, level, ...)        \
	passes(MT_SOURCE_##source, MT_KNOWN_##workload, \
	       (struct told){ MT_OP_##op, MT_LEVEL_##level, __VA_ARGS__ })

Test(known_answers, only_the_right_level_passes)
{
	cr_expect(PASSES(PEBS, FITS_L1, LOAD, L1));
	cr_expect(PASSES(IBS, FITS_L2, LOAD, L2));
	cr_expect(PASSES(SPE, BEYOND_L3, LOAD, DRAM));
	cr_expect(PASSES(COUNTERS, BEYOND_L3, UNKNOWN, L2_MISS));
	cr_expect_not(PASSES(PEBS, FITS_L1, LOAD, L2));
	cr_expect_not(PASSES(IBS, FITS_L2, LOAD, L1));
	cr_expect_not(PASSES(SPE, BEYOND_L3, LOAD, L3));
	cr_expect_not(PASSES(POWER, BEYOND_L3, LOAD, UNKNOWN));
}

Test(known_answers, a_shared_line_must_come_from_another_core)
{
	cr_expect(PASSES(PEBS, SHARED_LINE, LOAD, L3, MT_SNOOP_HITM));
	cr_expect(PASSES(SPE, SHARED_LINE, LOAD, L2, MT_SNOOP_PEER));
	cr_expect(PASSES(POWER, SHARED_LINE, LOAD, NODE_CACHE, MT_SNOOP_HIT));
	cr_expect_not(PASSES(POWER, SHARED_LINE, LOAD, L2, MT_SNOOP_HIT));
}

Test(known_answers, wrong_addresses_and_few_samples_fail)
{
	cr_expect_not(PASSES(PEBS, FITS_L1, LOAD, L1, .line = START + 4096));
	cr_expect_not(PASSES(PEBS, FITS_L1, LOAD, L1, .line = MT_UNKNOWN));
	cr_expect_not(PASSES(PEBS, FITS_L1, LOAD, L1, .samples = 10));
}

Test(known_answers, the_timer_must_find_time_at_memory)
{
	cr_expect(PASSES(TIMER, BEYOND_L3, LOAD, UNKNOWN));
	cr_expect_not(PASSES(TIMER, BEYOND_L3, NONE, NONE));
}

Test(known_answers, interrupts_neither_fail_a_source_nor_pass_it)
{
	cr_expect(PASSES(PEBS, BEYOND_L3, LOAD, DRAM, .kernel_stores = 5000));
	cr_expect_not(PASSES(PEBS, BEYOND_L3, LOAD, DRAM, .line = 0xffff888000002000));
}

Test(known_answers, the_timer_must_agree_with_the_workload_and_with_the_pmu)
{
	struct mt_wait wait = { .dram_share = 0.9, .latency_ns = 80 };

	measured = &wait;
	cr_expect(PASSES(PEBS, BEYOND_L3, LOAD, DRAM));
	wait.latency_ns = 130;
	cr_expect_not(PASSES(PEBS, BEYOND_L3, LOAD, DRAM));
	wait = (struct mt_wait){ .dram_share = 0.3, .latency_ns = 100 };
	cr_expect_not(PASSES(PEBS, BEYOND_L3, LOAD, DRAM));
	measured = NULL;
}
