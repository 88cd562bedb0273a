// SPDX-License-Identifier: GPL-2.0
/* The Prometheus exporter. */
#include <malloc.h>
#include "base/error.h"
#include "base/text.h"
#include "capture/hierarchy.h"
#include "cmd/command.h"
#include "cmd/run.h"
#include "serve/http.h"
#include "serve/metrics.h"
#include "serve/privilege.h"

#define DEFAULT_PERCENT	  0.3
#define DEFAULT_CGROUPS	  500
#define DEFAULT_EXPIRY_NS (120 * MT_NS_PER_S)
/* A scrape brings the totals up to date. Without one, this keeps the open period small. */
#define LONGEST_PERIOD_NS (20 * MT_NS_PER_S)

struct exporter {
	struct mt_run *run;
	struct mt_http *http;
	struct mt_totals *totals;
	GPtrArray *mounts; /* of cgroups; only during an update, and once it is needed */
	__u64 updated_ns;
	unsigned int nr_targets; /* cgroups and containers */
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

static void update(struct exporter *exporter)
{
	struct mt_profile *profile = mt_capture__take(mt_run__capture(exporter->run));

	mt_for_each(char, note, profile->notes)
		if (!has_note(exporter->totals->latest, note))
			mt_warn("%s", note);
	exporter->updated_ns = mt_now_ns();
	mt_totals__add(exporter->totals, profile, exporter->updated_ns);
	mt_totals__expire(exporter->totals, exporter->updated_ns, cgroup_exists, exporter);
	g_clear_pointer(&exporter->mounts, g_ptr_array_unref);
}

static unsigned int write_metrics(void *context, GString *body)
{
	struct exporter *exporter = context;
	g_autoptr(GPtrArray) absent = mt_capture__absent_targets(mt_run__capture(exporter->run));

	update(exporter);
	mt_metrics__append(body, exporter->totals);
	if (exporter->nr_targets)
		mt_metrics__append_absent_targets(body, absent->len);
	mt_metrics__append_process(body, exporter->started_s);
	return 200;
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
	{ "/metrics", MT_METRICS_TYPE, write_metrics },
	{ "/healthz", "text/plain", write_health },
	{ "/", "text/plain", write_index },
	{},
};

static int serve(struct exporter *exporter, const struct mt_options *options)
{
	enum mt_source source = mt_capture__peek(mt_run__capture(exporter->run))->info.id;
	struct mt_http *http = exporter->http;
	int err = mt_run__refuse_type(exporter->run, options) ?: mt_privilege__shed(source);

	if (err)
		return err;
	update(exporter);
	/* Starting up read the kernel's BTF, which is not needed again. */
	malloc_trim(0);
	mt_warn("serving http://%s/metrics from the %s source", mt_http__address(http),
		mt_source_names[source]);
	while (mt_run__wait(exporter->run,
			    MIN(mt_http__due_ns(http), exporter->updated_ns + LONGEST_PERIOD_NS),
			    mt_http__fd(http)) != MT_WAKE_END) {
		mt_http__work(http);
		if (mt_now_ns() >= exporter->updated_ns + LONGEST_PERIOD_NS)
			update(exporter);
	}
	return 0;
}

static int sample_and_serve(struct exporter *exporter, const struct mt_options *given)
{
	struct mt_needs needs = mt_options__needs(given);
	const struct mt_targets *targets = &given->capture.targets;
	struct mt_options options = *given;
	int err;

	options.capture.overhead_percent = given->capture.overhead_percent ?: DEFAULT_PERCENT;
	exporter->nr_targets = (targets->cgroups ? targets->cgroups->len : 0) +
			       (targets->containers ? targets->containers->len : 0);
	mt_totals__needs(&needs);
	err = mt_run__start(&options, &needs, &exporter->run);
	g_array_unref(needs.tallies);
	if (err)
		return err;
	err = serve(exporter, &options);
	mt_run__finish(exporter->run);
	return err;
}

static int run_serve(const struct mt_options *options)
{
	struct exporter exporter = { .started_s = (double)g_get_real_time() / G_USEC_PER_SEC };
	int err = mt_http__listen(options->listen ?: "", pages, &exporter, &exporter.http);

	if (err)
		return err;
	exporter.totals = mt_totals__new(options->max_cgroups ?: DEFAULT_CGROUPS,
					 options->expiry_ns ?: DEFAULT_EXPIRY_NS);
	err = sample_and_serve(&exporter, options);
	mt_http__free(exporter.http);
	mt_totals__free(exporter.totals);
	return err;
}

const struct mt_command mt_command_serve = {
	.name = "serve",
	.purpose = "Export metrics to Prometheus",
	.takes = MT_TAKES_DURATION | MT_TAKES_TARGET | MT_TAKES_SOURCE | MT_TAKES_TYPE |
		 MT_TAKES_SERVER,
	.run = run_serve,
};
