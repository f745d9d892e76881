/*
 * Makes room in a full history. A request is kept or dropped whole: the slowest stay, and the rest
 * have a chance in proportion to their length. Other moments go one by one. What stays is
 * scaled up by its chance, which keeps every sum right on average.
 */
#include "base/clock.h"
#include "base/random.h"
#include "profile/history.h"

/* A request that was seen this recently may go on, and prove slow. */
#define GRACE_NS (2 * NS_PER_SECOND)
/* Added to each length, so that a request of one sample has a chance too. */
#define LEAST_LENGTH_NS NS_PER_MS
/* A request with more than one in so many of the moments loses them one by one. */
#define OVERSIZE_SHARE 32
#define MAX_ROUNDS 40

/* What is kept or dropped as one. Its chance is its size over the threshold. */
struct lot {
	double size;
	uint32_t moments;
};

typedef VEC(struct lot) lot_list;

struct thinned_request {
	int64_t first_ns, last_ns;
	uint32_t moments;
	float scale;
	double chance; /* 0: it is dropped */
};

struct thinner {
	struct history *history;
	VEC(struct thinned_request) requests;
	uint32_t *request_of; /* by span: an index in @requests */
};

static bool happens(struct history *history, double chance)
{
	return chance >= 1 || random_between(&history->random, 0, 1) < chance;
}

/* The threshold at which @room moments stay, on average; 0 if all can. */
static double find_threshold(const lot_list *lots, double room)
{
	double threshold = __builtin_inf(), all = 0;

	vec_for_each(lot, lots)
		all += lot->moments;
	if (all <= room)
		return 0;
	for (int round = 0; round < MAX_ROUNDS; round++) {
		double light = 0, sure = 0, before = threshold;

		vec_for_each(lot, lots) {
			if (lot->size < threshold)
				light += lot->size * lot->moments;
			else
				sure += lot->moments;
		}
		threshold = MIN(before, light / MAX(room - sure, 1));
		if (threshold > 0.999 * before)
			break;
	}
	return threshold;
}

static double chance_of(double size, double threshold)
{
	return size < threshold ? size / threshold : 1;
}

static void list_requests(struct thinner *thinner)
{
	const struct history *history = thinner->history;
	struct table known = { 0 }; /* one more than the index of each */

	thinner->request_of = xcalloc(history->spans.count + 1, sizeof(uint32_t));
	for (span_ref ref = 1; ref <= history->spans.count; ref++) {
		const struct span *span = history_span(history, ref);
		uint64_t *number = &table_insert(&known, span_ids_request(&span->ids, 0))->value;

		if (!*number) {
			vec_push(&thinner->requests,
				 { span->first_ns, span->last_ns, .chance = 1 });
			*number = thinner->requests.count;
		}
		struct thinned_request *request = &thinner->requests.items[*number - 1];

		request->first_ns = MIN(request->first_ns, span->first_ns);
		request->last_ns = MAX(request->last_ns, span->last_ns);
		thinner->request_of[ref] = *number - 1;
	}
	table_clear(&known, NULL);
	vec_for_each(moment, &history->moments) {
		if (!moment->span)
			continue;
		struct thinned_request *request =
			&thinner->requests.items[thinner->request_of[moment->span]];

		request->moments++;
		request->scale = MAX(request->scale, moment->request_scale);
	}
}

static bool is_oversize(const struct thinner *thinner, const struct thinned_request *request)
{
	return request->moments > thinner->history->max_moments / OVERSIZE_SHARE;
}

/* The request with which @moment stays or goes, or NULL if it does so alone. */
static const struct thinned_request *request_of(const struct thinner *thinner,
						const struct moment *moment)
{
	const struct thinned_request *request =
		moment->span ? &thinner->requests.items[thinner->request_of[moment->span]] : NULL;

	return request && !is_oversize(thinner, request) ? request : NULL;
}

static double moment_size(const struct moment *moment)
{
	return (double)MAX(moment->count, 1) * moment->scale;
}

