#include "daemon/daemon.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "daemon/metrics.h"
#include "daemon/status_server.h"
#include "daemon/window_writer.h"
#include "record/needs.h"
#include "store/indexer.h"

#define HEARTBEAT NS_PER_SECOND
#define WINDOW_MAX_MOMENTS 10000
#define STALLED_AFTER (30 * NS_PER_SECOND)
#define LAST_UPLOADS (3 * NS_PER_SECOND)

struct daemon {
	const struct daemon_options *options;
	int signals;
	struct recorder *recorder;
	struct budget budget;
	struct store *store;
	struct window_writer *writer;
	struct indexer *indexer;
	VEC(struct uploader *) uploaders;
	struct status_server *server;

	_Atomic uint64_t heartbeat;
	pthread_mutex_t lock;
	struct metrics metrics; /* the figures that the sampling thread keeps */
};

static int add_uploader(struct daemon *daemon, const struct backend *backend,
			const struct http_options *options, struct error *err)
{
	struct uploader *uploader;
	int rc = uploader_new(backend, options, &daemon->options->uploaded_labels, &uploader, err);

	if (rc == 0 && uploader)
		vec_push(&daemon->uploaders, uploader);
	return rc;
}

int daemon_new(const struct daemon_options *options, struct daemon **out, struct error *err)
{
	cleanup(daemon_freep) struct daemon *daemon = xnew(struct daemon);

	daemon->options = options;
	daemon->signals = -1;
	daemon->metrics.start_unix_ns = clock_ns(CLOCK_REALTIME);
	pthread_mutex_init(&daemon->lock, NULL);
	int rc = add_uploader(daemon, &pyroscope_backend, &options->pyroscope, err)
			 ?: add_uploader(daemon, &otlp_backend, &options->otlp, err);
	if (rc == 0 && options->listen)
		rc = status_server_new(options->listen, &daemon->server, err);
	if (rc == 0)
		*out = take(daemon);
	return rc;
}

/*
 * Ends every thread, each after those that feed it. Returns how many windows never reached the
 * disk.
 */
static uint64_t shut_down(struct daemon *daemon)
{
	status_server_free(take(daemon->server));
	window_writer_free(take(daemon->writer));
	vec_for_each(uploader, &daemon->uploaders)
		uploader_finish(*uploader);
	uint64_t deadline = monotonic_ns() + LAST_UPLOADS;
	vec_for_each(uploader, &daemon->uploaders)
		uploader_free(*uploader, deadline);
	vec_free(&daemon->uploaders);
	indexer_free(take(daemon->indexer));
	return store_close(take(daemon->store));
}

void daemon_free(struct daemon *daemon)
{
	if (!daemon)
		return;
	shut_down(daemon);
	recorder_free(daemon->recorder);
	closep(&daemon->signals);
	free(daemon);
}

static void write_metrics(void *context, FILE *out)
{
	struct daemon *daemon = context;

	pthread_mutex_lock(&daemon->lock);
	struct metrics metrics = daemon->metrics;
	pthread_mutex_unlock(&daemon->lock);
	metrics.windows_not_queued = window_writer_dropped(daemon->writer);
	metrics.store = store_stats(daemon->store);
	vec_for_each(uploader, &daemon->uploaders)
		metrics.uploads[metrics.upload_count++] = uploader_stats(*uploader);
	metrics_write(out, &metrics);
}

/*
 * The daemon is unhealthy only if sampling has stalled. A restart would not mend a disk or a
 * backend.
 */
static bool is_healthy(void *context)
{
	const struct daemon *daemon = context;
	uint64_t heartbeat = daemon->heartbeat;

	return monotonic_ns() - heartbeat < STALLED_AFTER;
}

static void wake_uploaders(void *context, struct shared_window *window)
{
	struct daemon *daemon = context;

	vec_for_each(uploader, &daemon->uploaders)
		uploader_wake(*uploader, window);
}

static int catch_signals(struct daemon *daemon, struct error *err)
{
	struct sigaction hangup;
	sigset_t ending;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&ending, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &ending, NULL);
	daemon->signals = signalfd(-1, &ending, SFD_CLOEXEC);
	return daemon->signals < 0 ? error_set(err, -errno, "cannot catch signals: %m") : 0;
}

static bool was_signalled(const struct daemon *daemon)
{
	return poll(&(struct pollfd){ .fd = daemon->signals, .events = POLLIN }, 1, 0) > 0;
}

