#include "profiles.h"

#include <fcntl.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "cases.h"
#include "format/findings_text.h"
#include "format/folded/folded.h"
#include "format/gzip.h"
#include "format/input.h"
#include "format/jfr/jfr.h"
#include "format/otlp/otlp.h"
#include "format/page/page.h"
#include "format/pprof/pprof.h"
#include "format/request_table.h"
#include "format/summary.h"
#include "format/svg/svg.h"
#include "fuzz.h"
#include "profile/id_labels.h"
#include "profile/requests.h"

#define CASES_PER_SEED 2
#define FRAMES_PER_STACK 8
/* Each sample can take an event of its own. */
#define MAX_JFR_TOTAL 10000

static const struct view_options views[] = {
	{ 0 },
	{ .threads = true, .lines = true, .annotate = true, .all_frames = true },
	{ .sig = true, .dot = true, .simple = true, .threads = true, .without_ids = true },
};

struct text {
	char *bytes;
	size_t size;
};

static struct text written(format_writer *write, const struct output_request *request)
{
	struct text text;
	struct error err;
	FILE *out = open_memstream(&text.bytes, &text.size);

	write(out, request, &err);
	require(fclose(out) == 0);
	return text;
}

/* What jprof writes it must read again, with nothing lost. */
static void check_round_trip(const char *path, format_writer *write,
			     const struct output_request *request)
{
	cleanup(profile_freep) struct profile *again = NULL;
	struct text text = written(write, request);
	struct error err;

	fuzz_put(path, O_TRUNC, text.bytes, text.size);
	free(text.bytes);
	if (input_read(path, &again, &err) < 0)
		fuzz_fail(__FILE__, __LINE__, err.message);
	require(profile_total(again, 0) == profile_total(request->profile, 0));
}

/* A recording does not keep the order of events, nor one that has no samples. */
static void check_jfr(const char *path, const struct output_request *request)
{
	cleanup(profile_freep) struct profile *again = NULL;
	int64_t total = profile_total(request->profile, 0);
	struct error err;

	if (profile_event_count(request->profile) > 1 || !total || total > MAX_JFR_TOTAL)
		return;

	struct text text = written(jfr_write, request);

	fuzz_put(path, O_TRUNC, text.bytes, text.size);
	free(text.bytes);
	if (input_read(path, &again, &err) < 0)
		fuzz_fail(__FILE__, __LINE__, err.message);
	require(profile_total(again, 0) == total);
}

static void check_merge(const struct profile *profile)
{
	cleanup(profile_freep) struct profile *sum = profile_new();
	struct error err;

	if (profile_merge(sum, profile, &err) == 0 && profile_merge(sum, profile, &err) == 0)
		require(profile_total(sum, 0) == 2 * profile_total(profile, 0));
}

static void check_requests(const struct profile *profile, uint64_t choice)
{
	if (!history_has_spans(profile_history(profile)))
		return;

	cleanup(profile_freep) struct profile *slow =
		profile_of_slow_requests(profile, choice >> 32, choice >> 8 & 1);
	cleanup(profile_freep) struct profile *labelled = profile_with_id_labels(profile);
	cleanup(requests_free) struct requests requests = requests_of(profile);
	const struct request_split split = request_split(&requests, requests.list.items);
	uint64_t sum = 0;

	require(profile_total(labelled, 0) == profile_total(profile, 0));
	for (enum request_part part = 0; part < REQUEST_PART_COUNT; part++)
		sum += split.parts[part];
	require(sum == request_length(requests.list.items));
	if (profile_history(slow)->moments.count)
		history_thin(profile_history(slow));
}

static int write_summary(FILE *out, const struct output_request *request,
			 struct error *err __attribute__((unused)))
{
	summary_print(out, request, SUMMARY_ROWS);
	findings_print(out, request);
	request_table_print(out, request, REQUEST_ROWS);
	return 0;
}

/* One use for each input, since all of them would take ten times as long as the reading. */
static void use(const struct profile *profile, uint64_t choice)
{
	static format_writer *const writers[] = { folded_write, svg_write, page_write,
						  write_summary };
	static char *folded_path, *pprof_path, *jfr_path;
	struct output_request request = { profile, NULL,
					  &views[(choice >> 8) % ARRAY_SIZE(views)] };
	size_t size;

	folded_path = folded_path ?: fuzz_scratch_path("again.folded");
	pprof_path = pprof_path ?: fuzz_scratch_path("again.pb.gz");
	jfr_path = jfr_path ?: fuzz_scratch_path("again.jfr");
	switch (choice % 9) {
	case 8:
		return check_jfr(jfr_path, &request);
	case 0:
		return check_round_trip(folded_path, folded_write, &request);
	case 1:
		return check_round_trip(pprof_path, pprof_write, &request);
	case 2:
		check_requests(profile, choice);
		return check_merge(profile);
	case 3:
		/* The uploader encodes no part without a sample. */
		profile_entries(profile, &size);
		return free(size ? otlp_encode(profile, NULL, 0, &size) : NULL);
	default:
		request.base = choice >> 16 & 1 ? profile : NULL;
		free(written(writers[choice % ARRAY_SIZE(writers)], &request).bytes);
	}
}

