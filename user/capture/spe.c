// SPDX-License-Identifier: GPL-2.0
/* Feeds Arm SPE's records to the accounting, each with the task that BPF says was running. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include "arch/machine.h"
#include "base/error.h"
#include "capture/cause.h"
#include "capture/history.h"
#include "capture/part.h"
#include "capture/spe_buffer.h"
#include "capture/spe_clock.h"
#include "memtrace.skel.h"

/* At the default period, a CPU writes about 300 KiB a second. */
#define LEAST_BUFFER_BYTES (256 << 10)
#define MOST_BUFFER_BYTES  (2 << 20)
/* The machine's buffers together stay within what may be locked without CAP_IPC_LOCK. */
#define USUAL_TOTAL_BYTES   (4 << 20)
#define FAST_PERIOD	    (64 << 10)
#define SLICE_BYTES_PER_CPU (128 << 10)

static const struct {
	const char *name;
	bool after_change;
} tracepoints[] = { { "sched_switch" }, { "task_rename" }, { "cgroup_attach_task", true } };

struct stream {
	struct spe *spe;
	struct mt_spe_buffer buffer;
	enum mt_spe_codes codes;
	int event;
};

struct spe {
	struct mt_capture *capture;
	GPtrArray *streams;
	struct ring_buffer *slices;
	int link_fds[G_N_ELEMENTS(tracepoints)];
	struct mt_history *history;
	struct mt_spe_clock clock;
	__u64 flushed_ns; /* 0 unless a flush is waiting to be read */
	__u32 epoch;
	__u64 epoch_began_ns; /* 0 once the threads from before it are forgotten */
	struct mt_spe_losses losses;
	__u64 filtered, nameless;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source == MT_SOURCE_SPE;
}

static void free_stream(void *stream)
{
	mt_spe_buffer__close(&((struct stream *)stream)->buffer);
	g_free(stream);
}

