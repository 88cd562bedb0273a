// SPDX-License-Identifier: GPL-2.0
/* doctor: what this machine can sample, and why not more. */
#include <string.h>
#include "base/error.h"
#include "base/replace.h"
#include "capture/cause.h"
#include "capture/choice.h"
#include "capture/machine.h"
#include "cmd/command.h"
#include "cmd/memory_table.h"
#include "cmd/run.h"
#include "cmd/sink.h"
#include "cmd/verify.h"
#include "view/groups.h"

/* Long enough for every group to have had its turn on a shared PMU. */
#define TRIAL_NS (150 * MT_NS_PER_MS)

static const char *const offers[MT_METHOD_AUTO] = {
	[MT_METHOD_PRECISE] = "level, address and latency of sampled accesses",
	[MT_METHOD_COUNTERS] = "an estimated level mix",
	[MT_METHOD_TIMER] = "time at accesses, their addresses and measured waits",
	[MT_METHOD_FAULTS] = "page faults by address",
};

struct diagnosis {
	struct mt_plan *plan;
	char *cause; /* NULL if it works */
	bool wrong_usage;
};

struct doctor {
	const struct mt_options *options;
	struct mt_machine *machine;
	struct mt_report *report;
	struct mt_bug_report *bug; /* or NULL */
	struct diagnosis diagnoses[MT_METHOD_AUTO];
};

static bool ever_ran(const struct mt_profile *profile)
{
	for (unsigned int i = 0; i < profile->events->len; i++)
		if (g_array_index(profile->events, struct mt_profile_event, i).running_share == 0)
			return false;
	return true;
}

/* Samples for a moment, as a real run would. Only that shows every cause. */
static int try_for_real(struct doctor *doctor, enum mt_method method, struct diagnosis *diagnosis)
{
	struct mt_options options = *doctor->options;
	struct mt_needs needs = mt_options__needs(&options);
	G_GNUC_UNUSED g_autoptr(GArray) tallies = needs.tallies;
	g_autoptr(MtProfile) profile = NULL;
	struct mt_run *run;
	int err;

	options.capture.method = method;
	options.duration_ns = method < MT_METHOD_TIMER ? TRIAL_NS : 1;
	mt_view_summary.needs(&options.request, &needs);
	err = mt_run__start(&options, &needs, &run);
	if (err)
		return err;
	mt_run__wait(run, G_MAXUINT64, -1);
	profile = mt_capture__take(mt_run__capture(run));
	mt_plan__free(diagnosis->plan);
	diagnosis->plan = mt_plan__copy(mt_capture__plan(mt_run__capture(run)));
	mt_run__finish(run);
	if (method < MT_METHOD_TIMER && !ever_ran(profile))
		return mt_fail(MT_EXIT_CANNOT_SAMPLE, "the events open but get no counter: %s",
			       MT_CAUSE_BUSY_PMU);
	return 0;
}

static void diagnose(struct doctor *doctor, enum mt_method method)
{
	struct diagnosis *diagnosis = &doctor->diagnoses[method];
	struct mt_plan_request request = doctor->options->capture.request;

	request.fields = MT_FIELDS_SUMMARY;
	diagnosis->plan = mt_plan__new(doctor->machine, method, &request);
	diagnosis->cause = g_strdup(diagnosis->plan->refusal);
	diagnosis->wrong_usage = diagnosis->plan->wrong_usage;
	if (!diagnosis->cause && !doctor->options->sysroot &&
	    try_for_real(doctor, method, diagnosis))
		diagnosis->cause = g_strdup(mt_error());
}

/* The method that a run with these options would end at, whether or not it works. */
static enum mt_method choose(struct doctor *doctor)
{
	const struct mt_options *options = doctor->options;
	enum mt_method method = options->capture.method;

