/*
 * Splits a request's length into parts. Waits that were seen whole, and collection pauses, have
 * exact places. What they leave is shared among the samples that fell into it, by their weights.
 */
#include "profile/request_explainer.h"

#include "profile/requests.h"
#include "profile/roles.h"
#include "profile/sleep_reasons.h"

/* A wait inside the JVM is for the collector during a pause, and else one of the other waits. */
#define PART_IN_JVM REQUEST_PART_COUNT
#define PART_NONE (REQUEST_PART_COUNT + 1)
/* With fewer samples on a CPU, a request that waited for one was not using it much. */
#define LEAST_RUNNING 3
/*
 * Requests times pauses, and moments times frames, can each pass ten billion. After so many steps,
 * which take a few seconds, the other requests stay unexplained. A frame is one step.
 */
#define MAX_STEPS (1U << 28)
#define STEPS_OF_PAUSE 32

struct edge {
	int64_t time;
	uint8_t part;
	int8_t step; /* 1 where the part begins, and -1 where it ends */
};

struct point {
	int64_t time;
	uint8_t part;
	double weight;
};

struct request_explainer {
	const struct profile *profile;
	int running_event, waiting_event, lock_event; /* -1: none */
	struct sleep_reasons reasons;
	struct table lock_times; /* at which this request has a sample of `lock` */
	VEC(struct pause) pauses; /* in order of time */
	uint64_t widest_pause_ns; /* the greatest within_ns */
	VEC(struct edge) edges;
	VEC(struct point) points;
	uint64_t steps;
};

const char *request_part_name(enum request_part part)
{
	static const char *const names[] = {
		[REQUEST_RUNNING] = "running",
		[REQUEST_CPU_WAIT] = "CPU wait",
		[REQUEST_LOCKS] = "locks",
		[REQUEST_IO] = "I/O",
		[REQUEST_OTHER_WAITS] = "other waits",
		[REQUEST_PAUSES] = "GC pauses",
		[REQUEST_UNSEEN] = "unseen",
	};

	return names[part];
}

/* Edges, points and pauses all start with their time. */
static int compare_times(const void *first, const void *second)
{
	const int64_t *a = first, *b = second;

	return (*a > *b) - (*a < *b);
}

static struct request_explainer *explainer_new(const struct profile *profile)
{
	struct request_explainer *explainer = xnew(struct request_explainer);

	explainer->profile = explainer->reasons.profile = profile;
	explainer->running_event = requests_running_event(profile);
	explainer->waiting_event = requests_waiting_event(profile);
	explainer->lock_event = profile_find_event(profile, "lock");
	vec_for_each(pause, &profile_history(profile)->pauses) {
		vec_push(&explainer->pauses, *pause);
		explainer->widest_pause_ns = MAX(explainer->widest_pause_ns, pause->within_ns);
	}
	vec_sort(&explainer->pauses, compare_times);
	return explainer;
}

void request_explainer_free(struct request_explainer *explainer)
{
	if (!explainer)
		return;
	sleep_reasons_clear(&explainer->reasons);
	table_clear(&explainer->lock_times, NULL);
	vec_free(&explainer->pauses);
	vec_free(&explainer->edges);
	vec_free(&explainer->points);
	free(explainer);
}

static bool has_exact_place(const struct moment *moment)
{
	return moment->duration_ns && !moment->is_stretched && moment->scale == 1;
}

static uint8_t part_of(struct request_explainer *explainer, const struct moment *moment)
{
	static const uint8_t by_reason[] = {
		[SLEEP_UNKNOWN] = PART_IN_JVM,	 [SLEEP_LOCK] = REQUEST_LOCKS,
		[SLEEP_IO] = REQUEST_IO,	 [SLEEP_ON_PURPOSE] = REQUEST_OTHER_WAITS,
		[SLEEP_SAFEPOINT] = PART_IN_JVM, [SLEEP_COLLECTOR] = REQUEST_PAUSES,
	};
	const char *state = profile_label(explainer->profile, moment->labels, LABEL_STATE);

	/* Two events' samples of one short wait would count twice; two exact places coincide. */
	if (moment->event == explainer->lock_event)
		return explainer->waiting_event < 0 || has_exact_place(moment) ? REQUEST_LOCKS
									       : PART_NONE;
	if (!state || strcmp(state, "running") == 0)
		return moment->event == explainer->running_event ? REQUEST_RUNNING : PART_NONE;
	if (moment->event != explainer->waiting_event)
		return PART_NONE;
	if (strcmp(state, "sleeping") != 0)
		return REQUEST_CPU_WAIT;
	/* The stack of an unmounted thread, or of a JVM without symbols, shows no monitor. */
	if (!has_exact_place(moment) && table_find(&explainer->lock_times, moment->offset_ns))
		return REQUEST_LOCKS;
	return by_reason[sleep_reason_of(&explainer->reasons, moment->stack)];
}

