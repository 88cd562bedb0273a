// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinds a copy of a Java thread's stack. Compiled methods keep no frame pointer, but each has a
 * frame of a fixed size. A step counts only if it leads to a place that a call returns to.
 */
#include "names/runtime/hotspot.h"

#define COLLECTOR "[jvm collector]"
#define WORD	  sizeof(__u64)

struct walk {
	struct mt_hotspot *jvm;
	const struct mt_snapshot *snapshot;
	__u64 pc, sp, fp;
};

static bool is_collector(const struct mt_query *query, const struct mt_snapshot *snapshot)
{
	static const char *const threads[] = {
		"GC Thread#", "G1 Conc#",  "G1 Refine#", "G1 Main",  "G1 Service", "ZWorker",
		"ZDriver",    "ZDirector", "XDirector",	 "XWorker#", "XDriver",	   "Shenandoah "
	};

	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		if (!strncmp(query->comm, threads[i], strlen(threads[i])))
			return true;
	/* The serial collector has no thread of its own. */
	return snapshot && snapshot->collecting &&
	       !strncmp(query->comm, "VM Thread", sizeof(query->comm));
}

/* 0 outside of the copy. */
static __u64 word_at(const struct walk *walk, __u64 address)
{
	__u64 index = (address - walk->snapshot->regs[MT_SNAPSHOT_SP]) / WORD;

	return index < walk->snapshot->nr_words ? walk->snapshot->words[index] : 0;
}

static bool is_return_address(struct mt_hotspot *jvm, __u64 pc)
{
	struct mt_blob blob;

	return mt_hotspot__interprets(jvm, pc) ||
	       (mt_hotspot__find_blob(jvm, pc, &blob) &&
		(!blob.is_method || mt_hotspot__returns_to(jvm, &blob, pc)));
}

static bool step_to(struct walk *walk, __u64 pc, __u64 sp, __u64 fp)
{
	if (sp < walk->sp || !is_return_address(walk->jvm, pc))
		return false;
	*walk = (struct walk){ walk->jvm, walk->snapshot, pc, sp, fp };
	return true;
}

/* For a frame that ends at @end with the caller's frame pointer and the return address. */
static bool pop_frame(struct walk *walk, __u64 end)
{
	return step_to(walk, word_at(walk, end - WORD), end, word_at(walk, end - 2 * WORD));
}

/* For code that has not yet pushed anything, or has popped it again. */
static bool pop_return_address(struct walk *walk)
{
#ifdef __aarch64__
	return step_to(walk, walk->snapshot->regs[30], walk->sp, walk->fp);
#else
	return step_to(walk, word_at(walk, walk->sp), walk->sp + WORD, walk->fp);
#endif
}

/* The JVM's own code keeps frame pointers. */
static bool leave_native_code(struct walk *walk)
{
	for (__u64 fp = walk->fp, below = 0; fp > below; below = fp, fp = word_at(walk, fp))
		if (pop_frame(walk, fp + 2 * WORD))
			return true;
	return false;
}

/* Where native code called Java, it noted the Java frame that had called it in turn. */
static bool leave_call_stub(struct walk *walk)
{
	const struct mt_hotspot_layout *at = &walk->jvm->at;
	__u64 anchor = word_at(walk, walk->fp + at->wrapper_slot * WORD) + at->wrapper_anchor;
	__u64 sp = word_at(walk, anchor + at->anchor_sp);

	return step_to(walk, word_at(walk, anchor + at->anchor_pc) ?: word_at(walk, sp - WORD), sp,
		       word_at(walk, anchor + at->anchor_fp));
}

