/* SPDX-License-Identifier: GPL-2.0 */
/* A machine, as a copy in memory of the few files under /sys and /proc that describe it. */
#ifndef MT_MACHINE_H
#define MT_MACHINE_H

#include <stdbool.h>
#include <glib.h>
#include <linux/types.h>

#define MT_PMU_DIR "sys/bus/event_source/devices"
#define MT_CPU_DIR "sys/devices/system/cpu"

struct mt_machine {
	GTree *files; /* a path without its leading slash -> GString */
};

enum mt_cpu_family {
	MT_CPU_UNKNOWN,
	MT_CPU_INTEL,
	MT_CPU_AMD,
	MT_CPU_ARM,
	MT_CPU_POWER,
};

struct mt_machine *mt_machine__new(void);
void mt_machine__free(struct mt_machine *machine);

typedef struct mt_machine MtMachine;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MtMachine, mt_machine__free)

/* Copies both, less the white space at either end of @bytes. */
void mt_machine__add(struct mt_machine *machine, const char *path, const char *bytes, size_t size);

/* NULL if there is no such file. Its bytes may be anything, NULs included. */
const GString *mt_machine__file(const struct mt_machine *machine, const char *path_format, ...)
	G_GNUC_PRINTF(2, 3);
/* The file's text, or "" if there is none. */
const char *mt_machine__text(const struct mt_machine *machine, const char *path);
/* The decimal number that the file holds, or @otherwise. */
long long mt_machine__number(const struct mt_machine *machine, const char *path,
			     long long otherwise);
/* The sorted names in a directory. Free them with g_strfreev(). */
char **mt_machine__list(const struct mt_machine *machine, const char *directory);

/* The first CPU's value for that key in /proc/cpuinfo, or NULL. The caller frees it. */
char *mt_machine__cpuinfo(const struct mt_machine *machine, const char *key);
enum mt_cpu_family mt_machine__family(const struct mt_machine *machine);
/* The model name for people, or NULL. The caller frees it. */
char *mt_machine__cpu_name(const struct mt_machine *machine);
/* An Arm CPU's identity, or 0. */
__u64 mt_machine__midr(const struct mt_machine *machine, unsigned int cpu);
bool mt_machine__is_guest(const struct mt_machine *machine);
bool mt_machine__hosts_guests(const struct mt_machine *machine);

#endif
