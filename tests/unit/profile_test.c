#include "unit.h"

#include "base/clock.h"
#include "format/folded/folded.h"
#include "format/gzip.h"
#include "format/pprof/pprof.h"
#include "profile/copy.h"
#include "profile/history.h"
#include "profile/host_labels.h"
#include "upload/backend.h"
#include "upload/outgoing.h"

static const struct profile_event cpu = { "cpu", "nanoseconds", 1000, false };
static const struct profile_event alloc = { "alloc", "bytes", 0, true };

static uint32_t pick(uint32_t bound)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * bound >> 32;
}

static string_id numbered(struct profile *profile, const char *prefix, uint32_t number)
{
	cleanup(freep) char *text = xasprintf("%s%u", prefix, number);

	return frames_intern_string(profile_frames(profile), text);
}

static frame_id random_frame(struct profile *profile)
{
	const struct binary binary = { numbered(profile, "/lib", pick(2)),
				       numbered(profile, "ab", pick(2)) };
	const struct frame frame = {
		.class_name = pick(2) ? numbered(profile, "p/C", pick(2)) : 0,
		.name = numbered(profile, "f", pick(12)),
		.signature = numbered(profile, "(I)L", pick(2)),
		.file = numbered(profile, "F", pick(2)),
		.binary = pick(2) ? frames_intern_binary(profile_frames(profile), &binary) : 0,
		.line = pick(3),
		.address = pick(2),
		.kind = pick(FRAME_THREAD),
		.flags = pick(8),
	};

	return frames_intern(profile_frames(profile), &frame);
}

static struct profile *random_profile(size_t samples)
{
	struct profile *profile = profile_new();

	profile_add_event(profile, &cpu);
	profile_add_event(profile, &alloc);
	*profile_info(profile) = (struct profile_info){
		1700000000 * NS_PER_SECOND,
		100 * NS_PER_SECOND,
		numbered(profile, "target", 1),
		numbered(profile, "jvm", 2),
		numbered(profile, "executable", 3),
		true,
		9,
		8,
		7,
		6,
		5,
		4,
		3,
		2,
	};
	for (size_t i = 0; i < samples; i++) {
		const struct label tid = { frames_intern_string(profile_frames(profile), LABEL_TID),
					   numbered(profile, "", pick(3)) };
		stack_id stack = pick(profile_stack_count(profile) + 1);

		for (uint32_t added = pick(4); added > 0; added--)
			stack = profile_extend_stack(profile, stack, random_frame(profile));
		profile_add(profile, stack, profile_intern_labels(profile, &tid, pick(2)), pick(2),
			    pick(100) * NS_PER_SECOND, 1 + pick(9), 1 + pick(9999));
	}
	return profile;
}

