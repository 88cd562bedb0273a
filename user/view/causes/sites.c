// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "profile/function_sets.h"
#include "profile/region.h"
#include "view/causes/sites.h"

#define FUNCTION (MT_DIM(OWNER) | MT_DIM(DSO) | MT_DIM(SYM))
#define SITE	 (FUNCTION | MT_DIM(PROGRAM) | MT_DIM(CALLER) | MT_DIM(OFFSET))
#define MAPPING	 (MT_DIM(MAPPING) | MT_DIM(MAPPING_BYTES) | MT_DIM(MAPPING_KIND) | MT_DIM(PAGE_SIZE))
#define NAMES	 (MT_DIM(CALLER_LINE) | MT_DIM(VAR) | MT_DIM(TYPE) | MT_DIM(FIELD))
#define ACCESS                                                                        \
	(MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(TLB) | MT_DIM(BLOCKED) | MT_DIM(SHAPE) | \
	 MT_DIM(KERNEL_WORK))
#define MAX_SITES 4096
/* "At least" a size that a cache would hold only puzzles, beside misses. */
#define LEAST_TELLING_BOUND (32 << 20)
/* A program that moves on through a large buffer meets cold lines, and so do the probes. */
#define STRAY_SHARE 0.2

const struct mt_tally_spec mt_hot_sites_tally = {
	.name = "cause-sites",
	.dims = SITE | MT_DIM(RUNTIME) | MAPPING | NAMES | ACCESS,
	.kept = MT_DIM(OWNER) | MT_DIM(PROGRAM) | MT_DIM(KERNEL_WORK),
	.max_rows = 16384,
	.costly = NAMES,
};

static const struct mt_tally_spec threads_tally = {
	.name = "cause-threads",
	.dims = FUNCTION | MT_DIM(TID),
	.required = MT_DIM(INSN),
	.max_rows = 8192,
	.needs = MT_HAS_ACTIVITY,
};

struct mt_hot_sites {
	struct mt_ranking *ranking;
	struct mt_waits *waits, *programs;
};

void mt_hot_sites__needs(struct mt_needs *needs)
{
	const struct mt_tally_spec *const specs[] = { &mt_hot_sites_tally, &threads_tally,
						      &mt_site_sets, &mt_code_waits.ticks,
						      &mt_code_waits.probes };

	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++)
		mt_causes__need(needs, *specs[i]);
}

static double cost_of(const GPtrArray *rows, const void *diagnosis)
{
	return mt_diagnosis__cost(diagnosis, rows);
}

struct mt_hot_sites *mt_hot_sites__new(struct mt_diagnosis *diagnosis)
{
	const struct mt_profile *profile = diagnosis->report->profile;
	const struct mt_tally *tally = mt_profile__get(profile, &mt_hot_sites_tally);
	g_autoptr(MtSizes) sizes = NULL;
	struct mt_hot_sites *sites;

	if (!tally)
		return NULL;
	sites = g_new(struct mt_hot_sites, 1);
	sites->ranking = mt_ranking__new_by(profile, tally->rows, SITE, 0, cost_of, diagnosis);
	sites->waits = mt_waits__new(profile, &mt_code_waits, SITE);
	sites->programs = mt_waits__new(profile, &mt_code_waits, MT_DIM(OWNER) | MT_DIM(PROGRAM));
	sizes = mt_sizes__new(profile, &mt_site_sets, MT_DIM(DSO) | MT_DIM(SYM) | MT_DIM(OFFSET));
	mt_for_each_row(key, sites->ranking->groups) {
		struct mt_hot_site site = { key, mt_ranking__members(sites->ranking, key) };

		if (diagnosis->sites->len == MAX_SITES)
			break;
		if (mt_row__number(key, MT_DIM_OFFSET) == MT_OTHER)
			continue;
		site.cost = cost_of(site.rows, diagnosis);
		site.wait = mt_waits__find(sites->waits, key);
		site.program = mt_waits__find(sites->programs, key);
		site.shape = mt_shape__of(mt_rows__commonest(site.rows, MT_DIM_SHAPE));
		site.size = mt_sizes__find(sizes, key, key->cell.samples);
		g_ptr_array_add(diagnosis->sites, g_memdup2(&site, sizeof(site)));
	}
	return sites;
}

