// SPDX-License-Identifier: GPL-2.0
/* The hardware whose samples take the kernel's overflow path, and so reach BPF. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include "testpmu.h"

#define ACCESS_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
#define PEBS_FIELDS   (ACCESS_FIELDS | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_CALLCHAIN)
#define IBS_CNT_CTL   BIT(19)

/* What a PEBS record holds by itself. Asking for more needs an interrupt for each sample. */
#define BATCHABLE_FIELDS                                                                    \
	(ACCESS_FIELDS | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_IP | \
	 PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_ID |          \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TRANSACTION |         \
	 PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_CODE_PAGE_SIZE)

/* Treats every attr as one that allows large PEBS, to show what a wrong attr would cost. */
static bool always_batch;
module_param(always_batch, bool, 0444);

/* A hypervisor that hides the registers of the latency threshold and of the offcore events. */
static bool hide_registers;
module_param(hide_registers, bool, 0444);

/* One that offers PEBS without its adaptive records, which hold the address and the source. */
static bool basic_pebs;
module_param(basic_pebs, bool, 0444);

typedef int sample_handler(struct perf_event *, struct perf_sample_data *, struct pt_regs *);
static sample_handler *overflow_handler, *ring_writer;
static typeof(perf_callchain) *unwind;

/* A kprobe that is never armed yields the address. */
void *tp_find_function(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };
	void *address;

	if (register_kprobe(&probe))
		return NULL;
	address = probe.addr;
	unregister_kprobe(&probe);
	return address;
}

int tp_overflow_init(void)
{
	overflow_handler = tp_find_function("perf_event_overflow");
	ring_writer = tp_find_function("perf_event_output");
	unwind = tp_find_function("perf_callchain");
	return overflow_handler && ring_writer && unwind ? 0 : -ENOENT;
}

/* Sets those of @fields that the event asked for. The others hold garbage, as a stack does. */
static void fill(struct perf_sample_data *data, const struct perf_event *event,
		 const struct tp_access *access, u64 fields)
{
	memset(data, 0xa5, sizeof(*data));
	perf_sample_data_init(data, 0, access->period ?: event->hw.sample_period);
	fields &= event->attr.sample_type;
	if (fields & PERF_SAMPLE_DATA_SRC)
		data->data_src.val = access->data_src;
	if (fields & PERF_SAMPLE_ADDR)
		data->addr = access->addr;
	if (fields & PERF_SAMPLE_PHYS_ADDR)
		data->phys_addr = tp_physical_address(access->addr);
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 11, 0)
	if (fields & PERF_SAMPLE_WEIGHT)
		data->weight = access->weight;
#else
	if (fields & PERF_SAMPLE_WEIGHT)
		data->weight.full = access->weight;
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
		data->weight.var1_dw = access->weight;
	data->sample_flags |= fields;
	if (fields & PERF_SAMPLE_WEIGHT_TYPE)
		data->sample_flags |= PERF_SAMPLE_WEIGHT_TYPE;
#endif
}

static void add_callchain(struct perf_sample_data *data, struct perf_callchain_entry *chain)
{
	data->callchain = chain;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	data->dyn_size += (1 + chain->nr) * sizeof(u64);
#endif
}