static char *describe_entry(const struct profile *profile, const struct profile_entry *entry)
{
	const struct frames *frames = profile_frames(profile);
	const char *tid = profile_label(profile, entry->labels, LABEL_TID);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "%s %s %" PRIu64 " %" PRId64 " %" PRId64,
		profile_event(profile, entry->event)->name, tid ? tid : "-",
		entry->bucket * profile_bucket_ns(profile), entry->count, entry->weight);
	for (stack_id stack = entry->stack; stack; stack = profile_stack(profile, stack).parent) {
		struct frame frame = frames_get(frames, profile_stack(profile, stack).frame);
		struct binary binary = frames_binary(frames, frame.binary);
		const string_id strings[] = { frame.class_name, frame.name,  frame.signature,
					      frame.file,	binary.path, binary.build_id };

		for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
			fprintf(out, " '%s'", frames_string(frames, strings[i]));
		fprintf(out, " %u %" PRIu64 " %u %u;", frame.line, frame.address, frame.kind,
			frame.flags);
	}
	fclose(out);
	return text;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **describe_entries(const struct profile *profile, size_t *count)
{
	const struct profile_entry *entries = profile_entries(profile, count);
	char **texts = xcalloc(*count + 1, sizeof(*texts));

	for (size_t i = 0; i < *count; i++)
		texts[i] = describe_entry(profile, &entries[i]);
	qsort(texts, *count, sizeof(*texts), compare_texts);
	return texts;
}

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
	const struct profile_info *info = profile_info(a), *other = profile_info(b);
	size_t count, other_count;
	cleanup(freep) char **texts = describe_entries(a, &count);
	cleanup(freep) char **other_texts = describe_entries(b, &other_count);

	assert_int_equal(count, other_count);
	for (size_t i = 0; i < count; i++) {
		assert_string_equal(texts[i], other_texts[i]);
		free(texts[i]);
		free(other_texts[i]);
	}
	assert_int_equal(info->start_unix_ns, other->start_unix_ns);
	assert_int_equal(info->duration_ns, other->duration_ns);
	assert_int_equal(info->several_processes, other->several_processes);
	assert_int_equal(info->samples, other->samples);
	assert_int_equal(info->complete, other->complete);
	assert_int_equal(info->lost, other->lost);
	assert_int_equal(info->approximate, other->approximate);
	assert_int_equal(info->compiled, other->compiled);
	assert_int_equal(info->exact, other->exact);
	assert_int_equal(info->quota_periods, other->quota_periods);
	assert_int_equal(info->throttled_periods, other->throttled_periods);
	assert_string_equal(frames_string(profile_frames(a), info->executable),
			    frames_string(profile_frames(b), other->executable));
	assert_string_equal(frames_string(profile_frames(a), info->jvm),
			    frames_string(profile_frames(b), other->jvm));
	assert_string_equal(frames_string(profile_frames(a), info->target),
			    frames_string(profile_frames(b), other->target));
}

static void strings_are_cleaned_cut_and_never_move(unused_state)
{
	struct frames *frames = frames_new();
	string_id id = frames_intern_string(frames, "a\033b");
	const char *kept = frames_string(frames, id);
	char text[FRAMES_MAX_STRING + 10];

	memset(text, 'x', sizeof(text));
	for (size_t length = 1; length <= sizeof(text); length++) {
		string_id added = frames_intern_bytes(frames, text, length);

		assert_int_equal(strlen(frames_string(frames, added)),
				 MIN(length, FRAMES_MAX_STRING));
	}
	assert_int_equal(frames_string_count(frames), 1 + FRAMES_MAX_STRING);
	assert_int_equal(frames_intern_string(frames, "a?b"), id);
	assert_string_equal(kept, "a?b");
	frames_free(frames);
}

static void the_order_of_labels_does_not_matter(unused_state)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	const struct label labels[] = { { 1, 2 }, { 3, 4 }, { 1, 2 } };

	assert_int_equal(profile_intern_labels(profile, labels, 2),
			 profile_intern_labels(profile, labels + 1, 2));
	assert_int_not_equal(profile_intern_labels(profile, labels, 2),
			     profile_intern_labels(profile, labels, 1));
}

static void a_long_run_has_a_bounded_timeline(unused_state)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	event_id event = profile_add_event(profile, &cpu);
	size_t count;

	for (uint64_t second = 0; second < 65536; second++)
		profile_add(profile, 0, 0, event, second * NS_PER_SECOND, 1, 1000);

	const struct profile_entry *entries = profile_entries(profile, &count);

	assert_int_equal(count, PROFILE_MAX_BUCKETS);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(entries[i].count, profile_bucket_ns(profile) / NS_PER_SECOND);
}

