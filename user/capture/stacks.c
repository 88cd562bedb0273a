// SPDX-License-Identifier: GPL-2.0
/* The ring through which BPF sends each new call chain. */
#include <errno.h>
#include "capture/cause.h"
#include "capture/part.h"
#include "names/stacks.h"
#include "stack.h"
#include "memtrace.skel.h"

struct receiver {
	struct mt_capture *capture;
	struct ring_buffer *ring;
	__u64 aged_ns;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->request.fields & MT_FIELD_STACK;
}

static int prepare(struct mt_capture *capture, void **state)
{
	*state = g_memdup2(&(struct receiver){ capture }, sizeof(struct receiver));
	bpf_map__set_max_entries(capture->skel->maps.stacks_sent, MT_STACKS_REMEMBERED);
	bpf_map__set_max_entries(capture->skel->maps.stack_ring, MT_STACK_RING_BYTES);
	return 0;
}

static int on_record(void *stacks, void *data, size_t size)
{
	const struct mt_stack_record *record = data;

	mt_stacks__add(stacks, record->id, record->ip, record->chain,
		       (size - offsetof(struct mt_stack_record, chain)) / sizeof(*record->chain));
	return 0;
}

static int open_ring(void *state)
{
	struct receiver *receiver = state;
	struct mt_capture *capture = receiver->capture;
	int fd = bpf_map__fd(capture->skel->maps.stack_ring);

	receiver->ring = ring_buffer__new(fd, on_record, mt_gather__stacks(capture->gather), NULL);
	if (!receiver->ring)
		return mt_cause__fail(errno, "cannot map the ring of call stacks");
	mt_capture__watch(capture, fd);
	return 0;
}

static void read_ring(void *state)
{
	struct receiver *receiver = state;
	struct mt_capture *capture = receiver->capture;
	struct mt_stacks *stacks = mt_gather__stacks(capture->gather);

	ring_buffer__consume(receiver->ring);
	if (!mt_stacks__crowded(stacks))
		return;
	/* The old generation can go only when the cells that refer to it have been named. */
	if (capture->drained_ns <= receiver->aged_ns) {
		capture->table_is_filling = true;
		return;
	}
	mt_stacks__age(stacks);
	capture->skel->bss->stack_generation++;
	receiver->aged_ns = mt_now_ns();
}

static void free_receiver(void *state)
{
	ring_buffer__free(((struct receiver *)state)->ring);
	g_free(state);
}

const struct mt_capture_part mt_part_stacks = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_ring,
	.read = read_ring,
	.free = free_receiver,
};
