#include "web/parameters.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"

#define BASE_PREFIX "base-"
/* Later times do not fit in nanoseconds. */
#define MAX_UNIX_MS (INT64_MAX / NS_PER_MS)

static int parse_milliseconds(const struct evkeyval *pair, uint64_t *out, struct error *err)
{
	if (parse_unsigned(pair->value, 0, MAX_UNIX_MS, out))
		return 0;
	return error_set(err, -EINVAL, "%s takes a number of milliseconds, not '%s'", pair->key,
			 pair->value);
}

static int parse_switch(const struct evkeyval *pair, bool *out, struct error *err)
{
	*out = strcmp(pair->value, "1") == 0;
	if (*out || strcmp(pair->value, "0") == 0)
		return 0;
	return error_set(err, -EINVAL, "%s takes 1 or 0, not '%s'", pair->key, pair->value);
}

static int parse_choice(struct chosen_samples *chosen, const char *key, const struct evkeyval *pair,
			struct error *err)
{
	chosen->is_given = true;
	if (strcmp(key, "since") == 0)
		return parse_milliseconds(pair, &chosen->since_unix_ms, err);
	if (strcmp(key, "until") == 0)
		return parse_milliseconds(pair, &chosen->until_unix_ms, err);
	if (strcmp(key, "match") != 0)
		return error_set(err, -EINVAL, "there is no parameter '%s'", pair->key);
	if (pair->value[0] == '=' || !strchr(pair->value, '='))
		return error_set(err, -EINVAL, "%s takes KEY=VALUE, such as service=cart, not '%s'",
				 pair->key, pair->value);
	vec_push(&chosen->matches, pair->value);
	return 0;
}

static int parse_pair(struct parameters *parameters, const struct evkeyval *pair, struct error *err)
{
	if (strcmp(pair->key, "event") == 0)
		parameters->event = pair->value;
	else if (strcmp(pair->key, "by") == 0)
		parameters->by = pair->value;
	else if (strcmp(pair->key, "requests") == 0)
		return parse_switch(pair, &parameters->lists_requests, err);
	else if (strcmp(pair->key, "step") == 0)
		return parse_milliseconds(pair, &parameters->step_ms, err);
	else if (text_starts_with(pair->key, BASE_PREFIX))
		return parse_choice(&parameters->base, pair->key + strlen(BASE_PREFIX), pair, err);
	else
		return parse_choice(&parameters->chosen, pair->key, pair, err);
	return 0;
}

int parameters_parse(const char *text, struct parameters *out, struct error *err)
{
	*out = (struct parameters){ .chosen.until_unix_ms = UINT64_MAX,
				    .base.until_unix_ms = UINT64_MAX,
				    .by = "",
				    .pairs = xnew(struct evkeyvalq) };
	if (evhttp_parse_query_str(text ?: "", out->pairs) < 0)
		return error_set(err, -EINVAL,
				 "the query is not of the form NAME=VALUE&NAME=VALUE");
	for (struct evkeyval *pair = out->pairs->tqh_first; pair; pair = pair->next.tqe_next) {
		int rc = parse_pair(out, pair, err);

		if (rc < 0)
			return rc;
	}
	if (out->chosen.since_unix_ms >= out->chosen.until_unix_ms ||
	    out->base.since_unix_ms >= out->base.until_unix_ms)
		return error_set(err, -EINVAL, "a range must start before it ends");
	return 0;
}

void parameters_clear(struct parameters *parameters)
{
	vec_free(&parameters->chosen.matches);
	vec_free(&parameters->base.matches);
	if (parameters->pairs)
		evhttp_clear_headers(parameters->pairs);
	free(parameters->pairs);
}

struct store_query query_for(const struct chosen_samples *chosen)
{
	return (struct store_query){ .since_unix_ms = chosen->since_unix_ms,
				     .until_unix_ms = chosen->until_unix_ms,
				     .matches = chosen->matches.items,
				     .match_count = chosen->matches.count };
}
