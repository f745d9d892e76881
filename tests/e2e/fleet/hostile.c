/*
 * Processes that try a profiler's patience.
 *   hostile mappings        maps and unmaps code without end
 *   hostile circle          runs in a function whose CFI says that it called itself
 *   hostile map             runs generated code, and keeps touching a huge perf map of it
 *   hostile files FOLDER    runs from a file whose file system then stops answering
 *   hostile memory FOLDER   has its environment, which must be long, on such a one
 *   hostile debug FOLDER    runs in libc, with such a one on FOLDER
 * The last four mount a file system, so they need a mount namespace of their own.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Machine code that counts down from 2^20 and returns; that never ends; and that is its own caller.
 */
#ifdef __x86_64__
#define COUNT_DOWN "\xb9\0\0\x10\0\xff\xc9\x75\xfc\xc3"
#define SPIN "\xeb\xfe"
#define CIRCLE ".cfi_register %rip, %rbx; lea 1f(%rip), %rbx; 1: jmp 1b\n"
#else
#define COUNT_DOWN "\0\x02\xa0\x52\0\x04\0\x71\xe1\xff\xff\x54\xc0\x03\x5f\xd6"
#define SPIN "\0\0\0\x14"
#define CIRCLE ".cfi_register x30, x19; adr x19, 1f; 1: b 1b\n"
#endif

#define PAGE ((long)getpagesize())
#define FILE_SIZE (1L << 20)
#define FILE_NODE 2

static int fuse;
static volatile int *silent; /* shared with the file system's process */

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static void reply(const struct fuse_in_header *request, int error, const void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request->unique };
	writev(fuse, (struct iovec[]){ { &header, sizeof(header) }, { (void *)body, size } }, 2);
}

/* The one file is full of jumps to themselves. */
static void answer(const struct fuse_in_header *request)
{
	static char code[FILE_SIZE];
	struct fuse_attr file = { .ino = FILE_NODE, .size = FILE_SIZE, .mode = S_IFREG | 0755 };
	struct fuse_attr root = { .ino = FUSE_ROOT_ID, .mode = S_IFDIR | 0755 };

	for (size_t i = 0; i < FILE_SIZE; i += sizeof(SPIN) - 1)
		memcpy(code + i, SPIN, sizeof(SPIN) - 1);
	if (request->opcode == FUSE_INIT)
		reply(request, 0, &(struct fuse_init_out){ .major = 7, .minor = 31 },
		      sizeof(struct fuse_init_out));
	else if (request->opcode == FUSE_LOOKUP)
		reply(request, 0, &(struct fuse_entry_out){ .nodeid = FILE_NODE, .attr = file },
		      sizeof(struct fuse_entry_out));
	else if (request->opcode == FUSE_GETATTR)
		reply(request, 0,
		      &(struct fuse_attr_out){ .attr = request->nodeid == FILE_NODE ? file : root },
		      sizeof(struct fuse_attr_out));
	else if (request->opcode == FUSE_OPEN)
		reply(request, 0, &(struct fuse_open_out){ 0 }, sizeof(struct fuse_open_out));
	else if (request->opcode == FUSE_READ)
		reply(request, 0, code, ((const struct fuse_read_in *)(request + 1))->size);
	else
		reply(request, ENOSYS, NULL, 0);
}

static void serve(void)
{
	static long request[FUSE_MIN_READ_BUFFER];

	while (read(fuse, request, sizeof(request)) > 0) {
		if (*silent)
			say("ignored a request");
		else
			answer((const struct fuse_in_header *)request);
	}
	_exit(0);
}

/* Only the server holds the device, so killing it frees everything that waits for it. */
static char *map_from_own_file_system(const char *folder)
{
	char text[4096];

	silent = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	fuse = open("/dev/fuse", O_RDWR);
	snprintf(text, sizeof(text), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fuse);
	check(mount("hostile", folder, "fuse", 0, text) == 0, "mount");
	if (fork() == 0)
		serve();
	close(fuse);
	snprintf(text, sizeof(text), "%s/library.so", folder);
	char *bytes =
		mmap(NULL, FILE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(text, O_RDONLY), 0);
	check(bytes != MAP_FAILED, "mmap");
	return bytes;
}

static void map_endlessly(void)
{
	const long slots = 20000;
	char *area = mmap(NULL, 2 * slots * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int self = open("/proc/self/exe", O_RDONLY);

	for (long i = 0;; i++) {
		mmap(area + i % slots * 2 * PAGE, PAGE, PROT_READ | PROT_EXEC,
		     MAP_PRIVATE | MAP_FIXED, self, 0);
		if (i == slots)
			say("ready");
	}
}

/* Needs no privilege: the page of the stack that holds its end is simply replaced. */
static void move_environment(char *bytes)
{
	char **last = environ;

	while (last[1])
		last++;
	char *page = (char *)((unsigned long)(*last + strlen(*last) - 1) & -PAGE);
	check(mremap(bytes, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page, "mremap");
}

static void touch_a_huge_map(void)
{
	static const char line[] = "1 1 a\n", loop[] = COUNT_DOWN;
	void (*work)(void) =
		mmap(NULL, PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static char lines[(sizeof(line) - 1) << 20], path[64];

	check(mount("hostile", "/tmp", "tmpfs", 0, "") == 0, "mount");
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	int map = open(path, O_WRONLY | O_CREAT, 0600);

	for (size_t i = 0; i < sizeof(lines); i++)
		lines[i] = line[i % strlen(line)];
	for (int i = 0; i < 40; i++)
		write(map, lines, sizeof(lines));
	memcpy(work, loop, sizeof(loop));
	__builtin___clear_cache((char *)work, (char *)work + sizeof(loop));
	say("ready");
	for (;; futimens(map, NULL))
		work();
}

__asm__(".text\n"
	"circle: .cfi_startproc\n" CIRCLE ".cfi_endproc\n");
void circle(void);

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "map") == 0)
		touch_a_huge_map();
	if (strcmp(argv[1], "circle") == 0) {
		say("ready");
		circle();
	}
	if (argc < 3)
		map_endlessly();

	char *bytes = map_from_own_file_system(argv[2]);
	void (*spin)(void) = (void (*)(void))bytes;

	if (strcmp(argv[1], "memory") == 0) {
		spin = mmap(NULL, PAGE, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(spin, SPIN, sizeof(SPIN) - 1);
		move_environment(bytes);
	} else {
		check(mlock(bytes, PAGE) == 0, "mlock");
	}
	*silent = 1;
	say("ready");
	while (strcmp(argv[1], "debug") == 0) {
		rand();
		usleep(1);
	}
	spin();
}