void mt_hot_sites__free(struct mt_hot_sites *sites)
{
	if (!sites)
		return;
	mt_ranking__free(sites->ranking);
	mt_waits__free(sites->waits);
	mt_waits__free(sites->programs);
	g_free(sites);
}

void mt_hot_sites__explain(struct mt_diagnosis *diagnosis, const GPtrArray *rows)
{
	g_autoptr(MtTally) places = mt_rows__group(rows, FUNCTION | MT_DIM(CALLER_LINE));

	mt_for_each(struct mt_hot_site, site, diagnosis->sites)
		mt_for_each(struct mt_row, row, site->rows)
			site->explained |= !!mt_tally__find(places, row);
}

static bool is_of_function(const struct mt_row *row, const void *site)
{
	return mt_row__agrees(row, site, FUNCTION);
}

static GPtrArray *rows_of_function(const struct mt_diagnosis *diagnosis,
				   const struct mt_hot_site *site, const struct mt_tally_spec *spec)
{
	const struct mt_tally *tally = mt_profile__get(diagnosis->report->profile, spec);

	return tally ? mt_rows__where(tally->rows, is_of_function, site->key) : g_ptr_array_new();
}

static int lowest_first(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

GArray *mt_hot_site__addresses(const struct mt_diagnosis *diagnosis, const struct mt_hot_site *site)
{
	g_autoptr(GPtrArray) processes = rows_of_function(diagnosis, site, &mt_function_addresses);
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(__u64));
	const struct mt_row *busiest = NULL;

	mt_for_each(struct mt_row, process, processes)
		if (mt_label__known(mt_row__label(process, MT_DIM_ADDRESS_SPACE)) &&
		    (!busiest || process->cell.samples > busiest->cell.samples))
			busiest = process;
	for (unsigned int i = 0; busiest && i < mt_sketch__count(busiest->cell.addresses); i++) {
		const struct mt_addr_sample *sample = mt_sketch__at(busiest->cell.addresses, i);

		if (sample->label == mt_row__number(site->key, MT_DIM_OFFSET))
			g_array_append_val(addresses, sample->address);
	}
	g_array_sort(addresses, lowest_first);
	return addresses;
}

unsigned int mt_hot_site__threads(const struct mt_diagnosis *diagnosis,
				  const struct mt_hot_site *site)
{
	g_autoptr(GPtrArray) threads = rows_of_function(diagnosis, site, &threads_tally);

	return threads->len;
}

bool mt_hot_site__is_sure(const struct mt_hot_site *site, double share)
{
	return share - 2 * sqrt(share * (1 - share) / MAX(site->wait->probes, 1)) >= STRAY_SHARE;
}

/* Its field, variable, type or mapping: the first that is known, or NULL. */
static const char *data_of(const struct mt_hot_site *site)
{
	/* A runtime's first look at an object is at its header, whatever field it wants. */
	if (g_str_has_suffix(mt_rows__text(site->rows, MT_DIM_FIELD) ?: "", ".(header)"))
		return mt_rows__text(site->rows, MT_DIM_TYPE);
	return mt_rows__text(site->rows, MT_DIM_FIELD)	     ?:
		       mt_rows__text(site->rows, MT_DIM_VAR) ?:
		       mt_region__short_name(mt_rows__text(site->rows, MT_DIM_MAPPING));
}

const char *mt_hot_site__record(const struct mt_hot_site *site)
{
	return strchr(mt_rows__text(site->rows, MT_DIM_FIELD) ?: "", '.') ?
		       mt_rows__text(site->rows, MT_DIM_TYPE) :
		       NULL;
}

const char *mt_hot_site__extent(const struct mt_hot_site *site, struct mt_report *report)
{
	return site->size.bytes >= (site->size.sizing & MT_SIZING_LOWER_BOUND ?
					    LEAST_TELLING_BOUND :
					    1) ?
		       mt_report__printf(report, " over %s", mt_size__phrase(report, site->size)) :
		       "";
}

void mt_hot_site__blame(const struct mt_hot_site *site, struct mt_diagnosis *diagnosis,
			double share, struct mt_cause cause)
{
	cause.cost = site->cost * MIN(share, 1);
	cause.samples = MAX(llround(site->key->cell.samples * MIN(share, 1)), 1);
	cause.data = cause.data ?: data_of(site);
	mt_diagnosis__add(diagnosis, cause, site->rows);
}
