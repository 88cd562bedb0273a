/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A runtime names code that symbol tables cannot. Each is a file in this folder and a line in
 * runtimes.c. Its hooks run in a confined helper, on untrusted input.
 */
#ifndef MT_RUNTIME_H
#define MT_RUNTIME_H

#include <stdbool.h>
#include <gelf.h>
#include "names/spans.h"

struct mt_process {
	int perf_map_fd; /* or -1 */
};

/* Every hook is optional. */
struct mt_runtime {
	const char *name;
	const char *section; /* which marks a program that was compiled with it */
	/* Whether a stripped file keeps a table of them; and as mt_spans__find(), in that table. */
	bool (*has_functions)(Elf *elf);
	const struct mt_span *(*function)(Elf *elf, __u64 address, struct mt_interval *same);
	/* Its state for @process; NULL if that does not have this runtime. */
	void *(*attach)(const struct mt_process *process);
	/* As mt_spans__find(), for generated code. The item is the function's name. */
	const struct mt_span *(*code)(void *state, __u64 ip, struct mt_interval *same);
	void (*detach)(void *state);
	/* For one whose names are in the memory of the live process; see managed.h. */
	const struct mt_managed *managed;
};

/* In the order in which they are tried. Ends with NULL. */
extern const struct mt_runtime *const mt_runtimes[];

#endif