static void emit(struct perf_event *event, const struct tp_access *access, u64 fields, bool batched)
{
	struct pt_regs regs = *task_pt_regs(current);
	struct perf_sample_data data;
	u64 ip;

	if (tp_in_kernel(access)) {
		memset(&regs, 0, sizeof(regs));
		perf_fetch_caller_regs(&regs);
	}
	ip = access->ip ?: instruction_pointer(&regs);
	fill(&data, event, access, fields);
	/* The driver unwinds from the interrupt, and then puts the sampled address in. */
	instruction_pointer_set(&regs, ip + access->skid);
	if (fields & event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		add_callchain(&data, unwind(event, &regs));
	instruction_pointer_set(&regs, ip);
	if (batched) {
		atomic_inc(&tp_counts.batched);
		ring_writer(event, &data, &regs);
		return;
	}
	atomic_inc(&tp_counts.delivered);
	if (overflow_handler(event, &data, &regs)) {
		atomic_inc(&tp_counts.throttled);
		event->pmu->stop(event, 0);
	}
}

/* Every access that an event matches is a sample, and stands for a whole period. */
static void sample(struct perf_event *event, const struct tp_access *access, u64 fields,
		   bool batched)
{
	local64_add(access->period ?: event->hw.sample_period, &event->count);
	if (is_sampling_event(event))
		emit(event, access, fields, batched);
}

static bool matches(const struct perf_event *event, const struct tp_access *access)
{
	const struct tp_model *model = tp_model_of(event);

	if (access->event)
		return event->attr.config == access->event;
	return (tp_is(access, PERF_MEM_OP_LOAD) && event->attr.config == model->loads) ||
	       (tp_is(access, PERF_MEM_OP_STORE) && event->attr.config == model->stores);
}

static bool follows_aux(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;

	if (leader == event)
		return false;
	for_each_sibling_event(sibling, leader)
		if (sibling->attr.config == TP_MEM_LOADS_AUX)
			return true;
	return leader->attr.config == TP_MEM_LOADS_AUX;
}

static void core_setup(struct pmu *pmu)
{
#if TP_MEDIATED_PMU
	pmu->capabilities |= PERF_PMU_CAP_MEDIATED_VPMU;
#endif
}

static int pebs_event_init(struct perf_event *event)
{
	const struct tp_model *model = tp_model_of(event);
	const struct perf_event_attr *attr = &event->attr;

	if (attr->precise_ip && !is_sampling_event(event))
		return -EINVAL;
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
	if (attr->precise_ip && (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		event->attr.sample_type |= __PERF_SAMPLE_CALLCHAIN_EARLY;
#endif
	if (hide_registers && attr->config == model->loads)
		return -ENXIO;
	if (!model->needs_aux || attr->config != model->loads)
		return 0;
	if ((attr->sample_type & PERF_SAMPLE_DATA_SRC) && !follows_aux(event))
		return -ENODATA;
	/* The highest precision needs a counter that mem-loads may not use. */
	return attr->precise_ip == 3 ? -EINVAL : 0;
}

static bool allows_batching(const struct perf_event_attr *attr)
{
	u64 batchable = BATCHABLE_FIELDS | (attr->use_clockid ? 0 : PERF_SAMPLE_TIME);

	if (attr->freq || (attr->wakeup_events && !attr->watermark))
		return false;
	return !(attr->sample_type & ~batchable);
}

/* A CPU has one PEBS buffer, so one event that wants every interrupt gets them for all. */
static bool large_pebs(void)
{
	for (int i = 0; i < TP_MAX_COUNTERS; i++) {
		const struct perf_event *event = tp_running()[i];

		if (event && event->attr.precise_ip && !allows_batching(&event->attr))
			return always_batch;
	}
	return true;
}

/* With large PEBS a write is one drain of the buffer: only its last record is an overflow. */
static void pebs_access(struct perf_event *event, const struct tp_access *access, bool last)
{
	if (!matches(event, access))
		return;
	if (event->attr.config == tp_model_of(event)->loads &&
	    access->weight <= (event->attr.config1 & 0xffff))
		return;
	if (event->attr.precise_ip)
		sample(event, access, basic_pebs ? PERF_SAMPLE_CALLCHAIN : PEBS_FIELDS,
		       !last && large_pebs());
	else
		sample(event, access, 0, false);
}

/* A program that samples its own accesses finds that it has made a period's worth. */
static void pebs_read(struct perf_event *event)
{
	if (basic_pebs && event->hw.target == current)
		sample(event, &(struct tp_access){}, 0, false);
}

const struct tp_driver tp_pebs = {
	.read = pebs_read,
	.setup = core_setup,
	.event_init = pebs_event_init,
	.access = pebs_access,
};

static void ibs_setup(struct pmu *pmu)
{
	pmu->capabilities = PERF_PMU_CAP_NO_EXCLUDE;
	if (!TP_PER_PMU_CTX) /* no events for a task or a cgroup yet */
		pmu->task_ctx_nr = perf_invalid_context;
}

static int ibs_event_init(struct perf_event *event)
{
	struct hw_perf_event *hw = &event->hw;

	if ((event->attr.config & ~IBS_CNT_CTL) || !hw->sample_period)
		return -EINVAL;
	if (!event->attr.freq && event->attr.sample_period % 16)
		return -EINVAL;
	hw->sample_period = max(round_down(hw->sample_period, 16), 16ULL);
	return 0;
}

/* IBS tags any op, and the driver sets only what the hardware marked as valid. */
static void ibs_access(struct perf_event *event, const struct tp_access *access, bool last)
{
	u64 fields = PERF_SAMPLE_CALLCHAIN;

	if (tp_is(access, PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)) {
		fields |= PERF_SAMPLE_DATA_SRC;
		fields |= access->addr ? PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR : 0;
		fields |= access->weight ? PERF_SAMPLE_WEIGHT_TYPE : 0;
	}
	sample(event, access, fields, false);
}

const struct tp_driver tp_ibs = {
	.setup = ibs_setup,
	.event_init = ibs_event_init,
	.access = ibs_access,
};

static void power_access(struct perf_event *event, const struct tp_access *access, bool last)
{
	if (matches(event, access))
		sample(event, access, ACCESS_FIELDS | PERF_SAMPLE_WEIGHT_TYPE, false);
}

const struct tp_driver tp_power = { .access = power_access };

static int counter_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (hide_registers && attr->type == PERF_TYPE_HW_CACHE &&
	    (attr->config & 0xff) == PERF_COUNT_HW_CACHE_LL)
		return -ENXIO;
	return attr->precise_ip ? -EOPNOTSUPP : 0;
}

/* A plain counter overflows once a period, and knows nothing about the access. */
static void counter_access(struct perf_event *event, const struct tp_access *access, bool last)
{
	struct hw_perf_event *hw = &event->hw;
	struct tp_access overflow = { .ip = access->ip };
	u64 remaining = access->period;

	if (event->attr.config != access->event)
		return;
	while (remaining && !hw->state) {
		u64 left = is_sampling_event(event) ? local64_read(&hw->period_left) : U64_MAX;
		u64 step = min(remaining, left);

		remaining -= step;
		local64_add(step, &event->count);
		local64_sub(step, &hw->period_left);
		if (step < left)
			break;
		overflow.period = hw->last_period;
		hw->last_period = hw->sample_period;
		local64_set(&hw->period_left, hw->last_period);
		emit(event, &overflow, 0, false);
	}
}

/* The kernel clears period_left to cut a period short that has become far too long. */
static void counter_start(struct perf_event *event)
{
	struct hw_perf_event *hw = &event->hw;

	if (local64_read(&hw->period_left) <= 0) {
		hw->last_period = hw->sample_period;
		local64_set(&hw->period_left, hw->last_period);
	}
}

/* A program that counts its own accesses finds that it has made a period's worth. */
static void counter_read(struct perf_event *event)
{
	struct tp_access own = { .event = event->attr.config, .period = event->hw.sample_period };

	if (event->hw.target == current)
		counter_access(event, &own, true);
}

const struct tp_driver tp_counters = {
	.setup = core_setup,
	.read = counter_read,
	.event_init = counter_event_init,
	.start = counter_start,
	.access = counter_access,
};
