/* Keeps each JVM's collection pauses and its own figures in the profile's history. */
#include "base/clock.h"
#include "base/text.h"
#include "profile/host_labels.h"
#include "record/events/pause_book.h"
#include "record/events/sources.h"

#define READING_NS (100 * NS_PER_MS)
#define RARE_READING_NS (10 * NS_PER_SECOND)
/* Without a watchpoint, pauses are told apart by reading the counters so many times as often. */
#define POLLS_PER_READING 4
/* A reading takes some 20 microseconds, so each JVM lengthens the time between two. */
#define READING_PER_JVM_NS (40 * NS_PER_MS)
/* A JVM that has just started may not have its VM thread yet. An old JDK 8 never names it. */
#define WATCH_RETRY_NS NS_PER_MS
#define MAX_WATCH_TRIES 12
/* A hit stops the JVM for up to some 15 microseconds. Past this rate its watch takes a rest. */
#define MAX_HITS_PER_SECOND 2000
#define WATCH_REST_NS (10 * NS_PER_SECOND)
/* With few figures, a window keeps so many of a JVM's pauses, and then only the long ones apart. */
#define FEW_PAUSES 100
#define LONG_PAUSE_NS (10 * NS_PER_MS)

struct followed_jvm {
	struct figures *figures;
	struct tracked_process *tracked; /* held */
	struct gauges *gauges;
	struct pause_book book;
	int watch; /* negative: none; -ESRCH: it may yet get one */
	unsigned int watch_tries;
	uint64_t next_try;
	uint64_t second_start, hits_before_second;
	struct collector_reading polled; /* waits for the next drain; from 0: none does */
	struct jvm_reading last; /* its offset is a monotonic time */
	size_t pauses_in_window;
	struct found_pause short_pauses; /* summed since the last reading */
	bool has_been_read;
};

struct figures {
	struct event_source source;
	struct table jvms; /* by pid */
	uint64_t jvms_met; /* as the tracker counts them */
	bool has_unready; /* a JVM that is not learnt, or not watched yet */
	uint64_t last_met, next_search;
	uint32_t recording_id; /* as in struct jvm_reading */
	bool begins_window;
	uint64_t next_poll, next_reading;
	perf_fd_list ended_watches;
};

static struct figures *figures_of(struct event_source *source)
{
	return container_of(source, struct figures, source);
}

static struct history *history_of(const struct figures *figures)
{
	return profile_need_history(aggregate_profile(figures->source.recording->aggregate));
}

static int64_t offset_of(const struct figures *figures, uint64_t time)
{
	return (int64_t)(time - figures->source.recording->window_start);
}

static string_id intern_name(const struct figures *figures, const char *name)
{
	struct profile *profile = aggregate_profile(figures->source.recording->aggregate);
	char text[COLLECTOR_NAME_SIZE];
	size_t length = strnlen(name, sizeof(text) - 1);

	memcpy(text, name, length);
	text[text_clean(text, length)] = '\0';
	return text[0] ? frames_intern_string(profile_frames(profile), text) : 0;
}

/* The label `host`, in the window's profile. */
static string_id host_of(const struct figures *figures)
{
	struct profile *profile = aggregate_profile(figures->source.recording->aggregate);
	const char *host = figures->source.recording->options.host;

	return host ? frames_intern_string(profile_frames(profile), host) : 0;
}

static void keep_pause(const struct followed_jvm *jvm, const struct found_pause *pause)
{
	const struct pause kept = { .offset_ns = offset_of(jvm->figures, pause->start),
				    .duration_ns = pause->duration,
				    .pid = jvm->tracked->pid,
				    .count = pause->count,
				    .within_ns = pause->within,
				    .collector = intern_name(jvm->figures, pause->collector),
				    .cause = intern_name(jvm->figures, pause->cause),
				    .host = host_of(jvm->figures) };

	history_add_pause(history_of(jvm->figures), &kept);
}

static void sum_short_pause(struct followed_jvm *jvm, const struct found_pause *pause)
{
	struct found_pause *sum = &jvm->short_pauses;
	uint64_t end = MAX(sum->start + sum->within, pause->start + pause->within);

	sum->start = sum->count ? MIN(sum->start, pause->start) : pause->start;
	sum->duration += pause->duration;
	sum->within = MAX(end - sum->start, sum->duration);
	sum->count += MIN(pause->count, UINT32_MAX - sum->count);
	sum->collector = jvm->book.facts->family;
	sum->cause = "";
}

static void keep_short_pauses(struct followed_jvm *jvm)
{
	if (jvm->short_pauses.count)
		keep_pause(jvm, &jvm->short_pauses);
	jvm->short_pauses = (struct found_pause){ 0 };
}

