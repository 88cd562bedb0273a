// SPDX-License-Identifier: GPL-2.0
/* Labelers for a process's runtime, and for the names that a managed one gives its samples. */
#include "account.h"
#include "base/util.h"
#include "base/memory.h"
#include "gather/label_cache.h"
#include "names/runtime/client.h"
#include "names/runtime/detect.h"

#define MAX_KNOWN_PROCESSES 16384
#define MAX_NAME_BYTES	    (4 << 20)
#define NAME_OVERHEAD	    64

struct known_process {
	__u64 id;
	__u64 until_ns, wait_ns; /* a runtime may be loaded late, so it is sought again */
	const char *runtime;
};

struct runtime_cache {
	struct mt_label_cache *labels;
	GHashTable *processes;
};

static void *start_runtime(struct mt_labeling *labeling)
{
	struct runtime_cache cache = {
		mt_label_cache__start(labeling),
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};

	return g_memdup2(&cache, sizeof(cache));
}

static void label_runtime(void *state, const struct mt_key *key, const struct mt_sums *sums,
			  union mt_label *labels)
{
	struct runtime_cache *cache = state;
	__u64 id = mt_mix(mt_mix(0, key->pid), key->image);
	struct known_process *known = g_hash_table_lookup(cache->processes, &id);

	if (key->marks & MT_MARK_GUEST)
		return;
	if (!known) {
		if (g_hash_table_size(cache->processes) >= MAX_KNOWN_PROCESSES)
			g_hash_table_remove_all(cache->processes);
		known = g_memdup2(&(struct known_process){ id }, sizeof(*known));
		g_hash_table_add(cache->processes, known);
	}
	if (sums->last_ns >= known->until_ns) {
		known->runtime =
			mt_runtime__name(cache->labels->labeling->symbols, MT_WHEN(key, sums));
		known->wait_ns = CLAMP(4 * known->wait_ns, MT_NS_PER_MS, 10 * MT_NS_PER_S);
		known->until_ns = sums->last_ns + known->wait_ns;
	}
	mt_label_cache__set(cache->labels, labels, MT_DIM_RUNTIME, known->runtime);
}

static void stop_runtime(void *state)
{
	struct runtime_cache *cache = state;

	mt_label_cache__stop(cache->labels);
	g_hash_table_unref(cache->processes);
	g_free(cache);
}

const struct mt_labeler mt_labeler_runtime = {
	.gives = MT_DIM(RUNTIME),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE,
	.start = start_runtime,
	.label = label_runtime,
	.stop = stop_runtime,
};

struct managed_names {
	struct mt_labeling *labeling;
	GHashTable *texts; /* the labels of this period */
	size_t bytes;
};

static bool is_live(const struct mt_labeling *labeling)
{
	return labeling->live;
}

static void *start_managed(struct mt_labeling *labeling)
{
	struct managed_names managed = {
		labeling, g_hash_table_new_full(g_str_hash, g_str_equal,
						(GDestroyNotify)g_ref_string_release, NULL)
	};
	unsigned int wants = labeling->dims & MT_DIM(STACK) ? MT_QUERY_STACK : 0;

	if (labeling->dims & (MT_DIM(TYPE) | MT_DIM(FIELD)))
		wants |= MT_QUERY_OBJECT;
	labeling->inspector = mt_inspector__new(labeling->tasks, wants);
	return g_memdup2(&managed, sizeof(managed));
}

static void set_early(struct managed_names *managed, union mt_label *labels, enum mt_dim dim,
		      const char *text)
{
	union mt_label label;

	labels[dim].number = MT_UNKNOWN;
	if (!text || !(managed->labeling->dims & MT_DIM_BIT(dim)))
		return;
	label.text = g_hash_table_lookup(managed->texts, text);
	if (!label.text && managed->bytes < MAX_NAME_BYTES &&
	    mt_memory__allows(MT_SHARE_MANAGED_NAMES, managed->bytes)) {
		label = mt_label__new(text);
		g_hash_table_add(managed->texts, label.text);
		managed->bytes += NAME_OVERHEAD + strlen(text);
	}
	labels[dim].number = label.text ? label.number | MT_LABEL_EARLY : MT_OTHER;
}

static void label_managed(void *state, const struct mt_key *key, const struct mt_sums *sums,
			  union mt_label *labels)
{
	struct managed_names *managed = state;
	const struct mt_managed_names *names = managed->labeling->managed;
	const char *const *text = names ? names->text : NULL;

	if (!text)
		return;
	if (text[MT_ANSWER_SYM])
		set_early(managed, labels, MT_DIM_SYM, text[MT_ANSWER_SYM]);
	if (text[MT_ANSWER_INLINED]) {
		set_early(managed, labels, MT_DIM_INLINED, text[MT_ANSWER_INLINED]);
		set_early(managed, labels, MT_DIM_SRCLINE, text[MT_ANSWER_SRCLINE]);
	}
	/* The runtime's caller goes before native code's, unless that is the sampled code itself.
	 */
	if (text[MT_ANSWER_CALLER] &&
	    (text[MT_ANSWER_SYM] || (key->site.caller && key->site.caller != MT_NO_CALLER))) {
		set_early(managed, labels, MT_DIM_CALLER, text[MT_ANSWER_CALLER]);
		set_early(managed, labels, MT_DIM_CALLER_LINE, text[MT_ANSWER_CALLER_LINE]);
	}
	/* The types of the runtime's own C code mean nothing in the user's function. */
	if ((text[MT_ANSWER_TYPE] || text[MT_ANSWER_INLINED]) &&
	    labels[MT_DIM_OP].number != MT_OP_NONE) {
		set_early(managed, labels, MT_DIM_TYPE, text[MT_ANSWER_TYPE]);
		set_early(managed, labels, MT_DIM_FIELD, text[MT_ANSWER_FIELD]);
	}
}

static void finish_managed(void *state, struct mt_profile *profile)
{
	struct managed_names *managed = state;

	mt_inspector__end_period(managed->labeling->inspector, profile);
	g_hash_table_remove_all(managed->texts);
	managed->bytes = 0;
}

static void stop_managed(void *state)
{
	struct managed_names *managed = state;

	g_clear_pointer(&managed->labeling->inspector, mt_inspector__free);
	g_hash_table_unref(managed->texts);
	g_free(managed);
}

/* It runs after the labelers of native names, and replaces those that it knows better. */
const struct mt_labeler mt_labeler_managed = {
	.gives = MT_DIM(SYM) | MT_DIM(INLINED) | MT_DIM(SRCLINE) | MT_DIM(STACK) | MT_DIM(TYPE) |
		 MT_DIM(FIELD),
	.extra_fields =
		MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP | MT_FIELD_COMM | MT_FIELD_SNAPSHOT,
	.applies = is_live,
	.start = start_managed,
	.label = label_managed,
	.finish = finish_managed,
	.stop = stop_managed,
};
