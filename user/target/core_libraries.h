/* Matches the programs and libraries that a core names with the files at hand. */
#pragma once

#include "target/core.h"

/* Gives core->process its mappings, and lets core->memory read the files that can be trusted. */
void core_add_libraries(struct core *core);
