/* SPDX-License-Identifier: GPL-2.0 */
/* In the inspector: answers queries about one process, with the module of its runtime. */
#ifndef MT_INSPECTION_H
#define MT_INSPECTION_H

#include "names/runtime/managed.h"

struct mt_inspection;

/* As attach() in struct mt_managed. */
struct mt_inspection *mt_inspection__new(const struct mt_managed *runtime, struct mt_remote *remote,
					 struct mt_snapshot_plan *plan, char **refusal);
void mt_inspection__free(struct mt_inspection *inspection);
/* Frees what can be read again: names, and with @votes what is known of objects. */
void mt_inspection__forget(struct mt_inspection *inspection, bool votes);

/* Appends the answer, in the form that messages.h gives. @snapshot may be NULL. */
void mt_inspection__answer(struct mt_inspection *inspection, const struct mt_query *query,
			   const struct mt_snapshot *snapshot, GString *reply);
/* Optional, for all queries of a batch before their answers: so each gains from the others. */
void mt_inspection__survey(struct mt_inspection *inspection, const struct mt_query *query,
			   const struct mt_snapshot *snapshot);

#endif
