// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "arch/data_src.h"
#include "base/memory.h"
#include "gather/fanout.h"
#include "gather/memo.h"
#include "gather/pending.h"
#include "gather/postponed.h"
#include "mapping_record.h"
#include "names/cgroups.h"
#include "names/helper.h"
#include "names/runtime/client.h"
#include "names/stacks.h"
#include "names/symbols.h"
#include "profile/counter_levels.h"
#include "profile/host.h"
#include "profile/merge.h"
#include "profile/room.h"

#define MAX_QUEUED 32768

/* For the costly labels of a row, among the samples of its owner. */
#define LEAST_SAMPLES_FOR_A_NAME 3
#define LEAST_SHARE_FOR_A_NAME	 0.002

/* A tally of only these has few rows a cgroup, and needs them all. */
#define COARSE_DIMS (MT_DIMS_CGROUP | MT_DIMS_ACCESS | MT_DIM(EVENT) | MT_DIM(ACTIVITY))

struct running_labeler {
	const struct mt_labeler *labeler;
	void *state;
};

struct queued_probe {
	struct mt_queued_cell cell;
	struct mt_observed observed[MT_MAX_OBSERVED];
	unsigned int count;
};

struct mt_gather {
	__u64 data_src_bits; /* of all cells, ORed together */
	struct mt_labeling labeling;
	struct mt_needs needs;
	unsigned int fields, report_fields;
	__u64 deferred;
	__u64 observed_dims; /* what the tallies of observations need labelled */
	GArray *probes;	     /* struct queued_probe */
	bool table_was_full, mappings_were_lost; /* in this period */
	bool names_data;
	bool keeps_time;
	GPtrArray *labelers;
	GPtrArray *drafts;
	unsigned int nr_extra_drafts; /* the first so many only serve --save */
	struct mt_room room;
	struct mt_fanout *samples, *observations;
	struct mt_profile *parts; /* the sum of those taken in this period, without tallies */

	struct mt_pending *pending;
	struct mt_pending *coarse;   /* made when the queue first fills up during a wait */
	struct mt_memo *memo;	     /* NULL unless a recording's mappings are followed */
	GPtrArray *steady, *varying; /* the labelers whose labels it keeps, and the rest */

	struct mt_postponed *postponed; /* or NULL */
	GArray *queue; /* struct mt_queued_cell: labels may take a wait, which a live feeder cannot
			  afford */
};

static void stop_labeler(void *data)
{
	struct running_labeler *running = data;

	if (running->labeler->stop)
		running->labeler->stop(running->state);
	g_free(running);
}

/* Those that give @dims, in the order in which they run. Adds the dimensions that they use. */
static GPtrArray *labelers_for(const struct mt_labeling *labeling, __u64 *dims)
{
	GPtrArray *labelers = g_ptr_array_new();
	unsigned int count = 0;

	while (mt_labelers[count])
		count++;
	/* Backwards, because a labeler uses only those before it. */
	while (count--) {
		const struct mt_labeler *labeler = mt_labelers[count];

		if (!(labeler->gives & *dims) || (labeler->applies && !labeler->applies(labeling)))
			continue;
		*dims |= labeler->uses;
		g_ptr_array_insert(labelers, 0, (void *)labeler);
	}
	return labelers;
}

static unsigned int fields_for(const struct mt_labeling *labeling, __u64 dims)
{
	g_autoptr(GPtrArray) labelers = labelers_for(labeling, &dims);
	unsigned int fields = MT_FIELD_DATA_SRC;

	mt_for_each(const struct mt_labeler, labeler, labelers)
		fields |= labeler->fields | labeler->extra_fields;
	return fields;
}

static void start_labelers(struct mt_gather *gather)
{
	struct mt_labeling *labeling = &gather->labeling;
	g_autoptr(GPtrArray) labelers = labelers_for(labeling, &labeling->dims);

	mt_for_each(const struct mt_labeler, labeler, labelers) {
		struct running_labeler running = { labeler, labeler->start ?
								    labeler->start(labeling) :
								    labeling };

		gather->deferred |= labeler->deferred;
		gather->names_data |= (labeler->fields & MT_FIELD_IMAGE) &&
				      (labeler->fields & (MT_FIELD_ADDR | MT_FIELD_PAGE));
		gather->keeps_time |= labeler->keeps_time;
		g_ptr_array_add(gather->labelers, g_memdup2(&running, sizeof(running)));
	}
}

