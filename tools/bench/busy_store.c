/*
 * Makes the stores of benchmarks/busy_store.py, which describes them.
 *
 *   busy_store windows DIR START_UNIX FIRST STRIDE LAST    writes those windows
 *   busy_store traced DIR START_UNIX FIRST STRIDE LAST     the same, with a request for each sample
 *   busy_store index DIR                                   makes roll-ups, as the daemon does
 *   busy_store repeat DIR FROM TIMES                       repeats a store, later each time
 *   busy_store count DIR                                   prints how many samples and stacks
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/random.h"
#include "format/pprof/pprof.h"
#include "profile/copy.h"
#include "profile/history.h"
#include "profile/host_labels.h"
#include "profile/intern.h"
#include "store/indexer.h"
#include "store/reader.h"
#include "store/scan.h"

#define WINDOW_NS (10 * NS_PER_SECOND)
#define WINDOWS_A_DAY 8640
#define PERIOD_NS (NS_PER_SECOND / 19)
#define SAMPLES 370
#define JVMS 10
#define THREADS 200
#define OWN_METHODS 6000 /* of each service */
#define JDK_METHODS 3000
#define POPULARITIES 12
#define GZIP_HEADER 10
#define GZIP_TRAILER 8
#define TIME_FIELD 10 /* pprof's time_nanos: a tag, and a varint of nine bytes */
#define STORED_BLOCK 5 /* the header of a deflate block that is not compressed */

static const char *const services[] = {
	"cart", "checkout", "search", "catalog", "billing", "auth"
};
static const char *const words[] = { "Order",	"Cache",  "Session", "Query",  "Token",	 "Price",
				     "Account", "Stream", "Buffer",  "Filter", "Mapper", "Handler",
				     "Index",	"Route",  "Codec",   "Pool" };
static const char *const verbs[] = { "get", "resolve", "apply", "write", "parse", "find", "build" };

static struct error err;
static bool is_traced;

static int check(int rc)
{
	if (rc < 0) {
		fprintf(stderr, "busy_store: %s (%s)\n", err.message, strerror(-rc));
		exit(1);
	}
	return rc;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
	return XXH3_64bits_withSeed(&a, sizeof(a), b);
}

struct window {
	struct profile *profile;
	struct frames *frames;
	struct table known; /* method and call site -> frame */
	uint64_t random;
};

static bool chance(struct window *window, unsigned int percent)
{
	return random_next(&window->random) % 100 < percent;
}

/* Methods below JDK_METHODS are shared. Each has a line for each of its call sites. */
static frame_id java_frame(struct window *window, uint64_t method, uint64_t site)
{
	struct table_slot *slot = table_insert(&window->known, method << 8 | site);
	uint64_t class = mix(method / 4, 1), own = mix(method, 2);
	char file[64], text[160];

	if (slot->value)
		return slot->value;
	struct frame frame = { .line = 20 + own % 900 + 3 * site,
			       .kind = own % 3 ? FRAME_INLINED : FRAME_C2 };
	int length = sprintf(file, "%s%s%s", words[class % 16], words[class / 16 % 16],
			     words[class / 256 % 16]);

	sprintf(text, "%s/%s/%s", method < JDK_METHODS ? "java/util" : "com/example",
		method < JDK_METHODS ? "concurrent"
				     : services[(method - JDK_METHODS) / OWN_METHODS],
		file);
	frame.class_name = frames_intern_string(window->frames, text);
	snprintf(file + length, sizeof(file) - length, ".java");
	frame.file = frames_intern_string(window->frames, file);
	sprintf(text, "%s%s", verbs[own / 4 % 7], words[own / 32 % 16]);
	frame.name = frames_intern_string(window->frames, text);
	sprintf(text, "(Lcom/example/%s%s;I)Ljava/lang/Object;", words[own / 512 % 16],
		words[own / 8192 % 16]);
	frame.signature = frames_intern_string(window->frames, text);
	return slot->value = frames_intern(window->frames, &frame);
}

/* One of @count methods. A few are called from many places, and most from few. */
static uint64_t popular(uint64_t hash, uint64_t count)
{
	return hash % (1 + (count - 1) / (1 << hash / count % POPULARITIES));
}

