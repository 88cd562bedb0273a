// SPDX-License-Identifier: GPL-2.0
/* The row of .eh_frame for an address, reduced to what BPF can follow. */
#include <dwarf.h>
#include <stdlib.h>
#include "arch/insn/isa.h"
#include "names/elf/file.h"
#include "unwinding.h"

#define WORD 8

enum saved {
	SAVED_ON_STACK,
	SAVED_NOT, /* the register still has it */
	SAVED_NOWHERE,
};

/* Sets *@offset, from the caller's stack pointer. */
static enum saved find_saved(Dwarf_Frame *frame, int reg, __s64 *offset)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg, room, &ops, &count))
		return SAVED_NOWHERE;
	if (!count)
		return ops ? SAVED_NOWHERE : SAVED_NOT;
	*offset = count == 2 ? ops[1].number : 0;
	return count <= 2 && ops[0].atom == DW_OP_call_frame_cfa &&
			       (count == 1 || ops[1].atom == DW_OP_plus_uconst) ?
		       SAVED_ON_STACK :
		       SAVED_NOWHERE;
}

/* 0 for what does not fit. */
static __u16 slot_at(__s64 offset)
{
	return offset >= 0 && offset % WORD == 0 && offset / WORD < G_MAXUINT16 ?
		       offset / WORD + 1 :
		       0;
}

static bool is_in_plt(struct mt_elf *file, __u64 address)
{
	GElf_Shdr plt;

	return gelf_getshdr(mt_elf__section(mt_elf__get(file, MT_FILE_MAIN), ".plt"), &plt) &&
	       address - plt.sh_addr < plt.sh_size;
}

static struct mt_frame_rule reduce(const struct mt_isa *isa, Dwarf_Frame *frame,
				   const Dwarf_Op *cfa)
{
	struct mt_frame_rule rule = { slot_at(cfa->number2),
				      .from_fp = cfa->number == isa->fp_reg };
	__s64 offset = 0;
	enum saved saved = find_saved(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &offset);

	if (saved == SAVED_ON_STACK)
		rule.return_slot = slot_at(cfa->number2 + offset);
	/* The outermost frame says that it has no return address. */
	if (!rule.return_slot && (saved != SAVED_NOT || isa->link_reg == MT_REG_NONE))
		return (struct mt_frame_rule){};
	/* After it was popped, the table still has it below the stack pointer. */
	if (find_saved(frame, isa->fp_reg, &offset) == SAVED_ON_STACK)
		rule.fp_slot = slot_at(cfa->number2 + offset);
	return rule;
}

GVariant *mt_elf__reply_frame_rule(struct mt_elf *file, __u64 address)
{
	const struct mt_isa *isa = mt_isa__of_machine(mt_elf__machine(file));
	struct mt_frame_slot slot = { .rule = MT_FRAME_POINTER_RULE };
	Dwarf_Frame *frame = NULL;
	size_t count;
	Dwarf_Op *cfa;

	if (isa && !dwarf_cfi_addrframe(mt_elf__cfi(file), address, &frame) &&
	    !dwarf_frame_cfa(frame, &cfa, &count)) {
		if (count == 1 && cfa->atom == DW_OP_bregx &&
		    (cfa->number == isa->sp_reg || cfa->number == isa->fp_reg))
			slot.rule = reduce(isa, frame, cfa);
		else if (isa->link_reg == MT_REG_NONE && is_in_plt(file, address))
			slot.rule = (struct mt_frame_rule){ .caller_sp_slot = 2, .return_slot = 1 };
	}
	free(frame);
	return g_variant_new_uint64(slot.word);
}
