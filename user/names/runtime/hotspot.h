/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the module for HotSpot. */
#ifndef MT_HOTSPOT_H
#define MT_HOTSPOT_H

#include "base/cursor.h"
#include "names/runtime/managed.h"

/* clang-format off */
/* What is looked up in the JVM's own tables: offsets of members, addresses of statics, sizes. */
#define MT_HOTSPOT_LAYOUT(X) \
	X(major_version, "Abstract_VM_Version::_vm_major_version") \
	X(flags, "JVMFlag::flags") \
	X(nr_flags, "JVMFlag::numFlags") \
	X(flag_size, "JVMFlag") \
	X(flag_name, "JVMFlag::_name") \
	X(flag_address, "JVMFlag::_addr") \
	X(heap, "Universe::_collectedHeap") \
	X(heap_collections, "CollectedHeap::_total_collections") \
	X(oop_base, "CompressedOops::_narrow_oop._base") \
	X(oop_shift, "CompressedOops::_narrow_oop._shift") \
	X(klass_base, "CompressedKlassPointers::_narrow_klass._base") \
	X(klass_shift, "CompressedKlassPointers::_narrow_klass._shift") \
	X(interpreter, "AbstractInterpreter::_code") \
	X(queue_start, "StubQueue::_stub_buffer") \
	X(queue_size, "StubQueue::_buffer_limit") \
	X(call_stub_return, "StubRoutines::_call_stub_return_address") \
	X(code_heaps, "CodeCache::_heaps") \
	X(list_length, "GrowableArrayBase::_len") \
	X(list_data, "GrowableArray<int>::_data") \
	X(heap_memory, "CodeHeap::_memory") \
	X(heap_segments, "CodeHeap::_segmap") \
	X(heap_segment_shift, "CodeHeap::_log2_segment_size") \
	X(space_low, "VirtualSpace::_low_boundary") \
	X(space_high, "VirtualSpace::_high_boundary") \
	X(block_size, "HeapBlock") \
	X(block_used, "HeapBlock::Header::_used") \
	X(blob_name, "CodeBlob::_name") \
	X(blob_header_size, "CodeBlob::_header_size") \
	X(blob_code_begin, "CodeBlob::_code_begin") \
	X(blob_code_end, "CodeBlob::_code_end") \
	X(blob_frame_size, "CodeBlob::_frame_size") \
	X(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
	X(nmethod_size, "nmethod") \
	X(nmethod_method, "CompiledMethod::_method") \
	X(nmethod_scopes, "CompiledMethod::_scopes_data_begin") \
	X(nmethod_metadata, "nmethod::_metadata_offset") \
	X(nmethod_pcs, "nmethod::_scopes_pcs_offset") \
	X(nmethod_pcs_end, "nmethod::_dependencies_offset") \
	X(nmethod_null_checks, "nmethod::_nul_chk_table_offset") \
	X(nmethod_end, "nmethod::_nmethod_end_offset") \
	X(pc_size, "PcDesc") \
	X(pc_offset, "PcDesc::_pc_offset") \
	X(pc_scope, "PcDesc::_scope_decode_offset") \
	X(method_const, "Method::_constMethod") \
	X(const_size, "ConstMethod") \
	X(const_words, "ConstMethod::_constMethod_size") \
	X(const_pool, "ConstMethod::_constants") \
	X(const_code_size, "ConstMethod::_code_size") \
	X(const_name, "ConstMethod::_name_index") \
	X(pool_size, "ConstantPool") \
	X(pool_length, "ConstantPool::_length") \
	X(pool_holder, "ConstantPool::_pool_holder") \
	X(pool_file, "ConstantPool::_source_file_name_index") \
	X(symbol_length, "Symbol::_length") \
	X(symbol_body, "Symbol::_body") \
	X(klass_name, "Klass::_name") \
	X(klass_super, "Klass::_super") \
	X(klass_layout, "Klass::_layout_helper") \
	X(klass_check_offset, "Klass::_super_check_offset") \
	X(klass_root, "Klass::_primary_supers[0]") \
	X(klass_super_cache, "Klass::_secondary_super_cache") \
	X(klass_pool, "InstanceKlass::_constants") \
	X(array_data, "Array<u1>::_data") \
	X(wrapper_anchor, "JavaCallWrapper::_anchor") \
	X(anchor_sp, "JavaFrameAnchor::_last_Java_sp") \
	X(anchor_pc, "JavaFrameAnchor::_last_Java_pc") \
	X(anchor_fp, "JavaFrameAnchor::_last_Java_fp") \
	X(wrapper_slot, "frame::entry_frame_call_wrapper_offset") \
	X(sender_sp_slot, "frame::interpreter_frame_sender_sp_offset") \
	X(last_sp_slot, "frame::interpreter_frame_last_sp_offset") \
	/* These were renamed between the versions. */ \
	X(heap_collecting, "CollectedHeap::_is_gc_active", "CollectedHeap::_is_stw_gc_active") \
	X(const_flags, "ConstMethod::_flags", "ConstMethod::_flags._flags") \
	X(has_lines, "ConstMethod::_has_linenumber_table", \
	  "ConstMethodFlags::_misc_has_linenumber_table") \
	X(klass_fields, "InstanceKlass::_fields", "InstanceKlass::_fieldinfo_stream")
/* clang-format on */

#define MT_HOTSPOT_MEMBER(member, ...) __u64 member;

struct mt_hotspot_layout {
	MT_HOTSPOT_LAYOUT(MT_HOTSPOT_MEMBER)
};

struct mt_code_heap {
	__u64 low, high, segments;
	unsigned int shift;
};

struct mt_hotspot {
	struct mt_remote *remote;
	struct mt_hotspot_layout at;
	int version;
	bool compressed_klasses;
	__u64 klass_base;
	unsigned int klass_shift;
	__u64 interpreter, interpreter_size, call_stub_return;
	struct mt_code_heap heaps[4];
	GHashTable *methods; /* their names; made when first needed */
};

/* A piece of generated code. */
struct mt_blob {
	__u64 address, code;
	bool is_method;
};

/* These three return NULL if there is no such name. The caller frees it. */
char *mt_hotspot__symbol(struct mt_hotspot *jvm, __u64 symbol);
char *mt_hotspot__constant(struct mt_hotspot *jvm, __u64 pool, __u64 index);
/* As the language spells it: java.util.HashMap$Node, long[]. */
char *mt_hotspot__class_name(struct mt_hotspot *jvm, __u64 klass);
/* The next number of one of the JVM's compressed streams. */
__u32 mt_hotspot__number(const struct mt_hotspot *jvm, struct mt_cursor *stream);

bool mt_hotspot__find_blob(struct mt_hotspot *jvm, __u64 pc, struct mt_blob *blob);
/* Whether a call in the compiled method @blob returns to @pc. */
bool mt_hotspot__returns_to(struct mt_hotspot *jvm, const struct mt_blob *blob, __u64 pc);

static inline bool mt_hotspot__interprets(const struct mt_hotspot *jvm, __u64 pc)
{
	return pc - jvm->interpreter < jvm->interpreter_size;
}

/* The hooks of struct mt_managed. A frame has a function only if it is interpreted. */
void mt_hotspot__stack(void *state, const struct mt_query *query,
		       const struct mt_snapshot *snapshot, struct mt_managed_stack *stack);
void mt_hotspot__code(void *state, struct mt_walked_frame frame, struct mt_code_name *name);
void mt_hotspot__object(void *state, const struct mt_candidate *candidate, __u64 address,
			struct mt_object_name *name);

#endif
