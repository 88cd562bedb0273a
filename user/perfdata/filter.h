/* SPDX-License-Identifier: GPL-2.0 */
/* -p, -G, --container and -C for a recording: samples outside them are filtered. */
#ifndef MT_PERFDATA_FILTER_H
#define MT_PERFDATA_FILTER_H

#include "perfdata/header.h"
#include "perfdata/perfdata.h"

struct mt_filter;

/* Fails if the samples lack what the selection goes by. *@filter is NULL if all samples pass. */
int mt_filter__new(const struct mt_selection *selection, const struct mt_header *header,
		   bool has_cgroups, struct mt_filter **filter);
void mt_filter__free(struct mt_filter *filter);

void mt_filter__cgroup(struct mt_filter *filter, __u64 id, const char *path);
bool mt_filter__passes(const struct mt_filter *filter, const struct mt_key *key);
/* At the end: fails if a cgroup or container that was asked for never came up. */
int mt_filter__check(const struct mt_filter *filter);

#endif
