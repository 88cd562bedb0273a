// SPDX-License-Identifier: GPL-2.0
#include <argp.h>
#include <errno.h>
#include <string.h>
#include "base/error.h"
#include "base/parse.h"
#include "base/replace.h"
#include "cmd/command.h"
#include "cmd/values.h"
#include "profile/history/writer.h"
#include "view/stacks.h"

#define DEFAULT_TOP 15

enum {
	KEY_INTERVAL = 0x100,
	KEY_CONTAINER,
	KEY_SOURCE,
	KEY_LDLAT,
	KEY_OVERHEAD,
	KEY_SLOTS,
	KEY_NO_PROBES,
	KEY_DRAM_NS,
	KEY_BY,
	KEY_LINE_SIZE,
	KEY_STACKS,
	KEY_SAVE,
	KEY_FAIL_ON,
	KEY_OPS,
	KEY_LISTEN,
	KEY_MAX_CGROUPS,
	KEY_EXPIRE,
	KEY_HISTORY,
	KEY_HISTORY_PERIOD,
	KEY_HISTORY_SIZE,
	KEY_SINCE,
	KEY_UNTIL,
	KEY_AT,
	KEY_SYSROOT,
	KEY_DUMP,
	KEY_BUG_REPORT,
	KEY_VERIFY,
};

struct option_info {
	struct argp_option argp;
	enum mt_option_kind kind; /* 0 if every command takes it */
};

