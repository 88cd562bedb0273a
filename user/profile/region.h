/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of mapping that data can be in. */
#ifndef MT_REGION_H
#define MT_REGION_H

enum mt_region_kind {
	MT_REGION_HEAP,
	MT_REGION_STACK,
	MT_REGION_FILE, /* with the globals of a program or library */
	MT_REGION_ANON,
	MT_REGION_SHARED,
	MT_REGION_KERNEL,
	MT_NR_REGION_KINDS
};

/* Ends with NULL. */
extern const char *const mt_region_kind_names[];

/* A file's name without its directory. Accepts NULL. */
const char *mt_region__short_name(const char *region);

#endif
