// SPDX-License-Identifier: GPL-2.0
/* The Prometheus exporter. */
#include <sys/resource.h>
#include "base/error.h"
#include "base/text.h"
#include "capture/hierarchy.h"
#include "cmd/command.h"
#include "cmd/run.h"
#include "cmd/inputs.h"
#include "profile/gauge.h"
#include "serve/figures.h"
#include "serve/gauges.h"
#include "serve/http.h"
#include "serve/metrics.h"
#include "serve/privilege.h"
#include "serve/recorder.h"
#include "top/page.h"

#define DEFAULT_PERCENT	      0.3
#define PERCENT_WITH_HISTORY  0.5
#define DEFAULT_EXPIRY_NS     (120 * MT_NS_PER_S)
#define DEFAULT_PERIOD_NS     (10 * MT_NS_PER_S)
#define DEFAULT_HISTORY_BYTES (256 << 20)
#define NOTE_AGAIN_NS	      (600 * MT_NS_PER_S)
#define NICENESS	      (-10)
/* Prometheus takes samples that are further apart for different series. */
#define LOOKBACK_NS (300 * MT_NS_PER_S)
/* For each tally of a period, which bounds the exporter's memory. */
#define MAX_ROWS 3072

struct exporter {
	struct mt_run *run;
	struct mt_http *http;
	struct mt_totals *totals;
	struct mt_recorder recorder; /* without a history, all zeros */
	GPtrArray *mounts;	     /* of cgroups; only during an update, and once it is needed */
	unsigned int nr_targets;     /* cgroups and containers */
	struct mt_gauge resident;    /* read only twice a period */
	GHashTable *logged_notes;
	__u64 notes_expire_ns;
	__u64 period_ns;
	__u64 stored_ns; /* when Prometheus last scraped */
	double started_s;
};

static bool cgroup_exists(void *context, const char *path)
{
	struct exporter *exporter = context;

	if (!exporter->mounts)
		exporter->mounts = mt_hierarchy__mounts();
	return mt_hierarchy__has(exporter->mounts, path);
}

static bool has_note(const struct mt_profile *profile, const char *note)
{
	return profile && g_ptr_array_find_with_equal_func(profile->notes, note, g_str_equal, NULL);
}

/* A state that comes and goes must not fill the log. */
static void log_notes(struct exporter *exporter, const struct mt_profile *profile, __u64 now_ns)
{
	if (now_ns > exporter->notes_expire_ns) {
		g_hash_table_remove_all(exporter->logged_notes);
		exporter->notes_expire_ns = now_ns + NOTE_AGAIN_NS;
	}
	mt_for_each(char, note, profile->notes)
		if (g_hash_table_add(exporter->logged_notes, g_strdup(note)) &&
		    !has_note(exporter->totals->latest, note))
			mt_warn("%s", note);
}

static void update(struct exporter *exporter)
{
	struct mt_profile *profile =
		mt_capture__take_part(mt_run__capture(exporter->run), &mt_totals_tally);
	__u64 now_ns = mt_now_ns();

	log_notes(exporter, profile, now_ns);
	mt_totals__add(exporter->totals, profile, now_ns);
	mt_totals__expire(exporter->totals, now_ns, cgroup_exists, exporter);
	g_clear_pointer(&exporter->mounts, g_ptr_array_unref);
}

/* What only the exporter reads. */
static void drop_own_tallies(struct mt_profile *period)
{
	g_ptr_array_set_size(period->estimates, 0);
	g_ptr_array_remove(period->tallies, mt_profile__observed(period, &mt_totals_tally));
}

static void end_period(struct exporter *exporter)
{
	g_autoptr(MtProfile) period = NULL;

	update(exporter);
	period = mt_capture__take_rest(mt_run__capture(exporter->run));
	mt_figures__add(exporter->totals, period);
	mt_gauges__read(&exporter->totals->containers, "", period->counts[MT_COUNT_COUNTED],
			mt_now_ns());
	drop_own_tallies(period);
	if (exporter->recorder.history.path && period->duration_s > 0)
		mt_recorder__add(&exporter->recorder, g_steal_pointer(&period));
}

