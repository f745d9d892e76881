#include "record/class_frames.h"

#include "base/text.h"
#include "hotspot/locks.h"
#include "hotspot/names.h"
#include "hotspot/objects.h"

#define CLASS_NAME_SIZE 1024
#define MAX_CLASSES 65536
/* From Unsafe.park to the lock's own class, on any JDK. */
#define MAX_LOCK_DEPTH 8

void class_frames_clear(struct class_frames *classes)
{
	table_clear(&classes->by_address, NULL);
}

static frame_id class_frame(struct frames *frames, const char *name)
{
	return frames_intern(frames, &(struct frame){ .name = frames_intern_string(frames, name),
						      .kind = FRAME_CLASS });
}

frame_id class_frame_unknown(struct frames *frames)
{
	return class_frame(frames, "[unknown class]");
}

frame_id class_frames_find(struct class_frames *classes, const struct jvm *jvm,
			   struct frames *frames, const struct sample *sample)
{
	const uint64_t klass = sample->detail.klass;
	struct epoch sampled, now;
	char name[CLASS_NAME_SIZE];

	if (!jvm || !klass)
		return 0;
	sampled = epoch_of_sample(jvm, &sample->jvm, sample->time);
	if (!epoch_keeps_methods(jvm, &classes->epoch, &sampled) ||
	    !epoch_keeps_methods(jvm, &sampled, &classes->epoch) ||
	    classes->by_address.count >= MAX_CLASSES)
		class_frames_clear(classes);
	classes->epoch = sampled;

	const struct table_slot *known = table_find(&classes->by_address, klass);
	if (known)
		return known->value;
	if (!objects_class_name(jvm, klass, name, sizeof(name)) || !epoch_now(jvm, &now) ||
	    !epoch_keeps_methods(jvm, &sampled, &now))
		return 0;
	return table_insert(&classes->by_address, klass)->value = class_frame(frames, name);
}

frame_id class_frame_of_lock_in(struct frames *frames, const frame_id *stack, size_t count)
{
	char name[CLASS_NAME_SIZE];

	for (size_t i = 0; i < MIN(count, MAX_LOCK_DEPTH); i++) {
		string_id holder = frames_get(frames, stack[i]).class_name;

		if (!holder || !java_class_name(frames_string(frames, holder), name, sizeof(name)))
			continue;
		if (locks_is_condition_class(name))
			return 0;
		if (locks_is_lock_class(name))
			return class_frame(frames, name);
	}
	return 0;
}