/* clang-format off */
static const struct option_info table[] = {
	{ { .doc = "How long:" } },
	{ { "duration", 'd', "T", 0, "Sample for T: 10, 2.5, 500ms or 5m. Without it: until Ctrl-C, "
	    "or until COMMAND ends" }, MT_TAKES_DURATION },
	{ { "interval", KEY_INTERVAL, "T", 0, "Report every T" }, MT_TAKES_INTERVAL },

	{ { .doc = "What to sample (the whole machine by default):" } },
	{ { "pid", 'p', "PID,...", 0, "These processes, with all their threads" }, MT_TAKES_TARGET },
	{ { "cgroup", 'G', "PATH", 0, "This cgroup and those below it" }, MT_TAKES_TARGET },
	{ { "container", KEY_CONTAINER, "NAME", 0, "This container, pod or systemd unit" },
	  MT_TAKES_TARGET },
	{ { "cpus", 'C', "LIST", 0, "These CPUs, as in 0-3,8" }, MT_TAKES_TARGET },

	{ { .doc = "How to sample:" } },
	{ { "source", KEY_SOURCE, "NAME", 0, "auto, precise, counters, timer or faults" },
	  MT_TAKES_SOURCE },
	{ { "overhead", KEY_OVERHEAD, "PERCENT", 0, "Choose the rate so that sampling costs at most "
	    "this much CPU time: 1 by default; 0.3 in serve, 0.5 with --history" }, MT_TAKES_SOURCE },
	{ { "freq", 'F', "HZ", 0, "Samples a second, per CPU and event" }, MT_TAKES_SOURCE },
	{ { "period", 'c', "N", 0, "One sample every N events" }, MT_TAKES_SOURCE },
	{ { "ldlat", KEY_LDLAT, "CYCLES", 0, "Only loads slower than this" }, MT_TAKES_SOURCE },
	{ { "type", 't', "OP,...", 0, "load, store or both" }, MT_TAKES_TYPE },
	{ { "all-user", 'U', NULL, 0, "Only user mode" }, MT_TAKES_TYPE },
	{ { "all-kernel", 'K', NULL, 0, "Only the kernel" }, MT_TAKES_TYPE },
	{ { "event", 'e', "PMU/TERMS/", 0, "Sample this precise event instead" }, MT_TAKES_SOURCE },
	{ { "slots", KEY_SLOTS, "N", 0, "Size of the table in the kernel" }, MT_TAKES_SOURCE },
	{ { "no-probes", KEY_NO_PROBES, NULL, 0, "The timer measures no waits" }, MT_TAKES_SOURCE },
	{ { "dram-ns", KEY_DRAM_NS, "N", 0, "What the timer's probes take a read from DRAM to cost; "
	    "measured by default" }, MT_TAKES_SOURCE },

	{ { .doc = "The report:" } },
	{ { "by", KEY_BY, "KEY,...", 0, "One table, grouped by these keys" }, MT_TAKES_BY },
	{ { "stacks", KEY_STACKS, NULL, 0, "With code: add call stacks" }, MT_TAKES_BY },
	{ { "line-size", KEY_LINE_SIZE, "BYTES", 0, "Take cache lines to be this long: 128 finds "
	    "neighbours that are fetched in pairs. The machine's own by default" }, MT_TAKES_BY },
	{ { "top", 'n', "N", 0, "Show N rows, and sum the rest as (other)" }, MT_TAKES_TOP },
	{ { "format", 'f', "NAME", 0, "How to print it; by default as the extension of -o says, "
	    "else table" }, MT_TAKES_OUTPUT },
	{ { "output", 'o', "FILE", 0, "Write it to FILE instead of stdout" }, MT_TAKES_OUTPUT },

	{ { .doc = "Files:" } },
	{ { "input", 'i', "FILE", 0, "Read a perf.data file, a saved profile or a history's folder "
	    "instead of sampling; - is stdin, and several are merged" }, MT_TAKES_INPUT },
	{ { "since", KEY_SINCE, "WHEN", 0, "Of a history, only what came after 10m (ago), 14:05 or an "
	    "ISO 8601 time" }, MT_TAKES_RANGE },
	{ { "until", KEY_UNTIL, "WHEN", 0, "The same, before" }, MT_TAKES_RANGE },
	{ { "save", KEY_SAVE, "FILE", 0, "Keep the profile, for every view" }, MT_TAKES_SAVE },
	{ { "at", KEY_AT, "WHEN", 0, "With diff and a history: the five minutes before WHEN against "
	    "those after it" }, MT_TAKES_GATES },
	{ { "fail-on", KEY_FAIL_ON, "WHAT:+N", 0, "With diff: exit with 4 if it surely rose by more, "
	    "as in time:+10%, cause:+10, latency:+10% or DRAM:+5" }, MT_TAKES_GATES },
	{ { "ops", KEY_OPS, "OLD,NEW", 0, "With diff: the operations that a run of each side did, for "
	    "costs per operation" }, MT_TAKES_GATES },

	{ { .doc = "With doctor:" } },
	{ { "verify", KEY_VERIFY, NULL, 0, "Check the source on workloads with known answers" },
	  MT_TAKES_DOCTOR },
	{ { "bug-report", KEY_BUG_REPORT, "FILE", 0, "With --verify: write what a bug report needs "
	    "to FILE, with nothing about your programs" }, MT_TAKES_DOCTOR },
	{ { "dump", KEY_DUMP, "DIR", 0, "Copy the files that describe this machine to DIR" },
	  MT_TAKES_DOCTOR },
	{ { "sysroot", KEY_SYSROOT, "DIR", 0, "Plan for the machine that DIR describes" },
	  MT_TAKES_DOCTOR },

	{ { .doc = "With serve:" } },
	{ { "listen", KEY_LISTEN, "ADDRESS:PORT", 0, "Where to listen; 127.0.0.1:9738 by default" },
	  MT_TAKES_SERVER },
	{ { "max-cgroups", KEY_MAX_CGROUPS, "N", 0, "Give N cgroups their own series, and sum the "
	    "rest as other; 500 by default" }, MT_TAKES_SERVER },
	{ { "expire", KEY_EXPIRE, "T", 0, "Drop a dead cgroup's series T after its last sample; 2m "
	    "by default" }, MT_TAKES_SERVER },
	{ { "history", KEY_HISTORY, "DIR", 0, "Keep a profile of each period there" }, MT_TAKES_SERVER },
	{ { "history-period", KEY_HISTORY_PERIOD, "T", 0, "10s by default" }, MT_TAKES_SERVER },
	{ { "history-size", KEY_HISTORY_SIZE, "BYTES", 0, "256MiB by default" }, MT_TAKES_SERVER },

	{ { "verbose", 'v', NULL, 0, "Say what is being done, libbpf's part too", -1 } },
};
/* clang-format on */

const char *argp_program_version = "memtrace " MT_VERSION;

struct parser {
	struct mt_options *options;
	int err;
};

static void add_name(GPtrArray **names, char *name)
{
	if (!*names)
		*names = g_ptr_array_new();
	g_ptr_array_add(*names, name);
}

static int small_count(const char *what, const char *text, __u64 min, __u64 max,
		       unsigned int *count)
{
	__u64 value = *count;
	int err = mt_parse__count(what, text, min, max, &value);

	*count = value;
	return err;
}

