// SPDX-License-Identifier: GPL-2.0
/*
 * spin SECONDS: reads the clock in a loop, and prints the nanoseconds that it was on a CPU
 * by the kernel's account, and those that interrupts and other tasks took from it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LONGEST_OWN_STEP_NS 200

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	long long before = now_ns(CLOCK_MONOTONIC), taken = 0;
	long long end = before + (long long)((argc > 1 ? strtod(argv[1], NULL) : 1) * 1e9);

	while (before < end) {
		long long now = now_ns(CLOCK_MONOTONIC);

		if (now - before > LONGEST_OWN_STEP_NS)
			taken += now - before;
		before = now;
	}
	printf("%lld %lld\n", now_ns(CLOCK_PROCESS_CPUTIME_ID), taken);
	return 0;
}
