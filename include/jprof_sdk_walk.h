/*
 * Follows a Java thread's references to its span, in BPF and in user space. Mirrors the JDK's
 * ThreadLocal.java, and OpenTelemetry's ArrayBasedContext.java, SdkSpan.java, LocalRootSpan.java
 * and HttpRouteState.java.
 */
#pragma once

#include "jprof_request_walk.h"

#define MAX_TABLE_PROBES 32
#define MAX_CONTEXT_KEYS 32
/* HttpServerRouteSource.CONTROLLER. Filters and servlets come before it. */
#define ROUTE_FROM_CONTROLLER 3

/* The includer defines this: where a reference of ZGC's leads now; 0 for null, or with
 * @walk->has_failed. */
WALK_INLINE __u64 walk_follow_color(const struct jvm_offsets *jvm, struct request_walk *walk,
				    __u64 reference);

WALK_INLINE __u64 walk_reference(const struct jvm_offsets *jvm, struct request_walk *walk,
				 __u64 address)
{
	return walk_number(walk, address, jvm->references.oop_size);
}

WALK_INLINE __u64 walk_newest_copy(struct request_walk *walk, __u64 object)
{
	__u64 mark = walk_number(walk, object, sizeof(mark));

	return (mark & MARK_MOVED) == MARK_MOVED ? mark - MARK_MOVED : object;
}

/*
 * The object of a @reference that has @size bytes. In a pause this stays with an old copy: no
 * thread can have changed the new one yet, and G1 publishes that before it has filled it.
 */
WALK_STEP __u64 walk_object(const struct jvm_offsets *jvm, const struct request_offsets *offsets,
			    struct request_walk *walk, __u64 reference, __u64 size)
{
	if (!jvm || !offsets || !walk || !reference)
		return 0;
	if (jvm->references.bad_colors)
		return walk_follow_color(jvm, walk, reference);
	if (size == sizeof(__u32))
		reference = jvm->references.oop_base + (reference << jvm->references.oop_shift);
	return offsets->heap.forwards_in_marks ? walk_newest_copy(walk, reference) : reference;
}

/* Every step below takes these three first. */
#define WALK_PARAMETERS                                                       \
	const struct jvm_offsets *jvm, const struct request_offsets *offsets, \
		struct request_walk *walk
#define WALK_ARGUMENTS jvm, offsets, walk
#define WALK_IS_NULL (!jvm || !offsets || !walk)

WALK_INLINE __u64 walk_follow(WALK_PARAMETERS, __u64 reference)
{
	return walk_object(WALK_ARGUMENTS, reference, jvm->references.oop_size);
}

WALK_INLINE __u64 walk_field(WALK_PARAMETERS, __u64 address)
{
	return walk_follow(WALK_ARGUMENTS, walk_reference(jvm, walk, address));
}

/* The JVM's own references are never compressed. */
WALK_INLINE __u64 walk_root(WALK_PARAMETERS, __u64 address)
{
	return walk_object(WALK_ARGUMENTS, walk_number(walk, address, sizeof(__u64)),
			   sizeof(__u64));
}

WALK_STEP __u64 walk_class(const struct jvm_offsets *jvm, struct request_walk *walk, __u64 object)
{
	if (!jvm || !walk || !object)
		return 0;
	const struct jvm_lock_offsets *classes = &jvm->locks;

	/* A compact header loses the class when its object is copied. */
	if (walk->in_pause && !classes->class_offset)
		object = walk_newest_copy(walk, object);
	__u64 bits = walk_number(walk, object + classes->class_offset, classes->class_size);

	return classes->class_base + (bits >> classes->class_drop << classes->class_shift);
}

/* The object of @reference, or 0 for null. One that is not of the class @klass fails the walk. */
WALK_STEP __u64 walk_instance(WALK_PARAMETERS, __u64 reference, __u64 klass)
{
	if (WALK_IS_NULL)
		return 0;
	__u64 object = walk_follow(WALK_ARGUMENTS, reference);

	return !object || walk_class(jvm, walk, object) == klass ? object : walk_fail(walk);
}

/* Whether two references with different bits may lead to one object. */
WALK_INLINE int walk_has_aliases(WALK_PARAMETERS)
{
	return jvm->references.bad_colors | offsets->heap.forwards_in_marks | walk->in_pause ? 1
											     : 0;
}

WALK_STEP int walk_is_same(WALK_PARAMETERS, __u64 first, __u64 second)
{
	if (WALK_IS_NULL)
		return 0;
	if (first == second)
		return 1;
	if (!walk_has_aliases(WALK_ARGUMENTS))
		return 0;
	first = walk_follow(WALK_ARGUMENTS, first);
	second = walk_follow(WALK_ARGUMENTS, second);
	if (walk->in_pause && first && second)
		return walk_newest_copy(walk, first) == walk_newest_copy(walk, second);
	/* In ZGC with one generation, the colour is a part of the address. */
	return !((first ^ second) & (jvm->zgc.above_offsets - 1)) && !first == !second;
}

