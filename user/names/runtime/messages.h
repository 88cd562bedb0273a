/* SPDX-License-Identifier: GPL-2.0 */
/* What memtrace and its inspector, the helper that reads managed runtimes, send each other. */
#ifndef MT_MESSAGES_H
#define MT_MESSAGES_H

#include "sample.h"
#include "snapshot.h"

#define MT_MAX_MESSAGE (160 << 10)
#define MT_MAX_ANSWER  (80 << 10)

/* Its argv[0]. It is defined there, so that whatever links the client links the inspector too. */
extern const char mt_inspector_name[];

enum mt_message_kind {
	MT_MESSAGE_FILE,    /* brings the runtime's file, for the next message */
	MT_MESSAGE_ATTACH,  /* brings mem and pagemap; its reply is a struct mt_attach_reply */
	MT_MESSAGE_QUERIES, /* its reply is a struct mt_message, and answers to some of them */
	MT_MESSAGE_DETACH,
};

struct mt_message {
	__u32 kind;
	__u32 slot;		  /* of the process, below MT_MAX_MANAGED_PROCESSES */
	__u32 runtime;		  /* an index into mt_runtimes */
	__u32 count;		  /* of the queries or answers that follow */
	__u64 start, file_offset; /* of the mapping of the runtime's code */
};

struct mt_attach_reply {
	struct mt_message message; /* its count is 1 if it worked */
	struct mt_snapshot_plan plan;
	char refusal[256];
};

enum mt_query_flag {
	MT_QUERY_STACK = 1 << 0,
	MT_QUERY_OBJECT = 1 << 1,
	MT_QUERY_GENERATED = 1 << 2, /* the IP is in generated code */
	MT_QUERY_RUNTIME = 1 << 3,   /* the IP is in the runtime's file */
	MT_QUERY_KERNEL = 1 << 4,
	MT_QUERY_REPEATED = 1 << 5, /* the last reply had no room for its answer */
	MT_QUERY_VOID = 1 << 6,	    /* its process no longer has that slot */
};

/* One sample. Its snapshot follows it. */
struct mt_query {
	__u64 ip, address;
	char comm[MT_COMM_LEN];
	__u16 slot, flags;
	__u32 snapshot_size; /* or 0 */
};

/* For native_end: native frames end at the first one in the runtime's file. */
#define MT_END_IN_RUNTIME 1

/* An answer is a __u64, native_end (see managed.h), and then these, each with its NUL. Empty means
 * unknown. */
enum mt_answer_text {
	MT_ANSWER_SYM,
	MT_ANSWER_INLINED, /* if empty, so is the line, and the native ones hold */
	MT_ANSWER_SRCLINE,
	MT_ANSWER_CALLER, /* the innermost function of the program's own */
	MT_ANSWER_CALLER_LINE,
	MT_ANSWER_STACK, /* a line for each frame, innermost first */
	MT_ANSWER_TYPE,
	MT_ANSWER_FIELD,
	MT_NR_ANSWER_TEXTS
};

#endif
