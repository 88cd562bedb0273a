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
	GThread *reader;
	GHashTable *frames; /* by the name of a function */
	struct mt_kernel_range found[MT_KERNEL_RANGES];
	unsigned int count;
};

static bool wanted(const struct mt_capture *capture)
{
	return capture->plan->source == MT_SOURCE_TIMER &&
	       (capture->request.fields & MT_FIELD_SITE);
}

static void add_function(const char *symbol, __u64 start, __u64 size, void *context)
{
	struct kernel_ranges *ranges = context;
	/* A compiler's copies and cold parts have the name with a suffix. */
	const char *suffix = strchr(symbol, '.');
	g_autofree char *plain = suffix ? g_strndup(symbol, suffix - symbol) : NULL;
	unsigned int frame = GPOINTER_TO_UINT(g_hash_table_lookup(ranges->frames, plain ?: symbol));

	if (frame && ranges->count < MT_KERNEL_RANGES)
		ranges->found[ranges->count++] = (struct mt_kernel_range){ start, size, frame };
}

/* Returns the kernel's symbols, which the report would read anyway. */
static void *find_ranges(void *state)
{
	struct mt_kernel *kernel = mt_kernel__read(MT_KERNEL_SYMBOLS, MT_KERNEL_MODULES);
	struct kernel_ranges *ranges = state;

	ranges->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		g_auto(GStrv) names = g_strsplit(functions[i].names, " ", -1);

		for (char **name = names; *name; name++)
			g_hash_table_insert(ranges->frames, g_strdup(*name),
					    GUINT_TO_POINTER(functions[i].frame));
	}
	mt_kernel__for_each_function(kernel, add_function, ranges);
	g_hash_table_unref(ranges->frames);
	return kernel;
}

/* That takes about as long as loading the program, so a thread does it meanwhile. */
static int prepare(const struct mt_capture *capture, void **state)
{
	struct kernel_ranges *ranges = *state = g_new0(struct kernel_ranges, 1);

	ranges->capture = capture;
	ranges->reader = g_thread_try_new("kallsyms", find_ranges, ranges, NULL);
	return 0;
}

static int tell_ranges(void *state)
{
	struct kernel_ranges *ranges = state;
	const struct mt_capture *capture = ranges->capture;

	mt_symbols__set_kernel(mt_gather__symbols(capture->gather),
			       ranges->reader ? g_thread_join(g_steal_pointer(&ranges->reader)) :
						find_ranges(ranges));
	for (unsigned int i = 0; i < MT_KERNEL_RANGES; i++)
		capture->skel->bss->kernel_ranges[i] =
			i < ranges->count ? ranges->found[i] :
					    (struct mt_kernel_range){ G_MAXUINT64 };
	capture->skel->bss->has_kernel_ranges = ranges->count;
	return 0;
}

static void free_ranges(void *state)
{
	struct kernel_ranges *ranges = state;

	if (ranges->reader)
		mt_kernel__free(g_thread_join(ranges->reader));
	g_free(ranges);
}

const struct mt_module mt_module_kernel_ranges = {
	.wanted = wanted,
	.prepare = prepare,
	.open = tell_ranges,
	.free = free_ranges,
};
