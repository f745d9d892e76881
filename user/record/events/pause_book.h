/*
 * Turns what is seen of one JVM's collector into pauses. A watchpoint gives both ends of each.
 * Those that it misses show in the collector's counters, which hold only sums and the latest pause.
 */
#pragma once

#include "hotspot/gauges.h"

/* Times are monotonic. */
struct found_pause {
	uint64_t start, duration, within;
	uint32_t count;
	const char *collector, *cause; /* "" if unknown */
};

struct pause_book {
	const struct collector_facts *facts;
	uint64_t tick_origin; /* on our clock; 0 if unknown */
	void (*found)(void *context, const struct found_pause *pause);
	void *context;

	struct {
		uint64_t count, time, entered; /* its counters, as far as they are accounted for */
		uint64_t since; /* the pauses after those began later than this */
	} collectors[RECORD_COLLECTORS];
	uint64_t last_hit, last_hit_time;
	uint64_t began; /* the pause under way; 0 if none is known to be */
	char cause[RECORD_CAUSE_SIZE]; /* as that began */
	bool has_missed; /* a pause may have escaped both the watchpoint and the counters */
};

/* The counters, as they were at some time from @from to @to. */
struct collector_reading {
	uint64_t from, to;
	struct record_collectors collectors;
};

/* Pauses that had ended at @reading are not wanted. */
void pause_book_start(struct pause_book *book, const struct collector_reading *reading);
/* A new watchpoint is set. @joined is that time if a pause is under way, and else 0. */
void pause_book_begin_watch(struct pause_book *book, uint64_t joined);
void pause_book_end_watch(struct pause_book *book);
/* For some time, no watchpoint has told of pauses. */
void pause_book_note_gap(struct pause_book *book);

void pause_book_take_hit(struct pause_book *book, const struct record_pause *record);
/* Call it only once every hit from before @reading has been taken. */
void pause_book_take_reading(struct pause_book *book, const struct collector_reading *reading);
/* Gives the pause that is under way, as far as @end. */
void pause_book_finish(struct pause_book *book, uint64_t end);
