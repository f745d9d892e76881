#include "unit.h"

#include <semaphore.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "native/pool.h"

#define STUCK_JOBS 100

static sem_t unstick, ran, freed;

static void hang(struct job *job __attribute__((unused)))
{
	sem_wait(&unstick);
}

static void report(struct job *job __attribute__((unused)))
{
	sem_post(&ran);
}

static void free_job(struct job *job)
{
	free(job);
	sem_post(&freed);
}

static void submit(struct pool *pool, void (*run)(struct job *), uint64_t owner, uint64_t resource)
{
	struct job job = { .run = run, .free = free_job, .owner = owner, .resource = resource };

	pool_submit(pool, xmemdup(&job, sizeof(job)));
}

static void await(sem_t *semaphore)
{
	struct timespec deadline = { .tv_sec = time(NULL) + 120 };

	assert_int_equal(sem_timedwait(semaphore, &deadline), 0);
}

/* One process on many file systems that hang, and many processes on one. */
static void stuck_jobs_starve_nobody_else(unused_state)
{
	struct pool *pool = pool_new();

	for (int i = 0; i < STUCK_JOBS / 2; i++) {
		submit(pool, hang, 1, 100 + i);
		submit(pool, hang, 100 + i, 1);
	}
	submit(pool, report, 2, 2);
	await(&ran);
	assert_false(pool_wait(pool, NS_PER_MS));
	pool_cancel(pool, 1);
	pool_free(pool);
	for (int i = 0; i < STUCK_JOBS; i++)
		sem_post(&unstick);
	for (int i = 0; i < STUCK_JOBS + 1; i++)
		await(&freed);
}

static void every_job_runs_once(unused_state)
{
	struct pool *pool = pool_new();
	int count;

	for (int i = 0; i < 1000; i++)
		submit(pool, report, i % 7, i % 3);
	assert_true(pool_wait(pool, 120 * NS_PER_SECOND));
	sem_getvalue(&ran, &count);
	assert_int_equal(count, 1000);
	pool_free(pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stuck_jobs_starve_nobody_else),
		cmocka_unit_test(every_job_runs_once),
	};

	sem_init(&unstick, 0, 0);
	sem_init(&ran, 0, 0);
	sem_init(&freed, 0, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
