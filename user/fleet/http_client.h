/* POSTs to one URL, over a connection that is kept open. For one thread. */
#pragma once

#include <stdatomic.h>

#include "fleet/http_settings.h"

struct http_request {
	const char *content_type;
	bool gzipped;
	const void *body;
	size_t size;
};

struct http_response {
	long status; /* 0: no answer */
	uint64_t retry_after_seconds; /* 0: not given */
	char problem[512]; /* the status or the failure, fit for a log */
	uint8_t body[4 * KIB]; /* its beginning */
	size_t size;
};

struct http_client;

/* Borrows both. Setting *@cancel ends a request within about a second. */
struct http_client *http_client_new(const struct http_settings *settings,
				    const atomic_bool *cancel);
void http_client_free(struct http_client *client); /* accepts NULL */

void http_post(struct http_client *client, const struct http_request *request,
	       struct http_response *response);

/* Adds the server's own words to the response's problem, unless they could repeat a secret. */
void http_add_reason(const struct http_client *client, struct http_response *response,
		     const char *reason);
