// SPDX-License-Identifier: GPL-2.0
/* Prints how many SPE records a second of CPU time turns into samples. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <glib.h>
#include "arch/arm/spe_decoder.h"

#define RECORDS	     (1 << 20)
#define RECORD_BYTES 64
#define ROUNDS	     10

static __u8 *put(__u8 *at, __u8 header, __u64 payload)
{
	size_t size = 1 << (header >> 4 & 3);

	*at = header;
	memcpy(at + 1, &payload, size);
	return at + 1 + size;
}

/* Like a Neoverse N1's: every packet, padded to 64 bytes. What varies is random. */
static void put_record(__u8 *record, GRand *random)
{
	__u32 bits = g_rand_int(random);
	__u8 *at = put(record, 0xb0, 0x8000aaaa00000000 | bits);

	at = put(at, 0x64, 1234);
	at = put(at, 0x49, bits % 3 == 0);
	at = put(at, 0x52, 0x16 | (bits & 0x328));
	at = put(at, 0x99, 2);
	at = put(at, 0x98, 4 + bits % 400);
	at = put(at, 0xb2, 0xffff00000000 | g_rand_int(random));
	at = put(at, 0x9a, 1);
	if (bits >> 31)
		at = put(at, 0xb3, g_rand_int(random));
	put(at, 0x43, bits >> 30 & 1 ? 0 : 8 + bits % 7);
	put(record + RECORD_BYTES - 9, 0x71, bits);
}

static void count_sample(const struct mt_spe_record *record, void *count)
{
	struct mt_sample sample;

	mt_spe_record__to_sample(record, MT_SPE_CODES_ARM, &sample);
	*(__u64 *)count += sample.weight != 0;
}

int main(void)
{
	g_autofree __u8 *stream = g_malloc0_n(RECORDS, RECORD_BYTES);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct mt_spe_decoder decoder = { 0 };
	__u64 count = 0;
	clock_t began;

	for (size_t i = 0; i < RECORDS; i++)
		put_record(stream + i * RECORD_BYTES, random);
	began = clock();
	for (int round = 0; round < ROUNDS; round++)
		mt_spe_decoder__feed(&decoder, stream, RECORDS * RECORD_BYTES, count_sample,
				     &count);
	printf("%.0f\n", (double)count * CLOCKS_PER_SEC / (double)(clock() - began));
	return count != RECORDS * ROUNDS;
}
