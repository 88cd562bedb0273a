// SPDX-License-Identifier: GPL-2.0
/* The ring through which BPF names each new cgroup, and asks for its table to be drained. */
#include <errno.h>
#include <string.h>
#include "capture/cause.h"
#include "capture/part.h"
#include "names/cgroups.h"
#include "memtrace.skel.h"

/* A cgroup that had no sample for two epochs is forgotten, so dead ones do not pile up. */
#define EPOCH_SECONDS 10

struct receiver {
	struct mt_capture *capture;
	struct ring_buffer *ring;
	unsigned int seconds;
};

static int on_record(void *context, void *data, size_t size)
{
	struct mt_capture *capture = context;
	const struct mt_cgroup_record *record = data;
	const char *end = (const char *)data + size;
	g_autoptr(GString) path = NULL;

	if (!record->id) {
		capture->table_is_filling = true;
		return 0;
	}
	path = g_string_new(NULL);
	for (const char *name = record->names; name < end; name += strlen(name) + 1)
		g_string_prepend_c(g_string_prepend(path, name), '/');
	if (!record->complete)
		g_string_prepend(path, "/...");
	mt_gather__cgroup(capture->gather, record->id & ~MT_CGROUP_V1, record->id & MT_CGROUP_V1,
			  path->len ? path->str : "/");
	return 0;
}

static int prepare(struct mt_capture *capture, void **state)
{
	*state = g_memdup2(&(struct receiver){ capture }, sizeof(struct receiver));
	return 0;
}

static int open_ring(void *state)
{
	struct receiver *receiver = state;
	int fd = bpf_map__fd(receiver->capture->skel->maps.cgroup_ring);

	receiver->ring = ring_buffer__new(fd, on_record, receiver->capture, NULL);
	if (!receiver->ring)
		return mt_cause__fail(errno, "cannot map the ring of cgroup names");
	mt_capture__watch(receiver->capture, fd);
	return 0;
}

static void read_ring(void *state)
{
	ring_buffer__consume(((struct receiver *)state)->ring);
}

static void tick(void *state)
{
	struct receiver *receiver = state;

	if (++receiver->seconds % EPOCH_SECONDS)
		return;
	receiver->capture->skel->bss->shared.epoch++;
	mt_cgroups__sweep(mt_gather__cgroups(receiver->capture->gather));
}

static void free_cgroup_ring(void *state)
{
	ring_buffer__free(((struct receiver *)state)->ring);
	g_free(state);
}

const struct mt_capture_part mt_part_cgroup_ring = {
	.prepare = prepare,
	.open = open_ring,
	.read = read_ring,
	.tick = tick,
	.free = free_cgroup_ring,
};