static uint64_t length_of(const struct thinned_request *request)
{
	return (uint64_t)request->last_ns - (uint64_t)request->first_ns;
}

static double request_size(const struct thinned_request *request)
{
	return ((double)length_of(request) + LEAST_LENGTH_NS) * request->scale;
}

/* The time after which a request is spared. Those have *@spared moments, and at most @room. */
static int64_t find_grace(const struct thinner *thinner, size_t room, size_t *spared)
{
	int64_t newest = INT64_MIN;

	vec_for_each(request, &thinner->requests)
		newest = MAX(newest, request->last_ns);
	for (int64_t grace = GRACE_NS; thinner->requests.count; grace /= 2) {
		*spared = 0;
		vec_for_each(request, &thinner->requests) {
			if (request->last_ns > newest - grace && !is_oversize(thinner, request))
				*spared += request->moments;
		}
		if (*spared <= room)
			return newest - grace;
	}
	return newest;
}

static int compare_longest_first(const void *first, const void *second)
{
	uint64_t a = length_of(*(void *const *)first), b = length_of(*(void *const *)second);

	return (a < b) - (a > b);
}

/* A quarter of @room is for the latest requests, and another for the slowest. */
static void choose_requests(struct thinner *thinner, size_t room)
{
	struct history *history = thinner->history;
	size_t latest = 0, slowest = 0;
	int64_t recent = find_grace(thinner, room / 4, &latest);
	VEC(void *) ended = { 0 };
	lot_list lots = { 0 };

	vec_for_each(request, &thinner->requests) {
		if (request->last_ns <= recent && !is_oversize(thinner, request))
			vec_push(&ended, request);
	}
	vec_sort(&ended, compare_longest_first);
	vec_for_each(item, &ended) {
		const struct thinned_request *request = *item;

		if (!lots.count && slowest + request->moments <= room / 4)
			slowest += request->moments;
		else
			vec_push(&lots, { request_size(request), request->moments });
	}
	double threshold = find_threshold(&lots, (double)(room - latest - slowest));

	for (size_t i = ended.count - lots.count; i < ended.count; i++) {
		struct thinned_request *request = ended.items[i];

		request->chance = chance_of(request_size(request), threshold);
		if (request->chance < 1)
			history->whole_from_ns =
				MAX(history->whole_from_ns, length_of(request) + 1);
		if (!happens(history, request->chance))
			request->chance = 0;
	}
	vec_free(&ended);
	vec_free(&lots);
}

static bool keep(struct thinner *thinner, struct moment *moment, double threshold)
{
	const struct thinned_request *request = request_of(thinner, moment);

	if (request && request->chance)
		moment->request_scale /= (float)request->chance;
	if (request)
		return request->chance;

	double chance = chance_of(moment_size(moment), threshold);

	moment->scale /= (float)chance;
	return happens(thinner->history, chance);
}

void history_thin(struct history *history)
{
	struct thinner thinner = { .history = history };
	struct history old = { .spans = history->spans };
	size_t room = history->moments.count / 4 * 3, kept = 0;
	lot_list single = { 0 };

	list_requests(&thinner);
	vec_for_each(moment, &history->moments) {
		if (!request_of(&thinner, moment))
			vec_push(&single, { moment_size(moment), 1 });
	}
	/* Each kind has half of the room, and what the other leaves of its own half. */
	size_t in_requests = history->moments.count - single.count;
	size_t single_room = MIN(single.count, room - MIN(in_requests, room / 2));
	double threshold = find_threshold(&single, (double)single_room);

	vec_free(&single);
	choose_requests(&thinner, room - single_room);
	history->spans = (struct record_set){ 0 };
	vec_for_each(moment, &history->moments) {
		if (!keep(&thinner, moment, threshold))
			continue;
		if (moment->span)
			moment->span =
				history_intern_span(history, history_span(&old, moment->span));
		history->moments.items[kept++] = *moment;
	}
	history->moments.count = kept;
	history->is_thinned = true;
	history->thinnings++;
	record_set_clear(&old.spans);
	vec_free(&thinner.requests);
	free(thinner.request_of);
}
