#include "format/otlp/otlp.h"

#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/otlp/dictionary.h"
#include "format/profile_type.h"
#include "profile/carving.h"
#include "profile/host_labels.h"
#include "profile/id_labels.h"

static const struct convention {
	const char *label, *attribute;
	bool of_sample; /* rather than of its process */
} conventions[] = {
	{ LABEL_HOST, "host.name", false },
	{ LABEL_SERVICE, "service.name", false },
	{ LABEL_VERSION, "service.version", false },
	{ LABEL_PID, "process.pid", false },
	{ LABEL_PROCESS, "process.executable.name", false },
	{ LABEL_CONTAINER, "container.id", false },
	{ LABEL_CONTAINER_NAME, "k8s.container.name", false },
	{ LABEL_POD, "k8s.pod.name", false },
	{ LABEL_POD_UID, "k8s.pod.uid", false },
	{ LABEL_NAMESPACE, "k8s.namespace.name", false },
	{ LABEL_TID, "thread.id", true },
	{ LABEL_VTID, "thread.virtual.id", true },
	{ LABEL_THREAD, "thread.name", true },
	{ LABEL_STATE, "thread.state", true },
	{ LABEL_PINNED, "thread.pinned", true },
	{ LABEL_HOLDER, "lock.holder", true },
	{ LABEL_SPAN_NAME, LABEL_SPAN_NAME, true },
};

struct encoder {
	const struct profile *profile;
	VEC(struct carved_part) samples;
	struct profile_type type;
	uint64_t period; /* 0: the values are weights; otherwise they count periods */
	bool names_type; /* on each sample */
	bool has_links;
	struct arena arena;
	struct otlp_dictionary *dictionary;
};

static struct convention convention_of(const struct encoder *encoder, struct label label)
{
	const char *key = frames_string(profile_frames(encoder->profile), label.key);

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		if (strcmp(key, conventions[i].label) == 0)
			return conventions[i];
	}
	return (struct convention){ key, key, label_is_of_thread(key) };
}

static const char *value_of(const struct encoder *encoder, struct label label)
{
	return frames_string(profile_frames(encoder->profile), label.value);
}

static Otlp__KeyValue *make_pair(struct arena *arena, const char *key, const char *value)
{
	Otlp__KeyValue *pair = otlp_new(arena, Otlp__KeyValue, OTLP__KEY_VALUE__INIT);

	pair->key = (char *)key;
	pair->value = otlp_value(arena, key, value);
	return pair;
}

/* Keys are unique, and the first value stays. */
static void add_attribute(struct arena *arena, Otlp__Resource *resource, const char *key,
			  const char *value)
{
	for (size_t i = 0; i < resource->n_attributes; i++) {
		if (strcmp(resource->attributes[i]->key, key) == 0)
			return;
	}
	resource->attributes[resource->n_attributes++] = make_pair(arena, key, value);
}

static Otlp__Resource *make_resource(struct encoder *encoder, const struct otlp_attribute *extra,
				     size_t extra_count)
{
	struct arena *arena = &encoder->arena;
	Otlp__Resource *resource = otlp_new(arena, Otlp__Resource, OTLP__RESOURCE__INIT);
	size_t count;
	const struct label *labels = profile_labels(
		encoder->profile, profile_entries(encoder->profile, &count)->labels, &count);

	resource->attributes = arena_alloc(arena, (count + extra_count) * sizeof(void *));
	for (size_t i = 0; i < count; i++) {
		struct convention convention = convention_of(encoder, labels[i]);

		if (!convention.of_sample)
			add_attribute(arena, resource, convention.attribute,
				      value_of(encoder, labels[i]));
	}
	for (size_t i = 0; i < extra_count; i++)
		add_attribute(arena, resource, extra[i].key, extra[i].value);
	return resource;
}

static Otlp__ValueType *make_type(struct encoder *encoder, const char *name, const char *unit)
{
	Otlp__ValueType *type = otlp_new(&encoder->arena, Otlp__ValueType, OTLP__VALUE_TYPE__INIT);

	type->type = otlp_string(encoder->dictionary, name);
	type->unit = otlp_string(encoder->dictionary, unit);
	return type;
}

static void add_link(struct encoder *encoder, labels_id labels, Otlp__Sample *sample)
{
	const char *trace = profile_label(encoder->profile, labels, LABEL_TRACE_ID);
	const char *span = trace ? profile_label(encoder->profile, labels, LABEL_SPAN_ID) : NULL;
	struct span_ids ids = { 0 };

	if (!span || !id_parse(trace, ids.trace, sizeof(ids.trace)) ||
	    !id_parse(span, ids.span, sizeof(ids.span)))
		return;
	sample->link = otlp_link(encoder->dictionary, &ids);
	encoder->has_links = true;
}

/* The protocol allows no time outside the profile's own, where a long wait may have begun. */
static void add_time(struct encoder *encoder, const struct moment *moment, Otlp__Sample *sample)
{
	const struct profile_info *info = profile_info(encoder->profile);

	if (!moment || (uint64_t)moment->offset_ns >= info->duration_ns)
		return;
	sample->n_timestamps_unix_nano = 1;
	sample->timestamps_unix_nano = arena_alloc(&encoder->arena, sizeof(uint64_t));
	sample->timestamps_unix_nano[0] = info->start_unix_ns + (uint64_t)moment->offset_ns;
}

