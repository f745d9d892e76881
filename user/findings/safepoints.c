/* The rule on safepoints: which thread, in which method, keeps all the others waiting. */
#include "base/clock.h"
#include "base/text.h"
#include "findings/jvm_totals.h"
#include "findings/rules.h"

#define MIN_SECONDS 0.1
#define MIN_SAMPLES 5
/* Of the profile's length: for one method that runs, and for threads that are off the CPU. */
#define RUNNING_SHARE 0.02
#define WAITING_SHARE 0.2
/* Several threads of one pool are named as one, unless one of them has this share of theirs. */
#define LEADING_THREAD_SHARE 0.75

static void keep_awaited(const struct subject *subject, entry_list *entries)
{
	size_t kept = 0;

	vec_for_each(entry, entries) {
		if (profile_label(subject->profile, (*entry)->labels, LABEL_SAFEPOINT))
			entries->items[kept++] = *entry;
	}
	entries->count = kept;
}

static entry_list entries_in(const struct subject *subject, const entry_list *entries,
			     frame_id method)
{
	const struct frames *frames = profile_frames(subject->profile);
	entry_list there = { 0 };

	vec_for_each(entry, entries) {
		frame_id own = cause_of(subject, (*entry)->stack, 0);

		if (own && method ? method_key(frames, own) == method_key(frames, method)
				  : own == method)
			vec_push(&there, *entry);
	}
	return there;
}

/* The words for the thread or the pool that has most of @entries, which is then in *@value. */
static char *name_threads(const struct subject *subject, const entry_list *entries, double *value)
{
	cleanup(frames_freep) struct frames *names = frames_new();
	struct table threads = { 0 }, pools = { 0 }; /* by name */
	uint64_t thread, pool;

	vec_for_each(entry, entries) {
		cleanup(freep) char *name = xstrdup(
			profile_label(subject->profile, (*entry)->labels, LABEL_THREAD) ?: "");
		int64_t own = profile_value(subject->profile, *entry);

		table_insert(&threads, frames_intern_string(names, name))->value += own;
		text_mask_numbers(name);
		table_insert(&pools, frames_intern_string(names, name))->value += own;
	}
	double of_thread = (double)greatest_sum(&threads, &thread);
	double of_pool = (double)greatest_sum(&pools, &pool);
	bool is_pool = of_thread < LEADING_THREAD_SHARE * of_pool;
	const char *name = frames_string(names, is_pool ? pool : thread);

	table_clear(&threads, NULL);
	table_clear(&pools, NULL);
	*value = is_pool ? of_pool : of_thread;
	return *name ? xasprintf("The thread%s \"%s\"", is_pool ? "s" : "", name)
		     : xstrdup("Threads");
}

static void say_culprit(struct finding *finding, const struct subject *subject,
			const entry_list *there, struct cause cause, double whole)
{
	double value;
	cleanup(freep) char *who = name_threads(subject, there, &value);

	finding_say(finding, subject, cause.frame ? (int)there->items[0]->event : -1, cause.frame,
		    "%s caused %s of that, in %s.", who, percent(value, whole).text,
		    cause.frame ? name_of(subject, cause.frame, cause.line).text
				: "the JDK or in unknown code");
}

/* The JVM's own count of its wait; 0 if the profile lacks it. */
static double seconds_waited(const struct subject *subject, const entry_list *entries)
{
	const char *pid = profile_label(subject->profile, entries->items[0]->labels, LABEL_PID);
	struct jvm_totals totals =
		jvm_totals_of(subject->profile, pid ? strtoul(pid, NULL, 10) : 0);

	return MAX(totals.moved[FIGURE_TO_SAFEPOINT_NS], 0) / NS_PER_SECOND;
}

static void report(const struct subject *subject, bool is_running, entry_list *awaited,
		   findings *list)
{
	keep_awaited(subject, awaited);
	if (!awaited->count)
		return;
	struct cause cause = main_cause(subject, awaited, 0);
	struct amount all = amount_of(subject, awaited);

	if (2 * cause.value < all.value) {
		cleanup(entry_list_free) entry_list outside = entries_in(subject, awaited, 0);

		if (amount_of(subject, &outside).value > cause.value)
			cause = (struct cause){ 0 };
	}
	cleanup(entry_list_free) entry_list there = entries_in(subject, awaited, cause.frame);
	struct amount part = amount_of(subject, &there);
	double least = MAX(MIN_SECONDS,
			   (is_running ? RUNNING_SHARE : WAITING_SHARE) * subject_seconds(subject));

	/* Many threads can wait for a CPU at once, so their time says little of the JVM's. */
	if (!there.count || subject_seconds(subject) <= 0 || part.samples < MIN_SAMPLES ||
	    part.seconds < least || (!is_running && seconds_waited(subject, &there) < least))
		return;
	struct finding *finding = finding_add(list, "safepoint", "slow safepoints");

	finding_say(finding, subject, -1, 0,
		    "Threads %s for %.2f s while the JVM waited for them at a safepoint, with the "
		    "others stopped, in a profile of %.1f s.",
		    is_running ? "ran on" : "were off the CPU", all.seconds,
		    subject_seconds(subject));
	say_culprit(finding, subject, &there, cause, all.value);
	finding_say(finding, subject, -1, 0, "%s",
		    is_running
			    ? "Split long loops, array copies and huge allocations into parts. "
			      "-XX:+UseCountedLoopSafepoints lets a compiled loop stop."
			    : "Give the JVM more CPUs or fewer busy threads, and keep its memory "
			      "and mapped files from being paged out.");
}

void find_slow_safepoints(const struct subject *subject, findings *list)
{
	cleanup(entry_list_free) entry_list running = subject_running(subject, 0);
	cleanup(entry_list_free) entry_list waiting =
		subject_entries(subject, subject->wait_event, MARKS_WAITING, 0);

	report(subject, true, &running, list);
	report(subject, false, &waiting, list);
}
