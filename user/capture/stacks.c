// SPDX-License-Identifier: GPL-2.0
/* The ring through which BPF sends each new call chain. */
#include "base/error.h"
#include "capture/program.h"
#include "names/stacks.h"
#include "stack.h"
#include "memtrace.skel.h"

struct receiver {
	const struct mt_capture *capture;
	struct ring_buffer *ring;
	__u64 aged_ns;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->request.fields & MT_FIELD_STACK;
}

static int prepare(const struct mt_capture *capture, void **state)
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
	const struct mt_capture *capture = receiver->capture;

	receiver->ring = mt_capture__ring(capture, capture->skel->maps.stack_ring, on_record,
					  mt_gather__stacks(capture->gather));
	return receiver->ring ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

static void read_ring(void *state)
{
	struct receiver *receiver = state;
	const struct mt_capture *capture = receiver->capture;
	struct mt_stacks *stacks = mt_gather__stacks(capture->gather);

	ring_buffer__consume(receiver->ring);
	if (!mt_stacks__crowded(stacks))
		return;
	/* The old generation can go only when the cells that refer to it have been named. */
	if (capture->drained_ns <= receiver->aged_ns) {
		mt_capture__drain_soon(capture);
		return;
	}
	mt_stacks__age(stacks);
	capture->skel->bss->stack_generation++;
	receiver->aged_ns = mt_now_ns();
}

const struct mt_module mt_module_stacks = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_ring,
	.read = read_ring,
	.free = g_free,
};
