/*
 * Follows a Java thread's references to its span, in BPF and in user space. Mirrors the JDK's
 * ThreadLocal.java, and OpenTelemetry's ArrayBasedContext.java, SdkSpan.java, LocalRootSpan.java
 * and HttpRouteState.java.
 */
#pragma once

#include "jprof_heap_walk.h"

#define MAX_TABLE_PROBES 32
#define MAX_CONTEXT_KEYS 24
/* HttpServerRouteSource.CONTROLLER. Filters and servlets come before it. */
#define ROUTE_FROM_CONTROLLER 3

/* A collector puts what an object refers to after it. In a new object, that was made before it. */
#define LASTING EXTENT(0, 192)
#define FRESH EXTENT(384, 128)

WALK_INLINE struct sdk_offsets *sdk_copy(struct request_offsets *offsets,
					 const struct request_walk *walk)
{
	__u64 copy = walk->copy;

	WALK_OPAQUE(copy);
	return &offsets->copies[copy % MAX_SDK_COPIES];
}

/* 0 unless it was remembered since the last collection. Other CPUs write it without a lock. */
WALK_INLINE __u64 sdk_recall(const struct request_walk *walk, const struct remembered *known)
{
	__u64 reference = *(const volatile __u64 *)&known->reference;

	return walk->stamp && known->check == reference + walk->stamp ? reference : 0;
}

WALK_INLINE void sdk_remember(const struct request_walk *walk, struct remembered *known,
			      __u64 reference)
{
	if (walk->stamp && !walk->has_failed)
		*known = (struct remembered){ reference, reference + walk->stamp };
}

#define OTHER_ENTRY 1

/* The reference to the context in the next slot of @walk->table; 0; or OTHER_ENTRY. */
WALK_STEP __u64 sdk_next_entry(struct request_offsets *offsets, struct request_walk *walk)
{
	if (!offsets || !walk)
		return 0;
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct heap_offsets *heap = &offsets->heap;
	struct sdk_offsets *sdk = sdk_copy(offsets, walk);
	__u64 slot = walk->table.slots +
		     (walk->table.index++ & walk->table.mask) * jvm->references.oop_size;
	__u64 entry = heap_reference(
		walk, walk_load_inline(walk, slot, EXTENT(0, 64) + jvm->references.oop_size));

	if (heap_is_null(walk, entry))
		return 0;
	entry = heap_open(jvm, walk, entry, heap->entry_class, heap->entry_size);
	__u64 key = heap_reference(walk, entry + heap->referent);
	__u64 storage = sdk_recall(walk, &sdk->storage);

	if (!entry)
		return 0;
	walk->table.value = heap_reference(walk, entry + heap->value);
	if (heap_is_null(walk, key))
		return OTHER_ENTRY;
	if (key == storage)
		return walk->table.value;
	if (storage && !walk->has_aliases)
		return OTHER_ENTRY;
	/* No two ThreadLocals have the same hash, and unlike an address it never changes. */
	__u64 local = heap_open(jvm, walk, key, 0, heap->hash + sizeof(__u32));

	if (walk_number(walk, local + heap->hash, sizeof(__u32)) != sdk->storage_hash)
		return OTHER_ENTRY;
	sdk_remember(walk, &sdk->storage, key);
	return walk->table.value;
}

/* The reference to the context that the copy @walk->copy of the SDK has in a @table. */
WALK_STEP __u64 sdk_context(struct request_offsets *offsets, struct request_walk *walk, __u64 table)
{
	if (!offsets || !walk)
		return 0;
	const struct jvm_offsets *jvm = &offsets->jvm;
	__u64 place = heap_open(jvm, walk, table, 0, LASTING + jvm->names.array_data);

	walk->table.mask = walk_number(walk, place + jvm->names.array_length, sizeof(__u32)) - 1;
	walk->table.slots = walk->object + offsets->heap.first_element;
	walk->table.index = sdk_copy(offsets, walk)->storage_hash;
	if (!place || walk->table.mask & (walk->table.mask + 1))
		return walk_fail(walk);
	WALK_LOOP
	for (int probe = 0; probe < MAX_TABLE_PROBES; probe++) {
		__u64 context = sdk_next_entry(offsets, walk);

		if (context != OTHER_ENTRY)
			return context;
	}
	return walk_fail(walk);
}

