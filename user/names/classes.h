/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Live, the C++ classes that an instruction accesses in a file without DWARF. A few of its samples
 * vote with the vtable that their object points to, since an object may be gone when it is read.
 */
#ifndef MT_CLASSES_H
#define MT_CLASSES_H

#include "names/symbols.h"

struct mt_classes;

struct mt_classes *mt_classes__new(struct mt_symbols *symbols);
void mt_classes__free(struct mt_classes *classes);

/* The place of @ip, or MT_UNKNOWN if it will have no class. @address is 0 if it is not known. */
__u64 mt_classes__vote(struct mt_classes *classes, const struct mt_when *when, __u64 ip,
		       __u64 address);
/* As in "Circle" or "Circle or Square"; else NULL. The caller frees it. */
char *mt_classes__name(struct mt_classes *classes, __u64 place);
void mt_classes__end_period(struct mt_classes *classes);

#endif
