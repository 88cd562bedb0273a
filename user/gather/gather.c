// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "account.h"
#include "arch/data_src.h"
#include "gather/estimate.h"
#include "gather/namer.h"
#include "names/cgroups.h"
#include "names/stacks.h"
#include "names/tasks.h"

#define PENDING_SLOTS 8192
#define PENDING_LIMIT (PENDING_SLOTS / 2)
/* Keeps the 64-bit sums of latency times period from overflowing. */
#define MAX_SAMPLES_A_SLOT (1 << 16)

struct running_namer {
	const struct mt_namer *namer;
	void *state;
};

struct mt_gather {
	struct mt_naming naming;
	struct mt_needs needs;
	unsigned int fields;
	__u64 late;
	bool names_data;
	__u64 max_span_ns;
	GPtrArray *namers;
	GPtrArray *tallies;

	/* Samples that are added up here as BPF would, so that each key is named once. */
	struct mt_slot *slots;
	struct mt_slot *pending[PENDING_LIMIT];
	unsigned int nr_pending;
	__u64 pending_ns; /* the time of the first */
	__u64 seed;
};

static void stop_namer(void *data)
{
	struct running_namer *running = data;

	if (running->namer->stop)
		running->namer->stop(running->state);
	g_free(running);
}

static void start_namers(struct mt_gather *gather)
{
	struct mt_naming *naming = &gather->naming;
	unsigned int count = 0;

	while (mt_namers[count])
		count++;
	/* Backwards, because a namer uses only those before it. */
	while (count--) {
		const struct mt_namer *namer = mt_namers[count];
		struct running_namer running = { namer, naming };

		if (!(namer->gives & naming->dims) || (namer->applies && !namer->applies(naming)))
			continue;
		naming->dims |= namer->uses;
		gather->fields |= namer->fields | namer->extra_fields;
		gather->late |= namer->late;
		gather->names_data |= (namer->fields & MT_FIELD_IMAGE) &&
				      (namer->fields & (MT_FIELD_ADDR | MT_FIELD_PAGE));
		gather->max_span_ns = MIN(gather->max_span_ns, namer->max_span_ns ?: G_MAXUINT64);
		g_ptr_array_insert(gather->namers, 0, g_memdup2(&running, sizeof(running)));
	}
	mt_for_each(struct running_namer, running, gather->namers)
		if (running->namer->start)
			running->state = running->namer->start(naming);
}

/* Counters tell a level only by which of their events fired. */
static __u64 source_dims(const struct mt_gather *gather)
{
	return gather->naming.profile->source == MT_SOURCE_COUNTERS ? MT_DIM(EVENT) : 0;
}

static struct mt_tally *new_tally(const struct mt_gather *gather, const struct mt_tally_spec *spec)
{
	struct mt_tally_spec full = *spec;
	struct mt_tally *tally;

	full.dims |= source_dims(gather);
	full.kept |= source_dims(gather);
	tally = mt_tally__new(&full);
	tally->text_dims &= ~gather->late;
	return tally;
}

static bool suits(const struct mt_tally_spec *spec, enum mt_source source)
{
	return !spec->sources || (spec->sources & 1U << source);
}

bool mt_needs__rest_on_addresses(const struct mt_needs *needs)
{
	__u64 dims = 0;

	for (unsigned int i = 0; i < needs->tallies->len; i++) {
		const struct mt_tally_spec *spec =
			&g_array_index(needs->tallies, struct mt_tally_spec, i);

		if (spec->sources != 1U << MT_SOURCE_TIMER)
			dims |= spec->dims;
	}
	for (const struct mt_namer *const *namer = mt_namers; *namer; namer++)
		if ((*namer)->gives & dims && (*namer)->fields & (MT_FIELD_ADDR | MT_FIELD_PAGE))
			return true;
	return false;
}

static bool has_tally(const struct mt_gather *gather, const char *name)
{
	mt_for_each(struct mt_tally, tally, gather->tallies)
		if (!strcmp(tally->spec.name, name))
			return true;
	return false;
}

struct mt_gather *mt_gather__new(struct mt_profile *profile, const struct mt_needs *needs,
				 bool live)
{
	struct mt_gather *gather = g_new0(struct mt_gather, 1);
	const struct mt_tally_spec *specs = (const struct mt_tally_spec *)needs->tallies->data;

	gather->needs = *needs;
	g_array_ref(needs->tallies);
	gather->naming = (struct mt_naming){
		.profile = profile,
		.needs = &gather->needs,
		.live = live,
		.line_size = needs->line_size ?: mt_profile__line_size(profile),
		.tasks = mt_tasks__new(live),
		.cgroups = mt_cgroups__new(live),
		.stacks = mt_stacks__new(),
	};
	gather->fields = MT_FIELD_DATA_SRC;
	gather->max_span_ns = G_MAXUINT64;
	gather->namers = g_ptr_array_new_with_free_func(stop_namer);
	gather->tallies = g_ptr_array_new_with_free_func((GDestroyNotify)mt_tally__free);
	gather->slots = g_new0(struct mt_slot, PENDING_SLOTS + MT_PROBES);
	gather->seed = (__u64)g_random_int() << 32 | g_random_int();

	for (unsigned int i = 0; i < needs->tallies->len; i++)
		if (suits(&specs[i], profile->source))
			gather->naming.dims |= specs[i].dims | specs[i].required;
	gather->naming.dims |= source_dims(gather);
	start_namers(gather);
	for (unsigned int i = 0; i < needs->tallies->len; i++)
		if (suits(&specs[i], profile->source) && !has_tally(gather, specs[i].name))
			g_ptr_array_add(gather->tallies, new_tally(gather, &specs[i]));
	return gather;
}

