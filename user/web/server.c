#include "web/server.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/text.h"
#include "web/access.h"
#include "web/confinement.h"
#include "web/query.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define HTTP_FORBIDDEN 403
#define HTTP_UNPROCESSABLE 422

struct web_server {
	int store, signals;
	uint64_t max_bytes;
	struct access access;
	struct http_server *http;
	struct workers *workers;
	struct event *signalled;
};

static const unsigned char page[] = {
#include "web_page.inc"
};

/* The frame of the flame graph inherits the policy, so that names the hashes of both pages. */
#include "web_policy.inc"

static const char *const headers_of_every_answer[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src" SCRIPT_HASHES "; style-src" STYLE_HASHES
	  "; img-src data:; connect-src 'self'; frame-src blob:; frame-ancestors 'self'; "
	  "base-uri 'none'; form-action 'none'" },
	{ "Referrer-Policy", "no-referrer" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Cache-Control", "no-store" },
};

static query_function *route(const char *path)
{
	if (strcmp(path, "/state") == 0)
		return query_state;
	if (strcmp(path, "/usage") == 0)
		return query_usage;
	if (strcmp(path, "/trace") == 0)
		return query_trace;
	if (strcmp(path, "/view") == 0)
		return query_view;
	return text_starts_with(path, "/profile.") ? query_download : NULL;
}

static int work(void *context, struct evhttp_request *request, FILE *body, struct answer *answer)
{
	const struct web_server *server = context;
	const char *path = access_check(&server->access, request, &answer->error);
	struct query query = { .store = server->store,
			       .max_bytes = server->max_bytes,
			       .name = path + 1,
			       .body = body,
			       .answer = answer };

	return query_run(route(path), &query,
			 evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)));
}

static int status_of(int code)
{
	switch (code) {
	case -EINVAL:
		return HTTP_BADREQUEST;
	case -ENODATA:
		return HTTP_NOTFOUND;
	case -ENOMEM:
	case -EFBIG:
	case -ETIME:
		return HTTP_UNPROCESSABLE;
	case -EBUSY:
		return HTTP_SERVUNAVAIL;
	default:
		return HTTP_INTERNAL;
	}
}

static void reply_with_message(struct evhttp_request *request, int status, const char *message)
{
	cleanup(freep) char *text =
		xasprintf("%s%s\n", message, text_ends_with(message, ".") ? "" : ".");

	if (!text_starts_with(text, "jprof"))
		text[0] = (char)toupper((unsigned char)text[0]);
	http_reply(request, status, PLAIN_TEXT, text);
}

static void reply(struct evhttp_request *request, const struct answer *answer)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	if (*answer->notes)
		evhttp_add_header(headers, "Jprof-Notes", answer->notes);
	if (answer->code < 0) {
		reply_with_message(request, status_of(answer->code), answer->error.message);
		return;
	}
	if (*answer->file_name) {
		cleanup(freep) char *value =
			xasprintf("attachment; filename=\"%s\"", answer->file_name);

		evhttp_add_header(headers, "Content-Disposition", value);
	}
	http_reply(request, HTTP_OK, answer->type, "");
}

static void redirect_to_page(const struct web_server *server, struct evhttp_request *request)
{
	cleanup(freep) char *location = xasprintf("/%s/", server->access.secret);

	evhttp_add_header(evhttp_request_get_output_headers(request), "Location", location);
	http_reply(request, HTTP_MOVETEMP, PLAIN_TEXT, "");
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct web_server *server = context;
	struct error refusal;
	const char *path = access_check(&server->access, request, &refusal);

	for (size_t i = 0; i < ARRAY_SIZE(headers_of_every_answer); i++)
		evhttp_add_header(evhttp_request_get_output_headers(request),
				  headers_of_every_answer[i][0], headers_of_every_answer[i][1]);
	if (!path)
		reply_with_message(request, HTTP_FORBIDDEN, refusal.message);
	else if (!*path)
		redirect_to_page(server, request);
	else if (strcmp(path, "/") == 0)
		http_reply(request, HTTP_OK, "text/html; charset=utf-8", (const char *)page);
	else if (route(path))
		workers_start(server->workers, request);
	else
		reply_with_message(request, HTTP_NOTFOUND, "there is no such page");
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
	struct web_server *server = context;
	struct signalfd_siginfo signal;

	(void)what;
	if (read(fd, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGCHLD)
		workers_collect(server->workers);
	else
		event_base_loopbreak(http_server_events(server->http));
}

static int catch_signals(struct web_server *server, struct error *err)
{
	struct sigaction hangup;
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	/* nohup has it ignored. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&caught, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	server->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	if (server->signals < 0)
		return error_set(err, -errno, "cannot wait for signals: %m");
	server->signalled = event_new(http_server_events(server->http), server->signals,
				      EV_READ | EV_PERSIST, on_signal, server);
	event_add(server->signalled, NULL);
	return 0;
}

/* When the host runs out of memory, the kernel should end a query and not a service. */
static void volunteer_for_oom_killer(void)
{
	cleanup(closep) int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		dprintf(fd, "1000");
}

int web_server_new(const struct web_options *options, struct web_server **out, struct error *err)
{
	cleanup(web_server_freep) struct web_server *server = xnew(struct web_server);

	server->store = server->signals = -1;
	server->max_bytes = options->limits.max_bytes;
	int rc = http_server_new(options->listen, &server->http, err);

	if (rc < 0)
		return rc;
	const struct http_address address = http_server_address(server->http);

	/* The folder stays open: its owner may be unable to follow the path, as under DynamicUser.
	 */
	server->store = store_open_folder(options->store, err);
	rc = MIN(server->store, 0) ?: access_init(&server->access, address.host, err) ?: catch_signals(server, err);
	if (rc < 0)
		return rc;
	server->workers = workers_new(http_server_events(server->http), options->limits,
				      (struct worker_calls){ work, reply, server }, server->store);
	volunteer_for_oom_killer();
	if (confine_to_store(server->store, err) < 0 || store_check_format(server->store, err) < 0)
		return error_wrap(err, -EIO, "store %s", options->store);
	evhttp_set_gencb(http_server_routes(server->http), on_request, server);
	*out = take(server);
	return 0;
}

void web_server_free(struct web_server *server)
{
	if (!server)
		return;
	workers_free(server->workers);
	if (server->signalled)
		event_free(server->signalled);
	http_server_free(server->http);
	closep(&server->signals);
	closep(&server->store);
	free(server);
}

char *web_server_url(const struct web_server *server)
{
	const struct http_address address = http_server_address(server->http);
	bool is_everywhere =
		strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "[::]") == 0;

	return xasprintf("http://%s:%u/%s/",
			 is_everywhere ? server->access.host_name : address.host, address.port,
			 server->access.secret);
}

bool web_server_is_loopback(const struct web_server *server)
{
	return server->access.is_loopback;
}

void web_server_run(struct web_server *server)
{
	event_base_dispatch(http_server_events(server->http));
}
