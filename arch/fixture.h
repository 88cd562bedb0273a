/* SPDX-License-Identifier: GPL-2.0 */
/* A machine and its plans as text, in the form of tests/fixtures/machines. */
#ifndef MT_FIXTURE_H
#define MT_FIXTURE_H

#include "arch/machine.h"
#include "arch/plan.h"

#define MT_FIXTURE_DIVIDER "---\n"

/* Only what planning reads, and nothing that tells one machine of a model from another. */
void mt_fixture__add_machine(GString *text, const struct mt_machine *machine);
/* The plan for @method, with no options. */
void mt_fixture__add_plan(GString *text, const struct mt_machine *machine, enum mt_method method);

#endif
