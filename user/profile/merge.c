// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "profile/merge.h"

/* Such events are known by nothing but their names. */
static bool goes_by_name(const struct mt_event *event)
{
	return event->source == MT_SOURCE_UNKNOWN || event->source == MT_SOURCE_COUNTERS ||
	       (event->source == MT_SOURCE_PEBS && event->op == MT_OP_UNKNOWN);
}

static const char *event_missing_from(const struct mt_profile *one, const struct mt_profile *other)
{
	for (unsigned int i = 0; i < one->events->len; i++) {
		const struct mt_event *event = &mt_profile__event_at(one, i)->meaning;
		bool found = !goes_by_name(event);

		for (unsigned int j = 0; j < other->events->len; j++)
			found |= !strcmp(event->name, mt_profile__event_at(other, j)->meaning.name);
		if (!found)
			return event->name;
	}
	return NULL;
}

static bool can_see_loads(const struct mt_profile *profile)
{
	for (unsigned int i = 0; i < profile->events->len; i++)
		if (mt_profile__event_at(profile, i)->meaning.op != MT_OP_STORE)
			return true;
	return false;
}

static unsigned int traits_of(const struct mt_profile *profile)
{
	unsigned int traits = 0;

	for (unsigned int i = 0; i < profile->events->len; i++)
		traits |= mt_profile__event_at(profile, i)->meaning.traits;
	return traits;
}

char *mt_profile__mismatch(const struct mt_profile *one, const struct mt_profile *other)
{
	const char *event = event_missing_from(one, other) ?: event_missing_from(other, one);
	unsigned int traits = traits_of(one) ^ traits_of(other);

	if (one->source != other->source)
		return g_strdup_printf("their sources are %s and %s", mt_source_names[one->source],
				       mt_source_names[other->source]);
	if (event)
		return g_strdup_printf("only one has the event %s", event);
	if (can_see_loads(one) && can_see_loads(other) &&
	    mt_profile__ldlat(one) != mt_profile__ldlat(other))
		return g_strdup_printf("their load latency thresholds (ldlat) are %u and %u cycles",
				       mt_profile__ldlat(one), mt_profile__ldlat(other));
	if (traits & MT_TRAIT_L3_MISSES_ONLY)
		return g_strdup("only one is limited to L3 misses (l3missonly)");
	if (traits)
		return g_strdup("the periods of one count ops, and of the other cycles (cnt_ctl)");
	return NULL;
}

/* A loss that one run had is still a loss, but "none" takes the word of both. */
static __u64 sum_of_counts(__u64 a, __u64 b)
{
	if (a != MT_UNKNOWN && b != MT_UNKNOWN)
		return a + b;
	return MIN(a, b) ?: MT_UNKNOWN;
}

static void merge_events(struct mt_profile *profile, const struct mt_profile *more)
{
	for (unsigned int i = 0; i < more->events->len; i++) {
		int index = mt_profile__add_event(profile, &mt_profile__event_at(more, i)->meaning);
		double *share;

		if (index < 0)
			continue;
		share = &mt_profile__event_at(profile, index)->running_share;
		*share = fmin(*share, mt_profile__event_at(more, i)->running_share);
	}
}

static void merge_facts(struct mt_profile *profile, const struct mt_profile *more)
{
	const char *cpu = json_string_value(json_object_get(profile->facts, "cpu"));
	const char *other_cpu = json_string_value(json_object_get(more->facts, "cpu"));
	const char *name;
	json_t *fact;
	void *next;

	if (cpu && other_cpu && strcmp(cpu, other_cpu) != 0)
		mt_profile__note(profile, "The merged runs are from different CPU models, whose "
					  "caches and latencies differ.");
	if (mt_profile__has_cgroups(profile) != mt_profile__has_cgroups(more))
		mt_profile__note(
			profile,
			"Some of the merged runs have no cgroups; their samples go by command.");
	json_object_foreach_safe(profile->facts, next, name,
				 fact) if (!json_equal(fact, json_object_get(more->facts, name)))
		json_object_del(profile->facts, name);
}

static void merge_tallies(struct mt_profile *profile, const struct mt_profile *more)
{
	for (unsigned int i = profile->tallies->len; i--;) {
		struct mt_tally *tally = profile->tallies->pdata[i];
		const struct mt_tally *other = mt_profile__get(more, &tally->spec);

		if (other)
			mt_tally__add(tally, other);
		else
			g_ptr_array_remove_index(profile->tallies, i);
	}
}

void mt_profile__merge(struct mt_profile *profile, const struct mt_profile *more)
{
	profile->overhead =
		(profile->overhead * profile->duration_s + more->overhead * more->duration_s) /
		(profile->duration_s + more->duration_s);
	profile->duration_s += more->duration_s;
	for (int count = 0; count < MT_NR_COUNTS; count++)
		profile->counts[count] = sum_of_counts(profile->counts[count], more->counts[count]);
	if (profile->cpus_covered != more->cpus_covered ||
	    profile->cpus_online != more->cpus_online)
		profile->cpus_covered = profile->cpus_online = MT_UNKNOWN;
	profile->partial |= more->partial;
	mt_for_each(char, note, more->notes)
		mt_profile__note(profile, "%s", note);
	merge_events(profile, more);
	merge_facts(profile, more);
	merge_tallies(profile, more);
}

void mt_profile__provide(struct mt_profile *profile, const struct mt_tally_spec *spec)
{
	struct mt_tally *named = spec->name ? mt_profile__tally(profile, spec->name) : NULL, *finer,
			*made;

	if ((spec->sources && !(spec->sources & 1U << profile->source)) ||
	    !mt_profile__has(profile, spec->needs) || mt_profile__get(profile, spec))
		return;
	finer = named && !(spec->dims & ~named->spec.dims) ? named :
		spec->required				   ? NULL :
				 mt_profile__tally_with(profile, spec->dims);
	/* An earlier release saved it with fewer dimensions. */
	if (!finer && named && !spec->exact &&
	    !(spec->dims & ~named->spec.dims & (MT_DIM(OP) | MT_DIM(LEVEL))))
		finer = named;
	if (finer) {
		made = mt_tally__new(spec);
		mt_tally__add(made, finer);
		g_ptr_array_add(profile->tallies, made);
	}
	g_ptr_array_remove(profile->tallies, named);
}
