#include "findings/jvm_totals.h"

#include "base/clock.h"
#include "base/table.h"

static void add_heap(struct jvm_totals *totals, const struct jvm_reading *reading)
{
	int64_t used = reading->figures[FIGURE_HEAP_USED];

	if (used >= 0 && (totals->least_heap < 0 || used < totals->least_heap))
		totals->least_heap = used;
	totals->most_heap = MAX(totals->most_heap, used);
	totals->most_committed =
		MAX(totals->most_committed, reading->figures[FIGURE_HEAP_COMMITTED]);
}

/* Gives each of @jvms the value 1 if it was read at the end. */
static void add_readings(struct jvm_totals *totals, const struct profile *profile, uint32_t pid,
			 struct table *jvms)
{
	const struct history *history = profile_history(profile);
	int64_t end = (int64_t)(profile_info(profile)->duration_ns - NS_PER_MS);
	VEC(struct jvm_reading) readings = { 0 };
	struct jvm_reading last = { 0 };

	vec_for_each(reading, &history->readings) {
		if (!pid || reading->pid == pid)
			vec_push(&readings, *reading);
	}
	vec_sort(&readings, jvm_readings_compare);
	vec_for_each(reading, &readings) {
		add_heap(totals, reading);
		table_insert(jvms, jvm_key(reading->host, reading->pid))->value |=
			reading->offset_ns >= end;
		if (reading == readings.items || !jvm_readings_connect(reading, &last))
			last = *reading;
		for (int each = FIRST_RUNNING_TOTAL; each < JVM_FIGURE_COUNT; each++) {
			int64_t now = reading->figures[each], before = last.figures[each];

			/* A total that falls is that of another JVM with the same pid. */
			if (before >= 0 && now >= before && last.offset_ns < reading->offset_ns)
				totals->moved[each] =
					MAX(totals->moved[each], 0) + (double)(now - before);
			last.figures[each] = now >= 0 ? now : before;
		}
		last.offset_ns = reading->offset_ns;
	}
	table_for_each(slot, jvms)
		totals->may_have_moved_more |= !slot->value;
	vec_free(&readings);
}

static void add_pauses(struct jvm_totals *totals, const struct history *history, uint32_t pid,
		       struct table *jvms)
{
	double longest_possible = 0;

	vec_for_each(pause, &history->pauses) {
		double length = (double)pause->duration_ns;

		if (pid && pause->pid != pid)
			continue;
		table_insert(jvms, jvm_key(pause->host, pause->pid));
		totals->pauses += pause->count;
		totals->pause_ns += length;
		totals->longest_pause_ns =
			MAX(totals->longest_pause_ns, length / MAX(pause->count, 1));
		longest_possible = MAX(longest_possible, length);
	}
	totals->may_have_longer = longest_possible > totals->longest_pause_ns;
	totals->lacks_pauses = history->lacks_pauses;
	/* The readings still count the pauses that were left out. */
	if (totals->lacks_pauses) {
		totals->pauses = MAX(totals->pauses, totals->moved[FIGURE_PAUSES]);
		totals->pause_ns = MAX(totals->pause_ns, totals->moved[FIGURE_PAUSE_NS]);
	}
}

struct jvm_totals jvm_totals_of(const struct profile *profile, uint32_t pid)
{
	const struct history *history = profile_history(profile);
	struct jvm_totals totals = { .least_heap = FIGURE_UNKNOWN,
				     .most_heap = FIGURE_UNKNOWN,
				     .most_committed = FIGURE_UNKNOWN };
	struct table jvms = { 0 };

	for (int each = 0; each < JVM_FIGURE_COUNT; each++)
		totals.moved[each] = FIGURE_UNKNOWN;
	if (!history)
		return totals;
	add_readings(&totals, profile, pid, &jvms);
	add_pauses(&totals, history, pid, &jvms);
	totals.jvms = jvms.count;
	table_clear(&jvms, NULL);
	return totals;
}
