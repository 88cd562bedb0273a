// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include "base/file.h"
#include "base/parse.h"
#include "capture/facts.h"

#define CPUS	   "/sys/devices/system/cpu"
#define CACHE_FILE CPUS "/cpu0/cache/index%d/%s"
#define NODES	   "/sys/devices/system/node"
#define PMUS	   "/sys/bus/event_source/devices"

static void read_caches(json_t *facts)
{
	json_t *caches = json_array();

	for (int index = 0;; index++) {
		g_autofree char *type = mt_file__text(CACHE_FILE, index, "type");
		long long kib = mt_file__number(0, CACHE_FILE, index, "size");
		long long level = mt_file__number(0, CACHE_FILE, index, "level");
		long long line = mt_file__number(0, CACHE_FILE, index, "coherency_line_size");

		if (!type)
			break;
		if (!strcmp(type, "Instruction"))
			continue;
		if (kib)
			json_array_append_new(
				caches, json_pack("{sIsI}", "level", level, "bytes", kib << 10));
		if (line && level == 1)
			json_object_set_new(facts, "line_size", json_integer(line));
	}
	json_object_set_new(facts, "caches", caches);
}

/* The lists of the CPUs that share each, if there are several. */
static void read_last_caches(json_t *facts)
{
	g_autofree char *online = mt_file__text(CPUS "/online");
	g_autofree bool *listed = g_new0(bool, MT_MAX_CPUS);
	json_auto_t *caches = json_array();
	g_autoptr(GArray) cpus = NULL;
	int last = 0;

	if (!online || mt_parse__cpus("online CPUs", online, &cpus))
		return;
	while (mt_file__number(0, CACHE_FILE, last + 1, "level"))
		last++;
	for (unsigned int i = 0; i < cpus->len; i++) {
		unsigned int cpu = g_array_index(cpus, unsigned int, i);
		g_autofree char *list =
			listed[cpu] ? NULL :
				      mt_file__text(CPUS "/cpu%u/cache/index%d/shared_cpu_list",
						    cpu, last);
		g_autoptr(GArray) sharers = NULL;

		if (!list || mt_parse__cpus("CPUs of a cache", list, &sharers))
			continue;
		json_array_append_new(caches, json_string(list));
		for (unsigned int j = 0; j < sharers->len; j++)
			listed[g_array_index(sharers, unsigned int, j)] = true;
	}
	/* Where the last that is listed is a core's own, one that all share is often left out. */
	if (json_array_size(caches) > 1 && json_array_size(caches) < cpus->len / 2)
		json_object_set(facts, "last_caches", caches);
}

static int by_number(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

/* The node's physical memory, from the numbers of its blocks. */
static json_t *read_ranges(unsigned int id)
{
	g_autofree char *size = mt_file__text("/sys/devices/system/memory/block_size_bytes");
	g_autofree char *path = g_strdup_printf(NODES "/node%u", id);
	g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GDir) directory = size ? g_dir_open(path, 0, NULL) : NULL;
	json_int_t bytes = g_ascii_strtoull(size ?: "", NULL, 16), end = -1;
	json_t *ranges = json_array();
	const char *name;
	guint64 block;

	while (directory && (name = g_dir_read_name(directory)))
		if (g_str_has_prefix(name, "memory") &&
		    g_ascii_string_to_unsigned(name + strlen("memory"), 10, 0, G_MAXUINT32, &block,
					       NULL))
			g_array_append_val(blocks, block);
	g_array_sort(blocks, by_number);
	for (unsigned int i = 0; i < blocks->len; i++) {
		json_int_t start = g_array_index(blocks, guint64, i) * bytes;

		if (start != end)
			json_array_append_new(ranges, json_pack("[II]", start, start));
		end = start + bytes;
		json_array_set_new(json_array_get(ranges, json_array_size(ranges) - 1), 1,
				   json_integer(end));
	}
	return ranges;
}

static json_t *read_node(unsigned int id)
{
	g_autofree char *cpus = mt_file__text(NODES "/node%u/cpulist", id);
	g_autofree char *meminfo = mt_file__text(NODES "/node%u/meminfo", id);
	const char *total = meminfo ? strstr(meminfo, "MemTotal:") : NULL;
	json_t *node = json_pack("{siss*so}", "node", id, "cpus", cpus, "ranges", read_ranges(id));

	if (total)
		json_object_set_new(
			node, "bytes",
			json_integer(g_ascii_strtoll(strchr(total, ':') + 1, NULL, 10) << 10));
	return node;
}

static void read_nodes(json_t *facts)
{
	g_autofree char *list = mt_file__text(NODES "/online");
	g_autoptr(GArray) ids = NULL;
	json_t *nodes;

	if (!list || mt_parse__cpus("nodes", list, &ids))
		return;
	nodes = json_array();
	for (unsigned int i = 0; i < ids->len; i++)
		json_array_append_new(nodes, read_node(g_array_index(ids, unsigned int, i)));
	json_object_set_new(facts, "nodes", nodes);
}

/* A PMU of cores lists its CPUs in "cpus"; other PMUs call that file "cpumask". */
static void read_core_types(json_t *facts)
{
	g_autoptr(GDir) pmus = g_dir_open(PMUS, 0, NULL);
	json_t *types = json_object();
	const char *pmu;

	while (pmus && (pmu = g_dir_read_name(pmus))) {
		g_autofree char *cpus = mt_file__text(PMUS "/%s/cpus", pmu);

		if (cpus)
			json_object_set_new(types, pmu, json_string(cpus));
	}
	if (json_object_size(types) > 1)
		json_object_set(facts, "core_types", types);
	json_decref(types);
}

void mt_facts__read(json_t *facts, const struct mt_machine *machine)
{
	g_autofree char *cpu = mt_machine__cpu_name(machine);
	struct utsname system;

	if (!uname(&system))
		json_object_set_new(facts, "arch", json_string(system.machine));
	json_object_set_new(facts, "cpu", json_string(cpu));
	json_object_set_new(facts, "page_size", json_integer(sysconf(_SC_PAGESIZE)));
	read_caches(facts);
	read_last_caches(facts);
	read_nodes(facts);
	read_core_types(facts);
}
