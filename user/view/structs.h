/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of the costliest structs, with the cost of each member and its cache line. */
#ifndef MT_STRUCTS_H
#define MT_STRUCTS_H

#include "view/rank.h"
#include "view/view.h"

extern const struct mt_tally_spec mt_struct_tally;

/* Adds the table "structs". Shares are of @cost, as @all counts it. */
void mt_report__add_structs(struct mt_report *report, const struct mt_request *request,
			    const struct mt_ranking *all, double cost);

#endif
