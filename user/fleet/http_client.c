#include "fleet/http_client.h"

#include <stdio.h>

#include "fleet/libcurl.h"

#define SECRET_PIECE 6 /* this many bytes in a row of a header's value count as repeating it */

struct http_client {
	const struct http_settings *settings;
	CURL *handle;
	pairs headers; /* of the last request */
	char failure[CURL_ERROR_SIZE];
};

static size_t keep_beginning(const char *bytes, size_t size, size_t count, void *context)
{
	struct http_response *response = context;
	size_t kept = MIN(size * count, sizeof(response->body) - response->size);

	memcpy(response->body + response->size, bytes, kept);
	response->size += kept;
	return kept; /* less than was offered ends the transfer */
}

static int is_cancelled(void *cancel, curl_off_t to_receive, curl_off_t received,
			curl_off_t to_send, curl_off_t sent)
{
	(void)to_receive, (void)received, (void)to_send, (void)sent;
	return atomic_load((const atomic_bool *)cancel);
}

/* Redirects stay off: they would carry the headers to a host that nobody configured. */
struct http_client *http_client_new(const struct http_settings *settings, const atomic_bool *cancel)
{
	struct http_client *client = xnew(struct http_client);
	CURL *handle = curl.easy_init();

	client->settings = settings;
	client->handle = handle;
	curl.easy_setopt(handle, CURLOPT_URL, settings->url);
	curl.easy_setopt(handle, CURLOPT_USERAGENT, "jprof/" JPROF_VERSION);
	curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, settings->timeout_ms);
	curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, client->failure);
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_beginning);
	curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
	curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
	curl.easy_setopt(handle, CURLOPT_XFERINFODATA, cancel);
	curl.easy_setopt(handle, CURLOPT_SSLCERT, settings->client_certificate);
	curl.easy_setopt(handle, CURLOPT_SSLKEY, settings->client_key);
	if (settings->ca_file)
		curl.easy_setopt(handle, CURLOPT_CAINFO, settings->ca_file);
	return client;
}

void http_client_free(struct http_client *client)
{
	if (!client)
		return;
	curl.easy_cleanup(client->handle);
	pairs_free(&client->headers);
	free(client);
}

static struct curl_slist *header_lines(const pairs *headers, const struct http_request *request)
{
	cleanup(freep) char *type = xasprintf("Content-Type: %s", request->content_type);
	struct curl_slist *lines = curl.slist_append(NULL, type);

	lines = curl.slist_append(lines, "Expect:");
	if (request->gzipped)
		lines = curl.slist_append(lines, "Content-Encoding: gzip");
	vec_for_each(header, headers) {
		cleanup(freep) char *line = xasprintf("%s: %s", header->name, header->value);

		lines = curl.slist_append(lines, line);
	}
	return lines;
}

static void perform(struct http_client *client, struct http_response *response)
{
	CURLcode code = curl.easy_perform(client->handle);
	curl_off_t retry_after = 0;

	if (code != CURLE_OK && code != CURLE_WRITE_ERROR) {
		snprintf(response->problem, sizeof(response->problem), "%s",
			 code == CURLE_ABORTED_BY_CALLBACK ? "no answer before the daemon ended"
			 : client->failure[0]		   ? client->failure
							   : curl.easy_strerror(code));
		return;
	}
	curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &response->status);
	curl.easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after_seconds = (uint64_t)MAX(retry_after, 0);
	snprintf(response->problem, sizeof(response->problem), "HTTP %ld", response->status);
}

void http_post(struct http_client *client, const struct http_request *request,
	       struct http_response *response)
{
	struct error err;

	*response = (struct http_response){ 0 };
	pairs_free(&client->headers);
	if (http_settings_headers(client->settings, &client->headers, &err) < 0) {
		snprintf(response->problem, sizeof(response->problem), "%.500s", err.message);
		return;
	}
	struct curl_slist *lines = header_lines(&client->headers, request);
	curl.easy_setopt(client->handle, CURLOPT_HTTPHEADER, lines);
	curl.easy_setopt(client->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
	curl.easy_setopt(client->handle, CURLOPT_POSTFIELDS, request->body);
	curl.easy_setopt(client->handle, CURLOPT_WRITEDATA, response);
	perform(client, response);
	curl.easy_setopt(client->handle, CURLOPT_HTTPHEADER, NULL);
	curl.slist_free_all(lines);
}

static bool repeats(const char *text, const char *secret)
{
	size_t piece = MIN(strlen(secret), SECRET_PIECE);

	for (size_t i = 0; i + piece <= strlen(secret); i++) {
		if (memmem(text, strlen(text), secret + i, piece))
			return true;
	}
	return false;
}

void http_add_reason(const struct http_client *client, struct http_response *response,
		     const char *reason)
{
	size_t used = strlen(response->problem);
	bool secret_in_url = strcmp(client->settings->url, client->settings->shown_url) != 0;

	if (!*reason || secret_in_url || response->status == 401 || response->status == 403)
		return;
	vec_for_each(header, &client->headers) {
		if (strcmp(header->name, "x-scope-orgid") != 0 && repeats(reason, header->value))
			return;
	}
	snprintf(response->problem + used, sizeof(response->problem) - used, ": %s", reason);
}
