// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/parse.h"
#include "base/util.h"
#include "capture/cost.h"
#include "names/helper.h"
#include "capture/ring.h"

#define TICK_NS	    250000
#define TICKS	    32
#define MAX_SPIN_NS (100 * MT_NS_PER_MS)
#define PAGES	    128
#define ROUNDS	    15
/* The calibration runs no BPF program. After an interrupt, the program finds its caches cold. */
#define COLD_PROGRAM_NS 1000
#define WARM_PROGRAM_NS 100
/* A wake-up is an interrupt too, but one that sets no timer. */
#define WAKEUP_PART 0.4

static double fault_hook_ns;
static __u64 charged_ns, own_at_begin_ns, own_at_end_ns;

/* CPU-wide, because the first per-task event on a machine waits for an RCU grace period. */
static int open_on_this_cpu(__u64 config, __u64 period)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = config,
					.sample_period = period };

	return mt_perf_open(&attr, sched_getcpu(), -1);
}

static double on_one_cpu(double (*measure)(void))
{
	cpu_set_t allowed[MT_MAX_CPUS / CPU_SETSIZE], here[MT_MAX_CPUS / CPU_SETSIZE] = {};
	double cost;

	CPU_SET_S(sched_getcpu(), sizeof(here), here);
	if (sched_getaffinity(0, sizeof(allowed), allowed) ||
	    sched_setaffinity(0, sizeof(here), here))
		return NAN;
	cost = measure();
	sched_setaffinity(0, sizeof(allowed), allowed);
	return cost;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

/* The longest quarter may hold a preemption or another interrupt as well. */
static double mean_without_outliers(__u64 *times, unsigned int count)
{
	unsigned int kept = count - count / 4;
	double sum = 0;

	qsort(times, count, sizeof(*times), compare_times);
	for (unsigned int i = 0; i < kept; i++)
		sum += (double)times[i];
	return kept ? sum / kept : NAN;
}

/* Spins on the clock. Where the ring grew, the step in the clock is the time the sample took. */
static double time_interrupts(const volatile __u64 *head)
{
	__u64 gaps[TICKS], began_ns = mt_now_ns(), before_ns = began_ns, seen = *head;
	unsigned int count = 0;

	while (count < TICKS && before_ns - began_ns < MAX_SPIN_NS) {
		__u64 now_ns = mt_now_ns();

		if (*head != seen) {
			seen = *head;
			now_ns = mt_now_ns();
			gaps[count++] = now_ns - before_ns;
		}
		before_ns = now_ns;
	}
	return mean_without_outliers(gaps, count);
}

static double measure_interrupt(void)
{
	int fd = open_on_this_cpu(PERF_COUNT_SW_CPU_CLOCK, TICK_NS);
	struct mt_ring ring = {};
	double cost = NAN;

	if (fd < 0)
		return NAN;
	if (!mt_ring__map(&ring, fd, 1))
		cost = time_interrupts(&ring.control->data_head);
	mt_ring__unmap(&ring);
	close(fd);
	return cost;
}

static double time_faults(volatile const char *pages, size_t page_size)
{
	__u64 began_ns;

	madvise((void *)pages, PAGES * page_size, MADV_DONTNEED);
	began_ns = mt_now_ns();
	for (size_t page = 0; page < PAGES; page++)
		pages[page * page_size];
	return (double)(mt_now_ns() - began_ns) / PAGES;
}

static double measure_fault_sample(void)
{
	size_t page_size = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, PAGES * page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double alone = INFINITY, plain = INFINITY, sampled = INFINITY;
	int fd;

	if (pages == MAP_FAILED)
		return NAN;
	for (int round = 0; round < ROUNDS; round++)
		alone = fmin(alone, time_faults(pages, page_size));
	fd = open_on_this_cpu(PERF_COUNT_SW_PAGE_FAULTS_MIN, 1);
	for (int round = 0; fd >= 0 && round < ROUNDS; round++) {
		sampled = fmin(sampled, time_faults(pages, page_size));
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		plain = fmin(plain, time_faults(pages, page_size));
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	munmap(pages, PAGES * page_size);
	if (fd < 0)
		return NAN;
	close(fd);
	fault_hook_ns = fmax(plain - alone, 0);
	return fmax(sampled - plain, 0);
}

/* Several may ask at the start. */
static double bare_interrupt_ns(void)
{
	static __u64 measured_ns;
	static double cost;

	if (!measured_ns || mt_now_ns() - measured_ns > 10 * MT_NS_PER_S) {
		cost = on_one_cpu(measure_interrupt);
		measured_ns = mt_now_ns();
	}
	return cost;
}

double mt_cost__of_interrupt(void)
{
	return bare_interrupt_ns() + COLD_PROGRAM_NS;
}

double mt_cost__of_wakeup(void)
{
	return WAKEUP_PART * fmax(bare_interrupt_ns(), 0);
}

double mt_cost__of_fault_sample(void)
{
	return on_one_cpu(measure_fault_sample) + WARM_PROGRAM_NS;
}

double mt_cost__of_any_fault(void)
{
	return fault_hook_ns;
}

void mt_cost__charge(double ns)
{
	charged_ns += (__u64)ns;
}

__u64 mt_cost__own_ns(void)
{
	return mt_cpu_time_ns() + mt_helpers__cpu_ns() + charged_ns;
}

__u64 mt_cost__begin_sampling(void)
{
	return own_at_begin_ns = mt_cost__own_ns();
}

__u64 mt_cost__end_sampling(void)
{
	return own_at_end_ns = mt_cost__own_ns();
}

__u64 mt_cost__apart_ns(void)
{
	return own_at_begin_ns + (own_at_end_ns ? mt_cost__own_ns() - own_at_end_ns : 0);
}
