// SPDX-License-Identifier: GPL-2.0
#include "cmd/command.h"
#include "registry.h"

/* clang-format off */
#define COMMANDS(X) \
	X(mt_command_top) \
	X(mt_command_serve) \
	X(mt_command_diff) \
	X(mt_command_doctor) \
	X(mt_command_decode)
/* clang-format on */

MT_REGISTRY(struct mt_command, mt_commands, COMMANDS);
