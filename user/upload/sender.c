#include "upload/sender.h"

#include "base/clock.h"
#include "base/log.h"
#include "profile/carving.h"

/*
 * These are within Pyroscope's default limits, which also apply behind a collector. Pyroscope
 * answers 429 for ever to a profile of over 2 MiB before compression.
 */
#define MAX_STACKS 16000
#define MAX_BYTES MIB

#define SIZE_LIMIT_LIFETIME (600 * NS_PER_SECOND)
#define OLDEST_TAKEN_LIFETIME (60 * NS_PER_SECOND)
#define WARNING_INTERVAL (60 * NS_PER_SECOND)
/* No working backend refuses a request this small for its size. */
#define SURELY_SMALL (64 * KIB)

struct delivery {
	struct http_exchange exchange; /* first, so that a pointer to it is one to the whole */
	size_t part;
	bool repeats;
	size_t stacks, plain_size;
	uint64_t samples;
	uint64_t start_unix_ms;
	uint64_t began;
};

static struct part *part_at(const struct sender *sender, size_t index)
{
	return &sender->progress.parts.items[index];
}

static void delivery_free(struct delivery *delivery)
{
	http_exchange_clear(&delivery->exchange);
	free(delivery);
}

void sender_clear(struct sender *sender)
{
	http_client_free(sender->client);
	vec_for_each(delivery, &sender->deliveries)
		delivery_free(*delivery);
	vec_free(&sender->deliveries);
	progress_close(&sender->progress);
	http_settings_free(&sender->settings);
	pairs_free(&sender->attributes);
}

/*
 * Repeats get only half of the requests, so that parts which always hang cannot block the others.
 */
bool sender_has_room(const struct sender *sender, bool repeats)
{
	size_t repeating = 0, bytes = 0;

	vec_for_each(delivery, &sender->deliveries) {
		repeating += (*delivery)->repeats;
		bytes += (*delivery)->repeats == repeats ? (*delivery)->plain_size : 0;
	}
	return sender->deliveries.count < sender->throttle.at_once && bytes < MAX_BYTES &&
	       (!repeats || 2 * repeating < sender->throttle.at_once);
}

bool sender_finds_too_old(const struct sender *sender, struct window_file window)
{
	return window.start_unix_ms < sender->oldest_taken_unix_ms &&
	       monotonic_ns() < sender->oldest_taken_expires;
}

/* Each sample that has a time is sent by itself. */
static size_t count_stacks(const struct profile *part)
{
	cleanup(carving_finish) struct carving carving = carving_start(part, CARVE_BY_MOMENT);
	size_t count, stacks = 0;
	const struct profile_entry *entries = profile_entries(part, &count);

	for (size_t i = 0; i < count; i++) {
		struct profile_entry left = entries[i];

		for (struct carved_part carved; carving_next(&carving, &left, &carved);)
			stacks++;
	}
	return MAX(stacks, count);
}

/*
 * Encodes the entries from @first up to @end. Returns false if they must be split to fit a request.
 */
static bool encode(const struct sender *sender, const struct outgoing *outgoing, size_t first,
		   size_t end, size_t max_bytes, struct delivery *delivery)
{
	cleanup(profile_freep) struct profile *profile =
		outgoing_part(outgoing, first, end, sender->backend->takes_times);

	delivery->stacks = count_stacks(profile);
	if (delivery->stacks > MAX_STACKS)
		return false;
	struct payload payload =
		sender->backend->encode(profile, &sender->settings, &sender->attributes);
	if (delivery->stacks > 1 && payload.plain_size > max_bytes) {
		free(payload.bytes);
		return false;
	}
	delivery->exchange.request =
		(struct http_request){ sender->backend->content_type, payload.gzipped,
				       payload.bytes, payload.size, sender->throttle.timeout_ms };
	delivery->plain_size = payload.plain_size;
	delivery->samples = (uint64_t)profile_sums(profile, 0).count;
	delivery->start_unix_ms = profile_info(profile)->start_unix_ns / NS_PER_MS;
	return true;
}

