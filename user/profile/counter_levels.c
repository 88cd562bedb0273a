// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "arch/counters.h"
#include "profile/counter_levels.h"

void mt_counter_levels__scale(const struct mt_profile *profile, struct mt_tally *by_event)
{
	for (unsigned int i = 0; i < profile->events->len; i++) {
		const struct mt_profile_event *event = mt_profile__event_at(profile, i);

		mt_for_each_row(row, by_event) {
			if (!(event->running_share > 0) ||
			    g_strcmp0(mt_row__text(row, MT_DIM_EVENT), event->meaning.name) != 0)
				continue;
			row->cell.events = llround((double)row->cell.events / event->running_share);
			row->cell.period_squares /= pow(event->running_share, 2);
			for (unsigned int j = 0; row->cell.latency && j < row->cell.latency->count;
			     j++) {
				struct mt_bucket *bucket = &row->cell.latency->buckets[j];

				*bucket = (struct mt_bucket){
					llround((double)bucket->events / event->running_share),
					bucket->cycles / event->running_share
				};
			}
		}
	}
}

/* Returns the levels that had a counter running on that type of core. */
static __u32 add_up(const struct mt_profile *profile, const char *core_type,
		    const GPtrArray *members, struct mt_estimate *seen)
{
	__u32 counted = 0;

	for (unsigned int i = 0; i < profile->events->len; i++) {
		const struct mt_profile_event *event = mt_profile__event_at(profile, i);
		struct mt_estimate *sum = &seen[event->meaning.level];

		if (!(event->running_share > 0) || strcmp(event->meaning.core_type, core_type) != 0)
			continue;
		counted |= MT_LEVEL_BIT(event->meaning.level);
		mt_for_each(struct mt_row, row, members) {
			if (g_strcmp0(mt_row__text(row, MT_DIM_EVENT), event->meaning.name) != 0)
				continue;
			sum->events += row->cell.events;
			sum->variance += row->cell.period_squares;
		}
	}
	return counted;
}

static void add_core_type(const struct mt_profile *profile, const char *core_type,
			  const GPtrArray *members, struct mt_estimate *total)
{
	struct mt_estimate seen[MT_NR_LEVELS] = { 0 }, served[MT_NR_LEVELS];
	__u32 counted = add_up(profile, core_type, members, seen);
	/* Misses with no sample of all accesses beside them would read as a miss rate of 100%. */
	bool knows_mix = mt_counters__suffice(counted) && seen[MT_COUNTS_ALL].events > 0;

	mt_counters__mix(counted, seen, served);
	for (enum mt_level level = 0; level < MT_NR_LEVELS; level++) {
		struct mt_estimate *sum = &total[knows_mix ? level : MT_LEVEL_UNKNOWN];

		sum->events += served[level].events;
		sum->variance += served[level].variance;
	}
}

static bool is_first_of_its_core_type(const struct mt_profile *profile, unsigned int index)
{
	for (unsigned int i = 0; i < index; i++)
		if (strcmp(mt_profile__event_at(profile, i)->meaning.core_type,
			   mt_profile__event_at(profile, index)->meaning.core_type) == 0)
			return false;
	return true;
}

static void estimate_group(const struct mt_profile *profile, const struct mt_row *group,
			   const GPtrArray *members, struct mt_tally *result)
{
	struct mt_estimate served[MT_NR_LEVELS] = { 0 };
	enum mt_level busiest = MT_LEVEL_UNKNOWN;
	union mt_label labels[MT_NR_DIMS];
	__u64 samples = 0;

	mt_row__labels(group, labels);
	/* Version 1 saved the estimates themselves. */
	mt_for_each(struct mt_row, row, members)
		if (mt_row__number(row, MT_DIM_EVENT) == MT_UNKNOWN)
			mt_cell__add(mt_tally__cell(result, labels), &row->cell);
		else
			samples += row->cell.samples;
	for (unsigned int i = 0; i < profile->events->len; i++)
		if (is_first_of_its_core_type(profile, i))
			add_core_type(profile, mt_profile__event_at(profile, i)->meaning.core_type,
				      members, served);
	for (enum mt_level level = 0; level < MT_NR_LEVELS; level++)
		if (served[level].events > served[busiest].events)
			busiest = level;
	for (enum mt_level level = 0; level < MT_NR_LEVELS; level++) {
		struct mt_cell cell = {
			.samples = level == busiest ? samples : 0,
			.events = llround(served[level].events),
			.period_squares = served[level].variance,
		};

		labels[MT_DIM_LEVEL].number = level;
		if (cell.events || cell.samples)
			mt_cell__add(mt_tally__cell(result, labels), &cell);
	}
}

/*
 * An overflow comes some instructions deferred, each event's at other ones, so a difference means
 * something for a function but not for its parts.
 */
static __u64 blurred_dims(__u64 dims)
{
	if (!(dims & (MT_DIM(SYM) | MT_DIM(STACK))))
		return 0;
	return MT_DIM(INLINED) | MT_DIM(SRCLINE) | MT_DIM(OFFSET) | MT_DIM(INSN);
}

void mt_counter_levels__estimate(const struct mt_profile *profile, const struct mt_tally *by_event,
				 struct mt_tally *result)
{
	__u64 dims = by_event->spec.dims, blurred = blurred_dims(dims);
	g_autoptr(MtTally) groups = mt_tally__group(by_event, dims & ~(MT_DIM(EVENT) | blurred));
	g_autoptr(GHashTable) members = mt_tally__members(by_event, groups);

	if (by_event->spec.required & blurred)
		return;
	mt_for_each_row(group, groups)
		estimate_group(profile, group, g_hash_table_lookup(members, group), result);
}
