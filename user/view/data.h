/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_VIEW_DATA_H
#define MT_VIEW_DATA_H

#include "profile/tally.h"

extern const struct mt_tally_spec mt_data_tally;

#endif