WALK_INLINE const struct sdk_offsets *walk_sdk(const struct request_offsets *offsets,
					       const struct request_walk *walk)
{
	__u64 copy = walk->copy;

	WALK_OPAQUE(copy);
	return &offsets->copies[copy % MAX_SDK_COPIES];
}

#define OTHER_ENTRY 1

/* The context in a @slot of a ThreadLocalMap's table; 0 if there is none; or OTHER_ENTRY. */
WALK_STEP __u64 walk_entry(WALK_PARAMETERS, __u64 slot)
{
	if (WALK_IS_NULL)
		return 0;
	const struct heap_offsets *heap = &offsets->heap;
	const struct sdk_offsets *sdk = walk_sdk(offsets, walk);
	__u64 entry =
		walk_instance(WALK_ARGUMENTS, walk_reference(jvm, walk, slot), heap->entry_class);

	if (!entry)
		return 0;
	__u64 key = walk_reference(jvm, walk, entry + heap->referent);
	__u64 value = walk_reference(jvm, walk, entry + heap->value);

	key = walk_follow(WALK_ARGUMENTS, key);
	/* No two ThreadLocals have the same hash, and unlike an address it never changes. */
	if (!key || walk_number(walk, key + heap->hash, sizeof(__u32)) != sdk->storage_hash)
		return OTHER_ENTRY;
	return walk_instance(WALK_ARGUMENTS, value, sdk->context_class);
}

WALK_STEP __u64 walk_context(WALK_PARAMETERS, __u64 table)
{
	if (WALK_IS_NULL)
		return 0;
	__u64 mask = walk_number(walk, table + jvm->names.array_length, sizeof(__u32)) - 1;
	__u64 hash = walk_sdk(offsets, walk)->storage_hash;

	if (mask & (mask + 1))
		return walk_fail(walk);
	table += offsets->heap.first_element;
	WALK_LOOP
	for (__u64 probe = 0; probe < MAX_TABLE_PROBES; probe++) {
		__u64 slot = table + ((hash + probe) & mask) * jvm->references.oop_size;
		__u64 context = walk_entry(WALK_ARGUMENTS, slot);

		if (context != OTHER_ENTRY)
			return context;
	}
	return walk_fail(walk);
}

/* Notes the value of the pair at @address, if its key is one of ours. */
WALK_STEP int walk_pair(WALK_PARAMETERS, __u64 address, __u64 with_aliases)
{
	if (WALK_IS_NULL)
		return 0;
	__u64 key = walk_reference(jvm, walk, address);

	for (int i = 0; i < KEY_COUNT; i++) {
		if (key == walk->keys[i] || (with_aliases && !(walk->found & 1 << i) &&
					     walk_is_same(WALK_ARGUMENTS, key, walk->keys[i]))) {
			walk->values[i] =
				walk_reference(jvm, walk, address + jvm->references.oop_size);
			walk->found |= 1 << i;
			break;
		}
	}
	return 0;
}

#define ALL_KEYS ((1 << KEY_COUNT) - 1)

WALK_STEP int walk_pairs(WALK_PARAMETERS, __u64 entries, __u64 with_aliases)
{
	if (WALK_IS_NULL)
		return 0;
	__u64 size = jvm->references.oop_size, address = entries + offsets->heap.first_element;
	__u64 end = address +
		    size * walk_number(walk, entries + jvm->names.array_length, sizeof(__u32));

	WALK_LOOP
	for (int i = 0; i < MAX_CONTEXT_KEYS; i++, address += 2 * size) {
		if (address >= end || walk->found == ALL_KEYS)
			return 0;
		walk_pair(WALK_ARGUMENTS, address, with_aliases);
	}
	return (int)walk_fail(walk);
}

/* The reference in a static field, or 0. */
WALK_STEP __u64 walk_static(WALK_PARAMETERS, __u64 root, __u64 offset)
{
	if (WALK_IS_NULL || !root)
		return 0;
	return walk_reference(jvm, walk, walk_root(WALK_ARGUMENTS, root) + offset);
}

/* Fills in @walk->values. */
WALK_STEP int walk_values(WALK_PARAMETERS, __u64 context)
{
	if (WALK_IS_NULL)
		return 0;
	const struct sdk_offsets *sdk = walk_sdk(offsets, walk);
	__u64 entries = walk_field(WALK_ARGUMENTS, context + sdk->entries);

	walk->found = 0;
	for (int i = 0; i < KEY_COUNT; i++) {
		walk->values[i] = 0;
		walk->keys[i] = walk_static(WALK_ARGUMENTS, sdk->keys[i].root, sdk->keys[i].offset);
		walk->found |= !walk->keys[i] << i;
	}
	walk_pairs(WALK_ARGUMENTS, entries, 0);
	if (walk->found != ALL_KEYS && walk_has_aliases(WALK_ARGUMENTS))
		walk_pairs(WALK_ARGUMENTS, entries, 1);
	return 0;
}

