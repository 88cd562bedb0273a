// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include <glib.h>
#include "names/helper.h"
#include "names/opener.h"

bool mt_opener__send_memory(__u32 pid, int socket, const void *message, size_t size)
{
	static const char *const names[] = { "mem", "pagemap", "maps" };
	int fds[G_N_ELEMENTS(names)];
	unsigned int count;
	bool sent;

	for (count = 0; count < G_N_ELEMENTS(names); count++) {
		g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, names[count]);

		fds[count] = open(path, O_RDONLY | O_CLOEXEC);
		if (fds[count] < 0)
			break;
	}
	sent = count == G_N_ELEMENTS(names) && mt_send_fds(socket, message, size, fds, count);
	while (count--)
		close(fds[count]);
	return sent;
}
