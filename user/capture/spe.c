// SPDX-License-Identifier: GPL-2.0
/* Feeds Arm SPE's records to the accounting, each with the task that BPF says was running. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include "arch/machine.h"
#include "base/error.h"
#include "base/file.h"
#include "capture/cause.h"
#include "capture/cost.h"
#include "capture/program.h"
#include "capture/sampler.h"
#include "capture/spe_buffer.h"
#include "capture/spe_clock.h"
#include "capture/thread_history.h"
#include "memtrace.skel.h"

/* At the default period, a CPU writes about 300 KiB a second. */
#define LEAST_BUFFER_BYTES (256 << 10)
#define MOST_BUFFER_BYTES  (2 << 20)
/* The machine's buffers together stay within what may be locked without CAP_IPC_LOCK. */
#define USUAL_TOTAL_BYTES   (4 << 20)
#define FAST_PERIOD	    (64 << 10)
#define SLICE_BYTES_PER_CPU (128 << 10)
/* An allowance for the BPF program that runs at every context switch. */
#define SWITCH_NS 200

static const struct {
	const char *name;
	bool after_change;
} tracepoints[] = { { "sched_switch" }, { "task_rename" }, { "cgroup_attach_task", true } };

struct stream {
	struct spe *spe;
	struct mt_spe_buffer buffer;
	enum mt_spe_codes codes;
	int event;
	__u64 records; /* in this drain */
};

struct spe {
	const struct mt_capture *capture;
	GPtrArray *streams;
	struct ring_buffer *slices;
	int link_fds[G_N_ELEMENTS(tracepoints)];
	struct mt_thread_history *history;
	struct mt_spe_clock clock;
	__u64 flushed_ns; /* 0 unless a flush is waiting to be read */
	__u32 epoch;
	__u64 epoch_began_ns; /* 0 once the threads from before it are forgotten */
	struct mt_spe_losses losses;
	__u64 filtered, nameless, switches;
};

static int prepare(const struct mt_capture *capture, void **state)
{
	struct memtrace_bpf *skel = capture->skel;
	struct spe *spe = g_new0(struct spe, 1);
	unsigned int cpus = CLAMP(capture->online_cpus->len, 8, 64);

	spe->capture = capture;
	spe->streams = g_ptr_array_new();
	spe->history = mt_thread_history__new();
	memset(spe->link_fds, -1, sizeof(spe->link_fds));
	*state = spe;
	bpf_program__set_autoload(skel->progs.on_slice_end, true);
	bpf_program__set_autoload(skel->progs.on_cgroup_move, true);
	bpf_map__set_max_entries(skel->maps.sent_identities, MT_SENT_THREADS);
	bpf_map__set_max_entries(skel->maps.slices, SLICE_BYTES_PER_CPU << g_bit_storage(cpus - 1));
	return 0;
}

static size_t buffer_bytes(const struct mt_capture *capture, __u64 period)
{
	size_t share = USUAL_TOTAL_BYTES >> g_bit_storage(capture->cpus->len - 1);

	return period < FAST_PERIOD ? MOST_BUFFER_BYTES :
				      CLAMP(share, LEAST_BUFFER_BYTES, MOST_BUFFER_BYTES);
}

/* A buffer takes up the plan's period at its next flush. */
static int open_stream(const struct mt_capture *capture, void *state, unsigned int cpu,
		       void **result)
{
	struct spe *spe = state;

	for (unsigned int i = 0; i < capture->plan->groups->len; i++) {
		const struct mt_planned_group *group = mt_plan__group(capture->plan, i);
		const struct mt_planned_event *event = &group->events[0];
		struct stream *stream;
		int err;

		if (!mt_group__serves(group, cpu))
			continue;
		stream = *result = g_new0(struct stream, 1);
		stream->spe = spe;
		stream->codes =
			mt_arm_core__find(mt_machine__midr(capture->machine, cpu))->spe_codes;
		stream->event =
			mt_profile__add_event(mt_gather__profile(capture->gather), &event->meaning);
		g_ptr_array_add(spe->streams, stream);
		err = mt_spe_buffer__open(&stream->buffer, group, cpu,
					  buffer_bytes(capture, event->attr.sample_period));
		if (!err)
			mt_capture__watch(capture, stream->buffer.fd);
		return err;
	}
	return 0;
}

