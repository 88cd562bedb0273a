/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names for code. Files are parsed by an unprivileged child, which starts
 * with the first request. Text is valid until the next call.
 */
#ifndef MT_SYMBOLS_H
#define MT_SYMBOLS_H

#include "names/request.h"
#include "names/tasks.h"
#include "profile/profile.h"

struct mt_kernel;
struct mt_reader;
struct mt_symbols;

struct mt_symbols *mt_symbols__new(struct mt_tasks *tasks);
void mt_symbols__free(struct mt_symbols *symbols);
struct mt_tasks *mt_symbols__tasks(const struct mt_symbols *symbols);
struct mt_reader *mt_symbols__reader(struct mt_symbols *symbols);

/* These two read no DWARF, so they suit the time of sampling. Offsets are those in the file. */

struct mt_function {
	__u64 offset, size;
	const char *name;     /* demangled; NULL if only the unwind tables know the function */
	unsigned int machine; /* EM_X86_64, EM_386, EM_AARCH64... */
};

/* The symbol, or else the frame entry, that covers @offset. Replies are cached. */
bool mt_symbols__function(struct mt_symbols *symbols, struct mt_object *object, __u64 offset,
			  struct mt_function *function);
/* Exactly @size bytes of a file or the vDSO, or NULL. At most 16 MiB. The caller unrefs them. */
GBytes *mt_symbols__bytes(struct mt_symbols *symbols, struct mt_object *object, __u64 offset,
			  __u64 size);

/*
 * A place is a number for an offset in an object, the same in every process, and fit for a late
 * label. It is valid until the period ends. It is MT_UNKNOWN if the mapping is unknown, or
 * MT_OTHER if there are too many objects; the functions that take a place accept both.
 */
__u64 mt_symbols__place(struct mt_symbols *symbols, const struct mt_when *when, __u64 address);
__u64 mt_symbols__place_in(struct mt_symbols *symbols, struct mt_object *object, __u64 offset);
/* NULL if there is no such place. For the kernel and JITs, *@offset is an address. */
struct mt_object *mt_symbols__object(struct mt_symbols *symbols, __u64 place, __u64 *offset);

/* A place with the same sym: where the function starts, if that is cheap to know. Reads no DWARF.
 */
__u64 mt_symbols__function_place(struct mt_symbols *symbols, __u64 place);

/* Ahead of that for many addresses: the first for each, then the second once. */
void mt_symbols__want_function(struct mt_symbols *symbols, const struct mt_when *when,
			       __u64 address);
void mt_symbols__fetch_wanted(struct mt_symbols *symbols);

/* Such as libc.so.6, [kernel] or [jit]; or NULL. */
const char *mt_symbols__dso(struct mt_symbols *symbols, __u64 place);
/* The function, or else the file and offset, as in libz.so.1+0x3a40; or NULL. Reads no DWARF. */
const char *mt_symbols__sym(struct mt_symbols *symbols, __u64 place);

/* As in dict.c:512, in the innermost inlined function; or NULL. In a library's header it is as in
 * cart.cpp:7 via hashtable.h:1930. Reads DWARF. */
const char *mt_symbols__srcline(struct mt_symbols *symbols, __u64 place);

struct mt_frame {
	const char *function; /* never NULL */
	const char *file;     /* or NULL */
	unsigned int line;    /* or 0 */
};

/*
 * The inlined functions at @place, innermost first, and last the one of mt_symbols__sym(). None if
 * that is NULL. For a return address, take the place of the byte before. Reads DWARF.
 */
unsigned int mt_symbols__frames(struct mt_symbols *symbols, __u64 place,
				const struct mt_frame **frames);

/*
 * A file is released when its processes have ended. So a labeler says beforehand what it will ask:
 * FUNCTION for sym, LINE for srcline, FRAMES, or BYTES for an instruction.
 */
void mt_symbols__reserve(struct mt_symbols *symbols, __u64 place, enum mt_request_type type);

/* Takes the running kernel's symbols, which are otherwise read when they are first needed. */
void mt_symbols__set_kernel(struct mt_symbols *symbols, struct mt_kernel *kernel);

/* For the rest of user/names/. Each may return NULL. */
struct mt_image *mt_symbols__image(struct mt_symbols *symbols, struct mt_object *object);
GVariant *mt_symbols__ask(struct mt_symbols *symbols, enum mt_request_type type, __u64 place);

/* Tells @profile what could not be read and how large the child grew, and forgets all places. */
void mt_symbols__end_period(struct mt_symbols *symbols, struct mt_profile *profile);

#endif
