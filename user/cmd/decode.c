// SPDX-License-Identifier: GPL-2.0
/* decode: what data_src words mean, as perf script -F data_src prints them. */
#include "arch/data_src.h"
#include "base/error.h"
#include "base/parse.h"
#include "cmd/command.h"
#include "cmd/sink.h"

static const char *const meanings[MT_NR_LEVELS] = {
	[MT_LEVEL_L0] = "the cache before L1",
	[MT_LEVEL_L1] = "first-level cache",
	[MT_LEVEL_LFB] = "L1 miss, already on its way",
	[MT_LEVEL_L2] = "second-level cache",
	[MT_LEVEL_L2_MHB] = "L2 miss, already on its way",
	[MT_LEVEL_L3] = "third-level cache",
	[MT_LEVEL_L4] = "fourth-level cache",
	[MT_LEVEL_MSC] = "memory-side cache",
	[MT_LEVEL_NODE_CACHE] = "a cache in this node",
	[MT_LEVEL_REMOTE_CACHE] = "a cache in another node",
	[MT_LEVEL_DRAM] = "this node's memory",
	[MT_LEVEL_REMOTE_DRAM] = "another node's memory",
	[MT_LEVEL_REMOTE] = "the other socket's caches or memory",
	[MT_LEVEL_PMEM] = "local persistent memory",
	[MT_LEVEL_REMOTE_PMEM] = "remote persistent memory",
	[MT_LEVEL_CXL] = "CXL memory at this node",
	[MT_LEVEL_REMOTE_CXL] = "CXL memory at another node",
	[MT_LEVEL_IO] = "a device",
	[MT_LEVEL_UNCACHED] = "memory that is never cached",
	[MT_LEVEL_L1_MISS] = "somewhere beyond L1",
	[MT_LEVEL_L2_MISS] = "somewhere beyond L2",
	[MT_LEVEL_L3_MISS] = "somewhere beyond L3",
	[MT_LEVEL_UNKNOWN] = "level not reported",
	[MT_LEVEL_NONE] = "no memory access",
};

static int add_word(struct mt_table *table, const char *text)
{
	const char *digits = g_ascii_strncasecmp(text, "0x", 2) ? text : text + 2;
	struct mt_access access;
	guint64 word;

	if (!g_ascii_string_to_unsigned(digits, 16, 0, G_MAXUINT64, &word, NULL))
		return mt_fail(MT_EXIT_USAGE,
			       "'%s' is not a data_src word; give up to 16 hex digits, as in "
			       "0x10268100142",
			       text);
	access = mt_data_src__decode(word, NULL);
	mt_table__add_row(table);
	/* As text, since a number with every bit set would mean "unknown". */
	mt_put_text_as(table, "word", "word", MT_TYPE_ADDRESS,
		       mt_report__printf(table->report, "0x%llx", (__u64)word));
	mt_put_text(table, "op", "op", mt_op_names[access.op]);
	mt_put_text(table, "level", "level", mt_level_names[access.level]);
	mt_put_text(table, "snoop", "snoop", mt_snoop_names[access.snoop]);
	mt_put_text(table, "tlb", "tlb", mt_tlb_names[access.tlb]);
	mt_put_text(table, "lock", "lock", mt_lock_names[access.lock]);
	mt_put_text(table, "blocked", NULL, mt_blocked_names[access.blocked]);
	mt_put_text(table, NULL, "blocked on",
		    access.blocked == MT_BLOCKED_UNKNOWN ? NULL : mt_blocked_names[access.blocked]);
	mt_put_id(table, "memory-region", "memory region", access.memory_region);
	mt_put_text(table, NULL, "served from", meanings[access.level]);
	return 0;
}

static int add_words(struct mt_table *table, const GPtrArray *operands)
{
	mt_for_each(char, operand, operands) {
		g_auto(GStrv) words = mt_parse__words(operand);

		for (char **word = words; *word; word++) {
			int err = add_word(table, *word);

			if (err)
				return err;
		}
	}
	if (!mt_table__rows(table))
		return mt_fail(MT_EXIT_USAGE,
			       "decode needs a data_src word; try memtrace decode 0x10268100142");
	return 0;
}

static int run_decode(const struct mt_options *options)
{
	g_autoptr(MtReport) report = mt_report__new(NULL, "decode");
	struct mt_table *table = mt_report__table(report, "rows", "");
	g_auto(MtSink) sink = {};
	int err = add_words(table, options->operands);

	if (err)
		return err;
	return mt_sink__open(&sink, options) ?: mt_sink__print(&sink, report);
}

const struct mt_command mt_command_decode = {
	.name = "decode",
	.operands = "WORD...",
	.purpose = "Explain data_src words",
	.takes = MT_TAKES_OUTPUT,
	.run = run_decode,
};
