/* SPDX-License-Identifier: GPL-2.0 */
/* The summary's verdict in words: who waits for which memory, and where to look next. */
#ifndef MT_ADVICE_H
#define MT_ADVICE_H

#include "view/rank.h"

void mt_advice__on_owners(struct mt_report *report, const struct mt_ranking *owners);

#endif