static int prepare(struct mt_capture *capture, void **state)
{
	struct memtrace_bpf *skel = capture->skel;
	struct spe *spe = g_new0(struct spe, 1);
	unsigned int cpus = CLAMP(capture->online_cpus->len, 8, 64);

	spe->capture = capture;
	spe->streams = g_ptr_array_new_with_free_func(free_stream);
	spe->history = mt_history__new();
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

static int open_cpu(struct spe *spe, unsigned int cpu)
{
	struct mt_capture *capture = spe->capture;

	for (unsigned int i = 0; i < capture->plan->groups->len; i++) {
		const struct mt_planned_group *group = mt_plan__group(capture->plan, i);
		const struct mt_planned_event *event = &group->events[0];
		__u64 midr = mt_machine__midr(capture->machine, cpu);
		struct stream *stream;
		int err;

		if (!mt_group__serves(group, cpu))
			continue;
		stream = g_new0(struct stream, 1);
		stream->spe = spe;
		stream->codes = mt_arm_core__find(midr)->spe_codes;
		stream->event =
			mt_profile__add_event(mt_gather__profile(capture->gather), &event->meaning);
		err = mt_spe_buffer__open(&stream->buffer, group, cpu,
					  buffer_bytes(capture, event->attr.sample_period));
		if (err) {
			free_stream(stream);
			return err;
		}
		g_ptr_array_add(spe->streams, stream);
		mt_capture__watch(capture, stream->buffer.fd);
		if (capture->running)
			mt_spe_buffer__enable(&stream->buffer, true);
	}
	return 0;
}

static int on_slice(void *history, void *slice, size_t size)
{
	mt_history__add(history, slice);
	return 0;
}

static int follow_tasks(struct spe *spe)
{
	struct memtrace_bpf *skel = spe->capture->skel;
	int fd = bpf_map__fd(skel->maps.slices);

	spe->slices = ring_buffer__new(fd, on_slice, spe->history, NULL);
	if (!spe->slices)
		return mt_cause__fail(errno, "cannot map the ring of context switches");
	mt_capture__watch(spe->capture, fd);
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

static int open_all(void *state)
{
	struct spe *spe = state;
	const GArray *cpus = spe->capture->cpus;
	int err = 0;

	for (unsigned int i = 0; i < cpus->len && !err; i++)
		err = open_cpu(spe, g_array_index(cpus, unsigned int, i));
	if (!err && !spe->streams->len)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "none of the chosen CPUs has SPE; memtrace doctor shows which do");
	return err ?: follow_tasks(spe);
}

static void enable_all(struct spe *spe, bool enable)
{
	mt_for_each(struct stream, stream, spe->streams)
		mt_spe_buffer__enable(&stream->buffer, enable);
}

static void start(void *state)
{
	struct spe *spe = state;

	mt_spe_clock__sync(&spe->clock);
	enable_all(spe, true);
}

static void stop(void *state)
{
	enable_all(state, false);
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
	__u32 thread;

	mt_spe_record__to_sample(record, stream->codes, &sample);
	thread = sample.key.tid;
	if (record->timestamp)
		sample.time_ns = mt_spe_clock__ns(&spe->clock, record->timestamp);
	if (thread != MT_NO_TASK && !spe->capture->skel->bss->records_have_context)
		spe->capture->skel->bss->records_have_context = true;
	if (thread == MT_NO_TASK && record->timestamp)
		thread = mt_history__thread(spe->history, sample.key.cpu, sample.time_ns);
	identity = mt_history__identity(spe->history, thread, sample.time_ns);
	if (!identity) {
		spe->nameless++;
	} else if (!identity->is_target) {
		spe->filtered++;
	} else {
		set_task(&sample.key, identity);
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
			spe->capture->table_is_filling = true;
	}
	if (spe->flushed_ns)
		mt_history__trim(spe->history, spe->flushed_ns);
	spe->flushed_ns = 0;
}

static void close_cpu(struct spe *spe, unsigned int cpu)
{
	for (unsigned int i = spe->streams->len; i--;) {
		struct stream *stream = spe->streams->pdata[i];

		if (stream->buffer.cpu == cpu)
			g_ptr_array_remove_index_fast(spe->streams, i);
	}
}

static void cpu_came(void *state, unsigned int cpu)
{
	struct spe *spe = state;

	close_cpu(spe, cpu);
	if (!mt_cpus__have(spe->capture->cpus, cpu))
		return;
	mt_profile__note(
		mt_gather__profile(spe->capture->gather),
		"A CPU came online while sampling; up to its first two seconds are missing.");
	if (open_cpu(spe, cpu))
		mt_warn("%s", mt_error());
}

/* In a new epoch BPF describes every thread again, and a tick later no older record is left. */
static void forget_old_threads(struct spe *spe)
{
	__u32 epoch = spe->capture->skel->bss->shared.epoch;

	if (spe->epoch_began_ns)
		mt_history__forget_threads(spe->history, spe->epoch_began_ns);
	spe->epoch_began_ns = epoch != spe->epoch ? spe->capture->drained_ns : 0;
	spe->epoch = epoch;
}

static void tick(void *state)
{
	struct spe *spe = state;

	forget_old_threads(spe);
	/* A CPU may have gone and come back between two looks at the list of those online. */
	for (unsigned int i = spe->streams->len; i--;) {
		struct stream *stream = spe->streams->pdata[i];

		if (!mt_spe_buffer__is_alive(&stream->buffer) &&
		    mt_cpus__have(spe->capture->cpus, stream->buffer.cpu))
			mt_capture__cpu_came(spe->capture, stream->buffer.cpu);
	}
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
	profile->cpus_covered = 0;
	mt_for_each(struct stream, stream, spe->streams)
		profile->cpus_covered += mt_cpus__have(spe->capture->cpus, stream->buffer.cpu);
	spe->losses = (struct mt_spe_losses){ 0 };
	spe->filtered = spe->nameless = 0;
}

static void free_spe(void *state)
{
	struct spe *spe = state;

	for (size_t i = 0; i < G_N_ELEMENTS(tracepoints); i++)
		if (spe->link_fds[i] >= 0)
			close(spe->link_fds[i]);
	ring_buffer__free(spe->slices);
	g_ptr_array_unref(spe->streams);
	mt_history__free(spe->history);
	g_free(spe);
}

const struct mt_capture_part mt_part_spe = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_all,
	.start = start,
	.flush = flush,
	.read = read_streams,
	.tick = tick,
	.cpu_came = cpu_came,
	.report = report,
	.stop = stop,
	.free = free_spe,
};
