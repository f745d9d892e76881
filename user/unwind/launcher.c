#include "unwind/launcher.h"

#include "base/text.h"

/* A role is one of these, or the id of a launcher frame's hidden twin. */
#define ROLE_JAVA (1ULL << 32)
#define ROLE_APPLICATION (2ULL << 32)

static bool is_runtime_library(const char *path)
{
	static const char *const libraries[] = { "libjvm.so", "libjli.so",  "libc.so",
						 "libc-",     "libpthread", "ld-musl-" };
	const char *name = basename(path);

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		if (text_starts_with(name, libraries[i]))
			return true;
	}
	return false;
}

static uint64_t find_role(struct frames *frames, frame_id id)
{
	struct frame frame = frames_get(frames, id);

	if (frame.class_name)
		return ROLE_JAVA;
	if (frame.kind != FRAME_STUB &&
	    !(frame.binary &&
	      is_runtime_library(frames_string(frames, frames_binary(frames, frame.binary).path))))
		return ROLE_APPLICATION;
	frame.flags |= FRAME_HIDDEN;
	return frames_intern(frames, &frame);
}

static uint64_t role_of(struct launcher_frames *launcher, struct frames *frames, frame_id id)
{
	struct table_slot *slot = table_insert(&launcher->roles, id);

	if (!slot->value)
		slot->value = find_role(frames, id);
	return slot->value;
}

void launcher_frames_hide(struct launcher_frames *launcher, struct frames *frames,
			  struct walk *walk)
{
	frame_id *ids = walk->frames.items;
	size_t first = walk->frames.count;
	uint64_t role = ROLE_APPLICATION;

	while (first && (role = role_of(launcher, frames, ids[first - 1])) < ROLE_JAVA)
		first--;
	for (size_t i = first; role == ROLE_JAVA && i < walk->frames.count; i++)
		ids[i] = role_of(launcher, frames, ids[i]);
}

void launcher_frames_clear(struct launcher_frames *launcher)
{
	table_clear(&launcher->roles, NULL);
}
