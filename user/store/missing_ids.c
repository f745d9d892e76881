#include "store/missing_ids.h"

#include "format/value_text.h"

char *store_explain_missing_ids(const struct store_result *result)
{
	if (!result->windows_with_spans)
		return xstrdup("no sample of that time has any id: they come from programs under "
			       "OpenTelemetry's SDK or agent, unless the daemon has --no-traces");
	if (!result->windows_thinned)
		return xstrdup(
			"a request has no sample if it ran elsewhere, or between two samples, "
			"or if its window is not yet written");
	return xasprintf(
		"it may have been thinned away: %zu of the %zu windows had too many "
		"samples, and lack some requests shorter than %s. Or it had no sample here",
		result->windows_thinned, result->windows_read,
		value_text((int64_t)result->whole_from_ns, "nanoseconds").text);
}
