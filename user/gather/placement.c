// SPDX-License-Identifier: GPL-2.0
/* Labelers for the mapping and the node that hold a sample's memory, and for the nodes that its
 * task may use. */
#include <stdlib.h>
#include "base/file.h"
#include "gather/label_cache.h"
#include "gather/memory_id.h"
#include "names/data.h"
#include "names/opener.h"
#include "names/tasks.h"
#include "profile/host.h"

#define MAX_CPUSETS 8192

/* To its four highest bits, so that a heap that grows has few sizes. */
static __u64 rounded(__u64 bytes)
{
	__u64 step = 1ULL << (MAX(g_bit_storage(bytes), 4) - 4);

	return (bytes + step / 2) & -step;
}

static void name_mapping(void *state, const struct mt_key *key, const struct mt_sums *sums,
			 union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	struct mt_tasks *tasks = cache->labeling->tasks;
	struct mt_mapping mapping;
	struct mt_region region;

	if (!mt_memory_id__exists(key, labels) ||
	    !mt_data__region(cache->labeling->symbols, MT_WHEN(key, sums), key->addr, &region))
		return;
	mt_label_cache__set(cache, labels, MT_DIM_MAPPING, region.name);
	labels[MT_DIM_MAPPING_KIND].number = region.kind;
	if (!(cache->labeling->dims & (MT_DIM(MAPPING_START) | MT_DIM(MAPPING_BYTES))) ||
	    !mt_tasks__find(tasks, MT_WHEN(key, sums), key->addr, &mapping))
		return;
	labels[MT_DIM_MAPPING_BYTES].number = rounded(mapping.end - mapping.start);
	/* Anonymous mappings have nothing else to tell them apart. */
	if (region.kind == MT_REGION_ANON)
		labels[MT_DIM_MAPPING_START].number = mapping.start;
}

const struct mt_labeler mt_labeler_mapping = {
	.gives = MT_DIM(MAPPING) | MT_DIM(MAPPING_START) | MT_DIM(MAPPING_KIND) |
		 MT_DIM(MAPPING_BYTES),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE,
	.takes_inferred = true,
	.start = mt_label_cache__start,
	.label = name_mapping,
	.stop = mt_label_cache__stop,
};

struct range {
	__u64 start, end, node;
};

struct page {
	__u64 address;
	__u32 pid;
	int node;
};

struct nodes {
	struct mt_labeling *labeling;
	GArray *ranges; /* of physical memory, in order */
	GArray *pages;	/* struct page: those of the last batch, in order */
};

static int by_start(const void *a, const void *b)
{
	const struct range *one = a, *other = b;

	return (one->start > other->start) - (one->start < other->start);
}

static int against_range(const void *address, const void *range)
{
	if (*(const __u64 *)address < ((const struct range *)range)->start)
		return -1;
	return *(const __u64 *)address >= ((const struct range *)range)->end;
}

/* A block of memory that straddles two nodes is listed under both, and so tells nothing. */
static void cut_overlaps(GArray *ranges)
{
	for (unsigned int i = 1; i < ranges->len; i++) {
		struct range *before = &g_array_index(ranges, struct range, i - 1);
		struct range *range = before + 1;
		__u64 start = range->start;

		if (start >= before->end)
			continue;
		range->start = MIN(before->end, range->end);
		before->end = MAX(start, before->start);
	}
}

static void *start_nodes(struct mt_labeling *labeling)
{
	struct nodes *nodes = g_new(struct nodes, 1);
	const json_t *node, *pair;
	size_t i, j;

	*nodes = (struct nodes){ labeling, g_array_new(FALSE, FALSE, sizeof(struct range)),
				 g_array_new(FALSE, FALSE, sizeof(struct page)) };
	json_array_foreach(json_object_get(labeling->profile->facts, "nodes"), i, node)
		json_array_foreach(json_object_get(node, "ranges"), j, pair) {
			struct range range = {
				json_integer_value(json_array_get(pair, 0)),
				json_integer_value(json_array_get(pair, 1)),
				json_integer_value(json_object_get(node, "node")),
			};

			g_array_append_val(nodes->ranges, range);
		}
	g_array_sort(nodes->ranges, by_start);
	cut_overlaps(nodes->ranges);
	return nodes;
}

