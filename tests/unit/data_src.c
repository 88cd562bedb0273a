// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include <glib.h>
#include "arch/data_src.h"

/* A word, and its op, level, snoop, TLB and lock. */
struct reading {
	__u64 word;
	const char *meaning;
};

static void expect_one(__u64 word, const struct mt_event *event, const char *meaning)
{
	struct mt_access a = mt_data_src__decode(word, event);
	g_autofree char *got =
		g_strjoin(" ", mt_op_names[a.op], mt_level_names[a.level], mt_snoop_names[a.snoop],
			  mt_tlb_names[a.tlb], mt_lock_names[a.lock], NULL);

	/* Unknown at the end goes without saying. */
	while (g_str_has_suffix(got, " unknown") && strlen(got) > strlen(meaning))
		got[strlen(got) - strlen(" unknown")] = '\0';
	cr_expect_str_eq(got, meaning, "%#llx is \"%s\", not \"%s\"", word, got, meaning);
}

/* Each word must read the same with its source's event and with none. */
static void expect_all(enum mt_source source, const struct reading *readings)
{
	for (; readings->meaning; readings++) {
		expect_one(readings->word,
			   &(struct mt_event){ .source = source, .op = MT_OP_UNKNOWN },
			   readings->meaning);
		expect_one(readings->word, NULL, readings->meaning);
	}
}

Test(data_src, intel_loads)
{
	static const struct reading readings[] = {
		{ 0x10668080082, "load L3-miss unknown hit" },
		{ 0x10268100142, "load L1 none hit" },
		{ 0x11868100242, "load LFB none hit" },
		{ 0x10468100442, "load L2 none hit" },
		{ 0x10668100842, "load L3 none hit" },
		{ 0x10668400842, "load L3 miss hit" },
		{ 0x10668200842, "load L3 hit hit" },
		{ 0x10668800842, "load L3 hitm hit" },
		{ 0x14668000842, "load L3 fwd hit" },
		{ 0x12668208042, "load remote-cache hit hit" },
		{ 0x12668808042, "load remote-cache hitm hit" },
		{ 0x11a68201042, "load DRAM hit hit" },
		{ 0x11a68501042, "load DRAM miss hit" },
		{ 0x11a68101042, "load DRAM none hit" },
		{ 0x12668202042, "load remote-DRAM hit hit" },
		{ 0x13a68502042, "load remote-DRAM miss hit" },
		{ 0x13a68100042, "load remote-DRAM none hit" },
		{ 0x10868200042, "load L4 hit hit" },
		{ 0x12868200042, "load remote-cache hit hit" },
		{ 0x11c68200042, "load PMEM hit hit" },
		{ 0x13c68200042, "load remote-PMEM hit hit" },
		{ 0x17668000042, "load remote-cache fwd hit" },
		{ 0x13668800042, "load remote-cache hitm hit" },
		{ 0x17a68000042, "load remote-cache fwd hit" },
		{ 0x13a68800042, "load remote-cache hitm hit" },
		{ 0x11e68120042, "load IO none hit" },
		{ 0x11e68140042, "load uncached none hit" },
		{ 0x10a68100042, "load L2-MHB none hit" },
		{ 0x10c68100042, "load MSC none hit" },
		{ 0x10668800882, "load L3-miss hitm hit" },
		{ 0x11e68080002, "load unknown unknown hit" },
		{ 0x10e68100042, "load L0 none hit" },
		{ 0x10468800442, "load L2 hitm hit" },
		{ 0x1c11a68100042, "load IO none hit" },
		{ 0x2011a68100042, "load DRAM none hit" },
		{ 0x1010668800842, "load IO hitm hit" },
		{ 0x1410668800842, "load node-cache hitm hit" },
		{ 0x1814668200842, "load node-cache fwd hit" },
		{ 0x1412668808842, "load remote-cache hitm hit" },
		{ 0x810668080842, "load L3 unknown hit" },
		{ 0x2411a68101042, "load DRAM none hit" },
		{ 0x20268100142, "load L1 none hit" },
		{ 0x40268100142, "load L1 none hit" },
		{},
	};

	expect_all(MT_SOURCE_PEBS, readings);
}

