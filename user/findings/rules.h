/* Each adds what it finds in @subject to @list. docs/findings.md gives their thresholds. */
#pragma once

#include "findings/subject.h"

void find_throttling(const struct subject *subject, findings *list);
/* The same from the cgroup's own count, for a profile that has no waits. */
void find_throttled_periods(const struct subject *subject, findings *list);
void find_slow_safepoints(const struct subject *subject, findings *list);
/* Returns whether it found any. */
bool find_contention(const struct subject *subject, findings *list);
/* Leaves out the rules of the marks in @found. */
void find_cpu_sinks(const struct subject *subject, uint32_t found, findings *list);
