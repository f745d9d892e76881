#include "record/tracked_process.h"

void tracked_hold(struct tracked_process *tracked)
{
	tracked->references++;
}

void tracked_release(struct tracked_process *tracked)
{
	if (--tracked->references)
		return;
	image_free(tracked->image);
	vec_free(&tracked->labels);
	table_clear(&tracked->threads, thread_state_free);
	request_names_clear(&tracked->request_names);
	followed_clear(&tracked->followed);
	free(tracked);
}

static uint64_t thread_key(uint32_t tid)
{
	return tid | 1ULL << 32;
}

struct thread_state *tracked_find_thread(const struct tracked_process *tracked, uint32_t tid)
{
	return table_get(&tracked->threads, thread_key(tid));
}

struct thread_state *tracked_thread_of(struct tracked_process *tracked, const struct sample *sample)
{
	struct thread_state *thread = tracked_find_thread(tracked, sample->tid);

	if (!thread) {
		thread = xnew(struct thread_state);
		thread->tid = sample->tid;
		table_insert(&tracked->threads, thread_key(sample->tid))->pointer = thread;
	}
	if (sample->virtual_thread.id)
		followed_note_run(&tracked->followed, sample->virtual_thread.id, sample->time);
	thread->thread_pointer = sample->thread_pointer;
	thread->last_sampled = MAX(thread->last_sampled, sample->time);
	return thread;
}

void tracked_forget_threads(struct tracked_process *tracked, uint64_t time)
{
	VEC(struct thread_state *) idle = { 0 };

	table_for_each(slot, &tracked->threads) {
		if (((struct thread_state *)slot->pointer)->last_sampled < time)
			vec_push(&idle, slot->pointer);
	}
	vec_for_each(thread, &idle) {
		table_remove(&tracked->threads, thread_key((*thread)->tid));
		thread_state_free(*thread);
	}
	vec_free(&idle);
}

bool tracked_compact_frames(struct tracked_process *tracked)
{
	/* A waiting sample may hold the class of a lock, and mappings that intern in the old table.
	 */
	cleanup(frames_freep) struct frames *old =
		tracked->waiting_samples ? NULL : image_compact_frames(tracked->image);
	struct frames *frames = image_frames(tracked->image);

	if (!old)
		return false;
	vec_for_each(label, &tracked->labels) {
		label->key = frames_import_string(frames, old, label->key);
		label->value = frames_import_string(frames, old, label->value);
	}
	table_for_each(thread, &tracked->threads)
		thread_state_move_wait(thread->pointer, frames, old);
	return true;
}

struct observation tracked_observation(const struct tracked_process *tracked,
				       const struct thread_state *thread)
{
	struct observation observation = { .process = { .frames = image_frames(tracked->image),
							.labels = tracked->labels.items,
							.label_count = tracked->labels.count } };

	if (thread)
		observation.thread =
			(struct observed_thread){ .tid = thread->tid, .name = thread->name };
	return observation;
}
