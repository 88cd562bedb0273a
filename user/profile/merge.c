// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "profile/host.h"
#include "profile/merge.h"

#define MAX_NOTES	256
#define MAX_NOTES_ALIKE 3
#define NOTE_OPENING	24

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

static const char *ops_of(const struct mt_profile *profile)
{
	if (profile->info.ops == 1U << MT_OP_LOAD)
		return "loads";
	return profile->info.ops == 1U << MT_OP_STORE ? "stores" : "loads and stores";
}

char *mt_profile__mismatch(const struct mt_profile *one, const struct mt_profile *other)
{
	const char *event = event_missing_from(one, other) ?: event_missing_from(other, one);
	unsigned int traits = mt_profile__traits(one) ^ mt_profile__traits(other);

	if (one->info.id != other->info.id)
		return g_strdup_printf("their sources are %s and %s", mt_source_names[one->info.id],
				       mt_source_names[other->info.id]);
	if (strcmp(ops_of(one), ops_of(other)) != 0)
		return g_strdup_printf("one is of %s and the other of %s (--type)", ops_of(one),
				       ops_of(other));
	if (event)
		return g_strdup_printf("only one has the event %s", event);
	if (can_see_loads(one) && can_see_loads(other) &&
	    mt_profile__ldlat(one) != mt_profile__ldlat(other))
		return g_strdup_printf("their load latency thresholds (ldlat) are %u and %u cycles",
				       mt_profile__ldlat(one), mt_profile__ldlat(other));
	if (traits & MT_TRAIT_L3_MISSES_ONLY)
		return g_strdup("only one is limited to L3 misses (l3missonly)");
	if (traits & MT_TRAIT_FILTERED)
		return g_strdup("only one is limited by SPE's filters");
	if (traits & (MT_TRAIT_USER_ONLY | MT_TRAIT_KERNEL_ONLY))
		return g_strdup("they are not of the same modes (-U, -K)");
	if (traits & MT_TRAIT_COUNTS_CYCLES)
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

/* Each period may have the same note with other numbers and names, and a few of those will do. */
static void merge_notes(struct mt_profile *profile, const struct mt_profile *more)
{
	mt_for_each(char, note, more->notes) {
		unsigned int alike = 0;

		mt_for_each(char, told, profile->notes)
			alike += !strncmp(note, told,
					  CLAMP(strcspn(note, "0123456789"), 1, NOTE_OPENING));
		if (alike < MAX_NOTES_ALIKE && profile->notes->len < MAX_NOTES)
			mt_profile__note(profile, "%s", note);
	}
}

static bool has_tally(const struct mt_profile *profile, const struct mt_tally_spec *spec)
{
	mt_for_each(struct mt_tally, tally, profile->tallies)
		if (mt_tally_spec__equal(&tally->spec, spec))
			return true;
	return false;
}

static bool is_namesake(const struct mt_tally *tally, const struct mt_tally_spec *spec)
{
	return spec->name && !g_strcmp0(tally->spec.name, spec->name);
}

/* The least folded tally that has the samples of @spec, and its dimensions but the @spared. */
static const struct mt_tally *finer_than(const struct mt_profile *profile,
					 const struct mt_tally_spec *spec, __u64 spared)
{
	const struct mt_tally *best = NULL;
	__u64 least_folded = 0;

	mt_for_each(struct mt_tally, tally, profile->tallies) {
		__u64 folded;

		if ((spec->dims & ~spared & ~tally->spec.dims) ||
		    !(is_namesake(tally, spec) ||
		      !(spared || spec->required || tally->spec.required)))
			continue;
		if (mt_tally_spec__equal(&tally->spec, spec))
			return tally;
		/* Its namesake was gathered for it, and folds the labels that it can spare. */
		folded = is_namesake(tally, spec) ? 0 : 1 + mt_tally__folded(tally, spec->dims);
		if (!best || folded < least_folded) {
			best = tally;
			least_folded = folded;
		}
	}
	return best;
}

static struct mt_tally *made_from(const struct mt_tally *finer, const struct mt_tally_spec *spec)
{
	struct mt_tally *tally = mt_tally__new(spec);

	tally->holds_estimates = finer->holds_estimates;
	mt_tally__add(tally, finer);
	return tally;
}

void mt_profile__conform(struct mt_profile *profile, const struct mt_tally_spec *spec)
{
	__u64 read = mt_profile__observed_spec(profile, spec).dims | MT_DIM(CGROUP);

	for (unsigned int i = 0; i < profile->tallies->len && !spec->from; i++) {
		struct mt_tally *tally = profile->tallies->pdata[i];
		struct mt_tally_spec fewer = tally->spec;

		fewer.dims &= read;
		if (!is_namesake(tally, spec) || fewer.dims == tally->spec.dims)
			continue;
		profile->tallies->pdata[i] = made_from(tally, &fewer);
		mt_tally__free(tally);
	}
}

/* An earlier release may have saved it with fewer dimensions, which are then unknown. */
static const struct mt_tally *source_of(const struct mt_profile *profile,
					const struct mt_tally_spec *observed)
{
	if (!mt_profile__has(profile, observed->needs))
		return NULL;
	return finer_than(profile, observed, 0) ?:
		       finer_than(profile, observed, ~(MT_DIM(OP) | MT_DIM(LEVEL)));
}

void mt_profile__provide(struct mt_profile *profile, const struct mt_tally_spec *spec)
{
	struct mt_tally_spec observed = mt_profile__observed_spec(profile, spec);
	const struct mt_tally *source = source_of(profile, &observed);

	if (source && !mt_tally_spec__equal(&source->spec, &observed))
		g_ptr_array_add(profile->tallies, made_from(source, &observed));
}

struct mt_profile *mt_profile__project(const struct mt_profile *profile, const GArray *specs)
{
	struct mt_profile *copy = mt_profile__new_like(profile);

	copy->duration_s = profile->duration_s;
	copy->overhead = profile->overhead;
	copy->command_cpu_s = profile->command_cpu_s;
	copy->start_and_report_cpu_s = profile->start_and_report_cpu_s;
	copy->cpus_covered = profile->cpus_covered;
	copy->cpus_online = profile->cpus_online;
	merge_notes(copy, profile);
	memcpy(copy->counts, profile->counts, sizeof(copy->counts));
	mt_origins__add(copy->origins, profile->origins);
	for (unsigned int i = 0; i < specs->len; i++) {
		struct mt_tally_spec observed = mt_profile__observed_spec(
			profile, &g_array_index(specs, struct mt_tally_spec, i));
		const struct mt_tally *source = source_of(profile, &observed);

		if (source && !has_tally(copy, &observed))
			g_ptr_array_add(copy->tallies, made_from(source, &observed));
	}
	return copy;
}

void mt_profile__keep_only(struct mt_profile *profile, const GArray *specs)
{
	g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < specs->len; i++) {
		struct mt_tally_spec observed = mt_profile__observed_spec(
			profile, &g_array_index(specs, struct mt_tally_spec, i));

		g_hash_table_add(needed, (void *)source_of(profile, &observed));
	}
	for (unsigned int i = profile->tallies->len; i--;)
		if (!g_hash_table_contains(needed, profile->tallies->pdata[i]))
			g_ptr_array_remove_index(profile->tallies, i);
}