Test(data_src, intel_tlb_misses_and_locks)
{
	static const struct reading readings[] = {
		{ 0x1026a100142, "load L1 none hit locked" },
		{ 0x10650100842, "load L3 none miss" },
		{ 0x11a50201042, "load DRAM hit miss" },
		{ 0x10250100142, "load L1 none miss" },
		{ 0x10252100142, "load L1 none miss locked" },
		{ 0x11850100242, "load LFB none miss" },
		{ 0x10650800842, "load L3 hitm miss" },
		{ 0x10450100442, "load L2 none miss" },
		{ 0x1066a200842, "load L3 hit hit locked" },
		{ 0x10650400842, "load L3 miss miss" },
		{ 0x1066a800842, "load L3 hitm hit locked" },
		{ 0x1066a400842, "load L3 miss hit locked" },
		{},
	};

	expect_all(MT_SOURCE_PEBS, readings);
}

Test(data_src, intel_stores_and_data_la)
{
	static const struct reading readings[] = {
		{ 0x48080144, "store L1 unknown hit" },
		{ 0x48080184, "store L1-miss unknown hit" },
		{ 0x5080144, "store L1" },
		{ 0x5080184, "store L1-miss" },
		{ 0x5080022, "load unknown" },
		{ 0x1e05080144, "store L1" },
		{ 0x1e05080184, "store L1-miss" },
		{ 0x1e05080022, "load unknown" },
		{ 0x10268100144, "store L1 none hit" },
		{ 0x10668080084, "store L3-miss unknown hit" },
		{},
	};

	expect_all(MT_SOURCE_PEBS, readings);
}

Test(data_src, intel_before_level_numbers)
{
	static const struct reading readings[] = {
		{ 0x68100142, "load L1 none hit" },
		{ 0x68100242, "load LFB none hit" },
		{ 0x68100442, "load L2 none hit" },
		{ 0x68208042, "load remote-cache hit hit" },
		{ 0x50808042, "load remote-cache hitm miss" },
		{ 0x5208042, "load remote-cache hit" },
		{ 0x68202042, "load remote-DRAM hit hit" },
		{ 0x68080882, "load L3-miss unknown hit" },
		{},
	};

	expect_all(MT_SOURCE_PEBS, readings);
}

Test(data_src, amd_on_new_kernels)
{
	static const struct reading readings[] = {
		{ 0x229080142, "load L1 unknown hit" },
		{ 0x429080442, "load L2 unknown hit" },
		{ 0x229080144, "store L1 unknown hit" },
		{ 0x429080444, "store L2 unknown hit" },
		{ 0x205080142, "load L1" },
		{ 0x205080144, "store L1" },
		{ 0x22a080142, "load L1 unknown hit locked" },
		{ 0x1829080242, "load LFB unknown hit" },
		{ 0x10290c0042, "load uncached unknown hit" },
		{ 0x81629088842, "load node-cache unknown hit" },
		{ 0x81629808842, "load node-cache hitm hit" },
		{ 0x81649808842, "load node-cache hitm hit" },
		{ 0x629080842, "load L3 unknown hit" },
		{ 0x83629088042, "load node-cache unknown hit" },
		{ 0x83629808042, "load node-cache hitm hit" },
		{ 0x103629090042, "load remote-cache unknown hit" },
		{ 0x1a29081042, "load DRAM unknown hit" },
		{ 0x1a49081042, "load DRAM unknown hit" },
		{ 0x1a51081042, "load DRAM unknown miss" },
		{ 0x103a29082042, "load remote-DRAM unknown hit" },
		{ 0x1c29080002, "load PMEM unknown hit" },
		{ 0x103c29080002, "load remote-PMEM unknown hit" },
		{ 0x1229080002, "load CXL unknown hit" },
		{ 0x103229080002, "load remote-CXL unknown hit" },
		{ 0x14290a0042, "load IO unknown hit" },
		{ 0x1e05080021, "none none" },
		{},
	};

	expect_all(MT_SOURCE_IBS, readings);
}

