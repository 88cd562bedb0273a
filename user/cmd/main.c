// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include "base/error.h"
#include "cmd/command.h"

int main(int argc, char **argv)
{
	struct mt_options options;
	int status;

	/* Left to itself, glibc raises this after libbpf has read BTF, and arrays grow into holes.
	 */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	status = mt_options__parse(&options, argc, argv) ?: options.command->run(&options);
	if (status < 0 && *mt_error())
		mt_warn("%s", mt_error());
	mt_options__clear(&options);
	return ABS(status);
}
