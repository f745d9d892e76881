/* A store of made-up windows, each of which can be worked out again from its seed. */
#pragma once

#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/random.h"
#include "format/pprof/pprof.h"
#include "profile/history.h"
#include "profile/intern.h"
#include "store/indexer.h"
#include "store/reader.h"

#define FIRST_SECOND 1790000000ULL
#define WINDOW_SECONDS 10
#define MAX_DEPTH 6

static const char *const services[] = { "cart", "search", "auth" };
static const char *const event_names[] = { "cpu", "alloc" };

struct made_window {
	uint64_t seed, start_second;
	size_t samples;
	size_t variety; /* how many methods there are at each depth */
	bool has_requests; /* one for each sample */
};

struct made_sample {
	unsigned int second, service, thread, event;
	unsigned int methods[MAX_DEPTH], depth, line;
	int64_t count, weight;
};

static struct {
	char path[32];
	int folder;
	struct store *store;
	struct indexer *indexer;
} fixture;

static inline uint64_t below(uint64_t *random, uint64_t limit)
{
	return random_next(random) % limit;
}

/* One window in eight is taken at half the rate, as under the daemon's budget. */
static inline uint64_t period_of(const struct made_window *window)
{
	return window->seed % 8 ? 1000 : 2000;
}

static inline struct made_sample sample_of(const struct made_window *window, size_t index)
{
	uint64_t random = XXH3_64bits_withSeed(&index, sizeof(index), window->seed);
	struct made_sample sample = { .second = below(&random, WINDOW_SECONDS) };

	sample.service = below(&random, ARRAY_SIZE(services));
	sample.thread = below(&random, 4);
	sample.event = window->seed % 5 && below(&random, 3) == 0;
	sample.depth = 1 + below(&random, MAX_DEPTH);
	sample.line = 1 + below(&random, 3);
	for (unsigned int i = 0; i < sample.depth; i++)
		sample.methods[i] = below(&random, i ? window->variety : 3);
	sample.count = 1 + (int64_t)below(&random, 3);
	/* The first method of all allocates the largest objects. */
	sample.weight = sample.event ? 1 + (int64_t)below(&random, sample.methods[0] ? 500 : 9000)
				     : sample.count * (int64_t)period_of(window);
	return sample;
}

static inline struct span_ids ids_of(const struct made_window *window, size_t index)
{
	const uint64_t words[] = { window->seed, index, 1 };
	struct span_ids ids = { .is_local_root = true };

	memcpy(&ids, words, sizeof(words));
	return ids;
}

/* Only the first request of window 3 takes long. */
static inline void add_request(struct profile *profile, const struct made_window *window,
			       size_t index, stack_id stack, labels_id labels)
{
	const struct made_sample sample = sample_of(window, index);
	const struct span_ids ids = ids_of(window, index);
	const struct moment moment = {
		.offset_ns = (int64_t)(sample.second * NS_PER_SECOND),
		.duration_ns = window->seed == 3 && !index ? NS_PER_SECOND / 2 : index * 1000,
		.count = sample.count,
		.weight = sample.weight,
		.stack = stack,
		.labels = labels,
		.event = sample.event,
	};

	history_add(profile_need_history(profile), moment, &ids);
}

/* Between them, these frames use every field that a window stores. */
static inline frame_id frame_of(struct frames *frames, unsigned int method, unsigned int line)
{
	char name[16];

	snprintf(name, sizeof(name), "m%u", method);
	struct frame frame = { .name = frames_intern_string(frames, name), .line = line };

	if (method % 3 == 2) {
		const struct binary library = { frames_intern_string(frames, "/lib/libz.so"),
						frames_intern_string(frames, "0badc0de") };

		frame.kind = FRAME_NATIVE;
		frame.binary = frames_intern_binary(frames, &library);
		frame.address = 0x1000 + method;
	} else {
		frame.kind = method % 3 ? FRAME_INLINED : FRAME_C2;
		frame.flags = method % 4 == 3 ? FRAME_NATIVE_METHOD : 0;
		frame.class_name = frames_intern_string(frames, "shop/Caf\xc3\xa9");
		frame.signature = frames_intern_string(frames, "(I)V");
		frame.file = frames_intern_string(frames, "Cafe.java");
	}
	return frames_intern(frames, &frame);
}

