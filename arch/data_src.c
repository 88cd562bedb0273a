// SPDX-License-Identifier: GPL-2.0
/*
 * A word names its level twice: as a number, and as the bits that older kernels use. Drivers fill
 * either or both. The constants are our own, because installed headers lack the newer ones.
 */
#include <stdbool.h>
#include <stddef.h>
#include "data_src.h"

enum {
	OP_LOAD = 0x2,
	OP_STORE = 0x4,
	OP_PREFETCH = 0x8,
	OP_EXEC = 0x10
};

enum {
	OLD_HIT = 0x2,
	OLD_MISS = 0x4,
	OLD_L1 = 0x8,
	OLD_LFB = 0x10,
	OLD_L2 = 0x20,
	OLD_L3 = 0x40,
	OLD_RAM = 0x80,
	OLD_REMOTE_RAM = 0x100 | 0x200,
	OLD_CACHE_1_HOP = 0x400,
	OLD_CACHE_2_HOPS = 0x800,
	OLD_IO = 0x1000,
	OLD_UNCACHED = 0x2000,
};

enum {
	SNOOP_NA = 0x1,
	SNOOP_NONE = 0x2,
	SNOOP_HIT = 0x4,
	SNOOP_MISS = 0x8,
	SNOOP_HITM = 0x10
};
enum {
	SNOOPX_FWD = 0x1,
	SNOOPX_PEER = 0x2
};
enum {
	LOCK_NA = 0x1,
	LOCK_LOCKED = 0x2
};
enum {
	TLB_HIT = 0x2,
	TLB_MISS = 0x4,
	TLB_L1 = 0x8,
	TLB_L2 = 0x10,
	TLB_WALKER = 0x20
};
enum {
	HOPS_SAME_NODE = 1,
	HOPS_OTHER_NODE = 2,
	HOPS_OTHER_BOARD = 4
};
enum {
	BLOCKED_DATA = 0x2,
	BLOCKED_ADDRESS = 0x4
};
enum {
	REGION_IO_AGENT = 4,
	REGION_OTHER_SHARED_CACHE = 5,
	REGION_OTHER_PRIVATE_CACHE = 6,
	REGION_MMIO = 7,
	REGION_FIRST_MEMORY = 8,
	REGION_LAST_MEMORY = 15,
};

struct fields {
	unsigned int op, old, snoop, lock, tlb, number, remote, snoopx, blocked, hops, region;
};

static const enum mt_level numbered_levels[16] = {
	MT_LEVEL_UNKNOWN,  MT_LEVEL_L1,	    MT_LEVEL_L2,   MT_LEVEL_L3,
	MT_LEVEL_L4,	   MT_LEVEL_L2_MHB, MT_LEVEL_MSC,  MT_LEVEL_L0,
	MT_LEVEL_UNCACHED, MT_LEVEL_CXL,    MT_LEVEL_IO,   MT_LEVEL_NODE_CACHE,
	MT_LEVEL_LFB,	   MT_LEVEL_DRAM,   MT_LEVEL_PMEM, MT_LEVEL_UNKNOWN,
};

static unsigned int bits(__u64 word, unsigned int first, unsigned int last)
{
	return (word >> first) & ((2U << (last - first)) - 1);
}

static struct fields split(__u64 word)
{
	return (struct fields){
		.op = bits(word, 0, 4),
		.old = bits(word, 5, 18),
		.snoop = bits(word, 19, 23),
		.lock = bits(word, 24, 25),
		.tlb = bits(word, 26, 32),
		.number = bits(word, 33, 36),
		.remote = bits(word, 37, 37),
		.snoopx = bits(word, 38, 39),
		.blocked = bits(word, 40, 42),
		.hops = bits(word, 43, 45),
		.region = bits(word, 46, 50),
	};
}

static enum mt_op op_of(const struct fields *f)
{
	if (f->op & OP_STORE)
		return MT_OP_STORE;
	if (f->op & OP_LOAD)
		return MT_OP_LOAD;
	if (f->op & OP_PREFETCH)
		return MT_OP_PREFETCH;
	return f->op & OP_EXEC ? MT_OP_EXEC : MT_OP_UNKNOWN;
}

