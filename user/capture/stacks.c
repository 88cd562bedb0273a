// SPDX-License-Identifier: GPL-2.0
/* The ring through which BPF sends each new call chain. */
#include <string.h>
#include "base/memory.h"
#include "base/error.h"
#include "capture/program.h"
#include "capture/unwinder.h"
#include "names/stacks.h"
#include "memtrace.skel.h"

#define MAX_UNFINISHED_BYTES (4 << 20)
/* Other code may be loaded at an address, so its rule is not kept for ever. */
#define RULE_SECONDS 8

struct receiver {
	const struct mt_capture *capture;
	struct ring_buffer *ring;
	__u64 aged_ns;
	struct mt_frame_slot *rules;
	GQueue unfinished; /* GBytes of records */
	size_t unfinished_bytes;
	unsigned int seconds;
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
	bpf_map__set_max_entries(capture->skel->maps.stack_walks,
				 MAX(libbpf_num_possible_cpus(), 1));
	bpf_map__set_max_entries(capture->skel->maps.unwind_rules, MT_UNWIND_SLOTS);
	return 0;
}

static void add(const struct receiver *receiver, const struct mt_stack_record *record)
{
	mt_stacks__add(mt_gather__stacks(receiver->capture->gather), record->id, record->ip,
		       record->chain, record->length);
}

static int on_record(void *state, void *data, size_t size)
{
	const struct mt_stack_record *record = data;
	struct receiver *receiver = state;

	if (record->state == MT_STACK_WHOLE) {
		add(receiver, record);
	} else if (receiver->unfinished_bytes < MAX_UNFINISHED_BYTES &&
		   mt_memory__allows(MT_SHARE_STACK_COPIES, receiver->unfinished_bytes)) {
		g_queue_push_tail(&receiver->unfinished, g_bytes_new(data, size));
		receiver->unfinished_bytes += size;
	}
	return 0;
}

static void finish_stacks(void *state)
{
	struct receiver *receiver = state;
	g_autofree struct mt_stack_record *record = g_new(struct mt_stack_record, 1);

	for (unsigned int left = receiver->unfinished.length; left; left--) {
		g_autoptr(GBytes) bytes = g_queue_pop_head(&receiver->unfinished);
		size_t size = g_bytes_get_size(bytes);

		receiver->unfinished_bytes -= size;
		memcpy(record, g_bytes_get_data(bytes, NULL), size);
		mt_unwind(mt_gather__symbols(receiver->capture->gather), receiver->rules, record,
			  size);
		add(receiver, record);
	}
}

static void expire_rules(void *state)
{
	struct receiver *receiver = state;
	const size_t share = MT_UNWIND_SLOTS / RULE_SECONDS;

	memset(receiver->rules + receiver->seconds++ % RULE_SECONDS * share, 0,
	       share * sizeof(*receiver->rules));
}

static void free_receiver(void *state)
{
	g_queue_clear_full(&((struct receiver *)state)->unfinished, (GDestroyNotify)g_bytes_unref);
	g_free(state);
}

static int open_ring(void *state)
{
	struct receiver *receiver = state;
	const struct mt_capture *capture = receiver->capture;

	receiver->ring =
		mt_capture__ring(capture, capture->skel->maps.stack_ring, on_record, receiver);
	receiver->rules = mt_capture__array(capture, capture->skel->maps.unwind_rules);
	return receiver->ring && receiver->rules ? 0 : -MT_EXIT_CANNOT_SAMPLE;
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
	.refine = finish_stacks,
	.tick = expire_rules,
	.free = free_receiver,
};
