// SPDX-License-Identifier: GPL-2.0
/*
 * libdw needs a whole file mapped, and may walk through gigabytes of it in one call. No resource
 * limit covers such pages. So the mapping is kept inaccessible but for a few windows, and a fault
 * opens a new one in place of the oldest.
 */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>
#include <sys/mman.h>
#include <glib.h>
#include "names/elf/resident.h"

#define WINDOW_BYTES (64UL << 10)

struct range {
	Elf *elf;
	char *start;
	size_t size;
};

static GArray *mappings;
static struct range *windows;
static size_t nr_windows, oldest;

static bool shut(const struct range *range)
{
	return !mprotect(range->start, range->size, PROT_NONE) &&
	       !madvise(range->start, range->size, MADV_DONTNEED);
}

static bool open_window(const struct range *mapping, size_t offset)
{
	struct range *window = &windows[oldest++ % nr_windows];

	if (window->elf)
		shut(window);
	*window = (struct range){ mapping->elf, mapping->start + offset,
				  MIN(WINDOW_BYTES, mapping->size - offset) };
	return !mprotect(window->start, window->size, PROT_READ);
}

/* A write would fault for ever, until the limit on CPU time ends it. */
static void on_fault(int number, siginfo_t *fault, void *context)
{
	int saved_errno = errno;

	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct range *mapping = &g_array_index(mappings, struct range, i);
		size_t offset = (size_t)fault->si_addr - (size_t)mapping->start;

		if (offset < mapping->size && open_window(mapping, offset & -WINDOW_BYTES)) {
			errno = saved_errno;
			return;
		}
	}
	_exit(1);
}

void mt_resident__limit(size_t bytes)
{
	mappings = g_array_new(FALSE, FALSE, sizeof(struct range));
	nr_windows = bytes / WINDOW_BYTES;
	windows = g_new0(struct range, nr_windows);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
}

Elf *mt_resident__begin(int fd)
{
	int saved_errno = errno;
	struct range mapping;

	/* Only errno tells that libelf could not map it, and will read it into the heap. */
	errno = 0;
	mapping.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (mappings && !errno && (mapping.start = elf_rawfile(mapping.elf, &mapping.size))) {
		mapping.size = (mapping.size + getpagesize() - 1) & -(size_t)getpagesize();
		g_array_append_val(mappings, mapping);
		shut(&mapping);
	}
	errno = mapping.elf ? saved_errno : errno;
	return mapping.elf;
}

void mt_resident__end(Elf *elf)
{
	elf_end(elf);
	for (size_t i = 0; elf && i < nr_windows; i++)
		if (windows[i].elf == elf)
			windows[i].elf = NULL;
	for (unsigned int i = mappings ? mappings->len : 0; i--;)
		if (g_array_index(mappings, struct range, i).elf == elf)
			g_array_remove_index_fast(mappings, i);
}
