// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <string.h>
#include <glib.h>
#include "arch/arm/spe_decoder.h"

#define HEADER_PAD	 0x00
#define HEADER_END	 0x01
#define HEADER_TIMESTAMP 0x71
#define ADDRESS_MASK	 0x00ffffffffffffffULL

enum kind {
	KIND_BAD,
	KIND_PAD,
	KIND_ALIGN,
	KIND_END,
	KIND_TIMESTAMP,
	KIND_EVENTS,
	KIND_SOURCE,
	KIND_CONTEXT,
	KIND_OPERATION,
	KIND_ADDRESS,
	KIND_COUNTER,
};

enum {
	ADDRESS_PC = 0,
	ADDRESS_DATA = 2,
	ADDRESS_PHYS = 3
};
#define COUNTER_TOTAL 0

struct packet {
	enum kind kind;
	unsigned int index;
	__u64 payload;
};

static inline enum kind kind_of(__u8 header)
{
	if ((header & 0xf8) == 0xb0)
		return KIND_ADDRESS;
	if ((header & 0xf8) == 0x98)
		return KIND_COUNTER;
	if ((header & 0xcf) == 0x42)
		return KIND_EVENTS;
	if ((header & 0xcf) == 0x43)
		return KIND_SOURCE;
	if ((header & 0xfc) == 0x48)
		return KIND_OPERATION;
	if ((header & 0xfc) == 0x64)
		return KIND_CONTEXT;
	if (header == HEADER_TIMESTAMP)
		return KIND_TIMESTAMP;
	if (header == HEADER_END)
		return KIND_END;
	return header == HEADER_PAD ? KIND_PAD : KIND_BAD;
}

