/* What async-profiler, and after it jprof, write where the JDK's recordings have no way to say it.
 */
#pragma once

#include "profile/frames.h"

/* The JDK starts a new chunk after 12 MiB, and async-profiler after 100. */
#define JFR_MAX_CHUNK_SIZE (1024 * MIB)
/* Times past the year 2116 could overflow. */
#define JFR_MAX_TIME_NS (1ULL << 62)

/* The descriptors of a function that is no Java method. Its class is its library. */
#define JFR_NATIVE_DESCRIPTOR "()L;"
#define JFR_KERNEL_DESCRIPTOR "(Lk;)L;"
/* That of a Java method whose parameters are not known. */
#define JFR_UNKNOWN_DESCRIPTOR "(L?;)L?;"
/* The type of a Java frame that may or may not be compiled. */
#define JFR_UNKNOWN_TIER "Java"
/* Ends the name of a method that stands for an UNRESOLVED_FRAME on the method without it. */
#define JFR_UNRESOLVED_SUFFIX " " UNRESOLVED_FRAME
/* The reason of the gap that a stack's `truncated` stands for. */
#define JFR_CUT_REASON "deeper than recorded"
/* Begins the name of a thread that has none. */
#define JFR_UNNAMED_THREAD "[tid="

enum jfr_state {
	JFR_STATE_OF_CPU, /* of a CPU sample; the others are of wall-clock samples */
	JFR_STATE_RUNNING,
	JFR_STATE_SLEEPING,
	JFR_STATE_RUNNABLE,
	JFR_STATE_THROTTLED,
	JFR_STATE_UNKNOWN,
	JFR_STATE_COUNT,
};

static const struct jfr_state_names {
	const char *in_file, *label, *leaf; /* the last two are a profile's, and may be NULL */
} jfr_states[JFR_STATE_COUNT] = {
	[JFR_STATE_OF_CPU] = { "STATE_DEFAULT", NULL, NULL },
	[JFR_STATE_RUNNING] = { "STATE_RUNNABLE", "running", NULL },
	[JFR_STATE_SLEEPING] = { "STATE_SLEEPING", "sleeping", "[sleeping]" },
	[JFR_STATE_RUNNABLE] = { "STATE_WAITING_FOR_CPU", "runnable", "[runnable]" },
	[JFR_STATE_THROTTLED] = { "STATE_THROTTLED", "throttled", "[throttled]" },
	[JFR_STATE_UNKNOWN] = { "STATE_UNKNOWN", NULL, NULL },
};
