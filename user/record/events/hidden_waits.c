#include "record/events/hidden_waits.h"

#define MAX_HELD 1024

static void free_hidden(struct hidden_wait *hidden)
{
	last_wait_clear(&hidden->wait);
	tracked_release(hidden->tracked);
}

void hidden_waits_clear(struct hidden_waits *waits)
{
	vec_for_each(hidden, &waits->held)
		free_hidden(hidden);
	vec_free(&waits->held);
}

static bool is_of(const struct hidden_wait *hidden, const struct queued_sample *queued)
{
	return hidden->tracked == queued->tracked && hidden->tid == queued->sample.tid;
}

/* Those of the thread of @queued, unless that is NULL, and any that ended before @time. */
static void release(struct hidden_waits *waits, const struct queued_sample *queued,
		    const struct observed_request *request, uint64_t time)
{
	size_t kept = 0;

	vec_for_each(hidden, &waits->held) {
		if (hidden->seen >= time && !(queued && is_of(hidden, queued))) {
			waits->held.items[kept++] = *hidden;
			continue;
		}
		if (request)
			hidden->wait.request = *request;
		waits->release(waits->context, hidden);
		free_hidden(hidden);
	}
	waits->held.count = kept;
}

void hidden_waits_expire(struct hidden_waits *waits, uint64_t time)
{
	release(waits, NULL, NULL, time);
}

/* A sample between the two may have been lost. */
static bool is_sequel(const struct sample *sample, const struct hidden_wait *last)
{
	return sample->detail.is_sequel &&
	       sample->detail.wait.since - last->seen <= MAX_RUN_BEFORE_SEQUEL_NS &&
	       sample->jvm.anchor_sp == last->anchor_sp && sample->jvm.anchor_pc == last->anchor_pc;
}

static void hold(struct hidden_waits *waits, const struct queued_sample *queued,
		 const struct last_wait *wait)
{
	const struct sample *sample = &queued->sample;
	struct hidden_wait hidden = { queued->tracked,	     sample->tid,
				      sample->time,	     sample->jvm.anchor_sp,
				      sample->jvm.anchor_pc, last_wait_copy(wait),
				      queued->span };

	tracked_hold(hidden.tracked);
	vec_push(&waits->held, hidden);
}

bool hidden_waits_note(struct hidden_waits *waits, const struct queued_sample *queued,
		       const struct last_wait *wait)
{
	const struct sample *sample = &queued->sample;
	bool is_hidden = sample->request.state == REQUEST_HIDDEN;
	const struct hidden_wait *last = NULL;

	/* A listing has met what may be the sequel. */
	if (is_hidden && sample->flags & RECORD_LISTED)
		return false;
	vec_for_each(hidden, &waits->held)
		last = is_of(hidden, queued) ? hidden : last;
	if (last && !is_sequel(sample, last))
		release(waits, queued, NULL, 0);
	else if (last && !is_hidden)
		release(waits, queued, &wait->request, 0);
	if (!is_hidden || wait->is_idle || waits->held.count == MAX_HELD)
		return false;
	hold(waits, queued, wait);
	return true;
}