#define ALL_KEYS ((1 << KEY_COUNT) - 1)

/* Finds the values of @walk->keys among @walk->pairs, by the keys' bits. */
WALK_STEP int sdk_match_bits(const struct jvm_offsets *jvm, struct request_walk *walk)
{
	if (!jvm || !walk)
		return 0;
	__u64 size = jvm->references.oop_size;
	__u64 place = walk_load_inline(walk, walk->pairs.address, walk->pairs.size);
	__u64 end = place + walk->pairs.size;

	WALK_LOOP
	for (int pair = 0; pair < MAX_CONTEXT_KEYS && place < end; pair++, place += 2 * size) {
		__u64 key = heap_reference(walk, place), i = 0;

		/* Without branches, which the verifier would follow for each pair. */
		for (__u64 each = 1; each <= KEY_COUNT; each++) {
			__u64 difference = key ^ walk->keys[each - 1];

			difference |= -difference;
			WALK_OPAQUE(difference);
			i |= (~difference >> 63) * each;
		}
		WALK_OPAQUE(i);
		if (--i < KEY_COUNT) {
			walk->values[i] = heap_reference(walk, place + size);
			walk->found |= 1 << i;
		}
	}
	return 0;
}

/* The same for the next of those pairs, by where its key leads. Returns whether to go on. */
WALK_STEP int sdk_match_object(const struct jvm_offsets *jvm, struct request_walk *walk)
{
	if (!jvm || !walk || !walk->pairs.size || walk->found == ALL_KEYS)
		return 0;
	__u64 size = jvm->references.oop_size,
	      place = walk_load(walk, walk->pairs.address, 2 * size);

	walk->pairs.address += 2 * size;
	walk->pairs.size -= 2 * size;
	walk->pairs.key = heap_reference(walk, place);
	walk->pairs.value = heap_reference(walk, place + size);
	if (heap_is_null(walk, walk->pairs.key))
		return 1;
	__u64 object = heap_identity(jvm, walk, walk->pairs.key);

	for (int i = 0; i < KEY_COUNT; i++) {
		if (object == walk->key_objects[i]) {
			walk->keys[i] = walk->pairs.key;
			walk->values[i] = walk->pairs.value;
			walk->found |= 1 << i;
			break;
		}
	}
	return 1;
}

/* Matches the keys by their objects too, and reads those that are not known from their fields. */
WALK_STEP int sdk_match_anew(struct request_offsets *offsets, struct request_walk *walk)
{
	if (!offsets || !walk)
		return 0;
	const struct jvm_offsets *jvm = &offsets->jvm;
	struct sdk_offsets *sdk = sdk_copy(offsets, walk);

	for (int i = 0; i < KEY_COUNT; i++) {
		walk->keys[i] =
			sdk_recall(walk, &sdk->keys[i].known)
				?: heap_static(jvm, walk, sdk->keys[i].root, sdk->keys[i].offset);
		walk->values[i] = 0;
	}
	walk->found = sdk->absent_keys;
	sdk_match_bits(jvm, walk);
	WALK_LOOP
	for (int i = 0; i < KEY_COUNT; i++) {
		walk->key_objects[i] = 0;
		if (walk->has_aliases && walk->keys[i] && !(walk->found & 1 << i))
			walk->key_objects[i] = heap_identity(jvm, walk, walk->keys[i]);
	}
	WALK_LOOP
	for (int pair = 0; pair < MAX_CONTEXT_KEYS; pair++) {
		if (!walk->has_aliases || !sdk_match_object(jvm, walk))
			break;
	}
	for (int i = 0; i < KEY_COUNT; i++)
		sdk_remember(walk, &sdk->keys[i].known, walk->keys[i]);
	return 0;
}

