/*
 * greedy map: runs generated code, for which it has written a perf map of 150 MiB.
 * greedy forks: maps code thousands of times by a long path, and has many idle children.
 * greedy stacks: runs in deep stacks that never repeat.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* Counts down from 2^20, and returns. */
#ifdef __x86_64__
#define COUNT_DOWN "\xb9\0\0\x10\0\xff\xc9\x75\xfc\xc3"
#else
#define COUNT_DOWN "\0\x02\xa0\x52\0\x04\0\x71\xe1\xff\xff\x54\xc0\x03\x5f\xd6"
#endif

static void run_with_a_huge_map(void)
{
	static const char loop[] = COUNT_DOWN;
	void (*work)(void) =
		mmap(NULL, PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");

	for (int i = 1; i <= 150 << 10; i++)
		fprintf(map, "%x 1 %01000d\n", i, i);
	fclose(map);
	memcpy(work, loop, sizeof(loop));
	__builtin___clear_cache((char *)work, (char *)work + sizeof(loop));
	say_ready();
	for (;; usleep(2000))
		work();
}

static void fork_with_many_mappings(void)
{
	char name[250] = { 0 };
	int fd = memfd_create(memset(name, 'x', sizeof(name) - 1), 0);

	for (int i = 0; i < 4000; i++)
		mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE, fd, 0);
	say_ready();
	getchar();
	for (int i = 0; i < 120 && fork(); i++)
		usleep(1000);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	say_ready();
	pause();
}

static void right(int depth);

__attribute__((noipa)) static void left(int depth)
{
	for (volatile int i = 0; !depth && i < 1000000; i++)
		continue;
	if (depth)
		(rand() & 1 ? left : right)(depth - 1);
	__asm__ volatile("");
}

__attribute__((noipa)) static void right(int depth)
{
	left(depth);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	if (argc != 2 || mount("greedy", "/tmp", "tmpfs", 0, "") != 0)
		return 1;
	if (strcmp(argv[1], "map") == 0)
		run_with_a_huge_map();
	if (strcmp(argv[1], "forks") == 0)
		fork_with_many_mappings();
	say_ready();
	for (;;)
		left(5000);
}
