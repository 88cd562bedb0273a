// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "account.h"
#include "arch/data_src.h"
#include "gather/estimate.h"
#include "gather/labeler.h"
#include "names/cgroups.h"
#include "names/stacks.h"
#include "names/symbols.h"

#define PENDING_SLOTS 8192
#define PENDING_LIMIT (PENDING_SLOTS / 2)
/* Keeps the 64-bit sums of latency times period from overflowing. */
#define MAX_SAMPLES_A_SLOT (1 << 16)

struct running_labeler {
	const struct mt_labeler *labeler;
	void *state;
};

struct mt_gather {
	struct mt_labeling labeling;
	struct mt_needs needs;
	unsigned int fields;
	__u64 deferred;
	bool names_data;
	__u64 max_span_ns;
	GPtrArray *labelers;
	GPtrArray *specs, *tallies; /* as they were asked for, and in the making */

	/* Samples that are added up here as BPF would, so that each key is named once. */
	struct mt_slot *slots;
	struct mt_slot *pending[PENDING_LIMIT];
	unsigned int nr_pending;
	__u64 pending_ns; /* the time of the first */
	__u64 seed;
};

static void stop_labeler(void *data)
{
	struct running_labeler *running = data;

	if (running->labeler->stop)
		running->labeler->stop(running->state);
	g_free(running);
}

static void start_labelers(struct mt_gather *gather)
{
	struct mt_labeling *labeling = &gather->labeling;
	unsigned int count = 0;

	while (mt_labelers[count])
		count++;
	/* Backwards, because a labeler uses only those before it. */
	while (count--) {
		const struct mt_labeler *labeler = mt_labelers[count];
		struct running_labeler running = { labeler, labeling };

		if (!(labeler->gives & labeling->dims) ||
		    (labeler->applies && !labeler->applies(labeling)))
			continue;
		labeling->dims |= labeler->uses;
		gather->fields |= labeler->fields | labeler->extra_fields;
		gather->deferred |= labeler->deferred;
		gather->names_data |= (labeler->fields & MT_FIELD_IMAGE) &&
				      (labeler->fields & (MT_FIELD_ADDR | MT_FIELD_PAGE));
		gather->max_span_ns = MIN(gather->max_span_ns, labeler->max_span_ns ?: G_MAXUINT64);
		g_ptr_array_insert(gather->labelers, 0, g_memdup2(&running, sizeof(running)));
	}
	mt_for_each(struct running_labeler, running, gather->labelers)
		if (running->labeler->start)
			running->state = running->labeler->start(labeling);
}

/* Counters tell a level only by which of their events fired. */
static __u64 source_dims(const struct mt_gather *gather)
{
	return mt_profile__has(gather->labeling.profile, MT_HAS_ESTIMATED_LEVELS) ? MT_DIM(EVENT) :
										    0;
}

static struct mt_tally *new_tally(const struct mt_gather *gather, const struct mt_tally_spec *spec)
{
	struct mt_tally_spec full = *spec;
	struct mt_tally *tally;

	full.dims |= source_dims(gather);
	full.kept |= source_dims(gather);
	tally = mt_tally__new(&full);
	tally->text_dims &= ~gather->deferred;
	return tally;
}

static bool suits(const struct mt_tally_spec *spec, const struct mt_profile *profile)
{
	return (!spec->sources || (spec->sources & 1U << profile->source)) &&
	       mt_profile__has(profile, spec->needs);
}

bool mt_needs__rest_on_addresses(const struct mt_needs *needs)
{
	__u64 dims = 0;

	for (unsigned int i = 0; i < needs->tallies->len; i++) {
		const struct mt_tally_spec *spec =
			&g_array_index(needs->tallies, struct mt_tally_spec, i);

		if (spec->sources != 1U << MT_SOURCE_TIMER && !spec->needs)
			dims |= spec->dims;
	}
	for (const struct mt_labeler *const *labeler = mt_labelers; *labeler; labeler++)
		if ((*labeler)->gives & dims &&
		    (*labeler)->fields & (MT_FIELD_ADDR | MT_FIELD_PAGE))
			return true;
	return false;
}

