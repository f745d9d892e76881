#include "record/events/pause_book.h"

#define NO_CAUSE "No GC"

void pause_book_start(struct pause_book *book, const struct collector_reading *reading)
{
	for (size_t i = 0; i < RECORD_COLLECTORS; i++) {
		const struct record_collector *now = &reading->collectors.each[i];
		bool is_under_way = now->entered > now->exited;

		book->collectors[i].count = collector_ended_pauses(now);
		book->collectors[i].time = now->time;
		book->collectors[i].entered = is_under_way ? 0 : now->entered;
		book->collectors[i].since = reading->from;
	}
}

void pause_book_begin_watch(struct pause_book *book, uint64_t joined)
{
	book->last_hit = 0;
	book->began = joined;
	book->cause[0] = '\0';
}

void pause_book_note_gap(struct pause_book *book)
{
	book->has_missed |= !book->facts->counts_every_pause;
}

void pause_book_end_watch(struct pause_book *book)
{
	book->began = 0;
	pause_book_note_gap(book);
}

/* Gives @pause its place from the counters' own clock, if that is within its bounds. */
static void place_exactly(const struct pause_book *book, const struct record_collector *now,
			  struct found_pause *pause)
{
	uint64_t end = book->tick_origin + now->exited;

	if (book->tick_origin && end >= pause->start + pause->duration &&
	    end <= pause->start + pause->within) {
		pause->start = end - pause->duration;
		pause->within = pause->duration;
	}
}

static void take_counters(struct pause_book *book, size_t collector,
			  const struct collector_reading *reading)
{
	const struct record_collector *now = &reading->collectors.each[collector];
	typeof(book->collectors[0]) *known = &book->collectors[collector];
	uint64_t count = collector_ended_pauses(now),
		 time = now->time - MIN(now->time, known->time);
	bool is_under_way = now->entered > now->exited;

	if (count <= known->count || now->entered == known->entered) {
		if (!is_under_way && now->invocations == known->count) {
			known->time = now->time;
			known->since = reading->from;
		}
		return;
	}
	/* The JVM adds a pause's time just after it notes its end. */
	if (!time || (!is_under_way && time < now->exited - now->entered))
		return;
	/* A pause that was under way at the first reading began before that. */
	uint64_t start = MIN(known->since, reading->to - MIN(reading->to, time));
	struct found_pause pause = { .start = start,
				     .duration = time,
				     .within = reading->to - start,
				     .count = MIN(count - known->count, UINT32_MAX),
				     .collector = book->facts->names[collector],
				     .cause = "" };

	if (pause.count == 1)
		place_exactly(book, now, &pause);
	if (pause.duration <= pause.within)
		book->found(book->context, &pause);
	known->count = count;
	known->time = now->time;
	known->entered = is_under_way ? 0 : now->entered;
	/* The one under way began after these had ended. */
	known->since = is_under_way ? pause.start + pause.duration : reading->from;
}

static void take_all_counters(struct pause_book *book, const struct collector_reading *reading)
{
	for (size_t i = 0; i < RECORD_COLLECTORS; i++) {
		if (book->facts->names[i][0])
			take_counters(book, i, reading);
	}
}

void pause_book_take_reading(struct pause_book *book, const struct collector_reading *reading)
{
	if (reading->from <= book->last_hit_time)
		return;
	/* The hit at its end was lost. */
	if (book->began && book->began < reading->from && !reading->collectors.is_collecting)
		pause_book_end_watch(book);
	if (!book->began)
		take_all_counters(book, reading);
}

/* The collectors that ran in the pause which ends at @record, in order. Returns their number. */
static size_t list_runs(const struct pause_book *book, const struct record_pause *record,
			size_t *runs)
{
	const struct record_collector *each = record->collectors.each;
	size_t count = 0;

	for (size_t i = 0; i < RECORD_COLLECTORS; i++) {
		if (!book->facts->names[i][0] || each[i].invocations <= book->collectors[i].count)
			continue;
		size_t at = count++;

		for (; at && each[runs[at - 1]].entered > each[i].entered; at--)
			runs[at] = runs[at - 1];
		runs[at] = i;
	}
	return count;
}

/* Serial and Parallel may follow a young collection with a full one, and log them apart. */
static void end_pause(struct pause_book *book, const struct record_pause *record)
{
	const struct record_collector *each = record->collectors.each;
	uint64_t end = record->header.time, length = end - book->began;
	struct found_pause pause = {
		.start = book->began,
		.count = 1,
		.collector = book->facts->family,
		.cause = strcmp(record->cause, NO_CAUSE) != 0 ? record->cause
			 : strcmp(book->cause, NO_CAUSE) != 0 ? book->cause
							      : "",
	};
	size_t runs[RECORD_COLLECTORS], count = list_runs(book, record, runs);

	for (size_t i = 0; i < MAX(count, 1); i++) {
		uint64_t until = i + 1 < count ? book->began + MIN(each[runs[i + 1]].entered -
									   each[runs[0]].entered,
								   length)
					       : end;

		pause.duration = pause.within = until - pause.start;
		if (count) {
			const struct record_collector *now = &each[runs[i]];
			typeof(book->collectors[0]) *known = &book->collectors[runs[i]];

			pause.collector = book->facts->names[runs[i]];
			pause.count = MIN(now->invocations - known->count, UINT32_MAX);
			known->count = now->invocations;
			/* Some collectors stop their counter's clock only after this hit. */
			known->time = now->time + (now->entered > now->exited ? pause.duration : 0);
			known->entered = now->entered;
		}
		if (pause.duration)
			book->found(book->context, &pause);
		pause.start = until;
	}
	for (size_t i = 0; i < RECORD_COLLECTORS; i++)
		book->collectors[i].since = end;
}

void pause_book_take_hit(struct pause_book *book, const struct record_pause *record)
{
	uint64_t time = record->header.time;

	if (record->hit != book->last_hit + 1)
		pause_book_note_gap(book);
	if (record->hit != book->last_hit + 1 || time < book->began)
		book->began = 0;
	book->last_hit = record->hit;
	book->last_hit_time = time;
	if (!book->began)
		take_all_counters(book,
				  &(struct collector_reading){ time, time, record->collectors });
	if (!record->collectors.is_collecting) {
		if (book->began)
			end_pause(book, record);
		book->began = 0;
	} else if (!book->began) {
		book->began = time;
		memcpy(book->cause, record->cause, sizeof(book->cause));
	}
}

void pause_book_finish(struct pause_book *book, uint64_t end)
{
	if (book->began && book->began < end)
		book->found(book->context,
			    &(struct found_pause){ book->began, end - book->began,
						   end - book->began, 1, book->facts->family,
						   strcmp(book->cause, NO_CAUSE) != 0 ? book->cause
										      : "" });
	book->began = 0;
}