static void start_memo(struct mt_gather *gather)
{
	__u64 varying = MT_MEMO_VARYING_DIMS;

	if (!gather->labeling.live && gather->fields & MT_FIELD_IMAGE)
		gather->memo = mt_memo__new(gather->labeling.symbols, gather->deferred);
	gather->steady = g_ptr_array_new();
	gather->varying = g_ptr_array_new();
	mt_for_each(struct running_labeler, running, gather->labelers) {
		const struct mt_labeler *labeler = running->labeler;
		bool varies = gather->memo && (labeler->gives | labeler->uses) & varying;

		varying |= varies ? labeler->gives : 0;
		g_ptr_array_add(varies ? gather->varying : gather->steady, running);
	}
}

/* What is to be gathered for the need at @index; false if the source cannot give it. */
static bool spec_at(const struct mt_gather *gather, unsigned int index, struct mt_tally_spec *spec)
{
	const struct mt_profile *profile = gather->labeling.profile;
	const struct mt_tally_spec *asked =
		&g_array_index(gather->needs.tallies, struct mt_tally_spec, index);

	*spec = mt_profile__observed_spec(profile, asked);
	if (gather->needs.max_rows && spec->dims & ~COARSE_DIMS)
		spec->max_rows = MIN(spec->max_rows, gather->needs.max_rows);
	/* So that a saved profile can be narrowed later. */
	if (index < gather->needs.nr_extra && mt_profile__has(profile, MT_HAS_CGROUP)) {
		spec->dims |= MT_DIM(CGROUP);
		spec->kept |= MT_DIM(CGROUP);
	}
	return mt_profile__has(profile, spec->needs);
}

static __u64 dims_from(const struct mt_gather *gather, unsigned int first)
{
	struct mt_tally_spec spec;
	__u64 dims = 0;

	for (unsigned int i = first; i < gather->needs.tallies->len; i++)
		if (spec_at(gather, i, &spec))
			dims |= spec.dims | spec.required;
	return dims;
}

bool mt_needs__rest_on_addresses(const struct mt_needs *needs)
{
	__u64 dims = 0;

	for (unsigned int i = 0; i < needs->tallies->len; i++) {
		const struct mt_tally_spec *spec =
			&g_array_index(needs->tallies, struct mt_tally_spec, i);

		if (!spec->needs)
			dims |= (spec->from ?: spec)->dims;
	}
	for (const struct mt_labeler *const *labeler = mt_labelers; *labeler; labeler++)
		if ((*labeler)->gives & dims &&
		    (*labeler)->fields & (MT_FIELD_ADDR | MT_FIELD_PAGE))
			return true;
	return false;
}

static void add_draft(struct mt_gather *gather, const struct mt_tally_spec *spec)
{
	mt_for_each(struct mt_draft, draft, gather->drafts)
		if (mt_tally_spec__equal(mt_draft__spec(draft), spec))
			return;
	if (spec->dims & MT_DIM(OBSERVATION))
		gather->observed_dims |= spec->dims;
	g_ptr_array_add(gather->drafts,
			mt_draft__new(spec, gather->deferred, gather->labeling.live));
}

