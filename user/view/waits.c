// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "profile/host.h"
#include "view/site_wait.h"

/* A site with fewer is estimated together with the other such sites of its group. */
#define PROBES_OF_ITS_OWN	  24
#define USUAL_L2_BYTES		  (1 << 20)
#define LEAST_TELLING_BYTES_PER_S 1e6
#define LEAST_TICKS		  8
/* The accesses of one unrolled loop lie this close together. */
#define LOOP_BYTES 256

#define BY_PROGRAM (MT_DIM(OWNER) | MT_DIM(PROGRAM))
#define CODE_SITE  (BY_PROGRAM | MT_DIM(DSO) | MT_DIM(SYM) | MT_DIM(CALLER) | MT_DIM(OFFSET))
#define DATA_SITE                                                                           \
	(BY_PROGRAM | MT_DIM(DSO) | MT_DIM(OFFSET) | MT_DIM(REGION) | MT_DIM(REGION_KIND) | \
	 MT_DIM(INFERRED_REGION) | MT_DIM(VAR) | MT_DIM(TYPE) | MT_DIM(FIELD))

const struct mt_wait_tallies mt_code_waits = MT_WAIT_TALLIES("code", CODE_SITE, BY_PROGRAM, 0);
const struct mt_wait_tallies mt_data_waits = MT_WAIT_TALLIES("data", DATA_SITE, BY_PROGRAM, 0);

const char *const mt_pattern_names[MT_NR_PATTERNS] = {
	NULL, "resident", "random", "chase", "stream", "stride",
};

struct mt_waits {
	struct mt_tally *groups;
	GHashTable *waits; /* by a row of groups */
};

struct site {
	const struct mt_row *key;
	const GPtrArray *probes; /* its rows of observations, or NULL */
	double ns;		 /* at accesses that can be probed */
	double busiest_ns;
	struct mt_site_facts facts; /* its shape is that of its busiest row */
	enum mt_op op;
};

/* A group's times, and its estimates weighted by them. */
struct sums {
	struct mt_wait wait;
	double latency_weight, translation_weight;
	double pattern_ns[MT_NR_PATTERNS];
	struct {
		double ns;
		struct mt_site_wait wait;
		struct mt_shape shape;
	} busiest[MT_NR_PATTERNS];
};

static void clear_estimates(struct mt_wait *wait)
{
	wait->latency_ns = wait->translation_ns = wait->bytes_per_s = NAN;
	wait->first_touch_share = wait->dram_share = wait->wait_share = wait->translation_share =
		NAN;
	wait->stride_bytes = wait->used_bytes = wait->width = wait->speed = NAN;
	wait->pattern = MT_PATTERN_UNKNOWN;
	for (int pattern = 0; pattern < MT_NR_PATTERNS; pattern++)
		wait->pattern_waits[pattern] = NAN;
}

static void add_tick_row(struct mt_wait *wait, struct site *site, const struct mt_row *row)
{
	struct mt_shape shape = mt_shape__of(mt_row__label(row, MT_DIM_SHAPE));
	__u64 activity = mt_row__number(row, MT_DIM_ACTIVITY);
	__u64 work = mt_row__number(row, MT_DIM_KERNEL_WORK);
	double ns = (double)row->cell.events;

	wait->cpu_ns += ns;
	if (activity == MT_ACTIVITY_KERNEL)
		wait->kernel_share += ns;
	if (activity == MT_ACTIVITY_KERNEL && work < MT_NR_KERNEL_WORKS)
		wait->work_shares[work] += ns;
	if (activity > MT_ACTIVITY_MEMORY_INFERRED) {
		if (mt_row__is_access(row) || activity > MT_ACTIVITY_KERNEL)
			wait->unmeasured_share += ns;
		return;
	}
	site->ns += ns;
	if (shape.traits & MT_SITE_SPLIT)
		wait->split_share += ns;
	if (ns > site->busiest_ns) {
		site->busiest_ns = ns;
		site->facts.shape = shape;
		site->op = mt_row__number(row, MT_DIM_OP);
	}
}

