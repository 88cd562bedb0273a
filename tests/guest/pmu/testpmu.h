/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTPMU_H
#define TESTPMU_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/version.h>
#include "access.h"

#define TP_MAX_COUNTERS	 16
#define TP_PER_PMU_CTX	 (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0))
#define TP_MEDIATED_PMU	 IS_ENABLED(CONFIG_PERF_GUEST_MEDIATED_PMU)
#define TP_MEM_LOADS_AUX 0x8203

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 11, 0)
#define PERF_SAMPLE_WEIGHT_TYPE	   PERF_SAMPLE_WEIGHT
#define PERF_SAMPLE_CODE_PAGE_SIZE 0
#endif

/* How one family of hardware and its driver behave. Only @access is required. */
struct tp_driver {
	void (*setup)(struct pmu *pmu);
	int (*event_init)(struct perf_event *event);
	void (*start)(struct perf_event *event);
	void (*stop)(struct perf_event *event);
	void (*read)(struct perf_event *event);
	/* Whether accesses should wait, because an event is off only for a moment. */
	bool (*is_paused)(void);
	/* Runs with interrupts off. @last is set for the final access of a write. */
	void (*access)(struct perf_event *event, const struct tp_access *access, bool last);
};

extern const struct tp_driver tp_pebs, tp_ibs, tp_power, tp_counters, tp_spe;

struct tp_file {
	const char *directory, *name, *text;
};

enum tp_cpus {
	TP_ALL_CPUS,
	TP_LOWER_HALF,
	TP_UPPER_HALF
};

/* One PMU of a model. */
struct tp_model {
	const char *model, *name;
	const struct tp_driver *driver;
	const struct tp_file *files[2];
	u64 loads, stores;     /* the configs of its memory events */
	bool needs_aux;	       /* mem-loads must follow mem-loads-aux in a group */
	const char *cpus_file; /* where sysfs lists its CPUs, if it does */
	enum tp_cpus cpus;
};

extern const struct tp_model tp_models[];

const struct tp_model *tp_model_of(const struct perf_event *event);
/* The events that are on this CPU's counters, with NULL for a free one. */
struct perf_event **tp_running(void);

/* The truth that tests compare with, in /sys/module/testpmu/parameters/. */
struct tp_counts {
	atomic_t delivered; /* samples given to the overflow handler or the AUX buffer */
	atomic_t batched;   /* PEBS records that bypassed the handler */
	atomic_t throttled; /* times that the kernel asked to stop an event */
};

extern struct tp_counts tp_counts;

int tp_overflow_init(void);
/* The address of a function that is not exported, or NULL. */
void *tp_find_function(const char *name);

static inline bool tp_is(const struct tp_access *access, unsigned int op)
{
	return (access->data_src >> PERF_MEM_OP_SHIFT) & op;
}

static inline bool tp_in_kernel(const struct tp_access *access)
{
	return (s64)access->ip < 0;
}

/* 0 if the page is not present. */
static inline u64 tp_physical_address(u64 addr)
{
	struct page *page;
	u64 phys;

	if (get_user_pages_fast_only(addr & PAGE_MASK, 1, 0, &page) != 1)
		return 0;
	phys = PFN_PHYS(page_to_pfn(page)) + offset_in_page(addr);
	put_page(page);
	return phys;
}

#endif