static void add_interval(struct request_explainer *explainer, const struct request *request,
			 int64_t start, int64_t end, uint8_t part)
{
	start = MAX(start, request->first_ns);
	end = MIN(end, request->last_ns);
	if (start >= end)
		return;
	vec_push(&explainer->edges, { start, part, 1 });
	vec_push(&explainer->edges, { end, part, -1 });
}

static void add_moment(struct request_explainer *explainer, const struct request *request,
		       const struct moment *moment)
{
	uint8_t part = part_of(explainer, moment);

	if (part == PART_NONE)
		return;
	if (has_exact_place(moment))
		add_interval(explainer, request, moment->offset_ns, moment_end(moment), part);
	else
		vec_push(&explainer->points, { moment->offset_ns + (int64_t)moment->duration_ns / 2,
					       part, (double)moment->weight * moment->scale });
}

/* The first of the pauses that may reach @time. A page splits every request, of many thousands. */
static size_t first_pause(const struct request_explainer *explainer, int64_t time)
{
	size_t low = 0, high = explainer->pauses.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((__int128_t)explainer->pauses.items[middle].offset_ns +
			    explainer->widest_pause_ns <
		    time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_pauses(struct request_explainer *explainer, const struct request *request)
{
	for (size_t i = first_pause(explainer, request->first_ns); i < explainer->pauses.count;
	     i++) {
		const struct pause *pause = &explainer->pauses.items[i];
		int64_t end = pause->offset_ns + (int64_t)pause->within_ns;

		if (pause->offset_ns > request->last_ns)
			break;
		explainer->steps++;
		if (pause->pid != request->process.pid ||
		    (pause->host && pause->host != request->process.host))
			continue;
		explainer->steps += STEPS_OF_PAUSE;
		if (pause->within_ns <= pause->duration_ns)
			add_interval(explainer, request, pause->offset_ns, end, REQUEST_PAUSES);
		else if (pause->offset_ns >= request->first_ns && end <= request->last_ns)
			vec_push(&explainer->points,
				 { end - (int64_t)pause->within_ns / 2, REQUEST_PAUSES,
				   (double)pause->duration_ns });
	}
}

/* @active counts the intervals of each part. A pause does not delay a thread that waits anyway. */
static enum request_part prevailing(const int active[static PART_NONE])
{
	enum request_part part = REQUEST_RUNNING;

	while (part < REQUEST_UNSEEN && !active[part])
		part++;
	if (active[REQUEST_PAUSES] && (active[PART_IN_JVM] || part == REQUEST_CPU_WAIT))
		return REQUEST_PAUSES;
	return part == REQUEST_UNSEEN && active[PART_IN_JVM] ? REQUEST_OTHER_WAITS : part;
}

/* By the part that prevails: its time, and what the points that fell into it claim for others. */
struct claims {
	uint64_t exact[REQUEST_PART_COUNT];
	double claimed[REQUEST_PART_COUNT][REQUEST_PART_COUNT];
};

static void claim(struct claims *claims, enum request_part under, const struct point *point)
{
	enum request_part part = point->part == PART_IN_JVM ? REQUEST_OTHER_WAITS : point->part;

	if (part < under && under != REQUEST_PAUSES)
		claims->claimed[under][part] += point->weight;
}

static struct claims sweep(struct request_explainer *explainer, const struct request *request)
{
	struct claims claims = { 0 };
	int active[PART_NONE] = { 0 };
	int64_t time = request->first_ns;
	size_t next = 0;

	vec_sort(&explainer->edges, compare_times);
	vec_sort(&explainer->points, compare_times);
	vec_push(&explainer->edges, { request->last_ns, REQUEST_UNSEEN, 0 });
	vec_for_each(edge, &explainer->edges) {
		enum request_part part = prevailing(active);

		claims.exact[part] += (uint64_t)edge->time - (uint64_t)time;
		time = edge->time;
		while (next < explainer->points.count &&
		       (explainer->points.items[next].time < time || !edge->step))
			claim(&claims, part, &explainer->points.items[next++]);
		active[edge->part] += edge->step;
	}
	return claims;
}

static void settle_claims(const struct claims *claims, uint64_t parts[static REQUEST_PART_COUNT])
{
	for (enum request_part under = 0; under < REQUEST_PART_COUNT; under++) {
		uint64_t left = claims->exact[under];
		double all = 0;

		for (enum request_part part = 0; part < under; part++)
			all += claims->claimed[under][part];
		double granted = all > (double)left ? (double)left / all : 1;

		for (enum request_part part = 0; part < under; part++) {
			uint64_t taken =
				MIN((uint64_t)(claims->claimed[under][part] * granted + 0.5), left);

			parts[part] += taken;
			left -= taken;
		}
		parts[under] += left;
	}
}

struct candidate {
	frame_id frame; /* as the heaviest moment has it */
	enum frame_role role;
	uint32_t last_moment; /* from 1 */
	double time, heaviest;
	double height; /* the number of frames above it, times the time */
};

struct candidates {
	VEC(struct candidate) list;
	struct table by_method; /* one more than the index of each */
	double time;
};

/* Returns the number of its frames. */
static uint32_t add_candidates(struct candidates *candidates, const struct profile *profile,
			       const struct moment *moment, uint32_t number)
{
	const struct frames *frames = profile_frames(profile);
	double time = has_exact_place(moment) ? (double)moment->duration_ns
					      : (double)moment->weight * moment->scale;
	uint32_t height = 0;

	candidates->time += time;
	for (stack_id stack = moment->stack; stack; stack = profile_stack(profile, stack).parent) {
		frame_id id = profile_stack(profile, stack).frame;
		const struct frame frame = frames_get(frames, id);
		uint64_t *position =
			&table_insert(&candidates->by_method, method_key(frames, id))->value;

		if (!*position) {
			vec_push(&candidates->list,
				 { .role = frame.flags & FRAME_HIDDEN ? ROLE_WAITING
								      : frame_role(frames, id) });
			*position = candidates->list.count;
		}
		struct candidate *candidate = &candidates->list.items[*position - 1];

		height++;
		if (candidate->last_moment == number)
			continue;
		candidate->last_moment = number;
		candidate->time += time;
		candidate->height += height * time;
		if (time > candidate->heaviest) {
			candidate->heaviest = time;
			candidate->frame = id;
		}
	}
	return height;
}

static bool explains_better(const struct candidate *a, const struct candidate *b)
{
	if (!b || a->role != b->role)
		return !b || a->role < b->role;
	return a->height / a->time < b->height / b->time;
}

static frame_id explaining_frame(const struct requests *requests, const struct request *request,
				 enum request_part greatest)
{
	struct candidates candidates = { 0 };
	const struct candidate *best = NULL;
	uint64_t *steps = &requests->explainer->steps;
	uint32_t moments = 0;
	/* A thread loses its CPU wherever it happens to be, so only its running can explain that.
	 */
	enum request_part telling = greatest == REQUEST_CPU_WAIT ? REQUEST_RUNNING : greatest;

	for (uint32_t i = 0; i < request->moment_count && *steps < MAX_STEPS; i++) {
		const struct moment *moment = request_moment(requests, request, i);
		uint8_t part = part_of(requests->explainer, moment);

		if (part == telling || (part == PART_IN_JVM && telling == REQUEST_OTHER_WAITS))
			*steps += add_candidates(&candidates, requests->profile, moment, ++moments);
	}
	vec_for_each(candidate, &candidates.list) {
		if (candidate->role < ROLE_WAITING && candidate->frame &&
		    2 * candidate->time >= candidates.time && explains_better(candidate, best))
			best = candidate;
	}
	frame_id frame =
		best && *steps < MAX_STEPS && (telling == greatest || moments >= LEAST_RUNNING)
			? best->frame
			: 0;

	vec_free(&candidates.list);
	table_clear(&candidates.by_method, NULL);
	return frame;
}

static void note_lock_times(struct request_explainer *explainer, const struct requests *requests,
			    const struct request *request)
{
	table_clear(&explainer->lock_times, NULL);
	for (uint32_t i = 0; i < request->moment_count; i++) {
		const struct moment *moment = request_moment(requests, request, i);

		if (moment->event == explainer->lock_event)
			table_insert(&explainer->lock_times, moment->offset_ns);
	}
}

struct request_split request_split(struct requests *requests, const struct request *request)
{
	struct request_explainer *explainer =
		requests->explainer ?: (requests->explainer = explainer_new(requests->profile));
	struct request_split split = { .greatest = REQUEST_UNSEEN };
	uint64_t most = 0;

	if (explainer->steps >= MAX_STEPS) {
		split.parts[REQUEST_UNSEEN] = request_length(request);
		return split;
	}
	explainer->edges.count = explainer->points.count = 0;
	note_lock_times(explainer, requests, request);
	for (uint32_t i = 0; i < request->moment_count; i++)
		add_moment(explainer, request, request_moment(requests, request, i));
	add_pauses(explainer, request);

	const struct claims claims = sweep(explainer, request);

	settle_claims(&claims, split.parts);
	for (enum request_part part = 0; part < REQUEST_UNSEEN; part++) {
		if (split.parts[part] > most) {
			most = split.parts[part];
			split.greatest = part;
		}
	}
	/* A pause stops a thread wherever it happens to be. */
	if (split.greatest < REQUEST_PAUSES)
		split.frame = explaining_frame(requests, request, split.greatest);
	return split;
}
