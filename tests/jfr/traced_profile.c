/*
 * Writes to standard output a pprof file in which a platform thread and a virtual one each work for
 * the traces 1 and 2 in turn, and in between for none. A stack is named for its trace. Only half of
 * the samples outside a request are in the history.
 */
#include "base/clock.h"
#include "format/pprof/pprof.h"
#include "profile/history.h"

#define TURNS 300
#define SAMPLES_PER_TURN 4

static void add_sample(struct profile *profile, const char *id_key, int index)
{
	static const char *const names[] = { "idle", "first", "second" };
	struct frames *frames = profile_frames(profile);
	uint8_t trace = index / SAMPLES_PER_TURN % 3;
	const struct label labels[] = { text_label(frames, id_key, "43"),
					text_label(frames, LABEL_THREAD, id_key),
					text_label(frames, LABEL_ENDPOINT, "GET /orders/{id}") };
	const struct moment moment = {
		.offset_ns = index * (int64_t)NS_PER_MS,
		.count = 1,
		.weight = NS_PER_MS,
		.stack =
			profile_extend_stack(profile, 0, frames_intern_named(frames, names[trace])),
		.labels = profile_intern_labels(profile, labels, trace ? 3 : 2),
	};

	profile_add(profile, moment.stack, moment.labels, 0, moment.offset_ns, 1, moment.weight);
	if (trace || index % 2)
		history_add(
			profile_need_history(profile), moment,
			&(struct span_ids){ .trace = { [15] = trace }, .span = { 0xab, trace } });
}

int main(void)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	const struct output_request request = { profile, NULL, &(struct view_options){ 0 } };
	string_id collector = frames_intern_string(profile_frames(profile), "young");
	struct error err;

	*profile_info(profile) = (struct profile_info){ 1700000000 * NS_PER_SECOND,
							.duration_ns = 2 * NS_PER_SECOND };
	profile_add_event(profile,
			  &(struct profile_event){ "cpu", "nanoseconds", .period = NS_PER_MS });
	for (int i = 0; i < TURNS * SAMPLES_PER_TURN; i++) {
		add_sample(profile, LABEL_TID, i);
		add_sample(profile, LABEL_VTID, i);
	}
	for (uint32_t count = 1; count <= 2; count++)
		history_add_pause(profile_history(profile),
				  &(struct pause){ count * (int64_t)NS_PER_MS * 500, 7 * NS_PER_MS,
						   42, count, 7 * NS_PER_MS,
						   .collector = collector });
	return pprof_write(stdout, &request, &err) < 0;
}