/* A random walk down the service's call graph, in which each method has a favourite callee. */
static stack_id java_stack(struct window *window, uint64_t service)
{
	uint64_t first = JDK_METHODS + service * OWN_METHODS, method = first;
	stack_id stack = 0;

	for (unsigned int depth = 0;; depth++) {
		/* The server's own frames lead to an endpoint, and there every fourth frame forks.
		 */
		bool forks = depth == 30 || (depth > 30 && depth % 4 == 0);
		bool is_leaf = depth > 44 && chance(window, 4);
		uint64_t site = 0;

		while (forks && site < 200 && chance(window, depth == 30 ? 65 : 14))
			site++;
		stack = profile_extend_stack(window->profile, stack,
					     java_frame(window, method, is_leaf ? 255 : site));
		if (is_leaf || depth == 120)
			return stack;
		uint64_t callee = mix(method * 256 + site, depth);

		method = depth > 50 ? popular(callee, JDK_METHODS)
				    : first + popular(callee, OWN_METHODS);
	}
}

static stack_id native_stack(struct window *window)
{
	stack_id stack = 0;

	for (uint64_t depth = 0, function = 0; depth < 4 || chance(window, 85); depth++) {
		char name[32];

		function = mix(function, chance(window, 20)) % 500;
		sprintf(name, "%s_%" PRIu64, verbs[function % 7], function);
		const struct frame frame = { .name = frames_intern_string(window->frames, name),
					     .kind = depth < 6 ? FRAME_NATIVE : FRAME_KERNEL };

		stack = profile_extend_stack(window->profile, stack,
					     frames_intern(window->frames, &frame));
	}
	return stack;
}

static labels_id jvm_labels(struct window *window, uint64_t jvm, uint64_t number)
{
	/* Each JVM is replaced by a new version once a day. */
	uint32_t release = (number + jvm * 700) / WINDOWS_A_DAY,
		 pid = 1000 * (1 + jvm + 10 * release);
	uint32_t thread = random_next(&window->random) % (chance(window, 80) ? 16 : THREADS);
	const char *service = services[jvm % ARRAY_SIZE(services)];
	char pod[32], version[16], name[32];

	sprintf(pod, "%s-%05x", service, (unsigned int)(mix(pid, 4) & 0xfffff));
	sprintf(version, "1.%u", release);
	sprintf(name, "http-nio-8080-exec-%u", thread + 1);
	const struct label labels[] = {
		text_label(window->frames, LABEL_HOST, "node-7"),
		text_label(window->frames, LABEL_NAMESPACE, "shop"),
		text_label(window->frames, LABEL_SERVICE, service),
		text_label(window->frames, LABEL_VERSION, version),
		text_label(window->frames, LABEL_POD, pod),
		text_label(window->frames, LABEL_PROCESS, "java"),
		text_label(window->frames, LABEL_THREAD, name),
		number_label(window->frames, LABEL_PID, pid),
		number_label(window->frames, LABEL_TID, pid + 1 + thread),
	};

	return profile_intern_labels(window->profile, labels, ARRAY_SIZE(labels));
}

static labels_id brief_labels(struct window *window, uint64_t number)
{
	uint32_t pid = 100000 + number * 250 + random_next(&window->random) % 250;
	const char *name = pid % 3 ? "sh" : "curl";
	const struct label labels[] = {
		text_label(window->frames, LABEL_HOST, "node-7"),
		text_label(window->frames, LABEL_SERVICE, name),
		text_label(window->frames, LABEL_PROCESS, name),
		text_label(window->frames, LABEL_THREAD, name),
		number_label(window->frames, LABEL_PID, pid),
		number_label(window->frames, LABEL_TID, pid),
	};

	return profile_intern_labels(window->profile, labels, ARRAY_SIZE(labels));
}

static void add_request(struct profile *profile, uint64_t key, struct moment moment)
{
	const uint64_t bits[] = { mix(key, 6), mix(key, 7), mix(key, 8) };
	struct span_ids ids = { .is_local_root = true };

	memcpy(&ids, bits, sizeof(bits));
	moment.offset_ns += (int64_t)(bits[0] % NS_PER_MS);
	history_add(profile_need_history(profile), moment, &ids);
}

