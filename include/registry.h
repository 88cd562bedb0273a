/* SPDX-License-Identifier: GPL-2.0 */
/* Tables of things that have a file each, such as views, in which a new one takes one line. */
#ifndef MT_REGISTRY_H
#define MT_REGISTRY_H

#include <stddef.h>

#define MT_DECLARE_ENTRY(name)	extern mt_registry_entry name;
#define MT_POINT_TO_ENTRY(name) &(name),

/*
 * Declares each object that the macro @list names, and defines @array, which points to them in that
 * order and ends with NULL. A file can have one.
 */
#define MT_REGISTRY(type, array, list)        \
	typedef const type mt_registry_entry; \
	list(MT_DECLARE_ENTRY) mt_registry_entry *const array[] = { list(MT_POINT_TO_ENTRY) NULL }

#endif
