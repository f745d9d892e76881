/* The query string of a request. docs/serve.md lists the parameters. */
#pragma once

#include "store/reader.h"

struct chosen_samples {
	bool is_given; /* by any parameter */
	uint64_t since_unix_ms, until_unix_ms;
	VEC(const char *) matches;
};

/* It owns its strings. */
struct parameters {
	struct chosen_samples chosen, base;
	const char *event; /* NULL: the first */
	const char *by; /* the label whose values are the series of a chart */
	uint64_t step_ms;
	bool lists_requests; /* in a long period too */
	struct evkeyvalq *pairs;
};

/* @text may be NULL. The caller clears *@out, after a failure too. Returns -EINVAL. */
int parameters_parse(const char *text, struct parameters *out, struct error *err);
void parameters_clear(struct parameters *parameters);

/* It borrows the matches. */
struct store_query query_for(const struct chosen_samples *chosen);
