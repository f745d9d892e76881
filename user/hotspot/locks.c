#include "hotspot/locks.h"

#include "base/text.h"
#include "hotspot/waits.h"

#define MARK_HAS_MONITOR 2

void locks_fill_probe(struct jvm *jvm)
{
	const struct layout *layout = &jvm->layout;
	const struct object_layout *objects = &jvm->objects;

	jvm->probe.references = (struct jvm_references){
		.oop_base = objects->oop_base,
		.bad_colors = objects->bad_colors,
		.oop_size = objects->oop_size,
		.oop_shift = objects->oop_shift,
		.shifted_by_color = objects->shifted_by_color,
	};
	if (!layout_has(layout->thread_pending_monitor) || !layout_has(layout->monitor_object) ||
	    !objects->thread_park_blocker)
		return;
	jvm->probe.locks = (struct jvm_lock_probe){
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
	struct wait wait = waits_read(jvm, thread);

	if (wait.kind == WAIT_PARK)
		out->lock = LOCK_PARKED;
	else if (wait.monitor && jvm_pointer(jvm, thread, jvm->layout.thread_pending_monitor))
		out->lock = LOCK_MONITOR;
	else
		return;
	/* ZGC leaves stale references for long. A monitor's own object points back to it. */
	if (!jvm->objects.bad_colors ||
	    (wait.monitor && jvm_pointer(jvm, wait.object, 0) == (wait.monitor | MARK_HAS_MONITOR)))
		out->klass = wait.klass;
}

bool locks_is_lock_class(const char *name)
{
	return text_starts_with(name, "java.util.concurrent.locks.Reentrant") ||
	       text_starts_with(name, "java.util.concurrent.locks.StampedLock") ||
	       text_starts_with(name, "java.util.concurrent.Semaphore");
}

bool locks_is_condition_class(const char *name)
{
	return text_ends_with(name, "Synchronizer$ConditionObject");
}