static void merging_aligns_timelines_in_any_order(unused_state)
{
	/* No window starts exactly on time. */
	static const uint64_t starts[] = { 20, 10, 30 }, late_ms[] = { 1, 3, 2 };
	cleanup(profile_freep) struct profile *merged = profile_new();
	struct error err;
	size_t count;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		cleanup(profile_freep) struct profile *window = profile_new();

		profile_info(window)->start_unix_ns =
			starts[i] * NS_PER_SECOND + late_ms[i] * NS_PER_MS;
		profile_info(window)->duration_ns = 10 * NS_PER_SECOND;
		profile_add(window, 0, 0, profile_add_event(window, &cpu), NS_PER_SECOND,
			    starts[i] + 1, 0);
		assert_int_equal(profile_merge(merged, window, &err), 0);
	}

	const struct profile_entry *entries = profile_entries(merged, &count);

	assert_int_equal(count, 3);
	assert_int_equal(profile_info(merged)->start_unix_ns, 10003 * NS_PER_MS);
	assert_int_equal(profile_info(merged)->duration_ns, 29999 * NS_PER_MS);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(10 + entries[i].bucket * profile_bucket_ns(merged) / NS_PER_SECOND,
				 entries[i].count);
}

static bool is_in_part(void *part, const struct profile_entry *entry)
{
	return entry->stack % 7 == *(size_t *)part;
}

static void merging_other_units_changes_nothing(unused_state)
{
	cleanup(profile_freep) struct profile *into = random_profile(20);
	cleanup(profile_freep) struct profile *before = profile_new();
	cleanup(profile_freep) struct profile *from = profile_new();
	struct error err;

	assert_int_equal(profile_merge(before, into, &err), 0);
	profile_add_event(from, &(struct profile_event){ .name = "cpu", .unit = "cycles" });
	profile_add(from, 0, 0, 0, 0, 1, 1);
	assert_int_equal(profile_merge(into, from, &err), -EINVAL);
	assert_non_null(strstr(err.message, "cycles"));
	assert_non_null(strstr(err.message, "nanoseconds"));
	assert_same_profile(into, before);
}

static void parts_merge_back_into_the_whole(unused_state)
{
	cleanup(profile_freep) struct profile *whole = random_profile(500);
	cleanup(profile_freep) struct profile *merged = profile_new();
	struct error err;

	for (size_t i = 0; i < 7; i++) {
		cleanup(profile_freep) struct profile *part = profile_select(whole, is_in_part, &i);
		struct profile_info *info = profile_info(part);

		/* Each part describes the whole run. */
		if (i)
			info->samples = info->complete = info->lost = info->approximate =
				info->compiled = info->exact = info->quota_periods =
					info->throttled_periods = 0;
		assert_in_range(profile_total(part, 0), 1, profile_total(whole, 0) / 3);
		assert_int_equal(profile_merge(merged, part, &err), 0);
	}
	assert_same_profile(whole, merged);
}

static void a_view_hides_frames_but_no_sample(unused_state)
{
	cleanup(profile_freep) struct profile *whole = random_profile(500);
	cleanup(profile_freep) struct profile *view =
		profile_view(whole, &(struct view_options){ 0 });
	size_t count;
	const struct profile_entry *entries = profile_entries(view, &count);

	assert_int_equal(profile_total(view, 0), profile_total(whole, 0));
	for (size_t i = 0; i < count; i++)
		assert_int_not_equal(entries[i].stack, 0);
	for (stack_id stack = 1; stack <= profile_stack_count(view); stack++) {
		struct stack_node node = profile_stack(view, stack);

		if (frames_get(profile_frames(view), node.frame).flags & FRAME_HIDDEN)
			assert_int_equal(node.parent, 0);
	}
}

static void several_processes_get_a_frame_before_the_thread(unused_state)
{
	static const char *const texts[] = { LABEL_PID, "7", LABEL_PROCESS, "a;b", LABEL_TID, "8" };
	cleanup(profile_freep) struct profile *profile = profile_new();
	const struct view_options options = { .threads = true };
	struct label labels[3];
	cleanup(freep) char *folded = NULL;
	size_t size;
	FILE *out = open_memstream(&folded, &size);

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		labels[i].key = frames_intern_string(profile_frames(profile), texts[2 * i]);
		labels[i].value = frames_intern_string(profile_frames(profile), texts[2 * i + 1]);
	}
	profile_info(profile)->several_processes = true;
	profile_add(profile, 0, profile_intern_labels(profile, labels, 3),
		    profile_add_event(profile, &cpu), 0, 5, 5000);
	folded_write(out, &(struct output_request){ profile, NULL, &options }, NULL);
	fclose(out);
	assert_string_equal(folded, "[a|b pid=7];[tid=8];[unknown] 5\n");
}

