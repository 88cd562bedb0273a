// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <unistd.h>
#include "base/error.h"
#include "base/file.h"
#include "base/parse.h"
#include "capture/calibration.h"
#include "capture/facts.h"
#include "cmd/known_work.h"
#include "cmd/memory_table.h"
#include "cmd/run.h"
#include "cmd/verify.h"
#include "profile/host.h"
#include "view/known_answers.h"
#include "view/wait_columns.h"

#define KIB	       1024ULL
#define MIB	       (1024 * KIB)
#define STEP_NS	       (250 * MT_NS_PER_MS)
#define LONGEST_NS     (3 * MT_NS_PER_S)
#define ENOUGH_SAMPLES 1000
#define TIMER_HZ       2000
/* IBS samples every op, and about one in ten of a workload's is its load. */
#define ENOUGH_IBS_SAMPLES 4000

static __u64 round_down_to_power(__u64 bytes)
{
	return 1ULL << (g_bit_storage(bytes) - 1);
}

static __u64 size_of(enum mt_known workload, const struct mt_profile *host)
{
	__u64 l1 = mt_host__cache_bytes(host, 1) ?: 32 * KIB,
	      l2 = mt_host__cache_bytes(host, 2) ?: 512 * KIB;
	/* An Arm system cache is often not listed, so the last cache is only a lower bound. */
	__u64 far = CLAMP(16 * mt_host__last_cache_bytes(host), 512 * MIB, 4096 * MIB);

	switch (workload) {
	case MT_KNOWN_FITS_L1:
		return round_down_to_power(l1 / 2);
	case MT_KNOWN_FITS_L2:
		return round_down_to_power(MIN(8 * l1, l2 / 2));
	case MT_KNOWN_BEYOND_L3:
	case MT_KNOWN_STREAM:
		return round_down_to_power(MIN(far, MAX(mt_available_bytes() / 4, MIB)));
	default:
		return 64;
	}
}

static bool can_run(const struct mt_known_run *known, const struct mt_profile *host,
		    const struct mt_known_answers *answers)
{
	cpu_set_t allowed[MT_MAX_CPUS / CPU_SETSIZE] = { 0 };
	const char *lacking = NULL;
	int least_cpus = 2;

	sched_getaffinity(0, sizeof(allowed), allowed);
	if (answers->source.unit != MT_UNIT_NS && mt_file__number(0, "/" MT_CPU_DIR "/smt/active"))
		least_cpus++;
	if (known->workload == MT_KNOWN_SHARED_LINE &&
	    CPU_COUNT_S(sizeof(allowed), allowed) < least_cpus)
		lacking = "a shared line takes two cores";
	if ((known->workload == MT_KNOWN_BEYOND_L3 || known->workload == MT_KNOWN_STREAM) &&
	    known->size < 4 * mt_host__last_cache_bytes(host))
		lacking = "too little memory is free to go far beyond L3";
	if (lacking)
		mt_report__note(answers->table->report, "A workload was skipped: %s.", lacking);
	return !lacking;
}

static bool has_enough(const struct mt_profile *so_far, bool for_waits)
{
	return so_far->counts[MT_COUNT_COUNTED] >=
	       (so_far->info.id == MT_SOURCE_IBS ? ENOUGH_IBS_SAMPLES : ENOUGH_SAMPLES) *
		       (for_waits ? 2ULL : 1);
}

/* Without @spec it measures waits. *@done is what the workload did meanwhile. */
static int sample_work(struct mt_options options, const struct mt_known_work *work,
		       const struct mt_tally_spec *spec, struct mt_bug_report *bug,
		       struct mt_profile **profile, struct mt_known_progress *done)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(__u32));
	struct mt_needs needs = mt_options__needs(&options);
	g_autoptr(GArray) tallies = needs.tallies;
	struct mt_known_progress before;
	struct mt_capture *capture;
	struct mt_run *run;
	int err;

	if (spec)
		g_array_append_vals(tallies, spec, 1);
	else
		mt_wait_tallies__need(&mt_code_waits, tallies);
	if (bug)
		mt_bug_report__begin_workload(bug, &needs);
	options.capture.targets.pids = g_array_append_vals(pids, &work->pid, 1);
	options.duration_ns = LONGEST_NS;
	err = mt_run__start(&options, &needs, &run);
	if (err)
		return err;
	before = mt_known_work__progress(work);
	capture = mt_run__capture(run);
	while (mt_run__wait(run, mt_now_ns() + STEP_NS, -1) != MT_WAKE_END &&
	       !has_enough(mt_capture__peek(capture), !spec))
		mt_progress("sampling a workload with a known answer");
	mt_capture__stop(capture);
	*done = mt_known_work__progress(work);
	done->lines -= before.lines;
	done->cpu_ns -= before.cpu_ns;
	*profile = mt_capture__take(capture);
	mt_run__finish(run);
	mt_progress_clear();
	return mt_run__was_interrupted() ? mt_fail(MT_EXIT_FAILURE, "--verify was interrupted") : 0;
}

