#include "format/jfr/figures.h"

#include "format/jfr/times.h"
#include "profile/history.h"

void jfr_add_pause(struct profile *profile, struct jfr_chunk *chunk, const struct jfr_fields *event)
{
	uint64_t length = jfr_length(chunk, event->of[JFR_DURATION]);
	char name[JFR_TEXT_SIZE];
	const struct pause pause = {
		.offset_ns = jfr_offset(chunk, profile, event->of[JFR_START]),
		.duration_ns = length,
		.count = 1,
		.within_ns = length,
		.collector = frames_intern_string(profile_frames(profile),
						  jfr_text(chunk, event->of[JFR_NAME], name)),
	};

	history_add_pause(profile_need_history(profile), &pause);
}

static int64_t figure_of(struct jfr_chunk *chunk, struct jfr_value value)
{
	return value.field ? MAX((int64_t)jfr_number(chunk, value), FIGURE_UNKNOWN)
			   : FIGURE_UNKNOWN;
}

void jfr_add_heap(struct profile *profile, struct jfr_chunk *chunk, const struct jfr_fields *event)
{
	struct jvm_reading reading = { .offset_ns =
					       jfr_offset(chunk, profile, event->of[JFR_START]) };
	struct jfr_fields space;

	jfr_follow(chunk, event->of[JFR_HEAP_SPACE], &space);
	for (enum jvm_figure figure = 0; figure < JVM_FIGURE_COUNT; figure++)
		reading.figures[figure] = FIGURE_UNKNOWN;
	reading.figures[FIGURE_HEAP_USED] = figure_of(chunk, event->of[JFR_HEAP_USED]);
	reading.figures[FIGURE_HEAP_COMMITTED] = figure_of(chunk, space.of[JFR_COMMITTED_SIZE]);
	history_add_reading(profile_need_history(profile), &reading);
}
