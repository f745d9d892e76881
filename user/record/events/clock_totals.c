#include "record/events/clock_totals.h"

#include "base/clock.h"
#include "record/events/source.h"

/* The heap that gives it is untrusted. */
#define MAX_LACK 1e18

struct thread_count {
	uint64_t born; /* tells apart the threads that have had this id */
	uint64_t time, ran;
};

/* One event's figures for one process in one window. */
struct balance {
	uint64_t counted, sampled;
	uint64_t elsewhere; /* samples that are queued for the next window, or were in the last */
};

struct account {
	uint64_t ran, lived;
	uint64_t threads;
	/* Its threads were listed, or it was forked, in scope. One that moved in has an unknown
	 * past. */
	bool has_known_past;
	labels_id labels; /* of any of its samples */
	struct balance balances[MAX_EVENTS];
};

/* What one event's comparison works with. */
struct comparison {
	struct clock_totals *totals;
	struct recording *recording;
	event_id event;
	bool is_wall;
	uint64_t stride; /* the most that one sample weighs */
	uint64_t lost, unwatched; /* in this window */
};

void clock_totals_clear(struct clock_totals *totals)
{
	table_clear(&totals->threads, free);
	table_clear(&totals->accounts, free);
}

static struct account *account_of(struct clock_totals *totals, uint32_t pid)
{
	struct table_slot *slot = table_insert(&totals->accounts, pid);

	return slot->pointer ?: (slot->pointer = xnew(struct account));
}

static void count_thread(struct clock_totals *totals, const struct record_thread_clock *clock)
{
	struct table_slot *slot = table_insert(&totals->threads, clock->host_tid);
	struct thread_count *count = slot->pointer ?: (slot->pointer = xnew(struct thread_count));
	struct account *account = account_of(totals, clock->header.pid);
	const struct thread_count now = { clock->born, clock->header.time, clock->ran };

	if (count->born == clock->born)
		account->has_known_past |= count->born < totals->window_start;
	else if (clock->born >= totals->window_start)
		*count = (struct thread_count){ .born = clock->born, .time = clock->born };
	else
		*count = now;
	uint64_t ran = now.ran - MIN(now.ran, count->ran);

	account->ran += ran;
	/* The waits of a kernel thread are in no profile. */
	account->lived += clock->has_user_mode ? now.time - MIN(now.time, count->time) : ran;
	*count = now;
}

void clock_totals_read(struct clock_totals *totals, struct capture *capture)
{
	if (!totals->window_start)
		return;
	totals->window_end = monotonic_ns();
	thread_clock_list clocks = capture_list_clocks(capture);

	vec_for_each(clock, &clocks) {
		count_thread(totals, clock);
		account_of(totals, clock->header.pid)->threads++;
	}
	vec_free(&clocks);
}

void clock_totals_start(struct clock_totals *totals, struct capture *capture)
{
	totals->window_start = monotonic_ns();
	clock_totals_read(totals, capture);
	table_clear(&totals->accounts, free);
	totals->window_end = 0;
}

void clock_totals_fork(struct clock_totals *totals, uint32_t child)
{
	if (totals->window_start)
		account_of(totals, child)->has_known_past = true;
}

void clock_totals_thread_end(struct clock_totals *totals, const struct record_thread_clock *clock)
{
	if (!totals->window_start)
		return;
	count_thread(totals, clock);
	free(table_get(&totals->threads, clock->host_tid));
	table_remove(&totals->threads, clock->host_tid);
}

