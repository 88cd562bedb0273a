// SPDX-License-Identifier: GPL-2.0
/* The child: gives up every privilege, then answers questions on its standard input. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <malloc.h>
#include <seccomp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include "base/util.h"
#include "names/elf/file.h"
#include "names/reader.h"

#define NOBODY		 65534
#define MAX_LOADED_FILES 256

const char mt_reader_name[] = MT_READER_NAME;

static unsigned int max_loaded;

static GVariant *(*const answerers[MT_NR_TOPICS])(struct mt_elf *, __u64) = {
	[MT_ASK_HEADERS] = mt_elf__answer_headers,   [MT_ASK_CRC] = mt_elf__answer_crc,
	[MT_ASK_FUNCTION] = mt_elf__answer_function, [MT_ASK_VARIABLE] = mt_elf__answer_variable,
	[MT_ASK_JIT] = mt_elf__answer_jit,	     [MT_ASK_LINE] = mt_elf__answer_line,
	[MT_ASK_FRAMES] = mt_elf__answer_frames,     [MT_ASK_ARRAYS] = mt_elf__answer_arrays,
	[MT_ASK_GLOBAL] = mt_elf__answer_global,     [MT_ASK_ACCESS] = mt_elf__answer_access,
};

static bool drop_privileges(void)
{
	cap_t none = cap_init();
	bool dropped;

	/* Root without CAP_SETUID, as in some containers, keeps its uid and nothing else. */
	if (!setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY) &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM && errno != EINVAL)
		return false;
	dropped = none && !cap_set_proc(none);
	cap_free(none);
	return dropped && !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static bool limit_resources(void)
{
	struct rlimit memory, descriptors;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPROF, SIG_DFL);
	/* Each may hold its own descriptors and a copy, and a question brings more. */
	getrlimit(RLIMIT_NOFILE, &descriptors);
	max_loaded = CLAMP(descriptors.rlim_cur / (MT_NR_FILES + 2), 1, MAX_LOADED_FILES);
	getrlimit(RLIMIT_DATA, &memory);
#ifndef __SANITIZE_ADDRESS__
	memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_cur, MT_READER_MAX_BYTES);
#endif
	return !setrlimit(RLIMIT_DATA, &memory) && !setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

/* It can use what it is given, but open, start and signal nothing. */
static bool filter_system_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(recvmsg),	 SCMP_SYS(write),     SCMP_SYS(pread64),    SCMP_SYS(fstat),
		SCMP_SYS(newfstatat),	 SCMP_SYS(close),     SCMP_SYS(brk),	    SCMP_SYS(mmap),
		SCMP_SYS(mremap),	 SCMP_SYS(munmap),    SCMP_SYS(madvise),    SCMP_SYS(futex),
		SCMP_SYS(clock_gettime), SCMP_SYS(setitimer), SCMP_SYS(exit_group),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = !filter;

	for (size_t i = 0; !err && i < G_N_ELEMENTS(allowed); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	/* Its other commands could have signals sent to another process. */
	err = err   ?:
		      seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
				       SCMP_A1(SCMP_CMP_LE, F_GETFL));
	err = err ?: seccomp_load(filter);
	seccomp_release(filter);
	return !err;
}

static bool receive_question(struct mt_question *question, int *fds)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(MT_NR_FILES * sizeof(int))];
	} control = {};
	struct iovec data = { question, sizeof(*question) };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	if (recvmsg(STDIN_FILENO, &message, 0) != sizeof(*question) ||
	    question->topic >= MT_NR_TOPICS || !question->files || question->files > MT_NR_FILES ||
	    control.header.cmsg_len != CMSG_LEN(question->files * sizeof(int)))
		return false;
	memcpy(fds, CMSG_DATA(&control.header), question->files * sizeof(int));
	return true;
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* @loaded has the last used first. */
static struct mt_elf *file_for(GQueue *loaded, const struct mt_question *question, const int *fds)
{
	GList *link = loaded->head;
	struct mt_elf *file = NULL;

	for (; link && !file; link = link->next) {
		struct mt_elf *known = link->data;

		if (known->serial == question->serial && known->files == question->files)
			file = known;
	}
	if (file) {
		g_queue_remove(loaded, file);
		for (unsigned int i = 0; i < question->files; i++)
			close(fds[i]);
	} else {
		file = mt_elf__new(question->serial, fds, question->files);
	}
	while (loaded->length >= max_loaded)
		mt_elf__free(g_queue_pop_tail(loaded));
	/* Before much is loaded, make sure that other files leave it half of the memory. */
	if (question->topic >= MT_ASK_LINE ? !file->has_read_dwarf : !file->functions && !file->jit)
		while (loaded->length && heap_bytes() > MT_READER_MAX_BYTES / 2)
			mt_elf__free(g_queue_pop_tail(loaded));
	g_queue_push_head(loaded, file);
	return file;
}

static bool answer_one(GQueue *loaded)
{
	static struct mt_answer answer;
	g_autoptr(GVariant) variant = NULL;
	struct mt_question question;
	struct itimerval limit = {};
	int fds[MT_NR_FILES];
	size_t size;

	if (!receive_question(&question, fds))
		return false;
	limit.it_value.tv_sec = question.cpu_limit_ns / MT_NS_PER_S;
	limit.it_value.tv_usec = question.cpu_limit_ns % MT_NS_PER_S / 1000 | 1;
	setitimer(ITIMER_PROF, &limit, NULL);
	answer.cpu_ns = mt_cpu_time_ns();
	variant = g_variant_ref_sink(
		answerers[question.topic](file_for(loaded, &question, fds), question.address));
	answer.cpu_ns = mt_cpu_time_ns() - answer.cpu_ns;
	size = g_variant_get_size(variant);
	if (size > sizeof(answer.variant))
		return false;
	g_variant_store(variant, answer.variant);
	return write(STDIN_FILENO, &answer, offsetof(struct mt_answer, variant) + size) > 0;
}

/* A constructor, so that every program that links the reader can be its child, tests included. */
__attribute__((constructor)) static void serve_if_asked(void)
{
	GQueue loaded = G_QUEUE_INIT;

	if (strcmp(program_invocation_name, mt_reader_name) != 0)
		return;
	prctl(PR_SET_NAME, mt_reader_name);
	elf_version(EV_CURRENT);
	if (!limit_resources() || !drop_privileges() || !filter_system_calls())
		_exit(1);
	while (answer_one(&loaded))
		;
	_exit(0);
}
