#include "options.h"

#include <string.h>

#include "complain.h"
#include "jprof_journal.h"

#define DEFAULT_SLACK (8 * MIB)
#define MAX_DIGITS 9

/* Not strtoul(): new glibc headers turn that into a symbol which other libraries lack. */
static bool parse_size(const char *text, uint64_t *out)
{
	size_t digits = strspn(text, "0123456789");
	const char *unit = text + digits;
	uint64_t value = 0;

	if (!digits || digits > MAX_DIGITS || (*unit && (!strchr("kKmM", *unit) || unit[1])))
		return false;
	for (size_t i = 0; i < digits; i++)
		value = 10 * value + (text[i] - '0');
	*out = value * (!*unit ? 1 : strchr("kK", *unit) ? KIB : MIB);
	return true;
}

static bool parse_option(char *option, struct options *out)
{
	char *value = strchr(option, '=');

	if (strcmp(option, "inlined") == 0) {
		out->inlined = true;
		return true;
	}
	if (!value++)
		return false;
	if (strncmp(option, "slack=", value - option) == 0)
		return parse_size(value, &out->slack);
	if (strncmp(option, "dir=", value - option) != 0 || !*value ||
	    strlen(value) >= sizeof(out->folder))
		return false;
	memcpy(out->folder, value, strlen(value) + 1);
	return true;
}

bool options_parse(const char *text, struct options *out)
{
	cleanup(freep) char *copy = strdup(text ? text : "");
	char *rest = copy;

	*out = (struct options){ .folder = MAP_FOLDER, .slack = DEFAULT_SLACK };
	for (char *option; (option = strsep(&rest, ","));) {
		if (*option && !parse_option(option, out)) {
			complain("bad option \"%.100s\", so no map is written; "
				 "the options are dir=FOLDER, inlined and slack=SIZE",
				 option);
			return false;
		}
	}
	return copy != NULL;
}
