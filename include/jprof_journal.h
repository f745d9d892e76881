/*
 * The journal of a JVM's code cache, as the perf-map writer stores it (docs/code-map.md).
 * A header, then records. Numbers are little-endian, and times are the JVM's CLOCK_MONOTONIC in
 * nanoseconds. Events arrive late, so every time is an upper bound.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define JOURNAL_MAGIC "JPROFJNL"
#define JOURNAL_VERSION 1
#define JOURNAL_MAX_RECORD (8 * 1024 * 1024)
#define JOURNAL_ALIGNMENT 8

/* Both files are named after the pid that the JVM itself sees. */
#define MAP_FOLDER "/tmp"
#define JOURNAL_NAME "jprof-%d.journal"
#define PERF_MAP_NAME "perf-%d.map"

struct journal_header {
	char magic[8];
	uint32_t version;
	uint32_t pid;
	/* Pids repeat. A journal is that of the process whose memory holds @cookie there. */
	uint64_t cookie;
	uint64_t cookie_address;
};

enum journal_type {
	JOURNAL_LOAD = 1, /* a struct journal_code follows, with its tables */
	JOURNAL_UNLOAD = 2, /* a struct journal_unload follows */
};

struct journal_record {
	uint64_t checksum; /* XXH3 of the rest of the record */
	uint32_t length; /* of all of it; a multiple of JOURNAL_ALIGNMENT */
	uint32_t type; /* readers skip types that they do not know */
	uint64_t serial; /* counts from 1; a compaction copies records unchanged */
	uint64_t time;
};

enum journal_kind {
	JOURNAL_METHOD, /* compiled by the JIT; tier 0 is the wrapper of a native method */
	JOURNAL_STUB, /* has one method, with only a name */
};

#define JOURNAL_NONE (-1)

/* Followed by its PCs, scopes, methods and strings, in that order. */
struct journal_code {
	uint64_t begin;
	/* HotSpot's CodeBlob; 0 if unknown, and so is all from @compile_id to the lines. */
	uint64_t blob;
	uint32_t size;
	uint32_t kind;
	uint32_t pc_count, scope_count, method_count;
	uint32_t strings_size;

	int32_t compile_id;
	int32_t tier;
	int32_t frame_size; /* in words, with the return address */
	int32_t orig_pc_offset; /* from the frame's SP */
	/* Offsets from @begin, or JOURNAL_NONE. */
	int32_t frame_complete;
	int32_t verified_entry;
	int32_t osr_entry;
	int32_t stub_section;
	int32_t exception_handler;
	int32_t deopt_handler;
	int32_t deopt_mh_handler;
	uint32_t safepoint_count; /* if there are no more PCs than this, they tell only of calls */
	uint32_t entry_line; /* the method's first line, or 0 */
	uint32_t only_line; /* the same if it has no other, or 0 */
};

/* In order of offset. Describes the code that ends at @offset. */
struct journal_pc {
	uint32_t offset;
	uint32_t scope; /* the innermost; counts from 1 */
};

struct journal_scope {
	uint32_t caller; /* an earlier scope, counting from 1; 0: none */
	int32_t bci;
	uint16_t method; /* counts from 0, which is the compiled method itself */
	uint16_t line; /* 0: unknown */
};

enum journal_method_flag {
	JOURNAL_NATIVE = 1,
};

/* Offsets of terminated strings, in modified UTF-8. Offset 0 holds "". */
struct journal_method {
	uint32_t class_name; /* "java/util/HashMap" */
	uint32_t name;
	uint32_t signature;
	uint32_t file;
	uint32_t flags;
};

struct journal_unload {
	uint64_t begin;
	uint64_t load_serial;
};

/* Where the tables of one load record are. */
struct journal_tables {
	const struct journal_pc *pcs;
	const struct journal_scope *scopes;
	const struct journal_method *methods;
	const char *strings;
};

/* The counts in @code must be known to fit its record. */
static inline struct journal_tables journal_tables_of(const struct journal_code *code)
{
	struct journal_tables tables = { .pcs = (const void *)(code + 1) };

	tables.scopes = (const void *)(tables.pcs + code->pc_count);
	tables.methods = (const void *)(tables.scopes + code->scope_count);
	tables.strings = (const void *)(tables.methods + code->method_count);
	return tables;
}

static inline uint64_t journal_checksum(const struct journal_record *record)
{
	size_t skipped = sizeof(record->checksum);

	return XXH3_64bits((const char *)record + skipped, record->length - skipped);
}
