// SPDX-License-Identifier: GPL-2.0
#include "cmd/command.h"

extern const struct mt_command mt_command_top;
extern const struct mt_command mt_command_serve;
extern const struct mt_command mt_command_diff;
extern const struct mt_command mt_command_decode;
extern const struct mt_command mt_command_doctor;

const struct mt_command *const mt_commands[] = {
	&mt_command_top,    &mt_command_serve,	&mt_command_diff,
	&mt_command_doctor, &mt_command_decode, NULL,
};
