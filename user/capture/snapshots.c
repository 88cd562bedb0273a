// SPDX-License-Identifier: GPL-2.0
/* Tells BPF which processes have a managed runtime, and passes their snapshots on. */
#include <errno.h>
#include <unistd.h>
#include <sys/timerfd.h>
#include "base/error.h"
#include "base/util.h"
#include "capture/cause.h"
#include "capture/program.h"
#include "names/runtime/client.h"
#include "names/runtime/detect.h"
#include "names/symbols.h"
#include "memtrace.skel.h"

/* A process gets no snapshots until a drain has shown it, so the first drains come early. */
#define FIRST_DRAIN_NS (16 * MT_NS_PER_MS)
#define EARLY_DRAINS   3

struct receiver {
	const struct mt_capture *capture;
	struct mt_inspector *inspector;
	struct ring_buffer *ring;
	int timer_fd;
	unsigned int early_drains;
	bool has_drained;
};

static bool wanted(const struct mt_capture *capture)
{
	return mt_gather__inspector(capture->gather);
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct receiver receiver = { capture, mt_gather__inspector(capture->gather),
				     .timer_fd = -1 };
	bool is_large = capture->request.fields & MT_FIELD_STACK || capture->cpus->len > 16;

	*state = g_memdup2(&receiver, sizeof(receiver));
	mt_inspector__start(receiver.inspector);
	bpf_map__set_max_entries(capture->skel->maps.snapshot_ring, (is_large ? 8 : 1) << 18);
	bpf_map__set_max_entries(capture->skel->maps.known_threads, MT_KNOWN_THREADS);
	return 0;
}

static void set_plan(void *state, struct mt_process_id id, const struct mt_snapshot_plan *plan)
{
	struct memtrace_bpf *skel = ((struct receiver *)state)->capture->skel;
	const struct bpf_map *plans = skel->maps.snapshot_plans;

	skel->bss->had_snapshot_plans = true;
	if (plan)
		bpf_map__update_elem(plans, &id, sizeof(id), plan, sizeof(*plan), BPF_ANY);
	else
		bpf_map__delete_elem(plans, &id, sizeof(id), 0);
}

static int on_snapshot(void *inspector, void *data, size_t size)
{
	mt_inspector__snapshot(inspector, data, size);
	return 0;
}

/* A runtime's file is large, and to index it would take much of a short run's budget. */
static void index_runtimes(const struct mt_capture *capture)
{
	struct mt_symbols *symbols = mt_gather__symbols(capture->gather);
	const GArray *pids = capture->options->targets.pids;

	for (unsigned int i = 0; pids && i < pids->len; i++) {
		struct mt_when when = { g_array_index(pids, __u32, i), mt_now_ns(), mt_now_ns() };
		struct mt_function function;
		struct mt_mapping code;

		if (mt_runtime__detect(mt_symbols__tasks(symbols), &when, &code) >= 0)
			mt_symbols__function(symbols, code.object,
					     code.file_offset + (code.end - code.start) / 2,
					     &function);
	}
}

static int open_ring(void *state)
{
	struct receiver *receiver = state;
	const struct mt_capture *capture = receiver->capture;

	receiver->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (receiver->timer_fd < 0)
		return mt_cause__fail(errno, "cannot make a timer");
	mt_capture__watch(capture, receiver->timer_fd);
	mt_capture__watch(capture, mt_inspector__fd(receiver->inspector));
	mt_inspector__on_plan(receiver->inspector, set_plan, receiver);
	index_runtimes(capture);
	receiver->ring = mt_capture__ring(capture, capture->skel->maps.snapshot_ring, on_snapshot,
					  receiver->inspector);
	return receiver->ring ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

static void plan_early_drain(void *state)
{
	struct receiver *receiver = state;
	struct itimerspec once = { .it_value.tv_nsec = FIRST_DRAIN_NS << receiver->early_drains };

	if (receiver->early_drains++ < EARLY_DRAINS)
		timerfd_settime(receiver->timer_fd, 0, &once, NULL);
}

static void read_ring(void *state)
{
	struct receiver *receiver = state;
	__u64 expirations;
	bool is_due = receiver->early_drains <= EARLY_DRAINS &&
		      read(receiver->timer_fd, &expirations, sizeof(expirations)) > 0;

	ring_buffer__consume(receiver->ring);
	mt_inspector__work(receiver->inspector);
	if (is_due)
		plan_early_drain(receiver);
	if (is_due || mt_inspector__is_crowded(receiver->inspector))
		mt_capture__drain_soon(receiver->capture);
}

static void refine(void *state)
{
	struct receiver *receiver = state;

	if (receiver->has_drained)
		mt_gather__notice_processes(receiver->capture->gather);
	receiver->has_drained = false;
}

static void note_drain(void *state)
{
	((struct receiver *)state)->has_drained = true;
}

static void free_receiver(void *state)
{
	struct receiver *receiver = state;

	mt_inspector__on_plan(receiver->inspector, NULL, NULL);
	if (receiver->timer_fd >= 0)
		close(receiver->timer_fd);
	g_free(receiver);
}

const struct mt_module mt_module_snapshots = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_ring,
	.start = plan_early_drain,
	.flush = note_drain,
	.read = read_ring,
	.refine = refine,
	.free = free_receiver,
};