static void close_stream(void *data)
{
	struct stream *stream = data;

	g_ptr_array_remove_fast(stream->spe->streams, stream);
	mt_spe_buffer__close(&stream->buffer);
	g_free(stream);
}

static void enable_stream(void *stream, bool enable)
{
	mt_spe_buffer__enable(&((struct stream *)stream)->buffer, enable);
}

static void count_records(void *data, struct mt_sampler_stats *stats)
{
	struct stream *stream = data;

	stats->samples += stream->records;
	stream->records = 0;
}

static bool is_alive(void *stream, struct mt_sampler_stats *stats)
{
	return mt_spe_buffer__is_alive(&((struct stream *)stream)->buffer);
}

static int on_slice(void *history, void *slice, size_t size)
{
	mt_thread_history__add(history, slice);
	return 0;
}

static int follow_tasks(void *state)
{
	struct spe *spe = state;
	struct memtrace_bpf *skel = spe->capture->skel;

	spe->slices = mt_capture__ring(spe->capture, skel->maps.slices, on_slice, spe->history);
	if (!spe->slices)
		return -MT_EXIT_CANNOT_SAMPLE;
	for (size_t i = 0; i < G_N_ELEMENTS(tracepoints); i++) {
		const struct bpf_program *program = tracepoints[i].after_change ?
							    skel->progs.on_cgroup_move :
							    skel->progs.on_slice_end;

		spe->link_fds[i] =
			bpf_raw_tracepoint_open(tracepoints[i].name, bpf_program__fd(program));
		if (spe->link_fds[i] < 0)
			return mt_cause__fail(errno, "cannot attach BPF to %s",
					      tracepoints[i].name);
	}
	return 0;
}

static void charge_for_switches(struct spe *spe)
{
	g_autofree char *stat = mt_file__text("/proc/stat");
	const char *line = stat ? strstr(stat, "\nctxt ") : NULL;
	__u64 before = spe->switches;

	spe->switches = line ? g_ascii_strtoull(line + strlen("\nctxt "), NULL, 10) : before;
	if (before)
		mt_cost__charge((double)(spe->switches - before) * SWITCH_NS);
}

static void start(void *state)
{
	mt_spe_clock__sync(&((struct spe *)state)->clock);
	charge_for_switches(state);
}

/* First the records, then who ran until after the last of them. */
static void flush(void *state)
{
	struct spe *spe = state;
	int program_fd = bpf_program__fd(spe->capture->skel->progs.on_slice_end);

	spe->flushed_ns = mt_now_ns();
	mt_for_each(struct stream, stream, spe->streams) {
		LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU,
			    .cpu = stream->buffer.cpu);

		if (mt_spe_buffer__flush(&stream->buffer))
			bpf_prog_test_run_opts(program_fd, &options);
	}
	mt_spe_clock__sync(&spe->clock);
}

static void set_task(struct mt_key *key, const struct mt_identity *identity)
{
	key->cgroup = identity->cgroup;
	key->cgroup_v1 = identity->cgroup_v1;
	key->image = identity->image;
	key->pid = identity->pid;
	key->tid = identity->tid;
	memcpy(key->comm, identity->comm, sizeof(key->comm));
}

