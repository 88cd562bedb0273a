// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include <strings.h>
#include "terms.h"

const char *const mt_source_names[MT_NR_SOURCES + 1] = {
	"unknown", "pebs", "ibs", "spe", "power", "counters", "timer", "faults",
};

const char *const mt_op_names[MT_NR_OPS + 1] = {
	"load", "store", "prefetch", "exec", "unknown", "none",
};

const char *const mt_level_names[MT_NR_LEVELS + 1] = {
	"L0",	    "L1",      "LFB",	      "L2",	      "L2-MHB",	    "L3",
	"L4",	    "MSC",     "node-cache",  "remote-cache", "DRAM",	    "remote-DRAM",
	"remote",   "PMEM",    "remote-PMEM", "CXL",	      "remote-CXL", "IO",
	"uncached", "L1-miss", "L2-miss",     "L3-miss",      "unknown",    "none",
};

const char *const mt_snoop_names[MT_NR_SNOOPS + 1] = {
	"none", "miss", "hit", "fwd", "peer", "hitm", "unknown",
};

const char *const mt_tlb_names[MT_NR_TLBS + 1] = { "hit", "miss", "unknown" };

const char *const mt_lock_names[MT_NR_LOCKS + 1] = { "locked", "unknown" };

const char *const mt_blocked_names[MT_NR_BLOCKEDS + 1] = { "data", "address", "both", "unknown" };

const char *const mt_activity_names[] = { "memory",  "memory-inferred", "memory-no-address",
					  "compute", "division",	"kernel",
					  "guest",   "undecoded",	NULL };

const char *const mt_evidence_names[MT_NR_EVIDENCES + 1] = { "hitm", "peer", "timer", "remote",
							     "forward" };

int mt_term_index(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (!strcasecmp(names[i], name))
			return i;
	return -1;
}
