/*
 * The labels of a process, and the rules that choose processes by them. Of a process's arguments
 * and environment, only the main class or jar and OTEL_SERVICE_NAME are ever kept.
 */
#pragma once

#include "record/recorder.h"

#define LABELER_MAX_FIXED (RECORDER_MAX_PROCESS_LABELS - 6) /* "host" included */

struct labeler;

struct labeler *labeler_new(void);
void labeler_free(struct labeler *labeler); /* accepts NULL */

/* Gives "KEY=VALUE" to every process. It may replace "host", but no other label of jprof's. */
int labeler_add_label(struct labeler *labeler, const char *assignment, struct error *err);

/*
 * "KEY=REGEX" must match the whole of that label; a bare "REGEX", the service or the process's
 * name. A process is kept if it matches an including rule, or there is none, and no excluding one.
 */
int labeler_add_rule(struct labeler *labeler, const char *rule, bool includes, struct error *err);

/* Sets the hook of @options. The labeler must outlive the recorder. */
void labeler_install(struct labeler *labeler, struct recorder_options *options);

/* Whether @key is one that backends take, and so one that jprof allows. */
bool label_key_is_valid(const char *key);
