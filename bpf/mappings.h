/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells user space of the mappings that a sample falls in, the first time that one does. So tasks
 * pay nothing for their forks, execs and mappings, and one that ends at once still has its names.
 */
#ifndef MT_MAPPINGS_H
#define MT_MAPPINGS_H

#include "file_path.h"
#include "target_memory.h"
#include "tasks.h"
#include "unwind.h"

#define SEEN_FILES 256
/* A process takes its files with it, so one that user space may not hold wakes it at once. */
#define SEEN_FILE_NS	      (1ULL << 30)
#define MAPPING_WAKE_EVERY_NS 100000

/* The size of known_processes, a power of two; 0 if the mappings are not wanted from here. */
const volatile __u32 nr_known_processes;

/* Until it is set, the kernel's records do the job. */
volatile bool reports_mappings;

__u64 mapping_ring_woken_ns;
__u64 seen_files[SEEN_FILES];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct mt_known_process);
} known_processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} mapping_ring SEC(".maps");

MT_INLINE struct mt_known_process *known_process(__u32 pid)
{
	return bpf_map_lookup_elem(&known_processes, &(__u32){ pid & (nr_known_processes - 1) });
}

MT_INLINE struct mm_struct *current_mm(void)
{
	return BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
}

MT_INLINE bool is_new_code(const struct mapping_draft *draft)
{
	const struct mt_mapping_record *record = &draft->record;
	__u64 tag = record->kind == MT_MAPPING_FILE ?
			    mt_mix(mt_mix(record->content, record->inode), draft->mount) :
			    record->image;
	__u64 *seen = &seen_files[mt_mix(tag, 0) % SEEN_FILES];

	tag += record->time_ns / SEEN_FILE_NS;
	if (!(record->prot & VM_EXEC) || record->kind == MT_MAPPING_VDSO || *seen == tag)
		return false;
	*seen = tag;
	return true;
}

__noinline int send_mapping_record(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct mapping_draft *draft = this_draft();
	__u64 flags = BPF_RB_NO_WAKEUP;

	if (!draft)
		return false;
	draft->record.parent_pid = probe_process_id(BPF_CORE_READ(task, real_parent));
	draft->record.started_ns = BPF_CORE_READ(task, group_leader, start_time);
	draft->record.has_threads = BPF_CORE_READ(task, signal, nr_threads) > 1;
	if (is_new_code(draft) || bpf_ringbuf_query(&mapping_ring, BPF_RB_AVAIL_DATA) >
					  bpf_ringbuf_query(&mapping_ring, BPF_RB_RING_SIZE) / 4)
		flags = wakeup_flag(&mapping_ring_woken_ns, MAPPING_WAKE_EVERY_NS);
	if (!bpf_ringbuf_output(&mapping_ring, &draft->record,
				offsetof(struct mt_mapping_record, names) +
					draft->record.length % MT_MAPPING_PATH_MAX,
				flags))
		return true;
	draft->was_lost = true;
	return false;
}

MT_INLINE enum mt_mapping_kind kind_of_anonymous(const struct mt_mapping_record *record,
						 struct mm_struct *mm, __u64 flags)
{
	if (bpf_core_field_exists(mm->context.vdso) &&
	    record->start == (__u64)BPF_CORE_READ(mm, context.vdso))
		return MT_MAPPING_VDSO;
	if (flags & VM_NOT_ORDINARY)
		return MT_MAPPING_NONE;
	if (record->start < BPF_CORE_READ(mm, brk) && record->end > BPF_CORE_READ(mm, start_brk))
		return MT_MAPPING_HEAP;
	if (BPF_CORE_READ(mm, start_stack) - record->start <= record->end - record->start)
		return MT_MAPPING_STACK;
	return MT_MAPPING_ANON;
}

/* Fills in all of the record that is cheap. Returns the mapping's struct file, if it has one. */
__noinline __u64 describe_mapping(__u64 address)
{
	struct vm_area_struct *vma = (struct vm_area_struct *)any_mapping(address);
	struct mapping_draft *draft = this_draft();
	struct mt_mapping_record *record;
	struct file *file;
	__u64 flags;

	if (!draft)
		return 0;
	record = &draft->record;
	file = BPF_CORE_READ(vma, vm_file);
	flags = BPF_CORE_READ(vma, vm_flags);
	record->start = vma ? BPF_CORE_READ(vma, vm_start) : address & MT_PAGE_MASK;
	record->end = vma ? BPF_CORE_READ(vma, vm_end) : record->start - MT_PAGE_MASK;
	record->page_offset = file ? BPF_CORE_READ(vma, vm_pgoff) : 0;
	record->prot = flags & (VM_READ | VM_WRITE | VM_EXEC);
	record->is_shared = flags & VM_MAYSHARE;
	record->guard_start = record->start;
	record->length = 0;
	record->kind = file ? MT_MAPPING_FILE :
		       vma  ? kind_of_anonymous(record, current_mm(), flags) :
			      MT_MAPPING_NONE;
	return (__u64)file;
}