/* It has no start, so that write_window() can give it any. */
static struct pprof_bytes encode_window(uint64_t number)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	struct window window = { profile, profile_frames(profile), .random = mix(number, 5) };
	event_id cpu = profile_add_event(
		profile, &(struct profile_event){ "cpu", "nanoseconds", .period = PERIOD_NS });

	*profile_info(profile) = (struct profile_info){ .duration_ns = WINDOW_NS,
							.several_processes = true,
							.samples = SAMPLES,
							.complete = SAMPLES };
	profile_widen_buckets(profile, NS_PER_SECOND);
	for (uint64_t i = 0; i < SAMPLES; i++) {
		uint64_t jvm = random_next(&window.random) % JVMS;
		bool is_brief = chance(&window, 1);
		stack_id stack = is_brief ? native_stack(&window)
					  : java_stack(&window, jvm % ARRAY_SIZE(services));
		labels_id labels =
			is_brief ? brief_labels(&window, number) : jvm_labels(&window, jvm, number);
		int64_t offset_ns = (int64_t)(i * WINDOW_NS / SAMPLES);

		profile_add(profile, stack, labels, cpu, offset_ns, 1, PERIOD_NS);
		if (is_traced && !is_brief)
			add_request(profile, number * SAMPLES + i,
				    (struct moment){ offset_ns, .count = 1, .weight = PERIOD_NS,
						     .stack = stack, .labels = labels });
	}
	table_clear(&window.known, NULL);
	return pprof_encode(profile);
}

/*
 * Writes the deflate stream @body as a window, with its start time in a block before it. That is
 * far quicker than compressing it again. @crc and @length are those of what @body expands to.
 */
static struct window_stamp write_window(int folder, struct window_file file, const uint8_t *body,
					size_t size, uint32_t crc, uint32_t length)
{
	uint8_t head[GZIP_HEADER + STORED_BLOCK + TIME_FIELD] = {
		0x1f, 0x8b, 8, [GZIP_HEADER + 1] = TIME_FIELD, 0, 0xff - TIME_FIELD, 0xff, 9 << 3
	};
	uint8_t *field = head + GZIP_HEADER + STORED_BLOCK;
	byte_list bytes = { 0 };
	char name[WINDOW_NAME_SIZE];
	struct stat status;

	for (int i = 0; i < 9; i++)
		field[1 + i] = (file.start_unix_ms * NS_PER_MS >> 7 * i & 0x7f) | (i < 8) << 7;
	const uint32_t trailer[] = { crc32_combine(crc32(0, field, TIME_FIELD), crc, length),
				     length + TIME_FIELD };

	vec_append(&bytes, head, sizeof(head));
	vec_append(&bytes, body, size);
	vec_append(&bytes, trailer, sizeof(trailer));
	window_file_name(file, name);
	cleanup(closep) int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (fd < 0 || write(fd, bytes.items, bytes.count) != (ssize_t)bytes.count ||
	    fstat(fd, &status) < 0)
		exit(check(-(errno ?: ENOSPC)));
	const struct window_stamp stamp = { bytes.count, status.st_ino,
					    status.st_ctim.tv_sec * NS_PER_SECOND +
						    status.st_ctim.tv_nsec,
					    XXH3_64bits(bytes.items, bytes.count) };

	vec_free(&bytes);
	return stamp;
}

static void write_windows(int folder, uint64_t start_unix, uint64_t first, uint64_t stride,
			  uint64_t last)
{
	for (uint64_t number = first; number <= last; number += stride) {
		const struct pprof_bytes encoded = encode_window(number);
		const struct window_file file = { number, (start_unix + 10 * (number - 1)) * 1000 };
		uint32_t trailer[2];

		memcpy(trailer, encoded.bytes + encoded.size - GZIP_TRAILER, GZIP_TRAILER);
		write_window(folder, file, (uint8_t *)encoded.bytes + GZIP_HEADER,
			     encoded.size - GZIP_HEADER - GZIP_TRAILER, trailer[0], trailer[1]);
		free(encoded.bytes);
	}
}

static struct store *open_store(const char *path)
{
	const struct store_options options = { path, INT64_MAX, INT64_MAX };
	struct store *store;

	check(store_open(&options, &store, &err));
	return store;
}

static void make_rollups(struct store *store)
{
	struct indexer *indexer = indexer_new(store, 1024 * MIB);

	indexer_catch_up(indexer);
	indexer_free(indexer);
	store_close(store);
}

