/* SPDX-License-Identifier: GPL-2.0 */
/* The BPF object: opens and loads it, says in plain words why it cannot, and maps its maps. */
#ifndef MT_PROGRAM_H
#define MT_PROGRAM_H

#include <bpf/libbpf.h>
#include "capture/module.h"

struct mt_program {
	struct memtrace_bpf *skel;
	struct bpf_program *on_sample; /* the sampler's, or NULL */
	GPtrArray *rings, *arrays;
	int types_fd; /* see kernel_types.h */
};

/* Free *@result even after a failure. */
int mt_program__open(const struct mt_capture *capture, struct mt_program **result);
int mt_program__load(struct mt_program *program);
void mt_program__free(struct mt_program *program);

/* What these give lasts as long as the capture. They fail with NULL, and MT_EXIT_CANNOT_SAMPLE. */
void *mt_capture__array(const struct mt_capture *capture, const struct bpf_map *map);
/* It is watched, for read() to consume. */
struct ring_buffer *mt_capture__ring(const struct mt_capture *capture, const struct bpf_map *map,
				     ring_buffer_sample_fn on_record, void *context);
/* From the NUL-ended names that BPF gives, innermost first. The caller frees it. */
char *mt_capture__path(const char *names, size_t length, bool is_complete);

#endif
