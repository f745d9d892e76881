#include "fleet/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "fleet/store_folder.h"

#define BLOCK_SIZE 4096 /* a file takes whole blocks */
#define CURSOR_FORMAT "%020" PRIu64 " %020" PRIu64 "\n"
#define CURSOR_LENGTH 42

struct window {
	struct window_file file;
	size_t size;
	/* On the boot clock, so that a step of the wall clock cannot empty the store. */
	int64_t born_ns;
	void *unwritten;
};

struct store {
	struct store_options options;
	int folder;
	bool failing;
	size_t unwritten_bytes;

	/* The adding thread takes the lock only to change these. */
	pthread_mutex_t lock;
	VEC(struct window) windows;
	struct store_stats stats;
};

/* Call with the lock. */
static void append(struct store *store, struct window window)
{
	vec_push(&store->windows, window);
	store->stats.windows++;
	store->stats.bytes += roundup(window.size, BLOCK_SIZE);
	store->stats.last_number = window.file.number;
}

/* Call with the lock. */
static void release_memory(struct store *store, struct window *window)
{
	store->stats.unwritten--;
	store->unwritten_bytes -= window->size;
	free(take(window->unwritten));
}

/* Removes the window at @index, and counts it in @counter. */
static void evict(struct store *store, size_t index, uint64_t *counter)
{
	struct window *window = &store->windows.items[index];
	char name[WINDOW_NAME_SIZE];

	window_file_name(window->file, name);
	pthread_mutex_lock(&store->lock);
	if (window->unwritten) {
		release_memory(store, window);
		counter = &store->stats.lost;
	}
	++*counter;
	store->stats.windows--;
	store->stats.bytes -= roundup(window->size, BLOCK_SIZE);
	memmove(window, window + 1, (--store->windows.count - index) * sizeof(*window));
	pthread_mutex_unlock(&store->lock);
	unlinkat(store->folder, name, 0);
}

/* Unwritten windows are always the newest ones. */
static size_t first_unwritten(const struct store *store)
{
	return store->windows.count - store->stats.unwritten;
}

/* The newest window always stays: it keeps the numbers rising over a restart. */
static void keep_bounds(struct store *store)
{
	int64_t expired = (int64_t)clock_ns(CLOCK_BOOTTIME) - (int64_t)store->options.max_age_ns;

	while (store->windows.count > 1 && store->windows.items[0].born_ns < expired)
		evict(store, 0, &store->stats.evicted_by_age);
	while (store->windows.count > 1 && store->stats.bytes > store->options.max_bytes)
		evict(store, 0, &store->stats.evicted_by_size);
}

static void note_write(struct store *store, int rc)
{
	if (rc < 0 && !store->failing)
		log_warning("cannot write to the store %s: %s; keeping windows in memory for now",
			    store->options.path, strerror(-rc));
	if (rc == 0 && store->failing)
		log_info("writing to the store %s works again", store->options.path);
	store->failing = rc < 0;
}

static void write_waiting(struct store *store)
{
	int rc = 0;

	while (rc == 0 && store->stats.unwritten) {
		struct window *window = &store->windows.items[first_unwritten(store)];
		char name[WINDOW_NAME_SIZE];

		window_file_name(window->file, name);
		rc = store_folder_write(store->folder, name, window->unwritten, window->size);
		note_write(store, rc);
		pthread_mutex_lock(&store->lock);
		if (rc == 0)
			release_memory(store, window);
		++*(rc == 0 ? &store->stats.written : &store->stats.write_errors);
		pthread_mutex_unlock(&store->lock);
	}
}

void store_add(struct store *store, uint64_t start_unix_ns, void *bytes, size_t size)
{
	pthread_mutex_lock(&store->lock);
	append(store, (struct window){
			      .file = { store->stats.last_number + 1, start_unix_ns / NS_PER_MS },
			      .size = size,
			      .born_ns = (int64_t)clock_ns(CLOCK_BOOTTIME),
			      .unwritten = bytes,
		      });
	store->stats.unwritten++;
	store->unwritten_bytes += size;
	pthread_mutex_unlock(&store->lock);

	keep_bounds(store);
	write_waiting(store);
	while (store->unwritten_bytes > STORE_MAX_UNWRITTEN)
		evict(store, first_unwritten(store), &store->stats.lost);
}

