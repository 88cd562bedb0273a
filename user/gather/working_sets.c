// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a bounded choice of each function's addresses, process by process. A size is known only at
 * the end, so this namer labels no sample: it fills the tallies of profile/working_set.h itself.
 */
#include <math.h>
#include <stdlib.h>
#include "account.h"
#include "gather/namer.h"
#include "names/symbols.h"
#include "profile/working_set.h"

#define MAX_USERS	   8192
#define MAX_TOUCHES	   (256 << 10)
#define MAX_TOUCHES_A_USER 8192

/* A function in one process. */
struct user {
	struct {
		__u64 pid, image, place;
		union mt_label cgroup, owner;
	} key;
	union mt_label container, pod, namespace;
	__u64 samples, events;
	struct mt_reservoir reservoir;
};

struct working_sets {
	struct mt_symbols *symbols;
	GHashTable *users;
	GRand *random;
	unsigned int line_size;
	bool counts_faults;
	unsigned int nr_touches, touches_a_user;
};

static guint hash_user(const void *data)
{
	const struct user *user = data;

	return mt_mix(mt_mix(mt_mix(user->key.pid, user->key.image), user->key.place),
		      user->key.owner.number);
}

static gboolean users_equal(const void *a, const void *b)
{
	const struct user *one = a, *other = b;

	return !memcmp(&one->key, &other->key, sizeof(one->key));
}

static void free_user(void *data)
{
	struct user *user = data;

	mt_label__unref(user->key.cgroup);
	mt_label__unref(user->key.owner);
	mt_label__unref(user->container);
	mt_label__unref(user->pod);
	mt_label__unref(user->namespace);
	mt_reservoir__clear(&user->reservoir);
	g_free(user);
}

static bool has_addresses(const struct mt_naming *naming)
{
	return naming->profile->source != MT_SOURCE_COUNTERS;
}

static void *start(struct mt_naming *naming)
{
	struct working_sets *sets = g_new0(struct working_sets, 1);
	const json_t *facts = naming->profile->facts;
	json_int_t line_size = json_integer_value(json_object_get(facts, "line_size"));

	sets->symbols = mt_tasks__symbols(naming->tasks);
	sets->users = g_hash_table_new_full(hash_user, users_equal, free_user, NULL);
	/* The same recording gives the same report. */
	sets->random = g_rand_new_with_seed(1);
	sets->counts_faults = naming->profile->source == MT_SOURCE_FAULTS;
	sets->line_size = sets->counts_faults		       ? 4096 :
			  line_size == 128 || line_size == 256 ? line_size :
								 64;
	sets->touches_a_user = MAX_TOUCHES_A_USER;
	return sets;
}

/* The users with the fewest samples have too few to be sized anyway. */
static void drop_light_users(struct working_sets *sets)
{
	for (__u64 light = 1; g_hash_table_size(sets->users) > MAX_USERS / 2; light *= 2) {
		GHashTableIter iter;
		struct user *user;

		g_hash_table_iter_init(&iter, sets->users);
		while (g_hash_table_iter_next(&iter, (void **)&user, NULL)) {
			if (user->samples > light)
				continue;
			sets->nr_touches -= mt_reservoir__count(&user->reservoir);
			g_hash_table_iter_remove(&iter);
		}
	}
}

static void thin_heavy_users(struct working_sets *sets)
{
	GHashTableIter iter;
	struct user *user;

	sets->touches_a_user -= sets->touches_a_user / 4;
	sets->nr_touches = 0;
	g_hash_table_iter_init(&iter, sets->users);
	while (g_hash_table_iter_next(&iter, (void **)&user, NULL)) {
		mt_reservoir__shrink(&user->reservoir, sets->touches_a_user, sets->random);
		sets->nr_touches += mt_reservoir__count(&user->reservoir);
	}
}

static struct user *find_user(struct working_sets *sets, const struct mt_key *key, __u64 place,
			      const union mt_label *labels)
{
	struct user like = {
		.key = { key->pid, key->image, place, labels[MT_DIM_CGROUP], labels[MT_DIM_OWNER] },
	};
	struct user *user = g_hash_table_lookup(sets->users, &like);

	if (user)
		return user;
	if (g_hash_table_size(sets->users) == MAX_USERS)
		drop_light_users(sets);
	user = g_memdup2(&like, sizeof(like));
	mt_label__ref(user->key.cgroup);
	mt_label__ref(user->key.owner);
	user->container = mt_label__ref(labels[MT_DIM_CONTAINER]);
	user->pod = mt_label__ref(labels[MT_DIM_POD]);
	user->namespace = mt_label__ref(labels[MT_DIM_NAMESPACE]);
	g_hash_table_add(sets->users, user);
	return user;
}

/* The place of its function, or of the instruction alone if no function is known. */
static __u64 locate(struct working_sets *sets, const struct mt_key *key, const struct mt_sums *sums,
		    struct mt_touch *touch)
{
	__u64 place = mt_symbols__place(sets->symbols, MT_WHEN(key, sums), key->ip);

	touch->site = (place - mt_symbols__function_place(sets->symbols, place)) & G_MAXINT32;
	return place - touch->site;
}

static void keep_address(void *state, const struct mt_key *key, const struct mt_sums *sums,
			 union mt_label *labels)
{
	struct working_sets *sets = state;
	struct mt_touch touch = {
		.address = key->addr,
		.cost = (double)MAX(sums->latency_by_period ?: sums->events, 1) / sums->samples,
		.inferred = !!(key->marks & MT_MARK_INFERRED),
	};
	struct user *user;