/* For a word with the bit for one hop. Without a source to go by, the drivers' habits tell. */
static bool is_from_ibs(const struct fields *f, enum mt_source source)
{
	unsigned int tlbs = f->tlb & (TLB_L1 | TLB_L2);

	if (source != MT_SOURCE_UNKNOWN)
		return source == MT_SOURCE_IBS;
	if (f->old & OLD_L3)
		return !(f->tlb & TLB_WALKER);
	if (f->tlb & TLB_HIT)
		return tlbs == TLB_L1 || tlbs == TLB_L2;
	return (f->snoop & SNOOP_NA) || (tlbs && (f->lock & LOCK_NA));
}

static enum mt_level old_level(const struct fields *f, enum mt_source source)
{
	static const struct {
		unsigned int bit;
		enum mt_level level;
	} farthest_first[] = {
		{ OLD_UNCACHED, MT_LEVEL_UNCACHED },
		{ OLD_IO, MT_LEVEL_IO },
		{ OLD_CACHE_1_HOP | OLD_CACHE_2_HOPS, MT_LEVEL_REMOTE_CACHE },
		{ OLD_RAM, MT_LEVEL_DRAM },
		{ OLD_L3, MT_LEVEL_L3 },
		{ OLD_L2, MT_LEVEL_L2 },
		{ OLD_LFB, MT_LEVEL_LFB },
		{ OLD_L1, MT_LEVEL_L1 },
	};

	/* One hop is another socket on Intel, but a neighbouring core complex on AMD. */
	if ((f->old & OLD_CACHE_1_HOP) && is_from_ibs(f, source))
		return MT_LEVEL_NODE_CACHE;
	for (size_t i = 0; i < sizeof(farthest_first) / sizeof(*farthest_first); i++)
		if (f->old & farthest_first[i].bit)
			return farthest_first[i].level;
	if (!f->remote)
		return MT_LEVEL_UNKNOWN;
	/* Arm gives no level for the other socket. */
	return f->snoop & (SNOOP_HIT | SNOOP_HITM) ? MT_LEVEL_REMOTE_CACHE : MT_LEVEL_REMOTE;
}

static enum mt_level missed_level(const struct fields *f)
{
	enum mt_level level = numbered_levels[f->number];
	unsigned int old = level == MT_LEVEL_UNKNOWN ? f->old : 0;

	if (level == MT_LEVEL_L3 || (old & OLD_L3))
		return f->remote ? MT_LEVEL_REMOTE : MT_LEVEL_L3_MISS;
	if (level == MT_LEVEL_L2 || (old & OLD_L2))
		return MT_LEVEL_L2_MISS;
	return level == MT_LEVEL_L1 || (old & OLD_L1) ? MT_LEVEL_L1_MISS : MT_LEVEL_UNKNOWN;
}

static enum mt_level at_distance(enum mt_level level, const struct fields *f)
{
	bool is_cache = level <= MT_LEVEL_REMOTE_CACHE;

	/* Here the remote bit means only "not this core's". */
	if (f->hops == HOPS_SAME_NODE)
		return is_cache ? MT_LEVEL_NODE_CACHE : level;
	if (!f->remote && (f->hops < HOPS_OTHER_NODE || f->hops > HOPS_OTHER_BOARD))
		return level;
	switch (level) {
	case MT_LEVEL_DRAM:
		return MT_LEVEL_REMOTE_DRAM;
	case MT_LEVEL_PMEM:
		return MT_LEVEL_REMOTE_PMEM;
	case MT_LEVEL_CXL:
		return MT_LEVEL_REMOTE_CXL;
	default:
		return is_cache ? MT_LEVEL_REMOTE_CACHE : level;
	}
}

static enum mt_level level_of(const struct fields *f, enum mt_source source)
{
	enum mt_level level = numbered_levels[f->number];

