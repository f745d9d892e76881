#include "record/events/source.h"

#include "profile/view.h"

struct observation observation_of(const struct queued_sample *queued, struct thread_state *thread)
{
	struct observation observation = tracked_observation(queued->tracked, thread);

	mounted_thread_observe(&thread->mounted, &observation.thread);
	observation.time = queued->sample.time;
	observation.stack = queued->stack.observed;
	observation.request =
		thread_state_request(thread, &queued->tracked->request_names, &queued->sample);
	observation.delays_safepoint = queued->sample.jvm.awaited_state != 0;
	return observation;
}

void observe(struct recording *recording, const struct observation *observation, uint32_t pid,
	     enum walk_end end)
{
	recording->sink->add(recording->sink, observation);
	tally_samples(&recording->tally, pid, end, observation->count);
	tally_request(&recording->tally, &observation->request, observation->count);
	if (observation->stack.is_approximate)
		recording->tally.stats.approximate += observation->count;
	if (observation->stack.leaf_code != LEAF_NOT_COMPILED)
		recording->tally.stats.compiled += observation->count;
	if (observation->stack.leaf_code == LEAF_EXACT)
		recording->tally.stats.exact += observation->count;
}

void stack_cut_to_java(struct observed_stack *stack, const struct frames *frames)
{
	const struct frame_span user = stack->user;

	for (size_t i = 0; i < user.count; i++) {
		const struct frame frame = frames_get(frames, user.items[i]);

		/* Java frames may be missing there. */
		if (frame.kind == FRAME_INCOMPLETE)
			return;
		if (frame_stands_for_java(&frame)) {
			stack->kernel.count = 0;
			stack->user = (struct frame_span){ user.items + i, user.count - i };
			stack->leaf_pc = i ? 0 : stack->leaf_pc;
			return;
		}
	}
}

uint64_t observe_unattributed(struct recording *recording, const struct unattributed *missing)
{
	const struct profile *profile = aggregate_profile(recording->aggregate);
	uint64_t period = profile_event(profile, missing->event)->period;
	uint64_t count = period ? missing->weight / period : 0;
	const frame_id stack[] = { frames_intern_named(missing->process.frames, missing->cause),
				   frames_intern_named(missing->process.frames,
						       UNATTRIBUTED_FRAME) };
	const struct observation observation = {
		.event = missing->event,
		.time = recording->window_start,
		.duration = missing->until - MIN(missing->until, recording->window_start),
		.count = count,
		.weight = period ? count * period : missing->weight,
		.is_unattributed = true,
		.process = missing->process,
		.thread = missing->thread,
		.stack = { .user = { stack, ARRAY_SIZE(stack) },
			   .class_frame = missing->class_frame },
	};

	/* It has no time of its own, by which to tell whether JMH measured it. */
	if (recording->jmh_gate)
		return 0;
	if (observation.weight)
		recording->sink->add(recording->sink, &observation);
	return observation.weight;
}
