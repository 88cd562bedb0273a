// SPDX-License-Identifier: GPL-2.0
/* memtrace diff OLD NEW. */
#include <string.h>
#include "base/error.h"
#include "cmd/command.h"
#include "cmd/inputs.h"
#include "cmd/sink.h"
#include "view/diff/diff.h"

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

	if (g_file_test(operand, G_FILE_TEST_IS_DIR))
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

static int read_side(const struct mt_options *options, enum mt_side side, struct mt_runs *runs)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(struct mt_origin));
	const char *operand = options->operands->pdata[side];
	struct mt_needs needs = mt_options__needs(options);
	int err = list_runs(operand, paths);

	if (!err && paths->len > MT_MAX_RUNS)
		err = mt_fail(MT_EXIT_USAGE, "a side has %u runs, and the limit is %d; give fewer",
			      paths->len, MT_MAX_RUNS);
	mt_runs__needs(&needs);
	for (unsigned int i = 0; i < paths->len && !err; i++) {
		g_autoptr(MtProfile) profile = NULL;

		err = mt_inputs__read_one(options, paths->pdata[i], &needs, &profile) ?:
			      refuse_repeat(origins, profile, paths->pdata[i]);
		err = err ?: mt_runs__add(runs, side, paths->pdata[i], profile);
	}
	g_array_unref(needs.tallies);
	return err;
}

static int run_diff(const struct mt_options *options)
{
	g_autoptr(GArray) gates = g_array_new(FALSE, FALSE, sizeof(struct mt_gate));
	g_autoptr(MtRuns) runs = mt_runs__new();
	g_autoptr(MtReport) report = NULL;
	g_auto(MtSink) sink = {};
	int err = 0, status;

	if (options->operands->len != MT_NR_SIDES)
		return mt_fail(MT_EXIT_USAGE, "diff takes OLD and NEW; give several runs a side as "
					      "a directory, or as in a1,a2,a3 b1,b2,b3");
	for (unsigned int i = 0; options->gates && i < options->gates->len && !err; i++)
		err = mt_gates__parse(options->gates->pdata[i], gates);
	err = err				       ?:
		      mt_sink__open(&sink, options)    ?:
		      read_side(options, MT_OLD, runs) ?:
							 read_side(options, MT_NEW, runs);
	if (err)
		return err;
	report = mt_diff__report(runs, &options->request);
	status = mt_gates__judge(gates, runs, report);
	return mt_sink__print(&sink, report) ?: status;
}

const struct mt_command mt_command_diff = {
	.name = "diff",
	.operands = "OLD NEW",
	.purpose = "What changed between profiles or recordings, and how surely",
	.takes = MT_TAKES_GATES | MT_TAKES_TARGET | MT_TAKES_TOP | MT_TAKES_OUTPUT,
	.run = run_diff,
};
