#include "profile/sleep_reasons.h"

#include <fnmatch.h>
#include <stdio.h>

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
enum sleep_reason sleep_reason_of(struct sleep_reasons *reasons, stack_id stack)
{
	const struct frames *frames = profile_frames(reasons->profile);
	enum sleep_reason found = SLEEP_UNKNOWN;

	if (!reasons->of_frame)
		reasons->of_frame = xcalloc(frames_count(frames) + 1, 1);
	while (stack) {
		const struct stack_node node = profile_stack(reasons->profile, stack);
		uint8_t *known = &reasons->of_frame[node.frame];
		uint8_t clue = (*known ?: (*known = 1 + judge_frame(frames, node.frame))) - 1;

		if (clue == APPLICATION_FRAME)
			break;
		if (clue == SLEEP_ON_PURPOSE)
			found = SLEEP_ON_PURPOSE;
		else if (clue != SLEEP_UNKNOWN)
			return clue;
		stack = node.parent;
	}
	return found;
}

void sleep_reasons_clear(struct sleep_reasons *reasons)
{
	free(take(reasons->of_frame));
}
