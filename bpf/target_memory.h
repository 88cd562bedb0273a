/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only way to read the sampled process. To read a device's register may change it, so a read
 * needs a mapping that is known to be ordinary memory. A page that is absent stays so.
 *
 * The mappings are looked up without their lock: bpf_find_vma() serves one call an interrupt, and
 * raises another interrupt to unlock. A look-up that races with a change fails its last check.
 */
#ifndef MT_BPF_TARGET_MEMORY_H
#define MT_BPF_TARGET_MEMORY_H

#include "common.h"

#define VM_NOT_ORDINARY (VM_IO | VM_PFNMAP | VM_MIXEDMAP)
#define CACHED_MAPPINGS 4
#define MAPLE_MAX_DEPTH 10
#define RB_MAX_DEPTH	40

/* A pointer to a node of a maple tree has the node's type in its low byte. */
#define MAPLE_NODE(entry) ((entry) & ~0xffULL)
#define MAPLE_TYPE(entry) ((entry) >> 3 & 0xf)
#define MAPLE_LEAF	  1
#define MAPLE_WITH_GAPS	  3
#define MAPLE_PIVOTS	  15
#define MAPLE_GAP_PIVOTS  9

/* The size of a page, as its logarithm. */
const volatile __u32 page_shift = 12;

/* What was looked up for the current sample. */
struct mapping_cache {
	struct cached_mapping {
		__u64 start, end, vma;
	} mappings[CACHED_MAPPINGS];
	__u64 count;
	__u64 pivots[MAPLE_PIVOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mapping_cache);
} mapping_caches SEC(".maps");

MT_INLINE struct mapping_cache *this_mapping_cache(void)
{
	return bpf_map_lookup_elem(&mapping_caches, &(__u32){ 0 });
}

/* Before the first read for each sample. */
MT_INLINE void forget_mappings(void)
{
	struct mapping_cache *cache = this_mapping_cache();

	for (int i = 0; cache && i < CACHED_MAPPINGS; i++)
		cache->mappings[i].end = 0;
}

/* A node has its parent, then the last address of each slot, then the slots. */
__noinline __u64 maple_child(__u64 entry, __u64 address)
{
	__u64 count = MAPLE_TYPE(entry) == MAPLE_WITH_GAPS ? MAPLE_GAP_PIVOTS : MAPLE_PIVOTS;
	const __u64 *pivots = (const __u64 *)MAPLE_NODE(entry) + 1;
	struct mapping_cache *cache = this_mapping_cache();
	__u64 slot = 0, child = 0;

	if (!cache || bpf_probe_read_kernel(cache->pivots, sizeof(cache->pivots), pivots))
		return 0;
	while (slot < count && cache->pivots[slot] && cache->pivots[slot] < address)
		slot++;
	bpf_probe_read_kernel(&child, sizeof(child), pivots + count + slot);
	return child;
}

MT_INLINE __u64 find_in_maple_tree(struct mm_struct *mm, __u64 address)
{
	__u64 entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	for (int depth = 0; entry && depth < MAPLE_MAX_DEPTH; depth++) {
		__u64 child = maple_child(entry, address);

		if (MAPLE_TYPE(entry) == MAPLE_LEAF)
			return child;
		entry = child;
	}
	return 0;
}

/* Returns the node itself if its mapping holds @address. */
__noinline __u64 rb_child(__u64 at, __u64 address)
{
	struct rb_node *node = (struct rb_node *)at;
	struct vm_area_struct *vma;

	if (!bpf_core_field_exists(struct vm_area_struct, vm_rb))
		return 0;
	vma = (void *)at - bpf_core_field_offset(struct vm_area_struct, vm_rb);
	if (address < BPF_CORE_READ(vma, vm_start))
		return (__u64)BPF_CORE_READ(node, rb_left);
	return address < BPF_CORE_READ(vma, vm_end) ? at : (__u64)BPF_CORE_READ(node, rb_right);
}

/* Before Linux 6.1. */
MT_INLINE __u64 find_in_rb_tree(struct mm_struct *mm, __u64 address)
{
	__u64 node = (__u64)BPF_CORE_READ(mm, mm_rb.rb_node);

	for (int depth = 0; node && depth < RB_MAX_DEPTH; depth++) {
		__u64 child = rb_child(node, address);

		if (child == node)
			return node - bpf_core_field_offset(struct vm_area_struct, vm_rb);
		node = child;
	}
	return 0;
}

