/* For each number on standard input: so many system calls, or with "calls", of a function. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noipa)) static void often(long count)
{
	while (count--)
		sink = syscall(SYS_getppid);
}

__attribute__((noipa)) static void seldom(long count)
{
	while (count--)
		sink = syscall(SYS_getppid);
}

__attribute__((noipa)) static void probed(void)
{
	sink++;
}

int main(int argc, char **argv)
{
	char line[32];

	(void)argv;
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		long count = strtol(line, NULL, 10);

		for (long done = 0; done < count; done += 4) {
			if (argc > 1) {
				probed();
				continue;
			}
			often(3);
			seldom(1);
		}
		printf("truth count=%ld\n", count);
	}
	return 0;
}
