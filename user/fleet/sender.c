#include "fleet/sender.h"

#include "base/clock.h"
#include "base/log.h"
#include "fleet/outgoing.h"

#define HTTP_TOO_LARGE 413
#define SIZE_LIMIT_LIFETIME (600 * NS_PER_SECOND)
#define WARNING_INTERVAL (60 * NS_PER_SECOND)
/* No working backend refuses a request this small for its size. */
#define SURELY_SMALL (64 * KIB)

static void warn(struct sender *sender, const char *consequence)
{
	if (monotonic_ns() < sender->next_warning)
		return;
	sender->next_warning = monotonic_ns() + WARNING_INTERVAL;
	sender->failing = true;
	log_warning("upload to %s: %s; %s", sender->settings.shown_url, sender->response.problem,
		    consequence);
}

/* A 413 for a single stack means either a giant stack, or a backend that is out of order. */
static enum request_result judge_too_large(struct sender *sender, size_t entries, size_t size)
{
	if (entries > 1) {
		sender->size_limit = size * 2 / 3;
		sender->size_limit_expires = monotonic_ns() + SIZE_LIMIT_LIFETIME;
		return REQUEST_TOO_LARGE;
	}
	if (size > (sender->largest_accepted ?: SURELY_SMALL))
		return REQUEST_REJECTED;
	sender->size_limit = 0;
	return REQUEST_FAILED;
}

static enum request_result judge(struct sender *sender, size_t entries, size_t size)
{
	struct http_response *response = &sender->response;

	if (!response->status)
		return REQUEST_FAILED;
	/* No protobuf message begins so. */
	if (response->status / 100 == 2 && response->size && response->body[0] == '<') {
		http_add_reason(sender->client, response, "a web page answered, so check the URL");
		return REQUEST_FAILED;
	}
	cleanup(freep) char *reason = sender->backend->explain(response);
	if (reason)
		http_add_reason(sender->client, response, reason);
	if (response->status / 100 == 2)
		return reason ? REQUEST_REJECTED : REQUEST_ACCEPTED;
	if (response->status == HTTP_TOO_LARGE)
		return judge_too_large(sender, entries, size);
	return sender->backend->should_retry(response->status) ? REQUEST_FAILED : REQUEST_REJECTED;
}

static void note_accepted(struct sender *sender, size_t size, size_t size_on_wire)
{
	sender->counters.bytes += size_on_wire;
	sender->counters.last_success_unix_seconds = clock_ns(CLOCK_REALTIME) / NS_PER_SECOND;
	sender->largest_accepted = MAX(sender->largest_accepted, size);
	if (sender->failing)
		log_info("uploads to %s work again", sender->settings.shown_url);
	sender->failing = false;
}

static uint64_t count_samples(const struct profile *profile)
{
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	uint64_t samples = 0;

	for (size_t i = 0; i < count; i++)
		samples += (uint64_t)entries[i].count;
	return samples;
}

static enum request_result send_part(struct sender *sender, const struct profile *part,
				     size_t entries)
{
	struct payload payload =
		sender->backend->encode(part, &sender->settings, &sender->attributes);
	cleanup(freep) void *body = payload.bytes;
	size_t size = payload.plain_size;

	if (monotonic_ns() >= sender->size_limit_expires)
		sender->size_limit = 0;
	if (entries > 1 && size > (sender->size_limit ?: sender->backend->max_bytes))
		return REQUEST_TOO_LARGE;

	http_post(sender->client,
		  &(struct http_request){ sender->backend->content_type, payload.gzipped, body,
					  payload.size },
		  &sender->response);

	enum request_result result = judge(sender, entries, size);
	sender->counters.requests[result]++;
	if (result == REQUEST_ACCEPTED) {
		sender->counters.samples_sent += count_samples(part);
		note_accepted(sender, size, payload.size);
	} else if (result == REQUEST_REJECTED) {
		sender->counters.samples_rejected += count_samples(part);
		sender->rejected_some = true;
		warn(sender, "those samples stay in the store, but will not be sent again");
	} else if (result == REQUEST_FAILED) {
		warn(sender, "will try again");
	}
	return result;
}

bool sender_send(struct sender *sender, const struct profile *outgoing, struct store_cursor *cursor)
{
	size_t total, most = sender->backend->max_entries;

	profile_entries(outgoing, &total);
	while (cursor->entries < total) {
		size_t left = sender->backend->one_service
				      ? outgoing_service_length(outgoing, cursor->entries)
				      : total - cursor->entries;
		size_t entries = MIN(left, most);
		cleanup(profile_freep) struct profile *part =
			outgoing_part(outgoing, cursor->entries, entries);
		enum request_result result = send_part(sender, part, entries);

		if (result == REQUEST_FAILED)
			return false;
		if (result == REQUEST_TOO_LARGE) {
			most = (entries + 1) / 2;
			continue;
		}
		/* Stacks differ in size, so the next part may have room for more. */
		most = MIN(most + most / 4 + 1, sender->backend->max_entries);
		cursor->entries += entries;
		store_cursor_save(cursor);
	}
	return true;
}