MT_INLINE __u64 find_vma(struct mm_struct *mm, __u64 address)
{
	if (bpf_core_field_exists(mm->mm_mt))
		return find_in_maple_tree(mm, address);
	return bpf_core_field_exists(mm->mm_rb) ? find_in_rb_tree(mm, address) : 0;
}

/* Arm ignores the top byte of a pointer, and allocators keep tags there. */
MT_INLINE __u64 untagged(__u64 address)
{
#ifdef __TARGET_ARCH_arm64
	return (__s64)(address << 8) >> 8;
#else
	return address;
#endif
}

MT_INLINE bool holds(const struct cached_mapping *mapping, __u64 address, __u64 size)
{
	return address >= mapping->start && address + size <= mapping->end;
}

/* The running process's struct vm_area_struct that holds @address, or 0. */
__noinline __u64 any_mapping(__u64 address)
{
	struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	struct vm_area_struct *vma = mm ? (struct vm_area_struct *)find_vma(mm, address) : NULL;

	if (!vma || BPF_CORE_READ(vma, vm_mm) != mm || address < BPF_CORE_READ(vma, vm_start) ||
	    address >= BPF_CORE_READ(vma, vm_end))
		return 0;
	return (__u64)vma;
}

/* The struct vm_area_struct of the ordinary memory that holds those bytes, or 0. */
__noinline __u64 ordinary_mapping(__u64 address, __u64 size)
{
	struct mapping_cache *cache = this_mapping_cache();
	struct cached_mapping *mapping;
	struct vm_area_struct *vma;
	struct mm_struct *mm;

	address = untagged(address);
	if (!cache || address >> 63)
		return 0;
	for (int i = 0; i < CACHED_MAPPINGS; i++)
		if (holds(&cache->mappings[i], address, size))
			return cache->mappings[i].vma;

	mm = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	vma = mm ? (struct vm_area_struct *)find_vma(mm, address) : NULL;
	if (!vma || BPF_CORE_READ(vma, vm_mm) != mm ||
	    (BPF_CORE_READ(vma, vm_flags) & (VM_READ | VM_NOT_ORDINARY)) != VM_READ)
		return 0;
	mapping = &cache->mappings[cache->count++ % CACHED_MAPPINGS];
	mapping->start = BPF_CORE_READ(vma, vm_start);
	mapping->end = BPF_CORE_READ(vma, vm_end);
	mapping->vma = (__u64)vma;
	return holds(mapping, address, size) ? mapping->vma : 0;
}

/* An mt_read_fn, but for any size. */
MT_INLINE long read_target(void *value, __u32 size, __u64 address)
{
	if (!ordinary_mapping(address, size ?: 1))
		return -1;
	return size ? bpf_probe_read_user(value, size, (void *)address) : 0;
}

#define READ_FAILED (-0x40000000)

/* Not inlined, so that every read runs the very instructions that the one before has warmed. */
static __noinline __s64 time_one_read(__u64 address)
{
	__u64 began_ns = bpf_ktime_get_ns(), value = 0;
	long err = bpf_probe_read_user(&value, 1, (void *)address);

	/* Arm's barrier before the clock waits for a branch, but not for a load. */
	asm volatile("if %0 == 0 goto +0" : : "r"(value));
	return err ? READ_FAILED : (__s64)(bpf_ktime_get_ns() - began_ns);
}

/*
 * How much longer a read of @address takes than a second one, which hits. The helper and the clock
 * are warmed up on @warm first, and that also translates its page.
 */
__noinline int time_read(__u64 address, __u64 warm)
{
	__s64 first_ns, second_ns;

	if (!ordinary_mapping(warm, 1) || !ordinary_mapping(address, 1) || time_one_read(warm) < 0)
		return READ_FAILED;
	time_one_read(warm);
	first_ns = time_one_read(address);
	if (first_ns < 0)
		return READ_FAILED;
	second_ns = time_one_read(address);
	return second_ns < 0 ? READ_FAILED : first_ns - second_ns;
}

#endif