static inline struct pprof_bytes encode(const struct made_window *window)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	struct frames *frames = profile_frames(profile);
	const struct profile_event events[] = { { "cpu", "nanoseconds", period_of(window), false },
						{ "alloc", "bytes", 0, true } };

	*profile_info(profile) = (struct profile_info){
		.start_unix_ns = window->start_second * NS_PER_SECOND,
		.duration_ns = WINDOW_SECONDS * NS_PER_SECOND,
		.target = frames_intern_string(frames, "every process"),
		.jvm = frames_intern_string(frames, "a JVM"),
		.several_processes = true,
		.samples = 60,
		.complete = 50,
		.lost = 4,
		.approximate = 3,
		.compiled = 20,
		.exact = 1,
	};
	profile_widen_buckets(profile, NS_PER_SECOND);
	for (size_t event = 0; event < (window->seed % 5 ? 2 : 1); event++)
		profile_add_event(profile, &events[event]);
	for (size_t i = 0; i < window->samples; i++) {
		const struct made_sample sample = sample_of(window, i);
		const struct label labels[] = { text_label(frames, "service",
							   services[sample.service]),
						number_label(frames, LABEL_TID, sample.thread) };
		stack_id stack = 0;

		for (unsigned int at = 0; at < sample.depth; at++)
			stack = profile_extend_stack(
				profile, stack, frame_of(frames, sample.methods[at], sample.line));
		profile_add(profile, stack, profile_intern_labels(profile, labels, 2), sample.event,
			    sample.second * NS_PER_SECOND, sample.count, sample.weight);
		if (window->has_requests)
			add_request(profile, window, i, stack,
				    profile_intern_labels(profile, labels, 2));
	}
	return pprof_encode(profile);
}

static inline uint64_t add_window(const struct made_window *window)
{
	const struct pprof_bytes encoded = encode(window);

	return store_add(fixture.store, window->start_second * NS_PER_SECOND, encoded.bytes,
			 encoded.size);
}

static inline void stop_daemon(void)
{
	indexer_free(take(fixture.indexer));
	assert_int_equal(store_close(take(fixture.store)), 0);
}

/* The indexer gets no thread, so it works only in indexer_catch_up(). */
static inline void start_daemon(uint64_t max_bytes, uint64_t max_age_ns, size_t memory_bound)
{
	struct error err;

	stop_daemon();
	if (store_open(&(struct store_options){ fixture.path, max_bytes, max_age_ns },
		       &fixture.store, &err) < 0)
		fail_msg("%s", err.message);
	fixture.indexer = indexer_new(fixture.store, memory_bound);
}

static inline int make_store(unused_state)
{
	strcpy(fixture.path, "/tmp/jprof-store-test-XXXXXX");
	fixture.folder = mkdtemp(fixture.path) ? open(fixture.path, O_RDONLY | O_DIRECTORY) : -1;
	return MIN(fixture.folder, 0);
}

static inline int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			       int type __attribute__((unused)),
			       struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

static inline int remove_store(unused_state)
{
	stop_daemon();
	close(fixture.folder);
	return nftw(fixture.path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

#define store_test(function) cmocka_unit_test_setup_teardown(function, make_store, remove_store)

struct listing {
	window_files windows;
	rollup_files rollups;
};

static inline struct listing list_store(void)
{
	struct listing listing = { 0 };
	struct error err;

	assert_int_equal(store_list(fixture.folder, &listing.windows, &listing.rollups, &err), 0);
	return listing;
}

static inline void listing_free(struct listing *listing)
{
	vec_free(&listing->windows);
	vec_free(&listing->rollups);
}

static inline struct store_result read_store(struct store_query query)
{
	struct store_result result = { 0 };
	struct error err;

	query.until_unix_ms = query.until_unix_ms ?: UINT64_MAX;
	if (store_read(fixture.folder, &query, &result, &err) < 0)
		fail_msg("%s", err.message);
	return result;
}

/* How many windows a query of the whole store finds in no roll-up. */
static inline size_t count_decoded(void)
{
	cleanup(store_result_clear) struct store_result result =
		read_store((struct store_query){ 0 });

	return result.windows_decoded;
}
