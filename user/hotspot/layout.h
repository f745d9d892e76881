/*
 * Where HotSpot keeps things. Everything is looked up by name in its VMStructs tables, and code
 * asks whether a field is present, never which version it is. What the tables lack is at the end,
 * and in traits.h.
 */
#pragma once

#include "base/reader.h"
#include "hotspot/vmstructs.h"

/* X(member, is it required, the names that it has had) */
#define LAYOUT_ENTRIES(X)                                                                    \
	X(vm_release, false, "Abstract_VM_Version::_s_vm_release")                           \
	X(jdk_version, false, "JDK_Version::_current")                                       \
	X(version_major, false, "JDK_Version::_major")                                       \
	X(flags, false, "JVMFlag::flags", "Flag::flags")                                     \
	X(flag_count, false, "JVMFlag::numFlags", "Flag::numFlags")                          \
	X(flag_name, false, "JVMFlag::_name", "Flag::_name")                                 \
	X(flag_address, false, "JVMFlag::_addr", "Flag::_addr")                              \
	X(flag_size, false, "sizeof JVMFlag", "sizeof Flag")                                 \
	X(single_code_heap, false, "CodeCache::_heap")                                       \
	X(code_heaps, false, "CodeCache::_heaps")                                            \
	X(array_length, true, "GrowableArrayBase::_len", "GenericGrowableArray::_len")       \
	X(array_data, true, "GrowableArray<int>::_data")                                     \
	X(heap_memory, true, "CodeHeap::_memory")                                            \
	X(heap_segment_map, true, "CodeHeap::_segmap")                                       \
	X(heap_segment_shift, true, "CodeHeap::_log2_segment_size")                          \
	X(space_low, true, "VirtualSpace::_low")                                             \
	X(space_high, true, "VirtualSpace::_high")                                           \
	X(space_limit, true, "VirtualSpace::_high_boundary")                                 \
	X(block_length, true, "HeapBlock::Header::_length")                                  \
	X(block_used, true, "HeapBlock::Header::_used")                                      \
	X(block_size, true, "sizeof HeapBlock")                                              \
	X(blob_name, true, "CodeBlob::_name")                                                \
	X(blob_size, true, "CodeBlob::_size")                                                \
	X(blob_header_size, true, "CodeBlob::_header_size")                                  \
	X(blob_header_size_width, true, "sizeof CodeBlob::_header_size")                     \
	X(blob_code_begin, false, "CodeBlob::_code_begin")                                   \
	X(blob_code_offset, false, "CodeBlob::_code_offset")                                 \
	X(blob_data_offset, true, "CodeBlob::_data_offset")                                  \
	X(blob_frame_size, true, "CodeBlob::_frame_size")                                    \
	X(blob_frame_complete, true, "CodeBlob::_frame_complete_offset")                     \
	X(blob_frame_complete_width, true, "sizeof CodeBlob::_frame_complete_offset")        \
	X(blob_oop_maps, true, "CodeBlob::_oop_maps")                                        \
	X(blob_mutable_data, false, "CodeBlob::_mutable_data")                               \
	X(blob_mutable_data_size, false, "CodeBlob::_mutable_data_size")                     \
	X(blob_relocation_size, false, "CodeBlob::_relocation_size")                         \
	X(oop_map_count, false, "ImmutableOopMapSet::_count", "OopMapSet::_om_count")        \
	X(nmethod_size, true, "sizeof nmethod")                                              \
	X(nmethod_method, true, "nmethod::_method", "CompiledMethod::_method")               \
	X(nmethod_compile_id, true, "nmethod::_compile_id")                                  \
	X(nmethod_level, true, "nmethod::_comp_level")                                       \
	X(nmethod_entry_bci, true, "nmethod::_entry_bci")                                    \
	X(nmethod_stubs, true, "nmethod::_stub_offset")                                      \
	X(nmethod_exception, true, "nmethod::_exception_offset")                             \
	X(nmethod_original_pc, true, "nmethod::_orig_pc_offset")                             \
	X(nmethod_deopt_begin, false, "CompiledMethod::_deopt_handler_begin",                \
	  "nmethod::_deopt_handler_begin")                                                   \
	X(nmethod_deopt_mh_begin, false, "CompiledMethod::_deopt_mh_handler_begin",          \
	  "nmethod::_deopt_mh_handler_begin")                                                \
	X(nmethod_deopt_offset, false, "nmethod::_deopt_handler_offset",                     \
	  "nmethod::_deoptimize_offset", "nmethod::_deopt_handler_entry_offset")             \
	X(nmethod_deopt_mh_offset, false, "nmethod::_deopt_mh_handler_offset",               \
	  "nmethod::_deoptimize_mh_offset")                                                  \
	X(nmethod_immutable_data, false, "nmethod::_immutable_data")                         \
	X(nmethod_immutable_size, false, "nmethod::_immutable_data_size")                    \
	X(nmethod_pcs, true, "nmethod::_scopes_pcs_offset")                                  \
	X(nmethod_dependencies, false, "nmethod::_dependencies_offset")                      \
	X(nmethod_scopes_begin, false, "CompiledMethod::_scopes_data_begin")                 \
	X(nmethod_scopes_offset, false, "nmethod::_scopes_data_offset")                      \
	X(nmethod_metadata, false, "nmethod::_metadata_offset")                              \
	X(pc_desc_size, true, "sizeof PcDesc")                                               \
	X(pc_desc_pc, true, "PcDesc::_pc_offset")                                            \
	X(pc_desc_scope, true, "PcDesc::_scope_decode_offset")                               \
	X(method_const, true, "Method::_constMethod")                                        \
	X(method_access, true, "Method::_access_flags")                                      \
	X(const_method_size, true, "sizeof ConstMethod")                                     \
	X(const_method_words, true, "ConstMethod::_constMethod_size")                        \
	X(const_method_pool, true, "ConstMethod::_constants")                                \
	X(const_method_flags, true, "ConstMethod::_flags", "ConstMethod::_flags._flags")     \
	X(const_method_code_size, true, "ConstMethod::_code_size")                           \
	X(const_method_name, true, "ConstMethod::_name_index")                               \
	X(const_method_signature, true, "ConstMethod::_signature_index")                     \
	X(has_line_table, true, "ConstMethod::_has_linenumber_table",                        \
	  "ConstMethodFlags::_misc_has_linenumber_table")                                    \
	X(pool_size, true, "sizeof ConstantPool")                                            \
	X(pool_length, false, "ConstantPool::_length")                                       \
	X(pool_holder, true, "ConstantPool::_pool_holder")                                   \
	X(pool_source_file, false, "ConstantPool::_source_file_name_index")                  \
	X(class_name, true, "Klass::_name")                                                  \
	X(class_loader_data, false, "Klass::_class_loader_data",                             \
	  "InstanceKlass::_class_loader_data")                                               \
	X(class_next, false, "Klass::_next_link")                                            \
	X(class_pool, true, "InstanceKlass::_constants")                                     \
	X(class_methods, false, "InstanceKlass::_methods")                                   \
	X(class_source_file, false, "InstanceKlass::_source_file_name_index")                \
	X(class_fields, false, "InstanceKlass::_fields")                                     \
	X(class_field_stream, false, "InstanceKlass::_fieldinfo_stream")                     \
	X(loader_data_classes, false, "ClassLoaderData::_klasses")                           \
	X(symbol_length, true, "Symbol::_length")                                            \
	X(symbol_body, true, "Symbol::_body")                                                \
	X(shared_base, false, "MetaspaceObj::_shared_metaspace_base",                        \
	  "MetaspaceObj::_aot_metaspace_base")                                               \
	X(shared_top, false, "MetaspaceObj::_shared_metaspace_top",                          \
	  "MetaspaceObj::_aot_metaspace_top")                                                \
	/* A first guess, until a line table decides it. */                                  \
	X(unsigned5_excludes_zero, false, "InstanceKlass::_fieldinfo_stream",                \
	  "JavaThread::_scopedValueCache")                                                   \
	X(sweeper_mark, false, "nmethod::_stack_traversal_mark")                             \
	X(interpreter_code, true, "AbstractInterpreter::_code")                              \
	X(queue_buffer, true, "StubQueue::_stub_buffer")                                     \
	X(queue_end, true, "StubQueue::_queue_end")                                          \
	X(codelet_size, true, "InterpreterCodelet::_size")                                   \
	X(codelet_description, true, "InterpreterCodelet::_description")                     \
	X(call_stub_return, true, "StubRoutines::_call_stub_return_address")                 \
	X(return_barrier, false, "StubRoutines::_cont_returnBarrier")                        \
	X(universe_heap, true, "Universe::_collectedHeap")                                   \
	X(total_collections, true, "CollectedHeap::_total_collections")                      \
	X(heap_is_collecting, false, "CollectedHeap::_is_stw_gc_active",                     \
	  "CollectedHeap::_is_gc_active")                                                    \
	X(perf_start, false, "PerfMemory::_start")                                           \
	X(perf_first_entry, false, "PerfDataPrologue::entry_offset")                         \
	X(perf_entry_length, false, "PerfDataEntry::entry_length")                           \
	X(perf_entry_name, false, "PerfDataEntry::name_offset")                              \
	X(perf_entry_data, false, "PerfDataEntry::data_offset")                              \
	X(thread_count, false, "Threads::_number_of_threads")                                \
	X(first_thread, false, "Threads::_thread_list")                                      \
	X(thread_next, false, "JavaThread::_next")                                           \
	X(thread_list, false, "ThreadsSMRSupport::_java_thread_list")                        \
	X(thread_list_length, false, "ThreadsList::_length")                                 \
	X(thread_list_threads, false, "ThreadsList::_threads")                               \
	X(thread_anchor, true, "JavaThread::_anchor")                                        \
	X(thread_state, false, "JavaThread::_thread_state")                                  \
	X(thread_deoptimizing, false, "JavaThread::_vframe_array_head")                      \
	X(thread_terminated, false, "JavaThread::_terminated")                               \
	X(thread_continuation, false, "JavaThread::_cont_entry")                             \
	X(thread_object, true, "JavaThread::_threadObj")                                     \
	X(thread_virtual, false, "JavaThread::_vthread")                                     \
	X(thread_os, true, "JavaThread::_osthread", "Thread::_osthread")                     \
	X(os_thread_pthread, true, "OSThread::_pthread_id")                                  \
	X(oop_handle, false, "OopHandle::_obj")                                              \
	X(oop_base, false, "CompressedOops::_base", "CompressedOops::_narrow_oop._base",     \
	  "Universe::_narrow_oop._base")                                                     \
	X(oop_shift, false, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",  \
	  "Universe::_narrow_oop._shift")                                                    \
	X(zgc_globals, false, "ZGlobalsForVMStructs::_instance_p")                           \
	X(zgc_bad_colors, false, "ZGlobalsForVMStructs::_ZPointerLoadBadMask")               \
	X(old_zgc_globals, false, "XGlobalsForVMStructs::_instance_p",                       \
	  "ZGlobalsForVMStructs::_instance_p")                                               \
	X(old_zgc_bad_colors, false, "XGlobalsForVMStructs::_XAddressBadMask",               \
	  "ZGlobalsForVMStructs::_ZAddressBadMask")                                          \
	X(thread_class, false,                                                               \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]",             \
	  "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]")      \
	X(string_class, false,                                                               \
	  "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]",             \
	  "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]")      \
	X(class_layout_helper, false, "Klass::_layout_helper")                               \
	X(class_mirror, false, "Klass::_java_mirror")                                        \
	X(class_state, false, "InstanceKlass::_init_state")                                  \
	X(class_initialized, false, "InstanceKlass::fully_initialized")                      \
	X(own_symbols, false, "Symbol::_vm_symbols[0]")                                      \
	X(mark_hash_shift, false, "markWord::hash_shift")                                    \
	X(class_super, false, "Klass::_super")                                               \
	X(class_first_child, false, "Klass::_subklass")                                      \
	X(class_next_sibling, false, "Klass::_next_sibling")                                 \
	X(class_base, false, "CompressedKlassPointers::_base",                               \
	  "CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base")   \
	X(class_shift, false, "CompressedKlassPointers::_shift",                             \
	  "CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift") \
	X(thread_retired_bytes, false, "Thread::_allocated_bytes")                           \
	X(thread_tlab, false, "Thread::_tlab")                                               \
	X(tlab_start, false, "ThreadLocalAllocBuffer::_start")                               \
	X(tlab_top, false, "ThreadLocalAllocBuffer::_top")                                   \
	X(thread_stack_base, false, "JavaThread::_stack_base")                               \
	X(thread_stack_size, false, "JavaThread::_stack_size")                               \
	X(thread_pending_monitor, false, "JavaThread::_current_pending_monitor",             \
	  "Thread::_current_pending_monitor")                                                \
	X(thread_waiting_monitor, false, "JavaThread::_current_waiting_monitor",             \
	  "Thread::_current_waiting_monitor")                                                \
	X(thread_owner_id, false, "JavaThread::_monitor_owner_id")                           \
	X(thread_lock_stack, false, "JavaThread::_lock_stack")                               \
	X(lock_stack_top, false, "LockStack::_top")                                          \
	X(lock_stack_base, false, "LockStack::_base[0]")                                     \
	X(monitor_object, false, "ObjectMonitor::_object")                                   \
	X(monitor_owner, false, "ObjectMonitor::_owner")                                     \
	X(monitor_stack_locker, false, "ObjectMonitor::_stack_locker")                       \
	X(nmethod_oops, false, "nmethod::_oops_offset")                                      \
	X(nmethod_null_checks, false, "nmethod::_nul_chk_table_offset")                      \
	X(nmethod_handlers, false, "nmethod::_handler_table_offset")                         \
	X(nmethod_end, false, "nmethod::_nmethod_end_offset")                                \
	X(method_profile, false, "Method::_method_data")                                     \
	X(method_intrinsic, false, "Method::_intrinsic_id")                                  \
	X(method_vtable_index, false, "Method::_vtable_index")                               \
	X(profile_size, false, "MethodData::_data_size")                                     \
	X(profile_data, false, "MethodData::_data[0]")                                       \
	X(pool_cache, false, "ConstantPool::_cache")                                         \
	X(pool_classes, false, "ConstantPool::_resolved_klasses")                            \
	X(cache_size, false, "sizeof ConstantPoolCache")                                     \
	X(cache_entry_size, false, "sizeof ConstantPoolCacheEntry")                          \
	X(cache_entry_indices, false, "ConstantPoolCacheEntry::_indices")                    \
	X(cache_entry_first, false, "ConstantPoolCacheEntry::_f1")                           \
	X(cache_entry_second, false, "ConstantPoolCacheEntry::_f2")                          \
	X(cache_entry_flags, false, "ConstantPoolCacheEntry::_flags")                        \
	X(cache_fields, false, "ConstantPoolCache::_resolved_field_entries")                 \
	X(cache_methods, false, "ConstantPoolCache::_resolved_method_entries")               \
	X(field_entry_size, false, "sizeof ResolvedFieldEntry")                              \
	X(field_entry_pool_index, false, "ResolvedFieldEntry::_cpool_index")                 \
	X(method_entry_size, false, "sizeof ResolvedMethodEntry")                            \
	X(method_entry_pool_index, false, "ResolvedMethodEntry::_cpool_index")               \
	X(class_vtable_length, false, "Klass::_vtable_len", "InstanceKlass::_vtable_len")    \
	X(instance_class_size, false, "sizeof InstanceKlass")                                \
	X(vm_info, false, "Abstract_VM_Version::_s_internal_vm_info_string")