static void pprof_keeps_everything(unused_state)
{
	for (size_t samples = 0; samples < 2000; samples = 3 * samples + 1) {
		cleanup(profile_freep) struct profile *profile = random_profile(samples);
		cleanup(profile_freep) struct profile *decoded = NULL;
		struct pprof_bytes encoded = pprof_encode(profile);
		struct error err;

		assert_int_equal(pprof_decode(encoded.bytes, encoded.size, &decoded, &err), 0);
		assert_same_profile(profile, decoded);
		assert_true(encoded.is_exact);
		assert_int_equal(profile_event(decoded, 0)->period, cpu.period);
		assert_true(profile_event(decoded, 1)->shows_weight);
		free(encoded.bytes);
	}
}

static bool is_stored_exactly(struct frame frame, int64_t count)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	stack_id stack =
		profile_extend_stack(profile, 0, frames_intern(profile_frames(profile), &frame));

	profile_add(profile, stack, 0, profile_add_event(profile, &cpu), 0, count, count);
	struct pprof_bytes encoded = pprof_encode(profile);

	free(encoded.bytes);
	return encoded.is_exact;
}

static void pprof_tells_what_it_cannot_keep(unused_state)
{
	assert_true(is_stored_exactly((struct frame){ .line = 1 }, 1));
	assert_false(is_stored_exactly((struct frame){ .line = 1 }, 0));
	assert_false(is_stored_exactly((struct frame){ .bci_plus_1 = 1 }, 1));
}

static labels_id random_process(struct profile *profile)
{
	static const char *const keys[] = { LABEL_SERVICE, LABEL_PID, LABEL_POD, LABEL_HOST };
	struct label labels[ARRAY_SIZE(keys)];

	/* The strings get their ids in another order than a reader would give them. */
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		labels[i].value = numbered(profile, "", pick(3));
		labels[i].key = frames_intern_string(profile_frames(profile), keys[i]);
	}
	return profile_intern_labels(profile, labels, ARRAY_SIZE(labels));
}

static struct profile *random_window(void)
{
	struct profile *window = random_profile(100);

	for (size_t i = 0; i < 200; i++)
		random_process(window);
	for (size_t i = 0; i < 300; i++)
		profile_add(window, pick(profile_stack_count(window) + 1), random_process(window),
			    pick(2), pick(100) * NS_PER_SECOND, 1 + pick(9), 1 + pick(9999));
	for (size_t i = 0; i < 100; i++) {
		size_t count;
		const struct profile_entry *entries = profile_entries(window, &count);
		const struct profile_entry like = entries[pick(MIN(count, 50))];
		const struct moment moment = { .offset_ns = pick(100) * NS_PER_SECOND,
					       .count = 1,
					       .weight = 1 + pick(99),
					       .stack = like.stack,
					       .labels = like.labels,
					       .event = like.event };

		profile_add(window, like.stack, like.labels, like.event, moment.offset_ns, 1,
			    moment.weight);
		history_add(profile_need_history(window), moment,
			    &(struct span_ids){ { 1 + pick(9) }, { 1 + pick(3) }, true });
	}
	return window;
}

static struct payload encode_part(const struct backend *backend, const struct outgoing *outgoing,
				  size_t first, size_t end)
{
	cleanup(profile_freep) struct profile *part =
		outgoing_part(outgoing, first, end, backend->takes_times);

	return backend->encode(part, &(struct http_settings){ 0 }, &(pairs){ 0 });
}

