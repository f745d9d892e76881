#include "record/thread_state.h"

#include "base/clock.h"
#include "hotspot/threads.h"

/* A rename reaches the kernel's name only if a thread renames itself, and only its first bytes. */
#define NAME_LIFETIME_NS (50 * NS_PER_MS)
/* A collector may move the marked object, and leave its old copy as it was. */
#define MARK_LIFETIME_NS (500 * NS_PER_MS)

void thread_state_free(void *pointer)
{
	struct thread_state *state = pointer;

	stack_builder_free(&state->path);
	vec_free(&state->last_wait.frames);
	free(state->name);
	free(state);
}

void thread_state_move_wait(struct thread_state *state, struct frames *into,
			    const struct frames *from)
{
	struct last_wait *wait = &state->last_wait;

	vec_for_each(frame, &wait->frames)
		*frame = frames_import(into, from, *frame);
	if (wait->lock)
		wait->lock = frames_import(into, from, wait->lock);
}

static bool is_java_thread(const struct jvm *jvm, struct java_thread_types *types, uint64_t thread,
			   uint64_t thread_pointer)
{
	uint64_t vtable = thread ? jvm_pointer(jvm, thread, 0) : 0;

	for (size_t i = 0; i < types->count; i++) {
		if (types->vtables[i] == vtable)
			return threads_is_alive(jvm, thread, thread_pointer);
	}
	if (!threads_is_java_thread(jvm, thread, thread_pointer))
		return false;
	if (vtable && types->count < ARRAY_SIZE(types->vtables))
		types->vtables[types->count++] = vtable;
	return true;
}

static bool name_may_be_stale(struct thread_state *state, const struct jvm *jvm, uint64_t now)
{
	if (now - state->name_checked < NAME_LIFETIME_NS)
		return false;
	state->name_checked = now;
	return now - state->name_read >= MARK_LIFETIME_NS ||
	       !threads_name_is_as_marked(jvm, state->name_mark);
}

bool thread_state_follow_name(struct thread_state *state, const struct jvm *jvm,
			      struct java_thread_types *types, const struct sample *sample)
{
	bool renamed = !state->name || strncmp(state->comm, sample->comm, sizeof(state->comm)) != 0;
	bool moved = state->java_thread != sample->jvm.thread && sample->jvm.thread;
	char name[THREAD_NAME_SIZE];

	if (jvm && jvm->learnt && (moved || (renamed && !state->is_java_thread))) {
		state->java_thread = sample->jvm.thread;
		state->is_java_thread =
			is_java_thread(jvm, types, state->java_thread, sample->thread_pointer);
	}
	if (!renamed &&
	    (!state->is_java_thread || (!moved && !name_may_be_stale(state, jvm, sample->time))))
		return false;
	memcpy(state->comm, sample->comm, sizeof(state->comm));
	state->name_read = state->name_checked = sample->time;
	if (state->is_java_thread)
		state->name_mark = threads_mark_name(jvm, state->java_thread);
	if (!state->is_java_thread ||
	    !threads_is_alive(jvm, state->java_thread, sample->thread_pointer) ||
	    !threads_read_name(jvm, state->java_thread, sample->comm, name, sizeof(name))) {
		state->name_mark = (struct name_mark){ 0 };
		if (!renamed)
			return false;
		memcpy(name, sample->comm, sizeof(sample->comm));
	}
	if (state->name && strcmp(state->name, name) == 0)
		return false;
	free(state->name);
	state->name = xstrdup(name);
	return true;
}

stack_id thread_state_intern_stack(struct thread_state *state, struct profile *profile,
				   const frame_id *frames, size_t count)
{
	while (count--)
		stack_builder_push(&state->path, profile, frames[count]);
	return stack_builder_end(&state->path);
}