/*
 * Encodes as much of @part as fits a request, and returns where that ends. A part that was sent
 * before is known to fit, and stays whole.
 */
static size_t encode_what_fits(struct sender *sender, const struct outgoing *outgoing,
			       const struct part *part, struct delivery *delivery)
{
	size_t end = outgoing_profile_end(outgoing, part->first, sender->backend->one_resource);
	size_t count = MIN(end, part->end) - part->first, max_bytes = MAX_BYTES;

	if (!part->was_sent && monotonic_ns() < sender->size_limit_expires)
		max_bytes = MIN(max_bytes, sender->size_limit);
	if (!part->was_sent && sender->most_entries)
		count = MIN(count, sender->most_entries);
	while (!encode(sender, outgoing, part->first, part->first + count, max_bytes, delivery))
		sender->most_entries = count = (count + 1) / 2;
	/* Stacks differ in size, so the next part may have room for more. */
	if (count == sender->most_entries)
		sender->most_entries += count / 4 + 1;
	return part->first + count;
}

void sender_begin(struct sender *sender, const struct outgoing *outgoing, size_t index)
{
	struct part *part = part_at(sender, index);

	part->end = MIN(part->end, outgoing_length(outgoing));
	if (part->first >= part->end) {
		progress_finish(&sender->progress, index, WINDOW_SENT);
		return;
	}
	struct delivery *delivery = xnew(struct delivery);
	size_t end = encode_what_fits(sender, outgoing, part, delivery);
	if (end < part->end) {
		part->was_sent = false;
		progress_cut(&sender->progress, index, (uint32_t)end);
		part = part_at(sender, index);
	}
	part->under_way = part->was_sent = true;
	delivery->part = index;
	delivery->repeats = part->failures;
	delivery->began = monotonic_ns();
	vec_push(&sender->deliveries, delivery);
	http_post(sender->client, &delivery->exchange);
}

void sender_postpone(struct sender *sender, size_t index)
{
	struct part *part = part_at(sender, index);

	part->not_before =
		monotonic_ns() + throttle_wait_of_part(&sender->throttle, ++part->failures);
}

static void warn(struct sender *sender, const struct delivery *delivery, enum request_result result,
		 const char *consequence)
{
	if (monotonic_ns() < sender->next_warning[result])
		return;
	sender->next_warning[result] = monotonic_ns() + WARNING_INTERVAL;
	sender->failing |= result == REQUEST_FAILED;
	log_warning("upload to %s: %s; %s", sender->settings.shown_url,
		    delivery->exchange.response.problem, consequence);
}

static void note_refusal(struct sender *sender, const struct delivery *delivery,
			 enum refusal refusal)
{
	if (sender->counters.is_refused[refusal])
		return;
	sender->failing = true;
	log_warning("upload to %s: %s; %s. Windows wait in the store, and jprof will try again",
		    sender->settings.shown_url, delivery->exchange.response.problem,
		    refusal_advice(refusal));
	sender->counters.is_refused[refusal] = true;
}

/* Counts all of @window's waiting parts as failed, so that the next window gets its turn. */
static void postpone_window(struct sender *sender, uint64_t window)
{
	vec_for_each(part, &sender->progress.parts) {
		if (part->window == window && !part->under_way)
			part->failures = MAX(part->failures, 1);
	}
}

static void note_failed(struct sender *sender, const struct delivery *delivery,
			enum refusal refusal)
{
	struct part *part = part_at(sender, delivery->part);

	part->is_refused = refusal != REFUSAL_NONE;
	sender_postpone(sender, delivery->part);
	if (sender->throttle.backoff_ns)
		postpone_window(sender, part->window);
	/* A refusal of one window's time is no reason to hold back the other windows. */
	if (refusal != REFUSAL_CLOCK)
		throttle_note_failure(&sender->throttle, delivery->began,
				      &delivery->exchange.response);
	if (refusal)
		note_refusal(sender, delivery, refusal);
	else
		warn(sender, delivery, REQUEST_FAILED, "will try again");
}

