/* What users are told about a profile's requests: how exact they are, and what is missing. */
#pragma once

#include "format/writer.h"

/* Fails, with the likely causes, if no sample has a trace id. @what is "profile" or "base". */
int request_notes_check(const struct profile *profile, const char *what, struct error *err);

/* Prints the table of the slowest requests, and logs how to read it. */
void request_notes_print_table(FILE *out, const struct output_request *request, size_t rows);

/* Logs how many requests of @profile last longer than @length_ns, and whether that is an estimate.
 */
void request_notes_log_choice(const struct profile *profile, const char *what, uint64_t length_ns,
			      bool with_rest);

/* Logs it, if some samples have lost their ids. */
void request_notes_log_thinned_ids(const struct profile *profile);

/* Logs that there are requests to list, if there are. */
void request_notes_advertise(const struct profile *profile);
