/* SPDX-License-Identifier: GPL-2.0 */
/* Code is written in hex, with a bar at the sample's IP if that is not at the end. */
#ifndef MT_HEX_CODE_H
#define MT_HEX_CODE_H

#include "arch/insn/isa.h"

#define X86   mt_isa__find("x86_64")
#define ARM64 mt_isa__find("aarch64")

static inline GByteArray *parse(const char *hex, size_t *at)
{
	GByteArray *code = g_byte_array_new();

	*at = strcspn(hex, "|") / 2;
	for (; *hex; hex += 2) {
		__u8 byte;

		hex += *hex == '|';
		byte = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
		g_byte_array_append(code, &byte, 1);
	}
	return code;
}

#endif
