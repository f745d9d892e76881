/* Where the time of a request went, on requests whose every millisecond is known. */
#include "history_fixture.h"

#define SLEEPS .activity = ACTIVITY_SLEEPING, .trace = 1
#define PARK "java/util/concurrent/locks/LockSupport.park;jdk/internal/misc/Unsafe.park"
#define FUTURE "java/util/concurrent/FutureTask.get;" PARK
#define SOCKET "sun/nio/ch/NioSocketImpl.read"

struct expected_split {
	uint32_t parts[REQUEST_PART_COUNT]; /* milliseconds */
	const char *frame;
};

static void expect_split(struct scene *scene, struct expected_split expected)
{
	cleanup(requests_free) struct requests requests = requests_of(curtain(scene, 10000));
	const struct request_split split = request_split(&requests, requests.list.items);
	char name[FRAME_NAME_SIZE] = "";

	for (enum request_part part = 0; part < REQUEST_PART_COUNT; part++) {
		if (split.parts[part] != expected.parts[part] * NS_PER_MS)
			fail_msg("%s has %" PRIu64 " ns, not %u ms", request_part_name(part),
				 split.parts[part], expected.parts[part]);
	}
	if (split.frame)
		frame_name(profile_frames(requests.profile), split.frame,
			   &(struct view_options){ 0 }, name);
	assert_string_equal(name, expected.frame);
}

static void run(struct scene *scene, const char *stack, uint32_t tid, uint32_t from, uint32_t until)
{
	for (uint32_t time = from; time < until; time += 10)
		act(scene, (struct act){ stack, .time = time, .tid = tid, .trace = 1 });
}

static void each_kind_of_wait_has_its_part(void **state)
{
	struct scene *scene = *state;

	run(scene, "App.serve;App.parse", 1, 1000, 1030);
	act(scene,
	    (struct act){ "App.serve;App.load;" SOCKET ";" PARK, .time = 1030, 200, SLEEPS });
	act(scene, (struct act){ "App.serve;App.load;" SOCKET, .time = 1230, 15, ACTIVITY_RUNNABLE,
				 .trace = 1 });
	act(scene, (struct act){ "App.serve;ObjectMonitor::enter", .time = 1245, 40, SLEEPS });
	act(scene, (struct act){ "App.serve;java/util/concurrent/locks/ReentrantLock.lock;" PARK,
				 .time = 1285, 20, SLEEPS });
	/* The JDK's frames under the application's say nothing about this wait. */
	act(scene, (struct act){ "sun/nio/ch/Invoker.invoke;App.serve;java/lang/Thread.sleep",
				 .time = 1305, 70, SLEEPS });
	expect_split(scene, (struct expected_split){ { [REQUEST_RUNNING] = 30,
						       [REQUEST_IO] = 200,
						       [REQUEST_CPU_WAIT] = 15,
						       [REQUEST_LOCKS] = 60,
						       [REQUEST_OTHER_WAITS] = 70 },
						     "App.load" });
}

static void a_thread_that_waits_for_another_gives_way_to_it(void **state)
{
	struct scene *scene = *state;

	act(scene, (struct act){ "App.serve;" FUTURE, .time = 1000, 500, SLEEPS });
	run(scene, "App.task;App.crunch;java/util/HashMap.get", 2, 1050, 1350);
	act(scene, (struct act){ "App.task;" SOCKET, .time = 1350, 120, SLEEPS, .tid = 2 });
	expect_split(
		scene,
		(struct expected_split){
			{ [REQUEST_RUNNING] = 300, [REQUEST_IO] = 120, [REQUEST_OTHER_WAITS] = 80 },
			"App.crunch" });
}

static void threads_that_run_at_once_count_once(void **state)
{
	struct scene *scene = *state;

	run(scene, "App.task;App.left", 1, 1000, 1101);
	run(scene, "App.task;App.middle", 2, 1000, 1101);
	run(scene, "App.task;App.right", 3, 1000, 1101);
	expect_split(scene, (struct expected_split){ { [REQUEST_RUNNING] = 100 }, "App.task" });
}

static void a_pause_counts_only_where_it_held_the_request_up(void **state)
{
	struct scene *scene = *state;

	act(scene, (struct act){ "App.serve;" SOCKET, .time = 1000, 100, SLEEPS });
	pause_at(scene, 1020, 50, "young");
	act(scene,
	    (struct act){ "App.serve;SafepointSynchronize::block", .time = 1100, 310, SLEEPS });
	pause_at(scene, 1105, 300, "full");
	pause_at(scene, 2000, 300, "full");
	expect_split(
		scene,
		(struct expected_split){
			{ [REQUEST_IO] = 100, [REQUEST_PAUSES] = 300, [REQUEST_OTHER_WAITS] = 10 },
			"" });
}

