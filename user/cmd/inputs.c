// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "cmd/inputs.h"
#include "names/selection.h"
#include "perfdata/perfdata.h"
#include "profile/merge.h"
#include "profile/narrow.h"
#include "profile/saved.h"
#include "view/summary.h"

#define USUAL_ROWS  20000
#define LARGE_BYTES (64 << 20)

/* Each goes with the keys of the cgroup and of the access. */
static const struct {
	const char *name;
	__u64 dims;
} usual_keys[] = {
	{ "by-task", MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(TID) },
	{ "by-cpu", MT_DIM(CPU) | MT_DIM(CORE_TYPE) | MT_DIM(NODE) | MT_DIM(EVENT) },
	{ "by-function", MT_DIM(DSO) | MT_DIM(SYM) },
	{ "by-code", MT_DIM(COMM) | MT_DIM(DSO) | MT_DIM(SYM) | MT_DIM(SRCLINE) },
	{ "by-runtime", MT_DIM(RUNTIME) | MT_DIM(PROGRAM) | MT_DIM(SYM) },
	{ "by-data", MT_DIM(COMM) | MT_DIM(REGION) | MT_DIM(VAR) },
	{ "by-page", MT_DIM(PAGE) },
	{ "by-line", MT_DIM(PAGE) | MT_DIM(LINE) },
};

void mt_inputs__needs_of_save(const struct mt_request *request, struct mt_needs *needs)
{
	g_autoptr(GArray) asked = g_array_copy(needs->tallies);

	/* The summary comes first, so that it outlasts a cut in the file. */
	g_array_set_size(needs->tallies, 0);
	mt_view_all.needs(request, needs);
	for (size_t i = 0; i < G_N_ELEMENTS(usual_keys); i++) {
		struct mt_tally_spec spec = {
			.name = usual_keys[i].name,
			.dims = usual_keys[i].dims | MT_DIMS_CGROUP | MT_DIMS_ACCESS,
			.kept = MT_DIMS_CGROUP | MT_DIMS_ACCESS,
			.max_rows = USUAL_ROWS,
		};

		g_array_append_val(needs->tallies, spec);
	}
	/* Once by cgroup like the rest, and once just as without --save. */
	g_array_append_vals(needs->tallies, asked->data, asked->len);
	needs->nr_extra = needs->tallies->len;
	g_array_append_vals(needs->tallies, asked->data, asked->len);
}

/* The path may tell more than the labels do: an id, or that it is a unit. */
static bool is_selected(const struct mt_row *cgroup, void *selection)
{
	const char *path = mt_row__text(cgroup, MT_DIM_CGROUP);
	struct mt_container by_path = {}, named;
	bool selected;

	mt_container__identify(&by_path, path, NULL);
	named = by_path;
	named.name = (char *)mt_row__text(cgroup, MT_DIM_CONTAINER);
	named.pod = (char *)mt_row__text(cgroup, MT_DIM_POD);
	named.namespace = (char *)mt_row__text(cgroup, MT_DIM_NAMESPACE);
	selected = mt_cgroup_selection__has(selection, path, &named);
	mt_container__clear(&by_path);
	return selected;
}

static bool narrows(const struct mt_options *options)
{
	return options->capture.targets.cgroups || options->capture.targets.containers;
}

static int narrow(const struct mt_options *options, struct mt_profile *profile, const char *name)
{
	const struct mt_targets *targets = &options->capture.targets;
	struct mt_cgroup_selection selection = { targets->cgroups, targets->containers };
	int err;

	if (targets->pids || targets->cpus)
		return mt_fail(MT_EXIT_USAGE,
			       "%s does not apply to %s, a saved profile; narrow it by --cgroup or "
			       "--container, or use --by %s",
			       targets->pids ? "--pid" : "--cpu", name,
			       targets->pids ? "pid" : "cpu");
	if (!narrows(options))
		return 0;
	if (!mt_profile__has(profile, MT_HAS_CGROUP))
		return mt_fail(
			MT_EXIT_FAILURE,
			"the samples in %s have no cgroup to choose by; record with --all-cgroups",
			name);
	mt_profile__narrow(profile, is_selected, &selection);
	err = mt_cgroup_selection__check(&selection, name);
	mt_cgroup_selection__clear(&selection);
	return err;
}

