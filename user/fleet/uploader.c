#include "fleet/uploader.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "fleet/store_reader.h"
#include "fleet/thread.h"

#define FIRST_BACKOFF NS_PER_SECOND
#define MAX_BACKOFF_INTERVALS 6
#define MAX_RETRY_AFTER_SECONDS 3600
/* After an outage a fleet sends at most this many times its usual load. */
#define CATCH_UP_SPEED 10

struct uploader {
	struct sender sender;
	label_keys dropped_labels;
	struct store *store;
	uint64_t interval_ns;
	struct store_cursor cursor;
	uint64_t backoff_ns;

	_Atomic uint64_t windows[WINDOW_OUTCOME_COUNT];
	_Atomic uint64_t next_number;
	atomic_bool cancel;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool finishing, finished;
};

int uploader_new(const struct backend *backend, const struct http_options *options,
		 const label_keys *dropped_labels, struct uploader **out, struct error *err)
{
	const struct http_dialect *dialect = &backend->dialect;

	*out = NULL;
	if (!options->url && backend->is_switched_off && backend->is_switched_off())
		return 0;
	if (!options->url && !http_variable(dialect, "ENDPOINT"))
		return options->headers_file ? error_set(err, -EINVAL, "%s-headers needs %s URL",
							 dialect->option, dialect->option)
					     : 0;

	struct uploader *uploader = xnew(struct uploader);
	struct sender *sender = &uploader->sender;
	sender->backend = backend;
	uploader->cursor.fd = -1;
	pthread_mutex_init(&uploader->lock, NULL);
	pthread_cond_init(&uploader->changed, NULL);
	vec_append(&uploader->dropped_labels, dropped_labels->items, dropped_labels->count);
	if (!backend->keeps_threads) {
		vec_push(&uploader->dropped_labels, LABEL_TID);
		vec_push(&uploader->dropped_labels, LABEL_THREAD);
	}
	int rc = http_settings_load(dialect, options, &sender->settings, err);
	if (rc == 0 && backend->configure)
		rc = backend->configure(&sender->attributes, err);
	if (rc < 0) {
		uploader_free(uploader, 0);
		return rc;
	}
	sender->client = http_client_new(&sender->settings, &uploader->cancel);
	*out = uploader;
	return 0;
}

static void move_to(struct uploader *uploader, uint64_t number)
{
	uploader->next_number = number;
	uploader->cursor.number = number;
	uploader->cursor.entries = 0;
	uploader->sender.rejected_some = false;
	store_cursor_save(&uploader->cursor);
}

static void skip_evicted(struct uploader *uploader, uint64_t oldest_left)
{
	uploader->windows[WINDOW_EVICTED] += oldest_left - uploader->cursor.number;
	move_to(uploader, oldest_left);
}

/* Returns false if @window must be tried again later. */
static bool upload(struct uploader *uploader, struct window_file file)
{
	cleanup(closep) int fd = store_open_window(uploader->store, file);
	cleanup(profile_freep) struct profile *window = NULL;
	enum window_outcome outcome = fd == -ENOENT ? WINDOW_EVICTED : WINDOW_CORRUPT;

	if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
		return false;
	if (fd != -ENOENT)
		window = store_read_window(fd, file);
	if (window) {
		cleanup(profile_freep) struct profile *outgoing = outgoing_window(
			window, &uploader->dropped_labels, uploader->sender.backend->max_depth);

		profile_free(take(window));
		if (!sender_send(&uploader->sender, outgoing, &uploader->cursor))
			return false;
		outcome = uploader->sender.rejected_some ? WINDOW_REJECTED : WINDOW_SENT;
	}
	uploader->windows[outcome]++;
	move_to(uploader, file.number + 1);
	return true;
}

/* From 0 to @most. Hosts that failed together must not return together. */
static uint64_t jitter(uint64_t most)
{
	return most / 1024 * arc4random_uniform(1025);
}

static uint64_t next_backoff(struct uploader *uploader)
{
	uint64_t asked =
		MIN(uploader->sender.response.retry_after_seconds, MAX_RETRY_AFTER_SECONDS);

	uploader->backoff_ns = uploader->backoff_ns ? 2 * uploader->backoff_ns
						    : MIN(FIRST_BACKOFF, uploader->interval_ns);
	uploader->backoff_ns =
		MIN(uploader->backoff_ns, MAX_BACKOFF_INTERVALS * uploader->interval_ns);
	return MAX(asked * NS_PER_SECOND, uploader->backoff_ns / 2) +
	       jitter(uploader->backoff_ns / 2);
}

