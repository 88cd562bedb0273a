/* SPDX-License-Identifier: GPL-2.0 */
/* Cuts a saved profile down to some of its cgroups. */
#ifndef MT_NARROW_H
#define MT_NARROW_H

#include "profile/profile.h"

/* Whether to keep a row that has the dimensions of cgroups, and a known path. */
typedef bool mt_cgroup_test(const struct mt_row *cgroup, void *context);

/* The other samples count as filtered. Tallies that cannot tell cgroups apart are dropped. */
void mt_profile__narrow(struct mt_profile *profile, mt_cgroup_test *wanted, void *context);

#endif