static int prepare(const struct mt_options *options, const char *name, const struct mt_needs *needs,
		   struct mt_profile *profile)
{
	g_autofree char *what = g_strdup_printf("%s, a saved profile", name);
	int err =
		mt_options__refuse(options, MT_TAKES_TYPE, what) ?: narrow(options, profile, name);

	for (unsigned int i = 0; !err && profile->migrated && i < needs->nr_extra; i++)
		mt_profile__conform(profile,
				    &g_array_index(needs->tallies, struct mt_tally_spec, i));
	for (unsigned int i = needs->nr_extra; !err && i < needs->tallies->len; i++)
		mt_profile__provide(profile,
				    &g_array_index(needs->tallies, struct mt_tally_spec, i));
	return err;
}

static int load_saved(const struct mt_options *options, struct mt_input *input,
		      const struct mt_needs *needs, struct mt_profile **profile)
{
	int err = mt_profile__load(input, NULL, profile);

	if (!err && (*profile)->partial)
		mt_warn("%s is partial: %s", input->name, MT_SAVED_CUT_OFF);
	return err ?: prepare(options, input->name, needs, *profile);
}

static int load_history(const struct mt_options *options, const char *path,
			const struct mt_needs *needs, struct mt_profile **profile)
{
	g_autoptr(GArray) specs = g_array_copy(needs->tallies);

	/* It has the names to narrow by. */
	g_array_append_val(specs, mt_summary_tally);
	return mt_history__read(path, options->range, specs, options->save, profile) ?:
		       prepare(options, path, needs, *profile);
}

int mt_inputs__refuse_range(const struct mt_options *options)
{
	return mt_options__refuse(options, MT_TAKES_RANGE,
				  "anything but a history, the folder of serve --history");
}

static int refuse_overwriting(const struct mt_input *input, const char *path)
{
	struct stat read, written;

	if (!path || fstat(input->fd, &read) || stat(path, &written) ||
	    read.st_dev != written.st_dev || read.st_ino != written.st_ino)
		return 0;
	return mt_fail(MT_EXIT_USAGE, "--output %s would overwrite the input; give another name",
		       path);
}

static void let_the_writer_finish(int signal)
{
}

static int replay(const struct mt_options *options, struct mt_input *input,
		  const struct mt_needs *needs, struct mt_profile **profile)
{
	const struct mt_targets *targets = &options->capture.targets;
	struct mt_selection selection = { targets->pids, targets->cpus, targets->cgroups,
					  targets->containers };

	/* The first Ctrl-C is for the perf record that feeds the pipe. */
	if (input->pipe >= 0)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = let_the_writer_finish,
					       .sa_flags = SA_RESETHAND | SA_RESTART },
			  NULL);
	return mt_perfdata__read(input, needs, &selection, profile);
}

