// SPDX-License-Identifier: GPL-2.0
/* map_hammer SECONDS: reads a BPF map of its own without pause, then prints its CPU time in ns. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <linux/bpf.h>

int main(int argc, char **argv)
{
	static union bpf_attr create, lookup;
	static uint32_t key;
	static char value[16384];
	clock_t end = (argc > 1 ? strtol(argv[1], NULL, 10) : 1) * CLOCKS_PER_SEC;

	create.map_type = BPF_MAP_TYPE_ARRAY;
	create.key_size = sizeof(key);
	create.value_size = sizeof(value);
	create.max_entries = 1;
	lookup.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	lookup.key = (uintptr_t)&key;
	lookup.value = (uintptr_t)value;
	while (clock() < end)
		for (int i = 0; i < 1000; i++)
			if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)))
				err(1, "bpf");
	printf("%lld\n", clock() * (1000000000LL / CLOCKS_PER_SEC));
	return 0;
}
