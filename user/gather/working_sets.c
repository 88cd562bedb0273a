// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a bounded choice of each function's addresses, process by process. A size is known only at
 * the end, so this labeler labels no sample: it fills the tallies of profile/working_set.h itself.
 */
#include <math.h>
#include <stdlib.h>
#include "account.h"
#include "gather/labeler.h"
#include "names/symbols.h"
#include "profile/working_set.h"

#define MAX_USERS	   8192
#define MAX_TOUCHES	   (128 << 10)
#define MAX_TOUCHES_A_USER 8192

/* A function in one process. */
struct user {
	struct {
		__u64 process; /* its address space */
		__u64 pid, place;
		union mt_label cgroup, owner;
	} key;
	union mt_label container, pod, namespace;
	union mt_label dso, sym; /* unknown until the end */
	__u64 samples, events;
	struct mt_reservoir reservoir;
};

struct working_sets {
	struct mt_tasks *tasks;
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

	return mt_mix(mt_mix(user->key.process, user->key.place), user->key.owner.number);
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
	mt_label__unref(user->dso);
	mt_label__unref(user->sym);
	mt_reservoir__clear(&user->reservoir);
	g_free(user);
}

static bool has_addresses(const struct mt_labeling *labeling)
{
	return labeling->profile->source != MT_SOURCE_COUNTERS;
}

static void *start(struct mt_labeling *labeling)
{
	struct working_sets *sets = g_new0(struct working_sets, 1);
	const json_t *facts = labeling->profile->facts;
	json_int_t line_size = json_integer_value(json_object_get(facts, "line_size"));

	sets->tasks = labeling->tasks;
	sets->symbols = labeling->symbols;
	sets->users = g_hash_table_new_full(hash_user, users_equal, free_user, NULL);
	/* The same recording gives the same report. */
	sets->random = g_rand_new_with_seed(1);
	sets->counts_faults = labeling->profile->source == MT_SOURCE_FAULTS;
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

/* In a recording, the key's image changes with every new mapping. */
static __u64 process_of(struct working_sets *sets, const struct mt_key *key,
			const struct mt_sums *sums)
{
	struct mt_mapping mapping;

	if (!mt_is_kernel_address(key->ip) &&
	    mt_tasks__find(sets->tasks, MT_WHEN(key, sums), key->ip, &mapping))
		return mapping.space;
	return ~(__u64)key->pid;
}

static struct user *find_user(struct working_sets *sets, const struct mt_key *key, __u64 process,
			      __u64 place, const union mt_label *labels)
{
	struct user like = {
		.key = { process, key->pid, place, labels[MT_DIM_CGROUP], labels[MT_DIM_OWNER] },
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
	user->dso = user->sym = MT_LABEL(MT_UNKNOWN);
	g_hash_table_add(sets->users, user);
	return user;
}

/* The place of its function. Code with no functions that we know of is taken as one. */
static __u64 locate(struct working_sets *sets, const struct mt_key *key, const struct mt_sums *sums,
		    struct mt_touch *touch)
{
	__u64 place = mt_symbols__place(sets->symbols, MT_WHEN(key, sums), key->ip), offset;
	struct mt_object *object = mt_symbols__object(sets->symbols, place, &offset);
	__u64 function = mt_symbols__function_place(sets->symbols, place);

	if (object && function == place && object->kind == MT_OBJECT_JIT)
		function = 0;
	touch->site = (place - function) & G_MAXINT32;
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
	user = find_user(sets, key, process_of(sets, key, sums), locate(sets, key, sums, &touch),
			 labels);
	user->samples += sums->samples;
	user->events += sums->events;
	sets->nr_touches -= mt_reservoir__count(&user->reservoir);
	mt_reservoir__add(&user->reservoir, &touch, sums->samples, sets->touches_a_user,
			  sets->random);
	sets->nr_touches += mt_reservoir__count(&user->reservoir);
	while (sets->nr_touches > MAX_TOUCHES)
		thin_heavy_users(sets);
}

/* Adds a share of a user's samples. @offset is that of an instruction, or MT_UNKNOWN. */
static void add_size(const struct working_sets *sets, struct mt_tally *tally,
		     const struct user *user, __u64 offset, struct mt_size size, double share)
{
	union mt_label labels[MT_NR_DIMS];
	struct mt_cell *cell;

	/* Each page faults once, so the lack of repeats says nothing. A fault may map more. */
	if (sets->counts_faults && size.bytes > user->events * 4096.0)
		size = (struct mt_size){ user->events * 4096, size.sizing | MT_SIZING_LOWER_BOUND };
	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_CGROUP] = user->key.cgroup;
	labels[MT_DIM_OWNER] = user->key.owner;
	labels[MT_DIM_CONTAINER] = user->container;
	labels[MT_DIM_POD] = user->pod;
	labels[MT_DIM_NAMESPACE] = user->namespace;
	labels[MT_DIM_PID].number = user->key.pid;
	labels[MT_DIM_DSO] = user->dso;
	labels[MT_DIM_SYM] = user->sym;
	labels[MT_DIM_OFFSET].number = offset;
	labels[MT_DIM_WORKING_SET].number = size.bytes;
	labels[MT_DIM_SIZING].number = size.sizing;
	cell = mt_tally__cell(tally, labels);
	cell->samples += llround(share * (double)user->samples);
	cell->events += llround(MIN(share * (double)user->events, 0x1p62));
}

static struct mt_touch *touches_of(const struct user *user)
{
	return (struct mt_touch *)user->reservoir.touches->data;
}

static int by_site(const void *a, const void *b)
{
	return (int)((const struct mt_touch *)a)->site - (int)((const struct mt_touch *)b)->site;
}

static void add_sites(const struct working_sets *sets, struct mt_tally *tally,
		      const struct user *user)
{
	size_t count = mt_reservoir__count(&user->reservoir);
	struct mt_touch *touches = touches_of(user);
	struct mt_working_set set;
	__u64 offset;

	if (!mt_symbols__object(sets->symbols, user->key.place, &offset))
		return;
	qsort(touches, count, sizeof(*touches), by_site);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && touches[end].site == touches[first].site)
			end++;
		mt_working_set__estimate(&set, touches + first, end - first, sets->line_size);
		add_size(sets, tally, user, offset + touches[first].site, set.size,
			 (double)(end - first) / count);
	}
}

