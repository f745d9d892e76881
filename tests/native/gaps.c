/* gaps DEPTH: spins under so many frames, each of which has a page that is not in memory. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int goes_on = 1;

__attribute__((noipa)) static void spin(void)
{
	while (goes_on)
		;
}

__attribute__((noipa)) static void with_gap(int depth)
{
	const size_t page = getpagesize();
	char gap[2 * page];

	/* The stack grows only as far as it is touched. */
	*(volatile char *)gap = 0;
	if (madvise(gap + -(uintptr_t)gap % page, page, MADV_DONTNEED) < 0)
		abort();
	if (depth > 1) {
		with_gap(depth - 1);
	} else {
		puts("ready");
		fflush(stdout);
		spin();
	}
	goes_on = 0;
}

int main(int argc, char **argv)
{
	with_gap(atoi(argv[argc - 1]));
	return goes_on;
}
