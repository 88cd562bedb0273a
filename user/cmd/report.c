// SPDX-License-Identifier: GPL-2.0
/* The main job: sample or read files, and print a view. */
#include "base/error.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/run.h"
#include "cmd/sink.h"
#include "profile/merge.h"
#include "profile/saved.h"

#define PROGRESS_NS (250 * MT_NS_PER_MS)

static int print_view(const struct mt_options *options, const struct mt_profile *profile,
		      struct mt_sink *sink)
{
	g_autoptr(MtReport) report = NULL;

	return mt_view__report(options->view, profile, &options->request, &report) ?:
		       mt_sink__print(sink, report);
}

static void show_progress(const struct mt_options *options, const struct mt_run *run)
{
	const struct mt_profile *so_far = mt_capture__peek(mt_run__capture(run));
	g_autofree char *samples = mt_text__count(so_far->counts[MT_COUNT_COUNTED]);
	g_autofree char *of =
		options->duration_ns ?
			g_strdup_printf(" of %g", (double)options->duration_ns / MT_NS_PER_S) :
			NULL;

	mt_progress("%s, %llu%s s, %s samples; Ctrl-C reports now", mt_source_names[so_far->source],
		    (mt_now_ns() - mt_run__began_ns(run)) / MT_NS_PER_S, of ?: "", samples);
}

/* Returns whether the run goes on. */
static bool sample_until(const struct mt_options *options, struct mt_run *run, __u64 report_ns)
{
	/* COMMAND has the terminal, and a line that rewrites itself would eat its output. */
	bool shows_progress = !options->workload;

	for (__u64 now_ns = mt_now_ns();; now_ns = mt_now_ns()) {
		__u64 until_ns = shows_progress ? MIN(report_ns, now_ns + PROGRESS_NS) : report_ns;

		if (mt_run__wait(run, until_ns, -1) == MT_WAKE_END)
			return false;
		if (until_ns == report_ns)
			return true;
		show_progress(options, run);
	}
}

static int sample_and_print(const struct mt_options *options, struct mt_run *run,
			    struct mt_sink *sink)
{
	__u64 interval_ns = options->interval_ns, began_ns = mt_run__began_ns(run);
	g_autoptr(MtProfile) whole = NULL;
	bool goes_on = true;
	int err = 0;

	while (goes_on && !err) {
		__u64 report_ns = G_MAXUINT64;
		g_autoptr(MtProfile) profile = NULL;

		if (interval_ns)
			report_ns = began_ns +
				    ((mt_now_ns() - began_ns) / interval_ns + 1) * interval_ns;
		goes_on = sample_until(options, run, report_ns);
		profile = mt_capture__take(mt_run__capture(run));
		if (!goes_on)
			mt_run__drop_capture(run);
		err = print_view(options, profile, sink);
		if (options->save && whole)
			mt_profile__merge(whole, profile);
		else if (options->save)
			whole = g_steal_pointer(&profile);
	}
	/* Also if the report failed: the samples cannot be had again. */
	return (whole ? mt_profile__save(whole, options->save) : 0) ?: err;
}

static int report_live(const struct mt_options *options, const struct mt_needs *needs,
		       struct mt_sink *sink)
{
	struct mt_run *run;
	int err = mt_run__start(options, needs, &run), status;

	if (err)
		return err;
	err = sample_and_print(options, run, sink);
	status = mt_run__finish(run);
	return err ?: status;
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

static int run_report(const struct mt_options *options)
{
	struct mt_needs needs = mt_options__needs(options);
	g_auto(MtSink) sink = {};
	int status;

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
	.takes = MT_TAKES_SAMPLING | MT_TAKES_BY | MT_TAKES_TOP | MT_TAKES_OUTPUT | MT_TAKES_FILES,
	.run = run_report,
};