uint64_t profiles_choice(const uint8_t *data, size_t size)
{
	return XXH3_64bits(data, size);
}

void profiles_use(const struct profile *profile, uint64_t choice)
{
	for (size_t frame = 1; frame <= frames_count(profile_frames(profile)); frame++)
		require_printable(profile_frames(profile), frame);
	/* `jprof report` gives its outputs none without an event. */
	if (profile_event_count(profile))
		use(profile, choice);
}

void profiles_run(const char *path, const uint8_t *data, size_t size)
{
	cleanup(profile_freep) struct profile *profile = NULL;
	struct error err = { 0 };

	fuzz_put(path, O_TRUNC, data, size);
	if (input_read(path, &profile, &err) < 0)
		require(err.message[0]);
	else
		profiles_use(profile, profiles_choice(data, size));
}

static labels_id thread_labels(struct profile *profile)
{
	static const char *const pairs[][2] = { { LABEL_THREAD, "main" },
						{ LABEL_TID, "43" },
						{ LABEL_PROCESS, "java" },
						{ LABEL_PID, "42" } };
	struct frames *frames = profile_frames(profile);
	struct label labels[ARRAY_SIZE(pairs)];

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		labels[i] = (struct label){ frames_intern_string(frames, pairs[i][0]),
					    frames_intern_string(frames, pairs[i][1]) };
	return profile_intern_labels(profile, labels, ARRAY_SIZE(labels));
}

static void add_example(struct profile *profile, stack_id stack, event_id event, size_t second)
{
	const struct moment moment = { .offset_ns = (int64_t)(second * NS_PER_SECOND),
				       .duration_ns = second * NS_PER_MS,
				       .count = 3,
				       .weight = 3 * NS_PER_MS,
				       .stack = stack,
				       .labels = thread_labels(profile),
				       .event = event };

	profile_add(profile, stack, moment.labels, event, moment.offset_ns, moment.count,
		    moment.weight);
	history_add(profile_need_history(profile), moment,
		    &(struct span_ids){ { second != 1 }, { 1 + event }, false });
}

struct profile *profiles_example(size_t first_case)
{
	static const struct profile_event events[CASES_PER_SEED] = {
		{ "cpu", "nanoseconds", NS_PER_MS, false }, { "alloc", "bytes", 0, true }
	};
	struct profile *profile = profile_new();

	*profile_info(profile) = (struct profile_info){ .start_unix_ns = NS_PER_SECOND,
							.duration_ns = 3 * NS_PER_SECOND,
							.several_processes = first_case % 2,
							.samples = 9,
							.complete = 8 };
	for (size_t i = 0; i < CASES_PER_SEED; i++) {
		const struct replay_case *replay = cases_get((first_case + i) % cases_count());
		event_id event = profile_add_event(profile, &events[i]);
		stack_id stack = 0;

		for (size_t at = MIN(replay->stack.count, FRAMES_PER_STACK); at-- > 0;) {
			stack = profile_extend_stack(profile, stack,
						     frames_import(profile_frames(profile),
								   replay->frames,
								   replay->stack.items[at]));
			if (at < 3)
				add_example(profile, stack, event, at);
		}
	}
	history_add_pause(profile_history(profile),
			  &(struct pause){ NS_PER_SECOND, NS_PER_MS, 42, 1, NS_PER_MS, 1, 2, 3 });
	history_add_reading(profile_history(profile),
			    &(struct jvm_reading){ 0, 42, { MIB, 2 * MIB }, 3, 7 });
	return profile;
}

void profiles_make_seeds(format_writer *write)
{
	for (size_t i = 0; i < cases_count(); i += 5) {
		cleanup(profile_freep) struct profile *profile = profiles_example(i);
		struct text text =
			written(write, &(struct output_request){ profile, NULL,
								 &views[i % ARRAY_SIZE(views)] });
		cleanup(freep) uint8_t *plain = NULL;
		struct error err;
		size_t size;

		if (gzip_is_compressed(text.bytes, text.size)) {
			require(gzip_expand(text.bytes, text.size, MIB, &plain, &size, &err) == 0);
			fuzz_add_seed(plain, size);
		}
		if (!plain || i == 0)
			fuzz_add_seed(text.bytes, text.size);
		free(text.bytes);
	}
}
