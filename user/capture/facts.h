/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_FACTS_H
#define MT_FACTS_H

#include <jansson.h>
#include "arch/machine.h"

/* Describes this machine in a profile's facts. */
void mt_facts__read(json_t *facts, const struct mt_machine *machine);

#endif