static int set_method(const char *text, enum mt_method *method)
{
	int index = mt_values__choice("--source", text, mt_method_names);

	*method = MAX(index, 0);
	return MIN(index, 0);
}

static int set_line_size(const char *text, unsigned int *bytes)
{
	if (small_count("--line-size", text, 0, G_MAXINT, bytes) || !mt_is_line_size(*bytes))
		return mt_fail(MT_EXIT_USAGE,
			       "--line-size '%s' is not a power of two from 16 to 256; try 128",
			       text);
	return 0;
}

static int set_sampling_option(struct mt_capture_options *capture, int key, char *text)
{
	switch (key) {
	case 'p':
		return mt_values__pids(text, &capture->targets.pids);
	case 'G':
		add_name(&capture->targets.cgroups, text);
		return 0;
	case KEY_CONTAINER:
		add_name(&capture->targets.containers, g_strstrip(text));
		return 0;
	case 'C':
		g_clear_pointer(&capture->targets.cpus, g_array_unref);
		return mt_parse__cpus("--cpus", text, &capture->targets.cpus);
	case KEY_SOURCE:
		return set_method(text, &capture->method);
	case KEY_OVERHEAD:
		return mt_parse__percent("--overhead", text, &capture->overhead_percent);
	case 'F':
		return mt_parse__count("--freq", text, 1, 100000, &capture->request.freq);
	case 'c':
		return mt_parse__count("--period", text, 1, G_MAXUINT32, &capture->request.period);
	case KEY_LDLAT:
		return small_count("--ldlat", text, 0, G_MAXUINT16,
				   (unsigned int *)&capture->request.ldlat);
	case 't':
		return mt_values__ops(text, &capture->request.ops);
	case 'U':
	case 'K':
		capture->request.mode |= key == 'U' ? MT_TRAIT_USER_ONLY : MT_TRAIT_KERNEL_ONLY;
		if (capture->request.mode == (MT_TRAIT_USER_ONLY | MT_TRAIT_KERNEL_ONLY))
			return mt_fail(MT_EXIT_USAGE,
				       "-U and -K exclude each other; for both modes, "
				       "leave them out");
		return 0;
	case 'e':
		capture->request.event = text;
		return 0;
	case KEY_NO_PROBES:
		capture->no_probes = true;
		return 0;
	case KEY_DRAM_NS:
		return small_count("--dram-ns", text, 30, 10000, &capture->dram_ns);
	case KEY_SLOTS:
		return small_count("--slots", text, 4, 1 << 20, &capture->slots);
	}
	g_assert_not_reached();
}

static int set_option(struct mt_options *options, int key, char *text)
{
	switch (key) {
	case 'd':
		return mt_parse__duration("--duration", text, &options->duration_ns);
	case KEY_INTERVAL:
		return mt_parse__duration("--interval", text, &options->interval_ns);
	case KEY_STACKS:
		options->request.stacks = true;
		return 0;
	case KEY_BY:
		return mt_values__keys(text, &options->request);
	case KEY_LINE_SIZE:
		return set_line_size(text, &options->request.line_size);
	case 'n':
		return small_count("--top", text, 1, G_MAXINT, &options->request.top);
	case 'f':
		return mt_values__format(text, &options->format);
	case 'o':
		options->output = strcmp(text, "-") ? text : NULL;
		return 0;
	case 'i':
		add_name(&options->inputs, text);
		return 0;
	case KEY_SAVE:
		options->save = text;
		return 0;
	case KEY_FAIL_ON:
		add_name(&options->gates, text);
		return 0;
	case KEY_OPS:
		return mt_values__operations(text, options->operations);
	case KEY_SYSROOT:
		options->sysroot = text;
		return 0;
	case KEY_BUG_REPORT:
		options->bug_report = text;
		return 0;
	case KEY_DUMP:
		options->dump = text;
		return 0;
	case KEY_VERIFY:
		options->verify = true;
		return 0;
	case KEY_LISTEN:
		options->listen = text;
		return 0;
	case KEY_MAX_CGROUPS:
		return small_count("--max-cgroups", text, 1, 100000, &options->max_cgroups);
	case KEY_EXPIRE:
		return mt_parse__duration("--expire", text, &options->expiry_ns);
	case KEY_HISTORY:
		options->history = text;
		return 0;
	case KEY_HISTORY_PERIOD:
		return mt_parse__duration("--history-period", text, &options->period_ns);
	case KEY_HISTORY_SIZE:
		return mt_parse__bytes("--history-size", text, MT_HISTORY_LEAST_BYTES,
				       &options->history_bytes);
	case KEY_SINCE:
		return mt_parse__time("--since", text, &options->range.since_ns);
	case KEY_UNTIL:
		return mt_parse__time("--until", text, &options->range.until_ns);
	case KEY_AT:
		return mt_parse__time("--at", text, &options->at_ns);
	case 'v':
		mt_verbose = true;
		return 0;
	}
	return set_sampling_option(&options->capture, key, text);
}

