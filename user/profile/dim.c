// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <glib.h>
#include "profile/dim.h"
#include "profile/kernel_work.h"
#include "profile/observation.h"
#include "profile/region.h"
#include "terms.h"

_Static_assert(MT_NR_DIMS <= 64, "a set of dimensions is a __u64");
_Static_assert(sizeof(char *) == sizeof(__u64), "text labels are compared as numbers");

static const char *const kernel_work_names[MT_NR_KERNEL_WORKS + 1] = {
	"copy", "fault", "clear", "reclaim", "mapping", "other",
};

static const char *const observation_names[MT_NR_OBSERVATIONS + 1] = {
	"near-fast", "near-slow", "line-fast",	"line-slow", "both-slow", "full-fast",
	"full-slow", "new-line",  "known-line", "forward",   "backward",  "in-place",
	"elsewhere", "rounds",	  "restart",	"spacing",   "bandwidth",
};

const struct mt_dim_info mt_dims[MT_NR_DIMS] = {
	[MT_DIM_CGROUP] = { "cgroup", MT_KIND_TEXT, true },
	[MT_DIM_CONTAINER] = { "container", MT_KIND_TEXT, true },
	[MT_DIM_POD] = { "pod", MT_KIND_TEXT, true },
	[MT_DIM_NAMESPACE] = { "namespace", MT_KIND_TEXT, true },
	[MT_DIM_OWNER] = { "owner", MT_KIND_TEXT, true },
	[MT_DIM_PID] = { "pid", MT_KIND_NUMBER, true },
	[MT_DIM_COMM] = { "comm", MT_KIND_TEXT, true },
	[MT_DIM_TID] = { "tid", MT_KIND_NUMBER, true },
	[MT_DIM_CPU] = { "cpu", MT_KIND_NUMBER, true },
	[MT_DIM_CORE_TYPE] = { "core-type", MT_KIND_TEXT, true },
	[MT_DIM_NODE] = { "node", MT_KIND_NUMBER, true },
	[MT_DIM_LAST_CACHE] = { "last-cache", MT_KIND_NUMBER },
	[MT_DIM_EVENT] = { "event", MT_KIND_TEXT, true },
	[MT_DIM_OP] = { "op", MT_KIND_TERM, true, mt_op_names },
	[MT_DIM_LEVEL] = { "level", MT_KIND_TERM, true, mt_level_names },
	[MT_DIM_SNOOP] = { "snoop", MT_KIND_TERM, true, mt_snoop_names },
	[MT_DIM_TLB] = { "tlb", MT_KIND_TERM, true, mt_tlb_names },
	[MT_DIM_LOCK] = { "lock", MT_KIND_TERM, true, mt_lock_names },
	[MT_DIM_BLOCKED] = { "blocked", MT_KIND_TERM, true, mt_blocked_names },
	[MT_DIM_MEMORY_REGION] = { "memory-region", MT_KIND_NUMBER, true },
	[MT_DIM_ACTIVITY] = { "activity", MT_KIND_TERM, true, mt_activity_names },
	[MT_DIM_KERNEL_WORK] = { "kernel-work", MT_KIND_TERM, true, kernel_work_names },
	[MT_DIM_SHAPE] = { "shape", MT_KIND_ADDRESS },
	[MT_DIM_OBSERVATION] = { "observation", MT_KIND_TERM, false, observation_names },
	[MT_DIM_PROGRAM] = { "program", MT_KIND_TEXT, true },
	[MT_DIM_RUNTIME] = { "runtime", MT_KIND_TEXT, true },
	[MT_DIM_DSO] = { "dso", MT_KIND_TEXT, true },
	[MT_DIM_SYM] = { "sym", MT_KIND_TEXT, true },
	[MT_DIM_INLINED] = { "inlined", MT_KIND_TEXT, true },
	[MT_DIM_SRCLINE] = { "srcline", MT_KIND_TEXT, true },
	[MT_DIM_CALLER] = { "caller", MT_KIND_TEXT, true },
	[MT_DIM_CALLER_LINE] = { "caller-line", MT_KIND_TEXT, true },
	[MT_DIM_STACK] = { "stack", MT_KIND_TEXT, true },
	[MT_DIM_OFFSET] = { "offset", MT_KIND_ADDRESS },
	[MT_DIM_INSN] = { "instruction", MT_KIND_TEXT, true },
	[MT_DIM_WORKING_SET] = { "working-set", MT_KIND_NUMBER },
	[MT_DIM_SIZING] = { "sizing", MT_KIND_NUMBER },
	[MT_DIM_REGION] = { "region", MT_KIND_TEXT, true },
	[MT_DIM_REGION_KIND] = { "region-kind", MT_KIND_TERM, true, mt_region_kind_names },
	[MT_DIM_INFERRED_REGION] = { "inferred-region", MT_KIND_TEXT },
	[MT_DIM_VAR] = { "var", MT_KIND_TEXT, true },
	[MT_DIM_TYPE] = { "type", MT_KIND_TEXT, true },
	[MT_DIM_FIELD] = { "field", MT_KIND_TEXT, true },
	[MT_DIM_STRUCT] = { "struct", MT_KIND_TEXT },
	[MT_DIM_PAGE] = { "page", MT_KIND_ADDRESS, true },
	[MT_DIM_PAGE_SIZE] = { "page-size", MT_KIND_NUMBER, true },
	[MT_DIM_LINE] = { "line", MT_KIND_ADDRESS, true },
	[MT_DIM_MEMORY_BASE] = { "memory-base", MT_KIND_ADDRESS },
	[MT_DIM_LINE_ID] = { "line-id", MT_KIND_ADDRESS },
	[MT_DIM_PAGE_ID] = { "page-id", MT_KIND_ADDRESS },
	[MT_DIM_LINE_KEPT] = { "line-kept", MT_KIND_NUMBER },
	[MT_DIM_BYTE] = { "byte", MT_KIND_NUMBER },
	[MT_DIM_EVIDENCE] = { "evidence", MT_KIND_TERM, false, mt_evidence_names },
	[MT_DIM_CHANGED] = { "changed", MT_KIND_ADDRESS },
	[MT_DIM_MAPPING] = { "mapping", MT_KIND_TEXT },
	[MT_DIM_MAPPING_START] = { "mapping-start", MT_KIND_ADDRESS },
	[MT_DIM_MAPPING_KIND] = { "mapping-kind", MT_KIND_TERM, false, mt_region_kind_names },
	[MT_DIM_MAPPING_BYTES] = { "mapping-bytes", MT_KIND_NUMBER },
	[MT_DIM_MEMORY_NODE] = { "memory-node", MT_KIND_NUMBER, true },
	[MT_DIM_CPUSET_CPUS] = { "cpuset-cpus", MT_KIND_TEXT },
	[MT_DIM_CPUSET_MEMS] = { "cpuset-mems", MT_KIND_TEXT },
	[MT_DIM_MOMENT] = { "moment", MT_KIND_NUMBER },
	[MT_DIM_ADDRESS_SPACE] = { "address-space", MT_KIND_NUMBER },
};