struct mt_gather *mt_gather__new(struct mt_profile *profile, const struct mt_needs *needs,
				 bool live)
{
	struct mt_gather *gather = g_new0(struct mt_gather, 1);
	struct mt_tally_spec spec;

	gather->needs = *needs;
	profile->info.ops = needs->ops;
	profile->info.has |= live ? MT_HAS_CLOCK : 0;
	profile->line_size = needs->line_size ?: mt_host__line_size(profile);
	g_array_ref(needs->tallies);
	gather->labeling = (struct mt_labeling){
		.profile = profile,
		.needs = &gather->needs,
		.live = live,
		.origin = live ? mt_origin__here() : mt_origins__whole(profile->origins),
		.line_size = profile->line_size,
		.tasks = mt_tasks__new(live),
		.cgroups = mt_cgroups__new(live),
		.stacks = mt_stacks__new(),
	};
	gather->labeling.symbols = mt_symbols__new(gather->labeling.tasks);
	gather->labelers = g_ptr_array_new_with_free_func(stop_labeler);
	gather->drafts = g_ptr_array_new_with_free_func((GDestroyNotify)mt_draft__free);
	gather->queue = g_array_new(FALSE, FALSE, sizeof(struct mt_queued_cell));
	gather->probes = g_array_new(FALSE, FALSE, sizeof(struct queued_probe));

	gather->labeling.dims = dims_from(gather, 0);
	gather->fields = fields_for(&gather->labeling, gather->labeling.dims);
	gather->report_fields = fields_for(&gather->labeling, dims_from(gather, needs->nr_extra));
	start_labelers(gather);
	gather->postponed = live && gather->deferred ? mt_postponed__new(&gather->labeling) : NULL;
	start_memo(gather);
	gather->pending = mt_pending__new(gather, gather->fields, gather->keeps_time);
	for (unsigned int i = 0; i < needs->tallies->len; i++) {
		if (spec_at(gather, i, &spec))
			add_draft(gather, &spec);
		if (i < needs->nr_extra)
			gather->nr_extra_drafts = gather->drafts->len;
	}
	gather->samples = mt_fanout__new(gather->drafts, gather->deferred, false);
	gather->observations = mt_fanout__new(gather->drafts, gather->deferred, true);
	g_ptr_array_unref(labelers_for(&gather->labeling, &gather->observed_dims));
	return gather;
}

void mt_gather__free(struct mt_gather *gather)
{
	if (!gather)
		return;
	mt_fanout__free(gather->samples);
	mt_fanout__free(gather->observations);
	g_clear_pointer(&gather->postponed, mt_postponed__free);
	g_ptr_array_unref(gather->drafts);
	mt_profile__free(gather->parts);
	mt_memo__free(gather->memo);
	g_ptr_array_unref(gather->steady);
	g_ptr_array_unref(gather->varying);
	g_ptr_array_unref(gather->labelers);
	mt_symbols__free(gather->labeling.symbols);
	mt_tasks__free(gather->labeling.tasks);
	mt_cgroups__free(gather->labeling.cgroups);
	mt_stacks__free(gather->labeling.stacks);
	mt_profile__free(gather->labeling.profile);
	g_array_unref(gather->needs.tallies);
	g_array_unref(gather->queue);
	g_array_unref(gather->probes);
	g_free(gather->pending);
	g_free(gather->coarse);
	g_free(gather);
}

unsigned int mt_gather__fields(const struct mt_gather *gather)
{
	return gather->fields;
}

