/* SPDX-License-Identifier: GPL-2.0 */
/* A file as the child sees it. Nothing in this folder runs with privileges. */
#ifndef MT_ELF_FILE_H
#define MT_ELF_FILE_H

#include <stdbool.h>
#include <sys/stat.h>
#include <gelf.h>
#include <elfutils/libdw.h>
#include "names/elf/symbol_index.h"
#include "names/request.h"
#include "names/runtime/runtime.h"

struct mt_elf_symbols {
	bool are_indexed;
	struct mt_symbol_index *indexes[2]; /* either may be NULL */
	const struct mt_runtime *runtime;   /* whose own table has more */
};

/* Each part is loaded when it is first needed. */
struct mt_elf {
	__u64 serial;
	unsigned int roles; /* a bit for each descriptor */
	struct statx_timestamp mtimes[MT_NR_FILES];
	int fds[MT_NR_FILES];
	Elf *elfs[MT_NR_FILES];

	struct mt_elf_symbols functions, variables;
	struct mt_frame_entries *frame_entries;
	Elf *embedded;	/* in .gnu_debugdata */
	char *unpacked; /* its bytes */

	bool has_read_dwarf;
	Dwarf *dwarf, *shared_dwarf;
	GArray *units;		 /* spans of Dwarf_Die pointers */
	GHashTable *subprograms; /* the same for each unit */
	GArray *globals;	 /* the same, of variables */
	Dwarf_CFI *unwind;
	GArray *steps;	    /* the instructions of the function last analysed */
	GHashTable *locals; /* by instruction, during one analysis */
	GPtrArray *dies;    /* owns the Dwarf_Die of every span */

	const struct mt_runtime *runtime; /* that reads it, if it is a JIT's map */
	void *runtime_state;
};

struct mt_elf *mt_elf__new(__u64 serial);
/* Takes @fd. */
void mt_elf__add(struct mt_elf *file, enum mt_role role, int fd);
/* Whether one of its files was written to. A JIT's map may be. */
bool mt_elf__has_changed(const struct mt_elf *file);
void mt_elf__free(struct mt_elf *file);
/* NULL if there is no such file, or it is not ELF. */
Elf *mt_elf__get(struct mt_elf *file, enum mt_role role);
/* EM_NONE if it is not ELF. */
unsigned int mt_elf__machine(struct mt_elf *file);
/* Its .eh_frame, or NULL. */
Dwarf_CFI *mt_elf__cfi(struct mt_elf *file);
Elf_Scn *mt_elf__section(Elf *elf, const char *name);
/* The bytes that are loaded at @address, or NULL. */
const __u8 *mt_elf__bytes(struct mt_elf *file, __u64 address, __u64 size);
/* For a reply: @text cut to MT_MAX_NAME, or empty for NULL. */
GVariant *mt_elf__text(const char *text);
/* The caller frees these. The first is shortened. The second is that of a scope, or NULL. */
char *mt_elf__demangle(const char *name);
char *mt_elf__full_name(Dwarf_Die *function);

/*
 * The function or frame entry around @address, or NULL; a frame entry has no item. What these three
 * return is valid until the next call of one.
 */
const struct mt_span *mt_elf__function(struct mt_elf *file, __u64 address,
				       struct mt_interval *same);
const struct mt_span *mt_elf__variable(struct mt_elf *file, __u64 address,
				       struct mt_interval *same);
const struct mt_span *mt_elf__frame_entry(struct mt_elf *file, __u64 address,
					  struct mt_interval *same);
void mt_frame_entries__free(struct mt_frame_entries *entries);

Dwarf *mt_elf__dwarf(struct mt_elf *file);
/* A copy that lives as long as the file. */
Dwarf_Die *mt_elf__keep(struct mt_elf *file, const Dwarf_Die *die);
/* The Dwarf_Die of the function at @address, then those of ever smaller scopes around it. */
GArray *mt_elf__scopes(struct mt_elf *file, __u64 address);

/* One for each enum mt_request_type. */
GVariant *mt_elf__reply_headers(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_crc(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_function(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_variable(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_jit(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_frame_rule(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_has_vtables(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_displacement(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_class(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_line(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_frames(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_arrays(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_global(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_access(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_global_struct(struct mt_elf *file, __u64 address);
GVariant *mt_elf__reply_accessed_struct(struct mt_elf *file, __u64 address);

#endif
