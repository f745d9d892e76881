#include "profile/sleep_reasons.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/vec.h"
#include "profile/roles.h"
#include "profile/view.h"

/* What a frame can be, besides an enum sleep_reason. */
#define APPLICATION_FRAME (SLEEP_COLLECTOR + 1)

/* Patterns are as for file names. A Java method is "java.lang.Thread.sleep". */
struct clue {
	enum sleep_reason reason;
	const char *pattern;
};

static const struct clue java_clues[] = {
	{ SLEEP_LOCK, "java.util.concurrent.locks.Reentrant*Lock.*[lL]ock*" },
	{ SLEEP_LOCK, "java.util.concurrent.locks.StampedLock.acquire*" },
	{ SLEEP_LOCK, "java.util.concurrent.Semaphore.*cquire*" },
	{ SLEEP_IO, "sun.nio.ch.*" },
	{ SLEEP_IO, "sun.nio.fs.*" },
	{ SLEEP_IO, "java.net.*Socket*" },
	{ SLEEP_IO, "java.net.Inet*Address*" },
	{ SLEEP_IO, "java.io.*File*" },
	{ SLEEP_IO, "jdk.internal.net.http.HttpClientImpl.send" },
	{ SLEEP_ON_PURPOSE, "*.misc.Unsafe.park" },
	{ SLEEP_ON_PURPOSE, "java.util.concurrent.locks.LockSupport.park*" },
	{ SLEEP_ON_PURPOSE, "java.lang.Object.wait*" },
	{ SLEEP_ON_PURPOSE, "java.lang.*Thread.sleep*" },
	{ 0 },
};

static const struct clue native_clues[] = {
	{ SLEEP_LOCK, "ObjectMonitor::[eE]nter*" },
	{ SLEEP_LOCK, "ObjectMonitor::[rR]eenter*" },
	{ SLEEP_LOCK, "*monitorenter*" },
	{ SLEEP_LOCK, "*complete_monitor_locking*" },
	{ SLEEP_SAFEPOINT, "SafepointSynchronize::*" },
	{ SLEEP_SAFEPOINT, "SafepointMechanism::*" },
	{ SLEEP_SAFEPOINT, "VMThread::execute" },
	{ SLEEP_COLLECTOR, "[XZ]PageAllocator::alloc_page_stall" },
	{ SLEEP_COLLECTOR, "Shenandoah*::handle_alloc_failure*" },
	{ SLEEP_COLLECTOR, "ShenandoahPacer::*" },
	{ SLEEP_COLLECTOR, "GC*ocker::stall_until_clear" },
	{ 0 },
};

static const struct clue kernel_clues[] = {
	{ SLEEP_IO, "*sys_read*" },
	{ SLEEP_IO, "*sys_pread*" },
	{ SLEEP_IO, "*sys_write*" },
	{ SLEEP_IO, "*sys_pwrite*" },
	{ SLEEP_IO, "*sys_recv*" },
	{ SLEEP_IO, "*sys_send*" },
	{ SLEEP_IO, "*sys_connect" },
	{ SLEEP_IO, "*sys_accept*" },
	{ SLEEP_IO, "*sys_*poll*" },
	{ SLEEP_IO, "*sys_f*sync" },
	{ SLEEP_IO, "*sys_open*" },
	{ SLEEP_IO, "io_schedule*" },
	{ 0 },
};

static uint8_t judge_frame(const struct frames *frames, frame_id id)
{
	const struct frame frame = frames_get(frames, id);
	const struct clue *clue = frame.kind == FRAME_KERNEL ? kernel_clues
				  : frame.class_name	     ? java_clues
							     : native_clues;
	char name[FRAME_NAME_SIZE];

	if (frame_role(frames, id) == ROLE_APPLICATION)
		return APPLICATION_FRAME;
	frame_name(frames, id, &(struct view_options){ .dot = true }, name);
	name[strcspn(name, "([")] = '\0';
	if (frame.kind == FRAME_KERNEL)
		snprintf(name, sizeof(name), "%s", frames_string(frames, frame.name));
	while (clue->pattern && fnmatch(clue->pattern, name, 0) != 0)
		clue++;
	return clue->reason;
}

/* The innermost clue counts, but a park is only the means by which a lock or a socket waits. */
static enum sleep_reason reason_under(struct sleep_reasons *reasons, frame_id frame,
				      enum sleep_reason of_callers)
{
	uint8_t *known = &reasons->of_frame[frame];
	uint8_t clue =
		(*known ?: (*known = 1 + judge_frame(profile_frames(reasons->profile), frame))) - 1;

	if (clue == APPLICATION_FRAME)
		return SLEEP_UNKNOWN;
	if (clue == SLEEP_ON_PURPOSE)
		return of_callers ?: SLEEP_ON_PURPOSE;
	return clue ?: of_callers;
}

enum sleep_reason sleep_reason_of(struct sleep_reasons *reasons, stack_id stack)
{
	const struct profile *profile = reasons->profile;
	VEC(stack_id) unjudged = { 0 };

	if (!reasons->of_frame) {
		reasons->of_frame = xcalloc(frames_count(profile_frames(profile)) + 1, 1);
		reasons->of_stack = xcalloc(profile_stack_count(profile) + 1, 1);
		reasons->of_stack[0] = 1 + SLEEP_UNKNOWN;
	}
	for (stack_id at = stack; !reasons->of_stack[at]; at = profile_stack(profile, at).parent)
		vec_push(&unjudged, at);
	for (size_t i = unjudged.count; i--;) {
		const struct stack_node node = profile_stack(profile, unjudged.items[i]);

		reasons->of_stack[unjudged.items[i]] =
			1 + reason_under(reasons, node.frame, reasons->of_stack[node.parent] - 1);
	}
	vec_free(&unjudged);
	return reasons->of_stack[stack] - 1;
}

void sleep_reasons_clear(struct sleep_reasons *reasons)
{
	free(take(reasons->of_frame));
	free(take(reasons->of_stack));
}
