/* Mirrors HotSpot's runtime/safepoint.cpp and prims/jniFastGetField.hpp. */
#include "hotspot/safepoints.h"

#include "hotspot/blob.h"

/* The JVM makes JNI's fast getters early, among its first stubs. */
#define MAX_BLOCKS 2048
#define GETTER_NAME "jni_fast_GetIntField"
#define GETTER_START 32

uint64_t tick_origin_of(struct jvm_reader *reader)
{
	uint64_t origin = jvm_symbol(reader->jvm, "_ZL18initial_time_count");

	return origin ? jvm_word(reader, origin, 0) : 0;
}

struct getter_search {
	struct jvm_reader *reader;
	uint64_t code;
};

static bool is_another_blob(void *context, const struct blob *blob)
{
	struct getter_search *search = context;
	char name[sizeof(GETTER_NAME) + 1];

	if (!blob->is_nmethod && blob_read_name(search->reader, blob, name, sizeof(name)) &&
	    strcmp(name, GETTER_NAME) == 0)
		search->code = blob->code.begin;
	return !search->code;
}

/* A fast getter begins by loading SafepointSynchronize::_safepoint_counter. */
static uint64_t find_counter_in_code(const struct jvm *jvm)
{
	struct getter_search search = { JVM_READER(jvm), 0 };
	uint8_t code[GETTER_START];

	search.reader->max_bytes = MAX_LEARNING_BYTES;
	blob_for_each(search.reader, MAX_BLOCKS, is_another_blob, &search);
	if (!search.code || !memory_read(jvm->memory, search.code, code, sizeof(code)))
		return 0;
	return jvm->arch->loaded_global(code, sizeof(code), search.code);
}

void safepoints_fill_offsets(struct jvm *jvm, struct jvm_reader *reader)
{
	struct jvm_safepoint_offsets *offsets = &jvm->offsets.safepoints;
	bool is_old = has_old_safepoints(jvm);

	*offsets = (struct jvm_safepoint_offsets){ 0 };
	if (!layout_has(jvm->layout.thread_state))
		return;
	offsets->thread_state = jvm->layout.thread_state;
	offsets->waiting = jvm_symbol(jvm, "_ZN20SafepointSynchronize6_stateE");
	if (!offsets->waiting)
		return;
	offsets->awaited_states = THREAD_STATES_IN_JAVA | THREAD_STATES_IN_VM;
	if (!is_old) {
		offsets->began =
			jvm_symbol(jvm, "_ZN16SafepointTracing29_last_safepoint_begin_time_nsE");
		return;
	}
	offsets->began_origin = tick_origin_of(reader);
	if (offsets->began_origin)
		offsets->began = jvm_symbol(jvm, "_ZN14RuntimeService16_safepoint_timerE");
}

/*
 * From JDK 13 the counter is odd from the start of the wait to the safepoint's end. No thread is in
 * Java once the wait is over, but one may pass through the VM.
 */
void safepoints_find_counter(struct jvm *jvm)
{
	struct jvm_safepoint_offsets *offsets = &jvm->offsets.safepoints;

	if (offsets->waiting || !offsets->thread_state || has_old_safepoints(jvm))
		return;
	offsets->waiting = find_counter_in_code(jvm);
	offsets->awaited_states = THREAD_STATES_IN_JAVA;
}
