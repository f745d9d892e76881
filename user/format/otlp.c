#include "format/otlp.h"

#include <inttypes.h>

#include "format/otlp_dictionary.h"
#include "profile/host_labels.h"
#include "profile/intern.h"

#define PROFILE_ID_SIZE 16

static const struct convention {
	const char *label, *attribute;
	bool of_sample; /* rather than of its process */
} conventions[] = {
	{ LABEL_HOST, "host.name", false },
	{ LABEL_SERVICE, "service.name", false },
	{ LABEL_PID, "process.pid", false },
	{ LABEL_PROCESS, "process.executable.name", false },
	{ LABEL_CONTAINER, "container.id", false },
	{ LABEL_CONTAINER_NAME, "k8s.container.name", false },
	{ LABEL_POD, "k8s.pod.name", false },
	{ LABEL_POD_UID, "k8s.pod.uid", false },
	{ LABEL_NAMESPACE, "k8s.namespace.name", false },
	{ LABEL_TID, "thread.id", true },
	{ LABEL_THREAD, "thread.name", true },
	{ LABEL_STATE, "thread.state", true },
};

/* A label set, divided. */
struct divided_labels {
	uint32_t resource; /* a member of the encoder's @resources */
	int32_t *attributes;
	size_t attribute_count;
};

struct placed_entry {
	uint32_t resource;
	const struct profile_entry *entry;
};

struct encoder {
	const struct profile *profile;
	const struct otlp_attribute *extra;
	size_t extra_count;
	struct arena arena;
	struct otlp_dictionary *dictionary;
	struct blob_set resources; /* arrays of labels */
	struct divided_labels *labels; /* by labels id */
};

static struct convention convention_of(const struct encoder *encoder, struct label label)
{
	const char *key = frames_string(profile_frames(encoder->profile), label.key);

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		if (strcmp(key, conventions[i].label) == 0)
			return conventions[i];
	}
	return (struct convention){ key, key, false };
}

static const char *value_of(const struct encoder *encoder, struct label label)
{
	return frames_string(profile_frames(encoder->profile), label.value);
}

static const struct divided_labels *divide(struct encoder *encoder, labels_id id)
{
	struct divided_labels *divided = &encoder->labels[id];
	size_t count, kept = 0;
	const struct label *labels = profile_labels(encoder->profile, id, &count);

	if (divided->resource)
		return divided;
	cleanup(freep) struct label *of_process = xcalloc(count + 1, sizeof(*of_process));
	divided->attributes = arena_alloc(&encoder->arena, count * sizeof(int32_t));
	for (size_t i = 0; i < count; i++) {
		struct convention convention = convention_of(encoder, labels[i]);

		if (convention.of_sample)
			divided->attributes[divided->attribute_count++] =
				otlp_attribute(encoder->dictionary, convention.attribute,
					       value_of(encoder, labels[i]));
		else
			of_process[kept++] = labels[i];
	}
	divided->resource =
		blob_set_intern(&encoder->resources, of_process, kept * sizeof(*labels));
	return divided;
}

/* Keys are unique, and the first value stays. */
static void add_attribute(struct arena *arena, Otlp__Resource *resource, const char *key,
			  const char *value)
{
	for (size_t i = 0; i < resource->n_attributes; i++) {
		if (strcmp(resource->attributes[i]->key, key) == 0)
			return;
	}
	Otlp__KeyValue *attribute = otlp_new(arena, Otlp__KeyValue, OTLP__KEY_VALUE__INIT);
	attribute->key = (char *)key;
	attribute->value = otlp_value(arena, key, value);
	resource->attributes[resource->n_attributes++] = attribute;
}

static Otlp__Resource *make_resource(struct encoder *encoder, uint32_t id)
{
	struct arena *arena = &encoder->arena;
	Otlp__Resource *resource = otlp_new(arena, Otlp__Resource, OTLP__RESOURCE__INIT);
	const struct label *labels = blob_set_get(&encoder->resources, id);
	size_t count = blob_set_size(&encoder->resources, id) / sizeof(*labels);

	resource->attributes = arena_alloc(arena, (count + encoder->extra_count) * sizeof(void *));
	for (size_t i = 0; i < count; i++)
		add_attribute(arena, resource, convention_of(encoder, labels[i]).attribute,
			      value_of(encoder, labels[i]));
	for (size_t i = 0; i < encoder->extra_count; i++)
		add_attribute(arena, resource, encoder->extra[i].key, encoder->extra[i].value);
	return resource;
}

static Otlp__ValueType *make_type(struct encoder *encoder, const char *name, const char *unit)
{
	Otlp__ValueType *type = otlp_new(&encoder->arena, Otlp__ValueType, OTLP__VALUE_TYPE__INIT);

	type->type = otlp_string(encoder->dictionary, name);
	type->unit = otlp_string(encoder->dictionary, unit);
	return type;
}

static Otlp__Sample *make_sample(struct encoder *encoder, const struct profile_entry *entry)
{
	Otlp__Sample *sample = otlp_new(&encoder->arena, Otlp__Sample, OTLP__SAMPLE__INIT);

	sample->stack = otlp_stack(encoder->dictionary, entry->stack);
	sample->n_attributes = encoder->labels[entry->labels].attribute_count;
	sample->attributes = encoder->labels[entry->labels].attributes;
	sample->n_values = 1;
	sample->values = arena_alloc(&encoder->arena, sizeof(int64_t));
	sample->values[0] = profile_value(encoder->profile, entry);
	return sample;
}

