/* Where a process keeps the request that each of its threads works for. 0 means absent, and
 * a size reaches as far as the fields that are read. */
#pragma once

#include "jprof_record.h"

#define MAX_SDK_COPIES 4 /* a power of two */
#define MAX_SPAN_CLASSES 8

/* The keys of a context whose values are read. */
enum context_key {
	KEY_SPAN,
	KEY_LOCAL_ROOT,
	KEY_ROUTE,
	KEY_COUNT,
};

/* A reference that the reader has found. It holds until the next collection. */
struct remembered {
	__u64 reference, check;
};

/* A static field that holds a reference. */
struct static_field {
	__u64 root; /* where the JVM refers to the object that holds its class's statics */
	__u64 offset;
	struct remembered known;
};

/* One copy of OpenTelemetry's classes. Each class loader may have its own. */
struct sdk_offsets {
	__u64 context_class, ids_class, route_class;
	struct static_field keys[KEY_COUNT];
	struct remembered storage; /* the ThreadLocal that holds the context */
	__u32 storage_hash;
	__u32 absent_keys; /* a bit for each whose class is not loaded */
	__u32 entries; /* in an ArrayBasedContext */
	__u32 trace_id, span_id, is_remote, is_valid, ids_size; /* in a SpanContext */
	__u32 method, route, route_source, route_span, route_size; /* in an HttpRouteState */
	__u32 unused;
};

/* A span that is not recorded has only its ids. */
struct span_offsets {
	__u64 klass;
	__u32 ids, parent_ids, name, size;
};

/* What all the copies in one JVM share. */
struct heap_offsets {
	__u64 entry_class; /* of a ThreadLocalMap */
	__u64 address; /* of the CollectedHeap, or its first field that is read */
	__u32 is_collecting, collections, full_collections, size; /* from there */
	__u32 thread_locals; /* in a Thread */
	__u32 table; /* in a ThreadLocalMap */
	__u32 referent, value, entry_size; /* in an entry */
	__u32 hash; /* in a ThreadLocal */
	__u32 first_element; /* in an array of references */
	__u32 copy_count;
};

/* Where the thread-local variable otel_thread_ctx_v1 is. */
struct thread_context_offsets {
	__s64 offset; /* from the thread pointer, or with @module from that module's block */
	__u32 is_published;
	__u32 module;
	__s32 vector; /* from the thread pointer to the address of the vector of blocks */
	__s32 vector_length, vector_entry; /* in that vector: its length, and the module's entry */
	__u16 method_key, route_key; /* one more than their index */
};

/* The value of the map of traced processes, whose key is the pid. */
struct request_offsets {
	struct jvm_offsets jvm; /* a copy, since BPF has no register for a second pointer */
	struct heap_offsets heap;
	struct sdk_offsets copies[MAX_SDK_COPIES];
	struct span_offsets spans[MAX_SPAN_CLASSES];
	struct thread_context_offsets published;
	/* Each reader's own: the count of full collections, as last seen outside a pause. */
	__u64 full_collections_ended;
};
