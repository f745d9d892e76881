#include "record/labels.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

#include "base/pairs.h"
#include "base/spelling.h"
#include "base/text.h"
#include "profile/host_labels.h"
#include "target/container.h"
#include "target/service.h"

#define MAX_KEY 128
#define MAX_VALUE 1024
#define CONTAINER_CACHE_SIZE 128

enum field {
	FIELD_SERVICE,
	FIELD_VERSION,
	FIELD_CONTAINER,
	FIELD_CONTAINER_NAME,
	FIELD_POD,
	FIELD_POD_UID,
	FIELD_NAMESPACE,
	FIELD_PID, /* the recorder itself sets this and the next */
	FIELD_PROCESS,
	FIELD_COUNT,
};

_Static_assert(LABELER_MAX_FIXED + FIELD_PID == RECORDER_MAX_PROCESS_LABELS, "labels must fit");

static const char *const field_keys[FIELD_COUNT] = {
	LABEL_SERVICE, LABEL_VERSION,	LABEL_CONTAINER, LABEL_CONTAINER_NAME, LABEL_POD,
	LABEL_POD_UID, LABEL_NAMESPACE, LABEL_PID,	 LABEL_PROCESS,
};

struct rule {
	regex_t *pattern;
	unsigned int fields; /* a bit for each that it looks at */
	bool includes;
};

struct labeler {
	pairs fixed;
	VEC(struct rule) rules;
	struct container containers[CONTAINER_CACHE_SIZE]; /* by the start of their id */
};

struct labeler *labeler_new(void)
{
	struct labeler *labeler = xnew(struct labeler);
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	pairs_set(&labeler->fixed, LABEL_HOST, host);
	return labeler;
}

void labeler_free(struct labeler *labeler)
{
	if (!labeler)
		return;
	vec_for_each(rule, &labeler->rules) {
		regfree(rule->pattern);
		free(rule->pattern);
	}
	vec_free(&labeler->rules);
	pairs_free(&labeler->fixed);
	free(labeler);
}

static int find_field(const char *key)
{
	for (int field = 0; field < FIELD_COUNT; field++) {
		if (strcmp(key, field_keys[field]) == 0)
			return field;
	}
	return -1;
}

bool label_key_is_valid(const char *key)
{
	for (const char *c = key; *c; c++) {
		if (!isalnum((unsigned char)*c) && *c != '_' && *c != '.')
			return false;
	}
	return isalpha((unsigned char)*key) && strlen(key) <= MAX_KEY;
}

static bool is_reserved(const char *key)
{
	static const char *const others[] = { "service_name", "service.name" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (strcmp(key, others[i]) == 0)
			return true;
	}
	return label_is_of_thread(key) ||
	       (find_field(key) >= 0 && find_field(key) != FIELD_VERSION);
}

static bool is_valid_value(const char *value)
{
	cleanup(freep) char *clean = xstrdup(value);

	clean[text_clean(clean, strlen(clean))] = '\0';
	return *value && strlen(value) <= MAX_VALUE && strcmp(clean, value) == 0;
}

int labeler_add_label(struct labeler *labeler, const char *assignment, struct error *err)
{
	cleanup(freep) char *copy = xstrdup(assignment);
	char *value = copy;
	const char *key = strsep(&value, "=");

	if (!value || !label_key_is_valid(key))
		return error_set(
			err, -EINVAL,
			"write KEY=VALUE, where KEY is a letter and then up to %d letters, "
			"digits, '_' or '.'",
			MAX_KEY - 1);
	if (is_reserved(key))
		return error_set(err, -EINVAL, "jprof sets '%s' itself; choose another key", key);
	if (!is_valid_value(value))
		return error_set(err, -EINVAL, "the value must be 1 to %d bytes of printable UTF-8",
				 MAX_VALUE);
	if (!pairs_get(&labeler->fixed, key) && labeler->fixed.count == LABELER_MAX_FIXED)
		return error_set(err, -EINVAL, "give at most %d labels", LABELER_MAX_FIXED - 1);
	pairs_set(&labeler->fixed, key, value);
	return 0;
}

bool labeler_has_key(const struct labeler *labeler, const char *key, const char **closest)
{
	const char *keys[LABELER_MAX_FIXED + FIELD_COUNT + 10] = {
		LABEL_TID,    LABEL_VTID,      LABEL_THREAD,   LABEL_STATE,    LABEL_PINNED,
		LABEL_HOLDER, LABEL_SAFEPOINT, LABEL_ENDPOINT, LABEL_TRACE_ID, LABEL_SPAN_ID,
	};
	size_t count = 10;

	for (int field = 0; field < FIELD_COUNT; field++)
		keys[count++] = field_keys[field];
	vec_for_each(label, &labeler->fixed)
		keys[count++] = label->name;
	*closest = spelling_closest(key, keys, count);
	for (size_t i = 0; i < count; i++) {
		if (strcmp(key, keys[i]) == 0)
			return true;
	}
	return false;
}