static void add_estimate(struct sums *sums, double ns, const struct mt_site_wait *site,
			 struct mt_shape shape)
{
	struct mt_wait *wait = &sums->wait;

	wait->probed_share += ns;
	if (!isnan(site->latency_ns)) {
		wait->latency_ns += ns * site->latency_ns;
		sums->latency_weight += ns;
	}
	if (site->translation_ns >= 0) {
		wait->translation_ns += ns * site->translation_ns;
		sums->translation_weight += ns;
	}
	if (site->translation_ns > 0)
		wait->translation_share +=
			ns * site->wait_share * site->translation_ns / site->latency_ns;
	wait->dram_share += ns * site->dram_share;
	wait->first_touch_share += ns * site->first_touch_share;
	wait->wait_share += ns * site->wait_share;
	wait->pattern_waits[site->pattern] += ns * site->wait_share;
	wait->bytes_per_s += ns * site->bytes_per_ns;
	wait->bytes_are_at_least |= site->bytes_are_at_least && ns > 0.1 * wait->cpu_ns;
	sums->pattern_ns[site->pattern] += ns;
	if (ns > sums->busiest[site->pattern].ns) {
		sums->busiest[site->pattern].ns = ns;
		sums->busiest[site->pattern].wait = *site;
		sums->busiest[site->pattern].shape = shape;
	}
}

static bool is_same_stream(const struct site *site, const struct site *other)
{
	__u64 distance = mt_row__number(site->key, MT_DIM_OFFSET) -
			 mt_row__number(other->key, MT_DIM_OFFSET);

	if (other == site || other->facts.shape.stride != site->facts.shape.stride ||
	    other->op != site->op || distance + LOOP_BYTES > 2ULL * LOOP_BYTES)
		return false;
	mt_for_each_dim(dim, site->key->dims & ~MT_DIM(OFFSET))
		if (mt_row__number(site->key, dim) != mt_row__number(other->key, dim))
			return false;
	return true;
}

/* @strided has the sites of the whole profile that have a stride, by that stride. */
static bool estimate_alone(const struct site *site, GHashTable *strided, struct mt_site_wait *wait)
{
	const GPtrArray *alike =
		g_hash_table_lookup(strided, GUINT_TO_POINTER(site->facts.shape.stride));
	struct mt_observations all = {};
	bool is_measured;

	mt_observations__add(&all, site->probes);
	if (alike && !mt_observations__show_motion(&all))
		mt_for_each(const struct site, other, alike)
			if (is_same_stream(site, other))
				mt_observations__add(&all, other->probes);
	is_measured = mt_observations__probes(&all) >= PROBES_OF_ITS_OWN &&
		      mt_label__known(mt_row__label(site->key, MT_DIM_OFFSET)) &&
		      mt_site_wait__estimate(&all, &site->facts, wait);
	mt_observations__clear(&all);
	return is_measured;
}

static double or_nan(unsigned int value)
{
	return value ? (double)value : NAN;
}

static void choose_pattern(struct sums *sums)
{
	struct mt_wait *wait = &sums->wait;

	for (int pattern = 0; pattern < MT_NR_PATTERNS; pattern++)
		if (sums->pattern_ns[pattern] > sums->pattern_ns[wait->pattern])
			wait->pattern = pattern;
	wait->stride_bytes = wait->pattern ? sums->busiest[wait->pattern].wait.stride_bytes : NAN;
	wait->speed = wait->pattern ? sums->busiest[wait->pattern].wait.speed : NAN;
	wait->used_bytes = or_nan(sums->busiest[wait->pattern].shape.used_bytes);
	wait->width = or_nan(sums->busiest[wait->pattern].shape.width);
}