const struct mt_tally *mt_profile__lacks(const struct mt_profile *profile,
					 const struct mt_profile *other)
{
	mt_for_each(struct mt_tally, tally, other->tallies)
		if (!tally->holds_estimates && !finer_than(profile, &tally->spec, 0))
			return tally;
	return NULL;
}

static void merge_tallies(struct mt_profile *profile, const struct mt_profile *more)
{
	const struct mt_tally no_estimates = { .rows = &(GPtrArray){}, .holds_estimates = true };
	g_autoptr(GPtrArray) gained = g_ptr_array_new();
	const struct mt_tally *other;

	/* These first, while the profile's own tallies hold only its own samples. */
	mt_for_each(struct mt_tally, tally, more->tallies) {
		if (has_tally(profile, &tally->spec))
			continue;
		other = finer_than(profile, &tally->spec, 0) ?:
				tally->holds_estimates	     ? &no_estimates :
							       NULL;
		if (other)
			g_ptr_array_add(gained, made_from(other, &tally->spec));
	}
	g_ptr_array_extend(profile->tallies, gained, NULL, NULL);
	for (unsigned int i = profile->tallies->len; i--;) {
		struct mt_tally *tally = profile->tallies->pdata[i];

		other = finer_than(more, &tally->spec, 0);
		if (other)
			mt_tally__add(tally, other);
		else if (!tally->holds_estimates)
			g_ptr_array_remove_index(profile->tallies, i);
	}
	g_ptr_array_set_size(profile->estimates, 0);
}

/* Returns for how many seconds the runs of the two went on at once. */
static double merge_origins(struct mt_profile *profile, const struct mt_profile *more)
{
	__u64 apart_ns =
		mt_origins__covered_ns(profile->origins) + mt_origins__covered_ns(more->origins);
	const struct mt_origin *origins;

	mt_origins__add(profile->origins, more->origins);
	origins = (const struct mt_origin *)profile->origins->data;
	/* The periods of one run never overlap, whatever the clock did. */
	for (unsigned int i = 1; i < profile->origins->len; i++)
		if (origins[i].run != origins[0].run)
			return (double)(apart_ns -
					MIN(apart_ns, mt_origins__covered_ns(profile->origins))) /
			       MT_NS_PER_S;
	return 0;
}

void mt_profile__merge(struct mt_profile *profile, const struct mt_profile *more)
{
	double overlap_s = merge_origins(profile, more);

	if (overlap_s > 0.01 && mt_origins__whole(profile->origins).host)
		mt_profile__note(profile,
				 "Some of the merged runs sampled this host at the same time. "
				 "What two of them saw counts twice.");
	if ((profile->info.has ^ more->info.has) & MT_HAS_CGROUP)
		mt_profile__note(
			profile,
			"Some of the merged runs have no cgroups; their samples go by command.");
	profile->info.has = (profile->info.has & more->info.has) |
			    ((profile->info.has | more->info.has) & MT_HAS_CGROUP);
	profile->command_cpu_s += more->command_cpu_s;
	profile->start_and_report_cpu_s += more->start_and_report_cpu_s;
	profile->overhead =
		(profile->overhead * profile->duration_s + more->overhead * more->duration_s) /
		(profile->duration_s + more->duration_s);
	profile->duration_s += more->duration_s - overlap_s;
	for (int count = 0; count < MT_NR_COUNTS; count++)
		profile->counts[count] = sum_of_counts(profile->counts[count], more->counts[count]);
	if (profile->cpus_covered != more->cpus_covered ||
	    profile->cpus_online != more->cpus_online)
		profile->cpus_covered = profile->cpus_online = MT_UNKNOWN;
	if (profile->line_size != more->line_size)
		profile->line_size = 0;
	profile->partial |= more->partial;
	profile->abridged |= more->abridged;
	merge_notes(profile, more);
	merge_events(profile, more);
	mt_host__merge(profile, more);
	merge_tallies(profile, more);
}