/* The touches of a layer with only a lower bound go to @rest, with @index for their site. */
static void add_layers(const struct working_sets *sets, struct mt_tally *tally,
		       const struct user *user, const struct mt_working_set *set,
		       unsigned int index, GArray *rest)
{
	const struct mt_touch *touch = touches_of(user);

	for (const struct mt_layer *layer = set->layers; layer < set->layers + set->nr_layers;
	     touch += layer++->count) {
		if (!(layer->size.sizing & MT_SIZING_LOWER_BOUND)) {
			add_size(sets, tally, user, MT_UNKNOWN, layer->size, layer->share);
			continue;
		}
		for (size_t i = 0; i < layer->count; i++) {
			struct mt_touch pooled = { touch[i].address,
						   layer->share * user->events / layer->count,
						   index, touch[i].inferred };

			g_array_append_val(rest, pooled);
		}
	}
}

/* A flat profile has many functions with few samples each. Together, they can be sized. */
static void add_pooled_layers(const struct working_sets *sets, struct mt_tally *tally,
			      struct user *const *users, GArray *rest)
{
	struct mt_touch *touch = (struct mt_touch *)rest->data;
	struct mt_working_set set;

	mt_working_set__estimate(&set, touch, rest->len, sets->line_size);
	for (unsigned int i = 0; i < set.nr_layers; i++)
		for (size_t left = set.layers[i].count; left; left--, touch++)
			add_size(sets, tally, users[touch->site], MT_UNKNOWN, set.layers[i].size,
				 touch->cost / (double)MAX(users[touch->site]->events, 1));
}

static void add_process(const struct working_sets *sets, struct user *const *users,
			unsigned int count, const struct mt_profile *profile)
{
	struct mt_tally *functions = mt_profile__tally(profile, MT_TALLY_FUNCTION_SETS);
	struct mt_tally *layers = mt_profile__tally(profile, MT_TALLY_SET_LAYERS);
	struct mt_tally *sites = mt_profile__tally(profile, MT_TALLY_SITE_SETS);
	g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(struct mt_touch));

	for (unsigned int i = 0; i < count; i++) {
		struct user *user = users[i];
		struct mt_working_set set;

		user->dso = mt_label__new(mt_symbols__dso(sets->symbols, user->key.place));
		user->sym = mt_label__new(mt_symbols__sym(sets->symbols, user->key.place));
		mt_working_set__estimate(&set, touches_of(user),
					 mt_reservoir__count(&user->reservoir), sets->line_size);
		if (functions)
			add_size(sets, functions, user, MT_UNKNOWN, set.size, 1);
		if (layers)
			add_layers(sets, layers, user, &set, i, rest);
		if (sites)
			add_sites(sets, sites, user);
	}
	if (rest->len)
		add_pooled_layers(sets, layers, users, rest);
}

static int by_process(const void *a, const void *b)
{
	const struct user *one = *(struct user *const *)a, *other = *(struct user *const *)b;

	return memcmp(&one->key.process, &other->key.process, sizeof(one->key.process));
}

static void finish(void *state, struct mt_profile *profile)
{
	struct working_sets *sets = state;
	g_autofree struct user **users =
		(struct user **)g_hash_table_get_keys_as_array(sets->users, NULL);
	unsigned int count = 0;

	for (struct user **user = users; *user; user++)
		if (mt_reservoir__count(&(*user)->reservoir))
			users[count++] = *user;
	qsort(users, count, sizeof(*users), by_process);
	for (unsigned int first = 0, end = 0; first < count; first = end) {
		while (end < count && !by_process(users + first, users + end))
			end++;
		add_process(sets, users + first, end - first, profile);
	}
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

const struct mt_labeler mt_labeler_working_sets = {
	.gives = MT_DIMS_SIZE,
	.extra_fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP | MT_FIELD_ADDR,
	.takes_inferred = true,
	.applies = has_addresses,
	.start = start,
	.label = keep_address,
	.finish = finish,
	.stop = stop,
};
