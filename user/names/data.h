/* SPDX-License-Identifier: GPL-2.0 */
/* Names for data: the mapping, the variable and the field at an address. */
#ifndef MT_DATA_H
#define MT_DATA_H

#include "names/symbols.h"
#include "profile/region.h"

struct mt_region {
	enum mt_region_kind kind;
	const char *name; /* a path, or a word in brackets; valid until the next call */
};

/* Any address in the page will do. False if the mapping is unknown. */
bool mt_data__region(struct mt_symbols *symbols, const struct mt_when *when, __u64 address,
		     struct mt_region *region);

/* Addresses of one process that have the same mapping and region, and no variable between them. */
struct mt_area {
	__u64 id;
	__u64 start, size; /* what has that id until the mappings change; it may be empty */
};

struct mt_area mt_data__area(struct mt_symbols *symbols, const struct mt_when *when, __u64 address);

/*
 * As for code, numbers stand for names until the period ends, and may be MT_UNKNOWN or MT_OTHER.
 * The first is the same throughout a global variable, and the second for a field in all elements
 * of a long array. Only a large variable makes the second read DWARF.
 */
__u64 mt_data__variable(struct mt_symbols *symbols, const struct mt_when *when, __u64 address);
__u64 mt_data__global_field(struct mt_symbols *symbols, const struct mt_when *when, __u64 address);
/* The same for whatever the instruction at @ip accesses. */
__u64 mt_data__accessed_field(struct mt_symbols *symbols, const struct mt_when *when, __u64 ip);
/* Valid until the next call; or NULL. */
const char *mt_data__variable_name(struct mt_symbols *symbols, __u64 variable);
/*
 * The type and the path of either kind of field, as MT_FIELD_TYPE; or NULL.
 */
GVariant *mt_data__describe(struct mt_symbols *symbols, __u64 field);
/* The struct that it is in, as the byte string of struct_layout.h; or NULL. Reserve that first. */
void mt_data__reserve_struct(struct mt_symbols *symbols, __u64 field);
GVariant *mt_data__describe_struct(struct mt_symbols *symbols, __u64 field);
/* The name of the class whose vtable is at @address, as a byte string; or NULL. */
GVariant *mt_data__class(struct mt_symbols *symbols, const struct mt_when *when, __u64 address);

#endif
