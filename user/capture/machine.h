/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the files that describe a machine's PMUs and CPUs, for arch/ to plan from. */
#ifndef MT_CAPTURE_MACHINE_H
#define MT_CAPTURE_MACHINE_H

#include "arch/machine.h"

/* @sysroot is "/" for this machine. Never NULL; free it with mt_machine__free(). */
struct mt_machine *mt_machine__read(const char *sysroot);
/* Writes a tree from which mt_machine__read() gets the same again. Returns 0 or a failure. */
int mt_machine__write(const struct mt_machine *machine, const char *directory);

#endif
