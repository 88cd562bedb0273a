/* SPDX-License-Identifier: GPL-2.0 */
/* What a decoder tells about an instruction, in terms common to all architectures. */
#ifndef MT_ISA_H
#define MT_ISA_H

#include <elf.h>
#include <glib.h>
#include "arch/insn.h"

#define MT_REG_BIT(reg) (1ULL << (reg))
/* Beside the registers in a set of what is written. */
#define MT_MEMORY_BIT  MT_REG_BIT(MT_NR_REGS)
#define MT_FLAGS_BIT   MT_REG_BIT(MT_NR_REGS + 1)
#define MT_ALL_WRITTEN (0xffffffffULL | MT_MEMORY_BIT | MT_FLAGS_BIT)

enum mt_flow {
	MT_FLOW_NEXT,
	MT_FLOW_BRANCH, /* to the target, or on */
	MT_FLOW_JUMP,	/* to the target */
	MT_FLOW_RETURN,
	MT_FLOW_AWAY, /* a call, an indirect jump, a trap or padding */
};

/* The memory operand of one instruction. */
struct mt_operand {
	enum mt_op op;	   /* MT_OP_NONE if it accesses no memory */
	enum mt_reg base;  /* a DWARF number, MT_REG_IP or MT_REG_NONE, as before the instruction */
	enum mt_reg index; /* likewise */
	__s64 displacement;
	unsigned int size; /* in bytes; 0 if it varies */
	bool thread_local; /* relative to a segment */
};

struct mt_insn {
	unsigned int length;
	enum mt_flow flow;
	__s64 target;		/* from the start of the instruction */
	__u32 taken, not_taken; /* the conditions under which a branch may go either way */
	bool comes_back;	/* a call or a system call; writes has all that it may change */
	__u64 reads, writes;

	struct mt_operand operand;
	struct mt_addr_expr address; /* MT_REG_IP stands for the start of the instruction */
	bool address_is_after; /* it is in terms of the registers as the instruction leaves them */
	__u32 address_wrong_when;
	__s32 step; /* what it adds to the base register of its operand */
	bool locked, divides;
	bool is_fence; /* it only waits for the stores before it */
	__u8 traits;   /* enum mt_site_trait */
	bool repeats;  /* an interrupt finds it half done */
	bool fuses;    /* it retires together with a branch that follows */

	enum mt_reg result_reg;
	struct mt_addr_expr result; /* the new value of that register, if it is that simple */
	bool is_plain_load;	    /* the low bytes of that register are the operand */
	bool selects;		    /* that register gets one of these two, as the flags say */
	enum mt_reg choices[2];
	/* Registers that get a whole word each, which no result describes. */
	unsigned int nr_loaded;
	enum mt_reg loaded[2];
};

/* The offsets above low, up to high. */
struct mt_range {
	__s64 low, high;
};

static inline bool mt_range__has(struct mt_range stretch, __s64 offset)
{
	return (__u64)(offset - stretch.low - 1) < (__u64)(stretch.high - stretch.low);
}

struct mt_isa {
	const char *arch;
	unsigned int machine; /* in ELF */
	unsigned int alignment;
	enum mt_reg sp_reg, fp_reg, link_reg; /* the last is MT_REG_NONE if a call pushes */
	bool (*decode)(const __u8 *bytes, size_t size, struct mt_insn *insn);
	/* The length alone, which is quicker; 0 if it is no instruction. */
	unsigned int (*length)(const __u8 *bytes, size_t size);
	/*
	 * Advances *@start to bytes that would be a direct jump or branch into @targets if an
	 * instruction began there. Returns the target, or -1 if there are no more.
	 */
	__s64 (*seek_branch)(const __u8 *bytes, size_t size, size_t *start,
			     struct mt_range targets);
	char *(*disassemble)(const __u8 *bytes, size_t size);
};

extern const struct mt_isa mt_isa_x86_64, mt_isa_arm64;

/* The bytes around a sample, whose IP is at bytes + at. */
struct mt_code {
	const struct mt_isa *isa;
	const __u8 *bytes;
	size_t size, at;
	unsigned int *sweeps; /* counts the passes over it, to bound the work */
};

/* The IP in the expressions of @insn is the sample's. */
bool mt_code__decode(const struct mt_code *code, size_t start, struct mt_insn *insn);
/* Adds to @plan what the loop around the instruction at @access shows, if it is in one. */
void mt_loop__describe(const struct mt_code *code, size_t access, struct mt_access_plan *plan);

/* Appends a step, which must fit. */
void mt_addr_expr__add(struct mt_addr_expr *expr, enum mt_step_op op, enum mt_reg reg,
		       unsigned int shift, __s32 number);
/* The registers that its unresolved steps read, and MT_MEMORY_BIT if one of them loads. */
__u64 mt_addr_expr__reads(const struct mt_addr_expr *expr);
/* Resolves the steps that read nothing of @changed. */
void mt_addr_expr__resolve(struct mt_addr_expr *expr, __u64 changed);
/* Restates an expression about the registers after @insn by those before it. False if it cannot. */
bool mt_addr_expr__undo(struct mt_addr_expr *expr, const struct mt_insn *insn);
/* Makes MT_REG_IP stand for a place @distance bytes later than it did. */
void mt_addr_expr__move_ip(struct mt_addr_expr *expr, __s64 distance);

#endif
