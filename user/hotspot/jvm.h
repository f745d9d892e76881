/* One HotSpot JVM, seen from outside. What is here does not change once it is proved. */
#pragma once

#include "arch/arch.h"
#include "base/reader.h"
#include "hotspot/traits.h"
#include "jprof_record.h"

#define JVM_MAX_CODE_HEAPS 4

struct code_heap {
	uint64_t address; /* of the CodeHeap */
	uint64_t begin, end; /* reserved */
	uint64_t segment_map;
	unsigned int segment_shift;
};

bool code_heap_is_sane(const struct code_heap *heap);

/* How the Java heap is laid out, for the few objects that we read. Offsets of 0 are unknown. */
struct object_layout {
	uint64_t heap; /* the CollectedHeap; 0 until it has been read */
	uint64_t oop_base;
	uint32_t oop_size, oop_shift;
	bool shifted_by_color; /* generational ZGC */
	bool forwards_in_marks; /* Shenandoah */
	uint64_t bad_colors; /* ZGC: the address of the mask of references that are out of date */
	uint64_t forwarding[2]; /* ZGC: each generation's map of the pages that it has emptied */
	uint32_t forwarding_size; /* of each page's record, before its entries */
	uint32_t array_length, array_data; /* of a byte[] or a char[] */
	uint32_t string_value, string_coder;
	uint32_t thread_name, thread_park_blocker;
	/* A Klass* is base + (the @class_size bytes at @class_field >> @class_drop << shift). */
	uint64_t class_base;
	uint32_t class_field, class_size, class_drop, class_shift;
};

/* What is checked apart. Each is a bit. */
enum jvm_part {
	PART_CODE_CACHE = 1,
	PART_INTERPRETER = 2,
	PART_METHODS = 4,
	PART_COMPILED_CODE = 8,
	PART_THREADS = 16,
	PART_OBJECTS = 32,
	ALL_PARTS = 63,
};

struct jvm {
	const struct arch *arch;
	struct memory *memory;
	struct jvm_symbols symbols;
	struct layout layout;
	struct jvm_traits traits;
	char release[64]; /* "21.0.10+7" */
	struct code_heap heaps[JVM_MAX_CODE_HEAPS];
	size_t heap_count;
	uint64_t call_stub_return;
	uint64_t redefined_flag; /* the address of what is not 0 once a class is redefined */

	bool halted; /* nothing in it runs: it is in a core file, or a debugger holds it */

	/* Filled in by jvm_learn(). */
	bool learnt;
	bool has_gaps; /* a read failed, so something below may be missing */
	unsigned int passed, failed; /* parts; one that has failed its check is not read */
	char failure[128]; /* of the first that failed */
	bool needs_perf_map; /* compiled code has failed, but keeps a frame pointer to step by */
	struct object_layout objects;
	uint64_t return_barrier; /* where the lowest thawed frame of a virtual thread returns to */
	struct jvm_offsets offsets; /* for BPF */

	/* Borrowed from whoever keeps it up to date. NULL until an SDK has been found. */
	struct request_offsets *requests;
};

/*
 * Borrows @memory and the context of @symbols. Fails with -EAGAIN until the JVM has made its
 * interpreter, with -EIO if a read fails, and with -ENOTSUP if its layout is one that we cannot
 * read.
 */
int jvm_open(const struct arch *arch, struct memory *memory, const struct jvm_symbols *symbols,
	     struct jvm **out, struct error *err);
/* The same, with a layout that has been read already. */
int jvm_open_layout(const struct arch *arch, struct memory *memory,
		    const struct jvm_symbols *symbols, const struct layout *layout,
		    struct jvm **out, struct error *err);
void jvm_free(struct jvm *jvm); /* accepts NULL */
DEFINE_CLEANUP(struct jvm *, jvm_free)

/*
 * Finds what exists only once the JVM has loaded its first classes and threads, and checks what it
 * can. Call it until jvm_is_proved(); each call may change @jvm->offsets and @jvm->failed.
 */
void jvm_learn(struct jvm *jvm);

static inline bool jvm_is_proved(const struct jvm *jvm)
{
	return jvm->passed == ALL_PARTS && !jvm->has_gaps;
}

/* For a JVM that has failed a check: what is amiss, and what follows from it. */
void jvm_describe_failure(const struct jvm *jvm, struct error *out);

static inline const struct code_heap *jvm_code_heap(const struct jvm *jvm, uint64_t address)
{
	for (size_t i = 0; i < jvm->heap_count; i++) {
		if (address >= jvm->heaps[i].begin && address < jvm->heaps[i].end)
			return &jvm->heaps[i];
	}
	return NULL;
}

static inline uint64_t jvm_symbol(const struct jvm *jvm, const char *name)
{
	return jvm->symbols.find(jvm->symbols.context, name);
}

/* Reads a number in HotSpot's variable-length encoding, UNSIGNED5. */
uint32_t jvm_read_number(const struct jvm *jvm, struct reader *reader);
