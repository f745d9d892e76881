#include "cli/target_name.h"

#include <limits.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/text.h"
#include "target/jvm_list.h"

#define MAX_LISTED_MATCHES 5

bool target_is_numeric(const char *word)
{
	return !word[strspn(word, "0123456789+-. \t\n")];
}

enum match {
	MATCH_NONE,
	MATCH_PART,
	MATCH_WHOLE,
};

/* "Main" is the whole name of com.shop.Main, and "shop" that of shop.jar. */
static enum match match_name(const struct jvm_entry *jvm, const char *name)
{
	cleanup(freep) char *class_suffix = xasprintf(".%s", name);
	cleanup(freep) char *jar = xasprintf("%s.jar", name);

	if (strcmp(jvm->main, name) == 0 || strcmp(jvm->name, name) == 0 ||
	    strcmp(jvm->main, jar) == 0 || text_ends_with(jvm->main, class_suffix))
		return MATCH_WHOLE;
	return strcasestr(jvm->main, name) ? MATCH_PART : MATCH_NONE;
}

static void keep_best_matches(jvm_list *jvms, const char *name)
{
	enum match best = MATCH_PART;
	size_t kept = 0;

	vec_for_each(jvm, jvms) {
		enum match match = match_name(jvm, name);

		if (match > best) {
			best = match;
			kept = 0;
		}
		if (match == best)
			jvms->items[kept++] = *jvm;
	}
	jvms->count = kept;
}

static int report_ambiguity(const jvm_list *jvms, const char *name, struct error *err)
{
	char listed[MAX_LISTED_MATCHES * 100] = "";
	size_t length = 0;

	for (size_t i = 0; i < MIN(jvms->count, MAX_LISTED_MATCHES); i++)
		length += snprintf(listed + length, sizeof(listed) - length, "%s%d %.80s",
				   i ? ", " : "", jvms->items[i].pid, jvms->items[i].main);
	return error_set(err, -EINVAL, "'%s' matches %zu JVMs (%s%s): give a pid", name,
			 jvms->count, listed, jvms->count > MAX_LISTED_MATCHES ? ", ..." : "");
}

int target_find_pid(const char *word, pid_t *out, struct error *err)
{
	uint64_t pid;
	int rc = 0;

	if (target_is_numeric(word)) {
		if (!parse_unsigned(word, 1, INT_MAX, &pid))
			return error_set(err, -EINVAL, "'%s' is not a pid: see 'jprof list'", word);
		*out = (pid_t)pid;
		return 0;
	}
	jvm_list jvms = jvm_list_find();

	keep_best_matches(&jvms, word);
	if (jvms.count == 1)
		*out = jvms.items[0].pid;
	else if (jvms.count)
		rc = report_ambiguity(&jvms, word, err);
	else
		rc = error_set(err, -ESRCH, "no JVM matches '%s': see 'jprof list', or give a pid",
			       word);
	vec_free(&jvms);
	return rc;
}
