// SPDX-License-Identifier: GPL-2.0
/* Accounts for the samples of a recording that are in no row, and says what the file lacks. */
#include "base/error.h"
#include "base/text.h"
#include "perfdata/replay.h"
#include "perfdata/sample.h"

#define MISC_DROPPED_BY_FILTER (1 << 15) /* perf record --filter: unwanted, not lost */

static void add_saturating(__u64 *sum, __u64 amount)
{
	*sum = MIN(*sum + MIN(amount, 1ULL << 60), 1ULL << 60);
}

void mt_replay__count_loss(struct mt_replay *replay, const struct mt_record *record)
{
	struct mt_cursor body = record->body;
	struct mt_sample_id id = mt_header__take_sample_id(&replay->header, &body);

	if (record->type == PERF_RECORD_THROTTLE) {
		replay->throttled++;
		return;
	}
	/* Its own words come first, so a missing id at the end does not matter. */
	body = record->body;
	if (record->type == PERF_RECORD_LOST) {
		mt_cursor__u64(&body);
		add_saturating(&replay->lost_in_rings, mt_cursor__u64(&body));
	} else if (!(record->misc & MISC_DROPPED_BY_FILTER)) {
		bool by_perf = id.attr->perf.read_format & PERF_FORMAT_LOST && !id.time_ns;

		add_saturating(by_perf ? &replay->lost_by_events : &replay->lost_by_hardware,
			       mt_cursor__u64(&body));
	}
}

static void count_left_out(struct mt_replay *replay, struct mt_profile *profile)
{
	g_autofree char *unreadable = mt_text__count(replay->unreadable);
	g_autofree char *others = NULL;
	const char *example = NULL;
	__u64 filtered = 0;

	mt_for_each(struct mt_attr, attr, replay->header.attrs) {
		filtered += attr->filtered;
		if (attr->filtered && !example)
			example = attr->name;
	}
	profile->counts[MT_COUNT_SEEN] += filtered + replay->outside + replay->unreadable;
	profile->counts[MT_COUNT_FILTERED] += filtered + replay->outside;
	profile->counts[MT_COUNT_LOST] += replay->unreadable;
	mt_profile__count(profile, MT_COUNT_OTHER_EVENTS, filtered);
	others = mt_text__count(filtered);
	if (filtered)
		mt_profile__note(profile, "Samples of other events%s%.64s are filtered out: %s.",
				 example ? " such as " : "", example ?: "", others);
	if (replay->unreadable)
		mt_profile__note(profile,
				 "Samples that are damaged or of no known event count as lost: %s.",
				 unreadable);
}

static char *why_partial(const struct mt_replay *replay)
{
	const struct mt_header *header = &replay->header;
	g_autofree char *offset = mt_text__count(replay->ending_offset);

	if (header->unfinished)
		return g_strdup("perf record did not finish it, so its last samples and its "
				"description of the machine are missing");
	if (replay->ending == MT_ENDING_DAMAGED)
		return g_strdup_printf("it is damaged near byte %s, and the rest cannot be read",
				       offset);
	if (replay->ending == MT_ENDING_CUT)
		return g_strdup("it is cut off, and the samples after the cut are missing");
	if (header->lacks_features)
		return g_strdup(
			"it is cut off after its samples, in its description of the machine");
	return NULL;
}

static void note_lack_of_memory_data(const struct mt_replay *replay, struct mt_profile *profile)
{
	mt_gather__flush(replay->gather);
	if (mt_gather__saw_data_src(replay->gather) || profile->info.id == MT_SOURCE_SPE)
		return;
	mt_profile__note(
		profile,
		"No memory levels were recorded; perf mem record -a --all-cgroups records them.");
}

void mt_replay__finish_stats(struct mt_replay *replay)
{
	struct mt_profile *profile = mt_gather__profile(replay->gather);
	g_autofree char *why = why_partial(replay);

	if (replay->last_ns > replay->first_ns)
		profile->duration_s = (double)(replay->last_ns - replay->first_ns) / MT_NS_PER_S;
	mt_profile__count(profile, MT_COUNT_THROTTLED, replay->throttled);
	mt_profile__count(profile, MT_COUNT_LOST_BY_PERF,
			  replay->lost_by_hardware +
				  MAX(replay->lost_in_rings, replay->lost_by_events));
	if (why) {
		profile->partial = true;
		mt_profile__note(profile, "The recording is partial: %s.", why);
		mt_warn("%s is partial: %s", replay->header.name, why);
	}
	count_left_out(replay, profile);
	note_lack_of_memory_data(replay, profile);
}
