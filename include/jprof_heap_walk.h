/* Objects of a Java heap that a collector may be moving, for BPF and user space alike. */
#pragma once

#include "jprof_request_walk.h"

#define OBJECT_HEADER_SIZE 16 /* no object that is read is smaller */
#define ZGC_COLOR_BITS 16

/* Added to an extent: the reference is the JVM's own, which is never compressed; or it is none. */
#define AS_ROOT (1ULL << 48)
#define AS_ADDRESS (2ULL << 48)

/*
 * The includer defines these: the address in a reference of generational ZGC, and where a reference
 * of any ZGC's leads now, or 0 if that cannot be told.
 */
WALK_INLINE __u64 heap_uncolor(struct request_walk *walk, __u64 reference);
WALK_INLINE __u64 heap_follow_color(const struct jvm_offsets *jvm, struct request_walk *walk,
				    __u64 reference);

WALK_INLINE void heap_begin(const struct jvm_offsets *jvm, struct request_walk *walk)
{
	const struct jvm_references *references = &jvm->references;

	walk->reference_mask = ~0ULL >> (64 - 8 * references->oop_size);
	walk->null_mask = ~0ULL << references->shifted_by_color * ZGC_COLOR_BITS;
	walk->has_aliases = references->forwards_in_marks || references->bad_colors;
	walk->stamp = walk->bad_colors = walk->in_pause = 0;
	if (references->bad_colors)
		walk->bad_colors = walk_number_at(walk, references->bad_colors, sizeof(__u64));
}

/*
 * A thread that does not run Java code holds up no collector. A pause that copies objects can be
 * read through. One that slides them over each other cannot, and only the count of full collections
 * tells the two apart. Shenandoah's counts do not, and ZGC tells of every move in its tables.
 * Returns whether the heap can be read.
 */
WALK_INLINE int heap_mind_collections(struct request_offsets *offsets, struct request_walk *walk)
{
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct heap_offsets *heap = &offsets->heap;
	__u64 place = walk_load(walk, heap->address, heap->size);
	__u64 all = walk_number(walk, place + heap->collections, sizeof(__u32));
	__u64 full = walk_number(walk, place + heap->full_collections, sizeof(__u32));

	if (!place)
		return 1;
	if (!jvm->references.bad_colors && walk_number(walk, place + heap->is_collecting, 1)) {
		walk->in_pause = walk->has_aliases = 1;
		return !jvm->references.forwards_in_marks &&
		       offsets->full_collections_ended == full;
	}
	/* ZGC reuses a place as soon as it has begun to move objects, which changes its colours. */
	if (!jvm->references.forwards_in_marks)
		walk->stamp = (all + 1 + walk->bad_colors * 0x100001b3ULL) * 0x9e3779b97f4a7c15ULL;
	if (offsets->full_collections_ended == full)
		return 1;
	/* That one may have begun between the flag and the count. */
	walk->window_size = 0;
	if (!walk_number_at(walk, heap->address + heap->is_collecting, 1) && !walk->has_failed)
		offsets->full_collections_ended = full;
	return 1;
}

WALK_INLINE __u64 heap_reference(const struct request_walk *walk, __u64 place)
{
	return walk_bytes(walk, place)->word & walk->reference_mask;
}

WALK_INLINE int heap_is_null(const struct request_walk *walk, __u64 reference)
{
	return !(reference & walk->null_mask);
}

/* Where the mark word of @object leads, if a collector has copied it. */
WALK_STEP __u64 heap_newest_copy(struct request_walk *walk, __u64 object)
{
	if (!walk)
		return 0;
	__u64 mark = walk_number(
		walk, walk_load_inline(walk, object, EXTENT(128, 256) + OBJECT_HEADER_SIZE),
		sizeof(mark));

	return (mark & MARK_MOVED) == MARK_MOVED ? mark - MARK_MOVED : object;
}

/* The object of a @reference that is not null. */
WALK_INLINE __u64 heap_follow(const struct jvm_offsets *jvm, struct request_walk *walk,
			      __u64 reference, __u64 how)
{
	const struct jvm_references *references = &jvm->references;

	if (how & AS_ADDRESS)
		return reference;
	if (references->bad_colors) {
		if (!(reference & walk->bad_colors))
			return references->shifted_by_color ? heap_uncolor(walk, reference)
							    : reference;
		/* The copy may be younger than the window. */
		walk->window_size = 0;
		return heap_follow_color(jvm, walk, reference) ?: walk_fail(walk);
	}
	if (!(how & AS_ROOT))
		reference = references->oop_base + (reference << references->oop_shift);
	return references->forwards_in_marks ? heap_newest_copy(walk, reference) : reference;
}

