/* SPDX-License-Identifier: GPL-2.0 */
/* What BPF tells of a sampled process, and of the mappings that its samples fall in. */
#ifndef MT_MAPPING_RECORD_H
#define MT_MAPPING_RECORD_H

#include <stdbool.h>
#include <linux/types.h>

#define MT_MAPPING_PATH_MAX 4096
/* For key.remapped_ns: the ring had no room for the sample's mappings, so they are unknown. */
#define MT_MAPPINGS_LOST (~0ULL)

enum mt_mapping_kind {
	MT_MAPPING_PROCESS, /* no mapping; the name is that of its program, if it has one */
	MT_MAPPING_NONE,    /* the address was in none that has a name */
	MT_MAPPING_FILE,
	MT_MAPPING_ANON,
	MT_MAPPING_HEAP,
	MT_MAPPING_STACK,
	MT_MAPPING_VDSO,
};

struct mt_mapping_record {
	__u64 time_ns, image, started_ns;
	__u32 pid, parent_pid;
	__u64 start, end, page_offset;
	__u64 guard_start; /* of the inaccessible memory right below; else start */
	__u64 inode;
	__u64 content; /* differs once the file has been written to */
	__u32 device;  /* as the kernel keeps it, with 20 bits for the minor number */
	__u16 length;  /* of the names */
	__u8 kind;
	__u8 prot; /* as for mmap() */
	bool is_shared, is_program, has_threads;
	bool is_complete;		       /* the names reach up to the root */
	char names[MT_MAPPING_PATH_MAX + 256]; /* innermost first, each with its NUL */
};

#define MT_KNOWN_MAPPINGS 16

/* What user space has been told of a process. To forget it only means telling it again. */
struct mt_known_process {
	__u64 tag;
	__u64 remapped_ns;
	__u32 next;
	bool has_program, has_threads;
	struct mt_known_mapping {
		__u64 start, end;
		__u32 id;
		__u32 version; /* of the address space, when it was last seen there */
	} mappings[MT_KNOWN_MAPPINGS];
};

#endif