static error_t on_option(int key, char *text, struct argp_state *state)
{
	struct parser *parser = state->input;

	/* getopt names a bad option in one line; argp would add a second. */
	if (key == ARGP_KEY_INIT)
		state->err_stream = NULL;
	if (key == ARGP_KEY_ARG) {
		g_ptr_array_add(parser->options->operands, text);
		return 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		if (table[i].argp.key != key)
			continue;
		g_ptr_array_add(parser->options->given, (void *)&table[i]);
		parser->err = set_option(parser->options, key, text);
		return parser->err ? EINVAL : 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static char *describe_commands(void)
{
	GString *text = g_string_new("Shows which container waits for which memory.\n\nViews:\n");

	for (const struct mt_view *const *view = mt_views; *view; view++)
		g_string_append_printf(text, "  %-7s %s\n",
				       view == mt_views ? "(none)" : (*view)->name,
				       (*view)->question);
	g_string_append(text, "\nOther commands:\n");
	for (const struct mt_command *const *command = mt_commands; *command; command++) {
		g_autofree char *usage =
			g_strjoin(" ", (*command)->name, (*command)->operands, NULL);

		g_string_append_printf(text, "  %-15s %s\n", usage, (*command)->purpose);
	}
	g_string_truncate(text, text->len - 1);
	g_string_append(text, "\vKeys:");
	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		if (mt_dims[dim].is_key)
			g_string_append_printf(text, " %s", mt_dims[dim].name);
	g_string_append(text, "\n\nFormats:");
	for (const struct mt_format *const *format = mt_formats; *format; format++)
		g_string_append_printf(text, " %s", (*format)->name);
	return g_string_free(text, FALSE);
}

static int read_arguments(struct mt_options *options, int argc, char **argv)
{
	struct argp_option argp_options[G_N_ELEMENTS(table) + 1] = {};
	g_autofree char *doc = describe_commands();
	struct argp argp = { argp_options, on_option, "[VIEW] [-- COMMAND...]", doc };
	struct parser parser = { options };

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		argp_options[i] = table[i].argp;
	argv[0] = "memtrace";
	if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &parser) && !parser.err)
		return mt_fail(MT_EXIT_USAGE, "%s", "");
	return parser.err;
}

static int choose_command(struct mt_options *options)
{
	const char *name = options->operands->len ? options->operands->pdata[0] : mt_views[0]->name;

	for (const struct mt_view *const *view = mt_views; *view; view++)
		if (!g_ascii_strcasecmp((*view)->name, name))
			options->view = *view;
	options->command = options->view ? &mt_command_report : NULL;
	for (const struct mt_command *const *command = mt_commands; *command; command++)
		if (!g_ascii_strcasecmp((*command)->name, name))
			options->command = *command;
	if (!options->command)
		return mt_fail(MT_EXIT_USAGE,
			       "'%s' is not a view or a command; see memtrace --help, or put -- "
			       "before a program to run",
			       name);
	if (options->operands->len)
		g_ptr_array_remove_index(options->operands, 0);
	else if (options->format->holds_every_view)
		options->view = &mt_view_all;
	if (options->operands->len && !options->command->operands)
		return mt_fail(MT_EXIT_USAGE,
			       "%s takes no operand such as '%s'; put -- before a program to run",
			       name, (char *)options->operands->pdata[0]);
	return mt_options__refuse(options, ~options->command->takes, name);
}

int mt_options__refuse(const struct mt_options *options, unsigned int kinds, const char *what)
{
	mt_for_each(struct option_info, option, options->given)
		if (option->kind & kinds)
			return mt_fail(MT_EXIT_USAGE, "--%s makes no sense with %s; leave it out",
				       option->argp.name, what);
	if (options->workload && (kinds & MT_TAKES_COMMAND))
		return mt_fail(MT_EXIT_USAGE, "-- COMMAND makes no sense with %s; leave it out",
			       what);
	return 0;
}

