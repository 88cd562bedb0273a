/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What memtrace asks the opener. Each request says all that is needed to find its file, so the
 * opener's handles are only a cache and it can be replaced at any time. Times are on the wall
 * clock.
 */
#ifndef MT_OPENER_PROTOCOL_H
#define MT_OPENER_PROTOCOL_H

#include <limits.h>
#include <stdbool.h>
#include <linux/types.h>

#define MT_OPENER_NAME	"memtrace-files"
#define MT_MAX_PAGES	256
#define MT_OPENER_BYTES (3UL * PATH_MAX)

enum mt_opener_op {
	/* About a file. The data is its path. */
	MT_OPENER_HOLD,	   /* keeps it within reach, unopened; replies only if that fails */
	MT_OPENER_RELEASE, /* no reply */
	MT_OPENER_STAT,
	MT_OPENER_IS_MAPPED, /* still, by the process */
	MT_OPENER_IS_RECORDED,
	MT_OPENER_SEND_FILE, /* to the socket that comes along, with the data after the path */
	/* About a process. */
	MT_OPENER_SEND_MEMORY,
	MT_OPENER_MAPS, /* the reply has a memfd of struct mt_mmap, each followed by its name */
	MT_OPENER_HEAP_START,
	MT_OPENER_WORD,	      /* at the start address */
	MT_OPENER_PAGE_ENTRY, /* likewise */
	MT_OPENER_GAUGE,      /* start is its index */
	MT_OPENER_NODES,      /* of the addresses in the data */
	MT_OPENER_CONTAINERS, /* of the cgroups whose paths are the data; see below */
	MT_NR_OPENER_OPS
};

/* The reply has as many as fit: for each a byte of these, its name, pod, namespace and id. */
enum mt_container_flag {
	MT_CONTAINER_IS_UNIT = 1 << 0,
	MT_CONTAINER_INCOMPLETE = 1 << 1,
	MT_CONTAINER_REFUSED = 1 << 2, /* its runtime's files do not answer */
};

enum mt_file_kind {
	MT_FILE_BY_INODE,
	MT_FILE_BY_PATH, /* whichever is there */
	MT_FILE_PERF_MAP,
	MT_FILE_VDSO,
};

/* Tells one content of a file from the next. */
struct mt_stamp {
	__u64 inode, size, mtime_ns;
};

static inline bool mt_stamp__equal(struct mt_stamp a, struct mt_stamp b)
{
	return a.inode == b.inode && a.size == b.size && a.mtime_ns == b.mtime_ns;
}

struct mt_opener_request {
	__u64 id; /* 0 if nobody waits for the reply */
	enum mt_opener_op op;
	enum mt_file_kind kind;
	__u64 handle;
	__u64 root_handle; /* of a file in whose root to look; 0 for the process's, or ours */
	__u64 inode;
	__u32 major, minor, generation;
	__u32 pid, parent_pid;
	__u64 start, end;      /* of the process's mapping */
	__u64 began_ns;	       /* the process, or 0 */
	__u64 unchanged_ns;    /* a file found by its path must not have changed since */
	struct mt_stamp stamp; /* that a file must have to be sent, unless it is zero */
	bool with_data;	       /* not only mappings of code */
	__u32 size;
	char data[MT_OPENER_BYTES] __attribute__((aligned(8)));
};

struct mt_opener_reply {
	__u64 id, handle;
	int error; /* ENOENT, or ETIMEDOUT if something does not answer */
	__u64 cpu_ns;
	struct mt_stamp stamp;
	__u64 since_ns; /* the file has had that content */
	__u32 major, minor;
	__u32 root_length; /* how much of the path leads to its root */
	bool pins_mount;   /* other than our own root */
	__u64 number;
	double value;
	__u32 size;
	char data[MT_OPENER_BYTES] __attribute__((aligned(8)));
};

/* Its argv[0]. It is defined there, so that whatever links the client links the opener too. */
extern const char mt_opener_name[];

#endif
