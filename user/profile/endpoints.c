#include "profile/endpoints.h"

#define MAX_WAITING 4096
#define GENERATION_SIZE 16384

struct known_endpoint {
	uint64_t time; /* of the sample that told it */
	uint8_t root[SPAN_ID_SIZE];
	uint32_t name; /* in the generation's names */
	bool is_provisional;
	bool is_ambiguous; /* the trace has several roots here, and their names differ */
};

struct waiting_posting {
	struct posting posting;
	uint64_t request;
	string_id endpoint; /* its own, in the profile; 0 if it has none */
};

static void clear_generation(struct endpoint_generation *generation)
{
	vec_free(&generation->requests);
	table_clear(&generation->positions, NULL);
	blob_set_clear(&generation->names);
}

void endpoints_clear(struct endpoints *endpoints)
{
	clear_generation(&endpoints->young);
	clear_generation(&endpoints->old);
	vec_free(&endpoints->waiting);
	table_clear(&endpoints->labels, NULL);
}

static struct known_endpoint *find_in(const struct endpoint_generation *generation,
				      uint64_t request)
{
	const struct table_slot *slot = table_find(&generation->positions, request);

	return slot ? &generation->requests.items[slot->value - 1] : NULL;
}

static uint32_t intern_name(struct endpoints *endpoints, const char *name)
{
	return blob_set_intern(&endpoints->young.names, name, strlen(name));
}

static struct known_endpoint *keep(struct endpoints *endpoints, uint64_t request,
				   struct known_endpoint known)
{
	struct endpoint_generation *young = &endpoints->young;

	vec_push(&young->requests, known);
	table_insert(&young->positions, request)->value = young->requests.count;
	return &young->requests.items[young->requests.count - 1];
}

/* What it returns is in the young generation, so a request is remembered while it goes on. */
static struct known_endpoint *find(struct endpoints *endpoints, uint64_t request)
{
	struct known_endpoint *known = find_in(&endpoints->young, request);
	const struct known_endpoint *old = known ? NULL : find_in(&endpoints->old, request);

	if (!old)
		return known;
	known = keep(endpoints, request, *old);
	known->name = intern_name(endpoints, blob_set_get(&endpoints->old.names, old->name));
	return known;
}

static void learn(struct endpoints *endpoints, uint64_t request,
		  const struct observed_request *told, uint64_t time)
{
	struct known_endpoint *known = find(endpoints, request);
	struct known_endpoint news = { time, .name = intern_name(endpoints, told->endpoint),
				       .is_provisional = told->is_provisional };

	memcpy(news.root, told->ids.span, sizeof(news.root));
	if (!known) {
		keep(endpoints, request, news);
	} else if (memcmp(known->root, news.root, sizeof(news.root)) != 0) {
		known->is_ambiguous |= known->name != news.name;
	} else if (known->is_provisional != news.is_provisional ? known->is_provisional
								: time >= known->time) {
		news.is_ambiguous = known->is_ambiguous;
		*known = news;
	}
}

static void post(struct endpoints *endpoints, struct ledger *ledger,
		 struct waiting_posting *waiting, const struct known_endpoint *known)
{
	struct frames *frames = profile_frames(ledger->profile);
	struct profile_entry *entry = &waiting->posting.entry;
	string_id endpoint = waiting->endpoint;

	if (known && !known->is_ambiguous)
		endpoint = frames_intern_string(frames,
						blob_set_get(&endpoints->young.names, known->name));
	if (endpoint) {
		uint64_t *labels =
			&table_insert(&endpoints->labels, (uint64_t)entry->labels << 32 | endpoint)
				 ->value;

		if (!*labels) {
			const struct label label = { frames_intern_string(frames, LABEL_ENDPOINT),
						     endpoint };

			*labels = profile_extend_labels(ledger->profile, entry->labels, &label, 1);
		}
		entry->labels = *labels;
	}
	ledger_post(ledger, &waiting->posting);
}

/* Posts the first @count, but for at most @patience of them whose endpoint may yet be told. */
static void post_oldest(struct endpoints *endpoints, struct ledger *ledger, size_t count,
			size_t patience)
{
	struct waiting_posting *waiting = endpoints->waiting.items;
	size_t kept = 0;

	for (size_t i = 0; i < endpoints->waiting.count; i++) {
		const struct known_endpoint *known = find(endpoints, waiting[i].request);
		bool may_learn = (!known || known->is_provisional) && i + patience >= count;

		if (i >= count || may_learn)
			waiting[kept++] = waiting[i];
		else
			post(endpoints, ledger, &waiting[i], known);
	}
	endpoints->waiting.count = kept;
}

void endpoints_add(struct endpoints *endpoints, struct ledger *ledger,
		   const struct posting *posting, const struct observation *observation)
{
	const struct observed_request *told = &observation->request;
	const char *pid = profile_label(ledger->profile, posting->entry.labels, LABEL_PID);
	struct waiting_posting waiting = {
		*posting, span_ids_request(&told->ids, pid ? strtoull(pid, NULL, 10) : 0), 0
	};

	if (endpoints->young.requests.count >= GENERATION_SIZE) {
		clear_generation(&endpoints->old);
		endpoints->old = endpoints->young;
		endpoints->young = (struct endpoint_generation){ 0 };
	}
	if (told->endpoint) {
		learn(endpoints, waiting.request, told, posting->seen.time);
		waiting.endpoint =
			frames_intern_string(profile_frames(ledger->profile), told->endpoint);
	}
	vec_push(&endpoints->waiting, waiting);
	if (endpoints->waiting.count >= MAX_WAITING)
		post_oldest(endpoints, ledger, MAX_WAITING / 4 * 3, MAX_WAITING / 2);
}

void endpoints_settle(struct endpoints *endpoints, struct ledger *ledger)
{
	post_oldest(endpoints, ledger, endpoints->waiting.count, 0);
	vec_free(&endpoints->waiting);
	table_clear(&endpoints->labels, NULL);
}