static void assert_same_parts(const struct backend *backend, const struct outgoing *one,
			      const struct outgoing *other)
{
	assert_int_equal(outgoing_length(one), outgoing_length(other));
	for (size_t first = 0, end; first < outgoing_length(one); first = end) {
		end = outgoing_profile_end(one, first, backend->one_resource);
		assert_int_equal(outgoing_profile_end(other, first, backend->one_resource), end);
		struct payload wanted = encode_part(backend, one, first, end);
		struct payload got = encode_part(backend, other, first, end);

		assert_int_equal(got.size, wanted.size);
		assert_memory_equal(got.bytes, wanted.bytes, wanted.size);
		free(wanted.bytes);
		free(got.bytes);
	}
}

/* A part is first sent from memory, and repeated from the store. */
static void a_window_gives_the_same_parts_once_it_is_stored(unused_state)
{
	const struct label_choice labels = { 0 };
	struct profile *window = random_window(), *decoded = NULL;
	struct pprof_bytes encoded = pprof_encode(window);
	struct error err;

	assert_true(encoded.is_exact);
	assert_int_equal(pprof_decode(encoded.bytes, encoded.size, &decoded, &err), 0);
	struct outgoing *from_memory = outgoing_new(shared_window_new(1, window), &labels);
	struct outgoing *from_store = outgoing_new(shared_window_new(1, decoded), &labels);

	assert_in_range(outgoing_length(from_memory), 400, 500);
	assert_same_parts(&pyroscope_backend, from_memory, from_store);
	assert_same_parts(&otlp_backend, from_memory, from_store);
	outgoing_free(from_memory);
	outgoing_free(from_store);
	free(encoded.bytes);
}

static int decode_and_use(const void *bytes, size_t size)
{
	cleanup(profile_freep) struct profile *profile = NULL;
	struct error err;
	int rc = pprof_decode(bytes, size, &profile, &err);

	if (rc == 0)
		free(pprof_encode(profile).bytes);
	return rc;
}

static void damaged_pprof_is_refused_or_harmless(unused_state)
{
	cleanup(profile_freep) struct profile *profile = random_profile(8);
	struct pprof_bytes encoded = pprof_encode(profile);
	cleanup(freep) uint8_t *plain = NULL;
	struct error err;
	size_t size, refused = 0;

	assert_int_equal(gzip_expand(encoded.bytes, encoded.size, MIB, &plain, &size, &err), 0);
	assert_int_equal(size, encoded.uncompressed_size);
	for (size_t length = 0; length < encoded.size; length++)
		assert_int_equal(decode_and_use(encoded.bytes, length), -EBADMSG);
	for (size_t length = 0; length < size; length++)
		assert_int_equal(decode_and_use(plain, length), -EBADMSG);
	for (size_t round = 0; round < 3000; round++) {
		cleanup(freep) uint8_t *damaged = xmemdup(plain, size);

		damaged[pick(size)] = pick(256);
		refused += decode_and_use(damaged, size) < 0;
	}
	assert_in_range(refused, 1, 2999);
	free(encoded.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_are_cleaned_cut_and_never_move),
		cmocka_unit_test(the_order_of_labels_does_not_matter),
		cmocka_unit_test(a_long_run_has_a_bounded_timeline),
		cmocka_unit_test(merging_aligns_timelines_in_any_order),
		cmocka_unit_test(merging_other_units_changes_nothing),
		cmocka_unit_test(parts_merge_back_into_the_whole),
		cmocka_unit_test(a_view_hides_frames_but_no_sample),
		cmocka_unit_test(several_processes_get_a_frame_before_the_thread),
		cmocka_unit_test(pprof_keeps_everything),
		cmocka_unit_test(pprof_tells_what_it_cannot_keep),
		cmocka_unit_test(a_window_gives_the_same_parts_once_it_is_stored),
		cmocka_unit_test(damaged_pprof_is_refused_or_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
