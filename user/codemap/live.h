/* The code map's source for a stock JVM: its own memory, read from outside. */
#pragma once

#include "codemap/source.h"
#include "hotspot/methods.h"
#include "hotspot/stubs.h"

/* Borrows all four. */
struct code_source *live_source_new(const struct jvm *jvm, struct methods *methods,
				    struct stubs *stubs, struct frames *frames);
