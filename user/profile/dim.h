/* SPDX-License-Identifier: GPL-2.0 */
/* The dimensions by which samples are told apart, and the labels that they take. */
#ifndef MT_DIM_H
#define MT_DIM_H

#include <stdbool.h>
#include <linux/types.h>

/* Saved profiles refer to these by name, so the order is free. */
enum mt_dim {
	MT_DIM_CGROUP,
	MT_DIM_CONTAINER,
	MT_DIM_POD,
	MT_DIM_NAMESPACE,
	MT_DIM_OWNER, /* what reports rank: the container, else the cgroup, else the command */
	MT_DIM_PID,
	MT_DIM_COMM,
	MT_DIM_TID,
	MT_DIM_CPU,
	MT_DIM_CORE_TYPE,
	MT_DIM_NODE,	   /* of the CPU */
	MT_DIM_LAST_CACHE, /* of the CPU; unknown if there is just one */
	MT_DIM_EVENT,
	MT_DIM_OP,
	MT_DIM_LEVEL,
	MT_DIM_SNOOP,
	MT_DIM_TLB,
	MT_DIM_LOCK,
	MT_DIM_BLOCKED,
	MT_DIM_MEMORY_REGION, /* the firmware's number for the kind of memory that served it */
	MT_DIM_ACTIVITY,      /* the timer's */
	MT_DIM_KERNEL_WORK,
	MT_DIM_SHAPE,	    /* see shape.h */
	MT_DIM_OBSERVATION, /* only of a probe, which is no sample; see observation.h */
	MT_DIM_PROGRAM,
	MT_DIM_RUNTIME, /* of the process */
	MT_DIM_DSO,
	MT_DIM_SYM,
	MT_DIM_INLINED, /* the innermost inlined function, else the same as sym */
	MT_DIM_SRCLINE,
	MT_DIM_CALLER, /* the program's own function that led to the kernel or the C library */
	MT_DIM_CALLER_LINE,
	MT_DIM_STACK,	    /* see frame.h */
	MT_DIM_OFFSET,	    /* of the instruction in its file */
	MT_DIM_INSN,	    /* its disassembly; only for a sample at a memory access */
	MT_DIM_WORKING_SET, /* in bytes; see function_sets.h */
	MT_DIM_SIZING,
	MT_DIM_REGION,
	MT_DIM_REGION_KIND,
	MT_DIM_INFERRED_REGION, /* only of a sample with MT_MARK_INFERRED */
	MT_DIM_VAR,
	MT_DIM_TYPE,
	MT_DIM_FIELD,
	MT_DIM_STRUCT, /* see struct_layout.h */
	MT_DIM_PAGE,
	MT_DIM_PAGE_SIZE,
	MT_DIM_LINE,
	MT_DIM_MEMORY_BASE, /* what the address 0 would have for an id; in no tally */
	MT_DIM_LINE_ID,	    /* the same wherever the memory is mapped; see gather/memory_id.h */
	MT_DIM_PAGE_ID,
	MT_DIM_LINE_KEPT, /* 0 if the line was sampled too rarely for its details to be kept */
	MT_DIM_BYTE,	  /* the offset in a line that is kept */
	MT_DIM_EVIDENCE,
	MT_DIM_CHANGED, /* as in the key; known if the timer watched the line */
	MT_DIM_MAPPING, /* as region, but also for an address that the timer inferred */
	MT_DIM_MAPPING_START,
	MT_DIM_MAPPING_KIND,
	MT_DIM_MAPPING_BYTES, /* rounded */
	MT_DIM_MEMORY_NODE,
	MT_DIM_CPUSET_CPUS,
	MT_DIM_CPUSET_MEMS,
	MT_DIM_MOMENT,	      /* in milliseconds; in a timeline, see step.h */
	MT_DIM_ADDRESS_SPACE, /* of a sample that has an address; the same in every run */
	MT_NR_DIMS
};

/* A set of dimensions is a __u64: MT_DIM(OP) | MT_DIM(LEVEL). */
#define MT_DIM_BIT(dim) (1ULL << (dim))
#define MT_DIM(name)	MT_DIM_BIT(MT_DIM_##name)
#define MT_DIMS_CGROUP \
	(MT_DIM(CGROUP) | MT_DIM(CONTAINER) | MT_DIM(POD) | MT_DIM(NAMESPACE) | MT_DIM(OWNER))
#define MT_DIMS_CODE \
	(MT_DIM(DSO) | MT_DIM(SYM) | MT_DIM(INLINED) | MT_DIM(SRCLINE) | MT_DIM(OFFSET))
#define MT_DIMS_ACCESS (MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(SNOOP) | MT_DIM(TLB) | MT_DIM(LOCK))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define mt_for_each_dim(dim, dims)                                                                 \
	for (__u64 dim##_left = (dims), dim; dim##_left && (dim = __builtin_ctzll(dim##_left), 1); \
	     dim##_left &= dim##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

enum mt_dim_kind {
	MT_KIND_TEXT,
	MT_KIND_NUMBER,
	MT_KIND_ADDRESS,
	MT_KIND_TERM, /* a number that indexes the dimension's terms */
};

struct mt_dim_info {
	const char *name;
	enum mt_dim_kind kind;
	bool is_key; /* --by accepts it */
	const char *const *terms;
};

extern const struct mt_dim_info mt_dims[MT_NR_DIMS];

/* The dimension of that name, whatever its letter case, or -1. */
int mt_dim__find(const char *name);
__u64 mt_dims__of_kind(enum mt_dim_kind kind);

#define MT_UNKNOWN (~0ULL)     /* not measured; also for counts */
#define MT_OTHER   (~0ULL - 1) /* measured, but folded because a table was full */

/*
 * A label of any kind can be MT_UNKNOWN or MT_OTHER. Text is an interned GRefString, so equal
 * labels have equal numbers. It holds a stranger's raw bytes: formats make it safe to show.
 */
union mt_label {
	__u64 number;
	char *text;
};

#define MT_LABEL(value) ((union mt_label){ .number = (value) })

static inline bool mt_label__known(union mt_label label)
{
	return label.number < MT_OTHER;
}

/* Makes all unknown. In halves, since for the whole gcc takes a slow string instruction. */
static inline void mt_labels__clear(union mt_label labels[MT_NR_DIMS])
{
	__builtin_memset(labels, 0xff, MT_NR_DIMS / 2 * sizeof(*labels));
	__builtin_memset(labels + MT_NR_DIMS / 2, 0xff, (MT_NR_DIMS + 1) / 2 * sizeof(*labels));
}

/* A new reference to @text, or the unknown label for NULL. */
union mt_label mt_label__new(const char *text);
/* These two are for text labels, known or not. */
union mt_label mt_label__ref(union mt_label label);
void mt_label__unref(union mt_label label);
/* The text or term of a label of such a kind, "(other)", or NULL if it is unknown. */
const char *mt_label__text(enum mt_dim dim, union mt_label label);
int mt_label__compare(enum mt_dim dim, union mt_label a, union mt_label b);

#endif
