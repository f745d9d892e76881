#pragma once

#include "target/memory.h"

/*
 * A reader that fetches aligned blocks from @source and keeps up to @max_blocks of them, for many
 * small reads of memory that does not change meanwhile. Borrows @source.
 */
struct memory *memory_cache_new(struct memory *source, size_t block_size, size_t max_blocks);