/* Keeps the part of @found that lies in the recording. */
static void on_pause(void *context, const struct found_pause *found)
{
	struct followed_jvm *jvm = context;
	const struct recording *recording = jvm->figures->source.recording;
	uint64_t start = MAX(found->start, recording->started);
	uint64_t end = MIN(found->start + found->within, recording->stopped ?: UINT64_MAX);
	struct found_pause pause = *found;

	if (!recording->started || end <= start)
		return;
	if (pause.within == pause.duration) {
		pause.start = start;
		pause.within = pause.duration = end - start;
	}
	if (recording->options.keeps_few_figures && jvm->pauses_in_window++ >= FEW_PAUSES &&
	    pause.duration < LONG_PAUSE_NS)
		sum_short_pause(jvm, &pause);
	else
		keep_pause(jvm, &pause);
}

static void keep_reading(const struct figures *figures, struct jvm_reading reading)
{
	reading.offset_ns = offset_of(figures, reading.offset_ns);
	reading.host = host_of(figures);
	reading.recording = figures->recording_id;
	for (enum jvm_figure each = 0; each < JVM_FIGURE_COUNT; each++) {
		if (reading.figures[each] != FIGURE_UNKNOWN) {
			history_add_reading(history_of(figures), &reading);
			return;
		}
	}
}

/* When a JVM that started during the recording did; 0 for an older one. */
static uint64_t birth_of(const struct recording *recording, const struct tracked_process *tracked)
{
	uint64_t loaded = image_libjvm_time(tracked->image);

	if (!recording->started ||
	    (!recording->options.launched && tracked->start < recording->started))
		return 0;
	/* We hear of its libjvm.so a little late, so its process's start is the safe bound. */
	return MIN(MAX(tracked->start, recording->started), loaded);
}

/* The totals of a JVM that has just started count from nothing. */
static void start_from_birth(struct followed_jvm *jvm, uint64_t birth)
{
	struct jvm_reading nothing = { .offset_ns = (int64_t)birth, .pid = jvm->tracked->pid };

	for (enum jvm_figure each = 0; each < JVM_FIGURE_COUNT; each++) {
		enum jvm_figure like = each <= FIGURE_PAUSE_NS ? each : FIGURE_SAFEPOINTS;

		if (each < FIRST_RUNNING_TOTAL || jvm->last.figures[like] == FIGURE_UNKNOWN)
			nothing.figures[each] = FIGURE_UNKNOWN;
	}
	pause_book_start(&jvm->book, &(struct collector_reading){ .from = birth, .to = birth });
	keep_reading(jvm->figures, nothing);
}

static bool read_gauges(struct followed_jvm *jvm)
{
	uint64_t before = monotonic_ns();
	struct gauge_values values;

	if (!gauges_read(jvm->gauges, &values))
		return false;
	jvm->polled = (struct collector_reading){ before, monotonic_ns(), values.collectors };
	jvm->last = (struct jvm_reading){ .offset_ns = (int64_t)before, .pid = jvm->tracked->pid };
	memcpy(jvm->last.figures, values.figures, sizeof(values.figures));
	if (jvm->has_been_read)
		return true;
	uint64_t birth = birth_of(jvm->figures->source.recording, jvm->tracked);

	if (birth)
		start_from_birth(jvm, birth);
	else
		pause_book_start(&jvm->book, &jvm->polled);
	jvm->has_been_read = true;
	return true;
}

static void take_polled(struct followed_jvm *jvm)
{
	if (jvm->polled.from)
		pause_book_take_reading(&jvm->book, &jvm->polled);
	jvm->polled.from = 0;
}

static struct pause_watch_tools tools_of(const struct followed_jvm *jvm)
{
	return capture_pause_watch_tools(jvm->figures->source.recording->capture);
}

static bool is_collecting(const struct followed_jvm *jvm)
{
	uint64_t flag = jvm->book.facts->places.collecting;

	return flag && jvm_field(JVM_READER(image_jvm(jvm->tracked->image)), flag, 0, 1);
}

/* Returns whether to try again. */
static bool try_to_watch(struct followed_jvm *jvm)
{
	const struct pause_places *places = &jvm->book.facts->places;

	if (jvm->watch != -ESRCH || jvm->watch_tries == MAX_WATCH_TRIES)
		return false;
	if (monotonic_ns() < jvm->next_try)
		return true;
	jvm->watch = pause_watch_open(tools_of(jvm), jvm->tracked->pid, places);
	uint64_t now = monotonic_ns();

	jvm->next_try = now + (WATCH_RETRY_NS << jvm->watch_tries++);
	if (jvm->watch < 0)
		return jvm->watch == -ESRCH;
	struct jvm_reader *reader = JVM_READER(image_jvm(jvm->tracked->image));

	pause_book_begin_watch(&jvm->book, is_collecting(jvm) ? now : 0);
	if (birth_of(jvm->figures->source.recording, jvm->tracked) &&
	    jvm_field(reader, reader->jvm->objects.heap, reader->jvm->layout.total_collections,
		      sizeof(uint32_t)))
		pause_book_note_gap(&jvm->book);
	jvm->second_start = 0;
	return false;
}