/* With the timer, whichever source is being verified. */
static int measure_waits(struct mt_options options, const struct mt_known_work *work,
			 struct mt_known_run *known, struct mt_wait *wait)
{
	g_autoptr(MtProfile) profile = NULL;
	g_autoptr(MtWaits) waits = NULL;
	struct mt_known_progress done;
	int err;

	if (options.capture.method != MT_METHOD_TIMER)
		options.capture.request = (struct mt_plan_request){ .freq = TIMER_HZ };
	options.capture.method = MT_METHOD_TIMER;
	err = sample_work(options, work, NULL, NULL, &profile, &done);
	if (err)
		return err;
	waits = mt_waits__new(profile, &mt_code_waits, 0);
	*wait = *mt_waits__find(waits, NULL);
	known->wait = wait;
	known->ns_a_line = done.cpu_ns / done.lines;
	known->bytes_per_s = done.lines * MT_PROBE_LINE / profile->duration_s;
	return 0;
}

static int try_workload(const struct mt_options *options, bool has_probes,
			struct mt_known_answers *answers, struct mt_known_run known,
			struct mt_bug_report *bug)
{
	struct mt_known_work work = { known.size,
				      known.workload == MT_KNOWN_SHARED_LINE ? MT_SHARE_LINE :
				      known.workload == MT_KNOWN_STREAM	     ? MT_READ_IN_ORDER :
									       MT_READ_AT_RANDOM };
	g_autoptr(MtProfile) profile = NULL;
	struct mt_tally_spec spec = mt_known_answers_tally;
	struct mt_known_progress done;
	struct mt_wait wait;
	int err = mt_known_work__start(&work);

	if (!mt_source__has(&answers->source, MT_HAS_ADDRESS))
		spec.dims &= ~MT_DIM(LINE);
	if (!err && work.pattern != MT_READ_IN_ORDER)
		err = sample_work(*options, &work, &spec, bug, &profile, &done);
	if (!err && work.pattern != MT_SHARE_LINE && has_probes)
		err = measure_waits(*options, &work, &known, &wait);
	mt_known_work__stop(&work);
	if (err)
		return err;
	if (bug && profile)
		mt_bug_report__end_workload(bug, mt_known_names[known.workload], profile);
	known.start = (__u64)work.memory;
	known.tally = profile ? mt_profile__get(profile, &spec) : NULL;
	mt_known_answers__check(answers, &known);
	return 0;
}

static void choose_rate(struct mt_plan_request *request, enum mt_source source)
{
	/* SPE counts ops, and a loop that waits for memory runs few. */
	if (source == MT_SOURCE_SPE)
		request->period = 16384;
	/* Counters also count the loads of their own interrupts. */
	else
		request->freq = source == MT_SOURCE_COUNTERS ? 250 : TIMER_HZ;
}

int mt_verify(const struct mt_options *options, const struct mt_machine *machine,
	      enum mt_method method, enum mt_source source, struct mt_report *report,
	      struct mt_bug_report *bug)
{
	struct mt_options own = *options;
	struct mt_plan_request *request = &own.capture.request;
	g_autoptr(MtProfile) host = mt_profile__new();
	struct mt_calibration calibration = mt_calibration__measure();
	bool has_probes = !options->capture.no_probes && !mt_calibration__obstacle(&calibration);
	struct mt_known_answers answers;
	int err = 0;

	/* A latency threshold would hide the hits that two of the workloads consist of. */
	request->ldlat = 0;
	request->ops = request->mode = 0;
	if (!request->freq && !request->period)
		choose_rate(request, source);
	own.capture.method = method;
	mt_facts__read(host->facts, machine);
	mt_known_answers__begin(&answers, report, source);
	for (enum mt_known workload = 0; workload < MT_NR_KNOWN && !err; workload++) {
		struct mt_known_run known = { workload, .size = size_of(workload, host) };

		if (workload == MT_KNOWN_STREAM && !has_probes)
			continue;
		if (can_run(&known, host, &answers))
			err = try_workload(&own, has_probes, &answers, known, bug);
		else
			mt_known_answers__check(&answers, &known);
	}
	return err ?: mt_known_answers__end(&answers) ? 0 : MT_EXIT_FAILURE;
}
