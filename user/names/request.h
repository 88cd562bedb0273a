/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What memtrace asks the child that parses files. It says which descriptors it lacks, so it
 * can be replaced at any time. Replies are GVariants, which are safe to read whatever
 * their bytes. Addresses are the file's own, as in its symbol table; an empty string is unknown.
 */
#ifndef MT_REQUEST_H
#define MT_REQUEST_H

#include <linux/types.h>

#define MT_READER_NAME	 "memtrace-elf"
#define MT_MAX_REPLY	 (96 << 10)
#define MT_FEW_BYTES	 16 /* enough for an instruction */
#define MT_MAX_ADDRESSES 32
#define MT_MAX_NAME	 1024
/* Longer arrays are treated as a whole, as in table[].key. */
#define MT_MAX_NAMED_ELEMENTS 256

enum mt_request_type {
	MT_REQUEST_OPEN,  /* brings the descriptor of one role; no reply */
	MT_REQUEST_CLOSE, /* no reply */
	MT_REQUEST_BYTES, /* at an offset */
	MT_REQUEST_HEADERS,
	MT_REQUEST_CRC,
	MT_REQUEST_FUNCTION,
	MT_REQUEST_FUNCTIONS, /* a list of the same, for the request's several addresses */
	MT_REQUEST_VARIABLE,
	MT_REQUEST_JIT,
	MT_REQUEST_FRAME_RULE,
	MT_REQUEST_HAS_VTABLES,
	MT_REQUEST_DISPLACEMENT, /* of an access from its base register alone, or -1 */
	MT_REQUEST_CLASS,	 /* of a vtable */
	/* From here on, DWARF is read. */
	MT_REQUEST_LINE,
	MT_REQUEST_FRAMES,
	MT_REQUEST_ARRAYS,
	MT_REQUEST_GLOBAL,
	MT_REQUEST_ACCESS,
	MT_REQUEST_GLOBAL_STRUCT, /* these two give the text of struct_layout.h */
	MT_REQUEST_ACCESSED_STRUCT,
	MT_NR_REQUESTS
};

/* Machine, has DWARF, build-id, debuglink and its CRC, the dwz file and its build-id, segments,
 * and the index of the runtime that it was compiled with. */
#define MT_HEADERS_TYPE "(qbayayuayaya(ttttb)u)"
/* Function, file and line, innermost first. */
#define MT_FRAMES_TYPE "a(ayayu)"
/* Start, size and stride of the long arrays in a variable, outermost first. */
#define MT_ARRAYS_TYPE "a(ttt)"
/* A type, and the path to a field. */
#define MT_FIELD_TYPE "(ayay)"

/* The bytes of a reply about a function, a variable or a JIT's code. */
struct mt_symbol_reply {
	__u64 from, until; /* the range for which it holds */
	__u64 start, size; /* 0 if there is none */
	char name[];	   /* in a JIT's map, one that may be cut short ends with a newline */
};

enum mt_role {
	MT_FILE_MAIN,
	MT_FILE_DEBUG,
	MT_FILE_SHARED_DEBUG, /* made by dwz */
	MT_NR_FILES
};

struct mt_request {
	__u64 serial; /* of the main file */
	__u64 address;
	__u64 cpu_limit_ns;
	__u32 type;
	__u32 roles; /* a bit for each file that it is about */
	__u64 size;  /* of MT_REQUEST_BYTES, up to MT_MAX_REPLY */
	__u64 nr_addresses, addresses[MT_MAX_ADDRESSES]; /* of MT_REQUEST_FUNCTIONS */
};

struct mt_reply {
	__u64 cpu_ns;
	__u64 lacking; /* roles; if there are any, there is no variant */
	char variant[MT_MAX_REPLY];
};

#endif
