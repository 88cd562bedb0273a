// SPDX-License-Identifier: GPL-2.0
/*
 * straight SECONDS: accesses table[] in several addressing modes, then does as much arithmetic.
 *
 * QEMU takes interrupts only between translated blocks, so in a loop the timer would always land
 * on the same branch target. These runs are longer than a block, and their patterns have a prime
 * length, so it lands behind every kind of instruction in them.
 */
#include <stdlib.h>
#include <time.h>

#define RUN(pattern) ".rept 1000\n" pattern ".endr\n"

#ifdef __aarch64__
#define ACCESSES                     \
	"add %0, %0, #67\n"          \
	"and %0, %0, #0x1ff\n"       \
	"ldr %1, [%2, %0, lsl #3]\n" \
	"ldp %1, x9, [%2, #64]\n"    \
	"ldrb w9, [%2, %w0, uxtw]\n" \
	"str %0, [%2, #4088]\n"      \
	"ldr q0, [%2, #128]\n"
#define ARITHMETIC "add %0, %0, #67\n eor %1, %1, %0\n mul %1, %1, %1\n"
#define CLOBBERED  "x9", "v0", "memory"
#else
#define ACCESSES                   \
	"add $67, %0\n"            \
	"and $0x1ff, %0\n"         \
	"mov (%2, %0, 8), %1\n"    \
	"add 64(%2), %1\n"         \
	"movzbl (%2, %0), %%eax\n" \
	"mov %0, 4088(%2)\n"       \
	"movups 128(%2), %%xmm0\n"
#define ARITHMETIC "add $67, %0\n lea (%1, %0, 2), %1\n imul %1, %1\n"
#define CLOBBERED  "rax", "xmm0", "memory"
#endif

static long table[512];

__attribute__((noipa)) static void access_table(void)
{
	long index = 0, value = 0;

	for (int i = 0; i < 100; i++)
		asm volatile(RUN(ACCESSES) : "+&r"(index), "+&r"(value) : "r"(table) : CLOBBERED);
}

__attribute__((noipa)) static void calculate(void)
{
	long index = 0, value = 0;

	for (int i = 0; i < 1000; i++)
		asm volatile(RUN(ARITHMETIC) : "+r"(index), "+r"(value));
}

int main(int argc, char **argv)
{
	clock_t half = argc > 1 ? atof(argv[1]) * CLOCKS_PER_SEC / 2 : 0;

	while (clock() < half)
		access_table();
	while (clock() < 2 * half)
		calculate();
	return 0;
}
