// SPDX-License-Identifier: GPL-2.0
/*
 * Arm SPE. Accesses become packets in the AUX buffer, and BPF never runs. As on hardware, the
 * reader is told of them only when the buffer reaches a limit or the event stops.
 */
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include "testpmu.h"

#define TS_ENABLE    BIT_ULL(0)
#define PA_ENABLE    BIT_ULL(1)
#define ONLY_BRANCH  BIT_ULL(32)
#define ONLY_LOADS   BIT_ULL(33)
#define ONLY_STORES  BIT_ULL(34)
#define NON_SECURE   BIT_ULL(63)
#define EL1	     BIT_ULL(61)
#define ADDRESS_BITS GENMASK_ULL(55, 0)
#define MAX_RECORD   64

/* Whether records name their thread, as with CONFIG_PID_IN_CONTEXTIDR. */
static bool context = true;
module_param(context, bool, 0444);

struct buffer {
	u8 *bytes;
	size_t size;
};

/* The stretch of the buffer that a CPU is filling. */
struct window {
	struct perf_output_handle handle;
	u8 *start, *next, *end;
	u64 paused_until; /* in jiffies */
};

static DEFINE_PER_CPU(struct window, windows);

static void *spe_setup_aux(struct perf_event *event, void **addresses, int count, bool snapshot)
{
	struct page **pages = kcalloc(count, sizeof(*pages), GFP_KERNEL);
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);

	if (pages && buffer && count >= 2 && !snapshot) {
		for (int i = 0; i < count; i++)
			pages[i] = virt_to_page(addresses[i]);
		buffer->bytes = vmap(pages, count, VM_MAP, PAGE_KERNEL);
		buffer->size = count * PAGE_SIZE;
	}
	kfree(pages);
	if (buffer && buffer->bytes)
		return buffer;
	kfree(buffer);
	return NULL;
}

static void spe_free_aux(void *aux)
{
	struct buffer *buffer = aux;

	vunmap(buffer->bytes);
	kfree(buffer);
}

static void spe_setup(struct pmu *pmu)
{
	pmu->capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE;
	pmu->task_ctx_nr = perf_sw_context;
	pmu->setup_aux = spe_setup_aux;
	pmu->free_aux = spe_free_aux;
}

static int spe_event_init(struct perf_event *event)
{
	if (event->attr.exclude_idle)
		return -EOPNOTSUPP;
	return event->attr.freq ? -EINVAL : 0;
}

/* A window ends where the buffer does, at the reader's tail, or where the reader is woken. */
static void spe_start(struct perf_event *event)
{
	struct window *window = this_cpu_ptr(&windows);
	struct perf_output_handle *handle = &window->handle;
	struct buffer *buffer = perf_aux_output_begin(handle, event);
	size_t offset, room;

	event->hw.state = PERF_HES_STOPPED;
	window->paused_until = 0;
	if (!buffer)
		return;
	if (handle->size < 2 * MAX_RECORD) {
		/* The kernel now disables the event until the reader enables it again. */
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
		perf_aux_output_end(handle, 0);
		return;
	}
	offset = handle->head % buffer->size;
	/* With no room at all, the kernel would disable the event before it could be flagged. */
	room = min3(buffer->size - offset, handle->size - 1, handle->wakeup - handle->head);
	window->start = window->next = buffer->bytes + offset;
	window->end = window->start + room;
	event->hw.state = 0;
}

static void spe_stop(struct perf_event *event)
{
	struct window *window = this_cpu_ptr(&windows);

	perf_aux_output_end(&window->handle, window->next - window->start);
	window->paused_until = get_jiffies_64() + HZ;
}

/* Between a reader's disable and its enable, an emulator may run the other CPU for a long time. */
static bool spe_is_paused(void)
{
	return get_jiffies_64() < this_cpu_ptr(&windows)->paused_until;
}

/* The count survives a stop. Setting the period clears it, and a whole period then begins. */
static bool count_down(struct hw_perf_event *hw, u64 ops)
{
	s64 left = (local64_read(&hw->period_left) ?: hw->sample_period) - ops;

	local64_set(&hw->period_left, left > 0 ? left : max_t(s64, left + hw->sample_period, 0));
	return left <= 0;
}

static bool passes_filters(const struct perf_event_attr *attr, const struct tp_access *access)
{
	u64 types = attr->config & (ONLY_BRANCH | ONLY_LOADS | ONLY_STORES);
	u64 type = tp_is(access, PERF_MEM_OP_LOAD)  ? ONLY_LOADS :
		   tp_is(access, PERF_MEM_OP_STORE) ? ONLY_STORES :
						      0;

	return (!types || (types & type)) && !(attr->config1 & ~access->spe_events) &&
	       access->weight >= (attr->config2 & 0xfff);
}

/* Bits 4 and 5 of a header give the size of the payload. */
static u8 *packet(u8 *next, u8 header, u64 payload)
{
	size_t size = 1 << (header >> 4 & 3);

	*next++ = header;
	memcpy(next, &payload, size);
	return next + size;
}

static u64 timer_count(void)
{
#ifdef CONFIG_ARM64
	return read_sysreg(cntvct_el0);
#else
	return get_cycles();
#endif
}

static u8 *encode(u8 *next, const struct perf_event_attr *attr, const struct tp_access *access)
{
	bool memory = tp_is(access, PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE);
	u64 ip = access->ip ?: instruction_pointer(task_pt_regs(current));
	u64 phys = attr->config & PA_ENABLE ? tp_physical_address(access->addr) : 0;

	next = packet(next, 0xb0, (ip & ADDRESS_BITS) | NON_SECURE | tp_in_kernel(access) * EL1);
	if (context)
		next = packet(next, 0x64, task_pid_nr(current));
	next = packet(next, 0x48 | memory, tp_is(access, PERF_MEM_OP_STORE));
	next = packet(next, 0x52, access->spe_events);
	next = packet(next, 0x98, access->weight);
	if (memory)
		next = packet(next, 0xb2, access->addr);
	if (phys)
		next = packet(next, 0xb3, phys | NON_SECURE);
	if (access->spe_source != TP_NO_SOURCE)
		next = packet(next, 0x43, access->spe_source);
	if (attr->config & TS_ENABLE)
		return packet(next, 0x71, timer_count());
	*next++ = 0x01;
	return next;
}

static void spe_access(struct perf_event *event, const struct tp_access *access, bool last)
{
	struct window *window = this_cpu_ptr(&windows);

	if (access->spe_collision) {
		perf_aux_output_flag(&window->handle, PERF_AUX_FLAG_COLLISION);
		return;
	}
	if (!count_down(&event->hw, access->period ?: event->hw.sample_period) ||
	    !passes_filters(&event->attr, access))
		return;
	while (window->end - window->next < MAX_RECORD) {
		memset(window->next, 0, window->end - window->next);
		window->next = window->end;
		spe_stop(event);
		spe_start(event);
		if (event->hw.state)
			return;
	}
	window->next = encode(window->next, &event->attr, access);
	atomic_inc(&tp_counts.delivered);
}

const struct tp_driver tp_spe = {
	.setup = spe_setup,
	.event_init = spe_event_init,
	.start = spe_start,
	.stop = spe_stop,
	.is_paused = spe_is_paused,
	.access = spe_access,
};
