// SPDX-License-Identifier: GPL-2.0
/* The timer's user side: decodes the code that BPF meets for the first time, and teaches it. */
#include <errno.h>
#include "arch/insn.h"
#include "base/allowance.h"
#include "base/error.h"
#include "capture/cost.h"
#include "capture/kernel_table.h"
#include "capture/pair_clocks.h"
#include "capture/probes.h"
#include "capture/program.h"
#include "capture/sampler.h"
#include "names/symbols.h"
#include "profile/host.h"
#include "ticks.h"
#include "memtrace.skel.h"

#define MAX_FUNCTION_BYTES (256 << 10)
#define MAX_ROUGH	   512
#define TURN_NS		   (50 * MT_NS_PER_MS)

struct timer {
	const struct mt_capture *capture;
	const struct mt_isa *isa;
	struct mt_plan_slot *plans;
	struct ring_buffer *ring;
	struct mt_probes *probes; /* or NULL */
	__u64 turn_ends_ns;
	GArray *rough; /* struct mt_undecoded_sample: decoded from their windows alone so far */
	GArray *held;  /* the same: their cgroups' names may still be on the way */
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

static bool agree(const struct code *one, const struct code *other)
{
	size_t before = MIN(one->at, other->at);
	size_t after = MIN(one->size - one->at, other->size - other->at);

	return !memcmp(one->bytes + one->at - before, other->bytes + other->at - before,
		       before + after);
}

/* Points @code at its whole function, which has all the jumps that lead to the sample; or NULL. */
static GBytes *read_function(struct timer *timer, const struct mt_sample *sample, struct code *code)
{
	struct mt_symbols *symbols = mt_gather__symbols(timer->capture->gather);
	struct mt_when when = { sample->key.pid, sample->time_ns, sample->time_ns };
	struct mt_function function;
	struct mt_object *object;
	struct code whole;
	g_autoptr(GBytes) bytes = NULL;
	__u64 offset;

	object = mt_symbols__object(symbols, mt_symbols__place(symbols, &when, sample->key.ip),
				    &offset);
	if (!object || !mt_symbols__function(symbols, object, offset, &function) ||
	    function.size > MAX_FUNCTION_BYTES)
		return NULL;
	whole = (struct code){ .size = function.size, .at = offset - function.offset };
	if (whole.at <= code->at && whole.size - whole.at <= code->size - code->at)
		return NULL;

	bytes = mt_symbols__bytes(symbols, object, function.offset, function.size);
	whole.bytes = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
	/* The process may have patched its code. */
	if (!whole.bytes || !agree(&whole, code))
		return NULL;
	*code = whole;
	return g_steal_pointer(&bytes);
}

static const struct mt_access_plan *find_or_decode(struct timer *timer,
						   const struct mt_undecoded_sample *undecoded)
{
	struct code code = code_of_window(&undecoded->window);
	struct mt_plan_slot *chosen = NULL;
	__u32 victim = g_random_int_range(0, MT_PLAN_WAYS);

	for (__u32 way = 0; way < MT_PLAN_WAYS; way++) {
		struct mt_plan_slot *slot = &timer->plans[mt_plan_slot_index(undecoded->tag, way)];

		if (slot->tag == undecoded->tag)
			return &slot->plan;
		if (!slot->tag || (way == victim && !chosen))
			chosen = slot;
	}
	__atomic_store_n(&chosen->tag, 0, __ATOMIC_RELAXED);
	__sync_synchronize();
	mt_isa__access_plan(timer->isa, code.bytes, code.size, code.at, &chosen->plan);
	/* Jumps from afar only cast doubt on an access. A run that names no code opens no file. */
	chosen->is_rough = (chosen->plan.when || chosen->plan.marks) &&
			   !(undecoded->sample.key.marks & MT_MARK_KERNEL) &&
			   (timer->capture->request.fields & MT_FIELD_IMAGE);
	__atomic_store_n(&chosen->tag, undecoded->tag, __ATOMIC_RELEASE);
	return &chosen->plan;
}

static void decode_in_function(struct timer *timer, const struct mt_undecoded_sample *undecoded)
{
	struct code code = code_of_window(&undecoded->window);
	g_autoptr(GBytes) function = read_function(timer, &undecoded->sample, &code);

	for (__u32 way = 0; function && way < MT_PLAN_WAYS; way++) {
		struct mt_plan_slot *slot = &timer->plans[mt_plan_slot_index(undecoded->tag, way)];

		if (slot->tag != undecoded->tag)
			continue;
		__atomic_store_n(&slot->tag, 0, __ATOMIC_RELAXED);
		__sync_synchronize();
		mt_isa__access_plan(timer->isa, code.bytes, code.size, code.at, &slot->plan);
		__atomic_store_n(&slot->tag, undecoded->tag, __ATOMIC_RELEASE);
	}
}

static void refine(void *state)
{
	struct timer *timer = state;
	__u64 until_ns = mt_now_ns() + TURN_NS;

	while (timer->rough->len && mt_now_ns() < until_ns && !mt_allowance__is_spent()) {
		struct mt_undecoded_sample undecoded = g_array_index(
			timer->rough, struct mt_undecoded_sample, timer->rough->len - 1);

		g_array_set_size(timer->rough, timer->rough->len - 1);
		decode_in_function(timer, &undecoded);
	}
}

/* Whether all that it refers to had come when the other rings were read. */
static bool is_settled(const struct timer *timer, const struct mt_sample *sample)
{
	return sample->time_ns && sample->time_ns + MT_NS_PER_MS < timer->capture->read_ns;
}

static void feed(struct timer *timer, const struct mt_undecoded_sample *undecoded)
{
	struct mt_sample sample = undecoded->sample;

	mt_access_plan__apply(find_or_decode(timer, undecoded), &undecoded->regs, NULL,
			      &sample.key);
	mt_gather__sample(timer->capture->gather, &sample);
}

static int on_undecoded(void *context, void *data, size_t size)
{
	const struct mt_undecoded_sample *undecoded = data;
	struct timer *timer = context;

	if (undecoded->is_counted) {
		if (timer->rough->len < MAX_ROUGH)
			g_array_append_vals(timer->rough, undecoded, 1);
	} else if (is_settled(timer, &undecoded->sample)) {
		feed(timer, undecoded);
	} else {
		find_or_decode(timer, undecoded);
		g_array_append_vals(timer->held, undecoded, 1);
	}
	/* On a large machine they can come faster than they are decoded: let the rest have a turn.
	 */
	return timer->capture->running && mt_now_ns() > timer->turn_ends_ns ? -EAGAIN : 0;
}

static void note_only_op(struct mt_profile *profile, unsigned int ops)
{
	const char *op = mt_op_names[ops == 1U << MT_OP_LOAD ? MT_OP_LOAD : MT_OP_STORE];

	if (ops != 1U << MT_OP_LOAD && ops != 1U << MT_OP_STORE)
		return;
	mt_profile__note(profile,
			 "Only %ss count as time at memory, as -t asks. Other accesses "
			 "are among the other instructions.",
			 op);
}

static int prepare(const struct mt_capture *capture, void **state)
{
	struct mt_profile *profile = mt_gather__profile(capture->gather);
	struct timer *timer = *state = g_new0(struct timer, 1);

	timer->capture = capture;
	timer->isa = mt_isa__find(mt_host__arch(profile));
	timer->held = g_array_new(FALSE, FALSE, sizeof(struct mt_undecoded_sample));
	timer->rough = g_array_new(FALSE, FALSE, sizeof(struct mt_undecoded_sample));
	note_only_op(profile, capture->request.ops);
	timer->probes = mt_probes__new(capture);
	capture->settings->skip_idle = true;
	bpf_map__set_max_entries(capture->skel->maps.plans, MT_PLAN_SLOTS);
	bpf_map__set_max_entries(capture->skel->maps.undecoded_ring,
				 (capture->cpus->len > 16 ? 4 : 1) << 20);
	return 0;
}

static int open_maps(void *state)
{
	struct timer *timer = state;
	struct memtrace_bpf *skel = timer->capture->skel;

	timer->plans = mt_capture__array(timer->capture, skel->maps.plans);
	timer->ring =
		mt_capture__ring(timer->capture, skel->maps.undecoded_ring, on_undecoded, timer);
	if (!timer->plans || !timer->ring)
		return -MT_EXIT_CANNOT_SAMPLE;
	return timer->probes ? mt_probes__open(timer->probes) : 0;
}

static void feed_held(struct timer *timer)
{
	for (unsigned int i = 0; i < timer->held->len; i++)
		feed(timer, &g_array_index(timer->held, struct mt_undecoded_sample, i));
	g_array_set_size(timer->held, 0);
}

static void read_ring(void *state)
{
	struct timer *timer = state;

	feed_held(timer);
	timer->turn_ends_ns = mt_now_ns() + TURN_NS;
	ring_buffer__consume(timer->ring);
	if (timer->probes)
		mt_probes__read(timer->probes);
}

static void report(void *state, struct mt_profile *profile)
{
	feed_held(state);
}

static void free_timer(void *state)
{
	struct timer *timer = state;

	g_array_unref(timer->held);
	g_array_unref(timer->rough);
	mt_probes__free(timer->probes);
	g_free(timer);
}

/* A CPU's clock for samples, and those for pairs if there are probes. */
struct clocks {
	const struct mt_capture *capture;
	unsigned int cpu;
	void *samples;
	bool has_pairs, enabled;
	struct mt_pair_clocks pairs;
	__u64 charged_ns, restarted_ns;
};

static int open_clocks(const struct mt_capture *capture, void *state, unsigned int cpu,
		       void **result)
{
	struct clocks *clocks, opened = { capture, cpu };
	int err = mt_bpf_events.open(capture, state, cpu, &opened.samples);

	if (!opened.samples)
		return err;
	clocks = *result = g_memdup2(&opened, sizeof(opened));
	clocks->charged_ns = mt_kernel_table__stats(capture->table, cpu)->tick_ns;
	clocks->has_pairs = !err && ((struct timer *)state)->probes;
	return clocks->has_pairs ? mt_pair_clocks__open(&clocks->pairs, capture, cpu) : err;
}

static void close_clocks(void *data)
{
	struct clocks *clocks = data;

	if (clocks->has_pairs)
		mt_pair_clocks__close(&clocks->pairs);
	mt_bpf_events.close(clocks->samples);
	g_free(clocks);
}

static void enable_clocks(void *data, bool enable)
{
	struct clocks *clocks = data;

	mt_bpf_events.enable(clocks->samples, enable);
	clocks->enabled = enable;
	clocks->restarted_ns = mt_now_ns();
	if (clocks->has_pairs)
		(enable ? mt_pair_clocks__start : mt_pair_clocks__stop)(&clocks->pairs);
}

/* A clock's period is fixed. */
static bool follow_rate(void *data)
{
	return false;
}

static void drain_clocks(void *data, struct mt_sampler_stats *stats)
{
	struct clocks *clocks = data;
	__u64 tick_ns = mt_kernel_table__stats(clocks->capture->table, clocks->cpu)->tick_ns;

	mt_cost__charge((double)(tick_ns - clocks->charged_ns));
	clocks->charged_ns = tick_ns;
	mt_bpf_events.drain(clocks->samples, stats);
}

static bool read_stats(void *data, struct mt_sampler_stats *stats)
{
	struct clocks *clocks = data;

	drain_clocks(clocks, stats);
	if (clocks->has_pairs && clocks->enabled &&
	    mt_now_ns() - clocks->restarted_ns > MT_NS_PER_S / 2) {
		clocks->restarted_ns = mt_now_ns();
		mt_pair_clocks__start(&clocks->pairs);
	}
	return mt_bpf_events.read_stats(clocks->samples, stats);
}

/* With its share of the pairs' ticks. */
static double sample_ns(const struct mt_capture *capture)
{
	return mt_cost__of_interrupt() *
	       (capture->skel->rodata->probes_a_cpu ? 1 + 2 / MT_SAMPLES_A_PAIR : 1);
}

static const struct mt_cpu_ops clock_ops = {
	.open = open_clocks,
	.close = close_clocks,
	.enable = enable_clocks,
	.follow_rate = follow_rate,
	.drain = drain_clocks,
	.read_stats = read_stats,
};

const struct mt_sampler mt_sampler_timer = {
	.sources = 1 << MT_SOURCE_TIMER,
	.module = {
		.prepare = prepare,
		.open = open_maps,
		.read = read_ring,
		.refine = refine,
		.report = report,
		.free = free_timer,
	},
	.cpu_ops = &clock_ops,
	.program = "on_tick",
	.sample_ns = sample_ns,
};
