/* OTLP over HTTP, configured as the OpenTelemetry specification says. */
#include "base/text.h"
#include "format/gzip.h"
#include "format/otlp/otlp.h"
#include "upload/backend.h"

static int configure(pairs *attributes, struct error *err)
{
	const char *protocol = http_variable(&otlp_backend.dialect, "PROTOCOL");

	if (protocol && strcmp(protocol, "http/protobuf") != 0)
		return error_set(
			err, -EINVAL,
			"jprof cannot send OTLP as '%s': set "
			"OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL=http/protobuf, and use port 4318",
			protocol);
	if (http_parse_pairs(getenv("OTEL_RESOURCE_ATTRIBUTES") ?: "", attributes, err) < 0)
		return error_wrap(err, -EINVAL, "OTEL_RESOURCE_ATTRIBUTES");
	vec_for_each(attribute, attributes) {
		attribute->name[text_clean(attribute->name, strlen(attribute->name))] = '\0';
		attribute->value[text_clean(attribute->value, strlen(attribute->value))] = '\0';
	}
	return 0;
}

static bool is_switched_off(void)
{
	return strcasecmp(getenv("OTEL_SDK_DISABLED") ?: "", "true") == 0 ||
	       strcmp(getenv("OTEL_PROFILES_EXPORTER") ?: "", "none") == 0;
}

static void *compress_whole(const void *plain, size_t *size)
{
	char *bytes = NULL;
	size_t plain_size = *size;
	FILE *out = open_memstream(&bytes, size);

	if (!out)
		abort(); /* only memory can run out */
	struct gzip_writer *gzip = gzip_writer_new(out);
	gzip_writer_add(gzip, plain, plain_size);
	gzip_writer_finish(gzip);
	fclose(out);
	return bytes;
}

static struct payload encode(const struct profile *part, const struct http_settings *settings,
			     const pairs *attributes)
{
	cleanup(freep) struct otlp_attribute *extra =
		xcalloc(attributes->count + 1, sizeof(*extra));
	struct payload payload = { .gzipped = settings->gzip };

	for (size_t i = 0; i < attributes->count; i++)
		extra[i] = (struct otlp_attribute){ attributes->items[i].name,
						    attributes->items[i].value };
	cleanup(freep) void *plain =
		otlp_encode(part, extra, attributes->count, &payload.plain_size);
	payload.size = payload.plain_size;
	payload.bytes = settings->gzip ? compress_whole(plain, &payload.size) : take(plain);
	return payload;
}

/* The protocol asks for a Status message, but Pyroscope fails in plain text. */
static char *explain(const struct http_response *response)
{
	if (response->status / 100 == 2)
		return otlp_decode_refusal(response->body, response->size);
	return otlp_decode_failure(response->body, response->size)
		       ?: xasprintf("%.*s", (int)strcspn(response->body, "\r\n"), response->body);
}

const struct backend otlp_backend = {
	.name = "otlp",
	.dialect = { .option = "--otlp",
		     .path = "/v1development/profiles",
		     .prefix = "OTEL_EXPORTER_OTLP_",
		     .specific_prefix = "OTEL_EXPORTER_OTLP_PROFILES_" },
	.content_type = "application/x-protobuf",
	.one_resource = true,
	.takes_times = true,
	.cursor_counts_threads = true,
	.is_switched_off = is_switched_off,
	.configure = configure,
	.encode = encode,
	.explain = explain,
};