#define LAYOUT_ABSENT (-1)
/* No structure that we read is larger; the tables of a process that claims so are refused. */
#define LAYOUT_MAX_SIZE 512

/* Offsets, sizes, constants and the addresses of static fields. */
struct layout {
#define LAYOUT_MEMBER(member, ...) int64_t member;
	LAYOUT_ENTRIES(LAYOUT_MEMBER)
#undef LAYOUT_MEMBER
};

static inline bool layout_has(int64_t member)
{
	return member != LAYOUT_ABSENT;
}

/* A field of a structure that was copied whole; 0 if it is absent or lies outside the copy. */
static inline uint64_t copied_field(const void *copy, size_t length, int64_t offset, size_t size)
{
	struct reader reader = reader_at(copy, length, offset);

	return reader_unsigned(&reader, size);
}

/* Whether code may rely on its sizes being small. */
bool layout_is_sane(const struct layout *layout);

/* -ENOTSUP names a required field that is missing. -EAGAIN: the JVM is still being loaded. */
int layout_read(struct memory *memory, const struct jvm_symbols *symbols, struct layout *out,
		struct error *err);

/* Not in the tables. These hold from JDK 8 to 27. */

#define ACCESS_NATIVE 0x100
/* CollectedHeap::_total_full_collections follows _total_collections. */
#define FULL_COLLECTIONS_AFTER_TOTAL 4
/* An object's class follows its mark word. A compact header has it in that word's top bits. */
#define OBJECT_CLASS 8
#define COMPACT_HEADER_CLASS_SHIFT 42
/* The second highest byte of an array class's layout helper is where its elements begin. */
#define LAYOUT_HELPER_HEADER_BYTE 2
/* In an Array<T>. */
#define METADATA_ARRAY_DATA 4
#define METADATA_POINTER_ARRAY_DATA 8
/* In a StubCodeDesc. Old JDKs have an index before the bounds. */
#define STUB_DESCRIPTOR_NAME 16
#define STUB_DESCRIPTOR_BOUNDS 24
#define STUB_DESCRIPTOR_BOUNDS_AFTER_INDEX 32
/* In a ContinuationEntry, which is the frame of Continuation.enterSpecial. */
#define CONTINUATION_ENTRY_CONTINUATION 16

/* Whether the JVM has made its interpreter, which comes last of all that we need. */
static inline bool layout_jvm_has_started(struct memory *memory, const struct layout *layout)
{
	uint64_t interpreter = 0;

	return layout_has(layout->interpreter_code) &&
	       memory_read_word(memory, layout->interpreter_code, &interpreter) && interpreter;
}
