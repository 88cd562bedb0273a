/* SPDX-License-Identifier: GPL-2.0 */
/* Arm SPE's byte stream, in pieces of any size, to records; and records to samples. */
#ifndef MT_SPE_DECODER_H
#define MT_SPE_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include "arch/arm/cores.h"
#include "sample.h"

enum mt_spe_packet {
	MT_SPE_PC = 1 << 0,
	MT_SPE_ADDRESS = 1 << 1,
	MT_SPE_PHYS_ADDRESS = 1 << 2,
	MT_SPE_OPERATION = 1 << 3,
	MT_SPE_EVENTS = 1 << 4,
	MT_SPE_SOURCE = 1 << 5,
	MT_SPE_COUNTER = 1 << 6,
	MT_SPE_CONTEXT = 1 << 7,
	MT_SPE_TIMESTAMP = 1 << 8,
	MT_SPE_OTHER = 1 << 9, /* well formed, but of no use here */
};

/* Any packet may be absent, and its members are then zero. */
struct mt_spe_record {
	unsigned int packets; /* enum mt_spe_packet: those that were present */
	__u32 tid;	      /* the context: a thread in the root PID namespace */
	__u64 pc, address, phys_address;
	__u64 events;
	__u64 source;
	__u64 timestamp; /* of the generic timer */
	__u16 total_latency;
	__u8 exception_level;
	__u8 op_class, op;
};

/* All zeros is the start of a stream. Each CPU has a stream of its own. */
struct mt_spe_decoder {
	__u64 damaged; /* records that were dropped: cut off, or with a byte that is no packet */

	struct mt_spe_record record;
	bool record_is_bad;
	__u64 offset;	      /* in the stream, of the next packet */
	unsigned int padding; /* bytes still to skip */
	unsigned int nr_held;
	__u8 held[10]; /* the start of a packet that the last piece ended in */
};

typedef void (*mt_spe_record_fn)(const struct mt_spe_record *record, void *context);

/* Calls @emit for each record that these bytes complete. */
void mt_spe_decoder__feed(struct mt_spe_decoder *decoder, const __u8 *bytes, size_t size,
			  mt_spe_record_fn emit, void *context);
/* The stream ends or has a gap here, as after PERF_AUX_FLAG_PARTIAL. */
void mt_spe_decoder__cut(struct mt_spe_decoder *decoder);

/*
 * Sets the data_src, ip, addr, phys_addr, marks and weight of @sample, and its tid, which is
 * MT_NO_TASK without a context packet. @codes is mt_arm_core__find(midr)->spe_codes. A record of
 * something other than a load or a store gets MT_DATA_SRC_NA and no weight.
 */
void mt_spe_record__to_sample(const struct mt_spe_record *record, enum mt_spe_codes codes,
			      struct mt_sample *sample);

#endif