unsigned int mt_gather__report_fields(const struct mt_gather *gather)
{
	return gather->report_fields;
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

struct mt_inspector *mt_gather__inspector(struct mt_gather *gather)
{
	return gather->labeling.inspector;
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
	struct mt_access access = { event ? event->op : MT_OP_UNKNOWN,
				    MT_LEVEL_UNKNOWN,
				    MT_SNOOP_UNKNOWN,
				    MT_TLB_UNKNOWN,
				    MT_LOCK_UNKNOWN,
				    MT_BLOCKED_UNKNOWN,
				    -1 };

	if (key->fields & MT_FIELD_DATA_SRC)
		access = mt_data_src__decode(key->data_src, event);
	/* Such a tick may have been at an access. */
	if (access.op == MT_OP_NONE && (key->marks & (MT_MARK_UNDECODED | MT_MARK_GUEST)))
		access.level = MT_LEVEL_UNKNOWN;
	return access;
}

static bool is_wanted_op(const struct mt_gather *gather, enum mt_op op)
{
	/* Counters were chosen by op, and some count loads and stores together. */
	if (mt_profile__has(gather->labeling.profile, MT_HAS_ESTIMATED_LEVELS))
		return true;
	return !gather->needs.ops || (gather->needs.ops & 1U << op);
}

static bool is_wanted_mode(const struct mt_gather *gather, const struct mt_key *key)
{
	/* A counter heeds the mode itself, but its interrupt may come in the other. */
	if (!(key->fields & MT_FIELD_DATA_SRC) ||
	    mt_profile__has(gather->labeling.profile, MT_HAS_ESTIMATED_LEVELS))
		return true;
	return gather->needs.mode !=
	       (key->marks & MT_MARK_KERNEL ? MT_TRAIT_USER_ONLY : MT_TRAIT_KERNEL_ONLY);
}

static void run_labelers(const GPtrArray *labelers, __u64 dims, const struct mt_key *key,
			 const struct mt_sums *sums, union mt_label *labels)
{
	const struct mt_key *exact = key;
	struct mt_key copy;

	if (key->marks & MT_MARK_INFERRED) {
		copy = *key;
		copy.addr = 0;
		exact = &copy;
	}
	mt_for_each(struct running_labeler, running, labelers) {
		const struct mt_labeler *labeler = running->labeler;

		if (!(labeler->gives & dims))
			continue;
		if (!(labeler->fields & ~key->fields)) {
			labeler->label(running->state, labeler->takes_inferred ? key : exact, sums,
				       labels);
			continue;
		}
		mt_for_each_dim(dim, labeler->gives)
			labels[dim].number = MT_OTHER;
	}
}

static void label_access(const struct mt_profile *profile, const struct mt_key *key,
			 union mt_label *labels)
{
	struct mt_access access = access_of(profile, key);

	labels[MT_DIM_OP].number = access.op;
	labels[MT_DIM_LEVEL].number = access.level;
	labels[MT_DIM_SNOOP].number = access.snoop;
	labels[MT_DIM_TLB].number = access.tlb;
	labels[MT_DIM_LOCK].number = access.lock;
	labels[MT_DIM_BLOCKED].number = access.blocked;
	labels[MT_DIM_MEMORY_REGION].number = access.memory_region;
}

/* The timer's shares are of all CPU time, so a tick at an unwanted access stays, as one at none. */
static const struct mt_key *without_access(const struct mt_key *key, struct mt_key *copy)
{
	*copy = *key;
	copy->data_src = MT_DATA_SRC_NA;
	copy->addr = 0;
	return copy;
}

static void label_cell(struct mt_gather *gather, const struct mt_key *key,
		       const struct mt_sums *sums)
{
	struct mt_profile *profile = gather->labeling.profile;
	bool is_wanted = !gather->needs.ops || is_wanted_op(gather, access_of(profile, key).op);
	union mt_label labels[MT_NR_DIMS];
	struct mt_key copy;

	profile->counts[MT_COUNT_SEEN] += sums->samples;
	gather->data_src_bits |= key->data_src;
	if (gather->needs.sees_cell)
		gather->needs.sees_cell(gather->needs.cell_context, key, sums);
	if (!is_wanted_mode(gather, key) || (!is_wanted && profile->info.unit != MT_UNIT_NS)) {
		profile->counts[MT_COUNT_FILTERED] += sums->samples;
		mt_profile__count(profile, MT_COUNT_OTHER_ACCESSES, sums->samples);
		return;
	}
	if (!is_wanted)
		key = without_access(key, &copy);
	profile->counts[MT_COUNT_COUNTED] += sums->samples;
	if (gather->fields & ~key->fields)
		profile->counts[MT_COUNT_FOLDED] += sums->samples;

	mt_labels__clear(labels);
	if (!gather->memo || !mt_memo__recall(gather->memo, key, sums, labels)) {
		label_access(profile, key, labels);
		run_labelers(gather->steady, gather->labeling.dims, key, sums, labels);
		if (gather->memo)
			mt_memo__remember(gather->memo, labels);
	}
	run_labelers(gather->varying, gather->labeling.dims, key, sums, labels);
	mt_fanout__add(gather->samples, key, sums, labels);
}

void mt_gather__cell(struct mt_gather *gather, const struct mt_key *key, const struct mt_sums *sums)
{
	if (gather->labeling.live)
		g_array_append_vals(gather->queue, &(struct mt_queued_cell){ *key, *sums }, 1);
	else
		label_cell(gather, key, sums);
}

void mt_gather__slots(struct mt_gather *gather, const struct mt_slot *slots, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (gather->memo && i % MT_BATCH == 0)
			mt_memo__look_ahead(gather->memo, slots + i, MIN(count - i, MT_BATCH));
		mt_gather__cell(gather, &slots[i].key, &slots[i].sums);
	}
}

