// SPDX-License-Identifier: GPL-2.0
/* The PMUs of each model, as sysfs shows them. */
#include "testpmu.h"

static const struct tp_file intel[] = {
	{ "format", "event", "config:0-7" },
	{ "format", "umask", "config:8-15" },
	{ "format", "ldlat", "config1:0-15" },
	{ "caps", "max_precise", "3" },
	{},
};

static const struct tp_file skylake[] = {
	{ "events", "mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "events", "mem-stores", "event=0xd0,umask=0x82" },
	{},
};

static const struct tp_file golden_cove[] = {
	{ "events", "mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "events", "mem-stores", "event=0xcd,umask=0x2" },
	{ "events", "mem-loads-aux", "event=0x03,umask=0x82" },
	{},
};

static const struct tp_file gracemont[] = {
	{ "events", "mem-loads", "event=0xd0,umask=0x5,ldlat=3" },
	{ "events", "mem-stores", "event=0xd0,umask=0x6" },
	{},
};

static const struct tp_file virtual_x86[] = {
	{ "format", "event", "config:0-7" },
	{ "format", "umask", "config:8-15" },
	{ "events", "cpu-cycles", "event=0x3c" },
	{ "caps", "max_precise", "0" },
	{},
};

static const struct tp_file ibs[] = {
	{ "format", "cnt_ctl", "config:19" },
	{},
};

static const struct tp_file power10[] = {
	{ "format", "event", "config:0-59" },
	{ "format", "thresh_cmp", "config1:0-17" },
	{ "events", "mem-loads", "event=0x35340401e0" },
	{ "events", "mem-stores", "event=0x353c0401e0" },
	{ "caps", "pmu_name", "POWER10" },
	{},
};

static const struct tp_file spe[] = {
	{ "format", "ts_enable", "config:0" },
	{ "format", "pa_enable", "config:1" },
	{ "format", "pct_enable", "config:2" },
	{ "format", "jitter", "config:16" },
	{ "format", "branch_filter", "config:32" },
	{ "format", "load_filter", "config:33" },
	{ "format", "store_filter", "config:34" },
	{ "format", "event_filter", "config1:0-63" },
	{ "format", "min_latency", "config2:0-11" },
	{ "caps", "min_interval", "1024" },
	{ "caps", "count_size", "12" },
	{},
};

/* sysfs lists only common events, never a core's own. */
static const struct tp_file monaka[] = {
	{ "format", "event", "config:0-15" },
	{ "events", "l1d_cache_refill", "event=0x0003" },
	{ "events", "l1d_cache", "event=0x0004" },
	{ "events", "cpu_cycles", "event=0x0011" },
	{ "events", "mem_access", "event=0x0013" },
	{ "events", "l2d_cache", "event=0x0016" },
	{ "events", "l2d_cache_refill", "event=0x0017" },
	{ "events", "l3d_cache", "event=0x002b" },
	{ "events", "ll_cache_rd", "event=0x0036" },
	{ "events", "ll_cache_miss_rd", "event=0x0037" },
	{},
};

#define P_CORES &tp_pebs, { intel, golden_cove }, 0x1cd, 0x2cd, true
#define E_CORES &tp_pebs, { intel, gracemont }, 0x5d0, 0x6d0, false

const struct tp_model tp_models[] = {
	{ "skx", "cpu", &tp_pebs, { intel, skylake }, 0x1cd, 0x82d0 },
	{ "spr", "cpu", P_CORES },
	{ "hybrid", "cpu_core", P_CORES, "cpus", TP_LOWER_HALF },
	{ "hybrid", "cpu_atom", E_CORES, "cpus", TP_UPPER_HALF },
	/* Only the P-cores have memory events. */
	{ "lopsided", "cpu_core", P_CORES, "cpus", TP_LOWER_HALF },
	{ "lopsided", "cpu_atom", &tp_pebs, { intel }, .cpus_file = "cpus", TP_UPPER_HALF },
	{ "vpmu", "cpu", &tp_counters, { virtual_x86 } },
	{ "ibs", "ibs_op", &tp_ibs, { ibs } },
	{ "power10", "cpu", &tp_power, { power10 }, 0x35340401e0, 0x353c0401e0 },
	{ "spe", "arm_spe_0", &tp_spe, { spe }, .cpus_file = "cpumask" },
	{ "monaka", "armv8_pmuv3_0", &tp_counters, { monaka }, .cpus_file = "cpus" },
	{},
};
