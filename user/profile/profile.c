// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include "profile/counter_levels.h"

const char *const mt_count_names[MT_NR_COUNTS] = {
	[MT_COUNT_SEEN] = "seen",
	[MT_COUNT_COUNTED] = "counted",
	[MT_COUNT_FILTERED] = "filtered",
	[MT_COUNT_LOST] = "lost",
	[MT_COUNT_FOLDED] = "folded",
	[MT_COUNT_THROTTLED] = "throttled",
	[MT_COUNT_SKIPPED] = "skipped",
	[MT_COUNT_LOST_BY_PERF] = "lost_by_perf",
	[MT_COUNT_TRUNCATED] = "truncated",
	[MT_COUNT_COLLISIONS] = "collisions",
	[MT_COUNT_OTHER_EVENTS] = "other_events",
	[MT_COUNT_OTHER_ACCESSES] = "other_accesses",
};

struct mt_profile *mt_profile__new(void)
{
	struct mt_profile *profile = g_new0(struct mt_profile, 1);

	profile->duration_s = profile->overhead = profile->start_and_report_cpu_s = NAN;
	profile->command_cpu_s = NAN;
	profile->cpus_covered = profile->cpus_online = MT_UNKNOWN;
	for (int count = MT_COUNT_THROTTLED; count < MT_NR_COUNTS; count++)
		profile->counts[count] = MT_UNKNOWN;
	profile->events = g_array_new(FALSE, FALSE, sizeof(struct mt_profile_event));
	profile->notes = g_ptr_array_new_with_free_func(g_free);
	profile->tallies = g_ptr_array_new_with_free_func((GDestroyNotify)mt_tally__free);
	profile->estimates = g_ptr_array_new_with_free_func((GDestroyNotify)mt_tally__free);
	profile->origins = g_array_new(FALSE, FALSE, sizeof(struct mt_origin));
	profile->facts = json_object();
	return profile;
}

struct mt_profile *mt_profile__new_like(const struct mt_profile *profile)
{
	struct mt_profile *empty = mt_profile__new();

	empty->info = profile->info;
	g_array_append_vals(empty->events, profile->events->data, profile->events->len);
	empty->line_size = profile->line_size;
	for (; empty->nr_run_notes < profile->nr_run_notes; empty->nr_run_notes++)
		g_ptr_array_add(empty->notes, g_strdup(profile->notes->pdata[empty->nr_run_notes]));
	json_object_update(empty->facts, profile->facts);
	return empty;
}

void mt_profile__free(struct mt_profile *profile)
{
	if (!profile)
		return;
	g_array_unref(profile->events);
	g_ptr_array_unref(profile->notes);
	g_ptr_array_unref(profile->tallies);
	g_ptr_array_unref(profile->estimates);
	g_array_unref(profile->origins);
	json_decref(profile->facts);
	g_free(profile);
}

static bool same_meaning(const struct mt_event *a, const struct mt_event *b)
{
	return !strcmp(a->name, b->name) && !strcmp(a->core_type, b->core_type) &&
	       a->source == b->source && a->op == b->op && a->ldlat == b->ldlat;
}

int mt_profile__add_event(struct mt_profile *profile, const struct mt_event *meaning)
{
	struct mt_profile_event event = { *meaning, NAN };
	GArray *events = profile->events;

	for (unsigned int i = 0; i < events->len; i++) {
		struct mt_event *known = &g_array_index(events, struct mt_profile_event, i).meaning;

		if (same_meaning(known, meaning)) {
			known->traits |= meaning->traits;
			return i;
		}
	}
	if (events->len == MT_MAX_EVENTS)
		return -1;
	g_array_append_val(events, event);
	return events->len - 1;
}

unsigned int mt_profile__traits(const struct mt_profile *profile)
{
	unsigned int traits = 0;

	for (unsigned int i = 0; i < profile->events->len; i++)
		traits |= mt_profile__event(profile, i)->traits;
	return traits;
}

const struct mt_event *mt_profile__event(const struct mt_profile *profile, unsigned int index)
{
	if (index >= profile->events->len)
		return NULL;
	return &g_array_index(profile->events, struct mt_profile_event, index).meaning;
}

void mt_profile__note(struct mt_profile *profile, const char *format, ...)
{
	va_list args;
	char *note;

	va_start(args, format);
	note = g_strdup_vprintf(format, args);
	va_end(args);
	if (g_ptr_array_find_with_equal_func(profile->notes, note, g_str_equal, NULL))
		g_free(note);
	else
		g_ptr_array_add(profile->notes, note);
}

void mt_profile__count(struct mt_profile *profile, enum mt_count count, __u64 amount)
{
	if (profile->counts[count] == MT_UNKNOWN)
		profile->counts[count] = 0;
	profile->counts[count] += amount;
}

static struct mt_tally *find(const GPtrArray *tallies, const struct mt_tally_spec *spec)
{
	mt_for_each(struct mt_tally, tally, tallies)
		if (mt_tally_spec__equal(&tally->spec, spec))
			return tally;
	return NULL;
}

struct mt_tally_spec mt_profile__observed_spec(const struct mt_profile *profile,
					       const struct mt_tally_spec *spec)
{
	struct mt_tally_spec observed = *(spec->from ?: spec);

	observed.needs |= spec->needs;
	/* Counters tell a level only by which of their events fired. */
	if (mt_profile__has(profile, MT_HAS_ESTIMATED_LEVELS) && !spec->gauge)
		observed.dims |= MT_DIM(EVENT);
	return observed;
}

struct mt_tally *mt_profile__observed(const struct mt_profile *profile,
				      const struct mt_tally_spec *spec)
{
	struct mt_tally_spec observed = mt_profile__observed_spec(profile, spec);

	return mt_profile__has(profile, observed.needs) ? find(profile->tallies, &observed) : NULL;
}

const struct mt_tally *mt_profile__get(const struct mt_profile *profile,
				       const struct mt_tally_spec *spec)
{
	const struct mt_tally *observed = mt_profile__observed(profile, spec);
	struct mt_tally *result = find(profile->estimates, spec);
	bool by_event = mt_profile__has(profile, MT_HAS_ESTIMATED_LEVELS) && !spec->gauge;

	if (!observed || !(spec->estimate || by_event))
		return observed;
	if (result)
		return result;
	result = mt_tally__new(spec);
	(spec->estimate ?: mt_counter_levels__estimate)(profile, observed, result);
	mt_for_each(struct mt_tally, saved, profile->tallies)
		if (saved->holds_estimates && !g_strcmp0(saved->spec.name, spec->name))
			mt_tally__add(result, saved);
	g_ptr_array_add(profile->estimates, result);
	return result;
}

unsigned int mt_profile__ldlat(const struct mt_profile *profile)
{
	unsigned int ldlat = 0;

	for (unsigned int i = 0; i < profile->events->len; i++)
		ldlat = MAX(ldlat, mt_profile__event(profile, i)->ldlat);
	return ldlat;
}

double mt_profile__least_running(const struct mt_profile *profile)
{
	const struct mt_profile_event *events = (struct mt_profile_event *)profile->events->data;
	double least = NAN;

	for (unsigned int i = 0; i < profile->events->len; i++)
		least = fmin(least, events[i].running_share);
	return least;
}
