#include "record/request_names.h"

#include <stdio.h>

#include "base/text.h"
#include "hotspot/thread_name.h"
#include "profile/intern.h"
#include "sample/request.h"

/* Of a route or a span's name: characters, or bytes of UTF-8. */
#define MAX_NAME_LENGTH 120
#define MAX_METHOD_LENGTH 16

#define ID_OF(field, out) read_id(&(field).text, (field).bytes, out, sizeof(out))

void request_names_clear(struct request_names *names)
{
	table_clear(&names->endpoints, free);
}

static int hex_value(uint64_t digit)
{
	if (digit >= '0' && digit <= '9')
		return (int)digit - '0';
	return digit >= 'a' && digit <= 'f' ? (int)digit - 'a' + 10 : -1;
}

static bool read_id(const struct record_text *text, const uint8_t *bytes, uint8_t *out, size_t size)
{
	if (text->coding == CODING_BINARY) {
		memcpy(out, bytes, size);
		return true;
	}
	if (text->size != 2 * size * request_unit_size(text))
		return false;
	struct reader digits = reader_at(bytes, text->size, 0);

	for (size_t i = 0; i < size; i++) {
		int high = hex_value(reader_unsigned(&digits, request_unit_size(text)));
		int low = hex_value(reader_unsigned(&digits, request_unit_size(text)));

		if (high < 0 || low < 0)
			return false;
		out[i] = high << 4 | low;
	}
	return true;
}

static size_t bytes_kept(const struct record_text *text, size_t max_length)
{
	return MIN(text->size, max_length * request_unit_size(text));
}

static void decode(const struct record_text *text, const uint8_t *bytes, size_t max_length,
		   char out[THREAD_NAME_SIZE])
{
	size_t size = bytes_kept(text, max_length);

	if (text->coding != CODING_UTF8) {
		thread_name_decode(reader_at(bytes, size, 0), text->size,
				   text->coding == CODING_UTF16, out);
		return;
	}
	memcpy(out, bytes, size);
	size_t length = text_clean(out, size);

	snprintf(out + length, THREAD_NAME_SIZE - length, "%s",
		 size < text->size ? NAME_CUT_MARK : "");
}

static uint64_t hash_text(const struct record_text *text, const uint8_t *bytes, size_t max_length,
			  uint64_t seed)
{
	size_t size = bytes_kept(text, max_length);

	return XXH3_64bits_withSeed(bytes, size,
				    seed + (size < text->size) + 2 * request_unit_size(text));
}

/* The method and the route; or the root span's name; or until there is a route, the method. */
static const char *endpoint_of(struct request_names *names, const struct record_request *read)
{
	bool has_name = read->name.text.size;
	bool has_method =
		read->serves_http && read->method.text.size && (read->has_route || !has_name);
	uint64_t key = hash_text(&read->name.text, read->name.bytes, MAX_NAME_LENGTH, table_seed);
	char method[THREAD_NAME_SIZE] = "", name[THREAD_NAME_SIZE];

	if (!has_name && !has_method)
		return NULL;
	if (has_method)
		key = hash_text(&read->method.text, read->method.bytes, MAX_METHOD_LENGTH, key);
	const char *known = table_get(&names->endpoints, key | 1);

	if (known || names->endpoints.count == MAX_ENDPOINTS)
		return known ?: OTHER_ENDPOINTS;
	if (has_method)
		decode(&read->method.text, read->method.bytes, MAX_METHOD_LENGTH, method);
	decode(&read->name.text, read->name.bytes, MAX_NAME_LENGTH, name);
	char *endpoint = xasprintf("%s%s%s", method, has_method && has_name ? " " : "", name);

	endpoint[text_clean(endpoint, strlen(endpoint))] = '\0';
	return table_insert(&names->endpoints, key | 1)->pointer = endpoint;
}

struct observed_request request_of(struct request_names *names, const struct record_request *read)
{
	struct observed_request request = { .ids.is_local_root = read->is_local_root };

	if (read->state != REQUEST_FOUND)
		return (struct observed_request){ .is_unknown = read->state != REQUEST_NONE };
	if (!ID_OF(read->trace, request.ids.trace) || !ID_OF(read->span, request.ids.span))
		return (struct observed_request){ .is_unknown = true };
	if (!span_ids_exist(&request.ids))
		return (struct observed_request){ 0 };
	request.endpoint = endpoint_of(names, read);
	request.is_provisional = request.endpoint && request_awaits_route(read);
	return request;
}
