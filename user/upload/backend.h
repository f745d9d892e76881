/* An upload protocol. The uploader does everything that they have in common. */
#pragma once

#include "profile/profile.h"
#include "upload/http_client.h"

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
	/*
	 * Whether processes with different labels need a request each. A request holds only one
	 * profile: one with several can half succeed, and its repeat would count that half twice.
	 */
	bool one_resource;
	bool takes_times; /* of single samples */
	/*
	 * Release 0.1.0 saved its progress in a window as a count of stacks, called its cursor.
	 * These say how it counted them for this backend: see outgoing_without_sent().
	 */
	bool cursor_counts_threads;
	size_t cursor_max_depth;

	/* Optional. Whether a variable says that the ENDPOINT variable is not meant for us. */
	bool (*is_switched_off)(void);
	/* Optional. Reads the protocol's variables, and sets the @attributes of every upload. */
	int (*configure)(pairs *attributes, struct error *err);
	struct payload (*encode)(const struct profile *part, const struct http_settings *settings,
				 const pairs *attributes);
	/* The server's explanation, or NULL. The caller frees it. After a 2xx: what it refused. */
	char *(*explain)(const struct http_response *response);
};

extern const struct backend pyroscope_backend, otlp_backend;
