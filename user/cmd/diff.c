// SPDX-License-Identifier: GPL-2.0
/* memtrace diff OLD NEW. */
#include <string.h>
#include "base/error.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/sink.h"
#include "profile/merge.h"
#include "view/causes/causes.h"
#include "view/diff/diff.h"
#include "view/timeline.h"

/* Of a history. */
#define SIDE_NS	      (300 * MT_NS_PER_S)
#define RUNS_A_SIDE   5U
#define SAMPLES_A_RUN 2000

struct comparison {
	const struct mt_options *options;
	struct mt_runs *runs;
	struct mt_needs needs, of_time;
	struct mt_profile *over_time; /* the timelines of all runs of both sides */
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int list_directory(const char *path, GPtrArray *paths)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GDir) directory = g_dir_open(path, 0, &error);
	const char *name;

	if (!directory)
		return mt_fail(MT_EXIT_FAILURE, "%s", error->message);
	while ((name = g_dir_read_name(directory)))
		if (*name != '.')
			g_ptr_array_add(paths, g_build_filename(path, name, NULL));
	g_ptr_array_sort(paths, compare_paths);
	return paths->len ? 0 :
			    mt_fail(MT_EXIT_FAILURE,
				    "%s is an empty directory; save the runs in it", path);
}

/* A side is a file, a directory of files, or several files with commas between them. */
static int list_runs(const char *operand, GPtrArray *paths)
{
	bool exists = g_file_test(operand, G_FILE_TEST_EXISTS);
	g_auto(GStrv) parts = g_strsplit(operand, ",", exists ? 1 : -1);

	if (g_file_test(operand, G_FILE_TEST_IS_DIR) && !mt_history__is_at(operand))
		return list_directory(operand, paths);
	for (char **part = parts; *part; part++)
		if (*(exists ? *part : g_strstrip(*part)))
			g_ptr_array_add(paths, g_strdup(*part));
	return paths->len ? 0 :
			    mt_fail(MT_EXIT_USAGE, "'%s' names no file; give OLD and NEW", operand);
}

/* A run that is given twice agrees with itself, and would pass for a benchmark without noise. */
static int refuse_repeat(GArray *origins, const struct mt_profile *profile, const char *path)
{
	if (mt_origins__repeat(origins, profile->origins))
		return mt_fail(MT_EXIT_USAGE,
			       "%s is the same run as another file of its side; give each run once",
			       path);
	mt_origins__add(origins, profile->origins);
	return 0;
}

static int add_run(struct comparison *comparison, enum mt_side side, const char *name,
		   const struct mt_profile *profile)
{
	int err = mt_runs__add(comparison->runs, side, name, profile);
	g_autoptr(MtProfile) steps = NULL;

	if (err || (comparison->over_time &&
		    mt_origins__repeat(comparison->over_time->origins, profile->origins)))
		return err;
	steps = mt_profile__project(profile, comparison->of_time.tallies);
	if (comparison->over_time)
		mt_profile__merge(comparison->over_time, steps);
	else
		comparison->over_time = g_steal_pointer(&steps);
	return 0;
}

static int read_files(struct comparison *comparison, enum mt_side side)
{
	const struct mt_options *options = comparison->options;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(struct mt_origin));
	int err = list_runs(options->operands->pdata[side], paths);

	if (!err && paths->len > MT_MAX_RUNS)
		err = mt_fail(MT_EXIT_USAGE, "a side has %u runs, and the limit is %d; give fewer",
			      paths->len, MT_MAX_RUNS);
	for (unsigned int i = 0; i < paths->len && !err; i++) {
		g_autoptr(MtProfile) profile = NULL;

		err = mt_inputs__read_one(options, paths->pdata[i], &comparison->needs, &profile) ?:
			      refuse_repeat(origins, profile, paths->pdata[i]);
		err = err ?: add_run(comparison, side, paths->pdata[i], profile);
	}
	return err;
}

/* As several runs if it has the samples, since a service varies from one minute to the next. */
static int read_steps(struct comparison *comparison, enum mt_side side, const GArray *steps)
{
	const struct mt_range *step = (const struct mt_range *)steps->data;
	const char *path = comparison->options->operands->pdata[0];
	g_autofree char *name =
		g_strdup_printf("%s %s --at", path, side == MT_OLD ? "before" : "after");
	struct mt_options of_part = *comparison->options;
	g_autoptr(MtProfile) whole = NULL;
	unsigned int count;
	int err;

	of_part.range = (struct mt_range){ step[0].since_ns, step[steps->len - 1].until_ns };
	err = mt_inputs__read_one(&of_part, path, &comparison->needs, &whole);
	if (err)
		return err;
	count = MIN(MIN(steps->len, RUNS_A_SIDE), whole->counts[MT_COUNT_COUNTED] / SAMPLES_A_RUN);
	if (count < 2 || comparison->options->operations[MT_OLD])
		return add_run(comparison, side, name, whole);
	for (unsigned int i = 0; i < count && !err; i++) {
		g_autoptr(MtProfile) part = NULL;

		of_part.range =
			(struct mt_range){ step[steps->len * i / count].since_ns,
					   step[steps->len * (i + 1) / count - 1].until_ns };
		err = mt_inputs__read_one(&of_part, path, &comparison->needs, &part) ?:
			      add_run(comparison, side, name, part);
	}
	return err;
}

