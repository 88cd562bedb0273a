/* SPDX-License-Identifier: GPL-2.0 */
/* Arm SPE on one CPU: its event, and the AUX buffer that the hardware writes to. */
#ifndef MT_SPE_BUFFER_H
#define MT_SPE_BUFFER_H

#include "arch/arm/spe_decoder.h"
#include "arch/plan.h"
#include "capture/ring.h"

/* The reader takes these as it likes, and zeroes them. */
struct mt_spe_losses {
	__u64 truncations; /* times that the buffer was full */
	__u64 collisions;  /* stretches of it in which the hardware dropped samples */
	__u64 damaged;	   /* records */
};

struct mt_spe_buffer {
	unsigned int cpu;
	int fd;
	bool enabled;
	const struct perf_event_attr *planned; /* its period may change */
	__u64 period;			       /* of the records that are being read */
	__u64 next_period, enabled_ns;
	struct mt_ring ring; /* says which stretches of the buffer are ready */
	__u8 *bytes;
	GArray *stretches; /* what the last flush got */
	struct mt_spe_decoder decoder;
};

/* It starts disabled. Close it even after a failure. */
int mt_spe_buffer__open(struct mt_spe_buffer *buffer, const struct mt_planned_group *group,
			unsigned int cpu, size_t size);
void mt_spe_buffer__close(struct mt_spe_buffer *buffer);
void mt_spe_buffer__enable(struct mt_spe_buffer *buffer, bool enable);

/* Whether the driver has handed over a stretch by itself, which it does as the buffer fills. */
bool mt_spe_buffer__is_filling(const struct mt_spe_buffer *buffer);
/* False if its time has stood still since the last call: the CPU went offline. */
bool mt_spe_buffer__is_alive(struct mt_spe_buffer *buffer);
/* Has the driver hand over all that was written up to now. Returns whether there is any. */
bool mt_spe_buffer__flush(struct mt_spe_buffer *buffer);
/* Decodes what the last flush got, and frees its room. */
void mt_spe_buffer__read(struct mt_spe_buffer *buffer, mt_spe_record_fn emit, void *context,
			 struct mt_spe_losses *losses);

#endif