static void on_record(const struct mt_spe_record *record, void *context)
{
	struct stream *stream = context;
	struct spe *spe = stream->spe;
	struct mt_sample sample = {
		.key = { .event = stream->event, .cpu = stream->buffer.cpu },
		.period = stream->buffer.period,
		.time_ns = spe->flushed_ns,
	};
	const struct mt_identity *identity;
	bool knows_cgroups;
	__u32 thread;

	stream->records++;
	mt_spe_record__to_sample(record, stream->codes, &sample);
	thread = sample.key.tid;
	if (record->timestamp)
		sample.time_ns = mt_spe_clock__ns(&spe->clock, record->timestamp);
	if (thread != MT_NO_TASK && !spe->capture->skel->bss->records_have_context)
		spe->capture->skel->bss->records_have_context = true;
	if (thread == MT_NO_TASK && record->timestamp)
		thread = mt_thread_history__thread(spe->history, sample.key.cpu, sample.time_ns);
	identity =
		mt_thread_history__identity(spe->history, thread, sample.time_ns, &knows_cgroups);
	if (!identity || (!knows_cgroups && spe->capture->settings->filter_cgroups)) {
		spe->nameless++;
	} else if (!identity->is_target) {
		spe->filtered++;
	} else {
		set_task(&sample.key, identity);
		if (!knows_cgroups)
			sample.key.cgroup = sample.key.cgroup_v1 = 0;
		mt_gather__sample(spe->capture->gather, &sample);
	}
}

static void read_streams(void *state)
{
	struct spe *spe = state;

	ring_buffer__consume(spe->slices);
	mt_for_each(struct stream, stream, spe->streams) {
		if (spe->flushed_ns)
			mt_spe_buffer__read(&stream->buffer, on_record, stream, &spe->losses);
		else if (mt_spe_buffer__is_filling(&stream->buffer))
			mt_capture__drain_soon(spe->capture);
	}
	if (spe->flushed_ns)
		mt_thread_history__trim(spe->history, spe->capture->drained_ns);
	spe->flushed_ns = 0;
}

/* In a new epoch BPF describes every thread again, and a tick later no older record is left. */
static void forget_old_threads(struct spe *spe)
{
	__u32 epoch = spe->capture->skel->bss->shared.epoch;

	if (spe->epoch_began_ns)
		mt_thread_history__forget_threads(spe->history, spe->epoch_began_ns);
	spe->epoch_began_ns = epoch != spe->epoch ? spe->capture->drained_ns : 0;
	spe->epoch = epoch;
}

static void tick(void *state)
{
	forget_old_threads(state);
	charge_for_switches(state);
}

static void report(void *state, struct mt_profile *profile)
{
	struct spe *spe = state;
	__u64 lost = spe->losses.damaged + spe->nameless;

	mt_profile__count(profile, MT_COUNT_SEEN, spe->filtered + lost);
	mt_profile__count(profile, MT_COUNT_FILTERED, spe->filtered);
	mt_profile__count(profile, MT_COUNT_LOST, lost);
	mt_profile__count(profile, MT_COUNT_TRUNCATED, spe->losses.truncations);
	mt_profile__count(profile, MT_COUNT_COLLISIONS, spe->losses.collisions);
	charge_for_switches(spe);
	spe->losses = (struct mt_spe_losses){ 0 };
	spe->filtered = spe->nameless = 0;
}

static void free_spe(void *state)
{
	struct spe *spe = state;

	for (size_t i = 0; i < G_N_ELEMENTS(tracepoints); i++)
		if (spe->link_fds[i] >= 0)
			close(spe->link_fds[i]);
	g_ptr_array_unref(spe->streams);
	mt_thread_history__free(spe->history);
	g_free(spe);
}

const struct mt_sampler mt_sampler_spe = {
	.sources = 1 << MT_SOURCE_SPE,
	.locks_memory = true,
	.module = {
		.prepare = prepare,
		.open = follow_tasks,
		.start = start,
		.flush = flush,
		.read = read_streams,
		.tick = tick,
		.report = report,
		.free = free_spe,
	},
	.cpu_ops = &(const struct mt_cpu_ops){
		.open = open_stream,
		.close = close_stream,
		.enable = enable_stream,
		.drain = count_records,
		.read_stats = is_alive,
	},
};
