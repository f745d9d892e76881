#include "record/code_sources.h"

#include "codemap/live.h"

int code_sources_open(const struct code_sources_request *request, struct codemap *map,
		      struct error *err)
{
	const char *choice = request->choice ? request->choice : "auto";

	if (strcmp(choice, "auto") != 0 && strcmp(choice, "live") != 0)
		return error_set(err, -EINVAL, "cannot use the code map %s; use auto or live",
				 choice);
	if (request->jvm)
		codemap_add_source(map, live_source_new(request->jvm, request->methods,
							request->stubs, request->frames));
	return 0;
}
