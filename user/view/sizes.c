// SPDX-License-Identifier: GPL-2.0
#include "profile/host.h"
#include "view/sizes.h"

const struct mt_tally_spec mt_function_sets = { MT_FUNCTION_SETS };

const struct mt_tally_spec mt_site_sets = {
	.name = "site-sets",
	.dims = MT_DIM(DSO) | MT_DIM(SYM) | MT_DIM(OFFSET) | MT_DIMS_SIZE,
	MT_FROM_ADDRESSES(mt_site_sets__estimate),
};

const struct mt_tally_spec mt_set_layers = {
	.name = "set-layers",
	.dims = MT_DIMS_CGROUP | MT_DIM(DSO) | MT_DIM(SYM) | MT_DIMS_SIZE,
	.needs = MT_HAS_ACTIVITY,
	MT_FROM_ADDRESSES(mt_set_layers__estimate),
};

struct mt_caches mt_caches__of(const struct mt_profile *profile)
{
	struct mt_caches caches = {};

	for (enum mt_fit fit = MT_FITS_L1; fit < MT_FITS_NO_CACHE; fit++) {
		caches.bytes[fit] = mt_host__cache_bytes(profile, (int)fit + 1);
		if (caches.bytes[fit])
			caches.last = fit;
	}
	if (!caches.bytes[caches.last])
		return (struct mt_caches){ { 32 << 10, 1 << 20, 32 << 20 }, MT_FITS_L3, true };
	return caches;
}

bool mt_caches__have(const struct mt_caches *caches, enum mt_fit fit)
{
	return fit >= MT_FITS_NO_CACHE || caches->bytes[fit];
}

enum mt_fit mt_caches__fit(const struct mt_caches *caches, struct mt_size size)
{
	enum mt_fit fit = MT_FITS_L1;

	while (fit < MT_FITS_NO_CACHE && size.bytes > caches->bytes[fit])
		fit++;
	if (!size.bytes || (fit != MT_FITS_NO_CACHE && (size.sizing & MT_SIZING_LOWER_BOUND)))
		return MT_FIT_UNKNOWN;
	return fit;
}

const char *mt_caches__name(struct mt_report *report, const struct mt_caches *caches,
			    enum mt_fit fit)
{
	return mt_report__printf(report, "%s %s L%d", caches->assumed ? "a typical" : "the",
				 mt_report__bytes(report, caches->bytes[fit]), fit + 1);
}

struct mt_size mt_size__of_row(const struct mt_row *row)
{
	if (!mt_label__known(mt_row__label(row, MT_DIM_WORKING_SET)))
		return (struct mt_size){};
	return (struct mt_size){ mt_row__number(row, MT_DIM_WORKING_SET),
				 mt_row__number(row, MT_DIM_SIZING) };
}

struct mt_sizes {
	struct mt_tally *groups; /* NULL without the tally */
	GHashTable *members;
};

struct mt_sizes *mt_sizes__new(const struct mt_profile *profile, const struct mt_tally_spec *spec,
			       __u64 dims)
{
	const struct mt_tally *tally = mt_profile__get(profile, spec);
	struct mt_sizes *sizes = g_new0(struct mt_sizes, 1);

	if (tally) {
		sizes->groups = mt_tally__group(tally, dims);
		sizes->members = mt_tally__members(tally, sizes->groups);
	}
	return sizes;
}

void mt_sizes__free(struct mt_sizes *sizes)
{
	if (sizes->groups) {
		g_hash_table_unref(sizes->members);
		mt_tally__free(sizes->groups);
	}
	g_free(sizes);
}

static int smallest_first(const void *a, const void *b)
{
	struct mt_size one = mt_size__of_row(*(struct mt_row *const *)a);
	struct mt_size other = mt_size__of_row(*(struct mt_row *const *)b);

	if (one.bytes == other.bytes)
		return (one.sizing > other.sizing) - (one.sizing < other.sizing);
	return one.bytes > other.bytes ? 1 : -1;
}

struct mt_size mt_sizes__find(const struct mt_sizes *sizes, const struct mt_row *like,
			      __u64 accesses)
{
	const struct mt_row *group = sizes->groups ? mt_tally__find(sizes->groups, like) : NULL;
	struct mt_size size = {};
	GPtrArray *processes;
	double samples = 0;

	if (!group)
		return size;
	processes = g_hash_table_lookup(sizes->members, group);
	g_ptr_array_sort(processes, smallest_first);
	mt_for_each(struct mt_row, process, processes) {
		size = mt_size__of_row(process);
		samples += process->cell.samples;
		if (samples >= 0.9 * group->cell.samples)
			break;
	}
	/* The accesses that have no address may be to any other memory. */
	if (group->cell.samples < 0.8 * accesses)
		size.sizing |= MT_SIZING_LOWER_BOUND;
	return size;
}

const char *mt_size__phrase(struct mt_report *report, struct mt_size size)
{
	return mt_report__printf(report, "%s %s%s",
				 size.sizing & MT_SIZING_LOWER_BOUND ? "at least" : "about",
				 mt_report__bytes(report, size.bytes),
				 size.sizing & MT_SIZING_INFERRED ? " (inferred)" : "");
}

const char *mt_size__brief(struct mt_report *report, struct mt_size size)
{
	return mt_report__printf(report, "%s%s%s", size.sizing & MT_SIZING_LOWER_BOUND ? "≥" : "",
				 size.sizing & MT_SIZING_INFERRED ? "~" : "",
				 mt_report__bytes(report, size.bytes));
}

void mt_put_size(struct mt_table *table, const char *heading, struct mt_size size)
{
	__u64 unknown = size.bytes ? 0 : MT_UNKNOWN;

	mt_put_text_as(table, NULL, heading, MT_TYPE_BYTES,
		       unknown ? NULL : mt_size__brief(table->report, size));
	mt_put_bytes(table, "working_set_bytes", NULL, unknown ?: size.bytes);
	mt_put_text(table, "working_set_unit", NULL,
		    unknown			    ? NULL :
		    size.sizing & MT_SIZING_BY_PAGE ? "page" :
						      "line");
	mt_put_flag(table, "working_set_is_lower_bound", NULL,
		    unknown ?: !!(size.sizing & MT_SIZING_LOWER_BOUND));
	mt_put_flag(table, "working_set_is_inferred", NULL,
		    unknown ?: !!(size.sizing & MT_SIZING_INFERRED));
}
