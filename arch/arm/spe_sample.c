// SPDX-License-Identifier: GPL-2.0
/* Gives an SPE record the data_src word that a kernel driver would have given it. */
#include <glib.h>
#include <linux/perf_event.h>
#include "arch/arm/spe_decoder.h"

#define CLASS_LOAD_STORE 1
#define OP_STORE	 0x01
#define OP_ATOMIC_MASK	 0xe6
#define OP_ATOMIC	 0x06

enum event {
	L1_ACCESS = 1 << 2,
	L1_REFILL = 1 << 3,
	TLB_ACCESS = 1 << 4,
	TLB_WALK = 1 << 5,
	LLC_ACCESS = 1 << 8,
	LLC_MISS = 1 << 9,
	REMOTE_ACCESS = 1 << 10,
	L2_ACCESS = 1 << 19,
	L2_MISS = 1 << 20,
	DATA_MODIFIED = 1 << 21,
	RECENTLY_FETCHED = 1 << 22,
	DATA_SNOOPED = 1 << 23,
};

#define HIT_IN(legacy, number) \
	(PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, legacy) | PERF_MEM_S(LVLNUM, number))
#define NO_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))
#define REMOTE	 PERF_MEM_S(REMOTE, REMOTE)
#define NO_SNOOP PERF_MEM_S(SNOOP, NONE)
#define HITM	 PERF_MEM_S(SNOOP, HITM)
#define PEER	 PERF_MEM_S(SNOOPX, PEER)

#define SNOOP_BITS (0x1fULL << PERF_MEM_SNOOP_SHIFT)

#define OWN_L1	     (HIT_IN(L1, L1) | NO_SNOOP)
#define OWN_L2	     (HIT_IN(L2, L2) | NO_SNOOP)
#define PEER_CORE    (HIT_IN(L2, L2) | PEER)
#define PEER_CLUSTER (HIT_IN(L3, L3) | PEER)
#define SYSTEM_CACHE (HIT_IN(L3, L3) | PERF_MEM_S(SNOOP, HIT))
#define OTHER_CHIP   (NO_LEVEL | REMOTE | PEER)
#define REMOTE_CACHE (HIT_IN(REM_CCE2, ANY_CACHE) | REMOTE | PEER)
#define DRAM	     (HIT_IN(LOC_RAM, RAM) | NO_SNOOP)

/* In bits that the kernel does not use, plus one, so that a bug report shows it. */
#define UNKNOWN_CODE(code) ((MIN((code), 0xfeULL) + 1) << 56)

#define NR_CODES 19

static const __u64 sources[][NR_CODES] = {
	[MT_SPE_CODES_ARM] = {
		[0x0] = OWN_L1,
		[0x8] = OWN_L2,
		[0x9] = PEER_CORE,
		[0xa] = PEER_CLUSTER,
		[0xb] = SYSTEM_CACHE,
		[0xc] = PEER_CLUSTER,
		[0xd] = OTHER_CHIP,
		[0xe] = DRAM,
	},
	[MT_SPE_CODES_AMPERE_ONE] = {
		[0x0] = PEER_CORE,
		[0x3] = SYSTEM_CACHE,
		[0x5] = REMOTE_CACHE,
		[0x7] = DRAM,
		[0x8] = OWN_L1,
		[0x9] = OWN_L2,
	},
	[MT_SPE_CODES_HISILICON] = {
		[0] = PEER_CORE,
		[1] = PEER_CORE | HITM,
		[2] = SYSTEM_CACHE,
		[3] = HIT_IN(L3, L3) | HITM,
		[4] = PEER_CLUSTER,
		[5] = PEER_CLUSTER | HITM,
		[6] = REMOTE_CACHE,
		[7] = REMOTE_CACHE | HITM,
		[8] = DRAM,
		[9] = HIT_IN(REM_RAM1, RAM) | REMOTE,
		[13] = HIT_IN(IO, IO) | NO_SNOOP,
		[16] = OWN_L2,
		[17] = HIT_IN(L2, L2) | HITM,
		[18] = OWN_L1,
	},
};

static __u64 hit_or_miss(bool missed)
{
	return missed ? PERF_MEM_S(LVL, MISS) : PERF_MEM_S(LVL, HIT);
}

/* The farthest cache that the access is known to have reached. */
static __u64 level_from_events(__u64 events)
{
	if (events & (LLC_ACCESS | LLC_MISS))
		return PERF_MEM_S(LVL, L3) | hit_or_miss(events & LLC_MISS);
	if (events & (L2_ACCESS | L2_MISS))
		return PERF_MEM_S(LVL, L2) | hit_or_miss(events & L2_MISS);
	if (events & (L1_ACCESS | L1_REFILL))
		return PERF_MEM_S(LVL, L1) | hit_or_miss(events & L1_REFILL);
	return 0;
}

/* A load that missed L1 while an earlier miss was already bringing its line. */
static bool joined_a_miss(const struct mt_spe_record *record)
{
	return !(record->op & OP_STORE) && record->events & RECENTLY_FETCHED &&
	       (record->events & (L1_ACCESS | L1_REFILL)) != L1_ACCESS;
}

static __u64 level_of(const struct mt_spe_record *record, enum mt_spe_codes codes)
{
	/* These cores finish a store before they know where its line is. */
	if (record->op & OP_STORE && codes != MT_SPE_CODES_UNKNOWN)
		return NO_LEVEL | PERF_MEM_S(SNOOP, NA);
	/* A missing packet is not code 0, which is L1 on most cores. */
	if (record->packets & MT_SPE_SOURCE && record->source < NR_CODES &&
	    sources[codes][record->source])
		return sources[codes][record->source];
	return (joined_a_miss(record) ? HIT_IN(LFB, LFB) : level_from_events(record->events)) |
	       (record->packets & MT_SPE_SOURCE ? UNKNOWN_CODE(record->source) : 0);
}

/* The events also tell what a source's code leaves open. */
static __u64 with_events(__u64 word, __u64 events)
{
	if (events & DATA_SNOOPED && !(word & SNOOP_BITS))
		word |= events & DATA_MODIFIED ? HITM : PERF_MEM_S(SNOOP, HIT);
	return events & REMOTE_ACCESS ? word | REMOTE : word;
}

static __u64 data_src_of(const struct mt_spe_record *record, enum mt_spe_codes codes)
{
	__u64 word = with_events(level_of(record, codes), record->events);

	word |= record->op & OP_STORE ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD);
	if ((record->op & OP_ATOMIC_MASK) == OP_ATOMIC)
		word |= PERF_MEM_S(LOCK, LOCKED);
	if (record->events & TLB_WALK)
		word |= PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, MISS);
	else if (record->events & TLB_ACCESS)
		word |= PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, HIT);
	return word;
}

void mt_spe_record__to_sample(const struct mt_spe_record *record, enum mt_spe_codes codes,
			      struct mt_sample *sample)
{
	bool is_access = record->op_class == CLASS_LOAD_STORE;

	sample->key.data_src = is_access ? data_src_of(record, codes) : MT_DATA_SRC_NA;
	sample->key.ip = record->pc;
	sample->key.addr = record->address;
	sample->key.phys_addr = record->phys_address;
	sample->key.marks = record->exception_level ? MT_MARK_KERNEL : 0;
	sample->key.tid = record->packets & MT_SPE_CONTEXT ? record->tid : MT_NO_TASK;
	sample->weight = is_access ? record->total_latency : 0;
}