/* Fills in @walk->span, and returns the span's SpanContext. */
WALK_STEP __u64 walk_span(WALK_PARAMETERS, __u64 reference)
{
	if (WALK_IS_NULL)
		return 0;
	__u64 span = walk_follow(WALK_ARGUMENTS, reference), klass = walk_class(jvm, walk, span);
	__u64 index = 0;

	while (index < MAX_SPAN_CLASSES - 1 && offsets->spans[index].klass != klass)
		index++;
	WALK_OPAQUE(index);
	const struct span_offsets *fields = &offsets->spans[index % MAX_SPAN_CLASSES];

	if (!klass || fields->klass != klass)
		return walk_fail(walk);
	walk->span.ids = walk_reference(jvm, walk, span + fields->ids);
	walk->span.parent_ids = walk->span.name = 0;
	if (fields->name) {
		walk->span.parent_ids = walk_reference(jvm, walk, span + fields->parent_ids);
		walk->span.name = walk_reference(jvm, walk, span + fields->name);
	}
	return walk_instance(WALK_ARGUMENTS, walk->span.ids, walk_sdk(offsets, walk)->ids_class);
}

/* Fills in @walk->text and @walk->text_address. Null is empty. */
WALK_STEP int walk_open_string(WALK_PARAMETERS, __u64 reference)
{
	if (WALK_IS_NULL)
		return 0;
	const struct jvm_name_offsets *strings = &jvm->names;
	__u64 string = walk_instance(WALK_ARGUMENTS, reference, strings->string_class);

	walk->text = (struct record_text){ 0 };
	if (!string)
		return 0;
	__u64 array = walk_reference(jvm, walk, string + strings->value);

	/* JDK 8 has a char[]; later ones have a byte[] of Latin-1 or UTF-16. */
	walk->text.coding = !strings->coder || walk_number(walk, string + strings->coder, 1)
				    ? CODING_UTF16
				    : CODING_LATIN1;
	array = walk_follow(WALK_ARGUMENTS, array);
	walk->text.size = walk_number(walk, array + strings->array_length, sizeof(__u32))
			  << !strings->coder;
	walk->text_address = array + strings->array_data;
	return 0;
}

WALK_STEP int walk_ids(WALK_PARAMETERS, __u64 ids, struct record_request *out)
{
	if (WALK_IS_NULL || !out)
		return 0;
	const struct sdk_offsets *sdk = walk_sdk(offsets, walk);
	__u64 trace = walk_reference(jvm, walk, ids + sdk->trace_id);
	__u64 span = walk_reference(jvm, walk, ids + sdk->span_id);

	walk_open_string(WALK_ARGUMENTS, span);
	WALK_COPY_TEXT(walk, out->span);
	walk_open_string(WALK_ARGUMENTS, trace);
	WALK_COPY_TEXT(walk, out->trace);
	return 0;
}

/* Takes the method and the route of the span @root, if it serves HTTP. Else @name is its endpoint.
 */
WALK_STEP int walk_endpoint(WALK_PARAMETERS, __u64 name, struct record_request *out)
{
	if (WALK_IS_NULL || !out)
		return 0;
	const struct sdk_offsets *sdk = walk_sdk(offsets, walk);
	__u64 state = walk_instance(WALK_ARGUMENTS, walk->values[KEY_ROUTE], sdk->route_class);
	__u64 method = 0, route = 0;

	if (state) {
		out->route_may_change = walk_number(walk, state + sdk->route_source,
						    sizeof(__u32)) < ROUTE_FROM_CONTROLLER;
		method = walk_reference(jvm, walk, state + sdk->method);
		route = walk_reference(jvm, walk, state + sdk->route);
		__u64 owner = walk_reference(jvm, walk, state + sdk->route_span);

		/* A context that is made from an outer request's keeps that one's route. */
		if (!sdk->route_span ||
		    walk_is_same(WALK_ARGUMENTS, owner, walk->values[KEY_LOCAL_ROOT]))
			out->serves_http = 1;
		else
			method = route = 0;
	}
	walk_open_string(WALK_ARGUMENTS, route);
	out->has_route = walk->text.size != 0;
	if (!out->has_route)
		walk_open_string(WALK_ARGUMENTS, name);
	WALK_COPY_TEXT(walk, out->name);
	walk_open_string(WALK_ARGUMENTS, method);
	WALK_COPY_TEXT(walk, out->method);
	return 0;
}

