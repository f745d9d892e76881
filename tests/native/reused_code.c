/* A tiny JIT with a perf map. A line on stdin makes it put another function in the first's place.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
/* push rbp; mov rbp, rsp; mov ecx, 0x100000; 1: dec ecx; jnz 1b; pop rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\x5d\xc3";
#else
/* stp x29, x30, [sp, -16]!; mov x29, sp; mov w0, 0x100000; 1: subs w0, w0, 1; b.ne 1b; ldp; ret */
static const unsigned int loop[] = { 0xa9bf7bfd, 0x910003fd, 0x52a00200, 0x71000400,
				     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif

static void announce(void *code, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");

	fprintf(map, "%p %zx %s\n", code, sizeof(loop), name);
	fclose(map);
	printf("ready with %s\n", name);
	fflush(stdout);
}

__attribute__((noipa)) static void call_first(void (*code)(void))
{
	while (!poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0))
		code();
}

__attribute__((noipa)) static void call_second(void (*code)(void))
{
	for (;;)
		code();
}

int main(void)
{
	void *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, (char *)code + sizeof(loop));
	announce(code, "first");
	call_first(code);
	announce(code, "second");
	call_second(code);
}
