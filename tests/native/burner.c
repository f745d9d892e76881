/*
 * Burns a core in first_life() until SIGUSR1 makes it exit or SIGUSR2 makes it exec itself, after
 * which it burns in second_life(). `burner idle` sleeps instead, and `burner deep` burns
 * under a large frame.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void remember(int number)
{
	received = number;
}

/* The two differ so that the compiler does not merge them. */
__attribute__((noinline)) static void first_life(void)
{
	for (volatile unsigned long spins = 0; !received;)
		spins += 1;
}

__attribute__((noinline)) static void second_life(void)
{
	for (volatile unsigned long spins = 0; !received;)
		spins += 2;
}

__attribute__((noinline)) static char under_large_frame(void)
{
	volatile char padding[64 * 1024] = { 0 };

	first_life();
	return padding[0];
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	signal(SIGUSR1, remember);
	signal(SIGUSR2, remember);
	printf("ready %d\n", getpid());
	fflush(stdout);
	if (strcmp(mode, "idle") == 0)
		pause();
	else if (strcmp(mode, "again") == 0)
		second_life();
	else if (strcmp(mode, "deep") == 0)
		return under_large_frame();
	else
		first_life();
	if (received == SIGUSR2)
		execl(argv[0], argv[0], "again", NULL);
	return 0;
}
