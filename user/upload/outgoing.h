/* A window as backends get it, cut into parts on demand. */
#pragma once

#include "base/vec.h"
#include "upload/shared_window.h"

/* Pyroscope cuts a deeper stack at its leaf, which blames the wrong method. */
#define OUTGOING_MAX_DEPTH 1000

typedef VEC(const char *) label_keys;

/* Which labels are uploaded. Those of single processes and threads are not, unless @kept. */
struct label_choice {
	label_keys dropped, kept;
};

/* Whether @key is one of the labels that must be kept in order to be uploaded. */
bool outgoing_drops_by_default(const char *key);

struct outgoing;

/*
 * Takes the caller's hold on @window, and borrows @labels. Entries are numbered by service, event
 * and process, and each moment of the history is carved out as an entry of its own. Their numbers
 * and the parts' bytes do not depend on the ids within the window, so a part is the same whether it
 * is made from the daemon's memory or from the store. Nor do the numbers depend on @labels.
 */
struct outgoing *outgoing_new(struct shared_window *window, const struct label_choice *labels);
void outgoing_free(struct outgoing *outgoing); /* accepts NULL */

size_t outgoing_length(const struct outgoing *outgoing);

/*
 * Where the entries end that one profile can hold together with @first: those of its service and
 * event and, if @one_resource, of the same uploaded labels apart from those of threads.
 */
size_t outgoing_profile_end(const struct outgoing *outgoing, size_t first, bool one_resource);

/*
 * A new profile with one event and the entries from @first up to @end, without hidden frames or a
 * timeline. A stack that is too deep loses frames at its root, and is marked. The ids of spans are
 * labels. @with_times gives it a history, with no spans, of the samples that have both of those.
 */
struct profile *outgoing_part(const struct outgoing *outgoing, size_t first, size_t end,
			      bool with_times);

/*
 * Resumes a window that release 0.1.0 had partly sent. Takes @window, and returns it without its
 * first @count stacks as that release counted them: by service, with only the shown frames, without
 * the labels @dropped, and cut to @max_depth unless that is 0.
 */
struct profile *outgoing_without_sent(struct profile *window, size_t count,
				      const label_keys *dropped, size_t max_depth);
