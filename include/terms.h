/* SPDX-License-Identifier: GPL-2.0 */
/* The vocabulary that every stage shares. The names are in arch/terms.c. */
#ifndef MT_TERMS_H
#define MT_TERMS_H

enum mt_source {
	MT_SOURCE_UNKNOWN,
	MT_SOURCE_PEBS,
	MT_SOURCE_IBS,
	MT_SOURCE_SPE,
	MT_SOURCE_POWER,
	MT_SOURCE_COUNTERS,
	MT_SOURCE_TIMER,
	MT_SOURCE_FAULTS,
	MT_NR_SOURCES
};

enum mt_op {
	MT_OP_LOAD,
	MT_OP_STORE,
	MT_OP_PREFETCH,
	MT_OP_EXEC,
	MT_OP_UNKNOWN,
	MT_OP_NONE,
	MT_NR_OPS
};

/* Nearest first, as reports list them. */
enum mt_level {
	MT_LEVEL_L0,
	MT_LEVEL_L1,
	MT_LEVEL_LFB,
	MT_LEVEL_L2,
	MT_LEVEL_L2_MHB,
	MT_LEVEL_L3,
	MT_LEVEL_L4,
	MT_LEVEL_MSC,
	MT_LEVEL_NODE_CACHE,
	MT_LEVEL_REMOTE_CACHE,
	MT_LEVEL_DRAM,
	MT_LEVEL_REMOTE_DRAM,
	MT_LEVEL_REMOTE, /* the other socket: its caches or its memory */
	MT_LEVEL_PMEM,
	MT_LEVEL_REMOTE_PMEM,
	MT_LEVEL_CXL,
	MT_LEVEL_REMOTE_CXL,
	MT_LEVEL_IO,
	MT_LEVEL_UNCACHED,
	MT_LEVEL_L1_MISS,
	MT_LEVEL_L2_MISS,
	MT_LEVEL_L3_MISS,
	MT_LEVEL_UNKNOWN,
	MT_LEVEL_NONE,
	MT_NR_LEVELS
};

enum mt_snoop {
	MT_SNOOP_NONE,
	MT_SNOOP_MISS,
	MT_SNOOP_HIT,
	MT_SNOOP_FWD,
	MT_SNOOP_PEER,
	MT_SNOOP_HITM,
	MT_SNOOP_UNKNOWN,
	MT_NR_SNOOPS
};

enum mt_tlb {
	MT_TLB_HIT,
	MT_TLB_MISS,
	MT_TLB_UNKNOWN,
	MT_NR_TLBS
};

enum mt_lock {
	MT_LOCK_LOCKED,
	MT_LOCK_UNKNOWN, /* data_src has no value for "not locked" */
	MT_NR_LOCKS
};

/* Why a load had to wait for an earlier store. */
enum mt_blocked {
	MT_BLOCKED_DATA,    /* the store's bytes could not be forwarded to it */
	MT_BLOCKED_ADDRESS, /* the store's address might have been the same */
	MT_BLOCKED_BOTH,
	MT_BLOCKED_UNKNOWN, /* data_src has no value for "not blocked" */
	MT_NR_BLOCKEDS
};

/* What a tick of the timer found the CPU at. The accesses come first. */
enum mt_activity {
	MT_ACTIVITY_MEMORY,
	MT_ACTIVITY_MEMORY_INFERRED,
	MT_ACTIVITY_MEMORY_NO_ADDRESS,
	MT_ACTIVITY_COMPUTE,
	MT_ACTIVITY_DIVISION,
	MT_ACTIVITY_KERNEL,
	MT_ACTIVITY_GUEST,
	MT_ACTIVITY_UNDECODED,
	MT_NR_ACTIVITIES
};

/* What shows that a line moves between CPUs. */
enum mt_evidence {
	MT_EVIDENCE_HITM,
	MT_EVIDENCE_PEER,
	MT_EVIDENCE_TIMER,
	MT_EVIDENCE_REMOTE,  /* from the other socket's caches or memory: it counts only with a
				writer */
	MT_EVIDENCE_FORWARD, /* a HITM from a core that says so of clean lines too */
	MT_NR_EVIDENCES
};

/* Each list ends with NULL. */
extern const char *const mt_evidence_names[];
extern const char *const mt_activity_names[];
extern const char *const mt_blocked_names[];
extern const char *const mt_source_names[],
	*const mt_op_names[], *const mt_level_names[], *const mt_snoop_names[],
							       *const mt_tlb_names[],
								       *const mt_lock_names[];

/* The index of @name in one of those lists, whatever its letter case, or -1. */
int mt_term_index(const char *const *names, const char *name);

/* Where an event's samples mean something other than they seem to. */
enum mt_trait {
	MT_TRAIT_COUNTS_CYCLES = 1 << 0,
	MT_TRAIT_L3_MISSES_ONLY = 1 << 1,
	MT_TRAIT_FILTERED = 1 << 2, /* SPE keeps only ops with certain events, sources or types */
	MT_TRAIT_MARKED_ONLY = 1 << 3,	      /* periods count a random few of the accesses */
	MT_TRAIT_NO_HITMS = 1 << 4,	      /* the core is not known to report them */
	MT_TRAIT_CLEAN_HITMS = 1 << 5,	      /* a local one may be of a line that nobody wrote */
	MT_TRAIT_PREFETCHES_LACK_L2 = 1 << 6, /* a load without a level may have hit L2 */
	MT_TRAIT_USER_ONLY = 1 << 7,
	MT_TRAIT_KERNEL_ONLY = 1 << 8,
};

/* What the samples of one event mean. */
struct mt_event {
	char name[64];	    /* such as "mem-loads" */
	char core_type[32]; /* the PMU's name where there is a PMU per core type, else empty */
	enum mt_source source;
	enum mt_op op;	     /* the only op it samples; MT_OP_UNKNOWN lets data_src tell */
	unsigned int ldlat;  /* it sees only loads slower than this many cycles */
	enum mt_level level; /* only for counters: what it counts, as arch/counters.h explains */
	unsigned int traits; /* enum mt_trait */
};

#endif
