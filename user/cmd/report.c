// SPDX-License-Identifier: GPL-2.0
/* The main job: sample or read files, and print a view. */
#include <unistd.h>
#include "base/error.h"
#include "base/text.h"
#include "capture/cost.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/run.h"
#include "cmd/sink.h"
#include "names/helper.h"
#include "profile/merge.h"
#include "profile/room.h"
#include "profile/saved.h"

#define PROGRESS_NS (250 * MT_NS_PER_MS)
#define PUSH_NS	    (20 * MT_NS_PER_MS)
/* While the reader is further behind than this, the interval goes on. */
#define BACKLOG_MAX (1 << 20)
#define PATIENCE_NS (500 * MT_NS_PER_MS)

struct live {
	const struct mt_options *options;
	struct mt_run *run;
	struct mt_sink *sink;
	char *failure; /* of the first report that failed; none is printed after it */
	int err;
	__u64 told_ns; /* of the CPU time apart from sampling */
};

static int print_view(const struct mt_options *options, const struct mt_profile *profile,
		      struct mt_sink *sink)
{
	g_autoptr(MtReport) report = NULL;

	return mt_view__report(options->view, profile, &options->request, &report) ?:
		       mt_sink__print(sink, report);
}

static void keep_failure(struct live *live, ssize_t result)
{
	if (result >= 0 || live->err)
		return;
	live->err = result;
	live->failure = g_strdup(mt_error());
}

/* COMMAND must not suffer for it, so its run goes on. */
static bool has_failed(const struct live *live)
{
	return live->err && !live->options->workload;
}

static void show_progress(const struct mt_options *options, const struct mt_run *run)
{
	const struct mt_profile *so_far = mt_capture__peek(mt_run__capture(run));
	g_autofree char *samples = mt_text__count(so_far->counts[MT_COUNT_COUNTED]);
	g_autofree char *of =
		options->duration_ns ?
			g_strdup_printf(" of %g", (double)options->duration_ns / MT_NS_PER_S) :
			NULL;

	mt_progress("%s, %llu%s s, %s samples; Ctrl-C reports now",
		    mt_source_names[so_far->info.id],
		    (mt_now_ns() - mt_run__began_ns(run)) / MT_NS_PER_S, of ?: "", samples);
}

/* Returns whether the run goes on. */
static bool sample_until(struct live *live, __u64 report_ns)
{
	/* COMMAND has the terminal, and a line that rewrites itself would eat its output. */
	bool shows_progress = !live->options->workload && isatty(STDERR_FILENO);

	while (!has_failed(live)) {
		size_t backlog = mt_spool__backlog(live->sink->spool);
		__u64 until_ns = backlog > BACKLOG_MAX ? G_MAXUINT64 : report_ns;

		if (backlog || shows_progress)
			until_ns = MIN(until_ns, mt_now_ns() + (backlog ? PUSH_NS : PROGRESS_NS));
		if (mt_run__wait(live->run, until_ns, -1) == MT_WAKE_END)
			return false;
		keep_failure(live, mt_sink__push(live->sink, 0));
		if (until_ns == report_ns)
			return true;
		if (shows_progress && !backlog)
			show_progress(live->options, live->run);
	}
	return false;
}

/* Reports before the last are made while sampling, so the next one's overhead has their cost. */
static int add_report(struct live *live, struct mt_profile *profile)
{
	g_autoptr(MtReport) report = NULL;
	int err = mt_view__report(live->options->view, profile, &live->options->request, &report);
	__u64 apart_ns = mt_cost__apart_ns();

	profile->start_and_report_cpu_s = (double)(apart_ns - live->told_ns) / MT_NS_PER_S;
	live->told_ns = apart_ns;
	return err ?: mt_sink__add(live->sink, report);
}

