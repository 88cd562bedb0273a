// SPDX-License-Identifier: GPL-2.0
/*
 * perf empties the CPUs' buffers in rounds, so the record that names a sample's task can come up to
 * a round later in the file. A second cursor therefore reads ahead for such records alone, and the
 * samples are accounted in the order of the file. None is sorted, and few are kept meanwhile.
 */
#include <sys/stat.h>
#include "base/error.h"
#include "base/text.h"
#include "names/tasks.h"
#include "perfdata/deferred.h"
#include "perfdata/files.h"
#include "perfdata/perfdata.h"
#include "perfdata/spe.h"

#define PROGRESS_NS (250 * MT_NS_PER_MS)
/* perf's promise about rounds fails by a little now and then. */
#define LATENESS_NS MT_NS_PER_S

static void show_progress(struct mt_replay *replay, const struct mt_records *records)
{
	const struct mt_input *input = records->input;
	g_autofree char *done = NULL, *all = NULL;
	__u64 now = mt_now_ns();

	if (now < replay->progress_ns)
		return;
	replay->progress_ns = now + PROGRESS_NS;
	done = mt_text__bytes(mt_records__offset(records));
	all = mt_text__bytes(input->size);
	if (input->pipe >= 0)
		mt_progress("reading: %s", done);
	else
		mt_progress("reading: %s of %s", done, all);
}

static void skip_samples(struct mt_records *records)
{
	struct mt_window window = *records->window;
	struct mt_record record;

	if (records->big_endian)
		while (mt_window__sample(&window, true, &record))
			;
	else
		while (mt_window__sample(&window, false, &record))
			;
	records->window->at = window.at;
}

static void read_round_ahead(struct mt_replay *replay, struct mt_records *ahead)
{
	struct mt_record record;

	while (replay->timed && !replay->sideband.failure && mt_records__next(ahead, &record) &&
	       record.type != MT_RECORD_FINISHED_ROUND) {
		if (mt_sideband__wants(&replay->sideband, record.type))
			mt_sideband__add(&replay->sideband, &record, 0);
		skip_samples(ahead);
		show_progress(replay, ahead);
	}
}

static void take_record(struct mt_replay *replay, struct mt_records *records,
			const struct mt_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		mt_replay__feed(replay, record, records->window);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
		mt_replay__count_loss(replay, record);
		break;
	default:
		if (!replay->timed && mt_sideband__wants(&replay->sideband, record->type))
			mt_sideband__add(&replay->sideband, record, ++replay->clock_ns);
		if (replay->spe && !records->failure)
			records->failure = mt_spe_replay__record(replay->spe, records, record);
	}
}

/* Files that changed after this time are not those that were recorded. */
static __u64 written_ns(const struct mt_input *input)
{
	struct stat about = {};

	fstat(input->fd, &about);
	return about.st_mtim.tv_sec * MT_NS_PER_S + about.st_mtim.tv_nsec;
}

static bool has_failed(const struct mt_replay *replay)
{
	return replay->failure || replay->sideband.failure;
}

static void note_ending(struct mt_replay *replay, const struct mt_records *records)
{
	if (records->ending <= replay->ending)
		return;
	replay->ending = records->ending;
	replay->ending_offset = mt_records__offset(records);
}

static int play_rounds(void *context, struct mt_records *records)
{
	struct mt_replay *replay = context;
	const struct mt_header *header = &replay->header;
	struct mt_input *input = records->input;
	g_auto(MtRecords) ahead = {};
	struct mt_record record;
	__u64 earliest_ns = 0; /* no sample after this round is earlier */

	mt_records__init(&ahead, input, header->start, header->limit, header->big_endian);
	ahead.follower = records;
	read_round_ahead(replay, &ahead);
	read_round_ahead(replay, &ahead);
	while (!ahead.failure && !records->failure && !has_failed(replay) &&
	       mt_records__next(records, &record)) {
		take_record(replay, records, &record);
		show_progress(replay, records);
		if (!replay->rereads)
			mt_input__release(input, MIN(mt_records__offset(records), input->size));
		if (record.type != MT_RECORD_FINISHED_ROUND)
			continue;
		/* AUX data can be of any age, because it waits until its buffer fills. */
		if (earliest_ns > LATENESS_NS && !replay->spe)
			mt_sideband__forget(&replay->sideband, earliest_ns - LATENESS_NS);
		earliest_ns = replay->last_ns;
		read_round_ahead(replay, &ahead);
	}
	note_ending(replay, records);
	return ahead.failure;
}

