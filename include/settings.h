/* SPDX-License-Identifier: GPL-2.0 */
/* The contract between the BPF programs and the loader. */
#ifndef MT_SETTINGS_H
#define MT_SETTINGS_H

#include "account.h"
#include "probe.h"

#define MT_NR_TIERS	    3
#define MT_LOG_BITS	    20 /* of a slot's number in the log */
#define MT_PID_LIMIT	    (4 << 20)
#define MT_MAX_CGROUP_DEPTH 48
#define MT_CGROUP_PATH_MAX  4096
#define MT_TRACED_PATH_MAX  1024 /* the kernel cuts a cgroup's path there for its tracepoints */
/* Marks an id of the memory controller's v1 hierarchy, since v2's ids are the same numbers. */
#define MT_CGROUP_V1 (1ULL << 63)

/*
 * A helper's number that the loader replaces with bpf_cast_to_kern_ctx. For a weak symbol that the
 * kernel lacks, libbpf 1.1 would search the modules' BTF, which takes CAP_SYS_ADMIN.
 */
#define MT_CAST_PLACEHOLDER 0x6d74ca57

#define MT_FIELDS_FROM_DRIVER (MT_FIELD_ADDR | MT_FIELD_PAGE | MT_FIELD_PHYS | MT_FIELD_PAGE_SIZE)

/* Constant once loaded, so the verifier removes the code that a run does not need. */
struct mt_settings {
	__u32 chunks, chunk_slots; /* the table begins with the log; see bpf/log.h */
	__u32 index_sets;	   /* of each CPU */
	/* If that is full, the first with room: the report's fields, the summary's, the level. */
	struct mt_tier tiers[MT_NR_TIERS];
	__u32 catch_all;   /* the first of a slot per event, for when every tier is full */
	__u32 buffer_size; /* tiers and catch-all exist twice, this many slots apart */
	__u32 wakeup_at;   /* slots in use at which user space is woken to drain them */
	__u32 fields;
	__u64 seed;
	__u32 pid_namespace; /* its inode, if we are not in the initial one */
	__u32 watched_bytes; /* the size of a line, if the timer watches lines */
	__u32 command_pid;   /* becomes a target at its exec */
	bool direct;	     /* the kernel has bpf_cast_to_kern_ctx */
	bool has_data_src;
	bool ip_from_driver; /* the registers are those of a later instruction */
	bool skip_idle;
	bool cgroup_v2, cgroup_v1; /* the hierarchies to read */
	bool v1_is_cpu;		   /* the cpu controller stands in for the memory controller */
	bool filter_cgroups, filter_pids, follow_children;
};

/* Mapped by both sides. Reading it takes no map system call, which would cost samples. */
struct mt_shared {
	__u32 swaps;	  /* its lowest bit is the buffer that BPF writes to */
	__u32 epoch;	  /* when it changes, cgroups are sent again */
	__u64 next_chunk; /* only grows: the log is a ring */
	__u32 used[2];
	bool has_overflowed[2]; /* from the log into the tiers */
	/* The ring was full. Until that buffer is drained, each sample tries its cgroups again. */
	bool has_unsent_cgroup[2];
};

/* In a chunk's claim, above the bids. */
#define MT_CHUNK_OF_BUFFER(buffer) (1ULL << (32 + (buffer)))

/* Of every sample, idle and filtered ones too, to compare with the event's counter. */
struct mt_event_stats {
	__u64 samples, idle_samples, periods, last_period;
};

/* One per CPU. Programs on perf events do not nest, so only that CPU writes to it. */
struct mt_cpu_stats {
	__u64 entered, left; /* equal unless the program is running */
	__u64 filtered, lost;
	__u64 tick_ns; /* spent on decoding, unwinding, probing and watching */
	struct mt_event_stats events[MT_MAX_EVENTS];
} __attribute__((aligned(64)));

/* What goes through the cgroup ring. One with no id only wakes the reader. */
struct mt_cgroup_record {
	__u64 id;
	__u32 length;			      /* of the names */
	__u32 complete;			      /* the names reach up to the root */
	char names[MT_CGROUP_PATH_MAX + 256]; /* innermost first, each with its NUL */
};

#endif
