#include "target/process_context.h"

#include <process_context.pb-c.h>

#include "base/alloc.h"
#include "base/text.h"

#define SIGNATURE "OTEL_CTX"
#define VERSION 2
#define MAX_PAYLOAD (64 * KIB)
#define MAX_KEYS 256
#define MAX_MAPS_LINES 262144

struct header {
	char signature[sizeof(SIGNATURE) - 1];
	uint32_t version, payload_size;
	uint64_t published, payload;
};

static bool read_header(struct memory *memory, uint64_t address, struct header *out)
{
	return memory_read(memory, address, out, sizeof(*out)) &&
	       memcmp(out->signature, SIGNATURE, sizeof(out->signature)) == 0 &&
	       out->version == VERSION;
}

static bool is_one_of(const char *text, const char *const *choices)
{
	while (*choices && strcmp(text, *choices) != 0)
		choices++;
	return *choices;
}

#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){ __VA_ARGS__, NULL })

uint64_t process_context_find(struct process *process)
{
	FILE *maps = process_open_maps(process);
	cleanup(freep) char *line = NULL;
	size_t capacity = 0;
	uint64_t found = 0;
	struct header header;

	if (!maps)
		return 0;
	for (size_t n = 0; !found && n < MAX_MAPS_LINES && getline(&line, &capacity, maps) > 0;
	     n++) {
		uint64_t start = strtoull(line, NULL, 16);

		if (IS_ONE_OF(line + strcspn(line, "/["), "/memfd:" SIGNATURE "\n",
			      "/memfd:" SIGNATURE " (deleted)\n", "[anon_shmem:" SIGNATURE "]\n",
			      "[anon:" SIGNATURE "]\n") &&
		    read_header(process_memory(process), start, &header))
			found = start;
	}
	fclose(maps);
	return found;
}

static void note_keys(const Published__Array *keys, struct process_context *context)
{
	for (size_t i = 0; i < MIN(keys->n_items, MAX_KEYS); i++) {
		const char *key = keys->items[i]->text;

		if (IS_ONE_OF(key, "http.route", "http_route"))
			context->route_key = i + 1;
		else if (IS_ONE_OF(key, "http.request.method", "http.method", "http_method"))
			context->method_key = i + 1;
	}
}

static void note_attributes(Published__Attribute *const *attributes, size_t count,
			    struct process_context *context)
{
	for (size_t i = 0; i < count; i++) {
		const Published__Value *value = attributes[i]->value;
		const char *key = attributes[i]->key;

		if (value && !strcmp(key, "threadlocal.schema_version"))
			context->has_thread_context =
				IS_ONE_OF(value->text, "tlsdesc_v1_dev", "tlsdesc_v1", "tls_v1");
		else if (value && value->array && !strcmp(key, "threadlocal.attribute_key_map"))
			note_keys(value->array, context);
	}
}

static int decode(const uint8_t *payload, size_t size, struct process_context *context)
{
	Published__Context *message = published__context__unpack(NULL, size, payload);

	if (!message)
		return -EINVAL;
	if (message->resource)
		note_attributes(message->resource->attributes, message->resource->n_attributes,
				context);
	note_attributes(message->attributes, message->n_attributes, context);
	published__context__free_unpacked(message, NULL);
	return 0;
}

int process_context_read(struct memory *memory, uint64_t header, struct process_context *context)
{
	struct header before, after;

	if (!read_header(memory, header, &before))
		return -ENOENT;
	if (!before.published)
		return -EAGAIN;
	if (before.published == context->published)
		return 0;
	size_t size = before.payload_size <= MAX_PAYLOAD ? before.payload_size : 0;
	cleanup(freep) uint8_t *payload = xmalloc(size + 1);
	bool is_read = size && memory_read(memory, before.payload, payload, size);

	if (!read_header(memory, header, &after) || memcmp(&before, &after, sizeof(after)) != 0)
		return -EAGAIN;
	*context = (struct process_context){ .published = before.published };
	return is_read ? decode(payload, size, context) : -EINVAL;
}