static bool has_tally(const struct mt_gather *gather, const struct mt_tally_spec *spec)
{
	mt_for_each(struct mt_tally_spec, other, gather->specs)
		if (mt_tally_spec__equal(other, spec))
			return true;
	return false;
}

struct mt_gather *mt_gather__new(struct mt_profile *profile, const struct mt_needs *needs,
				 bool live)
{
	struct mt_gather *gather = g_new0(struct mt_gather, 1);
	const struct mt_tally_spec *specs = (const struct mt_tally_spec *)needs->tallies->data;

	gather->needs = *needs;
	profile->info.ops = needs->ops;
	g_array_ref(needs->tallies);
	gather->labeling = (struct mt_labeling){
		.profile = profile,
		.needs = &gather->needs,
		.live = live,
		.line_size = needs->line_size ?: mt_profile__line_size(profile),
		.tasks = mt_tasks__new(live),
		.cgroups = mt_cgroups__new(live),
		.stacks = mt_stacks__new(),
	};
	gather->labeling.symbols = mt_symbols__new(gather->labeling.tasks);
	gather->fields = MT_FIELD_DATA_SRC;
	gather->max_span_ns = G_MAXUINT64;
	gather->labelers = g_ptr_array_new_with_free_func(stop_labeler);
	gather->specs = g_ptr_array_new();
	gather->tallies = g_ptr_array_new_with_free_func((GDestroyNotify)mt_tally__free);
	gather->slots = g_new0(struct mt_slot, PENDING_SLOTS + MT_PROBES);
	gather->seed = (__u64)g_random_int() << 32 | g_random_int();

	for (unsigned int i = 0; i < needs->tallies->len; i++)
		if (suits(&specs[i], profile))
			gather->labeling.dims |= specs[i].dims | specs[i].required;
	gather->labeling.dims |= source_dims(gather);
	start_labelers(gather);
	for (unsigned int i = 0; i < needs->tallies->len; i++)
		if (suits(&specs[i], profile) && !has_tally(gather, &specs[i])) {
			g_ptr_array_add(gather->specs, (void *)&specs[i]);
			g_ptr_array_add(gather->tallies, new_tally(gather, &specs[i]));
		}
	return gather;
}

void mt_gather__free(struct mt_gather *gather)
{
	if (!gather)
		return;
	g_ptr_array_unref(gather->specs);
	g_ptr_array_unref(gather->tallies);
	g_ptr_array_unref(gather->labelers);
	mt_symbols__free(gather->labeling.symbols);
	mt_tasks__free(gather->labeling.tasks);
	mt_cgroups__free(gather->labeling.cgroups);
	mt_stacks__free(gather->labeling.stacks);
	mt_profile__free(gather->labeling.profile);
	g_array_unref(gather->needs.tallies);
	g_free(gather->slots);
	g_free(gather);
}

unsigned int mt_gather__fields(const struct mt_gather *gather)
{
	return gather->fields;
}

unsigned int mt_gather__line_size(const struct mt_gather *gather)
{
	return gather->labeling.line_size;
}

void mt_gather__lend_watches(struct mt_gather *gather, struct mt_watch *watches)
{
	gather->labeling.watches = watches;
}

bool mt_gather__names_data(const struct mt_gather *gather)
{
	return gather->names_data;
}

struct mt_profile *mt_gather__profile(struct mt_gather *gather)
{
	return gather->labeling.profile;
}

struct mt_tasks *mt_gather__tasks(struct mt_gather *gather)
{
	return gather->labeling.tasks;
}

struct mt_symbols *mt_gather__symbols(struct mt_gather *gather)
{
	return gather->labeling.symbols;
}

struct mt_cgroups *mt_gather__cgroups(struct mt_gather *gather)
{
	return gather->labeling.cgroups;
}

void mt_gather__cgroup(struct mt_gather *gather, __u64 id, bool v1, const char *path)
{
	mt_cgroups__add(gather->labeling.cgroups, id, v1, path);
}

struct mt_stacks *mt_gather__stacks(struct mt_gather *gather)
{
	return gather->labeling.stacks;
}