/* Pyroscope refuses a sample that has several values, so equal ones are not joined. */
static Otlp__Sample *make_sample(struct encoder *encoder, const struct carved_part *part)
{
	const struct profile_entry *entry = &part->entry;
	Otlp__Sample *sample = otlp_new(&encoder->arena, Otlp__Sample, OTLP__SAMPLE__INIT);
	size_t count;
	const struct label *labels = profile_labels(encoder->profile, entry->labels, &count);

	sample->stack = otlp_stack(encoder->dictionary, entry->stack);
	sample->attributes = arena_alloc(&encoder->arena, (count + 1) * sizeof(int32_t));
	for (size_t i = 0; i < count; i++) {
		struct convention convention = convention_of(encoder, labels[i]);

		if (convention.of_sample && !label_is_id(convention.label))
			sample->attributes[sample->n_attributes++] =
				otlp_attribute(encoder->dictionary, convention.attribute,
					       value_of(encoder, labels[i]));
	}
	if (encoder->names_type)
		sample->attributes[sample->n_attributes++] =
			otlp_attribute(encoder->dictionary, "__name__", encoder->type.name);
	sample->n_values = 1;
	sample->values = arena_alloc(&encoder->arena, sizeof(int64_t));
	sample->values[0] = entry->weight / (int64_t)(encoder->period ?: 1);
	add_link(encoder, entry->labels, sample);
	add_time(encoder, part->moment, sample);
	return sample;
}

/* OpenTelemetry's convention for CPU time is a count of periods, if it can say the same. */
static uint64_t counted_period(const struct encoder *encoder, const struct profile_event *event)
{
	if (strcmp(event->name, "cpu") != 0 || !event->period)
		return 0;
	vec_for_each(sample, &encoder->samples) {
		if ((uint64_t)sample->entry.weight % event->period)
			return 0;
	}
	return event->period;
}

/*
 * Pyroscope knows counted CPU time and off_cpu. It names any other profile after the type of its
 * period, or, if the period is 0, after the samples' attribute __name__.
 */
static void set_types(struct encoder *encoder, Otlp__Profile *message)
{
	const struct profile_event *event = profile_event(encoder->profile, 0);
	const struct profile_type *type = &encoder->type;

	encoder->type = profile_type_of(event);
	encoder->period = counted_period(encoder, event);
	message->period_type = make_type(encoder, type->period, type->period_unit);
	message->sample_type = encoder->period ? make_type(encoder, "samples", "count")
					       : make_type(encoder, type->sample, event->unit);
	if (encoder->period || strcmp(type->name, type->period) == 0)
		message->period = (int64_t)event->period;
	encoder->names_type = !message->period && *type->period;
}

static void list_samples(struct encoder *encoder)
{
	cleanup(carving_finish) struct carving carving =
		carving_start(encoder->profile, CARVE_BY_MOMENT);
	size_t count;
	const struct profile_entry *entries = profile_entries(encoder->profile, &count);

	for (size_t i = 0; i < count; i++) {
		struct profile_entry left = entries[i];

		for (struct carved_part part; carving_next(&carving, &left, &part);)
			vec_push(&encoder->samples, part);
	}
}

static void fill_profile(struct encoder *encoder, Otlp__Profile *message)
{
	list_samples(encoder);
	set_types(encoder, message);
	message->time_unix_nano = profile_info(encoder->profile)->start_unix_ns;
	message->duration_nano = profile_info(encoder->profile)->duration_ns;
	message->samples = arena_alloc(&encoder->arena, encoder->samples.count * sizeof(void *));
	vec_for_each(sample, &encoder->samples)
		message->samples[message->n_samples++] = make_sample(encoder, sample);
}

/* The id is a hash of all the rest, so that a profile which is sent again has the same one. */
static void *pack_with_id(const Otlp__Request *request, Otlp__Profile *profile, size_t *size)
{
	XXH128_canonical_t id = { 0 };

	profile->profile_id = (ProtobufCBinaryData){ sizeof(id.digest), id.digest };
	uint8_t *bytes = xmalloc(otlp__request__get_packed_size(request));
	*size = otlp__request__pack(request, bytes);
	XXH128_canonicalFromHash(&id, XXH3_128bits(bytes, *size));
	otlp__request__pack(request, bytes);
	profile->profile_id = (ProtobufCBinaryData){ 0 };
	return bytes;
}

void *otlp_encode(const struct profile *profile, const struct otlp_attribute *extra,
		  size_t extra_count, size_t *size)
{
	struct encoder encoder = { .profile = profile };
	Otlp__Profile message = OTLP__PROFILE__INIT;
	Otlp__Scope jprof = OTLP__SCOPE__INIT;
	Otlp__ScopeProfiles scope = OTLP__SCOPE_PROFILES__INIT;
	Otlp__ResourceProfiles resource = OTLP__RESOURCE_PROFILES__INIT;
	Otlp__Request request = OTLP__REQUEST__INIT;

	encoder.dictionary = otlp_dictionary_new(profile, &encoder.arena);
	fill_profile(&encoder, &message);
	jprof.name = "jprof";
	jprof.version = JPROF_VERSION;
	/* Pyroscope labels its series with these, and other backends take them for no ids. */
	jprof.n_attributes = encoder.has_links;
	jprof.attributes = (Otlp__KeyValue *[]){ make_pair(&encoder.arena, LABEL_TRACE_ID,
							   TRACE_ID_OF_SERIES) };
	scope.scope = &jprof;
	scope.n_profiles = resource.n_scopes = request.n_resources = 1;
	scope.profiles = (Otlp__Profile *[]){ &message };
	resource.resource = make_resource(&encoder, extra, extra_count);
	resource.scopes = (Otlp__ScopeProfiles *[]){ &scope };
	request.resources = (Otlp__ResourceProfiles *[]){ &resource };
	request.dictionary = otlp_dictionary_message(encoder.dictionary);

	void *bytes = pack_with_id(&request, &message, size);
	otlp_dictionary_free(encoder.dictionary);
	arena_free(&encoder.arena);
	vec_free(&encoder.samples);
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
