/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the module for CPython. */
#ifndef MT_PYTHON_H
#define MT_PYTHON_H

#include "names/runtime/managed.h"

/* Offsets that are the same in all versions that are read. */
enum {
	MT_PY_TYPE = 8,
	MT_PY_SIZE = 16,
};

/* Those that are not. */
struct mt_python_layout {
	__u64 interpreters, threads;
	__u64 thread_next, thread_id, thread_frame, frame_indirection;
	__u64 frame_previous, frame_code, frame_instruction;
	__u64 code_file, code_name, code_lines, code_first_line, code_instructions;
	__u64 ascii_size, compact_size; /* of the header of a string */
	__u64 type_shared_keys;
};

struct mt_python {
	struct mt_remote *remote;
	struct mt_python_layout at;
	unsigned int minor;
	__u64 type_type, code_type, string_type, none;
};

/* A str as UTF-8, or NULL. The caller frees it. */
char *mt_python__string(struct mt_python *python, __u64 string);

/* The hooks of struct mt_managed. */
void mt_python__object(void *state, const struct mt_candidate *candidate, __u64 address,
		       struct mt_object_name *name);
void mt_python__owner(void *state, const struct mt_candidate *candidate, __u64 address,
		      struct mt_object_name *name);

#endif
