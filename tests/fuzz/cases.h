/* The replay cases of tests/replay, as material for seeds and as JVMs to walk. */
#pragma once

#include "record/replay.h"

/* Each is loaded when it is first asked for. */
size_t cases_count(void);
struct replay_case *cases_get(size_t index);

/* A case interns what its walks meet. Call this after an input, so that they do not add up. */
void cases_trim(size_t index);

/* Walks, and checks what holds of every walk, whatever it read. */
void cases_walk(const struct replay_case *replay, struct replayer *replayer);