	if (method != MT_METHOD_AUTO)
		return method;
	for (method = 0; method < MT_METHOD_TIMER; method++) {
		struct diagnosis *diagnosis = &doctor->diagnoses[method];
		const char *why;

		if (diagnosis->wrong_usage)
			break;
		if (diagnosis->cause)
			continue;
		why = mt_choice__why_timer(diagnosis->plan, doctor->machine, &options->capture,
					   !options->sysroot);
		if (!why)
			break;
		if (method == MT_METHOD_PRECISE)
			diagnosis->cause = g_strdup(why);
		else
			mt_report__finding(doctor->report, MT_CHOSE_TIMER "%s.", why);
	}
	return method;
}

static void add_conditions(struct doctor *doctor)
{
	const char *cause = doctor->diagnoses[MT_METHOD_FAULTS].cause;
	bool live = !doctor->options->sysroot;
	g_autoptr(GArray) conditions = mt_conditions__new(doctor->machine, live, live && !cause);
	struct mt_table *table = mt_report__table(doctor->report, "conditions", "");
	g_autofree char *cpu = mt_machine__cpu_name(doctor->machine);
	g_autofree char *valid = cpu ? g_utf8_make_valid(cpu, -1) : NULL;

	json_object_set_new(doctor->report->fields, "cpu", json_pack("s?", valid));
	for (unsigned int i = 0; i < conditions->len; i++) {
		const struct mt_condition *each =
			&g_array_index(conditions, struct mt_condition, i);

		mt_table__add_row(table);
		mt_put_text(table, "name", "machine", each->name);
		mt_put_text(table, "state", "", each->state);
		mt_put_text(table, "trouble", NULL, each->trouble);
		if (each->trouble && !strstr(cause ?: "", each->trouble))
			mt_report__note(doctor->report, "%s: %s.", each->name, each->trouble);
	}
}

/* One sentence for all the methods from @first on that fail for its cause. */
static void explain(struct doctor *doctor, enum mt_method first)
{
	const char *cause = doctor->diagnoses[first].cause;
	g_autoptr(GString) names = g_string_new(NULL);

	for (enum mt_method method = 0; method < MT_METHOD_AUTO; method++) {
		if (g_strcmp0(doctor->diagnoses[method].cause, cause) != 0)
			continue;
		if (method < first)
			return;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "",
				       mt_method_names[method]);
	}
	mt_report__finding(doctor->report, "Why not %s: %s.", names->str, cause);
}

static void add_sources(struct doctor *doctor)
{
	struct mt_table *table = mt_report__table(doctor->report, "rows", "");

	for (enum mt_method method = 0; method < MT_METHOD_AUTO; method++) {
		const struct diagnosis *diagnosis = &doctor->diagnoses[method];
		enum mt_source source = diagnosis->plan->source;

		mt_table__add_row(table);
		mt_put_text(table, "method", "--source", mt_method_names[method]);
		mt_put_flag(table, "available", doctor->options->sysroot ? "planned" : "works",
			    !diagnosis->cause);
		mt_put_text(table, "source", "as", source ? mt_source_names[source] : NULL);
		mt_put_text(table, NULL, "gives", offers[method]);
		mt_put_text(table, "cause", NULL, diagnosis->cause);
		if (diagnosis->cause)
			explain(doctor, method);
	}
}

static int read_machine(struct doctor *doctor)
{
	const char *sysroot = doctor->options->sysroot, *dump = doctor->options->dump;
	g_autoptr(GDir) existing = dump ? g_dir_open(dump, 0, NULL) : NULL;

	if (sysroot && !g_file_test(sysroot, G_FILE_TEST_IS_DIR))
		return mt_fail(MT_EXIT_FAILURE,
			       "--sysroot: %s is not a directory; give one that memtrace doctor "
			       "--dump wrote",
			       sysroot);
	doctor->machine = mt_machine__read(sysroot ?: "/");
	if (sysroot && !g_tree_nnodes(doctor->machine->files))
		return mt_fail(MT_EXIT_FAILURE,
			       "--sysroot: %s has no readable proc/cpuinfo or " MT_PMU_DIR
			       "; give a directory that memtrace doctor --dump wrote",
			       sysroot);
	if (dump && (!*dump || (existing && g_dir_read_name(existing))))
		return mt_fail(MT_EXIT_FAILURE,
			       "--dump: '%s' is not a new or empty directory; name one", dump);
	return dump ? mt_machine__write(doctor->machine, dump) : 0;
}

