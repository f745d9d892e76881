/* A perf map of a JVM's code cache as it is now, made from outside. */
#pragma once

#include "hotspot/jvm.h"

/* The text, for the caller to free. No two of its *@lines overlap. */
char *snapshot_perf_map(const struct jvm *jvm, size_t *lines);
