/*
 * Preloaded into a JVM, schedules it as an overloaded machine may: the service thread is slow to
 * run once woken, and a collector is slow to take that thread's lock.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define COLLECTOR_DELAY_US 4000
#define LONGEST_DELAY_MS 11

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static pthread_mutex_t *_Atomic service_lock;

static bool is_named(const char *prefix)
{
	char name[16];

	prctl(PR_GET_NAME, name);
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Spins, because a thread that waits for a CPU is runnable too. */
static int wake_late(pthread_mutex_t *mutex, int result)
{
	static int wakings;

	if (!is_named("Service Thread"))
		return result;
	if (!service_lock)
		service_lock = mutex;
	if (mutex != service_lock)
		return result;
	long end = milliseconds() + 1 + wakings++ % LONGEST_DELAY_MS;

	pthread_mutex_unlock(mutex);
	while (milliseconds() < end) {
	}
	pthread_mutex_lock(mutex);
	return result;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	return wake_late(mutex, NEXT(pthread_cond_wait)(condition, mutex));
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
			   const struct timespec *deadline)
{
	return wake_late(mutex, NEXT(pthread_cond_timedwait)(condition, mutex, deadline));
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	static int (*_Atomic lock)(pthread_mutex_t *);

	if (!lock)
		lock = NEXT(pthread_mutex_lock);
	if (mutex == service_lock && (is_named("VM Thread") || is_named("GC Thread")))
		usleep(COLLECTOR_DELAY_US);
	return lock(mutex);
}