static int read_history(struct comparison *comparison)
{
	g_autoptr(GArray) before = g_array_new(FALSE, FALSE, sizeof(struct mt_range)),
			  after = g_array_copy(before);
	const struct mt_options *options = comparison->options;
	const char *path = options->operands->pdata[0];
	__u64 at_ns = options->at_ns, since_ns = options->range.since_ns ?: at_ns - SIDE_NS,
	      until_ns = options->range.until_ns ?: at_ns + SIDE_NS;
	int err;

	if (!mt_history__is_at(path))
		return mt_fail(MT_EXIT_FAILURE,
			       "%s is no history; give the folder of serve --history", path);
	if (since_ns >= at_ns || until_ns <= at_ns)
		return mt_fail(MT_EXIT_USAGE, "--at must lie between --since and --until");
	err = mt_history__steps(path, (struct mt_range){ since_ns, at_ns }, before) ?:
		      mt_history__steps(path, (struct mt_range){ at_ns, until_ns }, after);
	if (err)
		return err;
	if (g_array_index(before, struct mt_range, before->len - 1).since_ns >=
	    g_array_index(after, struct mt_range, 0).since_ns)
		return mt_fail(MT_EXIT_UNDECIDED,
			       "cannot judge: one period of %s spans both sides of --at; widen "
			       "them with --since and --until",
			       path);
	return read_steps(comparison, MT_OLD, before) ?: read_steps(comparison, MT_NEW, after);
}

static int read_sides(struct comparison *comparison)
{
	if (comparison->options->at_ns)
		return read_history(comparison);
	return mt_inputs__refuse_range(comparison->options) ?:
		       read_files(comparison, MT_OLD)	    ?:
							      read_files(comparison, MT_NEW);
}

static int compare(struct comparison *comparison, const GArray *gates)
{
	const struct mt_options *options = comparison->options;
	g_autoptr(MtReport) report = NULL;
	g_auto(MtSink) sink = {};
	int status = mt_sink__open(&sink, options) ?: read_sides(comparison);

	if (status)
		return status;
	report = mt_diff__report(comparison->runs, &options->request);
	/* Neither side alone shows that a neighbour has made it slower. */
	report->profile = comparison->over_time;
	mt_causes__find(&mt_view_timeline, &options->request, report);
	report->profile = NULL;
	status = mt_gates__judge(gates, comparison->runs, report);
	return mt_sink__print(&sink, report) ?: status;
}

static int run_diff(const struct mt_options *options)
{
	g_autoptr(GArray) gates = g_array_new(FALSE, FALSE, sizeof(struct mt_gate));
	g_autoptr(MtRuns) runs = mt_runs__new(&options->request);
	struct comparison comparison = { options, runs };
	int err = 0;

	if (options->operands->len != (options->at_ns ? 1 : MT_NR_SIDES))
		return mt_fail(MT_EXIT_USAGE, "diff takes OLD and NEW, or a history and --at; give "
					      "several runs a side as "
					      "a directory, or as in a1,a2,a3 b1,b2,b3");
	for (unsigned int i = 0; options->gates && i < options->gates->len && !err; i++)
		err = mt_gates__parse(options->gates->pdata[i], gates);
	comparison.of_time = mt_options__needs(options);
	mt_causes__needs(&mt_view_timeline, &options->request, &comparison.of_time);
	comparison.needs = comparison.of_time;
	comparison.needs.tallies = g_array_copy(comparison.of_time.tallies);
	mt_runs__needs(&options->request, &comparison.needs);
	memcpy(runs->operations, options->operations, sizeof(runs->operations));
	err = err ?: compare(&comparison, gates);
	mt_profile__free(comparison.over_time);
	g_array_unref(comparison.of_time.tallies);
	g_array_unref(comparison.needs.tallies);
	return err;
}

const struct mt_command mt_command_diff = {
	.name = "diff",
	.operands = "OLD NEW",
	.purpose = "What changed between profiles or recordings, and how surely",
	.takes = MT_TAKES_GATES | MT_TAKES_RANGE | MT_TAKES_TARGET | MT_TAKES_TOP | MT_TAKES_OUTPUT,
	.run = run_diff,
};