/* From the profile itself, so that a sample which vanishes anywhere on its way is missed here. */
static void add_up_samples(struct clock_totals *totals, const struct profile *profile)
{
	cleanup(freep) struct account **by_labels =
		xcalloc(profile_labels_count(profile) + 1, sizeof(void *));
	size_t count;
	const struct profile_entry *entries = profile_entries(profile, &count);

	for (labels_id labels = 1; labels <= profile_labels_count(profile); labels++) {
		uint32_t pid = strtoul(profile_label(profile, labels, LABEL_PID) ?: "", NULL, 10);

		if (pid) {
			by_labels[labels] = account_of(totals, pid);
			by_labels[labels]->labels = labels;
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct profile_entry *entry = &entries[i];

		if (by_labels[entry->labels])
			by_labels[entry->labels]->balances[entry->event].sampled += entry->weight;
	}
}

static void add_up_queue(const struct comparison *comparison)
{
	size_t count;
	struct queued_sample *const *waiting =
		walk_queue_waiting(comparison->recording->queue, &count);

	for (size_t i = 0; i < count; i++) {
		const struct sample *sample = &waiting[i]->sample;
		struct balance *balance =
			&account_of(comparison->totals, sample->pid)->balances[comparison->event];

		if (sample->event == SOURCE_CLOCK)
			balance->elsewhere += sample->weight;
		else if (sample->event == SOURCE_WAIT && comparison->is_wall)
			balance->elsewhere += wait_span_length(&waiting[i]->span);
	}
}

static uint64_t shortfall(const struct comparison *comparison, const struct balance *balance,
			  uint64_t threads)
{
	/* The last wait of each thread may be too short to have been listed. */
	uint64_t slack = comparison->is_wall ? threads * comparison->stride : 0;

	return unexplained_weight(balance->counted, balance->sampled + balance->elsewhere,
				  comparison->stride, slack);
}

static const char *cause_of(const struct comparison *comparison, uint64_t weight)
{
	if (comparison->is_wall && comparison->unwatched)
		return "[too many threads]";
	/* One lost wait can be of any length. */
	if (comparison->is_wall ? comparison->lost
				: comparison->lost >= weight / comparison->stride / 2)
		return "[lost samples]";
	return "[kernel took no sample]";
}

static void add_shortfall(const struct comparison *comparison, struct observed_process process,
			  uint64_t weight, const char *cause)
{
	const struct unattributed missing = { .event = comparison->event,
					      .process = process,
					      .cause = cause,
					      .weight = weight,
					      .until = comparison->totals->window_end };

	comparison->totals->totals[comparison->event].unattributed +=
		observe_unattributed(comparison->recording, &missing);
}

/* The process may have ended, so its labels are taken from a sample, less those of the thread. */
static struct observed_process process_of_sample(const struct profile *profile, labels_id of_sample,
						 struct label kept[OBSERVATION_MAX_LABELS])
{
	struct observed_process process = { .frames = profile_frames(profile), .labels = kept };
	size_t count;
	const struct label *labels = profile_labels(profile, of_sample, &count);

	for (size_t i = 0; i < count && process.label_count < OBSERVATION_MAX_LABELS; i++) {
		if (!label_is_of_thread(frames_string(process.frames, labels[i].key)))
			kept[process.label_count++] = labels[i];
	}
	return process;
}

/* Returns false if the process is left out, or has ended with no sample. */
static bool add_shortfall_of(const struct comparison *comparison, uint32_t pid,
			     const struct account *account, uint64_t weight, const char *cause)
{
	const struct recording *recording = comparison->recording;
	struct label labels[OBSERVATION_MAX_LABELS];

	if (account->labels) {
		add_shortfall(comparison,
			      process_of_sample(aggregate_profile(recording->aggregate),
						account->labels, labels),
			      weight, cause);
		return true;
	}
	struct tracked_process *tracked = tracker_open(recording->tracker, pid);

	if (!tracked || !tracker_describe(recording->tracker, tracked))
		return false;
	add_shortfall(comparison, tracked_observation(tracked, NULL).process, weight, cause);
	return true;
}

static bool was_watched_throughout(const struct comparison *comparison, uint32_t pid,
				   const struct account *account)
{
	const struct tracked_process *tracked = tracker_find(comparison->recording->tracker, pid);

	return account->has_known_past &&
	       !(tracked &&
		 (tracked->left_out || tracked->left_out_until > comparison->totals->window_start));
}

/* Returns whether its balance is still open, to be judged together with others. */
static bool compare_process(const struct comparison *comparison, uint32_t pid,
			    struct account *account)
{
	struct balance *balance = &account->balances[comparison->event];

	balance->counted = comparison->is_wall ? account->lived : account->ran;
	if (!was_watched_throughout(comparison, pid, account)) {
		balance->counted = balance->sampled;
		return false;
	}
	uint64_t weight = shortfall(comparison, balance, account->threads);

	if (weight &&
	    add_shortfall_of(comparison, pid, account, weight, cause_of(comparison, weight)))
		return false;
	/* Where the user's rules leave processes out, one with no sample may be among them. */
	if (!account->labels && tracker_has_left_out(comparison->recording->tracker)) {
		balance->counted = 0;
		return false;
	}
	return true;
}

/* Leaves in @account the samples of kernel threads, which is all that the kernel counts. */
static struct virtual_balance take_out_virtual_threads(const struct comparison *comparison,
						       uint32_t pid, struct account *account)
{
	const struct virtual_balance *found =
		table_get(&comparison->recording->virtual_balances, pid);
	struct balance *balance = &account->balances[comparison->event];

	if (!found || !comparison->is_wall)
		return (struct virtual_balance){ 0 };
	struct virtual_balance share = *found;

	share.without_thread = MIN(share.without_thread, (int64_t)balance->sampled);
	share.lack = MAX(MIN(share.lack, MAX_LACK), -MAX_LACK);
	balance->sampled -= share.without_thread;
	if (share.lack > 0 && exceeds_chance(share.lack, share.variance))
		add_shortfall_of(comparison, pid, account, (uint64_t)share.lack,
				 "[virtual threads that came and went]");
	return share;
}

static void compare_event(const struct comparison *comparison)
{
	struct event_total *total = &comparison->totals->totals[comparison->event];
	struct balance others = { 0 };
	uint64_t threads = 0;

	add_up_queue(comparison);
	table_for_each(slot, &comparison->totals->accounts) {
		struct account *account = slot->pointer;
		struct balance *balance = &account->balances[comparison->event];
		const struct virtual_balance share =
			take_out_virtual_threads(comparison, slot->key, account);

		if (compare_process(comparison, slot->key, account)) {
			others.counted += balance->counted;
			others.sampled += balance->sampled;
			others.elsewhere += balance->elsewhere;
			threads += account->threads;
		}
		total->counted += MAX((int64_t)(balance->counted + share.without_thread) +
					      (int64_t)share.lack,
				      0);
		total->sampled += balance->sampled + share.without_thread;
	}
	total->has_counter = true;
	/* Many brief processes can each be within chance, and yet fall short together. */
	uint64_t weight = shortfall(comparison, &others, threads);

	if (weight)
		add_shortfall(comparison, tracker_other_processes(comparison->recording->tracker),
			      weight, cause_of(comparison, weight));
}

/* Samples that came just after the threads were listed are owed to the next window. */
static void carry_surpluses(struct clock_totals *totals)
{
	struct table old = totals->accounts;

	totals->accounts = (struct table){ 0 };
	table_for_each(slot, &old) {
		const struct account *account = slot->pointer;

		for (size_t i = 0; account->threads && i < MAX_EVENTS; i++) {
			const struct balance *balance = &account->balances[i];

			if (totals->totals[i].has_counter && balance->sampled > balance->counted)
				account_of(totals, slot->key)->balances[i].elsewhere =
					balance->sampled - balance->counted;
		}
	}
	table_clear(&old, free);
}

/* They have left the scope, or the record of their end was lost. */
static void forget_unlisted_threads(struct clock_totals *totals)
{
	struct table old = totals->threads;

	totals->threads = (struct table){ 0 };
	table_for_each(slot, &old) {
		if (((struct thread_count *)slot->pointer)->time >= totals->window_end)
			table_insert(&totals->threads, slot->key)->pointer = take(slot->pointer);
	}
	table_clear(&old, free);
}

void clock_totals_compare(struct clock_totals *totals, struct recording *recording)
{
	if (!totals->window_start)
		return;
	const struct events *events = &recording->options.events;
	const struct capture *capture = recording->capture;
	const struct capture_counters counters = capture_read_counters(capture);
	uint64_t lost = counters.lost + recording->tally.lost_records;

	add_up_samples(totals, aggregate_profile(recording->aggregate));
	for (event_id event = 0; event < events->count; event++) {
		enum event_kind kind = events->items[event].kind;
		uint64_t thinning = kind == EVENT_WALL ? capture_thinning(capture, SOURCE_WAIT) : 1;

		if (kind == EVENT_CPU || kind == EVENT_WALL)
			compare_event(&(struct comparison){
				.totals = totals,
				.recording = recording,
				.event = event,
				.is_wall = kind == EVENT_WALL,
				.stride = recording->period * thinning << recording->most_halvings,
				.lost = lost - totals->lost,
				.unwatched = counters.unwatched - totals->unwatched,
			});
	}
	carry_surpluses(totals);
	forget_unlisted_threads(totals);
	totals->lost = lost;
	totals->unwatched = counters.unwatched;
	totals->window_start = totals->window_end;
	totals->window_end = 0;
}