	if ((f->old & (OLD_HIT | OLD_MISS)) == OLD_MISS)
		return missed_level(f);
	if (f->region == REGION_MMIO || f->region == REGION_IO_AGENT)
		return MT_LEVEL_IO;
	if (f->region == REGION_OTHER_SHARED_CACHE || f->region == REGION_OTHER_PRIVATE_CACHE)
		return at_distance(MT_LEVEL_NODE_CACHE, f);
	/* The driver of Intel's E-cores says RAM, but only a cache can forward a line. */
	if (f->remote && level == MT_LEVEL_DRAM &&
	    (f->snoop & SNOOP_HITM || f->snoopx & SNOOPX_FWD))
		return MT_LEVEL_REMOTE_CACHE;
	/* Before the number, which Intel's table has as L3 for one kind of remote DRAM. */
	if (f->old & OLD_REMOTE_RAM)
		return MT_LEVEL_REMOTE_DRAM;
	return at_distance(level == MT_LEVEL_UNKNOWN ? old_level(f, source) : level, f);
}

static enum mt_snoop snoop_of(const struct fields *f, enum mt_level level)
{
	if (f->snoop & SNOOP_HITM)
		return MT_SNOOP_HITM;
	/* perf flags all of Arm's other socket as a peer, its memory too. */
	if (f->snoopx && level != MT_LEVEL_REMOTE)
		return f->snoopx & SNOOPX_PEER ? MT_SNOOP_PEER : MT_SNOOP_FWD;
	if (f->snoop & SNOOP_HIT)
		return MT_SNOOP_HIT;
	if (f->snoop & SNOOP_MISS)
		return MT_SNOOP_MISS;
	return f->snoop & SNOOP_NONE ? MT_SNOOP_NONE : MT_SNOOP_UNKNOWN;
}

static enum mt_tlb tlb_of(const struct fields *f)
{
	if (f->tlb & TLB_HIT)
		return MT_TLB_HIT;
	return f->tlb & TLB_MISS ? MT_TLB_MISS : MT_TLB_UNKNOWN;
}

static enum mt_blocked blocked_of(const struct fields *f)
{
	if (f->blocked & BLOCKED_DATA)
		return f->blocked & BLOCKED_ADDRESS ? MT_BLOCKED_BOTH : MT_BLOCKED_DATA;
	return f->blocked & BLOCKED_ADDRESS ? MT_BLOCKED_ADDRESS : MT_BLOCKED_UNKNOWN;
}

static int memory_region_of(const struct fields *f)
{
	bool is_memory = f->region >= REGION_FIRST_MEMORY && f->region <= REGION_LAST_MEMORY;

	return is_memory ? (int)f->region - REGION_FIRST_MEMORY : -1;
}

/* The driver of IBS gives an access no level only after it has missed L1 and L2. */
static enum mt_level level_by_omission(enum mt_op op, const struct mt_event *event)
{
	if (!event || event->source != MT_SOURCE_IBS || op > MT_OP_STORE)
		return MT_LEVEL_UNKNOWN;
	return op == MT_OP_LOAD && event->traits & MT_TRAIT_PREFETCHES_LACK_L2 ? MT_LEVEL_L1_MISS :
										 MT_LEVEL_L2_MISS;
}

/* These sample any instruction, and give an op to each one that accesses memory. */
static bool names_every_op(enum mt_source source)
{
	return source == MT_SOURCE_IBS || source == MT_SOURCE_TIMER || source == MT_SOURCE_POWER ||
	       source == MT_SOURCE_SPE;
}

struct mt_access mt_data_src__decode(__u64 word, const struct mt_event *event)
{
	struct fields f = split(word);
	struct mt_access access = {
		.op = op_of(&f),
		.level = level_of(&f, event ? event->source : MT_SOURCE_UNKNOWN),
		.tlb = tlb_of(&f),
		.lock = f.lock & LOCK_LOCKED ? MT_LOCK_LOCKED : MT_LOCK_UNKNOWN,
		.blocked = blocked_of(&f),
		.memory_region = memory_region_of(&f),
	};

	access.snoop = snoop_of(&f, access.level);
	if (access.level == MT_LEVEL_UNKNOWN)
		access.level = level_by_omission(access.op, event);
	if (access.op == MT_OP_UNKNOWN &&
	    (event ? names_every_op(event->source) : access.level == MT_LEVEL_UNKNOWN)) {
		access.op = MT_OP_NONE;
		access.level = MT_LEVEL_NONE;
	} else if (event && event->op != MT_OP_UNKNOWN) {
		access.op = event->op;
	}
	return access;
}
