/*
 * The types that a chunk declares. Their ids and the order of their fields differ between JDKs and
 * tools, so both are found by name.
 */
#pragma once

#include "base/reader.h"
#include "base/table.h"
#include "base/vec.h"

/* The fields that jprof reads, of whichever type. */
enum jfr_name {
	JFR_UNUSED,
	JFR_ALLOCATION_SIZE,
	JFR_CLASS, /* of an object, a lock, or a method; for a frame, its tier */
	JFR_COMMITTED_SIZE,
	JFR_DESCRIPTOR,
	JFR_DURATION,
	JFR_FRAMES,
	JFR_HEAP_SPACE,
	JFR_HEAP_USED,
	JFR_INFERRED_SAMPLES,
	JFR_JAVA_NAME,
	JFR_JAVA_THREAD_ID,
	JFR_JVM_NAME,
	JFR_LINE,
	JFR_LOST_SAMPLES,
	JFR_METHOD,
	JFR_NAME,
	JFR_OS_NAME,
	JFR_OS_THREAD_ID,
	JFR_PARENT_THREAD,
	JFR_SAMPLES,
	JFR_SAMPLING_PERIOD,
	JFR_STACK,
	JFR_START,
	JFR_STATE,
	JFR_TARGET,
	JFR_THREAD,
	JFR_TIME_SPAN,
	JFR_TLAB_SIZE,
	JFR_TRUNCATED,
	JFR_UNIT,
	JFR_VALUE,
	JFR_VIRTUAL,
	JFR_WEIGHT,
	JFR_NAME_COUNT,
};

enum jfr_shape {
	JFR_STRUCT,
	JFR_BYTE,
	JFR_VARINT,
	JFR_FLOAT,
	JFR_DOUBLE,
	JFR_STRING,
};

struct jfr_field {
	uint64_t type_id;
	struct jfr_type *type;
	enum jfr_name name;
	bool is_pooled; /* the field holds a key into its type's pool */
	bool is_array;
};

struct jfr_type {
	const char *name;
	enum jfr_shape shape;
	VEC(struct jfr_field) fields;
	size_t varint_count; /* that of its fields, if it is a struct of nothing else; otherwise 0
			      */
	struct table pool; /* from a key to the offset of its value; chunk.c fills it */
};

/* All zeroes is empty. */
struct jfr_metadata {
	VEC(char *) strings;
	struct table types; /* by id */
};

/* @reader stands after the size and the type of a metadata event. It fails if that is damaged. */
void jfr_metadata_read(struct jfr_metadata *metadata, struct reader *reader);
void jfr_metadata_clear(struct jfr_metadata *metadata);
