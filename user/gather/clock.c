// SPDX-License-Identifier: GPL-2.0
/* Labelers for when a sample was taken, and behind which last-level cache. */
#include <string.h>
#include "base/parse.h"
#include "gather/labeler.h"
#include "profile/step.h"

/* Steps are a second at first, and double after so many, so that a long run has few. */
#define STEPS_OF_A_LENGTH 32

struct clock {
	__u64 offset_ns; /* from the samples' clock to the time of day */
	__u64 began_ns;
};

static void begin_period(void *state, struct mt_profile *profile)
{
	struct clock *clock = state;
	__u64 now_ns = g_get_real_time() * 1000;

	*clock = (struct clock){ now_ns - mt_now_ns(), now_ns - now_ns % MT_NS_PER_S };
}

static void *start_clock(struct mt_labeling *labeling)
{
	struct clock *clock = g_new(struct clock, 1);

	begin_period(clock, NULL);
	return clock;
}

static void label_step(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	const struct clock *clock = state;
	__u64 time_ns = clock->offset_ns +
			(sums->first_ns ? sums->first_ns / 2 + sums->last_ns / 2 : mt_now_ns());
	__u64 since_ns = time_ns - MIN(time_ns, clock->began_ns);
	__u64 length_ns = MT_NS_PER_S
			  << (g_bit_storage(since_ns / MT_NS_PER_S / STEPS_OF_A_LENGTH) - 1);
	__u64 start_ns = clock->began_ns + since_ns - since_ns % length_ns;

	labels[MT_DIM_MOMENT] = mt_step__label((struct mt_step){ start_ns, start_ns + length_ns });
}

static bool has_steps(const struct mt_labeling *labeling)
{
	return labeling->live && !labeling->needs->is_one_step;
}

const struct mt_labeler mt_labeler_step = {
	.gives = MT_DIM(MOMENT),
	.applies = has_steps,
	.start = start_clock,
	.label = label_step,
	.finish = begin_period,
	.stop = g_free,
};

static const json_t *caches_of(const struct mt_labeling *labeling)
{
	return json_object_get(labeling->profile->facts, "last_caches");
}

static bool has_several(const struct mt_labeling *labeling)
{
	return json_array_size(caches_of(labeling)) > 1;
}

static void *start_caches(struct mt_labeling *labeling)
{
	__u16 *by_cpu = g_new0(__u16, MT_MAX_CPUS);
	const json_t *list;
	size_t cache;

	json_array_foreach(caches_of(labeling), cache, list) {
		g_autoptr(GArray) cpus = NULL;

		if (!json_is_string(list) ||
		    mt_parse__cpus("caches", json_string_value(list), &cpus))
			continue;
		for (unsigned int i = 0; i < cpus->len; i++)
			by_cpu[g_array_index(cpus, unsigned int, i)] = cache;
	}
	return by_cpu;
}

static void label_cache(void *by_cpu, const struct mt_key *key, const struct mt_sums *sums,
			union mt_label *labels)
{
	if (key->cpu < MT_MAX_CPUS)
		labels[MT_DIM_LAST_CACHE].number = ((const __u16 *)by_cpu)[key->cpu];
}

const struct mt_labeler mt_labeler_last_cache = {
	.gives = MT_DIM(LAST_CACHE),
	.fields = MT_FIELD_CPU,
	.applies = has_several,
	.start = start_caches,
	.label = label_cache,
	.stop = g_free,
};
