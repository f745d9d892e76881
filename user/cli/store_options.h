/* The options of `jprof report` that query a daemon's store. */
#pragma once

#include <argp.h>

#include "base/vec.h"
#include "profile/profile.h"

struct store_period {
	bool given; /* by any option */
	uint64_t since_unix_ms, until_unix_ms;
	VEC(const char *) matches;
};

/* All zeroes before parsing. */
struct store_query_options {
	const char *path; /* NULL: no store was named */
	struct store_period period, base;
};

/* An argp child. Its input is a struct store_query_options. */
extern const struct argp store_options_argp;

/* Reads the period, or with @base the one to compare it with. The caller owns *@out. */
int store_options_read(const struct store_query_options *options, bool base, struct profile **out,
		       struct error *err);

void store_options_free(struct store_query_options *options);
