/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_COMMAND_H
#define MT_COMMAND_H

#include "cmd/options.h"

struct mt_command {
	const char *name;
	const char *operands; /* as --help shows them; NULL if it takes none */
	const char *purpose;
	unsigned int takes; /* enum mt_option_kind */
	/* Returns the exit status, or a failure. */
	int (*run)(const struct mt_options *options);
};

/* What runs for a view, or with no name at all. */
extern const struct mt_command mt_command_report;
/* The others. Ends with NULL. */
extern const struct mt_command *const mt_commands[];

#endif
