/* SPDX-License-Identifier: GPL-2.0 */
/* What a profile knows of the sampled machine. */
#ifndef MT_HOST_H
#define MT_HOST_H

#include "profile/profile.h"

#define MT_CACHE_LEVELS 4

struct mt_node {
	__u32 number;
	const char *cpus; /* a list such as "0-3", or NULL */
	__u64 bytes;	  /* or MT_UNKNOWN */
};

/* These two are NULL if unknown. */
const char *mt_host__arch(const struct mt_profile *profile);
const char *mt_host__cpu(const struct mt_profile *profile);
/* 4 KiB and 64 bytes if the machine did not tell. */
__u64 mt_host__page_size(const struct mt_profile *profile);
unsigned int mt_host__line_size(const struct mt_profile *profile);
/* Of one CPU's data cache at @level, from 1 on; 0 if it has none, or did not tell. */
__u64 mt_host__cache_bytes(const struct mt_profile *profile, int level);
/* The choice in that file of /sys/kernel/mm/transparent_hugepage, or NULL. */
const char *mt_host__huge_pages(const struct mt_profile *profile, const char *file);
__u64 mt_host__last_cache_bytes(const struct mt_profile *profile);
unsigned int mt_host__nr_nodes(const struct mt_profile *profile);
struct mt_node mt_host__node(const struct mt_profile *profile, unsigned int index);

/* Keeps what holds for both machines, and of each cache the smaller. */
void mt_host__merge(struct mt_profile *profile, const struct mt_profile *more);

#endif
