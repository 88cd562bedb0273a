// SPDX-License-Identifier: GPL-2.0
#include "cmd/command.h"

const struct mt_command *const mt_commands[] = {
	NULL,
};
