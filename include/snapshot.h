/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What BPF notes at a sample in a managed runtime, because it is gone by the time that user space
 * looks: frames return, objects move and code is replaced. The sample's key has its id.
 */
#ifndef MT_SNAPSHOT_H
#define MT_SNAPSHOT_H

#include <stdbool.h>
#include <linux/types.h>

#define MT_MAX_MANAGED_PROCESSES 256
#define MT_MAX_MANAGED_FRAMES	 127
#define MT_SNAPSHOT_WORDS	 2048
#define MT_HEADER_WORDS		 3
#define MT_SNAPSHOT_REGS	 32

/* DWARF numbers. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define MT_SNAPSHOT_FP 29
#define MT_SNAPSHOT_SP 31
#else
#define MT_SNAPSHOT_FP 6
#define MT_SNAPSHOT_SP 7
#endif

/* How the words of a snapshot are filled. */
enum mt_walk {
	MT_WALK_COPY,	/* the stack itself, from the stack pointer up */
	MT_WALK_NATIVE, /* a struct mt_walked_frame for each frame pointer */
	MT_WALK_LINKED, /* the same for each frame in a list that hangs on the thread's state */
};

struct mt_walked_frame {
	__u64 pc;
	__u64 function; /* or the marker of a native frame that holds none */
};

#define MT_NO_OFFSET 0xffff

/* Where BPF finds things in one process. A runtime's module fills it in. */
struct mt_snapshot_plan {
	__u64 collecting;  /* the address of a byte that is set while the collector runs; or 0 */
	__u64 collections; /* that of a count of 32 bits, which rises before objects move; or 0 */
	/* A register may hold an object's address plus the tag, or in compressed form. */
	__u64 compressed_base;
	__u8 compressed_shift, tag;
	__u8 walk;
	/* Native: where a function object has the part that its closures share. */
	__u16 function_shared;
	/* Linked: the address of the first thread's pointer, and offsets. */
	__u64 threads;
	__u16 thread_next, thread_id, thread_frame;
	__u16 frame_indirection; /* the offset in what thread_frame points to, or MT_NO_OFFSET */
	__u16 frame_previous, frame_function, frame_pc;
};

#define MT_KNOWN_THREADS 2048

/* BPF's own cache, by thread id. */
struct mt_known_thread {
	__u64 tid, state, sought_ns;
};

struct mt_process_id {
	__u64 pid, image;
};

/* Cut off after the last word. */
struct mt_snapshot {
	__u64 id;
	__u32 collections;
	__u16 nr_words;
	bool collecting;
	bool cut;			  /* there are more frames */
	__u64 ip, regs[MT_SNAPSHOT_REGS]; /* of user code */
	__u64 code;			  /* the bytes at that IP, or 0 */
	__u64 top; /* the return address, if that code is a routine without a frame */
	/* Of all registers, the nearest below the sample's address, and what was there; or 0. */
	__u64 object, header[MT_HEADER_WORDS];
	__u64 words[MT_SNAPSHOT_WORDS];
};

#define MT_SNAPSHOT_SIZE(nr_words) \
	(__builtin_offsetof(struct mt_snapshot, words) + (nr_words) * sizeof(__u64))

#endif