/* A compact header loses its class when its object is copied. */
WALK_STEP __u64 heap_mark_of_copy(struct request_walk *walk, __u64 mark)
{
	__u64 own = 0;

	if (walk && !walk_read(walk, &own, sizeof(own), mark - MARK_MOVED))
		walk_fail(walk);
	return own;
}

/* Of the object at @place. */
WALK_INLINE __u64 heap_class(const struct jvm_offsets *jvm, struct request_walk *walk, __u64 place)
{
	const struct jvm_lock_offsets *classes = &jvm->locks;
	__u64 bits = walk_number(walk, place + classes->class_offset, classes->class_size);

	if (!classes->class_offset && (bits & MARK_MOVED) == MARK_MOVED)
		bits = heap_mark_of_copy(walk, bits);
	return classes->class_base + (bits >> classes->class_drop << classes->class_shift);
}

/*
 * Returns the place of the object of @reference, and sets @walk->object. Null fails the walk, and
 * so does an object that is not of the class @klass, unless that is 0.
 *
 * In a pause this stays with an old copy. No thread can have changed the new one yet, and G1
 * publishes that before it has filled it.
 */
WALK_STEP __u64 heap_open(const struct jvm_offsets *jvm, struct request_walk *walk, __u64 reference,
			  __u64 klass, __u64 extent)
{
	if (!jvm || !walk)
		return 0;
	if (walk->has_failed || heap_is_null(walk, reference))
		return walk_fail(walk);
	walk->object = heap_follow(jvm, walk, reference, extent);
	__u64 place = walk_load_inline(walk, walk->object, extent);

	return place && (!klass || heap_class(jvm, walk, place) == klass) ? place : walk_fail(walk);
}

/* The newest copy of the object of a @reference that is not null. */
WALK_STEP __u64 heap_identity(const struct jvm_offsets *jvm, struct request_walk *walk,
			      __u64 reference)
{
	if (!jvm || !walk)
		return 0;
	__u64 object = heap_follow(jvm, walk, reference, 0);

	/* In ZGC with one generation, the colour is a part of the address. */
	return walk->in_pause ? heap_newest_copy(walk, object)
			      : object & (jvm->zgc.above_offsets - 1);
}

WALK_INLINE int heap_is_same(const struct jvm_offsets *jvm, struct request_walk *walk, __u64 first,
			     __u64 second)
{
	return first == second ||
	       (walk->has_aliases && !heap_is_null(walk, first) && !heap_is_null(walk, second) &&
		heap_identity(jvm, walk, first) == heap_identity(jvm, walk, second));
}

/* The reference in a static field; 0 if it is null, or @root is. */
WALK_STEP __u64 heap_static(const struct jvm_offsets *jvm, struct request_walk *walk, __u64 root,
			    __u64 offset)
{
	if (!jvm || !walk || !root)
		return 0;
	__u64 statics = walk_number_at(walk, root, sizeof(statics));

	statics = heap_open(jvm, walk, statics, 0, AS_ROOT + offset + jvm->references.oop_size);
	__u64 reference = heap_reference(walk, statics + offset);

	return heap_is_null(walk, reference) ? 0 : reference;
}

/* The JVM's own reference to what Thread.currentThread() returns in the JavaThread at @thread. */
WALK_INLINE __u64 heap_current_thread(const struct jvm_offsets *jvm, struct request_walk *walk,
				      __u64 thread)
{
	__u64 root = walk_number_at(walk, thread + jvm->locks.thread_object, sizeof(root));

	return root && jvm->locks.uses_handles ? walk_number_at(walk, root, sizeof(root)) : root;
}

/* Opens the text of a String, and goes on as walk_copy_short(). */
WALK_STEP int heap_string(const struct jvm_offsets *jvm, struct request_walk *walk, __u64 string,
			  struct walk_text *out)
{
	if (!jvm || !walk || !out)
		return 1;
	const struct jvm_name_offsets *fields = &jvm->names;
	__u64 last = fields->value > fields->coder ? fields->value : fields->coder;
	__u64 place = heap_open(jvm, walk, string, fields->string_class,
				EXTENT(128, 96) + (last | 7) + 1);

	/* JDK 8 has a char[]; later ones have a byte[] of Latin-1 or UTF-16. */
	walk->text.coding = !fields->coder || walk_number(walk, place + fields->coder, 1)
				    ? CODING_UTF16
				    : CODING_LATIN1;
	place = heap_open(jvm, walk, heap_reference(walk, place + fields->value), 0,
			  EXTENT(0, 128) + fields->array_data);
	walk->text.size = walk_number(walk, place + fields->array_length, sizeof(__u32))
			  << !fields->coder;
	walk->text_address = walk->object + fields->array_data;
	return !place || walk_copy_short(walk, out);
}
