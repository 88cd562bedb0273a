/* SPDX-License-Identifier: GPL-2.0 */
/* An even choice among the samples that have an address, by page and time. */
#ifndef MT_PAGES_H
#define MT_PAGES_H

#include "profile/hot_set.h"
#include "profile/profile.h"

extern const struct mt_tally_spec mt_page_addresses;
/* From those. A cell counts the chosen samples, and the events of all that they stand for. */
extern const struct mt_tally_spec mt_page_samples;

#endif
