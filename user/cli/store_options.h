/* The options of `jprof report` that choose samples by time and label, from a store or from files.
 */
#pragma once

#include <argp.h>

#include "base/vec.h"
#include "profile/selection.h"

struct time_bound {
	bool given;
	bool from_start; /* @ms counts from a profile's start, and not from 1970 */
	uint64_t ms;
};

struct store_period {
	bool given; /* by any option */
	struct time_bound since, until;
	VEC(const char *) matches;
};

/* All zeroes before parsing. */
struct store_query_options {
	const char *path; /* NULL: no store was named */
	/* The parent parser sets these. */
	bool has_base_files;
	bool needs_history; /* what is to be shown needs the ids or the times of single samples */
	bool shows_history; /* an output has a place for them */
	struct store_period period, base;
};

/* An argp child. Its input is a struct store_query_options. */
extern const struct argp store_options_argp;

/* What @period chooses from a profile or a store that starts at @start_unix_ms. Borrows it. */
struct selection store_period_selection(const struct store_period *period, uint64_t start_unix_ms);

/* Reads the period, or with @base the one to compare it with. The caller owns *@out. */
int store_options_read(const struct store_query_options *options, bool base, struct profile **out,
		       struct error *err);

void store_options_free(struct store_query_options *options);