/* Turns the sums into means and shares. */
static void finish(struct sums *sums, __u64 ticks, double duration_s)
{
	struct mt_wait *wait = &sums->wait;
	double *shares[] = { &wait->dram_share,	       &wait->wait_share,
			     &wait->translation_share, &wait->unmeasured_share,
			     &wait->split_share,       &wait->kernel_share,
			     &wait->probed_share,      &wait->first_touch_share };
	double examined_ns = 0;

	for (int work = 0; work < MT_NR_KERNEL_WORKS; work++)
		examined_ns += wait->work_shares[work];
	for (int work = 0; work < MT_NR_KERNEL_WORKS; work++)
		wait->work_shares[work] = examined_ns < wait->kernel_share / 2 ?
						  NAN :
						  wait->work_shares[work] / wait->cpu_ns;
	for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
		*shares[i] /= wait->cpu_ns;
	for (int pattern = 0; pattern < MT_NR_PATTERNS; pattern++)
		wait->pattern_waits[pattern] /= wait->cpu_ns;
	wait->latency_ns /= sums->latency_weight;
	wait->translation_ns = sums->translation_weight < sums->latency_weight / 2 ?
				       NAN :
				       wait->translation_ns / sums->latency_weight;
	wait->bytes_per_s = duration_s > 0 ? wait->bytes_per_s / duration_s : NAN;
	wait->bytes_are_at_least |= wait->unmeasured_share > 0.25;
	/* A lower bound of next to nothing would read as a measured zero. */
	if (wait->bytes_are_at_least && wait->bytes_per_s < LEAST_TELLING_BYTES_PER_S)
		wait->bytes_per_s = NAN;
	choose_pattern(sums);
	/* To find no wait in a small part of the time says nothing about the rest. */
	if (ticks < LEAST_TICKS ||
	    (wait->wait_share < 0.05 && wait->unmeasured_share > (wait->probed_share ? 0.5 : 0.05)))
		clear_estimates(wait);
}

static void estimate_group(struct sums *sums, const GPtrArray *sites, GHashTable *strided)
{
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	struct mt_observations rare = {}, stepping = {};
	struct mt_site_facts mixed = { .is_mixed = true };
	double rare_ns = 0, dependent_ns = 0;
	struct mt_site_wait wait;

	mt_for_each(const struct site, site, sites) {
		if (site->probes)
			mt_for_each(const struct mt_row, row, site->probes)
				if (mt_row__number(row, MT_DIM_OBSERVATION) <=
				    MT_OBSERVED_NEAR_SLOW)
					sums->wait.probes += row->cell.samples;
		if (site->ns && estimate_alone(site, strided, &wait)) {
			add_estimate(sums, site->ns, &wait, site->facts.shape);
			continue;
		}
		if (site->facts.shape.stride)
			mt_observations__add(&stepping, site->probes);
		g_ptr_array_add(rest, (void *)site);
	}
	mt_for_each(const struct site, site, rest) {
		/* In a mix, a stream would pass for resident. */
		if (site->facts.shape.stride && mt_observations__show_prefetching(&stepping)) {
			sums->wait.unmeasured_share += site->ns;
			continue;
		}
		mt_observations__add(&rare, site->probes);
		rare_ns += site->ns;
		dependent_ns += site->facts.shape.traits & MT_SITE_DEPENDENT ? site->ns : 0;
	}
	mixed.shape.traits = dependent_ns > rare_ns / 2 ? MT_SITE_DEPENDENT : 0;
	if (rare_ns && mt_site_wait__estimate(&rare, &mixed, &wait))
		add_estimate(sums, rare_ns, &wait, mixed.shape);
	else
		sums->wait.unmeasured_share += rare_ns;
	mt_observations__clear(&rare);
	mt_observations__clear(&stepping);
}

static GPtrArray *list_for(GHashTable *lists, void *key)
{
	if (!g_hash_table_contains(lists, key))
		g_hash_table_insert(lists, key, g_ptr_array_new());
	return g_hash_table_lookup(lists, key);
}

