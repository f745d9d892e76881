/* What holds of a request, whatever it was read from. */
#pragma once

#include "base/text.h"
#include "fuzz.h"
#include "profile/observation.h"

#define MAX_ENDPOINT_SIZE 512

/* Returns whether it has an endpoint. */
static inline bool require_sound_request(struct observed_request request)
{
	char clean[MAX_ENDPOINT_SIZE];

	require(!request.is_unknown || !span_ids_exist(&request.ids));
	if (!request.endpoint)
		return false;
	size_t length = strlen(request.endpoint);

	require(span_ids_exist(&request.ids) && length && length < sizeof(clean));
	memcpy(clean, request.endpoint, length + 1);
	require(text_clean(clean, length) == length && strcmp(clean, request.endpoint) == 0);
	return true;
}
