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

struct notices {
	struct mt_capture *capture;
	struct ring_buffer *ring;
	unsigned int seconds;
};

static int on_notice(void *context, void *data, size_t size)
{
	struct mt_capture *capture = context;
	const struct mt_cgroup_notice *notice = data;
	const char *end = (const char *)data + size;
	g_autoptr(GString) path = NULL;

	if (!notice->id) {
		capture->table_is_filling = true;
		return 0;
	}
	path = g_string_new(NULL);
	for (const char *name = notice->names; name < end; name += strlen(name) + 1)
		g_string_prepend_c(g_string_prepend(path, name), '/');
	if (!notice->complete)
		g_string_prepend(path, "/...");
	mt_gather__cgroup(capture->gather, notice->id & ~MT_CGROUP_V1, notice->id & MT_CGROUP_V1,
			  path->len ? path->str : "/");
	return 0;
}

static int prepare(struct mt_capture *capture, void **state)
{
	*state = g_memdup2(&(struct notices){ capture }, sizeof(struct notices));
	return 0;
}

static int open_ring(void *state)
{
	struct notices *notices = state;
	int fd = bpf_map__fd(notices->capture->skel->maps.notices);

	notices->ring = ring_buffer__new(fd, on_notice, notices->capture, NULL);
	if (!notices->ring)
		return mt_cause__fail(errno, "cannot map the ring of cgroup names");
	mt_capture__watch(notices->capture, fd);
	return 0;
}

static void read_ring(void *state)
{
	ring_buffer__consume(((struct notices *)state)->ring);
}

static void tick(void *state)
{
	struct notices *notices = state;

	if (++notices->seconds % EPOCH_SECONDS)
		return;
	notices->capture->skel->bss->shared.epoch++;
	mt_cgroups__sweep(mt_gather__cgroups(notices->capture->gather));
}

static void free_notices(void *state)
{
	ring_buffer__free(((struct notices *)state)->ring);
	g_free(state);
}

const struct mt_capture_part mt_part_notices = {
	.prepare = prepare,
	.open = open_ring,
	.read = read_ring,
	.tick = tick,
	.free = free_notices,
};
