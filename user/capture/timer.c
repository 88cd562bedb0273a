// SPDX-License-Identifier: GPL-2.0
/* The timer's user side: decodes the code that BPF meets for the first time, and teaches it. */
#include <errno.h>
#include <sys/mman.h>
#include "arch/insn.h"
#include "capture/cause.h"
#include "capture/part.h"
#include "names/symbols.h"
#include "ticks.h"
#include "memtrace.skel.h"

#define RECIPES_BYTES	   (MT_RECIPE_SLOTS * sizeof(struct mt_recipe_slot))
#define MAX_FUNCTION_BYTES (256 << 10)

struct timer {
	struct mt_capture *capture;
	const struct mt_isa *isa;
	struct mt_recipe_slot *recipes;
	struct ring_buffer *ring;
	GArray *held; /* struct mt_sample: their cgroups' names may still be on the way */
};

struct code {
	const __u8 *bytes;
	size_t size, at;
};

static struct code code_of_window(const struct mt_window *window)
{
	size_t start = window->has_first ? 0 : MT_CHUNK_BYTES;
	size_t end = sizeof(window->words) - (window->has_last ? 0 : MT_CHUNK_BYTES);

	return (struct code){ (const __u8 *)window->words + start, end - start,
			      window->at - start };
}

static void decode(struct timer *timer, const struct mt_stranger *stranger,
		   struct mt_recipe *recipe)
{
	struct code code = code_of_window(&stranger->window);

	mt_isa__recipe(timer->isa, code.bytes, code.size, code.at, recipe);
}

static const struct mt_recipe *learn(struct timer *timer, const struct mt_stranger *stranger)
{
	struct mt_recipe_slot *chosen = NULL;
	__u32 victim = g_random_int_range(0, MT_RECIPE_WAYS);

	for (__u32 way = 0; way < MT_RECIPE_WAYS; way++) {
		struct mt_recipe_slot *slot =
			&timer->recipes[mt_recipe_slot_index(stranger->tag, way)];

		if (slot->tag == stranger->tag)
			return &slot->recipe;
		if (!slot->tag || (way == victim && !chosen))
			chosen = slot;
	}
	__atomic_store_n(&chosen->tag, 0, __ATOMIC_RELAXED);
	__sync_synchronize();
	decode(timer, stranger, &chosen->recipe);
	__atomic_store_n(&chosen->tag, stranger->tag, __ATOMIC_RELEASE);
	return &chosen->recipe;
}

static int on_stranger(void *context, void *data, size_t size)
{
	const struct mt_stranger *stranger = data;
	struct mt_sample sample = stranger->sample;
	struct timer *timer = context;

	mt_recipe__apply(learn(timer, stranger), &stranger->regs, NULL, &sample.key);
	g_array_append_val(timer->held, sample);
	/* On a large machine they can come faster than they are decoded: let the rest have a turn.
	 */
	return timer->capture->running && timer->held->len >= 4096 ? -EAGAIN : 0;
}

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source == MT_SOURCE_TIMER;
}

static int prepare(struct mt_capture *capture, void **state)
{
	const json_t *arch = json_object_get(mt_gather__profile(capture->gather)->facts, "arch");
	struct timer *timer = *state = g_new0(struct timer, 1);

	timer->capture = capture;
	timer->isa = mt_isa__find(json_string_value(arch));
	timer->held = g_array_new(FALSE, FALSE, sizeof(struct mt_sample));
	capture->program = capture->skel->progs.on_tick;
	bpf_map__set_max_entries(capture->skel->maps.recipes, MT_RECIPE_SLOTS);
	bpf_map__set_max_entries(capture->skel->maps.strangers, (capture->cpus->len > 16 ? 4 : 1)
									<< 20);
	return 0;
}

static int open_maps(void *state)
{
	struct timer *timer = state;
	struct memtrace_bpf *skel = timer->capture->skel;
	void *recipes = mmap(NULL, RECIPES_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			     bpf_map__fd(skel->maps.recipes), 0);

	if (recipes == MAP_FAILED)
		return mt_cause__fail(errno, "cannot map the timer's recipes");
	timer->recipes = recipes;
	timer->ring = ring_buffer__new(bpf_map__fd(skel->maps.strangers), on_stranger, timer, NULL);
	if (!timer->ring)
		return mt_cause__fail(errno, "cannot map the timer's ring");
	mt_capture__watch(timer->capture, bpf_map__fd(skel->maps.strangers));
	return 0;
}

static void feed_held(struct timer *timer)
{
	for (unsigned int i = 0; i < timer->held->len; i++)
		mt_gather__sample(timer->capture->gather,
				  &g_array_index(timer->held, struct mt_sample, i));
	g_array_set_size(timer->held, 0);
}

static void read_ring(void *state)
{
	struct timer *timer = state;

	feed_held(timer);
	ring_buffer__consume(timer->ring);
}

static void report(void *state, struct mt_profile *profile)
{
	feed_held(state);
}

static void free_timer(void *state)
{
	struct timer *timer = state;

	ring_buffer__free(timer->ring);
	if (timer->recipes)
		munmap(timer->recipes, RECIPES_BYTES);
	g_array_unref(timer->held);
	g_free(timer);
}

const struct mt_capture_part mt_part_timer = {
	.wanted = wanted,
	.prepare = prepare,
	.open = open_maps,
	.read = read_ring,
	.report = report,
	.free = free_timer,
};
