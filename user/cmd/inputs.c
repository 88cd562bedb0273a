// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include "base/error.h"
#include "cmd/inputs.h"
#include "perfdata/perfdata.h"
#include "profile/merge.h"
#include "profile/saved.h"

#define USUAL_ROWS 20000

/* Each goes with the keys of the cgroup and of the access. */
static const struct {
	const char *name;
	__u64 dims;
} usual_keys[] = {
	{ "by-task", MT_DIM(PID) | MT_DIM(COMM) | MT_DIM(TID) },
	{ "by-cpu", MT_DIM(CPU) | MT_DIM(CORE_TYPE) | MT_DIM(NODE) | MT_DIM(EVENT) },
	{ "by-function", MT_DIM(DSO) | MT_DIM(SYM) },
	{ "by-code", MT_DIM(COMM) | MT_DIM(DSO) | MT_DIM(SYM) | MT_DIM(SRCLINE) },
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
	g_array_append_vals(needs->tallies, asked->data, asked->len);
}

static int load_saved(const struct mt_options *options, struct mt_input *input,
		      const struct mt_needs *needs, struct mt_profile **profile)
{
	g_autofree char *what = g_strdup_printf("%s, a saved profile", input->name);
	int err = mt_options__refuse(options, MT_TAKES_TARGET | MT_TAKES_TYPE, what) ?:
			  mt_profile__load(input, profile);

	for (unsigned int i = 0; !err && i < needs->tallies->len; i++)
		mt_profile__provide(*profile,
				    &g_array_index(needs->tallies, struct mt_tally_spec, i));
	return err;
}

static int refuse_overwriting(const struct mt_input *input, const char *path, const char *option)
{
	struct stat read, written;

	if (!path || fstat(input->fd, &read) || stat(path, &written) ||
	    read.st_dev != written.st_dev || read.st_ino != written.st_ino)
		return 0;
	return mt_fail(MT_EXIT_USAGE, "%s %s would overwrite the input; give another name", option,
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
	return refuse_overwriting(input, options->save, "--save") ?:
		       mt_perfdata__read(input, needs, &selection, profile);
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

int mt_inputs__read_one(const struct mt_options *options, const char *path,
			const struct mt_needs *needs, struct mt_profile **profile)
{
	g_autoptr(MtInput) input = NULL;
	int err = mt_input__open(path, &input) ?:
			  refuse_overwriting(input, options->output, "--output");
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

int mt_inputs__read(const struct mt_options *options, const struct mt_needs *needs,
		    struct mt_profile **profile)
{
	const char *const *paths = (const char *const *)options->inputs->pdata;
	g_autoptr(MtProfile) sum = NULL;
	int err = mt_inputs__read_one(options, paths[0], needs, &sum);

	for (unsigned int i = 1; i < options->inputs->len && !err; i++) {
		g_autoptr(MtProfile) more = NULL;
		g_autofree char *mismatch = NULL;

		err = mt_inputs__read_one(options, paths[i], needs, &more);
		if (err)
			break;
		mismatch = mt_profile__mismatch(sum, more);
		if (mismatch)
			return mt_fail(MT_EXIT_FAILURE,
				       "%s and %s do not compare: %s; read them one at a time",
				       paths[0], paths[i], mismatch);
		mt_profile__merge(sum, more);
	}
	if (!err)
		*profile = g_steal_pointer(&sum);
	return err;
}