int labeler_add_rule(struct labeler *labeler, const char *rule, bool includes, struct error *err)
{
	cleanup(freep) char *copy = xstrdup(rule);
	cleanup(freep) regex_t *pattern = xnew(regex_t);
	char *expression = copy, problem[128];
	const char *key = strchr(rule, '=') ? strsep(&expression, "=") : NULL;
	int field = key ? find_field(key) : FIELD_SERVICE;
	const char *closest = field < 0 ? spelling_closest(key, field_keys, FIELD_COUNT) : NULL;

	if (closest)
		return error_set(err, -EINVAL, "no label '%s'; did you mean %s?", key, closest);
	if (field < 0)
		return error_set(err, -EINVAL,
				 "no label '%s'; choose service, version, process, pid, container, "
				 "container_name, pod, pod_uid or namespace",
				 key);
	int rc = regcomp(pattern, expression, REG_EXTENDED);
	if (rc) {
		regerror(rc, pattern, problem, sizeof(problem));
		return error_set(err, -EINVAL, "not a valid regular expression: %s", problem);
	}
	unsigned int fields = 1U << field | (key ? 0 : 1U << FIELD_PROCESS);
	vec_push(&labeler->rules, (struct rule){ take(pattern), fields, includes });
	return 0;
}

static bool matches_whole(const struct rule *rule, const char *value)
{
	regmatch_t match;

	return !regexec(rule->pattern, value, 1, &match, 0) && match.rm_so == 0 &&
	       !value[match.rm_eo];
}

static bool rule_matches(const struct rule *rule, const char *const values[FIELD_COUNT],
			 const struct service *service)
{
	for (int field = 0; field < FIELD_COUNT; field++) {
		if (rule->fields & 1U << field && matches_whole(rule, values[field]))
			return true;
	}
	return rule->fields & 1U << FIELD_SERVICE &&
	       ((*service->main && matches_whole(rule, service->main)) ||
		(*service->variable && matches_whole(rule, service->variable)));
}

static bool is_chosen(const struct labeler *labeler, const char *const values[FIELD_COUNT],
		      const struct service *service)
{
	bool restricted = false, included = false;

	vec_for_each(rule, &labeler->rules) {
		bool matches = rule_matches(rule, values, service);

		if (matches && !rule->includes)
			return false;
		restricted |= rule->includes;
		included |= matches;
	}
	return included || !restricted;
}

static struct container find_container(struct labeler *labeler, pid_t pid, const char *cgroups)
{
	struct container found;

	if (!container_parse_cgroups(cgroups, &found))
		return found;

	size_t slot = (size_t)(found.id[0] * 256 + found.id[1] * 16 + found.id[2]);
	struct container *known = &labeler->containers[slot % CONTAINER_CACHE_SIZE];

	/* The kubelet may link the log at any time, so names that were missing are sought again. */
	if (!known->name[0] || strcmp(known->id, found.id) != 0) {
		container_find_names(&found, CONTAINER_LOG_FOLDER);
		container_find_name_early(&found, pid);
		*known = found;
	}
	return *known;
}

static int describe(void *context, struct process *process, const char *cgroups,
		    struct frames *frames, struct label *labels)
{
	struct labeler *labeler = context;
	struct container container = find_container(labeler, process_pid(process), cgroups);
	const char *fixed_version = pairs_get(&labeler->fixed, LABEL_VERSION);
	struct service service;
	char pid[16];

	service_find(process, &service);
	const char *const values[FIELD_COUNT] = {
		service.is_launcher && *container.name ? container.name : service.name,
		fixed_version ?: service.version,
		container.id,
		container.name,
		container.pod,
		container.pod_uid,
		container.namespace,
		pid,
		process_name(process),
	};
	int count = 0;

	snprintf(pid, sizeof(pid), "%d", process_pid(process));
	if (!is_chosen(labeler, values, &service))
		return -1;
	for (int field = 0; field < FIELD_PID; field++) {
		if (*values[field] && !(field == FIELD_VERSION && fixed_version))
			labels[count++] = text_label(frames, field_keys[field], values[field]);
	}
	vec_for_each(label, &labeler->fixed)
		labels[count++] = text_label(frames, label->name, label->value);
	return count;
}

void labeler_install(struct labeler *labeler, struct recorder_options *options)
{
	options->describe = describe;
	options->describe_context = labeler;
	options->host = pairs_get(&labeler->fixed, LABEL_HOST);
}