__u64 mt_gather__stack(struct mt_gather *gather, __u64 ip, const __u64 *chain, size_t length)
{
	if (mt_stacks__crowded(gather->labeling.stacks)) {
		mt_gather__flush(gather);
		mt_stacks__age(gather->labeling.stacks);
	}
	return mt_stacks__add(gather->labeling.stacks, 0, ip, chain, length);
}

static struct mt_access access_of(const struct mt_profile *profile, const struct mt_key *key)
{
	const struct mt_event *event = mt_profile__event(profile, key->event);

	if (key->fields & MT_FIELD_DATA_SRC)
		return mt_data_src__decode(key->data_src, event);
	return (struct mt_access){ event ? event->op : MT_OP_UNKNOWN, MT_LEVEL_UNKNOWN,
				   MT_SNOOP_UNKNOWN, MT_TLB_UNKNOWN, MT_LOCK_UNKNOWN };
}

static bool is_wanted_op(const struct mt_gather *gather, enum mt_op op)
{
	/* Counters were chosen by op, and some count loads and stores together. */
	if (mt_profile__has(gather->labeling.profile, MT_HAS_ESTIMATED_LEVELS))
		return true;
	return !gather->needs.ops || (gather->needs.ops & 1U << op);
}

static void run_labelers(struct mt_gather *gather, const struct mt_key *key,
			 const struct mt_sums *sums, union mt_label *labels)
{
	struct mt_key exact = *key;

	if (key->marks & MT_MARK_INFERRED)
		exact.addr = 0;
	mt_for_each(struct running_labeler, running, gather->labelers) {
		const struct mt_labeler *labeler = running->labeler;

		if (!(labeler->fields & ~key->fields)) {
			labeler->label(running->state, labeler->takes_inferred ? key : &exact, sums,
				       labels);
			continue;
		}
		mt_for_each_dim(dim, labeler->gives)
			labels[dim].number = MT_OTHER;
	}
}

static bool has_labels(const union mt_label *labels, __u64 dims)
{
	mt_for_each_dim(dim, dims)
		if (labels[dim].number == MT_UNKNOWN)
			return false;
	return true;
}

/* The timer's shares are of all CPU time, so a tick at an unwanted access stays, as one at none. */
static const struct mt_key *without_access(const struct mt_key *key, struct mt_key *copy)
{
	*copy = *key;
	copy->data_src = MT_DATA_SRC_NA;
	copy->addr = 0;
	return copy;
}

void mt_gather__cell(struct mt_gather *gather, const struct mt_key *key, const struct mt_sums *sums)
{
	struct mt_profile *profile = gather->labeling.profile;
	struct mt_access access = access_of(profile, key);
	union mt_label labels[MT_NR_DIMS];
	struct mt_key copy;

	profile->counts[MT_COUNT_SEEN] += sums->samples;
	if (!is_wanted_op(gather, access.op)) {
		if (profile->info.unit != MT_UNIT_NS) {
			profile->counts[MT_COUNT_FILTERED] += sums->samples;
			return;
		}
		key = without_access(key, &copy);
		access = access_of(profile, key);
	}
	profile->counts[MT_COUNT_COUNTED] += sums->samples;
	if (gather->fields & ~key->fields)
		profile->counts[MT_COUNT_FOLDED] += sums->samples;

	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_OP].number = access.op;
	labels[MT_DIM_LEVEL].number = access.level;
	labels[MT_DIM_SNOOP].number = access.snoop;
	labels[MT_DIM_TLB].number = access.tlb;
	labels[MT_DIM_LOCK].number = access.lock;
	run_labelers(gather, key, sums, labels);
	mt_for_each(struct mt_tally, tally, gather->tallies)
		if (has_labels(labels, tally->spec.required))
			mt_cell__add_sums(mt_tally__cell(tally, labels), sums, key->latency_bucket);
}

