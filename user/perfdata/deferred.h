/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With --call-graph fp,defer a sample's chain ends in a cookie. The user frames come in a record of
 * their own when the thread leaves the kernel, which may be much later and on another CPU.
 */
#ifndef MT_PERFDATA_DEFERRED_H
#define MT_PERFDATA_DEFERRED_H

#include "perfdata/header.h"

struct mt_deferred;

/* Reads the whole recording for those records. Sets *@result even on failure. */
int mt_deferred__read(const struct mt_header *header, struct mt_input *input,
		      struct mt_deferred **result);
void mt_deferred__free(struct mt_deferred *deferred);

/* The frames for that cookie, innermost first. There are none if their record is missing. */
struct mt_cursor mt_deferred__frames(const struct mt_deferred *deferred, __u32 tid, __u64 cookie);

#endif
