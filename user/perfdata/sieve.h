/* SPDX-License-Identifier: GPL-2.0 */
/* -p, -G, --container and -C for a recording: samples outside them are filtered. */
#ifndef MT_PERFDATA_SIEVE_H
#define MT_PERFDATA_SIEVE_H

#include "perfdata/header.h"
#include "perfdata/perfdata.h"

struct mt_sieve;

/* Fails if the samples lack what the selection goes by. *@sieve is NULL if all samples pass. */
int mt_sieve__new(const struct mt_selection *selection, const struct mt_header *header,
		  bool has_cgroups, struct mt_sieve **sieve);
void mt_sieve__free(struct mt_sieve *sieve);

void mt_sieve__cgroup(struct mt_sieve *sieve, __u64 id, const char *path);
bool mt_sieve__passes(const struct mt_sieve *sieve, const struct mt_key *key);
/* At the end: fails if a cgroup or container that was asked for never came up. */
int mt_sieve__check(const struct mt_sieve *sieve);

#endif
