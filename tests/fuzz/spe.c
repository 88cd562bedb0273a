// SPDX-License-Identifier: GPL-2.0
/* Any bytes as an SPE stream. However they are cut into pieces, the records must be the same. */
#include <glib.h>
#include "account.h"
#include "arch/arm/spe_decoder.h"
#include "arch/data_src.h"

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size);

static void add_to_digest(const struct mt_spe_record *record, void *context)
{
	const struct mt_event event = { .source = MT_SOURCE_SPE, .op = MT_OP_UNKNOWN };
	__u64 *digest = context;

	for (enum mt_spe_codes codes = 0; codes <= MT_SPE_CODES_HISILICON; codes++) {
		struct mt_sample sample = { 0 };
		struct mt_access access;

		mt_spe_record__to_sample(record, codes, &sample);
		access = mt_data_src__decode(sample.key.data_src, &event);
		g_assert(access.op == MT_OP_LOAD || access.op == MT_OP_STORE ||
			 (access.op == MT_OP_NONE && !sample.weight));
		*digest = mt_mix(mt_mix(*digest, sample.key.data_src), sample.key.ip);
		*digest = mt_mix(mt_mix(*digest, sample.key.addr), sample.key.phys_addr);
		*digest = mt_mix(mt_mix(*digest, sample.key.tid), sample.weight);
	}
	*digest = mt_mix(*digest, record->timestamp);
}

static __u64 digest_of(const __u8 *bytes, size_t size, size_t piece)
{
	struct mt_spe_decoder decoder = { 0 };
	__u64 digest = 0;

	for (size_t at = 0; at < size; at += piece) {
		size_t length = MIN(piece, size - at);
		g_autofree __u8 *copy = g_memdup2(bytes + at, length);

		mt_spe_decoder__feed(&decoder, copy, length, add_to_digest, &digest);
	}
	mt_spe_decoder__cut(&decoder);
	g_assert(decoder.offset == size);
	return mt_mix(digest, decoder.damaged);
}

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size)
{
	if (size)
		g_assert(digest_of(bytes, size, size) == digest_of(bytes, size, 1 + bytes[0] % 32));
	return 0;
}