void mt_gather__flush(struct mt_gather *gather)
{
	for (unsigned int i = 0; i < gather->nr_pending; i++) {
		struct mt_slot *slot = gather->pending[i];

		mt_gather__cell(gather, &slot->key, &slot->sums);
		*slot = (struct mt_slot){};
	}
	gather->nr_pending = 0;
}

MT_INLINE void add_sample(struct mt_gather *gather, const struct mt_sample *sample, __u32 fields)
{
	struct mt_tier tier = { .count = PENDING_SLOTS, .fields = fields };
	__u64 tag = mt_sample_tag(sample, tier.fields, gather->seed);
	struct mt_slot *slot;
	__u32 found;

	if (MAX(sample->time_ns, gather->pending_ns) - MIN(sample->time_ns, gather->pending_ns) >
	    gather->max_span_ns)
		mt_gather__flush(gather);
	while (!(found = mt_find_slot(gather->slots, mt_tier_home(tier, tag), tag)))
		mt_gather__flush(gather);
	slot = gather->slots + MT_SLOT_INDEX(found);
	mt_account(slot, found & MT_SLOT_NEW, sample, tier.fields, false);
	if (!gather->nr_pending)
		gather->pending_ns = sample->time_ns;
	if (found & MT_SLOT_NEW)
		gather->pending[gather->nr_pending++] = slot;
	if (gather->nr_pending == PENDING_LIMIT || slot->sums.samples == MAX_SAMPLES_A_SLOT)
		mt_gather__flush(gather);
}

void mt_gather__sample(struct mt_gather *gather, const struct mt_sample *sample)
{
	/* The summary's two keys get code of their own, without a test for each field. */
	if (gather->fields == MT_FIELDS_SUMMARY)
		add_sample(gather, sample, MT_FIELDS_SUMMARY);
	else if (gather->fields == (MT_FIELD_DATA_SRC | MT_FIELD_COMM))
		add_sample(gather, sample, MT_FIELD_DATA_SRC | MT_FIELD_COMM);
	else
		add_sample(gather, sample, gather->fields);
}

static void resolve_row(struct mt_gather *gather, const struct mt_row *row, union mt_label *labels)
{
	mt_row__labels(row, labels);
	mt_for_each(struct running_labeler, running, gather->labelers) {
		__u64 unresolved = 0;

		mt_for_each_dim(dim, row->dims & running->labeler->deferred)
			if (mt_label__known(labels[dim]))
				unresolved |= MT_DIM_BIT(dim);
		if (unresolved)
			running->labeler->resolve(running->state, unresolved, labels);
	}
}

/* Takes @draft, and returns it with its deferred labels replaced by the real ones. */
static struct mt_tally *resolve(struct mt_gather *gather, struct mt_tally *draft)
{
	union mt_label labels[MT_NR_DIMS];
	struct mt_tally *resolved;

	if (!(draft->spec.dims & gather->deferred))
		return draft;
	resolved = mt_tally__new(&draft->spec);
	mt_for_each_row(row, draft) {
		if (gather->needs.wants_row && !gather->needs.wants_row(row, gather->needs.context))
			continue;
		resolve_row(gather, row, labels);
		mt_cell__add(mt_tally__cell(resolved, labels), &row->cell);
	}
	mt_tally__free(draft);
	return resolved;
}

struct mt_profile *mt_gather__take(struct mt_gather *gather)
{
	struct mt_profile *profile = gather->labeling.profile, *next;

	mt_gather__flush(gather);
	next = mt_profile__new_like(profile);
	for (unsigned int i = 0; i < gather->tallies->len; i++) {
		const struct mt_tally_spec *spec = gather->specs->pdata[i];
		struct mt_tally *tally = resolve(gather, gather->tallies->pdata[i]);

		gather->tallies->pdata[i] = new_tally(gather, spec);
		if (source_dims(gather))
			tally = mt_estimate__levels(profile, tally, spec);
		g_ptr_array_add(profile->tallies, tally);
	}
	mt_for_each(struct running_labeler, running, gather->labelers)
		if (running->labeler->finish)
			running->labeler->finish(running->state, profile);
	mt_symbols__end_period(gather->labeling.symbols, profile);
	gather->labeling.profile = next;
	return profile;
}