static int read_file_ahead(void *context, struct mt_records *records)
{
	struct mt_replay *replay = context;

	while (replay->timed && !records->ending && !has_failed(replay))
		read_round_ahead(replay, records);
	return replay->sideband.failure;
}

static int play_file(void *context, struct mt_records *records)
{
	struct mt_replay *replay = context;
	struct mt_record record;

	while (!records->failure && !has_failed(replay) && mt_records__next(records, &record)) {
		take_record(replay, records, &record);
		show_progress(replay, records);
	}
	note_ending(replay, records);
	return replay->failure ?: replay->sideband.failure;
}

static int play(struct mt_replay *replay, struct mt_input *input)
{
	const struct mt_header *header = &replay->header;
	int err;

	replay->input = input;
	mt_tasks__recorded_by(mt_gather__tasks(replay->gather), written_ns(input));
	/* Each of several files spans the whole run, so together they are one long round. */
	if (header->nr_more_files)
		err = mt_header__read_files(header, input, read_file_ahead, replay) ?:
			      mt_header__read_files(header, input, play_file, replay);
	else
		err = mt_header__read_files(header, input, play_rounds, replay);
	mt_sideband__advance(&replay->sideband, ~0ULL);
	mt_progress_clear();
	if (err || has_failed(replay))
		return -MT_EXIT_FAILURE;
	if (replay->spe)
		mt_spe_replay__finish(replay->spe);
	mt_replay__finish_stats(replay);
	return 0;
}

static void survey_events(struct mt_replay *replay, struct mt_profile *profile)
{
	const GPtrArray *attrs = replay->header.attrs;
	const struct mt_attr *first = attrs->pdata[0];
	bool has_cgroups = false;

	replay->id_offset = attrs->len > 1 ? first->offsets[MT_WORD_ID] : -1;
	replay->timed = true;
	mt_for_each(struct mt_attr, attr, attrs) {
		replay->timed &= attr->perf.sample_id_all && attr->offsets[MT_WORD_TIME] >= 0;
		replay->rereads |= mt_attr__defers_chains(attr);
		has_cgroups |= attr->event >= 0 && attr->offsets[MT_WORD_CGROUP] >= 0;
	}
	if (!has_cgroups || profile->info.id == MT_SOURCE_SPE)
		profile->info.has &= ~MT_HAS_CGROUP;
}

static int begin(struct mt_replay *replay, const struct mt_needs *needs,
		 const struct mt_selection *selection)
{
	g_autoptr(MtProfile) profile = mt_profile__new();
	int err = mt_header__interpret(&replay->header, needs->mode, profile);
	struct mt_filter *filter;

	if (err)
		return err;
	profile->cpus_online = replay->header.cpus_online;
	json_object_update(profile->facts, replay->header.facts);
	g_array_append_val(profile->origins, replay->header.origin);
	survey_events(replay, profile);
	err = mt_filter__new(selection, &replay->header, mt_profile__has(profile, MT_HAS_CGROUP),
			     &filter);
	if (err)
		return err;
	if (profile->info.id == MT_SOURCE_SPE)
		replay->spe = mt_spe_replay__new(replay);
	replay->gather = mt_gather__new(g_steal_pointer(&profile), needs, false);
	replay->pending = mt_gather__pending(replay->gather);
	replay->fields =
		mt_gather__fields(replay->gather) | (filter ? MT_FIELD_PID | MT_FIELD_CPU : 0);
	replay->first_ns = ~0ULL;
	replay->clock_ns = 1;
	replay->progress_ns = mt_now_ns() + PROGRESS_NS;
	mt_sideband__init(&replay->sideband, &replay->header, replay->gather, filter);
	return 0;
}

int mt_perfdata__read(struct mt_input *input, const struct mt_needs *needs,
		      const struct mt_selection *selection, struct mt_profile **profile)
{
	g_autofree struct mt_replay *replay = g_new0(struct mt_replay, 1);
	int err = mt_header__read(&replay->header, input) ?:
			  mt_input__checksum(input, &replay->header.origin.run);

	err = err ?: begin(replay, needs, selection);
	if (!err) {
		err = play(replay, input)	      ?:
			      replay->sideband.filter ? mt_filter__check(replay->sideband.filter) :
							0;
		mt_sideband__clear(&replay->sideband);
	}
	if (!err)
		*profile = mt_gather__take(replay->gather);
	mt_deferred__free(replay->deferred);
	mt_spe_replay__free(replay->spe);
	mt_gather__free(replay->gather);
	mt_header__clear(&replay->header);
	return err;
}
