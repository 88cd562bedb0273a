// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include "base/file.h"
#include "base/memory.h"
#include "capture/cause.h"
#include "capture/ring.h"

/* Room for a few of the longest records. */
#define LEAST_PAGES 4

int mt_perf_open(const struct perf_event_attr *attr, unsigned int cpu, int leader_fd)
{
	struct perf_event_attr ours = *attr;
	int fd;

	ours.size = sizeof(ours);
	ours.use_clockid = 1;
	ours.clockid = CLOCK_MONOTONIC;
	fd = syscall(SYS_perf_event_open, &ours, -1, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int mt_ring__map(struct mt_ring *ring, int fd, unsigned int pages)
{
	size_t size = (pages + 1) * sysconf(_SC_PAGESIZE);
	void *control = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (control == MAP_FAILED)
		return errno == EPERM ? -ENOBUFS : -errno;
	*ring = (struct mt_ring){ control, size };
	mt_memory__count_kernel(size);
	return 0;
}

/* Each user has an allowance for perf's rings, and RLIMIT_MEMLOCK counts only beyond it. */
static __u64 lockable_bytes(void)
{
	__u64 allowance = mt_file__number(0, "/proc/sys/kernel/perf_event_mlock_kb") << 10;
	struct rlimit limit;

	if (mt_has_capability(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return G_MAXUINT64;
	return limit.rlim_cur + allowance * sysconf(_SC_NPROCESSORS_ONLN);
}

int mt_ring__map_to_fit(struct mt_ring *ring, int fd, unsigned int pages, unsigned int count)
{
	/* The other half is for the sampling events, and for a second run. */
	__u64 share = lockable_bytes() / 2 / count / sysconf(_SC_PAGESIZE);
	int err;

	while (pages > share && pages > LEAST_PAGES)
		pages /= 2;
	/* The user's other programs may have spent the allowance. */
	while ((err = mt_ring__map(ring, fd, pages)) == -ENOBUFS && pages > LEAST_PAGES)
		pages /= 2;
	return err;
}

void mt_ring__unmap(struct mt_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->size);
	mt_memory__count_kernel(-ring->size);
	*ring = (struct mt_ring){};
}

void mt_ring__read(struct mt_ring *ring, void (*visit)(const struct perf_event_header *, void *),
		   void *context)
{
	struct perf_event_mmap_page *control = ring->control;
	__u64 joined[(1 << 16) / sizeof(__u64)], head, tail;
	const char *data;

	if (!control)
		return;
	data = (const char *)control + control->data_offset;
	head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	for (tail = control->data_tail; tail < head;) {
		size_t at = tail % control->data_size, to_end = control->data_size - at;
		const struct perf_event_header *record = (const void *)(data + at);

		tail += record->size;
		if (record->size > to_end) {
			memcpy(joined, record, to_end);
			memcpy((char *)joined + to_end, data, record->size - to_end);
			record = (const void *)joined;
		}
		visit(record, context);
	}
	__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
}