static const char *advice_for(const char magic[8])
{
	static const struct {
		const char *start, *advice;
	} kinds[] = {
		{ "\x1f\x8b", "it is compressed, so try zcat FILE | memtrace -i -" },
		{ "\xfd"
		  "7zXZ",
		  "it is compressed, so try xzcat FILE | memtrace -i -" },
		{ "\x28\xb5\x2f\xfd", "it is compressed, so try zstdcat FILE | memtrace -i -" },
		{ "PERFFILE", "it is in perf's first format; convert it with perf inject" },
		{ "{", "JSON reports cannot be read back, so keep profiles with --save" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (!memcmp(magic, kinds[i].start, strlen(kinds[i].start)))
			return kinds[i].advice;
	return "make one with perf mem record or memtrace --save";
}

static int read_file(const struct mt_options *options, const char *path,
		     const struct mt_needs *needs, struct mt_profile **profile)
{
	g_autoptr(MtInput) input = NULL;
	int err = mt_input__open(path, &input) ?: refuse_overwriting(input, options->output);
	char magic[8] = {};
	ssize_t got = err ?: mt_input__read(input, 0, magic, sizeof(magic));

	if (got < 0)
		return got;
	if (!got)
		return mt_fail(MT_EXIT_FAILURE, "%s is empty; %s", input->name, advice_for(magic));
	if (!memcmp(magic, MT_SAVED_MAGIC, sizeof(magic)))
		return load_saved(options, input, needs, profile);
	if (mt_perfdata__has_magic(magic))
		return replay(options, input, needs, profile);
	return mt_fail(MT_EXIT_FAILURE, "%s is not a perf.data file or a saved profile; %s",
		       input->name, advice_for(magic));
}

int mt_inputs__read_one(const struct mt_options *options, const char *path,
			const struct mt_needs *needs, struct mt_profile **profile)
{
	if (mt_history__is_at(path))
		return load_history(options, path, needs, profile);
	return mt_inputs__refuse_range(options) ?: read_file(options, path, needs, profile);
}

/* The index of the input that --save will replace, or -1. */
static int replaced_input(const struct mt_options *options)
{
	struct stat read, written;

	if (!options->save || stat(options->save, &written))
		return -1;
	for (unsigned int i = 0; i < options->inputs->len; i++) {
		const char *path = options->inputs->pdata[i];

		if (!(strcmp(path, "-") ? stat(path, &read) : fstat(STDIN_FILENO, &read)) &&
		    read.st_dev == written.st_dev && read.st_ino == written.st_ino)
			return i;
	}
	return -1;
}

static int refuse_loss(const struct mt_options *options, const char *cause)
{
	return mt_fail(MT_EXIT_FAILURE,
		       "cannot save to %s, which would then hold less than it does: %s; save to "
		       "another file",
		       options->save, cause);
}

/* Why a sum with the profile at @path lacks a table of @other; NULL if it lacks none. */
static char *describe_loss(const char *path, const struct mt_profile *profile,
			   const struct mt_profile *other)
{
	const struct mt_tally *lost = mt_profile__lacks(profile, other);

	if (!lost)
		return NULL;
	if (profile->partial)
		return g_strdup_printf("%s is cut off", path);
	if (lost->spec.dims & MT_DIM(STACK))
		return g_strdup_printf("%s has no callers (--stacks)", path);
	if (!lost->spec.name)
		return g_strdup_printf("%s lacks the keys of another's --by", path);
	return g_strdup_printf("%s has no table '%s' with the same keys", path, lost->spec.name);
}

static int add_input(const struct mt_options *options, struct mt_profile *sum, const char *first,
		     const struct mt_profile *more, const char *path)
{
	g_autofree char *mismatch = mt_profile__mismatch(sum, more);
	g_autofree char *loss = options->save ? describe_loss(path, more, sum) : NULL;

	if (mismatch)
		return mt_fail(MT_EXIT_FAILURE,
			       "%s and %s do not compare: %s; read them one at a time", first, path,
			       mismatch);
	if (mt_origins__repeat(sum->origins, more->origins))
		return mt_fail(MT_EXIT_FAILURE,
			       "%s repeats a run that another input holds, which would count "
			       "twice; give each run once",
			       path);
	if (loss && replaced_input(options) >= 0)
		return refuse_loss(options, loss);
	if (!loss && options->save)
		loss = describe_loss(first, sum, more);
	if (loss)
		mt_warn("%s keeps only the tables that all inputs have: %s", options->save, loss);
	mt_profile__merge(sum, more);
	return 0;
}

int mt_inputs__read(const struct mt_options *options, const struct mt_needs *needs,
		    struct mt_profile **profile)
{
	const char *const *paths = (const char *const *)options->inputs->pdata;
	int replaced = replaced_input(options);
	/* So that the sum starts with all that must not be lost. */
	unsigned int first = MAX(replaced, 0);
	g_autoptr(MtProfile) sum = NULL;
	int err = mt_inputs__read_one(options, paths[first], needs, &sum);

	if (!err && replaced >= 0 && (narrows(options) || sum->abridged))
		return refuse_loss(options, sum->abridged ? "a newer memtrace wrote parts of it" :
							    "only the target would be left");
	for (unsigned int i = 0; i < options->inputs->len && !err; i++) {
		g_autoptr(MtProfile) more = NULL;

		if (i != first)
			err = mt_inputs__read_one(options, paths[i], needs, &more) ?:
				      add_input(options, sum, paths[first], more, paths[i]);
	}
	if (!err)
		*profile = g_steal_pointer(&sum);
	return err;
}

bool mt_inputs__are_large(const struct mt_options *options)
{
	__u64 bytes = 0;

	mt_for_each(char, path, options->inputs) {
		char magic[8] = {};
		struct stat about;
		FILE *file =
			!stat(path, &about) && S_ISREG(about.st_mode) ? fopen(path, "re") : NULL;

		if (!file)
			continue;
		if (fread(magic, sizeof(magic), 1, file) && mt_perfdata__has_magic(magic))
			bytes += about.st_size;
		fclose(file);
	}
	return bytes > LARGE_BYTES;
}
