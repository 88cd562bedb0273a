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
	/* Adds to @functions, as spans of names, those in a table that a stripped file keeps. */
	void (*add_functions)(Elf *elf, GArray *functions);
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