/* Whether the span that @walk has open begins its trace, or its process's part of it. */
WALK_STEP int walk_is_root(WALK_PARAMETERS)
{
	if (WALK_IS_NULL)
		return 0;
	const struct sdk_offsets *sdk = walk_sdk(offsets, walk);
	__u64 parent = walk_instance(WALK_ARGUMENTS, walk->span.parent_ids, sdk->ids_class);

	return parent && (walk_number(walk, parent + sdk->is_remote, 1) ||
			  !walk_number(walk, parent + sdk->is_valid, 1));
}

/*
 * Opens the local root, if it is that of the current span, and returns its SpanContext; else 0. A
 * span that begins another trace leaves the old root in the context. Spans of one trace share the
 * String of its id.
 */
WALK_STEP __u64 walk_local_root(WALK_PARAMETERS)
{
	if (WALK_IS_NULL || !walk->values[KEY_LOCAL_ROOT])
		return 0;
	const struct sdk_offsets *sdk = walk_sdk(offsets, walk);

	if (walk->values[KEY_SPAN] == walk->values[KEY_LOCAL_ROOT])
		return walk_span(WALK_ARGUMENTS, walk->values[KEY_SPAN]);
	__u64 ids = walk_span(WALK_ARGUMENTS, walk->values[KEY_SPAN]);
	__u64 trace = walk_reference(jvm, walk, ids + sdk->trace_id);

	ids = walk_span(WALK_ARGUMENTS, walk->values[KEY_LOCAL_ROOT]);
	return walk_is_same(WALK_ARGUMENTS, trace, walk_reference(jvm, walk, ids + sdk->trace_id))
		       ? ids
		       : 0;
}

/* Returns whether the copy @walk->copy of the SDK has a span in this @table of thread-locals. */
WALK_STEP int walk_copy_of_sdk(WALK_PARAMETERS, __u64 table, struct record_request *out)
{
	if (WALK_IS_NULL || !out)
		return 0;
	__u64 context = walk_context(WALK_ARGUMENTS, table);

	if (!context)
		return 0;
	walk_values(WALK_ARGUMENTS, context);
	if (!walk->values[KEY_SPAN])
		return 0;
	__u64 ids = walk_local_root(WALK_ARGUMENTS);

	out->is_local_root = ids != 0;
	if (!ids) {
		ids = walk_span(WALK_ARGUMENTS, walk->values[KEY_SPAN]);
		walk->values[KEY_ROUTE] = 0;
	}
	walk_ids(WALK_ARGUMENTS, ids, out);
	walk_endpoint(WALK_ARGUMENTS,
		      out->is_local_root || walk_is_root(WALK_ARGUMENTS) ? walk->span.name : 0,
		      out);
	return 1;
}

/*
 * For a thread that does not run Java code, and so does not hold up a collector. A pause that
 * copies objects can be read through. One that slides them over each other cannot, and only the
 * count of full collections tells the two apart. Shenandoah keeps no such count, and ZGC moves
 * nothing in its pauses that its tables do not tell of.
 */
WALK_INLINE void walk_mind_pauses(WALK_PARAMETERS, __u64 *full_collections_ended)
{
	if (jvm->references.bad_colors)
		return;
	__u64 count = walk_number(walk, offsets->heap.full_collections, sizeof(__u32));

	walk->in_pause = walk_number(walk, jvm->names.collecting, 1);
	if (!walk->in_pause && *full_collections_ended != count)
		*full_collections_ended = count;
	if (walk->in_pause && (offsets->heap.forwards_in_marks || *full_collections_ended != count))
		walk_fail(walk);
}

/* What Thread.currentThread() returns in the JavaThread at @thread. */
WALK_INLINE __u64 walk_current_thread(WALK_PARAMETERS, __u64 thread)
{
	__u64 root = thread + jvm->locks.thread_object;

	if (jvm->locks.uses_handles)
		root = walk_number(walk, root, sizeof(__u64));
	return root ? walk_root(WALK_ARGUMENTS, root) : 0;
}

/* Reads the request of the Thread @object into @out. */
WALK_STEP int walk_thread(WALK_PARAMETERS, __u64 object, struct record_request *out)
{
	if (WALK_IS_NULL || !out)
		return 0;
	const struct heap_offsets *heap = &offsets->heap;
	__u64 map = object ? walk_field(WALK_ARGUMENTS, object + heap->thread_locals) : 0;
	__u64 table = map ? walk_field(WALK_ARGUMENTS, map + heap->table) : 0;

	WALK_LOOP
	for (__u32 copy = 0; table && copy < MAX_SDK_COPIES && copy < heap->copy_count; copy++) {
		walk->copy = copy;
		if (walk_copy_of_sdk(WALK_ARGUMENTS, table, out)) {
			out->state = REQUEST_FOUND;
			break;
		}
	}
	if (walk->has_failed)
		out->state = REQUEST_UNKNOWN;
	return 0;
}
