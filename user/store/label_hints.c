#include "store/label_hints.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "base/spelling.h"
#include "profile/id_labels.h"

struct label_hints *label_hints_new(const char *const *matches, size_t count)
{
	struct label_hints *hints = xcalloc(1, sizeof(*hints) + count * sizeof(struct label_hint));

	hints->count = count;
	for (size_t i = 0; i < count; i++) {
		int length = (int)strcspn(matches[i], "=");

		hints->items[i].key.typed = xasprintf("%.*s", length, matches[i]);
		hints->items[i].value.typed = xstrdup(matches[i] + length + 1);
	}
	return hints;
}

static void free_word(struct near_word *word)
{
	free(word->typed);
	free(word->closest);
	for (size_t i = 0; i < LISTED_WORDS; i++)
		free(word->others[i]);
}

void label_hints_free(struct label_hints *hints)
{
	if (!hints)
		return;
	for (struct label_hint *hint = hints->items; hint < hints->items + hints->count; hint++) {
		free_word(&hint->key);
		free_word(&hint->value);
	}
	free(hints);
}

static void list_other(struct near_word *word, const char *met)
{
	for (size_t i = 0; i < LISTED_WORDS; i++) {
		word->others[i] = word->others[i] ?: xstrdup(met);
		if (strcmp(word->others[i], met) == 0)
			return;
	}
	word->has_more = true;
}

/* Returns whether @met is the word that was typed, or fits it as a pattern. */
static bool meet(struct near_word *word, const char *met)
{
	const char *const both[] = { word->closest ?: met, met };

	if (strcmp(word->typed, met) == 0 || fnmatch(word->typed, met, 0) == 0)
		return word->was_met = true;
	if (word->was_met)
		return false;
	list_other(word, met);
	if (spelling_closest(word->typed, both, ARRAY_SIZE(both)) == met) {
		free(word->closest);
		word->closest = xstrdup(met);
	}
	return false;
}

void label_hints_add_set(struct label_hints *hints, const struct profile *profile, labels_id id)
{
	const struct frames *frames = profile_frames(profile);
	size_t count;
	const struct label *labels = profile_labels(profile, id, &count);

	for (struct label_hint *hint = hints->items; hint < hints->items + hints->count; hint++) {
		for (size_t i = 0; !hint->value.was_met && i < count; i++) {
			if (meet(&hint->key, frames_string(frames, labels[i].key)))
				meet(&hint->value, frames_string(frames, labels[i].value));
		}
	}
}

/* An id that is close to another is no misspelling of it, so none is suggested. */
static void add_ids(struct label_hint *hint, const struct history *history)
{
	bool is_trace = meet(&hint->key, LABEL_TRACE_ID);

	if (!is_trace && !meet(&hint->key, LABEL_SPAN_ID))
		return;
	for (span_ref span = 1; span <= history->spans.count && !hint->value.was_met; span++) {
		const struct id_texts texts = id_texts_of(&history_span(history, span)->ids);
		const char *text = is_trace ? texts.trace : texts.span;

		hint->value.was_met = fnmatch(hint->value.typed, text, FNM_CASEFOLD) == 0;
		list_other(&hint->value, text);
	}
}

void label_hints_add(struct label_hints *hints, const struct profile *profile)
{
	const struct history *history = profile_history(profile);

	for (size_t i = 0; history_has_spans(history) && i < hints->count; i++)
		add_ids(&hints->items[i], history);
	for (labels_id id = 1; id <= profile_labels_count(profile); id++)
		label_hints_add_set(hints, profile, id);
}
