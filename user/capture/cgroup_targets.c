// SPDX-License-Identifier: GPL-2.0
/* The targets of -G and --container. They are names: a restart gives one a new cgroup. */
#include <errno.h>
#include <string.h>
#include "base/error.h"
#include "base/util.h"
#include "capture/cause.h"
#include "capture/hierarchy.h"
#include "capture/program.h"
#include "memtrace.skel.h"

#define SPARE_IDS  1024
#define RING_BYTES (1 << 20)
/* A runtime may write the files that name a container some time after it has made the cgroup. */
#define FIRST_RETRY_NS (100 * MT_NS_PER_MS)
#define MAX_LOOKS      8

struct target {
	const char *name;
	bool is_container, is_present;
	bool was_absent;     /* since the last report */
	GHashTable *cgroups; /* see hierarchy.h */
};

struct newcomer {
	__u64 due_ns;
	unsigned int looks;
};

struct follower {
	const struct mt_capture *capture;
	GPtrArray *targets, *mounts;
	GHashTable *newcomers; /* by path */
	GHashTable *in_map;    /* ids */
	struct ring_buffer *ring;
	bool has_hierarchy[2]; /* v2, v1 */
};

extern const struct mt_module mt_module_cgroup_targets;

static bool wanted(const struct mt_capture *capture)
{
	return capture->options->targets.cgroups || capture->options->targets.containers;
}

static void free_target(void *target)
{
	g_hash_table_unref(((struct target *)target)->cgroups);
	g_free(target);
}

static GHashTable *new_ids(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static int search(const struct follower *follower, struct target *target)
{
	return (target->is_container ? mt_hierarchy__find_container : mt_hierarchy__find_cgroup)(
		follower->mounts, target->name, target->cgroups);
}

static int add_targets(struct follower *follower, const GPtrArray *names, bool are_containers)
{
	int err = 0;

	for (unsigned int i = 0; names && i < names->len && !err; i++) {
		struct target *target = g_new0(struct target, 1);

		*target = (struct target){ names->pdata[i], are_containers,
					   .cgroups = mt_hierarchy__new_set() };
		g_ptr_array_add(follower->targets, target);
		err = search(follower, target);
	}
	return err;
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct follower *follower = *state = g_new0(struct follower, 1);
	unsigned int nr_ids = 0;
	int err;

	*follower = (struct follower){
		capture, g_ptr_array_new_with_free_func(free_target), mt_hierarchy__mounts(),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), new_ids()
	};
	err = add_targets(follower, capture->options->targets.cgroups, false) ?:
		      add_targets(follower, capture->options->targets.containers, true);
	mt_for_each(struct target, target, follower->targets) {
		GHashTableIter iter;
		__u64 *id;

		g_hash_table_iter_init(&iter, target->cgroups);
		for (; g_hash_table_iter_next(&iter, NULL, (void **)&id); nr_ids++)
			follower->has_hierarchy[!!(*id & MT_CGROUP_V1)] = true;
	}
	/* Only the hierarchies that the targets are in name the samples. */
	capture->settings->filter_cgroups = true;
	capture->settings->cgroup_v2 = follower->has_hierarchy[false];
	capture->settings->cgroup_v1 = follower->has_hierarchy[true];
	bpf_map__set_max_entries(capture->skel->maps.target_cgroups, nr_ids + SPARE_IDS);
	bpf_map__set_max_entries(capture->skel->maps.new_cgroup_ring, RING_BYTES);
	bpf_program__set_autoload(capture->skel->progs.on_new_cgroup, true);
	return err;
}

/* Adds its cgroups to BPF's map and to @ids. It is present if BPF then knows one. */
static void publish(const struct follower *follower, struct target *target, GHashTable *ids)
{
	const struct bpf_map *map = follower->capture->skel->maps.target_cgroups;
	GHashTableIter iter;
	__u64 *id;

	target->is_present = false;
	g_hash_table_iter_init(&iter, target->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&id)) {
		if (!follower->has_hierarchy[!!(*id & MT_CGROUP_V1)] ||
		    (!g_hash_table_contains(follower->in_map, id) &&
		     bpf_map__update_elem(map, id, sizeof(*id), &(__u8){ 1 }, 1, 0)))
			continue;
		g_hash_table_add(ids, g_memdup2(id, sizeof(*id)));
		target->is_present = true;
	}
	target->was_absent |= !target->is_present;
}

