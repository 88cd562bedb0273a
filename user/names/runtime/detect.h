/* SPDX-License-Identifier: GPL-2.0 */
/* Which runtime a process has, by the files that it maps. */
#ifndef MT_DETECT_H
#define MT_DETECT_H

#include "names/symbols.h"

/* The index in mt_runtimes of its managed runtime, or -1. *@code is the mapping of that file. */
int mt_runtime__detect(struct mt_tasks *tasks, const struct mt_when *when, struct mt_mapping *code);
/* For the key "runtime". NULL if the process is unknown, or has no program. */
const char *mt_runtime__name(struct mt_symbols *symbols, const struct mt_when *when);

#endif