static void end_watch(struct followed_jvm *jvm)
{
	if (jvm->watch >= 0)
		pause_watch_end(tools_of(jvm), jvm->tracked->pid, jvm->watch,
				&jvm->figures->ended_watches);
	jvm->watch = -ECANCELED;
}

static void rest_watch(struct followed_jvm *jvm)
{
	end_watch(jvm);
	pause_book_end_watch(&jvm->book);
	jvm->watch = -ESRCH;
	jvm->watch_tries = 0;
	jvm->next_try = monotonic_ns() + WATCH_REST_NS;
	jvm->figures->has_unready = true;
}

static void followed_jvm_free(void *pointer)
{
	struct followed_jvm *jvm = pointer;

	end_watch(jvm);
	gauges_free(jvm->gauges);
	tracked_release(jvm->tracked);
	free(jvm);
}

static struct followed_jvm *follow(struct figures *figures, struct tracked_process *tracked)
{
	const struct recording *recording = figures->source.recording;
	struct followed_jvm *jvm = xnew(struct followed_jvm);

	tracked_hold(tracked);
	*jvm = (struct followed_jvm){ .figures = figures,
				      .tracked = tracked,
				      .gauges = gauges_new(image_jvm(tracked->image)),
				      .watch = -ESRCH };
	const struct collector_facts *facts = gauges_collector(jvm->gauges);

	jvm->book = (struct pause_book){ .facts = facts, .found = on_pause, .context = jvm };
	if (facts->tick_origin)
		jvm->book.tick_origin = facts->tick_origin - clock_offset_of((pid_t)tracked->pid);
	table_insert(&figures->jvms, tracked->pid)->pointer = jvm;
	if (read_gauges(jvm) && recording->started)
		keep_reading(figures, jvm->last);
	return jvm;
}

static void say_what_is_missing(struct followed_jvm *jvm)
{
	if (jvm->watch < 0)
		pause_book_note_gap(&jvm->book);
	if (jvm->book.has_missed)
		history_of(jvm->figures)->lacks_pauses = true;
	jvm->book.has_missed = false;
}

static void let_go(struct followed_jvm *jvm)
{
	take_polled(jvm);
	keep_short_pauses(jvm);
	say_what_is_missing(jvm);
	table_remove(&jvm->figures->jvms, jvm->tracked->pid);
	followed_jvm_free(jvm);
}

static bool is_wanted(const struct tracked_process *tracked)
{
	return !tracked->exited && !tracked->left_out && !tracked->is_outside;
}

static void find_jvms(struct figures *figures)
{
	struct tracker *tracker = figures->source.recording->tracker;
	uint64_t now = monotonic_ns();

	if (figures->jvms_met != tracker_jvm_count(tracker))
		figures->last_met = now;
	figures->jvms_met = tracker_jvm_count(tracker);
	figures->next_search = now + MIN((now - figures->last_met) / 8, RARE_READING_NS);
	figures->has_unready = false;
	tracker_for_each(tracked, tracker) {
		const struct jvm *found = image_jvm(tracked->image);
		struct followed_jvm *jvm = table_get(&figures->jvms, tracked->pid);

		if (!found || !is_wanted(tracked))
			continue;
		if (!found->learnt) {
			figures->has_unready = true;
			continue;
		}
		if (jvm && jvm->tracked != tracked)
			let_go(take(jvm));
		jvm = jvm ?: follow(figures, tracked);
		figures->has_unready |= !jvm->has_been_read || try_to_watch(jvm);
	}
}

static void let_ended_go(struct figures *figures)
{
	VEC(struct followed_jvm *) ended = { 0 };

	table_for_each(slot, &figures->jvms) {
		struct followed_jvm *jvm = slot->pointer;

		if (!is_wanted(jvm->tracked))
			vec_push(&ended, jvm);
	}
	vec_for_each(jvm, &ended)
		let_go(*jvm);
	vec_free(&ended);
	perf_events_close(&figures->ended_watches);
}

static void read_all(struct figures *figures, bool keeps_readings)
{
	const struct tracker *tracker = figures->source.recording->tracker;

	table_for_each(slot, &figures->jvms) {
		struct followed_jvm *jvm = slot->pointer;

		take_polled(jvm);
		if (!is_wanted(jvm->tracked) || (!keeps_readings && jvm->watch >= 0))
			continue;
		if (!tracker_is_in_scope(tracker, jvm->tracked) || !read_gauges(jvm) ||
		    !keeps_readings)
			continue;
		keep_reading(figures, jvm->last);
		keep_short_pauses(jvm);
	}
}

