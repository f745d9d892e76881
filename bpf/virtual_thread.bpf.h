/* The virtual thread that a carrier runs at the sample's instant, as hotspot/mounted.c finds it. */
#pragma once

#include "locks.bpf.h"
#include "zgc.bpf.h"

/*
 * The newest copy of the object that the @size bytes at @address refer to, or 0. Global, so that it
 * is verified only once.
 */
__noinline __u64 newest_object(const struct jvm_offsets *jvm, __u64 address, __u32 size)
{
	if (!jvm)
		return 0;
	__u64 object = size == 4 ? user_value(address, 4) : user_value(address, 8);

	if (!object)
		return 0;
	if (jvm->references.bad_colors)
		return zgc_follow(jvm, object);
	if (size == 4)
		object = jvm->references.oop_base + (object << jvm->references.oop_shift);
	__u64 mark = user_value(object, sizeof(__u64));

	return (mark & MARK_MOVED) == MARK_MOVED ? mark - MARK_MOVED : object;
}

static __always_inline __u64 newest_field(const struct jvm_offsets *jvm, __u64 object, __u32 field)
{
	return newest_object(jvm, object + field, jvm->references.oop_size);
}

/* Where a collector has left a reference behind, another virtual thread may lie by now. */
static __always_inline bool is_mounted_on(const struct jvm_offsets *jvm, __u64 object, __u64 thread)
{
	const struct jvm_virtual_offsets *offsets = &jvm->virtual_threads;

	return class_of(&jvm->locks, object) == offsets->klass &&
	       user_value(newest_field(jvm, object, offsets->carrier) + offsets->java_thread,
			  sizeof(__u64)) == thread;
}

static __always_inline void read_virtual_name(const struct jvm_offsets *jvm, __u64 object,
					      struct record_virtual_thread *out)
{
	const struct jvm_name_offsets *offsets = &jvm->names;
	__u64 string = newest_field(jvm, object, offsets->name);

	if (class_of(&jvm->locks, string) != offsets->string_class)
		return;
	__u64 array = newest_field(jvm, string, offsets->value);

	if (class_of(&jvm->locks, array) != jvm->virtual_threads.bytes_class)
		return;
	__u64 size = user_value(array + offsets->array_length, sizeof(__u32));

	out->is_wide = user_value(string + offsets->coder, 1) != 0;
	out->name_size = size;
	opaque(size);
	if (size > sizeof(out->name))
		size = sizeof(out->name);
	out->has_name =
		!bpf_probe_read_user(out->name, size, (void *)(array + offsets->array_data));
}

/* @entry is the ContinuationEntry. Global, so that it is verified only once. */
__noinline int read_virtual_thread(const struct jvm_offsets *jvm, __u64 thread, __u64 entry,
				   struct record_virtual_thread *out)
{
	if (!jvm || !out || !jvm->virtual_threads.klass)
		return 0;
	const struct jvm_virtual_offsets *offsets = &jvm->virtual_threads;
	__u64 object = newest_object(
		jvm, user_value(thread + offsets->current_object, sizeof(__u64)), sizeof(__u64));

	if (!is_mounted_on(jvm, object, thread)) {
		object = user_value(entry + jvm->chunks.entry_continuation, sizeof(__u64));
		object = newest_field(jvm, newest_field(jvm, object, offsets->task),
				      offsets->task_thread);
		if (!is_mounted_on(jvm, object, thread))
			return 0;
	}
	out->object = object;
	out->id = user_value(object + offsets->id, sizeof(__s64));
	read_virtual_name(jvm, object, out);
	return 0;
}