static struct window_stamp copy_window(int folder, struct window_file file, int from,
				       struct window_file original)
{
	static uint8_t bytes[MIB];
	const size_t head = GZIP_HEADER + STORED_BLOCK + TIME_FIELD;
	char name[WINDOW_NAME_SIZE];
	uint32_t trailer[2];

	window_file_name(original, name);
	cleanup(closep) int fd = openat(from, name, O_RDONLY);
	ssize_t size = read(fd, bytes, sizeof(bytes));

	check(size < (ssize_t)(head + GZIP_TRAILER) ? -EIO : 0);
	memcpy(trailer, bytes + size - GZIP_TRAILER, GZIP_TRAILER);
	uint32_t length = trailer[1] - TIME_FIELD;
	/* Combining is an exclusive or, so doing it again takes the old time out. */
	uint32_t crc =
		crc32_combine(crc32(0, bytes + head - TIME_FIELD, TIME_FIELD), trailer[0], length);

	return write_window(folder, file, bytes + head, size - head - GZIP_TRAILER, crc, length);
}

/* The copies' roll-ups come from those of @from, which saves decoding every window again. */
static void repeat(const char *path, int from, uint64_t times)
{
	struct store *store = open_store(path);
	cleanup(scan_finish) struct scan scan = { .folder = from,
						  .needs_stacks = true,
						  .needs_filters = true };
	struct rollup_writer *writer = rollup_writer_new();
	window_files files = { 0 };

	check(store_list(from, &files, &scan.rollups, &err));
	for (uint64_t number = 1; number <= times * files.count; number++) {
		const struct window_file original = files.items[(number - 1) % files.count];
		struct window_contents window;

		check(scan_window(&scan, original, &window, &err));
		window.file = (struct window_file){ number, files.items[0].start_unix_ms +
								    (number - 1) * 10000 };
		window.stamp = copy_window(store_folder(store), window.file, from, original);
		profile_info(window.header)->start_unix_ns = window.file.start_unix_ms * NS_PER_MS;
		rollup_writer_add(writer, &window);
		if (number % 512)
			continue;
		byte_list bytes = rollup_writer_encode(writer);

		check(store_add_rollup(store, (struct rollup_file){ number - 511, number, 512 },
				       bytes.items, bytes.count));
		vec_free(&bytes);
		rollup_writer_free(writer);
		writer = rollup_writer_new();
	}
	rollup_writer_free(writer);
	vec_free(&files);
	store_close(store);
	make_rollups(open_store(path));
}

static void print_counts(int folder)
{
	const struct store_query query = { .until_unix_ms = UINT64_MAX,
					   .dropped_labels = store_thread_labels,
					   .drops_timeline = true };
	cleanup(store_result_clear) struct store_result result = { 0 };
	size_t count, stacks = 0;

	check(store_read(folder, &query, &result, &err));
	const struct profile_entry *entries = profile_entries(result.profile, &count);
	cleanup(freep) bool *is_met =
		xcalloc(profile_stack_count(result.profile) + 1, sizeof(bool));

	for (size_t i = 0; i < count; i++) {
		stacks += !is_met[entries[i].stack];
		is_met[entries[i].stack] = true;
	}
	printf("%" PRId64 " %zu\n", profile_total(result.profile, 0), stacks);
}

int main(int argc, char **argv)
{
	const char *command = argc > 2 ? argv[1] : "";
	int folder = argc > 2 ? check(store_open_folder(argv[2], &err)) : -1;
	uint64_t numbers[4] = { 0 };

	for (int i = 3; i < MIN(argc, 7); i++)
		numbers[i - 3] = strtoull(argv[i], NULL, 10);
	is_traced = strcmp(command, "traced") == 0;
	if ((is_traced || strcmp(command, "windows") == 0) && argc == 7)
		write_windows(folder, numbers[0], numbers[1], numbers[2], numbers[3]);
	else if (strcmp(command, "index") == 0)
		make_rollups(open_store(argv[2]));
	else if (strcmp(command, "repeat") == 0 && argc == 5)
		repeat(argv[2], check(store_open_folder(argv[3], &err)), numbers[1]);
	else if (strcmp(command, "count") == 0)
		print_counts(folder);
	else
		return fputs("busy_store: its source says how to call it\n", stderr), 2;
	return 0;
}
