#include "sample/request.h"

#include <string.h>

#include "jprof_thread_context.h"

struct outside_walk {
	struct request_walk walk;
	struct memory *memory;
};

WALK_INLINE int walk_read(struct request_walk *walk, void *out, __u64 size, __u64 address)
{
	return memory_read(container_of(walk, struct outside_walk, walk)->memory, address, out,
			   size);
}

static void tidy_text(struct record_text *text, uint8_t *bytes, size_t room)
{
	size_t used = MIN(text->size, room);

	memset(bytes + used, 0, room - used);
	if (!used)
		text->coding = 0;
}

#define TIDY_TEXT(field) tidy_text(&(field).text, (field).bytes, sizeof((field).bytes))

void request_tidy(struct record_request *request)
{
	if (request->state != REQUEST_FOUND)
		*request = (struct record_request){ .state = request->state };
	memset(request->unused, 0, sizeof(request->unused));
	request->context = (struct record_context){ 0 };
	TIDY_TEXT(request->trace);
	TIDY_TEXT(request->span);
	TIDY_TEXT(request->method);
	TIDY_TEXT(request->name);
}

bool request_awaits_route(const struct record_request *request)
{
	const struct record_text *text = &request->name.text;
	size_t unit = request_unit_size(text);

	if (request->state != REQUEST_FOUND || !request->serves_http)
		return false;
	if (!request->has_route)
		return true;
	/* A servlet that is mapped to a wildcard leaves the routing to its framework. */
	return request->route_may_change && text->size >= unit &&
	       text->size <= sizeof(request->name.bytes) &&
	       request->name.bytes[text->size - unit] == '*';
}

void request_read_published(const struct request_offsets *offsets, struct memory *memory,
			    uint64_t thread_pointer, struct record_request *out)
{
	struct outside_walk outside = { .memory = memory };

	thread_context_read(offsets, &outside.walk, thread_pointer, out);
	request_tidy(out);
}