/* The sampled instruction may be in a prologue or an epilogue, where the frame is partial. */
static bool has_partial_frame(struct walk *walk, const struct mt_blob *blob)
{
	/* On x86-64: pop rbp; two forms of the poll of rsp; ja and ret; ret. */
	static const struct {
		__u64 mask, bytes;
	} epilogue[] = { { 0xff, 0x5d },
			 { 0xffffff, 0xa73b49 },
			 { 0xffffff, 0x673b49 },
			 { 0xff00000000ffff, 0xc300000000870f },
			 { 0xff, 0xc3 } };
	struct mt_hotspot *jvm = walk->jvm;

	for (size_t i = 0; i < G_N_ELEMENTS(epilogue); i++)
		if ((walk->snapshot->code & epilogue[i].mask) == epilogue[i].bytes)
			return true;
	return (__s64)(walk->pc - blob->code) <
	       mt_remote__int(jvm->remote, blob->address + jvm->at.blob_frame_complete);
}

static bool step(struct walk *walk, bool is_leaf)
{
	struct mt_hotspot *jvm = walk->jvm;
	struct mt_blob blob;
	__s64 words;

	if (walk->pc == jvm->call_stub_return)
		return leave_call_stub(walk);
	if (mt_hotspot__interprets(jvm, walk->pc))
		return step_to(walk, word_at(walk, walk->fp + WORD),
			       word_at(walk, walk->fp + jvm->at.sender_sp_slot * WORD),
			       word_at(walk, walk->fp));
	if (!mt_hotspot__find_blob(jvm, walk->pc, &blob))
		return leave_native_code(walk);
	words = mt_remote__int(jvm->remote, blob.address + jvm->at.blob_frame_size);
	if (is_leaf && (words <= 0 || has_partial_frame(walk, &blob)) &&
	    (pop_return_address(walk) || pop_frame(walk, walk->sp + 2 * WORD)))
		return true;
	return pop_frame(walk, words > 0 ? walk->sp + words * WORD : walk->fp + 2 * WORD);
}

/* The method of an interpreted frame is in the slot below that of the last stack pointer. */
static __u64 method_of(const struct walk *walk)
{
	if (!mt_hotspot__interprets(walk->jvm, walk->pc))
		return 0;
	return word_at(walk, walk->fp + (walk->jvm->at.last_sp_slot - 1) * WORD);
}

static void add_callers(struct walk *walk, struct mt_managed_stack *stack)
{
	struct mt_hotspot *jvm = walk->jvm;
	bool is_generated = mt_hotspot__find_blob(jvm, walk->pc, &(struct mt_blob){});

	/* The interpreter as such is the leaf; in the kernel, there is none so far. */
	if (method_of(walk) || (is_generated && !stack->has_leaf))
		mt_managed_stack__add(stack, walk->pc, method_of(walk));
	for (int depth = 0; depth < 2 * MT_MAX_MANAGED_FRAMES && step(walk, !depth); depth++)
		if (walk->pc != jvm->call_stub_return &&
		    !mt_managed_stack__add(stack, walk->pc - 1, method_of(walk)))
			return;
	/* Every Java thread starts in the call stub. */
	stack->lost = stack->count && walk->pc != jvm->call_stub_return;
}

void mt_hotspot__stack(void *state, const struct mt_query *query,
		       const struct mt_snapshot *snapshot, struct mt_managed_stack *stack)
{
	struct mt_blob blob;

	stack->has_leaf = query->flags & MT_QUERY_GENERATED;
	if (stack->has_leaf)
		mt_managed_stack__add(stack, query->ip, 0);
	else if (is_collector(query, snapshot))
		stack->role = COLLECTOR;
	/* A compiled method is the program's own, so it needs no caller. */
	if (stack->role || (!(query->flags & MT_QUERY_STACK) &&
			    mt_hotspot__find_blob(state, query->ip, &blob) && blob.is_method))
		return;
	if (snapshot)
		add_callers(&(struct walk){ state, snapshot, snapshot->ip,
					    snapshot->regs[MT_SNAPSHOT_SP],
					    snapshot->regs[MT_SNAPSHOT_FP] },
			    stack);
	else
		stack->lost = stack->has_leaf;
}
