/* What `jprof report` tells the user about a query of a store. */
#pragma once

#include "store/reader.h"

/*
 * Logs the windows that were skipped, the time that was read, and why a result is empty. Fails if a
 * key of the query is plainly mistyped: no label has it, and it is close to one that exists.
 */
int store_notes_tell(const struct store_result *result, bool names_ids, struct error *err);
