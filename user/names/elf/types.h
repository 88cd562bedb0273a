/* SPDX-License-Identifier: GPL-2.0 */
/* DWARF types: their names, and what lies at an offset in one. */
#ifndef MT_ELF_TYPES_H
#define MT_ELF_TYPES_H

#include "names/elf/file.h"

/* The type of a variable or member, or what a pointer, array or typedef is made from. */
bool mt_type__of(Dwarf_Die *die, Dwarf_Die *type);
/* 0 if it is not known. */
__u64 mt_type__size(Dwarf_Die *type);
bool mt_type__has_array(Dwarf_Die *type);
/* As in "struct node" or "char *". */
void mt_type__name(Dwarf_Die *type, GString *name);
/* The same without "struct", to begin a path with. */
void mt_type__short_name(Dwarf_Die *type, GString *name);

/*
 * As in "std::map<int, Order> node", if that is what the code at @pc takes @type for; else NULL.
 * The caller frees it.
 */
char *mt_type__container_part(struct mt_elf *file, __u64 pc, Dwarf_Die *type);

/* The global or static variable at @address, with its Dwarf_Die as the item; or NULL. */
const struct mt_span *mt_type__global(struct mt_elf *file, __u64 address, Dwarf_Die *type);

/* False, with no call, unless it is a struct or class that people know by its members. */
bool mt_type__for_each_member(Dwarf_Die *type,
			      void (*visit)(void *context, const char *name, Dwarf_Die *type,
					    __u64 start, __u64 size),
			      void *context);

struct mt_member {
	Dwarf_Die type;
	__u64 offset;	    /* within that type */
	__u64 stride;	    /* of the last array that was entered, or 0 */
	bool any_index;	    /* write arrays as [] */
	GString *path;	    /* as in .buckets[3].next; may be NULL */
	Dwarf_Die *element; /* if set, gets that of a Rust Vec that is entered */
	/* The outermost struct that was entered, but of a long array its element; or all zeros. */
	Dwarf_Die record;
	__u64 record_offset;
	bool is_in_array;
};

/* Steps into members and elements for as long as one alone holds the offset. */
void mt_member__descend(struct mt_member *member);
/* What the word at @offset in a @holder points to, be that a pointer or any wrapper of one. */
bool mt_type__pointee_at(Dwarf_Die *holder, __u64 offset, Dwarf_Die *type);

#endif
