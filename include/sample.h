/* SPDX-License-Identifier: GPL-2.0 */
/* A sample, and the key and sums that it is reduced to. Shared by BPF and user space. */
#ifndef MT_SAMPLE_H
#define MT_SAMPLE_H

#include <linux/types.h>

#define MT_MAX_EVENTS  32
#define MT_COMM_LEN    16
#define MT_NO_TASK     0xffffffffU
#define MT_NO_CPU      0xffff
#define MT_DATA_SRC_NA 0x1e05080021ULL

/* The parts of a key that cost something to read, or that multiply the number of cells. */
enum mt_field {
	MT_FIELD_DATA_SRC = 1 << 0, /* with the latency */
	MT_FIELD_CGROUP = 1 << 1,
	MT_FIELD_CPU = 1 << 2,
	MT_FIELD_PID = 1 << 3,
	MT_FIELD_TID = 1 << 4,
	MT_FIELD_COMM = 1 << 5,
	MT_FIELD_IMAGE = 1 << 6, /* with the times: what a look-up in the mappings needs */
	MT_FIELD_IP = 1 << 7,
	MT_FIELD_PAGE = 1 << 8, /* the address, rounded down to 4 KiB */
	MT_FIELD_ADDR = 1 << 9,
	MT_FIELD_PHYS = 1 << 10,
	MT_FIELD_PAGE_SIZE = 1 << 11,
	MT_FIELD_STACK = 1 << 12,
	MT_FIELD_CHANGED = 1 << 13,
	MT_FIELD_SNAPSHOT = 1 << 14,
	MT_FIELD_SITE = 1 << 15,
};

#define MT_FIELDS_SUMMARY (MT_FIELD_DATA_SRC | MT_FIELD_CGROUP)

enum mt_mark {
	MT_MARK_KERNEL = 1 << 0, /* the CPU was running the kernel */
	MT_MARK_GUEST = 1 << 1,	 /* IP and address belong to a virtual machine */
	/* The timer's. At a memory access, its samples have the IP of the accessing instruction. */
	MT_MARK_UNDECODED = 1 << 2,
	MT_MARK_DIVISION = 1 << 3, /* by an operand in memory, which is not why it is slow */
	MT_MARK_INFERRED =
		1 << 4, /* addr is likely in the same data, but is not the one accessed */
	MT_MARK_NO_ADDRESS = 1 << 5,
	MT_MARK_WATCHED = 1 << 6,
	MT_MARK_DISTURBED = 1 << 7, /* the watch found that others were writing its line */
};

/* The line of every CPU that the timer decodes for, but for a few with longer ones. */
#define MT_PROBE_LINE 64

enum mt_site_trait {
	MT_SITE_DEPENDENT = 1 << 0, /* its address waits for a load of its loop's round before */
	MT_SITE_SPLIT = 1 << 1,	    /* this access lay across two lines */
	MT_SITE_COPIES = 1 << 2,    /* one instruction copies a whole block */
	MT_SITE_FILLS = 1 << 3,	    /* or fills one */
	MT_SITE_TRANSFERS = 1 << 4, /* its loop reads one array while it writes another */
};

/* The C library's frames could not be followed, or there is no program behind the sample. */
#define MT_NO_CALLER (~0ULL)

/* What the timer knows of a sample's code. */
struct mt_site {
	__u64 caller; /* the place in the program that led to the kernel or the C library */
	union {
		struct {
			__u32 stride; /* how far each round of its loop moves the address */
			__u8 width;
			__u8 used_bytes;    /* what the loop accesses of each stride */
			__u8 traits;	    /* enum mt_site_trait */
			__u8 kernel_frames; /* enum mt_kernel_frame */
		};
		__u64 word;
	};
};

/* Zero means "not known" in every member but cpu, pid and tid. */
struct mt_key {
	__u64 data_src;
	__u8 event; /* index into the profile's events */
	__u8 latency_bucket;
	__u8 marks;
	__u8 page_shift;
	__u16 cpu;
	__u16 fields; /* which members are kept: fewer than asked for if the table was full */
	__u64 cgroup;
	__u64 cgroup_v1; /* in the memory controller's own hierarchy, where it has one */
	__u32 pid, tid;
	__u64 image; /* differs after an exec, and when a pid is reused */
	char comm[MT_COMM_LEN] __attribute__((aligned(8)));
	__u64 ip;
	__u64 addr;
	__u64 phys_addr;
	union {
		__u64 stack; /* an id that the feeder can turn into frames */
		/* Else it keeps samples from before and after a change of mappings apart. */
		__u64 remapped_ns;
	};
	__u64 snapshot; /* its id, in a process with a managed runtime; see snapshot.h */
	__u64 changed;	/* the bytes of its line that others wrote meanwhile; see watch.h */
	struct mt_site site;
};

/* The feeder fills all of the key but fields and latency_bucket; accounting drops the excess. */
struct mt_sample {
	struct mt_key key;
	__u64 period;
	__u64 weight; /* cycles; zero means unmeasured, not fast */
	__u64 time_ns;
};

struct mt_sums {
	__u64 samples;
	__u64 events;			 /* sum of periods */
	__u64 squares_low, squares_high; /* sum of squared periods, in 32-bit halves */
	__u64 latency_sum;
	__u64 latency_by_period;
	__u64 first_ns, last_ns; /* with MT_FIELD_IMAGE */
};

#define MT_LATENCY_BUCKETS 128

/* Bucket 0 is "no latency", 1 to 7 are exact, and each power of two above has four. */
static inline __attribute__((always_inline)) __u8 mt_latency_bucket(__u64 cycles)
{
	__u32 octave = 0;

	if (cycles > 0xffffffffU)
		cycles = 0xffffffffU;
#ifndef __bpf__
	/* One instruction, which BPF lacks. */
	octave = 29 - __builtin_clz(cycles | 4);
	cycles >>= octave;
#else
	/* Without branches, so that the verifier has one path to follow. */
	for (__u32 step = 16; step; step /= 2) {
		__u32 shift = (__u32)(((4ULL << step) - 1 - cycles) >> 63) * step;

		cycles >>= shift;
		octave += shift;
	}
#endif
	return octave * 4 + cycles;
}

#endif