/* Periods end at round times of the day, and none is much shorter than the others. */
static __u64 next_end_ns(const struct exporter *exporter)
{
	__u64 period_ns = exporter->period_ns,
	      left_ns = period_ns - g_get_real_time() * 1000 % period_ns;

	return mt_now_ns() + left_ns + (left_ns < period_ns / 4 ? period_ns : 0);
}

static unsigned int append_metrics(struct exporter *exporter, const struct mt_scrape *scrape)
{
	g_autoptr(GPtrArray) absent = mt_capture__absent_targets(mt_run__capture(exporter->run));

	/* Better the totals of a moment ago than no answer. */
	if (!mt_run__is_behind(exporter->run))
		update(exporter);
	mt_metrics__append(scrape, exporter->totals);
	if (exporter->nr_targets)
		mt_metric__single(scrape, "memtrace_absent_targets",
				  "Targets of --cgroup and --container that do not exist now.",
				  absent->len);
	mt_recorder__poll(&exporter->recorder);
	if (exporter->recorder.history.path)
		mt_metric__single(scrape, "memtrace_history_failures_total",
				  "Periods that could not be written to the history.",
				  exporter->recorder.nr_failures);
	mt_metrics__append_process(scrape, exporter->started_s);
	return 200;
}

static unsigned int write_metrics(void *exporter, GString *body)
{
	return append_metrics(exporter, &(struct mt_scrape){ body });
}

static unsigned int write_metrics_to_store(void *context, GString *body)
{
	struct exporter *exporter = context;
	bool follows = exporter->stored_ns && mt_now_ns() - exporter->stored_ns < LOOKBACK_NS;

	exporter->stored_ns = mt_now_ns();
	return append_metrics(exporter, &(struct mt_scrape){ body, true, follows });
}

/* The thread that answers is the one that samples, so an answer shows that it is not stuck. */
static unsigned int write_health(void *context, GString *body)
{
	const struct exporter *exporter = context;
	g_autoptr(GPtrArray) absent = mt_capture__absent_targets(mt_run__capture(exporter->run));
	bool has_cpus = exporter->totals->latest->cpus_covered;
	bool samples = has_cpus && (!absent->len || absent->len < exporter->nr_targets);

	if (samples || !has_cpus)
		g_string_append(body, samples ? "ok\n" : "no CPU is being sampled\n");
	mt_for_each(char, name, absent) {
		g_autofree char *text = mt_text__printable(name);

		g_string_append_printf(body, "the target '%s' is absent\n", text);
	}
	return samples ? 200 : 503;
}

static unsigned int write_index(void *context, GString *body)
{
	g_string_append(body, "memtrace " MT_VERSION "\n/metrics\n/healthz\n");
	return 200;
}

static const struct mt_page pages[] = {
	{ "/metrics", MT_METRICS_TYPE, write_metrics_to_store,
	  "X-Prometheus-Scrape-Timeout-Seconds" },
	{ "/metrics", MT_METRICS_TYPE, write_metrics },
	{ "/healthz", "text/plain", write_health },
	{ "/", "text/plain", write_index },
	{},
};

static void answer_clients(void *http)
{
	mt_http__work(http);
}

static int serve(struct exporter *exporter, const struct mt_options *options)
{
	struct mt_source_info source = mt_capture__peek(mt_run__capture(exporter->run))->info;
	struct mt_http *http = exporter->http;
	bool locks_memory = mt_capture__locks_memory(mt_run__capture(exporter->run));
	int err = mt_run__refuse_type(exporter->run, options) ?: mt_privilege__shed(locks_memory);
	__u64 end_ns = next_end_ns(exporter);

	if (err)
		return err;
	exporter->logged_notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	exporter->totals = mt_totals__new(&source, options->max_cgroups,
					  options->expiry_ns ?: DEFAULT_EXPIRY_NS);
	update(exporter);
	mt_warn("serving http://%s/metrics from the %s source", mt_http__address(http),
		mt_source_names[source.id]);
	mt_run__if_behind(exporter->run, answer_clients, http);
	while (mt_run__wait(exporter->run, MIN(mt_http__due_ns(http), end_ns), mt_http__fd(http)) !=
	       MT_WAKE_END) {
		mt_http__work(http);
		if (mt_now_ns() < end_ns)
			continue;
		end_period(exporter);
		end_ns = next_end_ns(exporter);
	}
	if (options->history)
		end_period(exporter);
	return 0;
}