bool mt_gather__wants_observations(const struct mt_gather *gather)
{
	return gather->observed_dims;
}

void mt_gather__observe(struct mt_gather *gather, const struct mt_sample *sample,
			const struct mt_observed *observed, unsigned int count)
{
	struct queued_probe probe = { .count = count };

	mt_key_reduce(&probe.cell.key, sample, gather->fields);
	probe.cell.sums.first_ns = probe.cell.sums.last_ns = sample->time_ns;
	memcpy(probe.observed, observed, count * sizeof(*observed));
	if (gather->probes->len < MAX_QUEUED &&
	    mt_memory__allows(MT_SHARE_PROBES, gather->probes->len * sizeof(probe)) &&
	    is_wanted_op(gather, access_of(gather->labeling.profile, &probe.cell.key).op))
		g_array_append_val(gather->probes, probe);
}

static void label_probe(struct mt_gather *gather, struct queued_probe *probe)
{
	struct mt_key *key = &probe->cell.key;
	union mt_label labels[MT_NR_DIMS];

	if (!is_wanted_mode(gather, key))
		return;
	mt_labels__clear(labels);
	run_labelers(gather->labelers, gather->observed_dims, key, &probe->cell.sums, labels);
	for (unsigned int i = 0; i < probe->count; i++) {
		__u64 value = probe->observed[i].value;
		struct mt_sums sums = {
			.samples = 1, .events = 1, .latency_sum = value, .latency_by_period = value
		};

		labels[MT_DIM_OBSERVATION].number = probe->observed[i].kind;
		key->latency_bucket = mt_latency_bucket(value);
		mt_fanout__add(gather->observations, key, &sums, labels);
	}
}

bool mt_gather__saw_data_src(const struct mt_gather *gather)
{
	return gather->data_src_bits & ~MT_DATA_SRC_NA;
}

bool mt_gather__is_full(const struct mt_gather *gather)
{
	return gather->queue->len >= MAX_QUEUED ||
	       !mt_memory__has_room(MT_SHARE_CELLS,
				    gather->queue->len * sizeof(struct mt_queued_cell));
}

static void drain_buffers(struct mt_gather *gather)
{
	mt_fanout__drain(gather->samples);
	mt_fanout__drain(gather->observations);
}

static void fit_drafts(struct mt_gather *gather)
{
	g_autoptr(GPtrArray) tallies = g_ptr_array_new();

	drain_buffers(gather);
	mt_for_each(struct mt_draft, draft, gather->drafts)
		g_ptr_array_add(tallies, mt_draft__tally(draft));
	mt_room__fit(&gather->room, tallies, gather->nr_extra_drafts);
}

/* @item is a struct mt_queued_cell, or a struct queued_probe. */
static void label_item(void *context, void *item, size_t size, const struct mt_managed_names *names)
{
	struct mt_gather *gather = context;
	struct mt_queued_cell *cell = item;

	gather->labeling.managed = names;
	if (size == sizeof(*cell))
		label_cell(gather, &cell->key, &cell->sums);
	else
		label_probe(gather, item);
	gather->labeling.managed = NULL;
	if (mt_room__is_due(&gather->room, gather->drafts->len))
		fit_drafts(gather);
}

static void label_native(void *gather, void *item, size_t size)
{
	label_item(gather, item, size, NULL);
}

static void hold_or_label(struct mt_gather *gather, void *item, size_t size)
{
	struct mt_inspector *inspector = gather->labeling.inspector;
	struct mt_queued_cell *cell = item;

	gather->table_was_full |= gather->fields & ~cell->key.fields;
	if (!(gather->fields & MT_FIELD_STACK) && cell->key.remapped_ns == MT_MAPPINGS_LOST) {
		cell->key.fields &= ~MT_FIELD_IMAGE;
		gather->mappings_were_lost = true;
	}
	if (inspector &&
	    mt_inspector__hold(inspector, &cell->key, MT_WHEN(&cell->key, &cell->sums), item, size))
		return;
	if (!gather->postponed || !mt_postponed__hold(gather->postponed, item, size))
		label_native(gather, item, size);
}

