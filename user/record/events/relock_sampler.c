#include "record/events/relock_sampler.h"

#include "base/clock.h"
#include "hotspot/objects.h"
#include "image/class_frames.h"

/* Looking takes at most about one part in so many of a core. */
#define COST_RATIO 100
/* Any wait that goes on is listed more often than this. */
#define SIGHTING_LIFETIME_NS (15 * NS_PER_SECOND)
#define MAX_SIGHTINGS 4096
#define CLASS_NAME_SIZE 1024
#define USER_ADDRESS_BITS 47

struct sighting {
	uint64_t from, to; /* the thread was seen at some time between these */
	uint64_t owed;
	char *class_name; /* NULL if it is not sure */
};

typedef VEC(struct sighting) sighting_list;

struct look {
	struct relock_sampler *sampler;
	struct capture *capture;
	const struct tracked_process *tracked;
	uint64_t start, owed;
};

static uint64_t key_of(struct relocker relocker)
{
	return (relocker.thread_pointer ^ (uint64_t)relocker.pid << USER_ADDRESS_BITS) | 1;
}

static void sightings_free(void *pointer)
{
	sighting_list *sightings = pointer;

	vec_for_each(sighting, sightings)
		free(sighting->class_name);
	vec_free(sightings);
	free(sightings);
}

void relock_sampler_start(struct relock_sampler *sampler, uint64_t now)
{
	sampler->pace.random = table_seed ^ now;
	sampler->last = sampler->next = sampler->last_pruned = now;
}

void relock_sampler_clear(struct relock_sampler *sampler)
{
	table_clear(&sampler->sightings, sightings_free);
	holder_book_clear(&sampler->holders);
}

static void note_relock(struct look *look, uint64_t key, uint64_t klass, uint64_t now)
{
	struct table_slot *slot = table_insert(&look->sampler->sightings, key);
	sighting_list *sightings = slot->pointer ?: (slot->pointer = xnew(sighting_list));
	char name[CLASS_NAME_SIZE];
	bool is_named = objects_class_name(JVM_READER(image_jvm(look->tracked->image)), klass, name,
					   sizeof(name));

	if (sightings->count < MAX_SIGHTINGS)
		vec_push(sightings,
			 { look->start, now, look->owed, is_named ? xstrdup(name) : NULL });
}

static void on_contender(void *context, const struct contender *contender)
{
	struct look *look = context;
	struct holder_book *holders = &look->sampler->holders;
	uint32_t pid = look->tracked->pid;
	uint64_t key = key_of((struct relocker){ pid, contender->thread_pointer });

	/* Its wait may be too short to be sampled by chance. */
	capture_ask_for_sample(look->capture, contender->thread_pointer);
	uint64_t now = monotonic_ns();

	if (contender->is_relock)
		note_relock(look, key, contender->klass, now);
	holder_book_note(holders, key, contender->seen_from, now,
			 holder_book_label(holders, pid, contender->holder));
}

/* A thread may wake between being seen and being asked. */
static void prune(struct relock_sampler *sampler, uint64_t now)
{
	struct table recent = { 0 };

	table_for_each(slot, &sampler->sightings) {
		sighting_list *sightings = slot->pointer;

		if (sightings->count &&
		    now - sightings->items[sightings->count - 1].to < SIGHTING_LIFETIME_NS)
			table_insert(&recent, slot->key)->pointer = sightings;
		else
			sightings_free(sightings);
	}
	table_clear(&sampler->sightings, NULL);
	sampler->sightings = recent;
	sampler->last_pruned = now;
}

void relock_sampler_look(struct relock_sampler *sampler, const struct recording *recording)
{
	uint64_t now = monotonic_ns(), used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct look look = { sampler, recording->capture, .owed = now - sampler->last };

	if (now - sampler->last_pruned > SIGHTING_LIFETIME_NS)
		prune(sampler, now);
	tracker_for_each(tracked, recording->tracker) {
		if (!image_jvm(tracked->image) || tracked->left_out || tracked->exited)
			continue;
		look.tracked = tracked;
		look.start = monotonic_ns();
		image_find_relocks(tracked->image, on_contender, &look);
	}
	sampler->last = now;
	sampler->next =
		now + look_pace_pause(&sampler->pace, recording->period << recording->halvings,
				      (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used) * COST_RATIO);
}

/* Once a thread is woken its lock is free, and an idle pool's worker only waits for a CPU. */
static bool is_during(const struct sighting *sighting, const struct record_wait *wait)
{
	return sighting->from >= wait->since && sighting->to <= (wait->woken ?: wait->until);
}

bool relock_sampler_has_seen(const struct relock_sampler *sampler, struct relocker relocker,
			     const struct record_wait *wait)
{
	const sighting_list *sightings = table_get(&sampler->sightings, key_of(relocker));

	for (size_t i = 0; sightings && i < sightings->count; i++) {
		if (is_during(&sightings->items[i], wait))
			return true;
	}
	return false;
}

void relock_sampler_take(struct relock_sampler *sampler, struct relocker relocker,
			 const struct record_wait *wait, struct frames *frames,
			 struct wait_span *span)
{
	sighting_list *sightings = table_get(&sampler->sightings, key_of(relocker));
	size_t kept = 0;

	if (!sightings)
		return;
	vec_for_each(sighting, sightings) {
		if (sighting->to > wait->until) {
			sightings->items[kept++] = *sighting;
			continue;
		}
		if (is_during(sighting, wait)) {
			span->relock_length += sighting->owed;
			span->relock_seen = sighting->to;
			span->relock = sighting->class_name
					       ? class_frame_named(frames, sighting->class_name)
					       : span->relock ?: class_frame_unknown(frames);
		}
		free(sighting->class_name);
	}
	sightings->count = kept;
}

const holder_shares *relock_sampler_holders(struct relock_sampler *sampler, struct relocker waiter,
					    const struct wait_span *span,
					    const struct observation *observation)
{
	return holder_book_share(&sampler->holders, key_of(waiter), span, observation);
}
