/* A Java thread's name at the sample's instant. Later it may be renamed, or be another thread. */
#pragma once

#include "locks.bpf.h"

/* ZGC's references can be out of date and still lead to the object, or else to anything. */
static __always_inline __u64 follow(const struct jvm_references *references, __u64 address,
				    __u32 size, struct record_name *name)
{
	__u64 object = size == 4 ? user_value(address, 4) : user_value(address, 8);

	if (!object)
		return 0;
	if (references->bad_colors && (object & user_value(references->bad_colors, sizeof(__u64))))
		name->is_doubtful = true;
	if (references->shifted_by_color)
		return zgc_address(object);
	if (size == 4)
		object = references->oop_base + (object << references->oop_shift);
	__u64 mark = user_value(object, sizeof(__u64));

	return (mark & MARK_MOVED) == MARK_MOVED ? mark - MARK_MOVED : object;
}

/* Global, so that it is verified only once. */
__noinline __u64 follow_field(const struct jvm_references *references, __u64 address,
			      struct record_name *name)
{
	return references && name ? follow(references, address, references->oop_size, name) : 0;
}

/*
 * After ZGC has moved a Thread, its handle leads to the old copy, with the old name, until the next
 * collection. Thread.currentThread() has a second handle, which every call repairs, and setName()
 * makes one. That handle may hold a virtual thread, which does not point back to the JavaThread.
 */
static __always_inline __u64 current_platform_thread(const struct jvm_offsets *jvm, __u64 thread,
						     struct record_name *name)
{
	if (!jvm->names.java_thread)
		return 0;
	__u64 handle = user_value(thread + jvm->names.current_object, sizeof(__u64));
	__u64 object = follow_field(&jvm->references, handle, name);

	return user_value(object + jvm->names.java_thread, sizeof(__u64)) == thread ? object : 0;
}

/* Global, so that it is verified only once. */
__noinline int read_thread_name(const struct jvm_offsets *jvm, __u64 thread,
				struct record_name *out)
{
	if (!jvm || !out || !jvm->names.string_class)
		return 0;
	const struct jvm_name_offsets *offsets = &jvm->names;
	const struct jvm_references *references = &jvm->references;
	__u64 root = thread + offsets->thread_object;

	out->was_sought = true;
	if (!thread)
		return 0;
	__u64 object = current_platform_thread(jvm, thread, out);

	if (!object) {
		if (jvm->locks.uses_handles)
			root = user_value(root, sizeof(__u64));
		object = follow(references, root, sizeof(__u64), out);
	}
	if (!object)
		return 0;
	out->object = object;
	if (offsets->status) {
		__u64 holder = offsets->holder
				       ? follow_field(references, object + offsets->holder, out)
				       : object;

		out->status = user_value(holder + offsets->status, sizeof(__u32));
	}
	__u64 string = follow_field(references, object + offsets->name, out);
	if (class_of(&jvm->locks, string) != offsets->string_class)
		return 0;
	__u64 array = follow_field(references, string + offsets->value, out);
	if (!array)
		return 0;
	__u64 size = user_value(array + offsets->array_length, sizeof(__u32));

	/* JDK 8 has a char[]; later ones have a byte[] of Latin-1 or UTF-16. */
	out->is_wide = !offsets->coder || user_value(string + offsets->coder, 1);
	size <<= !offsets->coder;
	out->size = size;
	opaque(size);
	if (size > sizeof(out->bytes))
		size = sizeof(out->bytes);
	out->is_found =
		!bpf_probe_read_user(out->bytes, size, (void *)(array + offsets->array_data));
	out->is_doubtful |= user_value(offsets->collecting, 1) != 0;
	return 0;
}