static GHashTable *new_lists(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void estimate(struct mt_waits *waits, const struct mt_tally *ticks,
		     const struct mt_tally *probes, const struct mt_profile *profile)
{
	/* A site's steps are pooled unless they are asked for. */
	__u64 pooled = MT_DIM(OBSERVATION) | (MT_DIM(MOMENT) & ~waits->groups->spec.dims);
	g_autoptr(MtTally) keys = mt_tally__group(ticks, probes->spec.dims & ~pooled);
	g_autoptr(GHashTable) ticks_of = mt_tally__members(ticks, keys), probes_of = new_lists();
	g_autoptr(GHashTable) sites_of = new_lists(), strided = new_lists();
	g_autofree struct site *sites = g_new0(struct site, keys->rows->len);
	__u64 core_cache_bytes = mt_host__cache_bytes(profile, 2) ?: USUAL_L2_BYTES;
	struct site *site = sites;

	mt_for_each_row(row, probes)
		g_ptr_array_add(list_for(probes_of, mt_tally__find(keys, row)), row);
	mt_for_each_row(group, waits->groups)
		g_hash_table_insert(waits->waits, group, g_new0(struct sums, 1));
	mt_for_each_row(key, keys) {
		struct mt_row *group = mt_tally__find(waits->groups, key);
		struct sums *sums = g_hash_table_lookup(waits->waits, group);
		const GPtrArray *rows = g_hash_table_lookup(ticks_of, key);

		*site = (struct site){ key, g_hash_table_lookup(probes_of, key) };
		site->facts.core_cache_bytes = (double)core_cache_bytes;
		mt_for_each(const struct mt_row, row, rows)
			add_tick_row(&sums->wait, site, row);
		if (site->facts.shape.stride && site->probes)
			g_ptr_array_add(
				list_for(strided, GUINT_TO_POINTER(site->facts.shape.stride)),
				site);
		g_ptr_array_add(list_for(sites_of, group), site++);
	}
	mt_for_each_row(group, waits->groups) {
		struct sums *sums = g_hash_table_lookup(waits->waits, group);

		estimate_group(sums, list_for(sites_of, group), strided);
		finish(sums, group->cell.samples, profile->duration_s);
	}
}

struct mt_waits *mt_waits__new(const struct mt_profile *profile,
			       const struct mt_wait_tallies *tallies, __u64 dims)
{
	const struct mt_tally *ticks = mt_profile__get(profile, &tallies->ticks);
	const struct mt_tally *probes = mt_profile__get(profile, &tallies->probes);
	struct mt_waits *waits;

	if (!ticks || !probes)
		return NULL;
	waits = g_new(struct mt_waits, 1);
	waits->groups = mt_tally__group(ticks, dims);
	waits->waits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	estimate(waits, ticks, probes, profile);
	return waits;
}

void mt_waits__free(struct mt_waits *waits)
{
	if (!waits)
		return;
	g_hash_table_unref(waits->waits);
	mt_tally__free(waits->groups);
	g_free(waits);
}

const struct mt_tally *mt_waits__groups(const struct mt_waits *waits)
{
	return waits ? waits->groups : NULL;
}

const struct mt_wait *mt_waits__find(const struct mt_waits *waits, const struct mt_row *like)
{
	static const struct mt_row whole;
	static struct mt_wait nothing;
	const struct mt_row *group = waits ? mt_tally__find(waits->groups, like ?: &whole) : NULL;

	if (group)
		return &((const struct sums *)g_hash_table_lookup(waits->waits, group))->wait;
	clear_estimates(&nothing);
	nothing.probed_share = nothing.unmeasured_share = nothing.split_share =
		nothing.kernel_share = NAN;
	for (int work = 0; work < MT_NR_KERNEL_WORKS; work++)
		nothing.work_shares[work] = NAN;
	return &nothing;
}