int mt_dim__find(const char *name)
{
	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		if (!g_ascii_strcasecmp(mt_dims[dim].name, name))
			return dim;
	return -1;
}

__u64 mt_dims__of_kind(enum mt_dim_kind kind)
{
	__u64 dims = 0;

	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		if (mt_dims[dim].kind == kind)
			dims |= MT_DIM_BIT(dim);
	return dims;
}

union mt_label mt_label__new(const char *text)
{
	return text ? (union mt_label){ .text = g_ref_string_new_intern(text) } :
		      MT_LABEL(MT_UNKNOWN);
}

union mt_label mt_label__ref(union mt_label label)
{
	if (mt_label__known(label))
		g_ref_string_acquire(label.text);
	return label;
}

void mt_label__unref(union mt_label label)
{
	if (mt_label__known(label))
		g_ref_string_release(label.text);
}

const char *mt_label__text(enum mt_dim dim, union mt_label label)
{
	if (!mt_label__known(label))
		return label.number == MT_OTHER ? "(other)" : NULL;
	return mt_dims[dim].terms ? mt_dims[dim].terms[label.number] : label.text;
}

int mt_label__compare(enum mt_dim dim, union mt_label a, union mt_label b)
{
	if (mt_dims[dim].kind == MT_KIND_TEXT && mt_label__known(a) && mt_label__known(b))
		return strcmp(a.text, b.text);
	return (a.number > b.number) - (a.number < b.number);
}
