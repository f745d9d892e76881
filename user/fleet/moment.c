#include "fleet/moment.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"

/* A bare number from here on, which is in 2001, is a date rather than an age. */
#define FIRST_UNIX_MS 1000000000000ULL

static bool parse_number(const char *text, uint64_t now_ms, uint64_t *out)
{
	bool is_unix = *text == '@';
	uint64_t ns;

	if (text_starts_with(text, "now-"))
		text += strlen("now");
	if (!parse_duration(text + (is_unix || *text == '-'), &ns))
		return false;
	uint64_t ms = ns / NS_PER_MS;
	is_unix |= !text[strspn(text, "0123456789.")] && ms >= FIRST_UNIX_MS;
	*out = is_unix ? ms : now_ms - MIN(ms, now_ms);
	return true;
}

/* Returns what follows the fields, or NULL. */
static const char *parse_fields(const char *text, time_t now, struct tm *out)
{
	static const char *const formats[] = {
		"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
		"%Y-%m-%d",	     "%Y%m%dT%H%M%S",	  "%H:%M:%S",	    "%H:%M",
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		localtime_r(&now, out);
		out->tm_hour = out->tm_min = out->tm_sec = 0;
		const char *rest = strptime(text, formats[i], out);
		if (rest)
			return rest;
	}
	return NULL;
}

static const char *parse_fraction(const char *text, uint64_t *ms)
{
	*ms = 0;
	if (*text != '.')
		return text;
	for (uint64_t scale = 100; isdigit((unsigned char)*++text); scale /= 10)
		*ms += scale * (uint64_t)(*text - '0');
	return text;
}

static bool parse_calendar(const char *text, uint64_t now_ms, uint64_t *out)
{
	struct tm fields, zone = { 0 };
	const char *rest = parse_fields(text, (time_t)(now_ms / 1000), &fields);
	uint64_t ms;

	if (!rest)
		return false;
	rest = parse_fraction(rest, &ms);
	bool is_local = !*rest;
	if (!is_local && (!(rest = strptime(rest, " %z", &zone)) || *rest))
		return false;

	int day = fields.tm_mday;
	fields.tm_isdst = -1;
	time_t seconds = is_local ? mktime(&fields) : timegm(&fields) - zone.tm_gmtoff;
	if (seconds < 0 || fields.tm_mday != day) /* February 30 has become a day of March */
		return false;
	*out = (uint64_t)seconds * 1000 + ms;
	return true;
}

bool moment_parse(const char *text, uint64_t now_unix_ms, uint64_t *out)
{
	if (strcmp(text, "now") == 0) {
		*out = now_unix_ms;
		return true;
	}
	return parse_number(text, now_unix_ms, out) || parse_calendar(text, now_unix_ms, out);
}
