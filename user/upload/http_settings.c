#include "upload/http_settings.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/text.h"
#include "upload/libcurl.h"

#define DEFAULT_TIMEOUT_MS 60000
#define MAX_TIMEOUT_MS 3600000
#define MAX_HEADERS_FILE (64 * KIB)

static const char *variable(const char *prefix, const char *suffix)
{
	if (!prefix)
		return NULL;
	cleanup(freep) char *name = xasprintf("%s%s", prefix, suffix);
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

const char *http_variable(const struct http_dialect *dialect, const char *suffix)
{
	return variable(dialect->specific_prefix, suffix) ?: variable(dialect->prefix, suffix);
}

/* Names the variable that http_variable() read, before the message in @err. */
static int blame(const struct http_dialect *dialect, const char *suffix, struct error *err)
{
	bool specific = variable(dialect->specific_prefix, suffix);

	return error_wrap(err, -EINVAL, "%s%s",
			  specific ? dialect->specific_prefix : dialect->prefix, suffix);
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

int http_parse_pairs(const char *text, pairs *out, struct error *err)
{
	cleanup(freep) char *copy = xstrdup(text);
	char *rest = copy;

	for (char *value; (value = strsep(&rest, ","));) {
		const char *name = trim(strsep(&value, "="));

		if (!*name && !value)
			continue;
		if (!*name || !value)
			return error_set(err, -EINVAL, "write it as name=value,name=value");
		char *decoded = curl.easy_unescape(NULL, trim(value), 0, NULL);
		pairs_set(out, name, decoded ?: "");
		curl.free(decoded);
	}
	return 0;
}

/* A line break in a header would let its text add another header, so this refuses one. */
static int set_header(pairs *headers, const char *name, const char *value, struct error *err)
{
	cleanup(freep) char *lower = xstrdup(name);
	bool valid = *name && *value;

	for (char *c = lower; *c; c++) {
		*c = (char)tolower((unsigned char)*c);
		valid &= isalnum((unsigned char)*c) || strchr("!#$%&'*+-.^_`|~", *c);
	}
	for (const char *c = value; *c; c++)
		valid &= !iscntrl((unsigned char)*c) || *c == '\t';
	if (!valid)
		return error_set(err, -EINVAL,
				 "a header needs a one-word name and a one-line value");
	pairs_set(headers, lower, value);
	return 0;
}

static int read_headers_file(const char *path, pairs *out, struct error *err)
{
	cleanup(freep) char *text = xcalloc(MAX_HEADERS_FILE + 1, 1);
	cleanup(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = fd < 0 ? -1 : pread(fd, text, MAX_HEADERS_FILE, 0);

	if (length < 0 && errno == ESPIPE)
		return error_set(err, -ESPIPE,
				 "%s is a pipe, but headers are read again for every "
				 "request: put them in a file",
				 path);
	if (length < 0)
		return error_set(err, -errno, "cannot read the headers in %s: %m", path);
	if (length == MAX_HEADERS_FILE || strlen(text) != (size_t)length)
		return error_set(err, -EINVAL, "%s: headers must be UTF-8 text under 64 KiB", path);
	char *rest = text + (text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	for (int number = 1; rest; number++) {
		char *value = trim(strsep(&rest, "\n"));

		if (!*value || *value == '#')
			continue;
		const char *name = trim(strsep(&value, ":"));
		if (!value || set_header(out, name, trim(value), err) < 0)
			return error_set(err, -EINVAL, "%s, line %d: write it as 'Name: value'",
					 path, number);
	}
	return 0;
}

int http_settings_headers(const struct http_settings *settings, pairs *out, struct error *err)
{
	vec_for_each(header, &settings->headers)
		pairs_set(out, header->name, header->value);
	return settings->headers_file ? read_headers_file(settings->headers_file, out, err) : 0;
}

static int load_headers(const struct http_dialect *dialect, const struct http_options *options,
			struct http_settings *out, struct error *err)
{
	cleanup(pairs_free) pairs given = { 0 };
	cleanup(pairs_free) pairs all = { 0 };

	if (http_parse_pairs(http_variable(dialect, "HEADERS") ?: "", &given, err) < 0)
		return blame(dialect, "HEADERS", err);
	vec_for_each(header, &given) {
		if (set_header(&out->headers, header->name, header->value, err) < 0)
			return blame(dialect, "HEADERS", err);
	}
	if (options->tenant && set_header(&out->headers, "X-Scope-OrgID", options->tenant, err) < 0)
		return error_wrap(err, -EINVAL, "--tenant");
	out->headers_file = options->headers_file;
	return http_settings_headers(out, &all, err);
}

/* A copy of one part of @url, or NULL. */
static char *url_part(CURLU *url, CURLUPart which)
{
	char *part = NULL;

	curl.url_get(url, which, &part, 0);
	char *copy = part ? xstrdup(part) : NULL;
	curl.free(part);
	return copy;
}

static void append_path(CURLU *url, const char *path)
{
	cleanup(freep) char *base = url_part(url, CURLUPART_PATH);

	while (text_ends_with(base, "/"))
		base[strlen(base) - 1] = '\0';
	cleanup(freep) char *whole =
		xasprintf("%s%s", base, text_ends_with(base, path) ? "" : path);
	curl.url_set(url, CURLUPART_PATH, whole, 0);
}

static int parse_url(CURLU *url, const char *text, struct error *err)
{
	const char *host = strstr(text, "://");
	bool is_http =
		strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0;

	/* libcurl would read http:///path as the host "path". */
	if (!is_http || host[3] == '/' || curl.url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK)
		return error_set(err, -EINVAL,
				 "not a valid URL; write http://HOST:PORT or https://...");
	return 0;
}

static int load_url(CURLU *url, const struct http_dialect *dialect, const char *option,
		    struct http_settings *out, struct error *err)
{
	if (parse_url(url, option ?: http_variable(dialect, "ENDPOINT") ?: "", err) < 0)
		return option ? error_wrap(err, -EINVAL, "%s", dialect->option)
			      : blame(dialect, "ENDPOINT", err);
	cleanup(freep) char *user = url_part(url, CURLUPART_USER);
	cleanup(freep) char *query = url_part(url, CURLUPART_QUERY);
	if ((user || query) && option)
		return error_set(
			err, -EINVAL,
			"%s: every user can read a password or token on the command line; put the "
			"URL in %sENDPOINT, or use %s-headers FILE",
			dialect->option, dialect->prefix, dialect->option);
	if (option || !variable(dialect->specific_prefix, "ENDPOINT"))
		append_path(url, dialect->path);
	out->url = url_part(url, CURLUPART_URL);
	curl.url_set(url, CURLUPART_USER, NULL, 0);
	curl.url_set(url, CURLUPART_PASSWORD, NULL, 0);
	curl.url_set(url, CURLUPART_QUERY, NULL, 0);
	out->shown_url = url_part(url, CURLUPART_URL);
	return 0;
}

static int load_file_name(const struct http_dialect *dialect, const char *suffix, const char **out,
			  struct error *err)
{
	*out = http_variable(dialect, suffix);
	if (!*out || eaccess(*out, R_OK) == 0)
		return 0;
	/* The value is not shown: it may be the key itself, given in place of its path. */
	error_set(err, -errno, "it must name a file that jprof can read: %m");
	return blame(dialect, suffix, err);
}

static int load_transport(const struct http_dialect *dialect, struct http_settings *out,
			  struct error *err)
{
	const char *timeout = http_variable(dialect, "TIMEOUT");
	const char *compression = http_variable(dialect, "COMPRESSION") ?: "gzip";
	char *end = NULL;

	out->timeout_ms = timeout ? strtol(timeout, &end, 10) : DEFAULT_TIMEOUT_MS;
	if ((end && *end) || out->timeout_ms < 1 || out->timeout_ms > MAX_TIMEOUT_MS) {
		error_set(err, -EINVAL, "give milliseconds, from 1 to %d", MAX_TIMEOUT_MS);
		return blame(dialect, "TIMEOUT", err);
	}
	out->gzip = strcasecmp(compression, "gzip") == 0;
	if (!out->gzip && strcasecmp(compression, "none") != 0) {
		error_set(err, -EINVAL, "choose gzip or none");
		return blame(dialect, "COMPRESSION", err);
	}
	return load_file_name(dialect, "CERTIFICATE", &out->ca_file, err)
		?: load_file_name(dialect, "CLIENT_CERTIFICATE", &out->client_certificate, err)
		?: load_file_name(dialect, "CLIENT_KEY", &out->client_key, err);
}

int http_settings_load(const struct http_dialect *dialect, const struct http_options *options,
		       struct http_settings *out, struct error *err)
{
	int rc = libcurl_load(err);
	if (rc < 0)
		return rc;

	CURLU *url = curl.url();
	rc = load_url(url, dialect, options->url, out, err);
	curl.url_cleanup(url);
	return rc ?: load_headers(dialect, options, out, err) ?: load_transport(dialect, out, err);
}

void http_settings_free(struct http_settings *settings)
{
	free(settings->url);
	free(settings->shown_url);
	pairs_free(&settings->headers);
}
