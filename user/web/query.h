/* The questions that the pages ask of the store. Each runs in a worker. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "web/answer.h"
#include "web/parameters.h"

struct query {
	int store; /* its open folder */
	uint64_t max_bytes; /* all the memory that it may use */
	const char *name; /* the path after the secret and its slash */
	struct parameters parameters;
	FILE *body;
	struct answer *answer;
	json_t *notes;
};

/* Each writes the body and sets the answer's type. -ENODATA means that nothing was chosen. */
typedef int query_function(struct query *query, struct error *err);

query_function query_state; /* how many windows there are, and their time */
query_function query_usage; /* the use of each value of a label over time */
query_function query_trace; /* the requests that have the chosen ids */
query_function query_view; /* the flame graph page, to show in a frame */
query_function query_download; /* the format is that of the name's extension */

/* Parses @text, and calls @function. */
int query_run(query_function *function, struct query *query, const char *text);

/* Adds notes on what @result lacks. */
void query_note_gaps(struct query *query, const struct store_result *result);

/* Takes @value, and makes it the body. */
int query_answer_json(struct query *query, json_t *value);

/* A JSON string of any bytes. */
json_t *json_text(const char *text);