Test(data_src, amd_on_6_1)
{
	static const struct reading readings[] = {
		{ 0x29080142, "load L1 unknown hit" },
		{ 0x29080442, "load L2 unknown hit" },
		{ 0x29080242, "load LFB unknown hit" },
		{ 0x290c0042, "load uncached unknown hit" },
		{ 0x29088842, "load node-cache unknown hit" },
		{ 0x52808842, "load node-cache hitm miss locked" },
		{ 0x29080842, "load L3 unknown hit" },
		{ 0x29088042, "load node-cache unknown hit" },
		{ 0x49808042, "load node-cache hitm hit" },
		{ 0x51808042, "load node-cache hitm miss" },
		{ 0x5088042, "load node-cache" },
		{ 0x29090042, "load remote-cache unknown hit" },
		{ 0x29081042, "load DRAM unknown hit" },
		{ 0x29082042, "load remote-DRAM unknown hit" },
		{ 0x14290a0002, "load IO unknown hit" },
		{ 0x5080021, "none none" },
		{},
	};

	expect_all(MT_SOURCE_IBS, readings);
}

Test(data_src, an_access_to_which_ibs_gives_no_level_missed_l2)
{
	struct mt_event ibs = { .source = MT_SOURCE_IBS, .op = MT_OP_UNKNOWN };

	expect_one(0x1e29080022, &ibs, "load L2-miss unknown hit");
	expect_one(0x1e29080024, &ibs, "store L2-miss unknown hit");
	expect_one(0x29080024, &ibs, "store L2-miss unknown hit");
	expect_one(0x1e29080024, NULL, "store unknown unknown hit");
	ibs.traits = MT_TRAIT_PREFETCHES_LACK_L2;
	expect_one(0x1e29080022, &ibs, "load L1-miss unknown hit");
	expect_one(0x1e29080024, &ibs, "store L2-miss unknown hit");
}

Test(data_src, blocked_loads_and_memory_regions)
{
	cr_expect_eq(mt_data_src__decode(0x10268100142, NULL).blocked, MT_BLOCKED_UNKNOWN);
	cr_expect_eq(mt_data_src__decode(0x20268100142, NULL).blocked, MT_BLOCKED_DATA);
	cr_expect_eq(mt_data_src__decode(0x40268100142, NULL).blocked, MT_BLOCKED_ADDRESS);
	cr_expect_eq(mt_data_src__decode(0x60268100142, NULL).blocked, MT_BLOCKED_BOTH);
	cr_expect_eq(mt_data_src__decode(0x2011a68101042, NULL).memory_region, 0);
	cr_expect_eq(mt_data_src__decode(0x2411a68101042, NULL).memory_region, 1);
	cr_expect_eq(mt_data_src__decode(0x1c11a68100042, NULL).memory_region, -1);
}

Test(data_src, power)
{
	static const struct reading readings[] = {
		{ 0x200200142, "load L1 hit" },
		{ 0x200200144, "store L1 hit" },
		{ 0x400200442, "load L2 hit" },
		{ 0x400800442, "load L2 hitm" },
		{ 0x600200842, "load L3 hit" },
		{ 0x82400200442, "load node-cache hit" },
		{ 0x82600200842, "load node-cache hit" },
		{ 0x201042, "load DRAM hit" },
		{ 0x202042, "load remote-DRAM hit" },
		{ 0x204042, "load remote-DRAM hit" },
		{ 0x210042, "load remote-cache hit" },
		{ 0x1a00201042, "load DRAM hit" },
		{ 0x183a00202042, "load remote-DRAM hit" },
		{ 0x203a00204042, "load remote-DRAM hit" },
		{ 0x183600208042, "load remote-cache hit" },
		{ 0x203600210042, "load remote-cache hit" },
		{ 0x1c00200042, "load PMEM hit" },
		{ 0x3c00200042, "load remote-PMEM hit" },
		{ 0x182, "load L1-miss" },
		{ 0x1e05080023, "load unknown" },
		{ 0x5080023, "load unknown" },
		{ 0x200002, "load unknown hit" },
		{ 0x0, "none none" },
		{},
	};

	expect_all(MT_SOURCE_POWER, readings);
}

