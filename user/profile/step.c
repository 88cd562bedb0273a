// SPDX-License-Identifier: GPL-2.0
#include "profile/step.h"

#define TENTH_NS    (MT_NS_PER_S / 10)
#define LENGTH_BITS 27
#define LENGTH_MASK ((1ULL << LENGTH_BITS) - 1)

union mt_label mt_step__label(struct mt_step step)
{
	__u64 start = (step.start_ns + TENTH_NS / 2) / TENTH_NS,
	      end = (step.end_ns + TENTH_NS / 2) / TENTH_NS;

	return MT_LABEL((start << LENGTH_BITS | CLAMP(end - start, 1, LENGTH_MASK)) & G_MAXINT64);
}

struct mt_step mt_step__of(union mt_label label)
{
	__u64 start = label.number >> LENGTH_BITS;

	return (struct mt_step){ start * TENTH_NS,
				 (start + (label.number & LENGTH_MASK)) * TENTH_NS };
}

double mt_step__sampled_s(struct mt_step step, const struct mt_profile *profile)
{
	g_autoptr(GArray) within = g_array_copy(profile->origins);

	for (unsigned int i = 0; i < within->len; i++) {
		struct mt_origin *origin = &g_array_index(within, struct mt_origin, i);

		origin->start_ns = CLAMP(origin->start_ns, step.start_ns, step.end_ns);
		origin->end_ns = CLAMP(origin->end_ns, step.start_ns, step.end_ns);
	}
	return (double)mt_origins__covered_ns(within) / MT_NS_PER_S;
}

static struct mt_tally *in_step(struct mt_tally *tally, const struct mt_tally_spec *spec,
				union mt_label step)
{
	struct mt_tally_spec timeline = tally->spec;
	union mt_label labels[MT_NR_DIMS];
	struct mt_tally *result;

	timeline.dims |= MT_DIM(MOMENT);
	timeline.kept = spec->kept | MT_DIM(CGROUP);
	timeline.max_rows = spec->max_rows;
	result = mt_tally__new(&timeline);
	mt_for_each_row(row, tally) {
		mt_row__labels(row, labels);
		labels[MT_DIM_MOMENT] = step;
		mt_cell__move(mt_tally__cell(result, labels), &row->cell);
	}
	mt_tally__free(tally);
	return result;
}

void mt_profile__as_one_step(struct mt_profile *profile, const GArray *specs)
{
	struct mt_origin whole = mt_origins__whole(profile->origins);
	union mt_label step = mt_step__label((struct mt_step){ whole.start_ns, whole.end_ns });

	g_ptr_array_set_size(profile->estimates, 0);
	for (unsigned int i = 0; i < profile->tallies->len && whole.start_ns; i++) {
		struct mt_tally **tally = (struct mt_tally **)&profile->tallies->pdata[i];

		for (unsigned int j = 0; j < specs->len; j++) {
			const struct mt_tally_spec *spec =
				&g_array_index(specs, struct mt_tally_spec, j);

			if (mt_spec__has_steps(spec) && !g_strcmp0(spec->name, (*tally)->spec.name))
				*tally = in_step(*tally, spec, step);
		}
	}
}