/* Returns false, at once, if the daemon is ending. */
static bool rest(struct uploader *uploader, uint64_t duration_ns)
{
	uint64_t deadline = monotonic_ns() + duration_ns;

	pthread_mutex_lock(&uploader->lock);
	while (!uploader->finishing &&
	       thread_wait_until(&uploader->changed, &uploader->lock, deadline))
		continue;
	bool goes_on = !uploader->finishing;
	pthread_mutex_unlock(&uploader->lock);
	return goes_on;
}

static bool wait_for_window(struct uploader *uploader, struct window_file *out)
{
	bool found;

	pthread_mutex_lock(&uploader->lock);
	while (!(found = store_find(uploader->store, uploader->cursor.number, out)) &&
	       !uploader->finishing)
		pthread_cond_wait(&uploader->changed, &uploader->lock);
	pthread_mutex_unlock(&uploader->lock);
	return found;
}

static void announce(struct uploader *uploader, bool *flag)
{
	pthread_mutex_lock(&uploader->lock);
	if (flag)
		*flag = true;
	pthread_cond_broadcast(&uploader->changed);
	pthread_mutex_unlock(&uploader->lock);
}

static void *run(void *context)
{
	struct uploader *uploader = context;
	uint64_t pace = uploader->interval_ns / CATCH_UP_SPEED;
	struct window_file window;

	while (!uploader->cancel && wait_for_window(uploader, &window)) {
		if (window.number > uploader->cursor.number)
			skip_evicted(uploader, window.number);
		if (upload(uploader, window)) {
			uploader->backoff_ns = 0;
			rest(uploader, pace / 2 + jitter(pace));
		} else if (!rest(uploader, next_backoff(uploader))) {
			break;
		}
	}
	announce(uploader, &uploader->finished);
	return NULL;
}

int uploader_start(struct uploader *uploader, struct store *store, uint64_t interval_ns,
		   struct error *err)
{
	int rc = store_cursor_open(store, uploader->sender.backend->name, &uploader->cursor, err);
	if (rc < 0)
		return rc;

	uploader->store = store;
	uploader->interval_ns = interval_ns;
	uploader->next_number = uploader->cursor.number;
	log_info("uploading to %s", uploader->sender.settings.shown_url);
	uploader->thread = thread_start("jprof-upload", run, uploader);
	return 0;
}

void uploader_wake(struct uploader *uploader)
{
	announce(uploader, NULL);
}

void uploader_finish(struct uploader *uploader)
{
	announce(uploader, &uploader->finishing);
}

static void stop(struct uploader *uploader, uint64_t deadline)
{
	uploader_finish(uploader);
	pthread_mutex_lock(&uploader->lock);
	while (!uploader->finished &&
	       thread_wait_until(&uploader->changed, &uploader->lock, deadline))
		continue;
	pthread_mutex_unlock(&uploader->lock);
	uploader->cancel = true;
	pthread_join(uploader->thread, NULL);

	uint64_t backlog = uploader_stats(uploader).backlog;
	if (backlog)
		log_info("%" PRIu64 " windows wait in the store for %s, until the next start",
			 backlog, uploader->sender.settings.shown_url);
}

void uploader_free(struct uploader *uploader, uint64_t deadline)
{
	if (!uploader)
		return;
	if (uploader->store)
		stop(uploader, deadline);
	closep(&uploader->cursor.fd);
	http_client_free(uploader->sender.client);
	http_settings_free(&uploader->sender.settings);
	pairs_free(&uploader->sender.attributes);
	vec_free(&uploader->dropped_labels);
	free(uploader);
}

struct uploader_stats uploader_stats(struct uploader *uploader)
{
	uint64_t next = uploader->next_number;
	struct store_stats store = store_stats(uploader->store);
	struct uploader_stats stats = {
		.backend = uploader->sender.backend->name,
		.backlog = MIN(store.last_number + 1 - next, store.windows),
		.sender = &uploader->sender.counters,
	};

	for (int outcome = 0; outcome < WINDOW_OUTCOME_COUNT; outcome++)
		stats.windows[outcome] = uploader->windows[outcome];
	return stats;
}
