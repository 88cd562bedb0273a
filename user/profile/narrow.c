// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "profile/merge.h"
#include "profile/narrow.h"

/* Returns the samples that may or may not be of the chosen cgroups. */
static __u64 keep_chosen(struct mt_tally **tally, GHashTable *chosen)
{
	g_autoptr(MtTally) all = *tally;
	union mt_label labels[MT_NR_DIMS];

	*tally = mt_tally__new(&all->spec);
	(*tally)->holds_estimates = all->holds_estimates;
	mt_for_each_row(row, all) {
		mt_row__labels(row, labels);
		if (g_hash_table_contains(chosen, labels[MT_DIM_CGROUP].text))
			mt_cell__add(mt_tally__cell(*tally, labels), &row->cell);
	}
	return mt_tally__folded(all, MT_DIM(CGROUP));
}

/* Returns the samples of those that are wanted. */
static __u64 choose(const struct mt_tally *cgroups, mt_cgroup_test *wanted, void *context,
		    GHashTable *chosen)
{
	__u64 samples = 0;

	mt_for_each_row(row, cgroups)
		if (mt_label__known(mt_row__label(row, MT_DIM_CGROUP)) && wanted(row, context))
			g_hash_table_add(chosen,
					 mt_label__ref(mt_row__label(row, MT_DIM_CGROUP)).text);
	mt_for_each_row(row, cgroups)
		if (g_hash_table_contains(chosen, mt_row__label(row, MT_DIM_CGROUP).text))
			samples += row->cell.samples;
	return samples;
}

void mt_profile__narrow(struct mt_profile *profile, mt_cgroup_test *wanted, void *context)
{
	static const struct mt_tally_spec names = { .dims = MT_DIMS_CGROUP };
	g_autoptr(GHashTable) chosen =
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_ref_string_release, NULL);
	__u64 *counts = profile->counts, kept = 0, doubtful = 0;
	g_autofree char *count = NULL;
	const struct mt_tally *cgroups;

	mt_profile__provide(profile, &names);
	cgroups = mt_profile__observed(profile, &names);
	if (cgroups)
		kept = MIN(choose(cgroups, wanted, context, chosen), counts[MT_COUNT_COUNTED]);
	counts[MT_COUNT_FILTERED] += counts[MT_COUNT_COUNTED] - kept;
	counts[MT_COUNT_COUNTED] = kept;
	counts[MT_COUNT_FOLDED] = MIN(counts[MT_COUNT_FOLDED], kept);

	g_ptr_array_set_size(profile->estimates, 0);
	for (unsigned int i = profile->tallies->len; i--;) {
		struct mt_tally **tally = (struct mt_tally **)&profile->tallies->pdata[i];

		if ((*tally)->spec.dims & MT_DIM(CGROUP)) {
			__u64 folded = keep_chosen(tally, chosen);

			doubtful = MAX(doubtful, folded);
		} else {
			g_ptr_array_remove_index(profile->tallies, i);
		}
	}
	count = mt_text__count(doubtful);
	if (doubtful)
		mt_profile__note(
			profile,
			"Full tables kept no cgroup for up to %s samples. They are left out, "
			"though some may be the target's.",
			count);
}