void mt_gather__notice_processes(struct mt_gather *gather)
{
	mt_pending__flush(gather->pending);
	mt_tasks__catch_up(gather->labeling.tasks);
	/* More may come during a wait. */
	for (unsigned int i = 0, count = gather->queue->len; i < count; i++) {
		struct mt_queued_cell cell = g_array_index(gather->queue, struct mt_queued_cell, i);

		mt_inspector__notice(gather->labeling.inspector, &cell.key,
				     MT_WHEN(&cell.key, &cell.sums));
	}
}

void mt_gather__forget(struct mt_gather *gather, __u64 before_ns)
{
	if (gather->postponed)
		before_ns = MIN(before_ns, mt_postponed__oldest_ns(gather->postponed));
	mt_tasks__forget(gather->labeling.tasks, before_ns);
}

void mt_gather__flush(struct mt_gather *gather)
{
	g_autofree struct mt_queued_cell *cells = NULL;
	g_autofree struct queued_probe *probes = NULL;
	gsize count, nr_probes;

	if (gather->coarse)
		mt_pending__flush(gather->coarse);
	mt_pending__flush(gather->pending);
	if (gather->memo)
		mt_memo__forget(gather->memo);
	cells = g_array_steal(gather->queue, &count);
	probes = g_array_steal(gather->probes, &nr_probes);
	mt_tasks__catch_up(gather->labeling.tasks);
	mt_for_each(struct running_labeler, running, gather->labelers)
		if (running->labeler->prefetch && count)
			running->labeler->prefetch(running->state, cells, count);
	if (gather->postponed)
		mt_postponed__release(gather->postponed, false, label_native, gather);
	for (gsize i = 0; i < count; i++)
		hold_or_label(gather, &cells[i], sizeof(*cells));
	for (gsize i = 0; i < nr_probes; i++)
		hold_or_label(gather, &probes[i], sizeof(*probes));
	if (gather->labeling.inspector)
		mt_inspector__release(gather->labeling.inspector, false, label_item, gather);
}

void mt_gather__sample(struct mt_gather *gather, const struct mt_sample *sample)
{
	struct mt_pending *pending = gather->pending;

	/* As in the kernel's table, detail is given up and the totals stay. */
	if (mt_helper__is_awaited() && mt_gather__is_full(gather))
		pending = gather->coarse =
			gather->coarse ?:
				mt_pending__new(gather, gather->fields & MT_FIELDS_SUMMARY, false);
	mt_pending__add(pending, sample, pending->fields);
}

struct mt_pending *mt_gather__pending(struct mt_gather *gather)
{
	return gather->pending;
}

static void resolve_row(struct mt_gather *gather, const struct mt_row *row, __u64 skipped,
			union mt_label *labels)
{
	__u64 early = 0;

	mt_row__labels(row, labels);
	mt_for_each_dim(dim, row->dims & gather->deferred)
		if (mt_label__known(labels[dim]) && labels[dim].number & MT_LABEL_EARLY) {
			labels[dim].number &= ~MT_LABEL_EARLY;
			early |= MT_DIM_BIT(dim);
		}
	mt_for_each_dim(dim, skipped)
		labels[dim].number = MT_UNKNOWN;
	mt_for_each(struct running_labeler, running, gather->labelers) {
		__u64 unresolved = 0;

		mt_for_each_dim(dim, row->dims & running->labeler->deferred & ~early)
			if (mt_label__known(labels[dim]))
				unresolved |= MT_DIM_BIT(dim);
		if (unresolved)
			running->labeler->resolve(running->state, unresolved, labels);
	}
}

static bool matters(const struct mt_row *row, const struct mt_tally *owners)
{
	return row->cell.samples >=
	       MAX(LEAST_SAMPLES_FOR_A_NAME,
		   LEAST_SHARE_FOR_A_NAME * mt_tally__find(owners, row)->cell.samples);
}

/* Takes @draft, and returns it with its deferred labels replaced by the real ones. */
static struct mt_tally *resolve(struct mt_gather *gather, struct mt_tally *draft)
{
	union mt_label labels[MT_NR_DIMS];
	g_autoptr(MtTally) owners = NULL;
	struct mt_tally *resolved;

