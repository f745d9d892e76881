#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "target/read_guard.h"

#define DELAY_US 100000
/* The allowance is 2 s, and a tenth of the time that passes: 23 such reads. */
#define MOST_READS 50

static int slow_reads;

/* A file system that always answers well within the time for one read. */
ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	if (gettid() == getpid())
		return syscall(SYS_pread64, fd, buf, nbytes, offset);
	__atomic_add_fetch(&slow_reads, 1, __ATOMIC_RELAXED);
	usleep(DELAY_US);
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

static void pages_that_come_just_in_time_are_given_up(unused_state)
{
	cleanup(closep) int zeros = open("/dev/zero", O_RDONLY);
	struct read_guard *guard = read_guard_new(getpid());
	void *absent = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t word = 0, began = monotonic_ns();
	int tries = 0;

	while (slow_reads == tries && tries < MOST_READS) {
		read_guard_read(guard, zeros, (uintptr_t)absent, &word, sizeof(word));
		while (read_guard_is_stuck(guard))
			usleep(DELAY_US);
		tries++;
	}
	assert_in_range(tries, 2, MOST_READS - 1);
	assert_true(monotonic_ns() - began > NS_PER_SECOND);
	assert_int_equal(read_guard_read(guard, zeros, (uintptr_t)&word, &word, sizeof(word)),
			 sizeof(word));
	read_guard_free(guard);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_that_come_just_in_time_are_given_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