static inline __u64 read_payload(const __u8 *bytes, size_t size, size_t available)
{
	__u64 word = 0;

	/* A copy of constant size is a single load. */
	if (available >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	else
		memcpy(&word, bytes, size);
	return le64toh(word) & ~0ULL >> (64 - 8 * size);
}

/* Returns the packet's size, or 0 if it has more than @available bytes. */
static inline size_t parse_packet(const __u8 *bytes, size_t available, struct packet *packet)
{
	bool extended = (bytes[0] & 0xfc) == 0x20;
	size_t start = extended ? 2 : 1, size;
	__u8 header;

	if (available < start)
		return 0;
	header = bytes[start - 1];
	*packet = (struct packet){ kind_of(header), header & 7 };
	if (extended && packet->kind == KIND_PAD) {
		*packet = (struct packet){ KIND_ALIGN, 2U << (bytes[0] & 3) };
		return start;
	}
	if (extended && packet->kind != KIND_ADDRESS && packet->kind != KIND_COUNTER)
		packet->kind = KIND_BAD;
	if (packet->kind <= KIND_END)
		return start;
	if (extended)
		packet->index |= (bytes[0] & 3) << 3;
	size = 1U << (header >> 4 & 3);
	if (available < start + size)
		return 0;
	packet->payload = read_payload(bytes + start, size, available - start);
	return start + size;
}

static void drop_record(struct mt_spe_decoder *decoder)
{
	decoder->damaged++;
	decoder->record = (struct mt_spe_record){ 0 };
	decoder->record_is_bad = false;
}

static inline void add_address(struct mt_spe_decoder *decoder, const struct packet *packet)
{
	struct mt_spe_record *record = &decoder->record;
	__u64 address = packet->payload & ADDRESS_MASK;

	switch (packet->index) {
	case ADDRESS_PC:
		/* Records start with it, so this is where a stream is found again. */
		if (decoder->record_is_bad || record->packets & MT_SPE_PC)
			drop_record(decoder);
		record->packets |= MT_SPE_PC;
		record->exception_level = packet->payload >> 61 & 3;
		record->pc = address;
		if (record->exception_level == 1 || record->exception_level == 2)
			record->pc |= ~ADDRESS_MASK;
		break;
	case ADDRESS_DATA:
		/* The top byte is a tag. Kernel addresses show by the bits below it. */
		record->packets |= MT_SPE_ADDRESS;
		record->address = address >> 52 == 0xf ? address | ~ADDRESS_MASK : address;
		break;
	case ADDRESS_PHYS:
		record->packets |= MT_SPE_PHYS_ADDRESS;
		record->phys_address = address;
		break;
	default:
		record->packets |= MT_SPE_OTHER;
	}
}

static inline void add_counter(struct mt_spe_record *record, const struct packet *packet)
{
	record->packets |= MT_SPE_COUNTER;
	if (packet->index == COUNTER_TOTAL)
		record->total_latency = packet->payload;
}

static void end_record(struct mt_spe_decoder *decoder, mt_spe_record_fn emit, void *context)
{
	if (decoder->record_is_bad) {
		drop_record(decoder);
		return;
	}
	if (decoder->record.packets & ~MT_SPE_TIMESTAMP)
		emit(&decoder->record, context);
	decoder->record = (struct mt_spe_record){ 0 };
}

static inline void add_packet(struct mt_spe_decoder *decoder, const struct packet *packet,
			      mt_spe_record_fn emit, void *context)
{
	struct mt_spe_record *record = &decoder->record;

	switch (packet->kind) {
	case KIND_BAD:
		decoder->record_is_bad = true;
		break;
	case KIND_PAD:
		break;
	case KIND_ALIGN:
		decoder->padding = -decoder->offset & (packet->index - 1);
		break;
	case KIND_TIMESTAMP:
		record->packets |= MT_SPE_TIMESTAMP;
		record->timestamp = packet->payload;
		end_record(decoder, emit, context);
		break;
	case KIND_END:
		end_record(decoder, emit, context);
		break;
	case KIND_EVENTS:
		record->packets |= MT_SPE_EVENTS;
		record->events = packet->payload;
		break;
	case KIND_SOURCE:
		record->packets |= MT_SPE_SOURCE;
		record->source = packet->payload;
		break;
	case KIND_CONTEXT:
		record->packets |= MT_SPE_CONTEXT;
		record->tid = packet->payload;
		break;
	case KIND_OPERATION:
		record->packets |= MT_SPE_OPERATION;
		record->op_class = packet->index & 3;
		record->op = packet->payload;
		break;
	case KIND_ADDRESS:
		add_address(decoder, packet);
		break;
	case KIND_COUNTER:
		add_counter(record, packet);
		break;
	}
}

/* Returns how many bytes it used: all but those of a last, incomplete packet. */
static size_t decode(struct mt_spe_decoder *decoder, const __u8 *bytes, size_t size,
		     mt_spe_record_fn emit, void *context)
{
	size_t used = 0;

	while (used < size) {
		struct packet packet = { KIND_PAD };
		size_t length = 1;

		if (G_UNLIKELY(decoder->padding))
			decoder->padding--;
		else
			length = parse_packet(bytes + used, size - used, &packet);
		if (!length)
			break;
		used += length;
		decoder->offset += length;
		add_packet(decoder, &packet, emit, context);
	}
	return used;
}

void mt_spe_decoder__feed(struct mt_spe_decoder *decoder, const __u8 *bytes, size_t size,
			  mt_spe_record_fn emit, void *context)
{
	size_t used;

	for (; decoder->nr_held && size; size--) {
		decoder->held[decoder->nr_held++] = *bytes++;
		if (decode(decoder, decoder->held, decoder->nr_held, emit, context))
			decoder->nr_held = 0;
	}
	if (!size)
		return;
	used = decode(decoder, bytes, size, emit, context);
	decoder->nr_held = size - used;
	memcpy(decoder->held, bytes + used, decoder->nr_held);
}

void mt_spe_decoder__cut(struct mt_spe_decoder *decoder)
{
	if (decoder->record.packets || decoder->record_is_bad || decoder->nr_held)
		drop_record(decoder);
	decoder->offset += decoder->nr_held;
	decoder->nr_held = 0;
	decoder->padding = 0;
}
