/*
 * burn MILLISECONDS [COMMAND...]: uses that much CPU time in burn(), then becomes COMMAND.
 * With 0 it uses a fifth of a core for ever. -DNAME=x gives the function another name.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME burn
#endif

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noipa)) void NAME(long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? atol(argv[1]) : 0;

	if (!ms) {
		printf("ready %d\n", getpid());
		fflush(stdout);
	}
	while (!ms) {
		NAME(5);
		usleep(20000);
	}
	NAME(ms);
	return argc > 2 ? execvp(argv[2], argv + 2) : 0;
}