/* Only the wall clock knows how long the daemon was down. */
static int load_windows(struct store *store, struct error *err)
{
	uint64_t now_ms = clock_ns(CLOCK_REALTIME) / NS_PER_MS;
	window_files files = { 0 };
	int rc = store_list(store->folder, &files, err);

	vec_for_each(file, &files) {
		uint64_t age_ns = (now_ms - MIN(file->start_unix_ms, now_ms)) * NS_PER_MS;
		char name[WINDOW_NAME_SIZE];
		struct stat status;

		window_file_name(*file, name);
		if (fstatat(store->folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		append(store, (struct window){
				      .file = *file,
				      .size = (size_t)status.st_size,
				      .born_ns = (int64_t)(clock_ns(CLOCK_BOOTTIME) - age_ns),
			      });
	}
	vec_free(&files);
	return rc;
}

int store_open(const struct store_options *options, struct store **out, struct error *err)
{
	struct store *store = xnew(struct store);

	store->options = *options;
	pthread_mutex_init(&store->lock, NULL);
	store->folder = store_folder_claim(options->path, err);
	int rc = store->folder < 0 ? store->folder : load_windows(store, err);
	if (rc < 0) {
		store_close(store);
		return error_wrap(err, rc, "store %s", options->path);
	}
	*out = store;
	return 0;
}

uint64_t store_close(struct store *store)
{
	if (!store)
		return 0;
	write_waiting(store);
	uint64_t lost = store->stats.unwritten;
	vec_for_each(window, &store->windows)
		free(window->unwritten);
	vec_free(&store->windows);
	closep(&store->folder);
	free(store);
	return lost;
}

/* Call with the lock. */
static const struct window *find(const struct store *store, uint64_t number)
{
	size_t low = count_leading(i, store->windows.count,
				   store->windows.items[i].file.number < number);

	return low < store->windows.count ? &store->windows.items[low] : NULL;
}

bool store_find(struct store *store, uint64_t number, struct window_file *out)
{
	pthread_mutex_lock(&store->lock);
	const struct window *window = find(store, number);
	if (window)
		*out = window->file;
	pthread_mutex_unlock(&store->lock);
	return window;
}

static int memory_file(const void *bytes, size_t size)
{
	cleanup(closep) int fd = memfd_create("window", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		return -ENOMEM;
	return take_fd(fd);
}

int store_open_window(struct store *store, struct window_file file)
{
	char name[WINDOW_NAME_SIZE];

	pthread_mutex_lock(&store->lock);
	const struct window *window = find(store, file.number);
	bool in_memory = window && window->file.number == file.number && window->unwritten;
	int fd = in_memory ? memory_file(window->unwritten, window->size) : -1;
	pthread_mutex_unlock(&store->lock);
	if (in_memory)
		return fd;

	window_file_name(file, name);
	fd = openat(store->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

struct store_stats store_stats(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	struct store_stats stats = store->stats;
	pthread_mutex_unlock(&store->lock);
	return stats;
}

static void read_cursor(int folder, const char *name, struct store_cursor *cursor)
{
	cleanup(closep) int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char text[CURSOR_LENGTH + 1] = "", *rest;

	if (fd < 0)
		return;
	ssize_t length = read(fd, text, CURSOR_LENGTH);
	uint64_t number = strtoull(text, &rest, 10), entries = strtoull(rest, &rest, 10);
	if (length != CURSOR_LENGTH || *rest != '\n' || !number || number > INT64_MAX) {
		log_warning("the store's file %s is corrupt; sending from the oldest window", name);
		return;
	}
	cursor->number = number;
	cursor->entries = entries;
}

int store_cursor_open(struct store *store, const char *backend, struct store_cursor *out,
		      struct error *err)
{
	cleanup(freep) char *name = xasprintf("sent-%s", backend);
	const struct window *oldest = find(store, 0);
	struct store_cursor cursor = { .number = oldest ? oldest->file.number : 1 };

	read_cursor(store->folder, name, &cursor);
	/* Windows that were sent from memory took numbers that no file shows. */
	uint64_t last_begun = cursor.number - (cursor.entries ? 0 : 1);
	store->stats.last_number = MAX(store->stats.last_number, last_begun);

	cursor.fd = openat(store->folder, name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (cursor.fd < 0)
		return error_set(err, -errno, "store %s: cannot open %s: %m", store->options.path,
				 name);
	store_cursor_save(&cursor);
	*out = cursor;
	return 0;
}

/* In place and of one length, so that it works on a full disk. A failure means sending twice. */
void store_cursor_save(const struct store_cursor *cursor)
{
	char text[CURSOR_LENGTH + 1];

	snprintf(text, sizeof(text), CURSOR_FORMAT, cursor->number, cursor->entries);
	if (pwrite(cursor->fd, text, CURSOR_LENGTH, 0) < 0)
		log_debug("cannot note how far uploads have come: %m");
}
