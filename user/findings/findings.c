#include "findings/findings.h"

#include "findings/rules.h"
#include "profile/foreign.h"
#include "profile/host_labels.h"

#define MAX_FINDINGS 6
#define MAX_SUBJECTS 32

static int first_event(const struct profile *profile, const char *const *names)
{
	for (; *names; names++) {
		int event = profile_find_event(profile, *names);

		if (event >= 0)
			return event;
	}
	return -1;
}

static bool has_mark(const struct subject *subject, int event, uint32_t mark)
{
	cleanup(entry_list_free) entry_list marked = subject_entries(subject, event, mark, 0);

	return marked.count;
}

static void examine(struct subject *subject, bool is_busiest, findings *list)
{
	static const char *const cpu_events[] = { "cpu", "cpu-clock", "task-clock", "cycles",
						  NULL };
	static const char *const wait_events[] = { "wall", "offcpu", NULL };
	int wall = profile_find_event(subject->profile, "wall");
	int unnamed = profile_find_event(subject->profile, "samples");

	subject->cpu_event = first_event(subject->profile, cpu_events);
	subject->wait_event = first_event(subject->profile, wait_events);
	/* Another tool's wall clock does not tell an idle thread from a busy one. */
	if (subject->cpu_event < 0 && has_mark(subject, wall, MARKS_WAITING))
		subject->cpu_event = wall;
	if (subject->cpu_event < 0 && unnamed >= 0 &&
	    !has_mark(subject, unnamed, MARKS_WAITING | MARK_CLASS)) {
		subject->cpu_event = unnamed;
		subject->may_be_idle = true;
	}
	if (is_busiest)
		find_throttled_periods(subject, list);
	find_throttling(subject, list);
	find_slow_safepoints(subject, list);
	find_cpu_sinks(subject, find_contention(subject, list) ? MARK_CONTENDING : 0, list);
}

/* By labels id: the name of its service in @names, or 0 for all if there is one process. */
static string_id *services_of(const struct profile *profile, struct frames *names)
{
	string_id *services = xcalloc(profile_labels_count(profile) + 1, sizeof(*services));

	for (labels_id labels = 1;
	     profile_info(profile)->several_processes && labels <= profile_labels_count(profile);
	     labels++)
		services[labels] = frames_intern_string(
			names, profile_label(profile, labels, LABEL_SERVICE)
				       ?: profile_label(profile, labels, LABEL_PROCESS) ?: "other processes");
	return services;
}

/* A sick JVM may be a small part of its host, so each service is judged alone, busiest first. */
static void examine_services(const struct profile *profile, const struct view_options *options,
			     findings *list)
{
	cleanup(marks_free) struct marks marks = marks_of(profile);
	cleanup(frames_freep) struct frames *names = frames_new();
	cleanup(freep) string_id *services = services_of(profile, names);
	struct table sums = { 0 };
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);
	uint64_t service;

	for (size_t i = 0; i < count; i++) {
		uint64_t *sum = &table_insert(&sums, services[entries[i].labels])->value;

		*sum = MAX(*sum, 1) +
		       (marks_of_entry(&marks, &entries[i]) & MARK_SLEEPING ? 0 : entries[i].count);
	}
	for (int i = 0;
	     i < MAX_SUBJECTS && list->count < MAX_FINDINGS && greatest_sum(&sums, &service); i++) {
		struct subject subject = { profile, options, &marks,
					   .name = service ? frames_string(names, service) : NULL };

		for (size_t at = 0; at < count; at++) {
			if (services[entries[at].labels] == service &&
			    profile_value(profile, &entries[at]) > 0)
				vec_push(&subject.entries, &entries[at]);
		}
		examine(&subject, i == 0, list);
		vec_free(&subject.entries);
		table_remove(&sums, service);
	}
	table_clear(&sums, NULL);
}

static void finding_free(struct finding *finding)
{
	vec_for_each(line, &finding->lines) {
		vec_for_each(frame, &line->frames)
			free(*frame);
		vec_free(&line->frames);
		free(line->text);
		free(line->event);
	}
	vec_free(&finding->lines);
}

findings findings_of(const struct profile *profile, const struct view_options *options)
{
	cleanup(reconciled_free) struct reconciled named = reconcile(profile, NULL, options);
	cleanup(profile_freep) struct profile *kept =
		view_has_filters(options) ? profile_filter(named.profile, options) : NULL;
	findings list = { 0 };

	examine_services(kept ?: named.profile, options, &list);
	while (list.count > MAX_FINDINGS)
		finding_free(&list.items[--list.count]);
	return list;
}

void findings_free(findings *list)
{
	vec_for_each(finding, list)
		finding_free(finding);
	vec_free(list);
}
