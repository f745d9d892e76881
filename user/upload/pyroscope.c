/* Grafana Pyroscope's push API: pprof profiles in a Connect request. */
#include <jansson.h>
#include <push.pb-c.h>

#include "format/pprof/pprof.h"
#include "format/profile_type.h"
#include "profile/host_labels.h"
#include "upload/backend.h"

static Push__Label label(const char *name, const char *value)
{
	Push__Label message = PUSH__LABEL__INIT;

	message.name = (char *)name;
	message.value = (char *)value;
	return message;
}

/*
 * Pyroscope makes each column a profile type, and Grafana knows a count of samples only for CPU
 * time.
 */
static struct pprof_bytes encode_pprof(const struct profile *part, const struct profile_type *type)
{
	const struct pprof_types types = {
		.sample = type->sample,
		.period = type->period,
		.period_unit = type->period_unit,
		.has_counts = strcmp(profile_event(part, 0)->name, "cpu") == 0,
	};

	return pprof_export(part, &types);
}

/*
 * Only the service labels the series. The other labels are on the samples, and Pyroscope makes
 * further series of them.
 */
static struct payload encode(const struct profile *part, const struct http_settings *settings,
			     const pairs *attributes)
{
	size_t count;
	const struct profile_entry *first = profile_entries(part, &count);
	struct profile_type type = profile_type_of(profile_event(part, 0));
	struct pprof_bytes pprof = encode_pprof(part, &type);
	Push__Label labels[] = {
		label("__name__", type.name),
		label("__delta__", "false"),
		label("service_name",
		      profile_label(part, first->labels, LABEL_SERVICE) ?: "unknown"),
		label(LABEL_TRACE_ID, TRACE_ID_OF_SERIES),
	};
	Push__Sample sample = PUSH__SAMPLE__INIT;
	Push__Series series = PUSH__SERIES__INIT;
	Push__Request request = PUSH__REQUEST__INIT;

	(void)settings, (void)attributes;
	sample.pprof = (ProtobufCBinaryData){ pprof.size, (uint8_t *)pprof.bytes };
	series.n_labels = ARRAY_SIZE(labels) - !profile_has_trace_labels(part);
	series.labels = (Push__Label *[]){ &labels[0], &labels[1], &labels[2], &labels[3] };
	series.n_samples = 1;
	series.samples = (Push__Sample *[]){ &sample };
	request.n_series = 1;
	request.series = (Push__Series *[]){ &series };

	uint8_t *bytes = xmalloc(push__request__get_packed_size(&request));
	size_t size = push__request__pack(&request, bytes);
	free(pprof.bytes);
	return (struct payload){ bytes, size, pprof.uncompressed_size, false };
}

static char *explain(const struct http_response *response)
{
	if (response->status / 100 == 2)
		return NULL;
	json_t *error = json_loadb(response->body, response->size, 0, NULL);
	const char *message = json_string_value(json_object_get(error, "message"));
	char *copy = message ? xstrdup(message) : NULL;
	json_decref(error);
	return copy;
}

const struct backend pyroscope_backend = {
	.name = "pyroscope",
	.dialect = { .option = "--pyroscope",
		     .path = "/push.v1.PusherService/Push",
		     .prefix = "JPROF_PYROSCOPE_" },
	.content_type = "application/proto",
	.cursor_max_depth = 1000,
	.encode = encode,
	.explain = explain,
};
