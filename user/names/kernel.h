/* SPDX-License-Identifier: GPL-2.0 */
/* The symbols of the running kernel. */
#ifndef MT_KERNEL_H
#define MT_KERNEL_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

#define MT_KERNEL_SYMBOLS (g_getenv("MEMTRACE_KALLSYMS") ?: "/proc/kallsyms")
#define MT_KERNEL_MODULES "/proc/modules"

struct mt_kernel;

struct mt_kernel_symbol {
	__u64 start;
	const char *module; /* in brackets; NULL for the kernel itself. It lives as long as that. */
	char name[512];
};

/* From files like those two. It is empty if they hide addresses. */
struct mt_kernel *mt_kernel__read(const char *symbols_path, const char *modules_path);
void mt_kernel__free(struct mt_kernel *kernel);
/* Only where the modules are, as spans. */
GArray *mt_kernel__read_modules(const char *path);
/* Whether modules have come or gone since it was read. */
bool mt_kernel__is_stale(const struct mt_kernel *kernel);
/* The function around @address. */
bool mt_kernel__function(const struct mt_kernel *kernel, __u64 address,
			 struct mt_kernel_symbol *symbol);
/* Visits the functions of the kernel itself, in the order of their addresses. */
void mt_kernel__for_each_function(const struct mt_kernel *kernel,
				  void (*visit)(const char *name, __u64 start, __u64 size,
						void *context),
				  void *context);
/* The address of _text or _stext, or 0. */
__u64 mt_kernel__landmark(const struct mt_kernel *kernel, const char *name);

#endif
