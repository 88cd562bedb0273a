// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <signal.h>
#include "base/error.h"
#include "base/spool.h"
#include "cmd/command.h"
#include "cmd/run.h"

static void let_the_write_fail(int number)
{
}

int main(int argc, char **argv)
{
	struct mt_options options;
	int status;

	/* Left to itself, glibc raises this after libbpf has read BTF, and arrays grow into holes.
	 */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	/* A handler, because COMMAND would inherit SIG_IGN. */
	signal(SIGXFSZ, let_the_write_fail);
	status = mt_options__parse(&options, argc, argv) ?: options.command->run(&options);
	if (status < 0 && *mt_error())
		mt_warn("%s", mt_error());
	if (!mt_run__has_run() || mt_spool__detach(mt_diagnostics()))
		mt_spool__finish(mt_diagnostics());
	mt_options__clear(&options);
	return ABS(status);
}