	if (!(draft->spec.dims & gather->deferred))
		return draft;
	resolved = mt_tally__new(&draft->spec);
	owners = draft->spec.costly ? mt_tally__group(draft, MT_DIM(OWNER)) : NULL;
	mt_for_each_row(row, draft) {
		if (gather->needs.wants_row && !gather->needs.wants_row(row, gather->needs.context))
			continue;
		resolve_row(gather, row, owners && !matters(row, owners) ? draft->spec.costly : 0,
			    labels);
		mt_cell__add(mt_tally__cell(resolved, labels), &row->cell);
	}
	mt_tally__free(draft);
	return resolved;
}

static void end_period(struct mt_labeling *labeling, struct mt_profile *profile)
{
	struct mt_origin *origin = &labeling->origin;

	if (!labeling->live)
		return;
	origin->end_ns = g_get_real_time() * 1000;
	origin->start_ns = origin->end_ns - (__u64)(fmax(profile->duration_s, 0) * MT_NS_PER_S);
	g_array_append_vals(profile->origins, origin, 1);
	origin->first_period = ++origin->last_period;
}

static void take_tally(struct mt_gather *gather, struct mt_draft *draft, struct mt_profile *profile)
{
	struct mt_tally *tally;

	drain_buffers(gather);
	tally = resolve(gather, mt_draft__take(draft));
	mt_tally__limit_addresses(tally);
	if (mt_profile__has(profile, MT_HAS_ESTIMATED_LEVELS))
		mt_counter_levels__scale(profile, tally);
	g_ptr_array_add(profile->tallies, tally);
}

static void note_folding(struct mt_gather *gather, struct mt_profile *profile)
{
	if (gather->table_was_full)
		mt_profile__note(profile, "The table in the kernel was full at times; a larger "
					  "--slots keeps more.");
	if (gather->mappings_were_lost)
		mt_profile__note(profile, "Samples fell in new mappings faster than memtrace could "
					  "follow; a lower rate keeps their names.");
	gather->table_was_full = gather->mappings_were_lost = false;
}

/* The profile so far, without tallies. */
static struct mt_profile *cut(struct mt_gather *gather)
{
	struct mt_profile *profile = gather->labeling.profile;

	end_period(&gather->labeling, profile);
	mt_gather__flush(gather);
	if (gather->postponed)
		mt_postponed__release(gather->postponed, true, label_native, gather);
	if (gather->labeling.inspector)
		mt_inspector__release(gather->labeling.inspector, true, label_item, gather);
	note_folding(gather, profile);
	return profile;
}

static void take_tallies(struct mt_gather *gather, struct mt_profile *profile)
{
	mt_for_each(struct mt_draft, draft, gather->drafts)
		take_tally(gather, draft, profile);
	mt_for_each(struct running_labeler, running, gather->labelers)
		if (running->labeler->finish)
			running->labeler->finish(running->state, profile);
	mt_symbols__end_period(gather->labeling.symbols, profile);
}

struct mt_profile *mt_gather__take(struct mt_gather *gather)
{
	struct mt_profile *profile = cut(gather);

	take_tallies(gather, profile);
	gather->labeling.profile = mt_profile__new_like(profile);
	return profile;
}

struct mt_profile *mt_gather__take_part(struct mt_gather *gather, const struct mt_tally_spec *spec)
{
	struct mt_profile *profile = cut(gather);
	struct mt_tally_spec observed = mt_profile__observed_spec(profile, spec);

	if (gather->parts)
		mt_profile__merge(gather->parts, profile);
	else
		gather->parts = mt_profile__project(profile, &(GArray){});
	mt_for_each(struct mt_draft, draft, gather->drafts)
		if (mt_tally_spec__equal(mt_draft__spec(draft), &observed))
			take_tally(gather, draft, profile);
	gather->labeling.profile = mt_profile__new_like(profile);
	return profile;
}

struct mt_profile *mt_gather__take_rest(struct mt_gather *gather)
{
	take_tallies(gather, gather->parts);
	return g_steal_pointer(&gather->parts);
}
