// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include <glib.h>
#include "arch/arm/spe_decoder.h"

#define NEOVERSE_N1 0x413fd0c1
#define AMPERE_ONE  0xc00fac40
#define HIP12	    0x480fd060
#define OLYMPUS	    0x4e0f0100
#define MONAKA	    0x460f0030

/* Published in issue 123 of AmpereComputing/ampere-lts-kernel---DEPRECATED, without its PC. */
#define ALTRA_LOAD                                                                \
	"4900 521e03 995101 98f501 b2509ed7f13e40ff00 9a0100 b3509ed7713f400080 " \
	"430c 0000 71b39ae9bd3e070000"
/* Published on qemu-devel, in cover.1596768588.git.haibo.xu@linaro.org. */
#define GUEST_LOAD                                                                       \
	"b0f4d329100080ffa0 990b00 980d00 521600 4900 b2d040d8700000ff00 9a0100 000000 " \
	"71a51fb32014000000"
#define GUEST_OTHER "b07cf929100080ffa0 990200 980300 520200 4800 000000 71ef1fb32014000000"
#define USER_LOAD   "b000100000aaaa0080 64d2040000 4900 521e03 982c01 b200200080ffff0000 430e 01"

struct decoded {
	struct mt_spe_decoder decoder;
	struct mt_spe_record records[8];
	unsigned int count;
};

static void keep(const struct mt_spe_record *record, void *context)
{
	struct decoded *decoded = context;

	cr_assert_lt(decoded->count, G_N_ELEMENTS(decoded->records));
	decoded->records[decoded->count++] = *record;
}

static void feed_in_pieces(struct decoded *decoded, const char *hex, size_t piece)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	for (; *hex; hex += 2) {
		hex += *hex == ' ';
		g_byte_array_append(bytes,
				    &(guint8){ g_ascii_xdigit_value(hex[0]) << 4 |
					       g_ascii_xdigit_value(hex[1]) },
				    1);
	}
	for (size_t at = 0; at < bytes->len; at += piece) {
		size_t size = MIN(piece, bytes->len - at);
		/* A copy of the exact size lets ASan see a read past the piece. */
		g_autofree __u8 *copy = g_memdup2(bytes->data + at, size);

		mt_spe_decoder__feed(&decoded->decoder, copy, size, keep, decoded);
	}
}

static struct decoded decode(const char *hex)
{
	struct decoded decoded = { 0 };

	feed_in_pieces(&decoded, hex, 4096);
	return decoded;
}

static struct mt_sample sample_of(const char *hex, __u64 midr)
{
	struct decoded decoded = decode(hex);
	struct mt_sample sample = { 0 };

	cr_assert_eq(decoded.count, 1, "%s", hex);
	mt_spe_record__to_sample(decoded.records, mt_arm_core__find(midr)->spe_codes, &sample);
	return sample;
}

Test(spe, published_altra_load)
{
	struct mt_spe_record record = decode(ALTRA_LOAD).records[0];
	struct mt_sample sample = sample_of(ALTRA_LOAD, NEOVERSE_N1);

	cr_expect_eq(record.events, 0x31e);
	cr_expect_eq(record.source, 12);
	cr_expect_eq(record.timestamp, 7966055570099);
	cr_expect_eq(sample.weight, 501);
	cr_expect_eq(sample.key.addr, 0xffff403ef1d79e50);
	cr_expect_eq(sample.key.phys_addr, 0x403f71d79e50);
	cr_expect_eq(sample.key.data_src, 0x8688000842);
	cr_expect_eq(sample.key.ip, 0);
	cr_expect_eq(sample.key.tid, MT_NO_TASK);
}

Test(spe, published_guest_records)
{
	struct mt_sample load = sample_of(GUEST_LOAD, NEOVERSE_N1);
	struct mt_sample other = sample_of(GUEST_OTHER, NEOVERSE_N1);

	cr_expect_eq(load.key.ip, 0xffff80001029d3f4);
	cr_expect_eq(load.key.addr, 0xffff000070d840d0);
	cr_expect_eq(load.key.marks, MT_MARK_KERNEL);
	cr_expect_eq(load.key.data_src, 0x88000142);
	cr_expect_eq(load.weight, 13);
	cr_expect_eq(other.key.data_src, MT_DATA_SRC_NA);
	cr_expect_eq(other.weight, 0);
}

Test(spe, user_load_with_context)
{
	struct mt_sample sample = sample_of(USER_LOAD, NEOVERSE_N1);

	cr_expect_eq(sample.key.ip, 0xaaaa00001000);
	cr_expect_eq(sample.key.tid, 1234);
	cr_expect_eq(sample.key.addr, 0xffff80002000);
	cr_expect_eq(sample.key.marks, 0);
	cr_expect_eq(sample.key.data_src, 0x1a88101042);
	cr_expect_eq(sample.weight, 300);
}

Test(spe, an_address_loses_its_tag)
{
	cr_expect_eq(sample_of("4900 b200200080ffff00b4 01", NEOVERSE_N1).key.addr, 0xffff80002000);
}