static void plan_readings(struct figures *figures, uint64_t now, bool has_kept)
{
	bool is_rare = figures->source.recording->options.keeps_few_figures;
	uint64_t interval = MAX(is_rare ? RARE_READING_NS : READING_NS,
				figures->jvms.count * READING_PER_JVM_NS);

	/* They are made on the recorder's own wake-ups, which may come a little early. */
	if (has_kept)
		figures->next_reading = now + interval - interval / 16;
	figures->next_poll = MIN(now + interval / POLLS_PER_READING, figures->next_reading);
}

/* Each window has the reading with which the one before ended, so that its totals are whole. */
static void carry_readings_over(struct figures *figures)
{
	table_for_each(slot, &figures->jvms) {
		const struct followed_jvm *jvm = slot->pointer;

		if (jvm->has_been_read && is_wanted(jvm->tracked))
			keep_reading(figures, jvm->last);
	}
	figures->begins_window = false;
}

static uint64_t update(struct event_source *source)
{
	struct figures *figures = figures_of(source);
	uint64_t now = monotonic_ns();

	if (figures->begins_window)
		carry_readings_over(figures);
	if (now >= figures->next_poll) {
		bool keeps_readings = now >= figures->next_reading;

		let_ended_go(figures);
		read_all(figures, keeps_readings);
		plan_readings(figures, now, keeps_readings);
	}
	if ((figures->has_unready && now >= figures->next_search) ||
	    figures->jvms_met != tracker_jvm_count(source->recording->tracker))
		find_jvms(figures);
	return UINT64_MAX;
}

static int start(struct event_source *source, struct error *err __attribute__((unused)))
{
	figures_of(source)->recording_id = (uint32_t)monotonic_ns();
	find_jvms(figures_of(source));
	return 0;
}

static void take_record(struct event_source *source, const struct record_header *record)
{
	const struct record_pause *hit = (const struct record_pause *)record;
	struct followed_jvm *jvm = record->type == RECORD_PAUSE
					   ? table_get(&figures_of(source)->jvms, record->pid)
					   : NULL;

	if (!jvm || jvm->watch < 0)
		return;
	if (jvm->polled.to < record->time)
		take_polled(jvm);
	pause_book_take_hit(&jvm->book, hit);
	if (record->time - jvm->second_start > NS_PER_SECOND) {
		jvm->second_start = record->time;
		jvm->hits_before_second = hit->hit;
	} else if (hit->hit - jvm->hits_before_second > MAX_HITS_PER_SECOND) {
		rest_watch(jvm);
	}
}

static void after_sampling_starts(struct event_source *source)
{
	read_all(figures_of(source), true);
	plan_readings(figures_of(source), monotonic_ns(), true);
}

static void after_window_ends(struct event_source *source)
{
	struct figures *figures = figures_of(source);

	/* No drain has come between, so the hits from before a waiting reading may not be in yet.
	 */
	table_for_each(slot, &figures->jvms) {
		struct followed_jvm *jvm = slot->pointer;

		if (jvm->watch >= 0)
			jvm->polled.from = 0;
	}
	after_sampling_starts(source);
}

static void complete_window(struct event_source *source, uint64_t end)
{
	struct figures *figures = figures_of(source);

	table_for_each(slot, &figures->jvms) {
		struct followed_jvm *jvm = slot->pointer;

		take_polled(jvm);
		if (source->recording->stopped && !jvm->tracked->exited) {
			pause_book_finish(&jvm->book, end);
			/* The counters tell of a pause only once it has ended. */
			jvm->book.has_missed |= jvm->watch < 0 && is_collecting(jvm);
		}
		keep_short_pauses(jvm);
		say_what_is_missing(jvm);
		jvm->pauses_in_window = 0;
	}
	/* Each window puts off the next poll, so with brief ones there is none. */
	if (!source->recording->stopped)
		let_ended_go(figures);
	figures->begins_window = true;
}

static void clear(struct event_source *source)
{
	table_clear(&figures_of(source)->jvms, followed_jvm_free);
	perf_events_close(&figures_of(source)->ended_watches);
}

const struct event_source_type figures_source = {
	.kinds = ~0U,
	.size = sizeof(struct figures),
	.start = start,
	.clear = clear,
	.take_record = take_record,
	.after_sampling_starts = after_sampling_starts,
	.update = update,
	.after_window_ends = after_window_ends,
	.complete_window = complete_window,
};
