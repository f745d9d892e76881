#include "format/jfr/constants.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "format/jfr/dialect.h"
#include "profile/java_names.h"
#include "profile/view.h"

/* Its kind is that of a Java method's frame. */
static const struct tier_name {
	const char *text;
	enum frame_kind kind;
	enum frame_flag flags;
} tiers[] = {
	{ "Interpreted", FRAME_INTERPRETED, 0 },
	{ "C1 compiled", FRAME_C1, 0 },
	{ "JIT compiled", FRAME_C2, 0 },
	{ "Inlined", FRAME_INLINED, 0 },
	{ "Native", FRAME_JIT, FRAME_NATIVE_METHOD },
	{ JFR_UNKNOWN_TIER, FRAME_OTHER, 0 },
	{ NULL, FRAME_JIT, 0 },
};

static const struct tier_name *tier_of(struct jfr_constants *constants, struct jfr_value value)
{
	struct table_slot *slot =
		table_insert(&constants->tiers, jfr_number(constants->chunk, value));
	char text[JFR_TEXT_SIZE];

	if (!slot->value) {
		size_t i = 0;

		jfr_text(constants->chunk, value, text);
		while (tiers[i].text && strcmp(tiers[i].text, text) != 0)
			i++;
		slot->value = i + 1;
	}
	return &tiers[slot->value - 1];
}

static char *class_name(struct jfr_chunk *chunk, struct jfr_value class,
			char name[static JFR_TEXT_SIZE])
{
	struct jfr_fields fields;

	jfr_follow(chunk, class, &fields);
	jfr_text(chunk, fields.of[JFR_NAME], name);

	/* The JDK ends the name of a generated class in its hash: "A$$Lambda+0x7f00.123". */
	char *last = strrchr(name, '.') ?: strrchr(name, '/');

	if (last && last[1] && !last[1 + strspn(last + 1, "0123456789")])
		*last = '\0';
	return name;
}

/* The class of such a function is its library. */
static struct frame function_frame(struct frames *frames, const char *library, char *name,
				   bool is_kernel)
{
	struct frame frame = { .kind = is_kernel ? FRAME_KERNEL : FRAME_NATIVE };

	if (!is_kernel && !*library && name[0] == '[')
		return frame_parse(frames, name, strlen(name));
	if (is_kernel && text_ends_with(name, "_[k]"))
		name[strlen(name) - strlen("_[k]")] = '\0';
	if (strcmp(library, "libjvm.so") == 0)
		frame.kind = FRAME_JVM;
	frame.name = frames_intern_string(frames, name);
	return frame;
}

/* A Java method's frame has the kind FRAME_JIT, until its tier is known. */
static struct frame read_method(struct jfr_chunk *chunk, struct frames *frames,
				struct jfr_value method)
{
	char class[JFR_TEXT_SIZE], name[JFR_TEXT_SIZE], descriptor[JFR_TEXT_SIZE];
	struct jfr_fields fields;

	jfr_follow(chunk, method, &fields);
	class_name(chunk, fields.of[JFR_CLASS], class);
	jfr_text(chunk, fields.of[JFR_NAME], name);
	jfr_text(chunk, fields.of[JFR_DESCRIPTOR], descriptor);

	bool is_kernel = strcmp(descriptor, JFR_KERNEL_DESCRIPTOR) == 0;

	if (is_kernel || !*class || strcmp(descriptor, JFR_NATIVE_DESCRIPTOR) == 0)
		return function_frame(frames, class, name, is_kernel);

	if (text_ends_with(name, JFR_UNRESOLVED_SUFFIX))
		return frame_parse(frames, UNRESOLVED_FRAME, strlen(UNRESOLVED_FRAME));
	if (strcmp(descriptor, JFR_UNKNOWN_DESCRIPTOR) == 0)
		descriptor[0] = '\0';

	/* The JDK writes the package of a generated class with dots. */
	java_make_stable(class);
	for (char *dot = class; (dot = strchr(dot, '.'));)
		*dot = '/';

	struct frame frame = java_method_frame(frames, class, name, descriptor, "", false);

	frame.kind = FRAME_JIT;
	return frame;
}

static frame_id read_frame(struct jfr_constants *constants, struct jfr_cursor *cursor)
{
	struct jfr_chunk *chunk = constants->chunk;
	struct frames *frames = profile_frames(constants->profile);
	struct jfr_fields fields;

	jfr_read_fields(chunk, cursor, &fields);

	struct table_slot *slot =
		table_insert(&constants->methods, jfr_number(chunk, fields.of[JFR_METHOD]));

	if (!slot->value) {
		const struct frame method = read_method(chunk, frames, fields.of[JFR_METHOD]);

		slot->value = frames_intern(frames, &method);
	}

	struct frame frame = frames_get(frames, slot->value);
	int32_t line = (int32_t)jfr_number(chunk, fields.of[JFR_LINE]);

	frame.line = MAX(line, 0);

	const struct tier_name *tier = tier_of(constants, fields.of[JFR_CLASS]);
	/* Generated code that a perf map or a folded file names may have a tier, but no class. */
	bool has_tier =
		frame.kind == FRAME_JIT || (frame.kind == FRAME_NATIVE && tier->kind != FRAME_JIT);

	if (!has_tier)
		return frames_intern(frames, &frame);
	if (tier->kind != FRAME_C2 || constants->is_from_profiler)
		frame.kind = tier->kind;
	frame.flags |= tier->flags;
	return frames_intern(frames, &frame);
}