static bool is_another_users(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_uid != geteuid();
}

static int start(struct daemon *daemon, const struct recorder_options *target, struct error *err)
{
	const struct daemon_options *options = daemon->options;
	struct recorder_options thrifty = *target;

	thrifty.infers_hot_only = thrifty.keeps_only_requests = true;
	thrifty.max_moments = WINDOW_MAX_MOMENTS;
	thrifty.infers_hot_only = true;
	thrifty.keeps_few_figures = true;
	daemon->metrics.events = &target->events;
	daemon->budget = budget_new(&options->budget, target);
	daemon->metrics.budget = daemon->budget.stats;
	privileges_plan(recorder_needs(target) |
			(is_another_users(options->store.path) ? NEEDS_OF_FILES : 0));
	int rc = catch_signals(daemon, err);

	if (rc == 0)
		rc = recorder_check(target, err);
	if (rc == 0)
		rc = store_open(&options->store, &daemon->store, err);
	if (rc == 0)
		rc = recorder_new(&thrifty, &daemon->recorder, err);
	if (rc == 0)
		recorder_start(daemon->recorder);
	for (size_t i = 0; rc == 0 && i < daemon->uploaders.count; i++)
		rc = uploader_start(daemon->uploaders.items[i], daemon->store, options->interval_ns,
				    err);
	if (rc < 0)
		return rc;
	daemon->writer = window_writer_new(daemon->store,
					   daemon->uploaders.count ? wake_uploaders : NULL, daemon);
	daemon->indexer = indexer_new(daemon->store, daemon->budget.stats.memory_bound);
	indexer_start(daemon->indexer, options->interval_ns, daemon->budget.stats.cores);
	daemon->heartbeat = monotonic_ns();
	if (daemon->server)
		status_server_start(daemon->server,
				    &(struct status_source){ write_metrics, is_healthy, daemon });
	log_info("sampling at %u Hz into %s, a window every %g s", target->frequency,
		 options->store.path, (double)options->interval_ns / NS_PER_SECOND);
	return 0;
}

static void beat(struct daemon *daemon, bool ends_window)
{
	if (ends_window)
		window_writer_submit(daemon->writer, recorder_take_window(daemon->recorder));
	struct recorder_stats stats = recorder_stats(daemon->recorder);

	daemon->heartbeat = monotonic_ns();
	pthread_mutex_lock(&daemon->lock);
	daemon->metrics.recorder = stats;
	daemon->metrics.budget = daemon->budget.stats;
	daemon->metrics.windows += ends_window;
	pthread_mutex_unlock(&daemon->lock);
}

static void sample(struct daemon *daemon)
{
	uint64_t interval = daemon->options->interval_ns, now = monotonic_ns();
	uint64_t end =
		daemon->options->duration_ns ? now + daemon->options->duration_ns : UINT64_MAX;
	uint64_t window_end = now + interval;

	for (;;) {
		uint64_t deadline = MIN(MIN(window_end, end), now + HEARTBEAT);
		bool has_targets = recorder_run(daemon->recorder, deadline, daemon->signals);

		now = monotonic_ns();
		if (!has_targets || now >= end || was_signalled(daemon))
			break;
		bool evicts = budget_keep(&daemon->budget, daemon->recorder);

		beat(daemon, evicts || now >= window_end);
		/* Windows keep to their schedule, so after a stall the next one is shorter. */
		if (now >= window_end)
			window_end += ((now - window_end) / interval + 1) * interval;
	}
	recorder_stop(daemon->recorder);
	struct error unprobed;

	if (recorder_check_probed(daemon->recorder, &unprobed) < 0)
		log_warning("%s", unprobed.message);
	beat(daemon, true);
}

int daemon_run(struct daemon *daemon, const struct recorder_options *target, struct error *err)
{
	int rc = start(daemon, target, err);
	if (rc < 0)
		return rc;

	sample(daemon);
	uint64_t lost = shut_down(daemon);
	const struct recorder_stats *stats = &daemon->metrics.recorder;
	log_info("stopped after %" PRIu64 " windows: %" PRIu64 " samples, %" PRIu64
		 " complete, %" PRIu64 " lost",
		 daemon->metrics.windows, stats->samples, stats->ends[WALK_COMPLETE], stats->lost);
	if (lost)
		return error_set(err, -ENOSPC,
				 "the last %" PRIu64
				 " windows never reached the store %s; check its disk",
				 lost, daemon->options->store.path);
	return 0;
}
