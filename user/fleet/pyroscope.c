/* Grafana Pyroscope's push API: pprof profiles in a Connect request. */
#include <jansson.h>
#include <push.pb-c.h>

#include "fleet/backend.h"
#include "format/pprof.h"
#include "profile/host_labels.h"

static Push__Label label(const char *name, const char *value)
{
	Push__Label message = PUSH__LABEL__INIT;

	message.name = (char *)name;
	message.value = (char *)value;
	return message;
}

/* The other labels travel on the samples, and the server makes series of them. */
static struct payload encode(const struct profile *part, const struct http_settings *settings,
			     const pairs *attributes)
{
	size_t count;
	const struct profile_entry *first = profile_entries(part, &count);
	struct pprof_bytes pprof = pprof_encode(part);
	Push__Label labels[] = {
		label("__name__", "process_cpu"),
		label("__delta__", "false"),
		label("service_name",
		      profile_label(part, first->labels, LABEL_SERVICE) ?: "unknown"),
	};
	Push__Sample sample = PUSH__SAMPLE__INIT;
	Push__Series series = PUSH__SERIES__INIT;
	Push__Request request = PUSH__REQUEST__INIT;

	(void)settings, (void)attributes;
	sample.pprof = (ProtobufCBinaryData){ pprof.size, (uint8_t *)pprof.bytes };
	series.n_labels = ARRAY_SIZE(labels);
	series.labels = (Push__Label *[]){ &labels[0], &labels[1], &labels[2] };
	series.n_samples = 1;
	series.samples = (Push__Sample *[]){ &sample };
	request.n_series = 1;
	request.series = (Push__Series *[]){ &series };

	uint8_t *bytes = xmalloc(push__request__get_packed_size(&request));
	size_t size = push__request__pack(&request, bytes);
	free(pprof.bytes);
	return (struct payload){ bytes, size, pprof.uncompressed_size, false };
}

static bool should_retry(long status)
{
	return status == 408 || status == 429 || status >= 500;
}

static char *explain(const struct http_response *response)
{
	if (response->status / 100 == 2)
		return NULL;
	json_t *error = json_loadb((const char *)response->body, response->size, 0, NULL);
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
	.max_entries = 16000,
	.max_depth = 1000,
	/* Anything over the default burst, 2 MiB, would get 429 for ever. */
	.max_bytes = MIB,
	/* A request for several can half succeed, and repeating it would count that half twice. */
	.one_service = true,
	/* Each thread would be a series. */
	.keeps_threads = false,
	.encode = encode,
	.should_retry = should_retry,
	.explain = explain,
};