static void note_recovery(struct sender *sender)
{
	bool some_failed = false, some_refused = false;

	vec_for_each(part, &sender->progress.parts) {
		some_failed |= part->failures > 0;
		some_refused |= part->is_refused;
	}
	for (int refusal = 0; !some_refused && refusal < REFUSAL_COUNT; refusal++)
		sender->counters.is_refused[refusal] = false;
	if (!some_failed) {
		sender->failing = false;
		log_info("uploads to %s work again", sender->settings.shown_url);
	}
}

static void note_accepted(struct sender *sender, const struct delivery *delivery)
{
	sender->counters.samples_sent += delivery->samples;
	sender->counters.bytes += delivery->exchange.request.size;
	sender->counters.last_success_unix_seconds = clock_ns(CLOCK_REALTIME) / NS_PER_SECOND;
	sender->largest_accepted = MAX(sender->largest_accepted, delivery->plain_size);
	progress_finish(&sender->progress, delivery->part, WINDOW_SENT);
	if (sender->failing)
		note_recovery(sender);
}

static void note_rejected(struct sender *sender, const struct delivery *delivery,
			  struct answer answer)
{
	bool too_old = answer.result == REQUEST_TOO_OLD;

	if (too_old) {
		sender->oldest_taken_unix_ms = answer.oldest_taken_unix_ms;
		sender->oldest_taken_expires = monotonic_ns() + OLDEST_TAKEN_LIFETIME;
	}
	warn(sender, delivery, answer.result,
	     too_old ? "windows this old stay in the store, but will not be sent again. To take "
		       "older ones, raise Pyroscope's -validation.reject-older-than"
		     : "those samples stay in the store, but will not be sent again");
	sender->counters.samples_rejected += delivery->samples;
	progress_finish(&sender->progress, delivery->part,
			too_old ? WINDOW_TOO_OLD : WINDOW_REJECTED);
}

/*
 * A part of several stacks is split. A single stack is dropped if it really is large. If it is no
 * larger than what the backend has taken before, the backend is at fault, and it is repeated.
 */
static enum request_result judge_too_large(struct sender *sender, const struct delivery *delivery)
{
	if (delivery->stacks > 1) {
		sender->size_limit = delivery->plain_size * 2 / 3;
		sender->size_limit_expires = monotonic_ns() + SIZE_LIMIT_LIFETIME;
		part_at(sender, delivery->part)->was_sent = false;
		return REQUEST_TOO_LARGE;
	}
	if (delivery->plain_size > (sender->largest_accepted ?: SURELY_SMALL))
		return REQUEST_REJECTED;
	sender->size_limit_expires = sender->most_entries = 0;
	return REQUEST_FAILED;
}

static void act_on_answer(struct sender *sender, struct delivery *delivery)
{
	struct answer answer =
		answer_of(sender->backend, &delivery->exchange, delivery->start_unix_ms);

	part_at(sender, delivery->part)->under_way = false;
	if (answer.result == REQUEST_TOO_LARGE)
		answer.result = judge_too_large(sender, delivery);
	sender->counters.requests[answer.result]++;
	if (answer.result == REQUEST_TOO_LARGE)
		return;
	if (answer.result == REQUEST_FAILED) {
		note_failed(sender, delivery, answer.refusal);
		return;
	}
	throttle_note_receipt(&sender->throttle, delivery->began);
	if (answer.result == REQUEST_ACCEPTED)
		note_accepted(sender, delivery);
	else
		note_rejected(sender, delivery, answer);
}

void sender_collect(struct sender *sender, int most_ms)
{
	for (struct http_exchange *ended; (ended = http_wait(sender->client, most_ms));
	     most_ms = 0) {
		struct delivery *delivery = (struct delivery *)ended;
		size_t i = 0;

		while (sender->deliveries.items[i] != delivery)
			i++;
		sender->deliveries.items[i] = sender->deliveries.items[--sender->deliveries.count];
		act_on_answer(sender, delivery);
		delivery_free(delivery);
	}
}