static void update(void *state)
{
	struct follower *follower = state;
	GHashTable *ids = new_ids();
	GHashTableIter iter;
	__u64 *id;

	mt_for_each(struct target, target, follower->targets) {
		mt_hierarchy__drop_gone(target->cgroups);
		if (!target->is_container)
			search(follower, target);
		publish(follower, target, ids);
	}
	g_hash_table_iter_init(&iter, follower->in_map);
	while (g_hash_table_iter_next(&iter, (void **)&id, NULL))
		if (!g_hash_table_contains(ids, id))
			bpf_map__delete_elem(follower->capture->skel->maps.target_cgroups, id,
					     sizeof(*id), 0);
	g_hash_table_unref(follower->in_map);
	follower->in_map = ids;
}

static int on_new_cgroup(void *state, void *path, size_t size)
{
	g_hash_table_insert(((struct follower *)state)->newcomers, g_strndup(path, size),
			    g_new0(struct newcomer, 1));
	return 0;
}

static int open_follower(void *state)
{
	struct follower *follower = state;
	struct memtrace_bpf *skel = follower->capture->skel;

	follower->ring = mt_capture__ring(follower->capture, skel->maps.new_cgroup_ring,
					  on_new_cgroup, follower);
	if (!follower->ring)
		return -MT_EXIT_CANNOT_SAMPLE;
	skel->links.on_new_cgroup = bpf_program__attach(skel->progs.on_new_cgroup);
	if (!skel->links.on_new_cgroup)
		return mt_cause__fail(errno, "cannot follow the target");
	/* One may have been made again since it was found. */
	mt_for_each(struct target, target, follower->targets)
		if (mt_hierarchy__drop_gone(target->cgroups))
			search(follower, target);
	update(follower);
	return 0;
}

static void read_ring(void *state)
{
	ring_buffer__consume(((struct follower *)state)->ring);
}

static void look_at(struct follower *follower, const char *path)
{
	struct newcomer *newcomer;
	bool may_change = false;

	mt_for_each(struct target, target, follower->targets)
		if (target->is_container)
			may_change |= mt_hierarchy__try_container(follower->mounts, path,
								  target->name, target->cgroups);
	newcomer = g_hash_table_lookup(follower->newcomers, path);
	newcomer->due_ns = mt_now_ns() + (FIRST_RETRY_NS << newcomer->looks);
	/* The first look may come before its directory does. */
	if (++newcomer->looks == MAX_LOOKS || (newcomer->looks > 1 && !may_change))
		g_hash_table_remove(follower->newcomers, path);
}

/* Naming a container may wait, and more may come meanwhile. */
static void look_at_newcomers(void *state)
{
	g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func(g_free);
	struct follower *follower = state;
	bool missed = follower->capture->skel->bss->missed_new_cgroup;
	struct newcomer *newcomer;
	GHashTableIter iter;
	char *key;

	g_hash_table_iter_init(&iter, follower->newcomers);
	while (g_hash_table_iter_next(&iter, (void **)&key, (void **)&newcomer))
		if (newcomer->due_ns <= mt_now_ns())
			g_ptr_array_add(due, g_strdup(key));
	mt_for_each(char, path, due)
		look_at(follower, path);
	if (missed) {
		follower->capture->skel->bss->missed_new_cgroup = false;
		mt_for_each(struct target, target, follower->targets)
			search(follower, target);
	}
	if (due->len || missed)
		update(follower);
}

static void report(void *state, struct mt_profile *profile)
{
	update(state);
	mt_for_each(struct target, target, ((struct follower *)state)->targets) {
		if (target->was_absent)
			mt_profile__note(
				profile,
				"The target '%s' was absent for some or all of this time. It is "
				"sampled whenever a cgroup has that name.",
				target->name);
		target->was_absent = !target->is_present;
	}
}

GPtrArray *mt_capture__absent_targets(const struct mt_capture *capture)
{
	struct follower *follower = mt_capture__module(capture, &mt_module_cgroup_targets);
	GPtrArray *names = g_ptr_array_new();

	if (!follower)
		return names;
	update(follower);
	mt_for_each(struct target, target, follower->targets)
		if (!target->is_present)
			g_ptr_array_add(names, (char *)target->name);
	return names;
}

static void free_follower(void *state)
{
	struct follower *follower = state;

	g_ptr_array_unref(follower->targets);
	g_ptr_array_unref(follower->mounts);
	g_hash_table_unref(follower->newcomers);
	g_hash_table_unref(follower->in_map);
	g_free(follower);
}

const struct mt_module mt_module_cgroup_targets = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_follower,
	.read = read_ring,
	.refine = look_at_newcomers,
	.tick = update,
	.report = report,
	.free = free_follower,
};
