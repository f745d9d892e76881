/* For LD_PRELOAD: tells of each timed wait of over a minute, so that no test has to sit it out. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock,
			   const struct timespec *deadline)
{
	__typeof__(pthread_cond_clockwait) *real = dlsym(RTLD_NEXT, "pthread_cond_clockwait");
	struct timespec now;

	clock_gettime(clock, &now);
	long seconds = deadline->tv_sec - now.tv_sec;

	if (seconds > 60)
		fprintf(stderr, "waiting for %ld minutes\n", (seconds + 30) / 60);
	return real(condition, lock, clock, deadline);
}
