// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <stdlib.h>
#include "names/elf/locals.h"

struct location {
	unsigned int reg;
	__s64 offset;
	bool in_memory; /* else the sum is the variable's value */
};

/* A variable, or a piece of one. */
struct local {
	Dwarf_Die die, type;
	__u64 start, size;
	struct location location;
};

static bool read_register_op(const Dwarf_Op *op, struct location *location)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		*location = (struct location){ op->atom - DW_OP_reg0 };
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*location = (struct location){ op->atom - DW_OP_breg0, op->number, true };
	else if (op->atom == DW_OP_bregx)
		*location = (struct location){ op->number, op->number2, true };
	else
		return false;
	return true;
}

static size_t location_at(Dwarf_Die *die, unsigned int name, __u64 pc, Dwarf_Op **ops)
{
	Dwarf_Attribute attribute;
	size_t count;

	return dwarf_getlocation_addr(dwarf_attr(die, name, &attribute), pc, ops, &count, 1) > 0 ?
		       count :
		       0;
}

static bool frame_base(struct mt_elf *file, Dwarf_Die *function, __u64 pc, struct location *base)
{
	Dwarf_Frame *frame = NULL;
	size_t count;
	Dwarf_Op *ops;
	bool found;

	if (location_at(function, DW_AT_frame_base, pc, &ops) != 1)
		return false;
	if (ops->atom != DW_OP_call_frame_cfa)
		return read_register_op(ops, base);
	found = !dwarf_cfi_addrframe(mt_elf__cfi(file), pc, &frame) &&
		!dwarf_frame_cfa(frame, &ops, &count) && count == 1 && read_register_op(ops, base);
	free(frame);
	return found;
}

/* Only simple locations count: one register, perhaps with an offset. */
static bool locate(const Dwarf_Op *ops, size_t count, const struct location *base,
		   struct location *location)
{
	bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;

	if (count != 1 && !is_value)
		return false;
	if (ops->atom == DW_OP_fbreg && base)
		*location = (struct location){ base->reg, base->offset + ops->number, true };
	else if (!read_register_op(ops, location))
		return false;
	location->in_memory &= !is_value;
	return true;
}

/* A slice or an iterator is often spread over several registers. */
static void add_pieces(GArray *locals, Dwarf_Die *variable, __u64 pc, const struct location *base)
{
	struct local local = { *variable };
	Dwarf_Op *ops;
	size_t count = location_at(variable, DW_AT_location, pc, &ops);

	if (!count || !mt_type__of(variable, &local.type))
		return;
	for (size_t first = 0, end; first < count; first = end + 1, local.start += local.size) {
		for (end = first; end < count && ops[end].atom != DW_OP_piece; end++)
			if (ops[end].atom == DW_OP_bit_piece)
				return;
		local.size = end < count ? ops[end].number : mt_type__size(&local.type);
		if (locate(ops + first, end - first, base, &local.location))
			g_array_append_val(locals, local);
	}
}

/* Innermost first. They are kept, because a search asks about each instruction many times. */
static const GArray *locals_at(struct mt_elf *file, __u64 pc)
{
	g_autoptr(GArray) scopes = NULL;
	struct location base;
	Dwarf_Die die;
	GArray *locals;
	bool has_base;

	if (!file->locals)
		file->locals =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	locals = g_hash_table_lookup(file->locals, GSIZE_TO_POINTER(pc));
	if (locals)
		return locals;
	locals = g_array_new(FALSE, FALSE, sizeof(struct local));
	g_hash_table_insert(file->locals, GSIZE_TO_POINTER(pc), locals);
	scopes = mt_elf__scopes(file, pc);
	has_base = scopes->len && frame_base(file, (Dwarf_Die *)scopes->data, pc, &base);
	for (unsigned int i = scopes->len; i--;)
		for (int end = dwarf_child(&g_array_index(scopes, Dwarf_Die, i), &die); !end;
		     end = dwarf_siblingof(&die, &die))
			if (dwarf_tag(&die) == DW_TAG_variable ||
			    dwarf_tag(&die) == DW_TAG_formal_parameter)
				add_pieces(locals, &die, pc, has_base ? &base : NULL);
	return locals;
}

bool mt_locals__pointer_in(struct mt_elf *file, __u64 pc, unsigned int reg,
			   struct mt_target *target)
{
	const GArray *locals = locals_at(file, pc);
	__u64 largest = 0;

	/* Casts put several in one register. The largest type says most, and contains the others.
	 */
	for (unsigned int i = 0; i < locals->len; i++) {
		struct local *local = &g_array_index(locals, struct local, i);
		Dwarf_Die type;

		if (local->location.in_memory || local->location.reg != reg ||
		    !mt_type__pointee_at(&local->type, local->start, &type) ||
		    mt_type__size(&type) <= largest)
			continue;
		largest = mt_type__size(&type);
		*target = (struct mt_target){ type, -local->location.offset };
	}
	return largest;
}

bool mt_locals__stored_at(struct mt_elf *file, __u64 pc, unsigned int reg, __s64 offset,
			  struct mt_target *target)
{
	const GArray *locals = locals_at(file, pc);

	for (unsigned int i = 0; i < locals->len; i++) {
		struct local *local = &g_array_index(locals, struct local, i);

		if (local->location.in_memory && local->location.reg == reg &&
		    (__u64)offset - local->location.offset < local->size) {
			*target =
				(struct mt_target){ local->type,
						    local->start + offset - local->location.offset,
						    dwarf_diename(&local->die) };
			return true;
		}
	}
	return false;
}
