#include "record/thread_state.h"

#include <stdio.h>

#include "base/text.h"

void mounted_thread_set(struct mounted_thread *mounted, const struct sample *sample)
{
	mounted->id = MAX(sample->virtual_thread.id, 0);
	if (!mounted->id)
		return;
	mounted->name = mounted->name ?: xmalloc(THREAD_NAME_SIZE);
	thread_name_of_virtual(&sample->virtual_thread, mounted->name);
}

void mounted_thread_observe(const struct mounted_thread *mounted, struct observed_thread *thread)
{
	thread->virtual_id = mounted->id;
	if (mounted->id)
		thread->name = mounted->name;
}

struct last_wait last_wait_copy(const struct last_wait *wait)
{
	struct last_wait copy = *wait;

	memset(&copy.frames, 0, sizeof(copy.frames));
	vec_append(&copy.frames, wait->frames.items, wait->frames.count);
	copy.stack.kernel.items = copy.frames.items;
	copy.stack.user.items = copy.frames.items + (wait->stack.user.items - wait->frames.items);
	copy.mounted.name = wait->mounted.id ? xstrdup(wait->mounted.name) : NULL;
	return copy;
}

void last_wait_clear(struct last_wait *wait)
{
	vec_free(&wait->frames);
	free(wait->mounted.name);
}

void thread_state_free(void *pointer)
{
	struct thread_state *state = pointer;

	last_wait_clear(&state->last_wait);
	free(state->mounted.name);
	free(state->name);
	free(state);
}

void thread_state_move_wait(struct thread_state *state, struct frames *into,
			    const struct frames *from)
{
	struct last_wait *wait = &state->last_wait;

	for (size_t i = wait->stack.kernel.count; i < wait->frames.count; i++)
		wait->frames.items[i] = frames_import(into, from, wait->frames.items[i]);
	if (wait->stack.class_frame)
		wait->stack.class_frame = frames_import(into, from, wait->stack.class_frame);
}

/* For a thread of a JVM that has shown no Java name: it may be starting, or ending. */
static void name_by_kernel(const struct thread_state *state, const struct sample *sample,
			   char out[THREAD_NAME_SIZE])
{
	bool may_be_java = !sample->name.was_sought && sample->tid != sample->pid;

	thread_name_from_comm(
		sample->comm,
		may_be_java || state->java_thread || sample->flags & RECORD_NEW_THREAD, out);
}

static void set_name(struct thread_state *state, const char *name, bool is_from_java)
{
	state->is_named_by_java = is_from_java;
	if (state->name && strcmp(state->name, name) == 0)
		return;
	free(state->name);
	state->name = xstrdup(name);
	state->name_string = 0;
}

void thread_state_follow_name(struct thread_state *state, const struct jvm *jvm,
			      const struct sample *sample)
{
	bool same_comm = state->name && !strncmp(state->comm, sample->comm, sizeof(state->comm));
	const char *last = same_comm && state->is_named_by_java ? state->name : NULL;
	char name[THREAD_NAME_SIZE];

	mounted_thread_set(&state->mounted, sample);
	state->java_thread = sample->jvm.thread ?: state->java_thread;
	memcpy(state->comm, sample->comm, sizeof(state->comm));
	if (thread_name_text(&sample->name, sample->comm, last, name)) {
		set_name(state, name, true);
		if (sample->name.string && !sample->name.is_doubtful) {
			state->name_string = sample->name.string;
			state->name_checked = sample->time;
		}
		return;
	}
	if (last) {
		bool is_marked = text_ends_with(last, NAME_UNSURE_MARK);

		snprintf(name, sizeof(name), "%s%s", last, is_marked ? "" : NAME_UNSURE_MARK);
	} else if (jvm) {
		name_by_kernel(state, sample, name);
	} else {
		snprintf(name, sizeof(name), "%.*s", RECORD_COMM_SIZE - 1, sample->comm);
	}
	set_name(state, name, last != NULL);
}

bool thread_state_read_new_name(struct thread_state *state, const struct jvm *jvm,
				char out[THREAD_NAME_SIZE])
{
	struct record_name now;

	if (!jvm || !state->java_thread)
		return false;
	uint64_t string = thread_name_string(jvm, state->java_thread);

	if (string == state->name_string)
		return false;
	thread_name_read(jvm, state->java_thread, &now);
	if (!thread_name_text(&now, state->comm, state->name, out))
		return false;
	if (!state->name || strcmp(state->name, out) != 0)
		return true;
	state->is_named_by_java = true;
	state->name_string = string;
	return false;
}

void thread_state_rename(struct thread_state *state, const char *java_name)
{
	set_name(state, java_name, true);
}

struct observed_request thread_state_request(struct thread_state *state,
					     struct request_names *names,
					     const struct sample *sample)
{
	struct observed_request request = request_of(names, &sample->request);

	if (span_ids_exist(&request.ids))
		state->was_in_request = true;
	else if (!request.is_unknown)
		state->was_outside_requests = true;
	request.is_unlikely = sample->request.state == REQUEST_HIDDEN &&
			      state->was_outside_requests && !state->was_in_request;
	return request;
}
