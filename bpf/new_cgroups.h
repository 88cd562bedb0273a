/* SPDX-License-Identifier: GPL-2.0 */
/* Tells user space of each cgroup that is made, since it may bear a target's name. */
#ifndef MT_BPF_NEW_CGROUPS_H
#define MT_BPF_NEW_CGROUPS_H

#include "common.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10);
} new_cgroup_ring SEC(".maps");

volatile bool missed_new_cgroup;

SEC("?raw_tp/cgroup_mkdir")
int on_new_cgroup(__u64 *args)
{
	char *path = bpf_ringbuf_reserve(&new_cgroup_ring, MT_TRACED_PATH_MAX, 0);

	if (!path) {
		missed_new_cgroup = true;
		return 0;
	}
	bpf_probe_read_kernel_str(path, MT_TRACED_PATH_MAX, (const char *)args[1]);
	bpf_ringbuf_submit(path, 0);
	return 0;
}

#endif