/* Most of a recording is stacks, which spell out the same few frames again and again. */
static frame_id next_frame(struct jfr_constants *constants, struct jfr_cursor *cursor)
{
	struct jfr_cursor item = *cursor;
	struct table_slot *slot =
		table_insert(&constants->known_frames, jfr_skip_item(constants->chunk, cursor));

	return slot->value ?: (slot->value = read_frame(constants, &item));
}

static frame_id gap_frame(struct frames *frames, const char *reason)
{
	return frames_intern(frames, &(struct frame){ .name = frames_intern_string(frames, reason),
						      .kind = FRAME_INCOMPLETE });
}

/* jprof's own recordings say where their gaps are, and why. */
static bool has_gap(const struct jfr_constants *constants)
{
	if (!constants->is_from_profiler)
		return false;
	vec_for_each(frame, &constants->frames) {
		if (frames_get(profile_frames(constants->profile), *frame).kind == FRAME_INCOMPLETE)
			return true;
	}
	return false;
}

static stack_id read_stack(struct jfr_constants *constants, struct jfr_value trace)
{
	struct jfr_chunk *chunk = constants->chunk;
	struct frames *frames = profile_frames(constants->profile);
	struct jfr_fields fields;
	struct jfr_cursor cursor;

	jfr_follow(chunk, trace, &fields);

	size_t count = jfr_items(chunk, fields.of[JFR_FRAMES], &cursor);
	/* The root of a stack that is cut, and the two leaves of an event, take a frame each. */
	size_t kept = MIN(count, PROFILE_MAX_DEPTH - 3);
	bool is_cut = jfr_number(chunk, fields.of[JFR_TRUNCATED]) || kept < count;

	constants->frames.count = 0;
	while (kept-- && !chunk->is_damaged)
		vec_push(&constants->frames, next_frame(constants, &cursor));
	if ((is_cut && !has_gap(constants)) || !count)
		vec_push(&constants->frames,
			 gap_frame(frames, is_cut ? JFR_CUT_REASON : "no stack recorded"));
	while (constants->frames.count)
		stack_builder_push(&constants->builder, constants->profile,
				   constants->frames.items[--constants->frames.count]);
	return stack_builder_end(&constants->builder);
}

stack_id jfr_stack_of(struct jfr_constants *constants, struct jfr_value trace)
{
	struct table_slot *slot =
		table_insert(&constants->stacks, jfr_number(constants->chunk, trace));

	return slot->value ?: (slot->value = read_stack(constants, trace));
}

frame_id jfr_class_frame(struct jfr_constants *constants, struct jfr_value class)
{
	struct frames *frames = profile_frames(constants->profile);
	struct table_slot *slot =
		table_insert(&constants->classes, jfr_number(constants->chunk, class));
	char internal[JFR_TEXT_SIZE], name[JFR_TEXT_SIZE];

	if (slot->value)
		return slot->value - 1;
	slot->value = 1;
	if (java_class_name(class_name(constants->chunk, class, internal), name, sizeof(name)))
		slot->value += frames_intern(
			frames, &(struct frame){ .name = frames_intern_string(frames, name),
						 .kind = FRAME_CLASS });
	return slot->value - 1;
}

static struct jfr_thread read_thread(struct jfr_constants *constants, struct jfr_value value)
{
	struct jfr_chunk *chunk = constants->chunk;
	struct frames *frames = profile_frames(constants->profile);
	char name[JFR_TEXT_SIZE], number[24] = "";
	struct jfr_fields fields;

	jfr_follow(chunk, value, &fields);

	bool is_virtual = jfr_number(chunk, fields.of[JFR_VIRTUAL]);
	uint64_t tid =
		jfr_number(chunk, fields.of[is_virtual ? JFR_JAVA_THREAD_ID : JFR_OS_THREAD_ID]);

	/* A label for each virtual thread could make millions. */
	if (is_virtual && !constants->is_from_profiler)
		return (struct jfr_thread){ .name = frames_intern_string(frames,
									 "virtual threads") };
	if (!*jfr_text(chunk, fields.of[JFR_JAVA_NAME], name))
		jfr_text(chunk, fields.of[JFR_OS_NAME], name);
	if (text_starts_with(name, JFR_UNNAMED_THREAD))
		name[0] = '\0';
	if (tid)
		snprintf(number, sizeof(number), "%" PRIu64, tid);
	return (struct jfr_thread){ frames_intern_string(frames, name),
				    frames_intern_string(frames, number), is_virtual };
}

struct jfr_thread jfr_thread_of(struct jfr_constants *constants, struct jfr_value thread)
{
	struct table_slot *slot =
		table_insert(&constants->threads, jfr_number(constants->chunk, thread));

	if (!slot->value) {
		vec_push(&constants->known_threads, read_thread(constants, thread));
		slot->value = constants->known_threads.count;
	}
	return constants->known_threads.items[slot->value - 1];
}

void jfr_constants_clear(struct jfr_constants *constants)
{
	table_clear(&constants->stacks, NULL);
	table_clear(&constants->methods, NULL);
	table_clear(&constants->tiers, NULL);
	table_clear(&constants->classes, NULL);
	table_clear(&constants->threads, NULL);
	table_clear(&constants->known_frames, NULL);
	vec_free(&constants->known_threads);
	vec_free(&constants->frames);
	stack_builder_free(&constants->builder);
}