/* Returns the exit status that goes with the report, or a failure. */
static int examine(struct doctor *doctor)
{
	const struct mt_options *options = doctor->options;
	const char *online = mt_machine__text(doctor->machine, MT_CPU_DIR "/online");
	const struct diagnosis *chosen;
	enum mt_method method;

	for (method = 0; method < MT_METHOD_AUTO; method++)
		diagnose(doctor, method);
	if (mt_run__was_interrupted())
		return mt_fail(MT_EXIT_FAILURE, "doctor was interrupted");
	method = choose(doctor);
	chosen = &doctor->diagnoses[method];
	if (chosen->wrong_usage)
		return mt_fail(MT_EXIT_USAGE, "%s", chosen->cause);
	add_conditions(doctor);
	add_sources(doctor);
	mt_groups__report(doctor->report, chosen->cause ? NULL : chosen->plan,
			  *online ? online : "all");
	if (!options->sysroot)
		mt_memory_table__add(doctor->report, doctor->machine);
	if (options->dump)
		mt_report__note(
			doctor->report,
			"This machine's description is in %s, for memtrace doctor --sysroot.",
			options->dump);
	if (chosen->cause)
		return MT_EXIT_CANNOT_SAMPLE;
	return options->verify ? mt_verify(options, doctor->machine, method, chosen->plan->source,
					   doctor->report, doctor->bug) :
				 0;
}

static int check_bug_report(const struct mt_options *options)
{
	const char *path = options->bug_report;

	if (!path)
		return 0;
	if (!options->verify)
		return mt_fail(MT_EXIT_USAGE,
			       "--bug-report is about what --verify finds; give both");
	if (options->output && mt_replace__is_same(path, options->output))
		return mt_fail(MT_EXIT_USAGE, "--bug-report and -o name the same file; give two");
	if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return mt_fail(MT_EXIT_FAILURE, "--bug-report: %s is not a regular file", path);
	return mt_replace__check(path) ? mt_fail(MT_EXIT_FAILURE, "cannot write %s: %m", path) : 0;
}

static int run_doctor(const struct mt_options *options)
{
	g_autoptr(MtReport) report = mt_report__new(NULL, "doctor");
	g_autoptr(MtBugReport) bug = options->bug_report ? mt_bug_report__new() : NULL;
	struct doctor doctor = { options, .report = report, .bug = bug };
	g_auto(MtSink) sink = {};
	int status;

	if (options->verify && options->sysroot)
		return mt_fail(MT_EXIT_USAGE,
			       "--verify runs on this machine, so it cannot go with --sysroot");
	if (options->verify && options->capture.method == MT_METHOD_FAULTS)
		return mt_fail(MT_EXIT_USAGE,
			       "--verify checks what a source says about caches, and "
			       "faults says nothing; choose another --source");
	status = check_bug_report(options) ?: mt_sink__open(&sink, options);
	status = status ?: read_machine(&doctor) ?: examine(&doctor);
	if (status >= 0 && bug)
		status = mt_bug_report__write(bug, doctor.machine, report, options->bug_report) ?:
				 status;
	if (status >= 0)
		status = mt_sink__print(&sink, report) ?: status;
	for (enum mt_method method = 0; method < MT_METHOD_AUTO; method++) {
		mt_plan__free(doctor.diagnoses[method].plan);
		g_free(doctor.diagnoses[method].cause);
	}
	mt_machine__free(doctor.machine);
	return status;
}

const struct mt_command mt_command_doctor = {
	.name = "doctor",
	.purpose = "Show what this machine can sample, and why not more",
	.takes = MT_TAKES_SOURCE | MT_TAKES_TYPE | MT_TAKES_OUTPUT | MT_TAKES_DOCTOR,
	.run = run_doctor,
};
