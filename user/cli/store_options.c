#include "cli/store_options.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/store_notes.h"
#include "cli/time_argument.h"
#include "cli/usage.h"
#include "record/labels.h"

enum {
	KEY_STORE = 0x540,
	KEY_SINCE,
	KEY_UNTIL,
	KEY_MATCH,
	KEY_BASE_SINCE,
	KEY_BASE_UNTIL,
	KEY_BASE_MATCH,
};

static const struct argp_option option_list[] = {
	{ NULL, 0, NULL, 0, "Choosing samples, from files or a store:", 2 },
	{ "store", KEY_STORE, "DIR", 0, "Read the windows in this store of a daemon", 0 },
	{ "since", KEY_SINCE, "TIME", 0,
	  "Samples from then on: +5s (from the start), 15m (ago), 14:30, 2026-03-01T14:30:00Z or "
	  "Unix seconds",
	  0 },
	{ "until", KEY_UNTIL, "TIME", 0, "Samples before then", 0 },
	{ "match", KEY_MATCH, "KEY=VALUE", 0,
	  "Only samples with this label, such as service=cart or 'pod=cart-*'; repeatable", 0 },
	{ "base-since", KEY_BASE_SINCE, "TIME", 0, "Compare with the period from then...", 0 },
	{ "base-until", KEY_BASE_UNTIL, "TIME", 0, "...until then (default: --since)", 0 },
	{ "base-match", KEY_BASE_MATCH, "KEY=VALUE", 0,
	  "Compare with these samples (default: as --match)", 0 },
	{ 0 },
};

static struct time_bound parse_time(const char *option, const char *text)
{
	static uint64_t now_ms; /* one for all options, so that equal words mean equal times */
	uint64_t unix_ms, ns;

	now_ms = now_ms ?: clock_ns(CLOCK_REALTIME) / NS_PER_MS;
	if (*text == '+' && parse_duration(text + 1, &ns))
		return (struct time_bound){ .given = true,
					    .from_start = true,
					    .ms = ns / NS_PER_MS };
	if (!time_argument_parse(text, now_ms, &unix_ms))
		usage_error("%s takes a time such as +5s (from the start), 15m (ago), now, 14:30, "
			    "'2026-03-01 14:30', 2026-03-01T14:30:00Z or Unix seconds, not '%s'",
			    option, text);
	return (struct time_bound){ .given = true, .ms = unix_ms };
}

/* Other tools' files may have keys that a store cannot. */
static void check_matches(const struct store_period *period, const char *option, bool in_store)
{
	vec_for_each(text, &period->matches) {
		cleanup(freep) char *key = xstrdup(*text);

		key[strcspn(key, "=")] = '\0';
		if (!strchr(*text, '=') || !*key || (in_store && !label_key_is_valid(key)))
			usage_error("%s takes KEY=VALUE, such as service=cart, not '%s'", option,
				    *text);
	}
}

static bool is_backwards(const struct store_period *period)
{
	return period->until.given &&
	       (!period->since.given || period->since.from_start == period->until.from_start) &&
	       period->since.ms >= period->until.ms;
}

/* A base file is of another run, so a time of day that suits the profile would miss it. */
static struct time_bound inherited(struct time_bound bound, bool is_other_run)
{
	return is_other_run && !bound.from_start ? (struct time_bound){ 0 } : bound;
}

static void finish(struct store_query_options *options)
{
	struct store_period *period = &options->period, *base = &options->base;
	bool is_other_run = options->has_base_files && !options->path;

	check_matches(period, "--match", options->path);
	check_matches(base, "--base-match", options->path);
	if (is_backwards(period))
		usage_error("--since must be earlier than --until");
	if (!base->since.given && !base->until.given) {
		base->since = inherited(period->since, is_other_run);
		base->until = inherited(period->until, is_other_run);
	} else if (!base->until.given && !is_other_run) {
		base->until = period->since;
		base->until.given = true;
		base->until.from_start |= !period->since.given && base->since.from_start;
	}
	if (is_backwards(base))
		usage_error("--base-since must be earlier than --base-until, or else than --since");
	if (!base->matches.count)
		vec_append(&base->matches, period->matches.items, period->matches.count);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct store_query_options *options = state->input;
	bool is_base = key >= KEY_BASE_SINCE && key <= KEY_BASE_MATCH;
	struct store_period *period = is_base ? &options->base : &options->period;

	switch (key) {
	case KEY_STORE:
		if (options->path)
			usage_error(
				"--store was given twice: report each to a file, and merge those");
		options->path = value;
		return 0;
	case KEY_SINCE:
	case KEY_BASE_SINCE:
		period->since = parse_time(is_base ? "--base-since" : "--since", value);
		break;
	case KEY_UNTIL:
	case KEY_BASE_UNTIL:
		period->until = parse_time(is_base ? "--base-until" : "--until", value);
		break;
	case KEY_MATCH:
	case KEY_BASE_MATCH:
		vec_push(&period->matches, value);
		break;
	case ARGP_KEY_END:
		finish(options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	period->given = true;
	return 0;
}

const struct argp store_options_argp = { .options = option_list, .parser = parse_option };

static uint64_t unix_ms_of(struct time_bound bound, uint64_t start_unix_ms)
{
	return bound.ms + (bound.from_start ? start_unix_ms : 0);
}

struct selection store_period_selection(const struct store_period *period, uint64_t start_unix_ms)
{
	return (struct selection){
		.since_unix_ms = unix_ms_of(period->since, start_unix_ms),
		.until_unix_ms =
			period->until.given ? unix_ms_of(period->until, start_unix_ms) : UINT64_MAX,
		.matches = period->matches.items,
		.match_count = period->matches.count,
	};
}

static enum history_wish history_wish_of(const struct store_query_options *options)
{
	if (options->needs_history)
		return HISTORY_NEEDED;
	return options->shows_history ? HISTORY_IF_SHORT : HISTORY_UNWANTED;
}

static int read_period(int folder, const struct store_period *period, enum history_wish history,
		       struct store_result *result, struct error *err)
{
	struct store_state state = { 0 };
	bool needs_start = period->since.from_start || period->until.from_start;
	int rc = needs_start ? store_read_state(folder, &state, err) : 0;

	if (rc < 0)
		return rc;

	const struct selection selection = store_period_selection(period, state.span.first_ms);
	const struct store_query query = { .since_unix_ms = selection.since_unix_ms,
					   .until_unix_ms = selection.until_unix_ms,
					   .matches = selection.matches,
					   .match_count = selection.match_count,
					   .history = history };

	if (query.since_unix_ms >= query.until_unix_ms)
		return error_set(err, -EINVAL,
				 "the period ends before it starts: a time with + counts from the "
				 "first window");
	return store_read(folder, &query, result, err);
}

int store_options_read(const struct store_query_options *options, bool base, struct profile **out,
		       struct error *err)
{
	const struct store_period *period = base ? &options->base : &options->period;
	cleanup(store_result_clear) struct store_result result = { 0 };
	cleanup(closep) int folder = store_open_folder(options->path, err);

	if (folder < 0)
		return folder;

	const struct selection selection = store_period_selection(period, 0);
	int rc =
		read_period(folder, period, history_wish_of(options), &result, err)
			?: store_notes_tell(&result, !selection_matches_ids(&selection, NULL), err);

	if (rc < 0)
		return error_wrap(err, rc, "store %s", options->path);
	*out = take(result.profile);
	return 0;
}

void store_options_free(struct store_query_options *options)
{
	vec_free(&options->period.matches);
	vec_free(&options->base.matches);
}
