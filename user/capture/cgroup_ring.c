// SPDX-License-Identifier: GPL-2.0
/* The ring through which BPF names each new cgroup, and asks for its table to be drained. */
#include "base/error.h"
#include "capture/program.h"
#include "names/cgroups.h"
#include "memtrace.skel.h"

/* A cgroup that had no sample for two epochs is forgotten, so dead ones do not pile up. */
#define EPOCH_SECONDS 10

struct receiver {
	const struct mt_capture *capture;
	struct ring_buffer *ring;
	unsigned int seconds;
};

static int on_record(void *context, void *data, size_t size)
{
	const struct mt_capture *capture = ((struct receiver *)context)->capture;
	const struct mt_cgroup_record *record = data;
	g_autofree char *path = NULL;

	if (!record->id) {
		mt_capture__drain_soon(capture);
		return 0;
	}
	path = mt_capture__path(record->names, record->length, record->complete);
	mt_gather__cgroup(capture->gather, record->id & ~MT_CGROUP_V1, record->id & MT_CGROUP_V1,
			  path);
	return 0;
}

static int prepare(const struct mt_capture *capture, void **state)
{
	*state = g_memdup2(&(struct receiver){ capture }, sizeof(struct receiver));
	return 0;
}

static int open_ring(void *state)
{
	struct receiver *receiver = state;

	receiver->ring = mt_capture__ring(
		receiver->capture, receiver->capture->skel->maps.cgroup_ring, on_record, receiver);
	return receiver->ring ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

static void read_ring(void *state)
{
	ring_buffer__consume(((struct receiver *)state)->ring);
}

static void name_containers(void *state)
{
	mt_cgroups__read_files(mt_gather__cgroups(((struct receiver *)state)->capture->gather));
}

static void tick(void *state)
{
	struct receiver *receiver = state;

	if (++receiver->seconds % EPOCH_SECONDS)
		return;
	receiver->capture->skel->bss->shared.epoch++;
	mt_cgroups__sweep(mt_gather__cgroups(receiver->capture->gather));
}

const struct mt_module mt_module_cgroup_ring = {
	.prepare = prepare,
	.open = open_ring,
	.read = read_ring,
	.refine = name_containers,
	.tick = tick,
	.free = g_free,
};