/* It tells the stack of a thread. */
MT_INLINE void find_guard(struct mt_mapping_record *record)
{
	struct vm_area_struct *vma = (struct vm_area_struct *)any_mapping(record->start - 1);

	if (vma && !BPF_CORE_READ(vma, vm_file) &&
	    !(BPF_CORE_READ(vma, vm_flags) & (VM_READ | VM_WRITE | VM_EXEC)))
		record->guard_start = BPF_CORE_READ(vma, vm_start);
}

/* Whether user space knows the draft's mapping, which is of the content @id. */
__noinline int renew_mapping(__u32 id)
{
	struct mapping_draft *draft = this_draft();
	struct mt_known_process *known = draft ? known_process(draft->record.pid) : NULL;

	for (int i = 0; known && i < MT_KNOWN_MAPPINGS; i++) {
		struct mt_known_mapping *mapping = &known->mappings[i];

		if (mapping->id == id && mapping->start == draft->record.start &&
		    mapping->end == draft->record.end) {
			mapping->version = draft->version;
			return true;
		}
	}
	return false;
}

/* What it overlaps must be sent again if that comes back. */
__noinline int remember_mapping(__u32 id)
{
	struct mapping_draft *draft = this_draft();
	struct mt_known_process *known = draft ? known_process(draft->record.pid) : NULL;
	struct mt_known_mapping *mapping;

	if (!known)
		return 0;
	for (int i = 0; i < MT_KNOWN_MAPPINGS; i++) {
		mapping = &known->mappings[i];
		if (mapping->start >= draft->record.end ||
		    mapping->end <= draft->record.guard_start)
			continue;
		mapping->end = 0;
		if (mapping->id != id)
			known->remapped_ns = draft->record.time_ns;
	}
	/* A heap that grows takes the same place again. */
	if (known->mappings[known->next % MT_KNOWN_MAPPINGS].end)
		known->next++;
	mapping = &known->mappings[known->next % MT_KNOWN_MAPPINGS];
	mapping->end = 0;
	mapping->start = draft->record.start;
	mapping->id = id;
	mapping->version = draft->version;
	barrier();
	mapping->end = draft->record.end;
	return 0;
}

/* With @is_sure, the address is one that the sample has, and must not get an old name. */
__noinline int look_up_mapping(__u64 address, int is_sure)
{
	struct file *file = (struct file *)describe_mapping(address);
	struct mapping_draft *draft = this_draft();
	struct mt_mapping_record *record;
	__u64 id;

	if (!draft || (draft->record.kind == MT_MAPPING_NONE && !is_sure))
		return 0;
	record = &draft->record;
	/* Another process may take the entry meanwhile, on another CPU. */
	id = mt_mix(record->image, record->kind | record->is_shared << 8 | record->prot << 16);
	if (file) {
		id = mt_mix(id, BPF_CORE_READ(file, f_inode, i_ino));
		id = mt_mix(id, (__u64)BPF_CORE_READ(file, f_inode));
		id = mt_mix(id, record->start - (record->page_offset << page_shift));
		/* A file of data is written to all the time. */
		if (record->prot & VM_EXEC)
			id = mt_mix(id, content_of(BPF_CORE_READ(file, f_inode)));
	}
	if (renew_mapping(id))
		return 0;
	if (file)
		describe_file((__u64)file);
	else if (record->kind == MT_MAPPING_ANON)
		find_guard(record);
	record->is_program = BPF_CORE_READ(current_mm(), start_code) - record->start <
			     record->end - record->start;
	if (send_mapping_record())
		remember_mapping(id);
	return 0;
}

/* Returns where the mapping ends, or 0. */
__noinline __u64 report_mapping(__u64 address, int is_sure)
{
	struct mapping_draft *draft = this_draft();
	struct mt_known_process *known = draft ? known_process(draft->record.pid) : NULL;

	address = untagged(address);
	if (!known || address < 4096 || address >> 63)
		return 0;
	for (int i = 0; i < MT_KNOWN_MAPPINGS; i++) {
		const struct mt_known_mapping *mapping = &known->mappings[i];

		if (address >= mapping->start && address < mapping->end &&
		    mapping->version == draft->version)
			return mapping->end;
	}
	look_up_mapping(address, is_sure);
	return draft->record.kind == MT_MAPPING_NONE ? 0 : draft->record.end;
}

