/* What every output format is given. */
#pragma once

#include <stdio.h>

#include "profile/view.h"

/* Both profiles are as recorded: a writer presents them with profile_view() or the like. */
struct output_request {
	const struct profile *profile;
	const struct profile *base; /* NULL, or what to compare with, in the same unit */
	const struct view_options *options;
};

/* Need not check its writes: the caller checks @out once, on closing it. */
typedef int format_writer(FILE *out, const struct output_request *request, struct error *err);