	if (!key->addr || !(key->fields & MT_FIELD_ADDR) || labels[MT_DIM_OP].number == MT_OP_NONE)
		return;
	user = find_user(sets, key, locate(sets, key, sums, &touch), labels);
	user->samples += sums->samples;
	user->events += sums->events;
	sets->nr_touches -= mt_reservoir__count(&user->reservoir);
	mt_reservoir__add(&user->reservoir, &touch, sums->samples, sets->touches_a_user,
			  sets->random);
	sets->nr_touches += mt_reservoir__count(&user->reservoir);
	while (sets->nr_touches > MAX_TOUCHES)
		thin_heavy_users(sets);
}

/* One user on its way into the tallies. */
struct entry {
	const struct working_sets *sets;
	const struct user *user;
	union mt_label labels[MT_NR_DIMS];
};

static void add_size(struct entry *entry, struct mt_tally *tally, struct mt_size size, double share)
{
	double events = share * (double)entry->user->events;
	struct mt_cell *cell;

	/* Each page faults once, so the lack of repeats says nothing. A fault may map more. */
	if (entry->sets->counts_faults && size.bytes > entry->user->events * 4096.0)
		size = (struct mt_size){ entry->user->events * 4096,
					 size.sizing | MT_SIZING_LOWER_BOUND };
	entry->labels[MT_DIM_WORKING_SET].number = size.bytes;
	entry->labels[MT_DIM_SIZING].number = size.sizing;
	cell = mt_tally__cell(tally, entry->labels);
	cell->samples += llround(share * (double)entry->user->samples);
	cell->events += llround(MIN(events, 0x1p62));
}

static int by_site(const void *a, const void *b)
{
	return (int)((const struct mt_touch *)a)->site - (int)((const struct mt_touch *)b)->site;
}

static void add_sites(struct entry *entry, struct mt_tally *tally)
{
	struct mt_touch *touches = (struct mt_touch *)entry->user->reservoir.touches->data;
	size_t count = mt_reservoir__count(&entry->user->reservoir);
	struct mt_working_set set;
	__u64 offset;

	if (!mt_symbols__object(entry->sets->symbols, entry->user->key.place, &offset))
		return;
	qsort(touches, count, sizeof(*touches), by_site);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && touches[end].site == touches[first].site)
			end++;
		mt_working_set__estimate(&set, touches + first, end - first,
					 entry->sets->line_size);
		entry->labels[MT_DIM_OFFSET].number = offset + touches[first].site;
		add_size(entry, tally, set.size, (double)(end - first) / count);
	}
}

static void add_user(const struct working_sets *sets, const struct user *user,
		     const struct mt_profile *profile)
{
	struct mt_tally *functions = mt_profile__tally(profile, MT_TALLY_FUNCTION_SETS);
	struct mt_tally *layers = mt_profile__tally(profile, MT_TALLY_SET_LAYERS);
	struct mt_tally *sites = mt_profile__tally(profile, MT_TALLY_SITE_SETS);
	struct entry entry = { sets, user };
	struct mt_working_set set;

	memset(entry.labels, 0xff, sizeof(entry.labels));
	entry.labels[MT_DIM_CGROUP] = user->key.cgroup;
	entry.labels[MT_DIM_OWNER] = user->key.owner;
	entry.labels[MT_DIM_CONTAINER] = user->container;
	entry.labels[MT_DIM_POD] = user->pod;
	entry.labels[MT_DIM_NAMESPACE] = user->namespace;
	entry.labels[MT_DIM_PID].number = user->key.pid;
	entry.labels[MT_DIM_DSO] = mt_label__new(mt_symbols__dso(sets->symbols, user->key.place));
	entry.labels[MT_DIM_SYM] = mt_label__new(mt_symbols__sym(sets->symbols, user->key.place));

	mt_working_set__estimate(&set, (struct mt_touch *)user->reservoir.touches->data,
				 mt_reservoir__count(&user->reservoir), sets->line_size);
	if (functions)
		add_size(&entry, functions, set.size, 1);
	for (unsigned int i = 0; layers && i < set.nr_layers; i++)
		add_size(&entry, layers, set.layers[i].size, set.layers[i].share);
	if (sites)
		add_sites(&entry, sites);
	mt_label__unref(entry.labels[MT_DIM_DSO]);
	mt_label__unref(entry.labels[MT_DIM_SYM]);
}

static void finish(void *state, struct mt_profile *profile)
{
	struct working_sets *sets = state;
	GHashTableIter iter;
	struct user *user;

	g_hash_table_iter_init(&iter, sets->users);
	while (g_hash_table_iter_next(&iter, (void **)&user, NULL))
		if (mt_reservoir__count(&user->reservoir))
			add_user(sets, user, profile);
	g_hash_table_remove_all(sets->users);
	sets->nr_touches = 0;
	sets->touches_a_user = MAX_TOUCHES_A_USER;
}

static void stop(void *state)
{
	struct working_sets *sets = state;

	g_hash_table_unref(sets->users);
	g_rand_free(sets->random);
	g_free(sets);
}

const struct mt_namer mt_namer_working_sets = {
	.gives = MT_DIMS_SIZE,
	.extra_fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP | MT_FIELD_ADDR,
	.takes_inferred = true,
	.applies = has_addresses,
	.start = start,
	.name = keep_address,
	.finish = finish,
	.stop = stop,
};