/* Call stacks belong to the code view, which need not be named. */
static int choose_stacks(struct mt_options *options)
{
	const struct mt_view *view = options->view;
	bool only_stacks = options->format->needs_stacks;

	if (!only_stacks && (!options->request.stacks || view == &mt_view_all))
		return 0;
	if (!view || (view != &mt_view_summary && view != &mt_view_code))
		return mt_fail(MT_EXIT_USAGE, "--%s%s makes no sense with %s%s; use the code view",
			       only_stacks ? "format " : "stacks",
			       only_stacks ? options->format->name : "",
			       view == &mt_view_by ? "--" : "",
			       view ? view->name : options->command->name);
	options->view = only_stacks ? &mt_view_stacks : &mt_view_code_and_stacks;
	return 0;
}

static int check_combinations(const struct mt_options *options)
{
	const struct mt_capture_options *capture = &options->capture;

	if (options->workload && !*options->workload)
		return mt_fail(MT_EXIT_USAGE, "-- must be followed by a command to run");
	if (options->workload && capture->targets.pids)
		return mt_fail(MT_EXIT_USAGE,
			       "--pid and -- COMMAND both choose the processes; give one");
	if (capture->request.freq && capture->request.period)
		return mt_fail(MT_EXIT_USAGE, "--freq and --period both set the rate; give one");
	if (capture->request.event && capture->method != MT_METHOD_PRECISE)
		return mt_fail(MT_EXIT_USAGE, "--event is a precise event; leave out --source");
	if (options->save && mt_replace__is_same(options->save, options->output ?: "/dev/stdout"))
		return mt_fail(MT_EXIT_USAGE,
			       "the report and --save would both go to %s; give each its own file",
			       options->save);
	if (options->range.until_ns && options->range.since_ns >= options->range.until_ns)
		return mt_fail(MT_EXIT_USAGE,
			       "--since must be before --until; 10m is earlier than 5m");
	if (options->interval_ns && !options->format->repeats)
		return mt_fail(MT_EXIT_USAGE, "--format %s holds one report; leave out --interval",
			       options->format->name);
	return 0;
}

int mt_options__parse(struct mt_options *options, int argc, char **argv)
{
	int ours = 1, err;

	*options = (struct mt_options){
		.operands = g_ptr_array_new(),
		.given = g_ptr_array_new(),
		.capture = { .method = MT_METHOD_AUTO, .request.ldlat = -1 },
	};
	while (ours < argc && strcmp(argv[ours], "--") != 0)
		ours++;
	if (ours < argc)
		options->workload = argv + ours + 1;
	err = read_arguments(options, ours, argv);
	options->format = options->format ?: mt_values__format_of_file(options->output);
	err = err ?: choose_command(options);
	if (err)
		return err;

	if (options->capture.request.event && options->capture.method == MT_METHOD_AUTO)
		options->capture.method = MT_METHOD_PRECISE;
	if (options->request.nr_keys && options->view)
		options->view = &mt_view_by;
	options->request.for_people = options->format->for_people;
	if (!options->request.top && options->format->for_people)
		options->request.top = DEFAULT_TOP;
	options->capture.duration_ns = options->duration_ns;
	return choose_stacks(options) ?: check_combinations(options);
}

void mt_options__clear(struct mt_options *options)
{
	struct mt_targets *targets = &options->capture.targets;

	g_ptr_array_unref(options->operands);
	g_ptr_array_unref(options->given);
	g_clear_pointer(&options->inputs, g_ptr_array_unref);
	g_clear_pointer(&options->gates, g_ptr_array_unref);
	g_clear_pointer(&targets->pids, g_array_unref);
	g_clear_pointer(&targets->cpus, g_array_unref);
	g_clear_pointer(&targets->cgroups, g_ptr_array_unref);
	g_clear_pointer(&targets->containers, g_ptr_array_unref);
}

struct mt_needs mt_options__needs(const struct mt_options *options)
{
	return (struct mt_needs){
		.tallies = g_array_new(FALSE, FALSE, sizeof(struct mt_tally_spec)),
		.line_size = options->request.line_size,
		.ops = options->capture.request.ops,
		.mode = options->capture.request.mode,
	};
}