/* A task that is ending still runs on the address space that it is taking apart. */
MT_INLINE struct file *program_file(struct mm_struct *mm)
{
	struct mm_struct *last =
		BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), active_mm);

	if (!mm && (KERNEL_READ(current_task(), flags) & PF_EXITING) &&
	    !BPF_CORE_READ(last, mm_users.counter))
		mm = last;
	return BPF_CORE_READ(mm, exe_file);
}

MT_INLINE bool has_new_threads(const struct mt_known_process *known)
{
	struct task_struct *task = current_task();

	return !known->has_threads && KERNEL_READ(task, pid) != KERNEL_READ(task, tgid);
}

/* Its program's mapping may come later: the sample may be in the exec. */
__noinline int report_process(__u64 tag)
{
	struct mapping_draft *draft = this_draft();
	struct mt_known_process *known = draft ? known_process(draft->record.pid) : NULL;
	struct mm_struct *mm = current_mm();
	__u64 code = BPF_CORE_READ(mm, start_code);
	struct file *program;

	if (!known)
		return 0;
	if (known->tag != tag || has_new_threads(known)) {
		draft->record.kind = MT_MAPPING_PROCESS;
		draft->record.length = draft->record.prot = 0;
		program = program_file(mm);
		append_name(&draft->record, BPF_CORE_READ(program, f_path.dentry));
		if (!send_mapping_record())
			return 0;
		known->has_threads = draft->record.has_threads;
	}
	if (known->tag != tag) {
		for (int i = 0; i < MT_KNOWN_MAPPINGS; i++)
			known->mappings[i].end = 0;
		known->remapped_ns = 0;
		known->tag = tag;
	}
	known->has_program = code || !mm;
	report_mapping(code, false);
	return 0;
}

/* It changes with each change to the mappings. Where the kernel keeps none, each sample looks. */
MT_INLINE __u32 mappings_version(__u64 time_ns)
{
	struct mm_struct___counted *mm = (void *)KERNEL_READ(current_task(), mm);
	struct mm_struct___sequenced *sequenced = (void *)mm;

	if (bpf_core_field_exists(sequenced->mm_lock_seq.sequence))
		return KERNEL_READ(sequenced, mm_lock_seq.sequence);
	if (bpf_core_field_exists(mm->mm_lock_seq))
		return KERNEL_READ(mm, mm_lock_seq);
	return time_ns;
}

/* Returns whether report_mapping() and end_mappings() are to follow. */
MT_INLINE bool begin_mappings(const struct mt_sample *sample)
{
	const struct mt_key *key = &sample->key;
	struct mt_known_process *known;
	struct mapping_draft *draft;
	__u64 tag;

	if (!nr_known_processes || !reports_mappings || !key->pid || key->pid == MT_NO_TASK ||
	    (key->marks & MT_MARK_GUEST))
		return false;
	known = known_process(key->pid);
	draft = this_draft();
	if (!known || !draft)
		return false;
	draft->record.time_ns = sample->time_ns;
	draft->record.image = key->image;
	draft->record.pid = key->pid;
	draft->version = mappings_version(sample->time_ns) + key->image;
	draft->was_lost = false;
	tag = mt_mix(key->image, (__u64)shared.epoch << 32 | key->pid);
	if (known->tag != tag || !known->has_program || has_new_threads(known))
		report_process(tag);
	return true;
}

__noinline int report_mappings_of_callers(void)
{
	struct stack_walk *walk = this_walk();

	for (__u32 i = 0; walk && i < MT_MAX_FRAMES && i < walk->record.length; i++)
		report_mapping(walk->record.chain[i], false);
	return 0;
}

MT_INLINE void end_mappings(struct mt_sample *sample)
{
	struct mt_known_process *known = known_process(sample->key.pid);
	struct mapping_draft *draft = this_draft();

	if (!known || !draft)
		return;
	if (!draft->was_lost) {
		report_mapping(sample->key.ip, true);
		if (settings.fields & MT_FIELD_SITE)
			report_mapping(sample->key.site.caller, true);
		if (settings.fields & (MT_FIELD_ADDR | MT_FIELD_PAGE))
			report_mapping(sample->key.addr, true);
	}
	if (settings.fields & MT_FIELD_STACK)
		report_mappings_of_callers();
	else
		sample->key.remapped_ns = draft->was_lost ? MT_MAPPINGS_LOST : known->remapped_ns;
}

/* Once the sample has its addresses. */
MT_INLINE void report_mappings(struct mt_sample *sample)
{
	if (begin_mappings(sample))
		end_mappings(sample);
}

#endif
