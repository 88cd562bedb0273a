// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include "base/error.h"
#include "base/memory.h"
#include "capture/cause.h"
#include "capture/spe_buffer.h"

#define RING_PAGES 2

/* The body of PERF_RECORD_AUX. */
struct stretch {
	__u64 offset, size, flags;
};

static int map_buffer(struct mt_spe_buffer *buffer, size_t size)
{
	int err = mt_ring__map(&buffer->ring, buffer->fd, RING_PAGES);
	void *bytes;

	if (err)
		return err;
	buffer->ring.control->aux_offset = buffer->ring.size;
	buffer->ring.control->aux_size = size;
	/* Without PROT_WRITE, the hardware would overwrite what has not been read. */
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, buffer->fd, buffer->ring.size);
	if (bytes == MAP_FAILED)
		return -errno;
	buffer->bytes = bytes;
	mt_memory__count_kernel(size);
	return 0;
}

int mt_spe_buffer__open(struct mt_spe_buffer *buffer, const struct mt_planned_group *group,
			unsigned int cpu, size_t size)
{
	struct perf_event_attr attr = group->events[0].attr;
	int err;

	attr.disabled = 1;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr.aux_watermark = size / 4;
	*buffer = (struct mt_spe_buffer){
		.cpu = cpu,
		.fd = mt_perf_open(&attr, cpu, -1),
		.planned = &group->events[0].attr,
		.next_period = attr.sample_period,
		.stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
	};
	if (buffer->fd < 0)
		return mt_cause__fail(-buffer->fd, "cannot open %s on CPU %u", group->pmu, cpu);
	err = map_buffer(buffer, size);
	if (err == -EPERM || err == -ENOBUFS)
		return mt_fail(MT_EXIT_CANNOT_SAMPLE,
			       "cannot lock %zu KiB a CPU for %s; raise ulimit -l, or run it with "
			       "CAP_IPC_LOCK",
			       size >> 10, group->pmu);
	return err ? mt_cause__fail(-err, "cannot map the buffer of %s", group->pmu) : 0;
}

void mt_spe_buffer__close(struct mt_spe_buffer *buffer)
{
	if (buffer->bytes) {
		mt_memory__count_kernel(-buffer->ring.control->aux_size);
		munmap(buffer->bytes, buffer->ring.control->aux_size);
	}
	mt_ring__unmap(&buffer->ring);
	if (buffer->fd >= 0)
		close(buffer->fd);
	g_array_unref(buffer->stretches);
}

void mt_spe_buffer__enable(struct mt_spe_buffer *buffer, bool enable)
{
	buffer->enabled = enable;
	ioctl(buffer->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool mt_spe_buffer__is_filling(const struct mt_spe_buffer *buffer)
{
	const struct perf_event_mmap_page *control = buffer->ring.control;

	return __atomic_load_n(&control->data_head, __ATOMIC_RELAXED) != control->data_tail;
}

bool mt_spe_buffer__is_alive(struct mt_spe_buffer *buffer)
{
	__u64 before_ns = buffer->enabled_ns, count_and_time[2];

	if (read(buffer->fd, count_and_time, sizeof(count_and_time)) == sizeof(count_and_time))
		buffer->enabled_ns = count_and_time[1];
	return buffer->enabled_ns > before_ns;
}

static void keep_stretch(const struct perf_event_header *record, void *stretches)
{
	if (record->type == PERF_RECORD_AUX)
		g_array_append_vals(stretches, record + 1, 1);
}

bool mt_spe_buffer__flush(struct mt_spe_buffer *buffer)
{
	const struct perf_event_mmap_page *control = buffer->ring.control;
	struct stretch rest = { 0 };

	buffer->period = buffer->next_period;
	buffer->next_period = buffer->planned->sample_period;
	/* The count to the next sample survives a stop, but setting the period starts it afresh. */
	ioctl(buffer->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (buffer->next_period != buffer->period)
		ioctl(buffer->fd, PERF_EVENT_IOC_PERIOD, &buffer->next_period);
	if (buffer->enabled)
		ioctl(buffer->fd, PERF_EVENT_IOC_ENABLE, 0);
	/* Records give the flags. The head also covers any that the ring had no room for. */
	rest.offset = __atomic_load_n(&control->aux_head, __ATOMIC_ACQUIRE);
	mt_ring__read(&buffer->ring, keep_stretch, buffer->stretches);
	g_array_append_val(buffer->stretches, rest);
	return buffer->stretches->len > 1 || rest.offset != control->aux_tail;
}

/* Returns whether the buffer was full: the kernel then stops the event, and sends no record. */
static bool decode_until(struct mt_spe_buffer *buffer, __u64 head, mt_spe_record_fn emit,
			 void *context)
{
	struct perf_event_mmap_page *control = buffer->ring.control;
	bool was_full = false;

	for (__u64 tail = control->aux_tail; tail < head;) {
		size_t start = tail % control->aux_size;
		size_t size = MIN(head - tail, control->aux_size - start);

		mt_spe_decoder__feed(&buffer->decoder, buffer->bytes + start, size, emit, context);
		was_full |= __atomic_load_n(&control->aux_head, __ATOMIC_RELAXED) - tail >=
			    control->aux_size - 1;
		tail += size;
		__atomic_store_n(&control->aux_tail, tail, __ATOMIC_RELEASE);
	}
	return was_full;
}

void mt_spe_buffer__read(struct mt_spe_buffer *buffer, mt_spe_record_fn emit, void *context,
			 struct mt_spe_losses *losses)
{
	bool truncated = false;

	for (unsigned int i = 0; i < buffer->stretches->len; i++) {
		const struct stretch *stretch =
			&g_array_index(buffer->stretches, struct stretch, i);

		truncated |= decode_until(buffer, stretch->offset + stretch->size, emit, context);
		if (stretch->flags & PERF_AUX_FLAG_PARTIAL)
			mt_spe_decoder__cut(&buffer->decoder);
		truncated |= stretch->flags & PERF_AUX_FLAG_TRUNCATED;
		losses->collisions += !!(stretch->flags & PERF_AUX_FLAG_COLLISION);
	}
	g_array_set_size(buffer->stretches, 0);
	losses->damaged += buffer->decoder.damaged;
	buffer->decoder.damaged = 0;
	losses->truncations += truncated;
	/* The kernel disables a truncated event. To one that runs, this does nothing. */
	if (buffer->enabled)
		mt_spe_buffer__enable(buffer, true);
}