static void sample_and_print(struct live *live)
{
	const struct mt_options *options = live->options;
	__u64 interval_ns = options->interval_ns, began_ns = mt_run__began_ns(live->run);
	g_autoptr(MtProfile) whole = NULL;

	for (bool goes_on = true, is_first = true; goes_on; is_first = false) {
		__u64 report_ns = G_MAXUINT64;
		g_autoptr(MtProfile) profile = NULL;

		if (interval_ns)
			report_ns = began_ns +
				    ((mt_now_ns() - began_ns) / interval_ns + 1) * interval_ns;
		goes_on = sample_until(live, report_ns);
		if (!goes_on)
			mt_helper__lower_priority();
		profile = mt_capture__take(mt_run__capture(live->run));
		if (!goes_on)
			mt_run__drop_capture(live->run);
		/* The first report has told those of the whole run. */
		if (!is_first)
			g_ptr_array_remove_range(profile->notes, 0, profile->nr_run_notes);
		if (!live->err)
			keep_failure(live, add_report(live, profile));
		if (options->save && whole)
			mt_profile__merge(whole, profile);
		else if (options->save)
			whole = g_steal_pointer(&profile);
		g_clear_pointer(&profile, mt_profile__free);
		if (whole)
			mt_room__fit(&(struct mt_room){}, whole->tallies, 0);
	}
	if (whole)
		whole->command_cpu_s = mt_run__command_cpu_s(live->run);
	/* Also if the report failed: the samples cannot be had again. */
	if (whole && mt_profile__save(whole, options->save)) {
		if (live->err)
			mt_warn("%s", mt_error());
		keep_failure(live, -MT_EXIT_FAILURE);
	}
}

/*
 * A single report waits for its reader, as any program's output does. A series, or a run that was
 * told to stop, does not wait for one that has stalled: another process delivers the rest.
 */
static void deliver_rest(struct live *live)
{
	struct mt_spool *spool = live->sink->spool;
	__u64 deadline_ns = mt_now_ns() + PATIENCE_NS;

	while (mt_spool__backlog(spool)) {
		ssize_t put = mt_sink__push(live->sink, PUSH_NS / MT_NS_PER_MS);

		keep_failure(live, put);
		if ((put || !live->options->interval_ns) && !mt_run__was_interrupted())
			deadline_ns = mt_now_ns() + PATIENCE_NS;
		/* The others would end with the first process of a container. */
		if (mt_now_ns() >= deadline_ns && getpid() != 1)
			mt_spool__detach(spool);
	}
}

static int report_live(const struct mt_options *options, const struct mt_needs *needs,
		       struct mt_sink *sink)
{
	struct live live = { options, .sink = sink };
	int err = mt_inputs__refuse_range(options) ?: mt_run__start(options, needs, &live.run),
	    status;

	if (err)
		return err;
	sample_and_print(&live);
	status = mt_run__finish(live.run);
	deliver_rest(&live);
	if (live.err)
		mt_warn("%s", live.failure);
	g_free(live.failure);
	return status ?: -live.err;
}

static int report_files(const struct mt_options *options, const struct mt_needs *needs,
			struct mt_sink *sink)
{
	g_autoptr(MtProfile) profile = NULL;

	return mt_options__refuse(options, MT_TAKES_SAMPLING & ~(MT_TAKES_TARGET | MT_TAKES_TYPE), "--input") ?:
		       mt_inputs__read(options, needs, &profile)		      ?:
		       (options->save ? mt_profile__save(profile, options->save) : 0) ?:
		       print_view(options, profile, sink);
}

static int run_report(const struct mt_options *given)
{
	struct mt_options own = *given, *options = &own;
	struct mt_needs needs = mt_options__needs(options);
	g_auto(MtSink) sink = {};
	int status;

	own.request.is_hurried = options->view == &mt_view_summary && options->inputs &&
				 mt_inputs__are_large(options);
	options->view->needs(&options->request, &needs);
	needs.addresses = mt_needs__rest_on_addresses(&needs);
	if (options->save)
		mt_inputs__needs_of_save(&options->request, &needs);
	status = (options->save ? mt_profile__check_path(options->save) : 0) ?:
			 mt_sink__open(&sink, options);
	if (!status)
		status = (options->inputs ? report_files : report_live)(options, &needs, &sink);
	g_array_unref(needs.tallies);
	return status;
}

const struct mt_command mt_command_report = {
	.takes = MT_TAKES_SAMPLING | MT_TAKES_BY | MT_TAKES_TOP | MT_TAKES_OUTPUT | MT_TAKES_INPUT |
		 MT_TAKES_RANGE | MT_TAKES_SAVE,
	.run = run_report,
};