Test(spe, words_by_core)
{
	static const struct {
		__u64 midr;
		const char *hex;
		__u64 word;
	} cases[] = {
		{ NEOVERSE_N1, "4900 4216 4300 01", 0x288100142 },
		{ NEOVERSE_N1, "4900 4216 4308 01", 0x488100442 },
		{ NEOVERSE_N1, "4900 4216 4309 01", 0x8488000442 },
		{ NEOVERSE_N1, "4900 4216 430a 01", 0x8688000842 },
		{ NEOVERSE_N1, "4900 4216 530b00 01", 0x688200842 },
		{ NEOVERSE_N1, "4900 4216 430d 01", 0xbe88000022 },
		{ NEOVERSE_N1, "4900 4236 430e 01", 0x1a90101042 }, /* a TLB walk */
		{ NEOVERSE_N1, "4901 4216 4300 01", 0x1e88080024 }, /* a store */
		{ NEOVERSE_N1, "4906 4216 4300 01", 0x28a100142 },  /* an atomic */
		{ NEOVERSE_N1, "4900 421e 01", 0x88000182 },	    /* no source is not L1 */
		{ NEOVERSE_N1, "4900 521e03 43ff 01",
		  0xff00000088000882 },				      /* nor is an unknown one */
		{ NEOVERSE_N1, "4900 521e07 430e 01", 0x3a88101042 }, /* remote DRAM */
		{ NEOVERSE_N1, "4900 621e01a000 4309 01", 0x8488800442 }, /* a modified line */
		{ OLYMPUS, "4900 4216 430e 01", 0x1a88101042 },
		{ AMPERE_ONE, "4900 4216 4305 01", 0xb688010042 },
		{ MONAKA, "4900 621e004000 01", 0x1888000242 }, /* recently fetched */
		{ AMPERE_ONE, "4900 4216 4300 01", 0x8488000442 },
		{ AMPERE_ONE, "4900 4216 4308 01", 0x288100142 },
		{ AMPERE_ONE, "4900 4216 4307 01", 0x1a88101042 },
		{ HIP12, "4900 4216 4312 01", 0x288100142 },
		{ HIP12, "4900 4216 4303 01", 0x688800842 },
		{ HIP12, "4900 4216 4309 01", 0x3a88002042 },
		{ MONAKA, "4900 4216 430e 01", 0x0f00000088000142 },
		{ MONAKA, "4900 521e01 4300 01", 0x0100000088000842 },
		{ MONAKA, "4900 521e07 01", 0x2088000882 },
		{ MONAKA, "4900 621e000800 01", 0x88000442 },
		{ MONAKA, "4901 421e 01", 0x88000184 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		__u64 word = sample_of(cases[i].hex, cases[i].midr).key.data_src;

		cr_expect_eq(word, cases[i].word, "%s gave %#llx", cases[i].hex, word);
	}
}

Test(spe, pieces_of_any_size_give_the_same_records)
{
	/* With an alignment to 16 bytes, and an address and a counter of extended index. */
	const char *stream = "2300 ffffffffffffffffffffffffffff" ALTRA_LOAD GUEST_LOAD
			     "21b0ffffffffffffffff 2198ffff" USER_LOAD GUEST_OTHER;

	for (size_t piece = 1; piece < 200; piece++) {
		struct decoded decoded = { 0 };

		feed_in_pieces(&decoded, stream, piece);
		cr_assert_eq(decoded.count, 4);
		cr_assert_eq(decoded.decoder.damaged, 0);
		cr_assert_eq(decoded.records[0].phys_address, 0x403f71d79e50);
		cr_assert_eq(decoded.records[1].total_latency, 13);
		cr_assert_eq(decoded.records[2].pc, 0xaaaa00001000);
		cr_assert_eq(decoded.records[2].total_latency, 300);
		cr_assert_eq(decoded.records[3].timestamp, 0x1420b31fef);
	}
}

Test(spe, a_damaged_record_is_counted_and_the_next_is_whole)
{
	static const char *const damage[] = {
		"b000100000aaaa0080 4901 ff 980100 01", /* a byte that is no packet */
		"b000100000aaaa0080 4901",		/* no end */
		"ffff",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
		struct decoded decoded = decode(damage[i]);

		feed_in_pieces(&decoded, GUEST_LOAD, 4096);
		cr_expect_eq(decoded.decoder.damaged, 1, "%s", damage[i]);
		cr_expect_eq(decoded.count, 1);
		cr_expect_eq(decoded.records[0].op, 0);
		cr_expect_eq(decoded.records[0].total_latency, 13);
	}
}

Test(spe, a_cut_drops_only_an_unfinished_record)
{
	struct decoded decoded = decode(USER_LOAD "0000");

	mt_spe_decoder__cut(&decoded.decoder);
	cr_expect_eq(decoded.decoder.damaged, 0);
	feed_in_pieces(&decoded, "b000100000aaaa0080 4901 b20020", 4096);
	mt_spe_decoder__cut(&decoded.decoder);
	feed_in_pieces(&decoded, ALTRA_LOAD, 4096);
	cr_expect_eq(decoded.decoder.damaged, 1);
	cr_expect_eq(decoded.count, 2);
	cr_expect_eq(decoded.records[1].pc, 0);
	cr_expect_eq(decoded.records[1].total_latency, 501);
}
