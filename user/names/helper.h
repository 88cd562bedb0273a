/* SPDX-License-Identifier: GPL-2.0 */
/* A helper is this program run again under another name, with a socket as its standard input. */
#ifndef MT_HELPER_H
#define MT_HELPER_H

#include <stdbool.h>
#include <sys/types.h>
#include <linux/types.h>

#define MT_MAX_FDS 4
/* The heap of a helper when there is no bound on memory. */
#define MT_UNBOUND_HEAP_BYTES (1ULL << 30)

struct mt_helper {
	int pid; /* 0 while there is none */
	int socket;
	size_t heap_bytes; /* its limit; set it before it is spawned */
	__u64 started_ns;
	bool has_spoken;  /* its first message must not wait for a target */
	__u64 peak_bytes; /* of all its processes so far; 0 if there was none */
};

/* What all helpers have used so far, which is part of memtrace's overhead. */
__u64 mt_helpers__cpu_ns(void);
/* For another child, when it has ended. */
void mt_helpers__add_cpu_ns(__u64 ns);

/* Returns 0 or an errno. */
int mt_helper__spawn(struct mt_helper *helper, const char *name);
/* Notes its peak resident size, and returns it; 0 if it has died. */
__u64 mt_helper__measure(struct mt_helper *helper);
__u64 mt_helper__cpu_ns(const struct mt_helper *helper);
/* R if any of its threads could run, else T if any is stopped, else S. */
char mt_helper__state(const struct mt_helper *helper);
void mt_helper__stop(struct mt_helper *helper);

enum mt_wait {
	MT_WAIT_READY,
	MT_WAIT_STOPPED, /* by a signal */
	MT_WAIT_STALLED, /* it sleeps, most likely in a file system that does not answer */
};

/* Waits for poll() @events on its socket, for as long as it makes progress. */
enum mt_wait mt_helper__await(struct mt_helper *helper, short events);
/* During each wait, @work is called when @fd is readable, and at short intervals, until it returns
 * false or is replaced. */
void mt_helper__meanwhile(int fd, bool (*work)(void *context), void *context);
/* From now on this process, and each helper that it waits for, gives way to others. */
void mt_helper__lower_priority(void);
/* Whether this is within such a call, where nothing else in user/names/ may be looked up. */
bool mt_helper__is_awaited(void);

/* For a constructor: whether this process was started as the helper @name. */
bool mt_helper__is(const char *name);
/* In a helper: what it may add to its heap. */
size_t mt_helper__heap_bytes(void);
/* In a helper: gives up every privilege. It can then use what it is sent, but open nothing. */
bool mt_helper__confine(void);

/* One message, with up to MT_MAX_FDS descriptors. Sending never waits. */
bool mt_send_fds(int socket, const void *message, size_t size, const int *fds, unsigned int count);
ssize_t mt_receive_fds(int socket, void *message, size_t size, int *fds, unsigned int *count);

#endif
