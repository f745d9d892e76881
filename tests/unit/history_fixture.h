/* Plays made-up samples of `wall`, at 100 Hz, into a real aggregate. Times are in milliseconds. */
#pragma once

#include "unit.h"

#include "base/clock.h"
#include "profile/aggregate.h"
#include "profile/requests.h"
#include "profile/view.h"

#define START (1000 * NS_PER_SECOND)
#define PERIOD (10 * NS_PER_MS)
#define PID 42

struct scene {
	struct aggregate *aggregate;
	struct frames *frames;
	struct label pid;
};

struct act {
	const char *stack; /* folded */
	uint32_t time, duration;
	enum activity activity; /* 0: running */
	bool is_stretched;
	uint32_t tid;
	uint32_t trace, span; /* no trace: no request */
	bool is_current; /* the span is not known to be the local root */
	const char *endpoint;
	bool is_provisional;
};

static inline int scene_begin(void **state)
{
	struct scene *scene = *state = xnew(struct scene);

	scene->aggregate =
		aggregate_new(&(struct profile_event){ "wall", "nanoseconds", PERIOD, false }, 1);
	scene->frames = frames_new();
	scene->pid = number_label(scene->frames, LABEL_PID, PID);
	aggregate_start_timeline(scene->aggregate, START);
	return 0;
}

static inline int scene_end(void **state)
{
	struct scene *scene = *state;

	aggregate_free(scene->aggregate);
	frames_free(scene->frames);
	free(scene);
	return 0;
}

#define scene_test(name) cmocka_unit_test_setup_teardown(name, scene_begin, scene_end)

static inline struct span_ids ids_of(uint32_t trace, uint32_t span, bool is_current)
{
	struct span_ids ids = { .span = { 0xab }, .is_local_root = !is_current };

	for (int i = 0; i < 4; i++) {
		ids.trace[TRACE_ID_SIZE - 1 - i] = trace >> 8 * i;
		ids.span[SPAN_ID_SIZE - 1 - i] = span >> 8 * i;
	}
	return ids;
}

/* "a/B.c" is a Java method, and any other name a native function. */
static inline frame_id scene_frame(struct scene *scene, const char *name, size_t length)
{
	const char *dot = memrchr(name, '.', length), *method = dot ? dot + 1 : name;

	return frames_intern(
		scene->frames,
		&(struct frame){
			.class_name =
				dot ? frames_intern_bytes(scene->frames, name, dot - name) : 0,
			.name = frames_intern_bytes(scene->frames, method, name + length - method),
			.kind = dot ? FRAME_C2 : FRAME_NATIVE });
}

static inline void act(struct scene *scene, struct act act)
{
	struct sink *sink = aggregate_sink(scene->aggregate);
	frame_id frames[16], *leaf = frames + ARRAY_SIZE(frames);
	const struct observed_time seen = { START + act.time * NS_PER_MS,
					    act.duration * NS_PER_MS };
	uint64_t count = MAX(seen.duration / PERIOD, 1);

	for (const char *name = act.stack; *name; name += *name == ';') {
		*--leaf = scene_frame(scene, name, strcspn(name, ";"));
		name += strcspn(name, ";");
	}
	sink->add(sink,
		  &(struct observation){
			  .time = act.is_stretched ? seen.time + seen.duration - PERIOD : seen.time,
			  .duration = act.is_stretched ? PERIOD : seen.duration,
			  .seen = act.is_stretched ? seen : (struct observed_time){ 0 },
			  .count = count,
			  .weight = count * PERIOD,
			  .activity = act.activity ?: ACTIVITY_RUNNING,
			  .request = { ids_of(act.trace, act.span, act.is_current), act.endpoint,
				       act.is_provisional },
			  .process = { scene->frames, &scene->pid, 1 },
			  .thread = { .tid = act.tid ?: 1, .name = "worker" },
			  .stack.user = { leaf, frames + ARRAY_SIZE(frames) - leaf } });
}

static inline void pause_at(struct scene *scene, uint32_t time, uint32_t duration, const char *name)
{
	struct profile *profile = aggregate_profile(scene->aggregate);

	history_add_pause(profile_history(profile),
			  &(struct pause){ (int64_t)(time * NS_PER_MS), duration * NS_PER_MS, PID,
					   1, duration * NS_PER_MS,
					   .collector = frames_intern_string(
						   profile_frames(profile), name) });
}

/* The profile, which lasts @duration. The scene still owns it. */
static inline struct profile *curtain(struct scene *scene, uint32_t duration)
{
	struct profile *profile = aggregate_profile(scene->aggregate);

	aggregate_settle(scene->aggregate);
	profile_info(profile)->start_unix_ns = 1700000000 * NS_PER_SECOND;
	profile_info(profile)->duration_ns = duration * NS_PER_MS;
	return profile;
}
