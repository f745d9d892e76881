/* Mirrors HotSpot's runtime/objectMonitor.hpp and oops/markWord.hpp. */
#include "hotspot/locks.h"

#include "base/text.h"
#include "hotspot/objects.h"

#define MARK_HAS_MONITOR 2
#define QUEUED "java.util.concurrent.locks.AbstractQueued"

void locks_fill_offsets(struct jvm *jvm)
{
	const struct layout *layout = &jvm->layout;
	const struct object_layout *objects = &jvm->objects;

	jvm->offsets.references = (struct jvm_references){
		.oop_base = objects->oop_base,
		.bad_colors = objects->bad_colors,
		.oop_size = objects->oop_size,
		.oop_shift = objects->oop_shift,
		.shifted_by_color = objects->shifted_by_color,
		.forwards_in_marks = objects->forwards_in_marks,
	};
	if (!layout_has(layout->thread_pending_monitor) || !layout_has(layout->monitor_object) ||
	    !objects->thread_park_blocker)
		return;
	jvm->offsets.locks = (struct jvm_lock_offsets){
		.class_base = objects->class_base,
		.class_offset = objects->class_field,
		.class_size = objects->class_size,
		.class_drop = objects->class_drop,
		.class_shift = objects->class_shift,
		.pending_monitor = layout->thread_pending_monitor,
		.thread_object = layout_has(layout->thread_virtual) ? layout->thread_virtual
								    : layout->thread_object,
		.monitor_object = layout->monitor_object,
		.uses_handles = layout_has(layout->oop_handle),
		.park_blocker = objects->thread_park_blocker,
	};
}

void locks_read(const struct jvm *jvm, uint64_t thread, struct record_detail *out)
{
	struct jvm_reader *reader = JVM_READER(jvm);
	uint64_t monitor = jvm_optional_word(reader, thread, jvm->layout.thread_pending_monitor);
	bool is_stale = false;

	if (!jvm->offsets.locks.pending_monitor)
		return;
	if (monitor) {
		out->lock = LOCK_MONITOR;
		out->klass = locks_class_of_monitor(reader, monitor);
		return;
	}
	uint64_t object =
		objects_follow_handle(reader, thread + jvm->offsets.locks.thread_object, &is_stale);
	uint64_t blocker =
		objects_follow_field(reader, object, jvm->objects.thread_park_blocker, &is_stale);

	/* Where the blocker is not sure, the stack tells. */
	out->lock = blocker || is_stale ? LOCK_PARKED : LOCK_NONE;
	out->klass = is_stale ? 0 : objects_class(reader, blocker);
}

uint64_t locks_class_of_monitor(struct jvm_reader *reader, uint64_t monitor)
{
	bool is_stale = false;
	uint64_t object = objects_follow_handle(
		reader, monitor + reader->jvm->layout.monitor_object, &is_stale);

	/* A monitor's own object points back to it. */
	if (is_stale && jvm_word(reader, object, 0) != (monitor | MARK_HAS_MONITOR))
		return 0;
	return objects_class(reader, object);
}

bool locks_is_lock_class(const char *name)
{
	return text_starts_with(name, "java.util.concurrent.locks.Reentrant") ||
	       text_starts_with(name, "java.util.concurrent.locks.StampedLock") ||
	       text_starts_with(name, "java.util.concurrent.Semaphore");
}

bool locks_is_synchronizer_class(const char *name)
{
	return strcmp(name, QUEUED "Synchronizer") == 0 ||
	       strcmp(name, QUEUED "LongSynchronizer") == 0;
}

bool locks_is_condition_class(const char *name)
{
	return text_starts_with(name, QUEUED) &&
	       text_ends_with(name, "Synchronizer$ConditionObject");
}
