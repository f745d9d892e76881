/* An upload protocol. The uploader does everything that they have in common. */
#pragma once

#include "fleet/http_client.h"
#include "profile/profile.h"

struct payload {
	void *bytes; /* the caller frees them */
	size_t size;
	size_t plain_size; /* of the profile before compression, which is what backends limit */
	bool gzipped; /* as a whole */
};

struct backend {
	const char *name; /* in options, metrics and the store */
	struct http_dialect dialect;
	const char *content_type;
	/* What one request may hold. */
	size_t max_entries;
	size_t max_bytes; /* before compression */
	size_t max_depth; /* 0: any */
	bool one_service;
	bool keeps_threads;

	/* Optional. Whether a variable says that the ENDPOINT variable is not meant for us. */
	bool (*is_switched_off)(void);
	/* Optional. Reads the protocol's variables, and sets the @attributes of every upload. */
	int (*configure)(pairs *attributes, struct error *err);
	struct payload (*encode)(const struct profile *part, const struct http_settings *settings,
				 const pairs *attributes);
	bool (*should_retry)(long status);
	/* The server's explanation, or NULL. The caller frees it. After a 2xx: what it refused. */
	char *(*explain)(const struct http_response *response);
};

extern const struct backend pyroscope_backend, otlp_backend;
