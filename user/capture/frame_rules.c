// SPDX-License-Identifier: GPL-2.0
/* Teaches BPF how to step out of the C library, one place at a time; see bpf/caller.h. */
#include <string.h>
#include <sys/utsname.h>
#include "arch/insn.h"
#include "base/error.h"
#include "capture/program.h"
#include "memtrace.skel.h"

#define RING_BYTES (512 << 10)

struct frame_rules {
	const struct mt_capture *capture;
	const struct mt_isa *isa;
	struct mt_frame_slot *slots;
	struct ring_buffer *ring;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source == MT_SOURCE_TIMER &&
	       (capture->request.fields & MT_FIELD_SITE);
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct frame_rules *rules = *state = g_new0(struct frame_rules, 1);
	struct utsname system;

	uname(&system);
	*rules = (struct frame_rules){ capture, mt_isa__find(system.machine) };
	bpf_map__set_max_entries(capture->skel->maps.frame_rules, MT_FRAME_SLOTS);
	bpf_map__set_max_entries(capture->skel->maps.frame_ring, RING_BYTES);
	return 0;
}

static int on_request(void *context, void *data, size_t size)
{
	const struct mt_frame_request *request = data;
	struct frame_rules *rules = context;
	struct mt_frame_slot *slot = &rules->slots[(request->tag >> 32) % MT_FRAME_SLOTS], reply;
	__u8 code[sizeof(request->code)] = {};

	if ((slot->tag ^ slot->word) == request->tag)
		return 0;
	for (size_t at = 0; at < sizeof(code); at += MT_FRAME_CHUNK_BYTES)
		if (!(request->unread >> at / MT_FRAME_CHUNK_BYTES & 1))
			memcpy(code + at, request->code + at, MT_FRAME_CHUNK_BYTES);
	reply.rule = mt_isa__frame_rule(rules->isa, code, sizeof(code), request->at);
	reply.tag = request->tag ^ reply.word;
	*slot = reply;
	return 0;
}

static int open_maps(void *state)
{
	struct frame_rules *rules = state;
	const struct mt_capture *capture = rules->capture;

	rules->slots = mt_capture__array(capture, capture->skel->maps.frame_rules);
	rules->ring = mt_capture__ring(capture, capture->skel->maps.frame_ring, on_request, rules);
	return rules->slots && rules->ring ? 0 : -MT_EXIT_CANNOT_SAMPLE;
}

static void read_ring(void *state)
{
	ring_buffer__consume(((struct frame_rules *)state)->ring);
}

const struct mt_module mt_module_frame_rules = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_maps,
	.read = read_ring,
	.free = g_free,
};
