// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include <bpf/bpf.h>
#include "base/error.h"
#include "capture/baseline.h"
#include "settings.h"
#include "memtrace.skel.h"

static const unsigned char object[] __attribute__((aligned(8))) = {
#include "baseline.bytes"
};

bool mt_verifier_accepts(const struct bpf_insn *code, size_t count)
{
	int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", code, count, NULL);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* The last helper is of no use to us. It stands for the oldest verifier that the tests have. */
static bool has_newer_features(void)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_attach_cookie },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_task_btf },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_tai_ns },
		{ .code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8 },
		{ .code = BPF_STX | BPF_ATOMIC | BPF_DW,
		  .dst_reg = BPF_REG_10,
		  .off = -8,
		  .imm = BPF_CMPXCHG },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return mt_verifier_accepts(code, G_N_ELEMENTS(code));
}

bool mt_baseline__is_needed(void)
{
	static int answer = -1;

	if (answer < 0)
		answer = !has_newer_features();
	return answer;
}

/* That ended in the release that brought this helper. */
bool mt_baseline__maps_lock_memory(void)
{
	return !libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_get_current_task_btf,
					NULL);
}

struct memtrace_bpf *mt_baseline__open(const struct bpf_object_open_opts *options)
{
	struct memtrace_bpf *skel = calloc(1, sizeof(*skel));
	int err = skel ? memtrace_bpf__create_skeleton(skel) : -ENOMEM;

	mt_debug("using the baseline BPF programs");
	if (!err) {
		skel->skeleton->data = object;
		skel->skeleton->data_sz = sizeof(object);
		err = bpf_object__open_skeleton(skel->skeleton, options);
	}
	if (!err)
		return skel;
	memtrace_bpf__destroy(skel);
	errno = -err;
	return NULL;
}

/* The kernel waits for an RCU grace period whenever a map of maps is updated. */
void mt_baseline__wait_for_programs(void)
{
	static int inner = -1, outer = -1;
	const int key = 0;

	if (inner < 0)
		inner = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(key), 1, 1, NULL);
	if (outer < 0) {
		LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = inner);

		outer = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, sizeof(key), sizeof(inner),
				       1, &options);
	}
	if (bpf_map_update_elem(outer, &key, &inner, BPF_ANY))
		mt_debug("cannot wait for the BPF programs: %m");
}
