/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a perf event, and reading the records in its ring. */
#ifndef MT_RING_H
#define MT_RING_H

#include <stddef.h>
#include <linux/perf_event.h>

/* All zeros is a ring that is not mapped. */
struct mt_ring {
	struct perf_event_mmap_page *control;
	size_t size; /* of the mapping */
};

/* A CPU-wide event on CLOCK_MONOTONIC; @leader_fd may be -1. Returns its descriptor, or -errno. */
int mt_perf_open(const struct perf_event_attr *attr, unsigned int cpu, int leader_fd);

/* @pages is a power of two. Returns 0 or -errno: -ENOBUFS if we may not lock that much memory. */
int mt_ring__map(struct mt_ring *ring, int fd, unsigned int pages);
/* Maps one of @count rings, of @pages or as many fewer as the limit on locked memory asks for. */
int mt_ring__map_to_fit(struct mt_ring *ring, int fd, unsigned int pages, unsigned int count);
void mt_ring__unmap(struct mt_ring *ring);
/* Passes on each new record, whole, and frees its room. */
void mt_ring__read(struct mt_ring *ring, void (*visit)(const struct perf_event_header *, void *),
		   void *context);

#endif
