/*
 * A sink that passes on only what happened while JMH measured. The profiler in tools/jmh/ announces
 * each measured iteration, in lines whose times are monotonic nanoseconds:
 *
 *	version 1
 *	begin TIME
 *	end TIME LEAST		the measuring took at least LEAST nanoseconds
 *
 * JMH runs the fixtures between those two times as well, so the stacks must tell the rest.
 */
#pragma once

#include "profile/history.h"
#include "profile/observation.h"

struct jmh_gate;

/* Reads the lines from @fd, and borrows that and @next. */
struct jmh_gate *jmh_gate_new(int fd, struct sink *next);
void jmh_gate_free(struct jmh_gate *gate); /* accepts NULL */
struct sink *jmh_gate_sink(struct jmh_gate *gate);

/* Takes the lines that have come. Returns false once no more will. */
bool jmh_gate_listen(struct jmh_gate *gate);
/* After the last observation: decides on those that are held. */
void jmh_gate_finish(struct jmh_gate *gate);
/* After that: cuts the JVM's own figures to the measured time. @start is the history's time 0. */
void jmh_gate_cut_figures(const struct jmh_gate *gate, struct history *history, uint64_t start);
/* Fails if a line made no sense. */
int jmh_gate_check(const struct jmh_gate *gate, struct error *err);
/* Sets the counts of @info to those of the samples that have passed. */
void jmh_gate_recount(const struct jmh_gate *gate, struct profile_info *info);