/* Fills in @walk->values from a @context. Returns false if it needs sdk_match_anew() for that. */
WALK_STEP int sdk_match_known(struct request_offsets *offsets, struct request_walk *walk,
			      __u64 context)
{
	if (!offsets || !walk)
		return 1;
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct sdk_offsets *sdk = sdk_copy(offsets, walk);
	__u64 place = heap_open(jvm, walk, context, sdk->context_class,
				FRESH + sdk->entries + jvm->references.oop_size);

	place = heap_open(jvm, walk, heap_reference(walk, place + sdk->entries), 0,
			  FRESH + jvm->names.array_data);
	__u64 length = walk_number(walk, place + jvm->names.array_length, sizeof(__u32));

	walk->values[KEY_SPAN] = 0;
	if (length > 2UL * MAX_CONTEXT_KEYS || length % 2)
		walk_fail(walk);
	if (walk->has_failed || !length)
		return 1;
	walk->pairs.address = walk->object + offsets->heap.first_element;
	walk->pairs.size = length * jvm->references.oop_size;
	walk->found = sdk->absent_keys;
	for (int i = 0; i < KEY_COUNT; i++) {
		walk->values[i] = 0;
		walk->keys[i] = sdk_recall(walk, &sdk->keys[i].known);
		if (!walk->keys[i] && sdk->keys[i].root)
			return 0;
	}
	sdk_match_bits(jvm, walk);
	return walk->found == ALL_KEYS || !walk->has_aliases;
}

/* Fills in @walk->span. */
WALK_STEP int sdk_open_span(struct request_offsets *offsets, struct request_walk *walk, __u64 span)
{
	if (!offsets || !walk)
		return 0;
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct sdk_offsets *sdk = sdk_copy(offsets, walk);
	__u64 place = heap_open(jvm, walk, span, 0, FRESH + OBJECT_HEADER_SIZE);
	__u64 object = walk->object, klass = heap_class(jvm, walk, place), index = 0;

	while (index < MAX_SPAN_CLASSES - 1 && offsets->spans[index].klass != klass)
		index++;
	WALK_OPAQUE(index);
	const struct span_offsets *fields = &offsets->spans[index % MAX_SPAN_CLASSES];

	if (!place || !klass || fields->klass != klass)
		return (int)walk_fail(walk);
	place = walk_load(walk, object, FRESH + fields->size);
	walk->span.parent_ids = heap_reference(walk, place + fields->parent_ids);
	walk->span.name = fields->name ? heap_reference(walk, place + fields->name) : 0;
	place = heap_open(jvm, walk, heap_reference(walk, place + fields->ids), sdk->ids_class,
			  FRESH + sdk->ids_size);
	walk->span.trace_id = heap_reference(walk, place + sdk->trace_id);
	walk->span.span_id = heap_reference(walk, place + sdk->span_id);
	return 0;
}

/* Fills in @walk->method and @walk->route, if the local root serves HTTP. */
WALK_STEP int sdk_open_route(struct request_offsets *offsets, struct request_walk *walk,
			     struct record_request *out)
{
	if (!offsets || !walk || !out)
		return 0;
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct sdk_offsets *sdk = sdk_copy(offsets, walk);
	__u64 place = heap_open(jvm, walk, walk->values[KEY_ROUTE], sdk->route_class,
				FRESH + sdk->route_size);
	__u64 owner = heap_reference(walk, place + sdk->route_span);

	walk->method = heap_reference(walk, place + sdk->method);
	walk->route = heap_reference(walk, place + sdk->route);
	out->route_may_change =
		walk_number(walk, place + sdk->route_source, sizeof(__u32)) < ROUTE_FROM_CONTROLLER;
	/* A context that is made from an outer request's keeps that one's route. */
	out->serves_http = !sdk->route_span || owner == walk->values[KEY_LOCAL_ROOT] ||
			   heap_is_same(jvm, walk, owner, walk->values[KEY_LOCAL_ROOT]);
	return 0;
}

/*
 * Opens the local root, and returns whether it is that of the current span. A span that begins
 * another trace leaves the old root in the context. Spans of one trace share the String of its id.
 */
WALK_INLINE int sdk_open_local_root(struct request_offsets *offsets, struct request_walk *walk)
{
	const struct jvm_offsets *jvm = &offsets->jvm;
	__u64 trace_id = walk->span.trace_id;

	if (walk->values[KEY_SPAN] == walk->values[KEY_LOCAL_ROOT])
		return 1;
	sdk_open_span(offsets, walk, walk->values[KEY_LOCAL_ROOT]);
	if (heap_is_same(jvm, walk, trace_id, walk->span.trace_id))
		return 1;
	sdk_open_span(offsets, walk, walk->values[KEY_SPAN]);
	return 0;
}

