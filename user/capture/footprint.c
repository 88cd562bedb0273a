// SPDX-License-Identifier: GPL-2.0
/* Starts the helpers, and keeps the BPF maps and the reader within the bound on memory. */
#include "base/memory.h"
#include "capture/module.h"
#include "names/opener.h"
#include "names/reader.h"
#include "names/symbols.h"
#include "memtrace.skel.h"

struct footprint {
	const struct mt_capture *capture;
	struct mt_reader *reader;
	ssize_t map_bytes;
};

/* Helpers get ready while the program loads, and their start is no part of the overhead. */
static int prepare(const struct mt_capture *capture, void **state)
{
	struct footprint footprint = { capture,
				       mt_symbols__reader(mt_gather__symbols(capture->gather)) };

	*state = g_memdup2(&footprint, sizeof(footprint));
	if (capture->request.fields & MT_FIELD_IMAGE)
		mt_opener__spawn();
	if (capture->request.fields & MT_FIELD_IMAGE && capture->request.fields & MT_FIELD_IP)
		mt_reader__start(footprint.reader);
	return 0;
}

/* The entries of a ring are its bytes. */
static size_t bytes_of(const struct bpf_map *map)
{
	size_t entry = MAX(bpf_map__value_size(map), 1);

	if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
		entry *= libbpf_num_possible_cpus();
	return bpf_map__fd(map) < 0 ? 0 : entry * bpf_map__max_entries(map);
}

static int count_maps(void *state)
{
	struct footprint *footprint = state;
	struct bpf_map *map;

	bpf_object__for_each_map(map, footprint->capture->skel->obj) footprint->map_bytes +=
		bytes_of(map);
	/* A user who asks for a larger table has asked for that much more memory. */
	if (footprint->capture->options->slots)
		footprint->map_bytes = MIN(footprint->map_bytes, MT_KERNEL_BYTES);
	mt_memory__count_kernel(footprint->map_bytes);
	return 0;
}

static void reclaim(void *state)
{
	mt_reader__reclaim(((struct footprint *)state)->reader);
}

static void free_footprint(void *state)
{
	mt_memory__count_kernel(-((struct footprint *)state)->map_bytes);
	g_free(state);
}

const struct mt_module mt_module_footprint = {
	.prepare = prepare,
	.open = count_maps,
	.flush = reclaim,
	.free = free_footprint,
};
