/* Follows a JVM through its start: reads what there is to read so far, and checks it. */
#include <stdio.h>

#include "hotspot/checks.h"
#include "hotspot/continuation.h"
#include "hotspot/epoch.h"
#include "hotspot/flags.h"
#include "hotspot/locks.h"
#include "hotspot/method.h"
#include "hotspot/objects.h"
#include "hotspot/safepoints.h"
#include "hotspot/sweeper.h"
#include "hotspot/thread_name.h"
#include "hotspot/threads.h"
#include "hotspot/tlab.h"
#include "hotspot/zgc.h"
#include "target/memory_cache.h"

/* A read can fail or meet a half-made change by chance, but not this many times in a row. */
#define ATTEMPTS 3
#define CACHED_PAGES 256

static const struct check {
	enum jvm_part part;
	unsigned int builds_on;
	bool needs_start;
	bool may_cache; /* what it reads stays as it is */
	int (*run)(struct jvm_reader *reader, struct error *err);
} checks[] = {
	{ PART_CODE_CACHE, 0, false, true, check_code_cache },
	{ PART_INTERPRETER, PART_CODE_CACHE, true, true, check_interpreter },
	{ PART_METHODS, 0, true, true, check_methods },
	{ PART_COMPILED_CODE, PART_CODE_CACHE | PART_METHODS, true, true, check_compiled_code },
	{ PART_THREADS, 0, true, false, check_threads },
	{ PART_OBJECTS, PART_THREADS | PART_METHODS, true, false, check_objects },
};

/* The JVM starts a second thread only once the first has its Thread object. */
static bool has_started(struct jvm_reader *reader)
{
	uint64_t threads[2];

	return jvm_optional_field(reader, 0, reader->jvm->layout.thread_count, sizeof(int32_t)) >=
		       ARRAY_SIZE(threads) ||
	       threads_list(reader, threads, ARRAY_SIZE(threads)) == ARRAY_SIZE(threads);
}

static void read_facts(struct jvm *jvm, struct jvm_reader *reader)
{
	/* The main thread joins the list after the JVM's own classes and stubs are all made. */
	bool started = threads_find_slot(jvm, reader);

	jvm->call_stub_return = jvm_word(reader, 0, jvm->layout.call_stub_return);
	if (!memory_read_string(&reader->memory,
				jvm_optional_word(reader, 0, jvm->layout.vm_release), jvm->release,
				sizeof(jvm->release)))
		strcpy(jvm->release, "of unknown version");
	epoch_find_counters(jvm, reader);
	if (!started)
		return;
	method_find_number_coding(jvm, reader);
	objects_read_layout(jvm, reader);
	locks_fill_offsets(jvm);
	tlab_fill_offsets(jvm, reader);
	thread_name_fill_offsets(jvm, reader);
	continuation_read_layout(jvm, reader);
	zgc_fill_offsets(jvm, reader);
	safepoints_fill_offsets(jvm, reader);
	jvm->learnt = true;
}

static void run_checks(struct jvm *jvm, bool started)
{
	/* A part that fails here must not make the readers of a later check refuse. */
	const struct jvm trusting = *jvm;
	struct memory *cache = memory_cache_new(jvm->memory, 4 * KIB, CACHED_PAGES);
	struct jvm_reader *cached = JVM_READER_THROUGH(&trusting, cache);
	struct error err;

	cached->max_bytes = MAX_LEARNING_BYTES;
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		if (jvm->passed & check->part || (check->needs_start && !started))
			continue;
		if (jvm->failed & check->builds_on) {
			jvm->failed |= check->part;
			continue;
		}
		int rc = check->run(check->may_cache ? cached : JVM_READER(&trusting), &err);

		if (rc == -ENOTSUP && !jvm->failed)
			snprintf(jvm->failure, sizeof(jvm->failure), "%.100s", err.message);
		jvm->failed |= rc == -ENOTSUP ? check->part : 0;
		jvm->passed |= rc == 0 ? check->part : 0;
	}
	memory_free(cache);
}

/* jprof's own code stops reading a part that has failed. BPF must have its offsets taken away. */
static void fall_back(struct jvm *jvm)
{
	static const char *const name = "PreserveFramePointer";
	uint64_t flag;

	if (jvm->failed & PART_THREADS)
		jvm->offsets.thread_slot = 0;
	if (jvm->failed & PART_OBJECTS) {
		jvm->objects = (struct object_layout){ 0 };
		jvm->offsets.locks = (struct jvm_lock_offsets){ 0 };
		jvm->offsets.names = (struct jvm_name_offsets){ 0 };
		jvm->offsets.chunks = (struct jvm_chunk_offsets){ 0 };
		jvm->offsets.virtual_threads = (struct jvm_virtual_offsets){ 0 };
	}
	if (jvm->failed & PART_COMPILED_CODE) {
		flags_find(jvm->memory, &jvm->layout, &name, 1, &flag);
		jvm->needs_perf_map = flag_is_on(jvm->memory, flag);
	}
}

static void attempt(struct jvm *jvm)
{
	struct jvm_reader *reader = JVM_READER(jvm);
	bool from_scratch = !jvm->learnt || jvm->failed || jvm->has_gaps;

	jvm->failed = 0;
	jvm->needs_perf_map = false;
	bool started = has_started(JVM_READER(jvm));

	if (from_scratch) {
		reader->max_bytes = MAX_LEARNING_BYTES;
		read_facts(jvm, reader);
		jvm->has_gaps = reader->failed;
		jvm->passed = 0;
	}
	run_checks(jvm, started);
	if (jvm->learnt && !jvm->failed) {
		sweeper_find_counter(jvm, JVM_READER(jvm));
		safepoints_find_counter(jvm);
	}
	fall_back(jvm);
}

void jvm_learn(struct jvm *jvm)
{
	struct jvm draft = *jvm;

	for (int i = 0; i < ATTEMPTS; i++) {
		attempt(&draft);
		if (!(draft.failed & ~jvm->failed) && draft.has_gaps <= jvm->has_gaps)
			break;
	}
	/* Reads of a process that has ended all fail, which says nothing of its layout. */
	if ((!draft.failed && !draft.has_gaps) || layout_jvm_has_started(jvm->memory, &jvm->layout))
		*jvm = draft;
}

void jvm_describe_failure(const struct jvm *jvm, struct error *out)
{
	const char *left = "its stacks are walked, but thread names, locks and virtual threads' "
			   "frozen frames are not read";

	if (jvm->failed & (PART_CODE_CACHE | PART_INTERPRETER | PART_METHODS))
		left = "Java frames are left out";
	else if (jvm->failed & PART_COMPILED_CODE)
		left = "stacks end at their first compiled frame";
	error_set(out, -ENOTSUP, "%s, so %s%s", jvm->failure, left,
		  jvm->failed & PART_COMPILED_CODE
			  ? " unless it has -XX:+PreserveFramePointer and a perf map"
			  : "");
}