void mt_gather__free(struct mt_gather *gather)
{
	if (!gather)
		return;
	g_ptr_array_unref(gather->tallies);
	g_ptr_array_unref(gather->namers);
	mt_tasks__free(gather->naming.tasks);
	mt_cgroups__free(gather->naming.cgroups);
	mt_stacks__free(gather->naming.stacks);
	mt_profile__free(gather->naming.profile);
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
	return gather->naming.line_size;
}

void mt_gather__lend_watches(struct mt_gather *gather, struct mt_watch *watches)
{
	gather->naming.watches = watches;
}

bool mt_gather__names_data(const struct mt_gather *gather)
{
	return gather->names_data;
}

struct mt_profile *mt_gather__profile(struct mt_gather *gather)
{
	return gather->naming.profile;
}

struct mt_tasks *mt_gather__tasks(struct mt_gather *gather)
{
	return gather->naming.tasks;
}

struct mt_cgroups *mt_gather__cgroups(struct mt_gather *gather)
{
	return gather->naming.cgroups;
}

void mt_gather__cgroup(struct mt_gather *gather, __u64 id, bool v1, const char *path)
{
	mt_cgroups__add(gather->naming.cgroups, id, v1, path);
}

struct mt_stacks *mt_gather__stacks(struct mt_gather *gather)
{
	return gather->naming.stacks;
}

__u64 mt_gather__stack(struct mt_gather *gather, __u64 ip, const __u64 *chain, size_t length)
{
	if (mt_stacks__crowded(gather->naming.stacks)) {
		mt_gather__flush(gather);
		mt_stacks__age(gather->naming.stacks);
	}
	return mt_stacks__add(gather->naming.stacks, 0, ip, chain, length);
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
	if (gather->naming.profile->source == MT_SOURCE_COUNTERS)
		return true;
	return !gather->needs.ops || (gather->needs.ops & 1U << op);
}

static void run_namers(struct mt_gather *gather, const struct mt_key *key,
		       const struct mt_sums *sums, union mt_label *labels)
{
	struct mt_key exact = *key;

	if (key->marks & MT_MARK_INFERRED)
		exact.addr = 0;
	mt_for_each(struct running_namer, running, gather->namers) {
		const struct mt_namer *namer = running->namer;

		if (!(namer->fields & ~key->fields)) {
			namer->name(running->state, namer->takes_inferred ? key : &exact, sums,
				    labels);
			continue;
		}
		mt_for_each_dim(dim, namer->gives)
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
	struct mt_profile *profile = gather->naming.profile;
	struct mt_access access = access_of(profile, key);
	union mt_label labels[MT_NR_DIMS];
	struct mt_key copy;

	profile->counts[MT_COUNT_SEEN] += sums->samples;
	if (!is_wanted_op(gather, access.op)) {
		if (profile->source != MT_SOURCE_TIMER) {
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
	run_namers(gather, key, sums, labels);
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

static void settle_row(struct mt_gather *gather, const struct mt_row *row, union mt_label *labels)
{
	mt_row__labels(row, labels);
	mt_for_each(struct running_namer, running, gather->namers) {
		__u64 unsettled = 0;

		mt_for_each_dim(dim, row->dims & running->namer->late)
			if (mt_label__known(labels[dim]))
				unsettled |= MT_DIM_BIT(dim);
		if (unsettled)
			running->namer->settle(running->state, unsettled, labels);
	}
}

/* Takes @draft, and returns it with its late labels replaced by the real ones. */
static struct mt_tally *settle(struct mt_gather *gather, struct mt_tally *draft)
{
	union mt_label labels[MT_NR_DIMS];
	struct mt_tally *settled;

	if (!(draft->spec.dims & gather->late))
		return draft;
	settled = mt_tally__new(&draft->spec);
	mt_for_each_row(row, draft) {
		if (gather->needs.wants_row && !gather->needs.wants_row(row, gather->needs.context))
			continue;
		settle_row(gather, row, labels);
		mt_cell__add(mt_tally__cell(settled, labels), &row->cell);
	}
	mt_tally__free(draft);
	return settled;
}

struct mt_profile *mt_gather__take(struct mt_gather *gather)
{
	struct mt_profile *profile = gather->naming.profile, *next;

	mt_gather__flush(gather);
	next = mt_profile__new_like(profile);
	for (unsigned int i = 0; i < gather->tallies->len; i++) {
		struct mt_tally *draft = gather->tallies->pdata[i];

		gather->tallies->pdata[i] = new_tally(gather, &draft->spec);
		g_ptr_array_add(profile->tallies, settle(gather, draft));
	}
	if (profile->source == MT_SOURCE_COUNTERS)
		mt_estimate__levels(profile);
	mt_for_each(struct running_namer, running, gather->namers)
		if (running->namer->finish)
			running->namer->finish(running->state, profile);
	mt_tasks__end_period(gather->naming.tasks, profile);
	gather->naming.profile = next;
	return profile;
}
