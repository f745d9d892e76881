/* A profile's history as viewer/history.js reads it. docs/flame-graph.md describes the format. */
#pragma once

#include <jansson.h>

#include "format/flame.h"
#include "format/page/numbers.h"
#include "profile/history.h"

/* Where the page has the stacks and the label sets of the profile as shown. */
struct page_places {
	const uint32_t *nodes; /* by stack */
	const uint32_t *label_sets; /* by labels id: one more than the index */
};

/* That of the profile as shown; NULL if the page has nothing to draw of it. */
const struct history *page_history(const struct flame *flame);

/*
 * Fills @numbers with the block "history", and returns what the description says of it. Requests
 * are explained from @recorded, since hidden frames are clues.
 */
json_t *page_history_encode(const struct flame *flame, const struct profile *recorded,
			    const struct page_places *places, page_numbers *numbers);