static void short_waits_count_by_weight_and_never_lengthen_it(void **state)
{
	struct scene *scene = *state;

	for (uint32_t time = 1000; time <= 1080; time += 20)
		act(scene, (struct act){ "App.query;" SOCKET, .time = time, 1, SLEEPS,
					 .is_stretched = true });
	expect_split(scene, (struct expected_split){ { [REQUEST_IO] = 50, [REQUEST_UNSEEN] = 31 },
						     "App.query" });
}

static void the_place_of_a_preemption_explains_nothing(void **state)
{
	struct scene *scene = *state;

	run(scene, "App.serve;App.trim", 1, 1000, 1010);
	act(scene,
	    (struct act){ "App.serve;App.trim", .time = 1010, 90, ACTIVITY_RUNNABLE, .trace = 1 });
	expect_split(scene, (struct expected_split){
				    { [REQUEST_RUNNING] = 10, [REQUEST_CPU_WAIT] = 90 }, "" });
}

static void samples_that_stand_for_more_time_are_further_apart(void **state)
{
	struct scene *scene = *state;

	run(scene, "App.serve", 1, 1000, 1040);
	assert_int_equal(requests_spacing_ns(curtain(scene, 2000)), PERIOD);
	vec_for_each(moment, &profile_history(curtain(scene, 2000))->moments)
		moment->weight *= 8;
	assert_int_equal(requests_spacing_ns(curtain(scene, 2000)), 8 * PERIOD);
}

static void time_on_no_thread_is_unseen(void **state)
{
	struct scene *scene = *state;

	run(scene, "App.accept", 1, 1000, 1010);
	run(scene, "App.reply", 2, 1500, 1521);
	expect_split(scene,
		     (struct expected_split){ { [REQUEST_RUNNING] = 40, [REQUEST_UNSEEN] = 480 },
					      "App.reply" });
}

static void requests_are_sorted_and_marked_at_the_edges(void **state)
{
	struct scene *scene = *state;

	act(scene,
	    (struct act){ "App.a", .time = 0, 100, .activity = ACTIVITY_SLEEPING, .trace = 1 });
	act(scene,
	    (struct act){ "App.a", .time = 200, 300, .activity = ACTIVITY_SLEEPING, .trace = 2 });
	act(scene, (struct act){ "App.a", .time = 800, 200, .activity = ACTIVITY_SLEEPING,
				 .trace = 2, .span = 5 });

	cleanup(requests_free) struct requests requests = requests_of(curtain(scene, 1000));

	assert_int_equal(requests.list.count, 3);
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(request_length(&requests.list.items[i]),
				 (300 - 100 * i) * NS_PER_MS);
		assert_int_equal(requests.list.items[i].is_cut, i > 0);
	}
}

static void the_edges_are_no_narrower_at_a_high_rate(unused_state)
{
	cleanup(profile_freep) struct profile *profile = profile_new();
	const struct span_ids ids = ids_of(1, 0, false);

	profile_add_event(profile, &(struct profile_event){ "wall", "nanoseconds", 100000, false });
	profile_info(profile)->duration_ns = NS_PER_SECOND;
	history_add(profile_need_history(profile),
		    (struct moment){ 500 * NS_PER_MS, .duration_ns = 495 * NS_PER_MS }, &ids);

	cleanup(requests_free) struct requests requests = requests_of(profile);

	assert_true(requests.list.items[0].is_cut);
}

static void the_work_of_splitting_is_bounded(void **state)
{
	struct scene *scene = *state;
	struct history *history = profile_history(aggregate_profile(scene->aggregate));
	struct request_split first, last;

	for (uint32_t i = 1; i <= HISTORY_MAX_MOMENTS / 2; i++)
		act(scene, (struct act){ "App.poll;" SOCKET, .time = 100, 1000, ACTIVITY_SLEEPING,
					 .trace = i });
	for (uint32_t i = 0; i < HISTORY_MAX_PAUSES; i++)
		history_add_pause(history, &(struct pause){ 500 * NS_PER_MS, 1, .pid = PID + 1 });

	cleanup(requests_free) struct requests requests = requests_of(curtain(scene, 2000));

	first = last = request_split(&requests, requests.list.items);
	vec_for_each(request, &requests.list)
		last = request_split(&requests, request);
	assert_int_equal(first.parts[REQUEST_IO], NS_PER_SECOND);
	assert_int_equal(last.parts[REQUEST_UNSEEN], NS_PER_SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(each_kind_of_wait_has_its_part),
		scene_test(a_thread_that_waits_for_another_gives_way_to_it),
		scene_test(threads_that_run_at_once_count_once),
		scene_test(a_pause_counts_only_where_it_held_the_request_up),
		scene_test(short_waits_count_by_weight_and_never_lengthen_it),
		scene_test(the_place_of_a_preemption_explains_nothing),
		scene_test(samples_that_stand_for_more_time_are_further_apart),
		scene_test(time_on_no_thread_is_unseen),
		scene_test(requests_are_sorted_and_marked_at_the_edges),
		cmocka_unit_test(the_edges_are_no_narrower_at_a_high_rate),
		scene_test(the_work_of_splitting_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