/* Whether the span that is open begins its trace, or its process's part of that. */
WALK_INLINE int sdk_is_root(struct request_offsets *offsets, struct request_walk *walk)
{
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct sdk_offsets *sdk = sdk_copy(offsets, walk);
	__u64 parent = heap_open(jvm, walk, walk->span.parent_ids, sdk->ids_class, sdk->ids_size);

	return walk_number(walk, parent + sdk->is_remote, 1) ||
	       !walk_number(walk, parent + sdk->is_valid, 1);
}

#define SDK_COPY_STRING(string, field)                                              \
	do {                                                                        \
		if (!heap_string(jvm, walk, string, WALK_TEXT(field)))              \
			walk_copy_long(walk, (field).bytes, sizeof((field).bytes)); \
	} while (0)

/* Reads the span that @walk->values has, or its local root. */
WALK_STEP int sdk_request(struct request_offsets *offsets, struct request_walk *walk,
			  struct record_request *out)
{
	if (!offsets || !walk || !out)
		return 0;
	const struct jvm_offsets *jvm = &offsets->jvm;

	out->state = REQUEST_FOUND;
	if (walk->values[KEY_ROUTE] && walk->values[KEY_LOCAL_ROOT])
		sdk_open_route(offsets, walk, out);
	sdk_open_span(offsets, walk, walk->values[KEY_SPAN]);
	out->is_local_root = walk->values[KEY_LOCAL_ROOT] && sdk_open_local_root(offsets, walk);
	out->serves_http &= out->is_local_root;
	SDK_COPY_STRING(walk->span.span_id, out->span);
	SDK_COPY_STRING(walk->span.trace_id, out->trace);
	out->has_route = out->serves_http && !heap_is_null(walk, walk->route);
	if (out->has_route)
		walk->span.name = walk->route;
	else if (walk->span.name && !out->is_local_root && !sdk_is_root(offsets, walk))
		walk->span.name = 0;
	out->name.text.size = out->method.text.size = 0;
	if (!heap_is_null(walk, walk->span.name))
		SDK_COPY_STRING(walk->span.name, out->name);
	if (out->serves_http && !heap_is_null(walk, walk->method))
		SDK_COPY_STRING(walk->method, out->method);
	return 0;
}

/* The reference to the thread-locals of a Thread, which is given AS_ROOT or AS_ADDRESS. */
WALK_INLINE __u64 sdk_thread_locals(struct request_offsets *offsets, struct request_walk *walk,
				    __u64 thread, __u64 how)
{
	const struct jvm_offsets *jvm = &offsets->jvm;
	__u64 field = offsets->heap.thread_locals;

	/* A thread that is attaching or ending has no object. */
	if (heap_is_null(walk, thread))
		return 0;
	thread = heap_open(jvm, walk, thread, 0, how + field + jvm->references.oop_size);
	return heap_reference(walk, thread + field);
}

/* Reads the request of a @context, which is of the copy @walk->copy of the SDK. */
WALK_INLINE void sdk_walk_context(struct request_offsets *offsets, struct request_walk *walk,
				  __u64 context, struct record_request *out)
{
	if (!heap_is_null(walk, context)) {
		out->context = (struct record_context){ context, walk->stamp, walk->copy };
		if (!sdk_match_known(offsets, walk, context))
			sdk_match_anew(offsets, walk);
		if (walk->values[KEY_SPAN])
			sdk_request(offsets, walk, out);
	}
	if (walk->has_failed)
		out->state = REQUEST_UNKNOWN;
}

/* Reads the request that a thread has in its @map of thread-locals. */
WALK_INLINE void sdk_walk(struct request_offsets *offsets, struct request_walk *walk, __u64 map,
			  struct record_request *out)
{
	const struct jvm_offsets *jvm = &offsets->jvm;
	const struct heap_offsets *heap = &offsets->heap;
	__u64 context = 0;

	if (!heap_is_null(walk, map)) {
		map = heap_open(jvm, walk, map, 0,
				LASTING + heap->table + jvm->references.oop_size);
		walk->table.reference = heap_reference(walk, map + heap->table);
		WALK_LOOP
		for (__u32 copy = 0; copy < MAX_SDK_COPIES && copy < heap->copy_count &&
				     heap_is_null(walk, context);
		     copy++) {
			walk->copy = copy;
			context = sdk_context(offsets, walk, walk->table.reference);
		}
	}
	sdk_walk_context(offsets, walk, context, out);
}
