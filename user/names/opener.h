/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_OPENER_H
#define MT_OPENER_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

/* Sends @message to a helper, with /proc/PID/mem, pagemap and maps, all read-only. */
bool mt_opener__send_memory(__u32 pid, int socket, const void *message, size_t size);

#endif
