/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the plan's rates within the budget and the kernel's limit, and estimates the cost. */
#ifndef MT_RATE_H
#define MT_RATE_H

#include "capture/sampler.h"

struct mt_rate;

/* Sets the first rates. */
struct mt_rate *mt_rate__new(const struct mt_capture *capture);
void mt_rate__free(struct mt_rate *rate);
void mt_rate__start(struct mt_rate *rate);
void mt_rate__stop(struct mt_rate *rate);
/*
 * About once a second, with the samples so far and our CPU time for draining them. Returns whether
 * it changed the plan.
 */
bool mt_rate__tick(struct mt_rate *rate, __u64 samples, __u64 draining_ns);
/* The same after a drain. It speeds up no counted event, since storms have pauses. */
bool mt_rate__drained(struct mt_rate *rate, __u64 samples, __u64 draining_ns);
void mt_rate__report(struct mt_rate *rate, __u64 samples, struct mt_profile *profile);

#endif
