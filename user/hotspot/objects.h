/* Java objects in a heap that keeps moving: a caller that needs to be sure reads twice. */
#pragma once

#include "hotspot/reader.h"

/* Fills in jvm->objects. */
void objects_read_layout(struct jvm *jvm, struct jvm_reader *reader);

/* Finds the classes of the boot loader that have these names; 0 for one that is not loaded. */
void objects_find_boot_classes(struct jvm_reader *reader, const char *const *names, size_t count,
			       uint64_t *out);
/*
 * The same among those that were loaded after @known, which may be 0. Leaves the rest of @out
 * alone, and returns the latest class.
 */
uint64_t objects_find_newer_boot_classes(struct jvm_reader *reader, uint64_t known,
					 const char *const *names, size_t count, uint64_t *out);
/* The offset of a field that the class at @klass, or the JVM for it, declares; 0 if it has none of
 * that name. */
uint32_t objects_field_offset(struct jvm_reader *reader, uint64_t klass, const char *name);

/* These give 0 for null, and for a reference that cannot be read. */
uint64_t objects_read_reference(struct jvm_reader *reader, uint64_t object, uint32_t field);
/* The object that a field of the JVM's own refers to, directly or through an OopHandle. */
uint64_t objects_read_handle(struct jvm_reader *reader, uint64_t address);

/* The Klass* of @object; 0 if it cannot be read. */
uint64_t objects_class(struct jvm_reader *reader, uint64_t object);
/* As java_class_name() writes it. False if @klass does not look like a class. */
must_check bool objects_class_name(struct jvm_reader *reader, uint64_t klass, char *out,
				   size_t size);

/* @object, or its copy if its mark word holds a forwarding pointer. */
uint64_t objects_newest_copy(struct jvm_reader *reader, uint64_t object);
/* These give the newest copy, and set *@is_stale if ZGC may have moved the object since. */
uint64_t objects_follow_field(struct jvm_reader *reader, uint64_t object, uint32_t field,
			      bool *is_stale);
uint64_t objects_follow_handle(struct jvm_reader *reader, uint64_t address, bool *is_stale);
/* The object of the reference at @address, which is the JVM's own and so not compressed. */
uint64_t objects_follow_root(struct jvm_reader *reader, uint64_t address);
/* The same for a caller that checks what it finds. The first takes the bits that a field holds. */
uint64_t objects_follow(struct jvm_reader *reader, uint64_t reference);
uint64_t objects_field(struct jvm_reader *reader, uint64_t object, uint32_t field);
/* The object that holds the static fields of the class at @klass; 0 if that is 0. */
uint64_t objects_statics(struct jvm_reader *reader, uint64_t klass);

/* ZGC gives null a colour too. */
static inline bool objects_is_null(const struct jvm *jvm, uint64_t reference)
{
	return !(jvm->objects.shifted_by_color ? jvm->arch->zgc_address(reference) : reference);
}

/* A field that holds a number; 0 in null, and for a field that is absent. */
static inline uint64_t objects_number(struct jvm_reader *reader, uint64_t object, uint32_t field,
				      size_t size)
{
	return object && field ? jvm_field(reader, object, field, size) : 0;
}

/* Whether @object is of exactly the class at @klass. Either may be 0. */
static inline bool objects_is(struct jvm_reader *reader, uint64_t object, uint64_t klass)
{
	return klass && objects_class(reader, object) == klass;
}

/* The address of a byte that is set during a collector's pause; 0 if the JVM tells of none. */
uint64_t objects_collecting_flag(struct jvm_reader *reader);

struct heap_state {
	uint32_t collections;
	bool is_collecting;
};

struct heap_state objects_heap_state(struct jvm_reader *reader);

/* Whether no collector's pause can have moved an object between the two. */
static inline bool objects_kept_still(struct heap_state from, struct heap_state to)
{
	return from.collections == to.collections && !from.is_collecting && !to.is_collecting;
}
