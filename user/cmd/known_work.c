// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include "base/error.h"
#include "base/parse.h"
#include "cmd/known_work.h"

#define LINE_BYTES 64
#define BATCH	   4096
/* With a power of two as its modulus, this generator visits every line before it repeats one. */
#define MULTIPLIER 6364136223846793005ULL
#define INCREMENT  1442695040888963407ULL

typedef cpu_set_t cpu_sets[MT_MAX_CPUS / CPU_SETSIZE];

G_GNUC_NORETURN static void read_at_random(const char *memory, size_t size,
					   volatile __u64 *lines_read)
{
	for (__u64 line = 0;; *lines_read += BATCH) {
		for (int i = 0; i < BATCH; i++) {
			const __u64 *address = (const __u64 *)(memory + line * LINE_BYTES);
			__u64 word = *(const volatile __u64 *)address;

			/* The address stays in a register, where the timer source can find it. */
			asm volatile("" : : "r"(address), "r"(word));
			/*
			 * The top bit is always clear, but each load must wait for the one before.
			 */
			line = (line * MULTIPLIER + INCREMENT + (word >> 63)) &
			       (size / LINE_BYTES - 1);
		}
	}
}

G_GNUC_NORETURN static void read_in_order(const char *memory, size_t size,
					  volatile __u64 *lines_read)
{
	for (size_t start = 0;; start = (start + (size_t)BATCH * LINE_BYTES) % size) {
		for (size_t i = 0; i < BATCH; i++)
			(void)*(const volatile __u64 *)(memory + start + i * LINE_BYTES);
		*lines_read += BATCH;
	}
}

G_GNUC_NORETURN static void *write_shared_line(void *line)
{
	for (volatile __u64 *counter = line;;) {
		__u64 seen = counter[1];

		asm volatile("" : : "r"(counter), "r"(seen));
		__atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
	}
}

/* However threads are numbered, the first and the last of three or more are in different cores. */
static void pin(pthread_t thread, const cpu_set_t *allowed, bool to_last)
{
	cpu_sets one = { 0 };
	int chosen = -1;

	for (int cpu = 0; cpu < MT_MAX_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(one), allowed) && (to_last || chosen < 0))
			chosen = cpu;
	CPU_SET_S(chosen, sizeof(one), one);
	pthread_setaffinity_np(thread, sizeof(one), one);
}

G_GNUC_NORETURN static void run_child(const struct mt_known_work *work, int ready_fd)
{
	cpu_sets allowed = { 0 };
	pthread_t other;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sched_getaffinity(0, sizeof(allowed), allowed);
	pin(pthread_self(), allowed, false);
	/* Pages that all differ cannot be merged. */
	for (size_t at = 0; at < work->size; at += 4096)
		*(__u64 *)(work->memory + at) = at + 1;
	if (work->pattern == MT_SHARE_LINE) {
		if (pthread_create(&other, NULL, write_shared_line, work->memory))
			_exit(1);
		pin(other, allowed, true);
	}
	if (write(ready_fd, "", 1) != 1)
		_exit(1);
	if (work->pattern == MT_SHARE_LINE)
		write_shared_line(work->memory);
	if (work->pattern == MT_READ_IN_ORDER)
		read_in_order(work->memory, work->size, work->lines_read);
	read_at_random(work->memory, work->size, work->lines_read);
}

int mt_known_work__start(struct mt_known_work *work)
{
	void *memory =
		mmap(NULL, work->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *count = mmap(NULL, sizeof(__u64), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			   -1, 0);
	bool is_ready;
	int ready[2];

	work->memory = memory == MAP_FAILED ? NULL : memory;
	work->lines_read = count == MAP_FAILED ? NULL : count;
	if (!work->memory || !work->lines_read || pipe2(ready, O_CLOEXEC))
		return mt_fail(MT_EXIT_FAILURE, "cannot set up a workload of %zu KiB: %m",
			       work->size >> 10);
	madvise(work->memory, work->size, MADV_HUGEPAGE);
	work->pid = fork();
	if (!work->pid)
		run_child(work, ready[1]);
	close(ready[1]);
	is_ready = read(ready[0], &(char){ 0 }, 1) == 1;
	close(ready[0]);
	if (!is_ready)
		return mt_fail(
			MT_EXIT_FAILURE,
			"a workload of %zu KiB did not start; check the limits on memory and "
			"processes",
			work->size >> 10);
	return 0;
}

struct mt_known_progress mt_known_work__progress(const struct mt_known_work *work)
{
	struct timespec used = {};
	clockid_t clock;

	if (!clock_getcpuclockid(work->pid, &clock))
		clock_gettime(clock, &used);
	return (struct mt_known_progress){ (double)*work->lines_read,
					   1e9 * (double)used.tv_sec + (double)used.tv_nsec };
}

void mt_known_work__stop(struct mt_known_work *work)
{
	if (work->pid > 0) {
		kill(work->pid, SIGKILL);
		waitpid(work->pid, NULL, 0);
	}
	if (work->memory)
		munmap(work->memory, work->size);
	if (work->lines_read)
		munmap((void *)work->lines_read, sizeof(__u64));
}
