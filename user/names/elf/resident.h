/* SPDX-License-Identifier: GPL-2.0 */
/* Opens ELF files so that only a fixed amount of them all is resident at a time. */
#ifndef MT_ELF_RESIDENT_H
#define MT_ELF_RESIDENT_H

#include <gelf.h>

/* Once, before the helper is confined. It takes over SIGSEGV. */
void mt_resident__limit(size_t bytes);
/* As elf_begin() and elf_end(). No system call may be given a pointer into the file. */
Elf *mt_resident__begin(int fd);
void mt_resident__end(Elf *elf);

#endif
