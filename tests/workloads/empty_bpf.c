// SPDX-License-Identifier: GPL-2.0
/*
 * empty_bpf [attach [untimed]]: has the kernel time all BPF programs until stdin closes.
 * With "attach", it also runs an empty program on each minor fault, as a floor to compare with.
 */
#include <err.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int fd = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (fd < 0)
		err(1, "bpf");
	return fd;
}

static void attach_empty_program(void)
{
	static const struct bpf_insn return_zero[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						       { BPF_JMP | BPF_EXIT } };
	static union bpf_attr load;
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
		.sample_period = 1,
	};
	int program;

	load.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	load.insn_cnt = 2;
	load.insns = (uintptr_t)return_zero;
	load.license = (uintptr_t) "GPL";
	program = bpf(BPF_PROG_LOAD, &load);
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		if (ioctl(syscall(SYS_perf_event_open, &event, -1, cpu, -1, 0),
			  PERF_EVENT_IOC_SET_BPF, program))
			err(1, "CPU %ld", cpu);
}

int main(int argc, char **argv)
{
	static union bpf_attr stats;
	char byte;

	if (argc < 3)
		bpf(BPF_ENABLE_STATS, &stats);
	if (argc > 1)
		attach_empty_program();
	return write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0;
}
