/* The table of the slowest requests. */
#pragma once

#include "format/writer.h"

#define REQUEST_ROWS 10

struct request_table_outcome {
	size_t printed;
	bool has_cut; /* a row is marked, as its request may be longer than the profile shows */
	uint64_t shortest_ns; /* of those printed */
};

/* Prints at most @rows. With filters, those requests that have a sample which passes. */
struct request_table_outcome request_table_print(FILE *out, const struct output_request *request,
						 size_t rows);