/* Every view and top, and of the usual keys all but pages and lines, which hardly repeat. */
static void history_needs(struct exporter *exporter, struct mt_needs *needs)
{
	exporter->resident = mt_gauge_resident;
	exporter->resident.interval_ns = exporter->period_ns / 2;
	mt_top_page__history_needs(needs);
	mt_inputs__needs_of_save(&(struct mt_request){}, needs);
	g_array_set_size(needs->tallies, needs->nr_extra);
	for (unsigned int i = needs->tallies->len; i--;) {
		struct mt_tally_spec *spec =
			&g_array_index(needs->tallies, struct mt_tally_spec, i);

		spec->costly |= spec->dims & (MT_DIM(SRCLINE) | MT_DIM(INLINED) | MT_DIM(INSN) |
					      MT_DIM(TYPE) | MT_DIM(FIELD));
		if (spec->gauge == &mt_gauge_resident)
			spec->gauge = &exporter->resident;
		if (spec->dims & MT_DIM(PAGE) && !spec->from && !spec->required)
			g_array_remove_index(needs->tallies, i);
	}
	needs->nr_extra = needs->tallies->len;
}

static int sample_and_serve(struct exporter *exporter, const struct mt_options *given)
{
	struct mt_needs needs = mt_options__needs(given);
	const struct mt_targets *targets = &given->capture.targets;
	struct mt_options options = *given;
	int err;

	options.capture.overhead_percent = given->capture.overhead_percent ?:
						   given->history	   ? PERCENT_WITH_HISTORY :
									     DEFAULT_PERCENT;
	options.capture.is_unhurried = true;
	exporter->nr_targets = (targets->cgroups ? targets->cgroups->len : 0) +
			       (targets->containers ? targets->containers->len : 0);
	needs.max_rows = MAX_ROWS;
	needs.is_one_step = true;
	if (given->history)
		history_needs(exporter, &needs);
	mt_figures__needs(&needs, given->history);
	err = mt_run__start(&options, &needs, &exporter->run);
	g_array_unref(needs.tallies);
	if (err)
		return err;
	err = serve(exporter, &options);
	mt_run__finish(exporter->run);
	return err;
}

static int open_history(struct exporter *exporter, const struct mt_options *options)
{
	if (!options->history && options->history_bytes)
		return mt_fail(MT_EXIT_USAGE, "--history-size needs --history DIR");
	if (exporter->period_ns < 100 * MT_NS_PER_MS || exporter->period_ns > 3600 * MT_NS_PER_S)
		return mt_fail(MT_EXIT_USAGE, "--history-period must be from 100ms to 1h");
	if (!options->history)
		return 0;
	return mt_history__open(&exporter->recorder.history, options->history, exporter->period_ns,
				options->history_bytes ?: DEFAULT_HISTORY_BYTES);
}

/*
 * It is wanted most when the CPUs are crowded, and its budget bounds what it takes. A priority that
 * the user chose stays, and without CAP_SYS_NICE so does the usual one.
 */
static void raise_priority(void)
{
	if (!getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, NICENESS);
}

static int run_serve(const struct mt_options *options)
{
	struct exporter exporter = { .period_ns = options->period_ns ?: DEFAULT_PERIOD_NS,
				     .started_s = (double)g_get_real_time() / G_USEC_PER_SEC };
	int err = open_history(&exporter, options) ?:
			  mt_http__listen(options->listen ?: "", pages, &exporter, &exporter.http);

	if (!err) {
		raise_priority();
		err = sample_and_serve(&exporter, options);
		mt_http__free(exporter.http);
	}
	mt_recorder__finish(&exporter.recorder);
	mt_totals__free(exporter.totals);
	g_clear_pointer(&exporter.logged_notes, g_hash_table_unref);
	return err;
}

const struct mt_command mt_command_serve = {
	.name = "serve",
	.purpose = "Export metrics to Prometheus, and keep a history",
	.takes = MT_TAKES_DURATION | MT_TAKES_TARGET | MT_TAKES_SOURCE | MT_TAKES_TYPE |
		 MT_TAKES_SERVER,
	.run = run_serve,
};
