#include "image/request_places.h"

#include "base/clock.h"
#include "hotspot/requests.h"
#include "sample/request.h"

#define THREAD_VARIABLE "otel_thread_ctx_v1"
#define SHORT_PAUSE_NS (20 * NS_PER_MS)
#define LONG_PAUSE_NS (900 * NS_PER_MS)
#define LEAST_LIFE_NS (50 * NS_PER_MS)
/* For so long after it has loaded classes or files, a process is likely to load more. */
#define CHANGING_NS (5 * NS_PER_SECOND)
#define SEARCHING_TERMS ((struct allowance_terms){ .one_in = 200, .burst_ns = 200 * NS_PER_MS })
/* The first may come while the loader has mapped only a part of it. */
#define SEARCHES_OF_A_FILE 2
/* Some servers never give a better route. After so many in a row, only one in so many is tried. */
#define ROUTE_PATIENCE 64
#define MAX_FILES_PER_SEARCH 512
#define MAX_SEARCHED_FILES 8192

void request_places_clear(struct request_places *places)
{
	free(places->offsets);
	sdk_classes_clear(&places->classes);
	table_clear(&places->searched_files, NULL);
}

/* Nothing tells of a new process context, so it is sought only where this variable exists. */
static bool search_files(struct request_places *places, struct process *process)
{
	size_t count, searched = 0;
	const struct mapping *mappings = process_mappings(process, &count);

	for (size_t i = 0; i < count && !places->has_variable && searched < MAX_FILES_PER_SEARCH &&
			   places->searched_files.count < MAX_SEARCHED_FILES;
	     i++) {
		uint64_t key = (mappings[i].start ^ mappings[i].inode << 1) | 1;

		if (!mappings[i].inode ||
		    table_insert(&places->searched_files, key)->value++ >= SEARCHES_OF_A_FILE)
			continue;
		searched++;
		places->has_variable = thread_variable_find(process_memory(process), &mappings[i],
							    THREAD_VARIABLE, &places->variable);
	}
	return searched;
}

/* Returns whether more is likely to come soon. */
static bool update_published(struct request_places *places, struct process *process,
			     struct thread_context_offsets *published)
{
	bool has_news = search_files(places, process);
	struct process_context *context = &places->context;
	struct memory *memory = process_memory(process);

	if (!places->has_variable)
		return has_news;
	if (!places->context_header ||
	    process_context_read(memory, places->context_header, context) == -ENOENT) {
		*context = (struct process_context){ 0 };
		places->context_header = process_context_find(process);
		process_context_read(memory, places->context_header, context);
	}
	if (!context->has_thread_context ||
	    (!published->is_published &&
	     !thread_variable_locate(&places->variable, process, published))) {
		*published = (struct thread_context_offsets){ 0 };
		return has_news;
	}
	published->is_published = true;
	published->method_key = context->method_key;
	published->route_key = context->route_key;
	return has_news;
}

static bool is_due(struct request_places *places, bool is_urgent, uint64_t now)
{
	bool is_changing = now - places->last_news < CHANGING_NS;

	if (!places->first_asked)
		places->first_asked = places->last_news = now;
	places->has_lasted |= now - places->first_asked >= LEAST_LIFE_NS;
	return places->has_lasted &&
	       now - places->last_search >=
		       (is_urgent || is_changing ? SHORT_PAUSE_NS : LONG_PAUSE_NS) &&
	       !allowance_is_spent(&places->searching, SEARCHING_TERMS, now);
}

const struct request_offsets *request_places_update(struct request_places *places,
						    struct process *process, struct jvm *jvm,
						    bool is_urgent)
{
	uint64_t now = monotonic_ns();

	if (!is_due(places, is_urgent, now))
		return NULL;
	uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct request_offsets draft = { .full_collections_ended = UINT64_MAX };

	if (places->offsets)
		draft = *places->offsets;
	bool has_news = update_published(places, process, &draft.published);

	has_news |= jvm && sdk_classes_update(&places->classes, jvm, &draft);
	bool has_changed = places->offsets ? memcmp(&draft, places->offsets, sizeof(draft)) != 0
					   : draft.heap.copy_count || draft.published.is_published;

	if (has_changed) {
		places->offsets = places->offsets ?: xnew(struct request_offsets);
		*places->offsets = draft;
	}
	if (jvm)
		jvm->requests = draft.heap.copy_count ? places->offsets : NULL;
	if (jvm && jvm->requests)
		requests_note_collections(jvm);
	places->last_search = now;
	places->last_news = has_news ? now : places->last_news;
	allowance_spend(&places->searching, SEARCHING_TERMS, now,
			clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	return has_changed ? places->offsets : NULL;
}

void request_places_read(const struct request_places *places, const struct process *process,
			 const struct jvm *jvm, struct sample *sample)
{
	if (jvm && jvm->requests && sample->jvm.thread)
		requests_read(jvm, sample->jvm.thread, &sample->request);
	if (places->offsets && places->offsets->published.is_published &&
	    sample->request.state == REQUEST_NONE)
		request_read_published(places->offsets, process_memory(process),
				       sample->thread_pointer, &sample->request);
}

void request_places_follow_endpoint(struct request_places *places, const struct jvm *jvm,
				    struct sample *sample)
{
	if (!jvm || !jvm->requests || !request_awaits_route(&sample->request))
		return;
	if (places->unchanged_routes >= ROUTE_PATIENCE &&
	    places->unchanged_routes++ % ROUTE_PATIENCE)
		return;
	enum endpoint_news news = requests_follow_endpoint(jvm, &sample->request);

	if (news == ENDPOINT_CHANGED)
		places->unchanged_routes = 0;
	else if (news == ENDPOINT_THE_SAME && places->unchanged_routes < ROUTE_PATIENCE)
		places->unchanged_routes++;
}
