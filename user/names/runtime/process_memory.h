/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A live process as a struct mt_remote. Only pages that pagemap shows as present are read, so none
 * is faulted in, and a device's mapping is never touched.
 */
#ifndef MT_PROCESS_MEMORY_H
#define MT_PROCESS_MEMORY_H

#include "names/runtime/remote.h"

struct mt_process_memory;

/* Takes both descriptors. */
struct mt_process_memory *mt_process_memory__new(int mem_fd, int pagemap_fd);
void mt_process_memory__free(struct mt_process_memory *memory);
struct mt_remote *mt_process_memory__remote(struct mt_process_memory *memory);

/*
 * Until it is closed, the file whose code is mapped at @start gives symbols, and stands in for its
 * pages that the process has not touched. Takes @fd. @prefixes picks the symbols.
 */
void mt_process_memory__open_file(struct mt_process_memory *memory, int fd, __u64 start,
				  __u64 file_offset, const char *const *prefixes);
void mt_process_memory__close_file(struct mt_process_memory *memory);

/* Blocks are cached, for all processes together, until this is called. */
void mt_process_memory__forget(void);

#endif