/* Of the entries from *@next on that share its resource and event. Moves *@next past them. */
static Otlp__Profile *make_profile(struct encoder *encoder, const struct placed_entry **next,
				   const struct placed_entry *end)
{
	Otlp__Profile *message = otlp_new(&encoder->arena, Otlp__Profile, OTLP__PROFILE__INIT);
	const struct placed_entry *first = *next;
	const struct profile_event *event = profile_event(encoder->profile, first->entry->event);

	message->period_type = make_type(encoder, event->name, event->unit);
	message->period = (int64_t)event->period;
	message->sample_type =
		event->shows_weight ? message->period_type : make_type(encoder, "samples", "count");
	message->time_unix_nano = profile_info(encoder->profile)->start_unix_ns;
	message->duration_nano = profile_info(encoder->profile)->duration_ns;
	message->profile_id =
		(ProtobufCBinaryData){ PROFILE_ID_SIZE,
				       arena_alloc(&encoder->arena, PROFILE_ID_SIZE) };
	arc4random_buf(message->profile_id.data, PROFILE_ID_SIZE);

	while (*next < end && (*next)->resource == first->resource &&
	       (*next)->entry->event == first->entry->event)
		++*next;
	message->n_samples = (size_t)(*next - first);
	message->samples = arena_alloc(&encoder->arena, message->n_samples * sizeof(void *));
	for (size_t i = 0; i < message->n_samples; i++)
		message->samples[i] = make_sample(encoder, first[i].entry);
	return message;
}

/* Likewise, of those that share its resource. */
static Otlp__ResourceProfiles *make_process(struct encoder *encoder,
					    const struct placed_entry **next,
					    const struct placed_entry *end)
{
	struct arena *arena = &encoder->arena;
	Otlp__ResourceProfiles *message =
		otlp_new(arena, Otlp__ResourceProfiles, OTLP__RESOURCE_PROFILES__INIT);
	Otlp__ScopeProfiles *scope =
		otlp_new(arena, Otlp__ScopeProfiles, OTLP__SCOPE_PROFILES__INIT);
	uint32_t resource = (*next)->resource;

	scope->scope = otlp_new(arena, Otlp__Scope, OTLP__SCOPE__INIT);
	scope->scope->name = "jprof";
	scope->scope->version = JPROF_VERSION;
	scope->profiles =
		arena_alloc(arena, profile_event_count(encoder->profile) * sizeof(void *));
	while (*next < end && (*next)->resource == resource)
		scope->profiles[scope->n_profiles++] = make_profile(encoder, next, end);
	message->resource = make_resource(encoder, resource);
	message->n_scopes = 1;
	message->scopes = arena_alloc(arena, sizeof(void *));
	message->scopes[0] = scope;
	return message;
}

static int compare_places(const void *a, const void *b)
{
	const struct placed_entry *left = a, *right = b;

	return (int)(left->resource - right->resource)
		       ?: (int)(left->entry->event - right->entry->event);
}

void *otlp_encode(const struct profile *profile, const struct otlp_attribute *extra,
		  size_t extra_count, size_t *size)
{
	cleanup(freep) struct divided_labels *labels =
		xcalloc(profile_labels_count(profile) + 1, sizeof(*labels));
	struct encoder encoder = {
		.profile = profile, .extra = extra, .extra_count = extra_count, .labels = labels
	};
	Otlp__Request request = OTLP__REQUEST__INIT;
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	cleanup(freep) struct placed_entry *placed = xcalloc(count + 1, sizeof(*placed));

	encoder.dictionary = otlp_dictionary_new(profile, &encoder.arena);
	for (size_t i = 0; i < count; i++)
		placed[i] = (struct placed_entry){ divide(&encoder, entries[i].labels)->resource,
						   &entries[i] };
	qsort(placed, count, sizeof(*placed), compare_places);
	request.resources =
		arena_alloc(&encoder.arena, encoder.resources.blobs.count * sizeof(void *));
	for (const struct placed_entry *next = placed; next < placed + count;)
		request.resources[request.n_resources++] =
			make_process(&encoder, &next, placed + count);
	request.dictionary = otlp_dictionary_message(encoder.dictionary);

	uint8_t *bytes = xmalloc(otlp__request__get_packed_size(&request));
	*size = otlp__request__pack(&request, bytes);
	otlp_dictionary_free(encoder.dictionary);
	blob_set_clear(&encoder.resources);
	arena_free(&encoder.arena);
	return bytes;
}

char *otlp_decode_refusal(const void *body, size_t size)
{
	Otlp__Response *response = otlp__response__unpack(NULL, size, body);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
	char *text = NULL;

	if (partial && partial->rejected_profiles)
		text = xasprintf("%" PRId64 " profiles were refused: %s",
				 partial->rejected_profiles, partial->error_message);
	otlp__response__free_unpacked(response, NULL);
	return text;
}

char *otlp_decode_failure(const void *body, size_t size)
{
	Otlp__Status *status = otlp__status__unpack(NULL, size, body);
	char *text = status ? xstrdup(status->message) : NULL;

	otlp__status__free_unpacked(status, NULL);
	return text;
}