static __u64 node_by_physical_address(const struct nodes *nodes, __u64 address)
{
	const struct range *range = NULL;

	if (address && nodes->ranges->len)
		range = bsearch(&address, nodes->ranges->data, nodes->ranges->len, sizeof(*range),
				against_range);
	return range ? range->node : MT_UNKNOWN;
}

static int by_page(const void *a, const void *b)
{
	const struct page *one = a, *other = b;

	if (one->pid != other->pid)
		return one->pid < other->pid ? -1 : 1;
	return (one->address > other->address) - (one->address < other->address);
}

static bool can_ask(const struct nodes *nodes, const struct mt_key *key)
{
	return nodes->labeling->live && key->pid && key->addr && !mt_is_kernel_address(key->addr);
}

static void ask_for_nodes(void *state, const struct mt_queued_cell *cells, size_t count)
{
	struct nodes *nodes = state;
	__u64 addresses[MT_MAX_PAGES];
	int found[MT_MAX_PAGES];
	struct page *pages;

	g_array_set_size(nodes->pages, 0);
	for (const struct mt_queued_cell *cell = cells; cell < cells + count; cell++)
		if (can_ask(nodes, &cell->key) &&
		    node_by_physical_address(nodes, cell->key.phys_addr) == MT_UNKNOWN)
			g_array_append_vals(nodes->pages,
					    &(struct page){ cell->key.addr, cell->key.pid }, 1);
	g_array_sort(nodes->pages, by_page);
	pages = (struct page *)nodes->pages->data;
	for (unsigned int first = 0, n; first < nodes->pages->len; first += n) {
		for (n = 0; n < MIN(MT_MAX_PAGES, nodes->pages->len - first) &&
			    pages[first + n].pid == pages[first].pid;
		     n++)
			addresses[n] = pages[first + n].address;
		mt_opener__nodes(pages[first].pid, addresses, n, found);
		for (unsigned int i = 0; i < n; i++)
			pages[first + i].node = found[i];
	}
}

static __u64 node_by_asking(const struct nodes *nodes, const struct mt_key *key,
			    const struct mt_sums *sums)
{
	struct mt_when until_now = { key->pid, sums->first_ns, mt_now_ns() };
	struct page page = { key->addr, key->pid };
	struct mt_mapping mapping;
	unsigned int index;

	/* After an exec or another mmap, the answer would be about other memory. */
	if (!mt_tasks__find(nodes->labeling->tasks, &until_now, key->addr, &mapping))
		return MT_UNKNOWN;
	if (g_array_binary_search(nodes->pages, &page, by_page, &index))
		page = g_array_index(nodes->pages, struct page, index);
	else
		mt_opener__nodes(page.pid, &page.address, 1, &page.node);
	return page.node < 0 ? MT_UNKNOWN : (__u64)page.node;
}

static void name_node(void *state, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels)
{
	const struct nodes *nodes = state;
	__u64 node = node_by_physical_address(nodes, key->phys_addr);

	if (node == MT_UNKNOWN && can_ask(nodes, key) && mt_memory_id__exists(key, labels))
		node = node_by_asking(nodes, key, sums);
	if (labels[MT_DIM_OP].number != MT_OP_NONE)
		labels[MT_DIM_MEMORY_NODE].number = node;
}

static void stop_nodes(void *state)
{
	g_array_unref(((struct nodes *)state)->ranges);
	g_array_unref(((struct nodes *)state)->pages);
	g_free(state);
}

static bool has_several_nodes(const struct mt_labeling *labeling)
{
	return mt_host__nr_nodes(labeling->profile) > 1;
}

const struct mt_labeler mt_labeler_memory_node = {
	.gives = MT_DIM(MEMORY_NODE),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE | MT_FIELD_PHYS,
	.takes_inferred = true,
	.applies = has_several_nodes,
	.start = start_nodes,
	.prefetch = ask_for_nodes,
	.label = name_node,
	.stop = stop_nodes,
};

