/* The messages of OTLP's profiles signal, in the layout of protocol 1.10 and later. */
#pragma once

#include "profile/profile.h"

struct otlp_attribute {
	const char *key, *value;
};

/*
 * An ExportProfilesServiceRequest with one profile. @profile has one event and at least one entry,
 * and its labels differ only in those of threads. Labels become attributes under their conventional
 * names; the resource also gets those of @extra that no label replaces. The labels trace_id and
 * span_id together make a link, and each moment of its history is a sample with a time. Hidden
 * frames are not left out. The same input gives the same bytes. The caller frees the *@size bytes.
 */
void *otlp_encode(const struct profile *profile, const struct otlp_attribute *extra,
		  size_t extra_count, size_t *size);

/* What a successful response says that it refused, or NULL. The caller frees it. */
char *otlp_decode_refusal(const void *body, size_t size);
/* The message of a failed response, or NULL. Likewise. */
char *otlp_decode_failure(const void *body, size_t size);
