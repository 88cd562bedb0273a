// SPDX-License-Identifier: GPL-2.0
/* Tells BPF where the functions are that show what the kernel is doing. */
#include <string.h>
#include "capture/module.h"
#include "names/kernel.h"
#include "names/symbols.h"
#include "probe.h"
#include "memtrace.skel.h"

/* Several for each, because compilers inline some and kernels rename others. */
static const struct {
	enum mt_kernel_frame frame;
	const char *names; /* with spaces between them */
} functions[] = {
	{ MT_FRAME_COPY,
	  "_copy_to_iter _copy_from_iter _copy_to_user _copy_from_user copy_page_to_iter"
	  " copy_page_from_iter copy_page_from_iter_atomic copy_folio_from_iter_atomic"
	  " rep_movs_alternative copy_user_generic_string copy_user_enhanced_fast_string"
	  " copy_user_generic_unrolled __arch_copy_to_user __arch_copy_from_user copy_page"
	  " __pi_copy_page memcpy_orig memcpy_erms __memcpy __pi_memcpy __pi_memcpy_generic" },
	{ MT_FRAME_CLEAR,
	  "clear_page clear_page_erms clear_page_rep clear_page_orig __pi_clear_page"
	  " __clear_pages_unrolled clear_huge_page folio_zero_user kernel_init_pages" },
	{ MT_FRAME_ALLOCATION, "get_page_from_freelist prep_new_page post_alloc_hook" },
	{ MT_FRAME_FAULT, "asm_exc_page_fault exc_page_fault do_user_addr_fault handle_mm_fault"
			  " el0_da el0_ia do_mem_abort do_page_fault" },
	{ MT_FRAME_MAPPING,
	  "vm_mmap_pgoff __vm_munmap do_vmi_align_munmap __do_munmap __do_sys_brk __x64_sys_brk"
	  " __arm64_sys_brk do_madvise __x64_sys_madvise __arm64_sys_madvise __do_sys_mremap"
	  " __x64_sys_mremap __arm64_sys_mremap do_mprotect_pkey" },
	{ MT_FRAME_RECLAIM, "try_to_free_pages try_to_free_mem_cgroup_pages balance_pgdat"
			    " shrink_node shrink_lruvec shrink_slab compact_zone" },
	{ MT_FRAME_INTERRUPT, "__irq_exit_rcu irq_exit_rcu irq_exit" },
};

struct kernel_ranges {
	const struct mt_capture *capture;
	GHashTable *frames; /* by the name of a function */
	unsigned int count;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source == MT_SOURCE_TIMER &&
	       (capture->request.fields & MT_FIELD_SITE);
}

static int prepare(const struct mt_capture *capture, void **state)
{
	*state = g_memdup2(&(struct kernel_ranges){ capture }, sizeof(struct kernel_ranges));
	return 0;
}

static void add_function(const char *symbol, __u64 start, __u64 size, void *context)
{
	struct kernel_ranges *ranges = context;
	char name[64];
	unsigned int frame;

	/* A compiler's copies and cold parts have the name with a suffix. */
	g_strlcpy(name, symbol, MIN(sizeof(name), strcspn(symbol, ".") + 1));
	frame = GPOINTER_TO_UINT(g_hash_table_lookup(ranges->frames, name));
	if (frame && ranges->count < MT_KERNEL_RANGES)
		ranges->capture->skel->bss->kernel_ranges[ranges->count++] =
			(struct mt_kernel_range){ start, size, frame };
}

/* The report would read the kernel's symbols anyway. */
static int find_ranges(void *state)
{
	struct kernel_ranges *ranges = state;
	const struct mt_capture *capture = ranges->capture;

	ranges->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		g_auto(GStrv) names = g_strsplit(functions[i].names, " ", -1);

		for (char **name = names; *name; name++)
			g_hash_table_insert(ranges->frames, g_strdup(*name),
					    GUINT_TO_POINTER(functions[i].frame));
	}
	mt_kernel__for_each_function(mt_symbols__kernel(mt_gather__symbols(capture->gather)),
				     add_function, ranges);
	g_hash_table_unref(ranges->frames);
	for (unsigned int i = ranges->count; i < MT_KERNEL_RANGES; i++)
		capture->skel->bss->kernel_ranges[i].start = G_MAXUINT64;
	capture->skel->bss->has_kernel_ranges = ranges->count;
	return 0;
}

const struct mt_module mt_module_kernel_ranges = {
	.wanted = wanted,
	.prepare = prepare,
	.open = find_ranges,
	.free = g_free,
};