Test(data_src, arm_spe)
{
	static const struct reading readings[] = {
		{ 0x288100142, "load L1 none hit" },
		{ 0x488100442, "load L2 none hit" },
		{ 0x8488000442, "load L2 peer hit" },
		{ 0x8688000842, "load L3 peer hit" },
		{ 0x8688008042, "load L3 peer hit" },
		{ 0x688200842, "load L3 hit hit" },
		{ 0xbe88000022, "load remote unknown hit" },
		{ 0xbe88080022, "load remote unknown hit" },
		{ 0xbe88800022, "load remote-cache hitm hit" },
		{ 0x2088000882, "load remote unknown hit" },
		{ 0x3a88101042, "load remote-DRAM none hit" },
		{ 0x8488800442, "load L2 hitm hit" },
		{ 0x1888080242, "load LFB unknown hit" },
		{ 0xb688008002, "load remote-cache peer hit" },
		{ 0x1a88101042, "load DRAM none hit" },
		{ 0x1a90101042, "load DRAM none miss" },
		{ 0x1e88080024, "store unknown unknown hit" },
		{ 0x88000842, "load L3 unknown hit" },
		{ 0x88008842, "load remote-cache unknown hit" },
		{ 0x88000882, "load L3-miss unknown hit" },
		{ 0x88008882, "load L3-miss unknown hit" },
		{ 0x88000142, "load L1 unknown hit" },
		{ 0x88000182, "load L1-miss unknown hit" },
		{ 0x488000482, "load L2-miss unknown hit" },
		{},
	};

	expect_all(MT_SOURCE_SPE, readings);
}

Test(data_src, the_source_says_what_no_op_means)
{
	for (int source = 0; source < MT_NR_SOURCES; source++) {
		struct mt_event event = { .source = source, .op = MT_OP_UNKNOWN };
		bool any_instruction = source == MT_SOURCE_IBS || source == MT_SOURCE_TIMER ||
				       source == MT_SOURCE_POWER || source == MT_SOURCE_SPE;

		expect_one(0x1e05080021, &event, any_instruction ? "none none" : "unknown unknown");
		expect_one(0, &event, any_instruction ? "none none" : "unknown unknown");
	}
	expect_one(0x10268100141, NULL, "unknown L1 none hit");
}

Test(data_src, a_fixed_op_wins_but_makes_no_access_of_nothing)
{
	struct mt_event stores = { .source = MT_SOURCE_PEBS, .op = MT_OP_STORE };

	expect_one(0x10268100142, &stores, "store L1 none hit");
	expect_one(0x1e05080021, &stores, "store unknown");
	stores.source = MT_SOURCE_POWER;
	expect_one(0, &stores, "none none");
}

Test(data_src, rarer_ops)
{
	expect_one(0x6, NULL, "store unknown");
	expect_one(0x8, NULL, "prefetch unknown");
	expect_one(0x10, NULL, "exec unknown");
}

Test(data_src, any_word_has_names_and_none_goes_with_none)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 100000; i++) {
		__u64 word = (__u64)g_rand_int(random) << 32 | g_rand_int(random);
		struct mt_event event = { .source = i % MT_NR_SOURCES, .op = MT_OP_UNKNOWN };
		struct mt_access a = mt_data_src__decode(word, i % 3 ? &event : NULL);

		if (a.level >= MT_NR_LEVELS || (a.op == MT_OP_NONE) != (a.level == MT_LEVEL_NONE))
			cr_assert_fail("%#llx", word);
	}
}
