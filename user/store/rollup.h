/* Writes and reads roll-ups. rollup_format.h has the format. */
#pragma once

#include "store/trace_filter.h"
#include "store/window.h"

typedef VEC(struct profile_entry) entry_list;
typedef VEC(uint8_t) byte_list;

/* What a roll-up knows of a window's history. */
struct history_summary {
	bool exists, has_spans;
	uint64_t whole_from_ns;
};

static inline struct history_summary history_summary_of(const struct history *history)
{
	return (struct history_summary){ history != NULL, history_has_spans(history),
					 history ? history->whole_from_ns : 0 };
}

/* A window's samples, from its own file or from a roll-up. All is borrowed. */
struct window_contents {
	struct window_file file;
	struct window_stamp stamp;
	/* Has its info, events, bucket width and sums, and from its own file its history. Its
	 * entries mean nothing. */
	const struct profile *header;
	/* Has the stacks and labels of the entries, and may be shared with other windows. */
	const struct profile *dictionary;
	const struct profile_entry *entries;
	size_t count;
	struct history_summary summary;

	/* Only from a roll-up. */
	struct trace_filter traces;
	bool has_id_labels; /* the dictionary has, as another tool's windows may */
};

struct rollup_writer;

struct rollup_writer *rollup_writer_new(void);
void rollup_writer_free(struct rollup_writer *writer); /* accepts NULL */
DEFINE_CLEANUP(struct rollup_writer *, rollup_writer_free)

/* In the order of their numbers, each with its history or its filter. One with machine code is left
 * out. */
void rollup_writer_add(struct rollup_writer *writer, const struct window_contents *window);
size_t rollup_writer_memory(const struct rollup_writer *writer);
/* The caller frees the list. */
byte_list rollup_writer_encode(struct rollup_writer *writer);

/* Treats its file as untrusted. Whatever is wrong with it, the windows can stand in. */
struct rollup;

/* Reads the index. Returns -ENOENT if the file is gone, and -EBADMSG for all else. */
int rollup_open(int folder, struct rollup_file file, struct rollup **out);
void rollup_free(struct rollup *rollup); /* accepts NULL */
DEFINE_CLEANUP(struct rollup *, rollup_free)

size_t rollup_file_size(const struct rollup *rollup);
/* Until this has worked, the dictionary has only labels. Call it once. */
must_check bool rollup_load_stacks(struct rollup *rollup);

/* Sets all of *@out but its entries and its filter, until the next call. False if it has no such
 * window. */
must_check bool rollup_find(struct rollup *rollup, struct window_file file,
			    struct window_contents *out);
/*
 * Sets the entries of the window that was found last, and the sums of its header. With
 * @only_totals there is one entry for each label set and event.
 */
must_check bool rollup_load_entries(struct rollup *rollup, bool only_totals,
				    struct window_contents *out);
/* Sets its filter likewise. */
must_check bool rollup_load_traces(struct rollup *rollup, struct window_contents *out);

/* Checks every hash, and returns the worst state of its windows. Damage is WINDOW_CHANGED too. */
enum window_state rollup_check(const struct rollup *rollup, int folder);