static bool has_one_node(const struct mt_labeling *labeling)
{
	return mt_host__nr_nodes(labeling->profile) == 1;
}

static void *start_only_node(struct mt_labeling *labeling)
{
	return GSIZE_TO_POINTER(mt_host__node(labeling->profile, 0).number);
}

static void name_only_node(void *node, const struct mt_key *key, const struct mt_sums *sums,
			   union mt_label *labels)
{
	labels[MT_DIM_NODE].number = GPOINTER_TO_SIZE(node);
	if (labels[MT_DIM_OP].number != MT_OP_NONE)
		labels[MT_DIM_MEMORY_NODE].number = GPOINTER_TO_SIZE(node);
}

const struct mt_labeler mt_labeler_only_node = {
	.gives = MT_DIM(MEMORY_NODE),
	.applies = has_one_node,
	.start = start_only_node,
	.label = name_only_node,
};

struct cpuset {
	union mt_label cgroup, cpus, mems;
};

static void free_cpuset(void *data)
{
	struct cpuset *cpuset = data;

	mt_label__unref(cpuset->cgroup);
	mt_label__unref(cpuset->cpus);
	mt_label__unref(cpuset->mems);
	g_free(cpuset);
}

/* @what is "cpus" or "mems". */
static union mt_label read_list(const char *path, const char *what)
{
	g_autofree char *list =
		mt_file__text("/sys/fs/cgroup%s/cpuset.%s.effective", path, what) ?:
			mt_file__text("/sys/fs/cgroup/cpuset%s/cpuset.effective_%s", path, what);

	return mt_label__new(list);
}

/* The cpuset may be that of an ancestor, or in a hierarchy of its own, so the task knows best. */
static struct cpuset *read_cpuset(union mt_label cgroup, __u32 pid)
{
	g_autofree char *of_task = mt_file__text("/proc/%u/cpuset", pid);
	g_autofree char *groups = mt_file__text("/proc/%u/cgroup", pid);
	g_autofree char *line = g_strconcat(":", cgroup.text, "\n", NULL);
	g_autofree char *lines = g_strconcat(groups ?: "", "\n", NULL);
	const char *path = of_task && strstr(lines, line) ? of_task : cgroup.text;
	struct cpuset cpuset = { mt_label__ref(cgroup), read_list(path, "cpus"),
				 read_list(path, "mems") };

	return g_memdup2(&cpuset, sizeof(cpuset));
}

static void *start_cpusets(struct mt_labeling *labeling)
{
	return g_hash_table_new_full(NULL, NULL, NULL, free_cpuset);
}

static void name_cpuset(void *cpusets, const struct mt_key *key, const struct mt_sums *sums,
			union mt_label *labels)
{
	union mt_label cgroup = labels[MT_DIM_CGROUP];
	struct cpuset *cpuset;

	if (!mt_label__known(cgroup))
		return;
	cpuset = g_hash_table_lookup(cpusets, cgroup.text);
	if (!cpuset) {
		if (g_hash_table_size(cpusets) == MAX_CPUSETS)
			g_hash_table_remove_all(cpusets);
		cpuset = read_cpuset(cgroup, key->pid);
		g_hash_table_insert(cpusets, cgroup.text, cpuset);
	}
	labels[MT_DIM_CPUSET_CPUS] = cpuset->cpus;
	labels[MT_DIM_CPUSET_MEMS] = cpuset->mems;
}

static void forget_cpusets(void *cpusets, struct mt_profile *profile)
{
	g_hash_table_remove_all(cpusets);
}

static bool cpusets_matter(const struct mt_labeling *labeling)
{
	return labeling->live && has_several_nodes(labeling);
}

const struct mt_labeler mt_labeler_cpuset = {
	.gives = MT_DIM(CPUSET_CPUS) | MT_DIM(CPUSET_MEMS),
	.uses = MT_DIM(CGROUP),
	.fields = MT_FIELD_PID,
	.applies = cpusets_matter,
	.start = start_cpusets,
	.label = name_cpuset,
	.finish = forget_cpusets,
	.stop = (void (*)(void *))g_hash_table_unref,
};
