/* Makes each kind of native frame once, in few instructions, for single_step. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile int sink;
static volatile size_t length = 100;

KEPT static int frameless_leaf(int x)
{
	return x * sink + 1;
}

KEPT static int tail_caller(int x)
{
	return frameless_leaf(x + 1);
}

KEPT static void variable_frame(void)
{
	char *bytes = alloca(length);

	memset(bytes, tail_caller(1), length);
	sink = bytes[length - 1];
}

KEPT static void realigned_frame(void)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *bytes = alloca(length);

	aligned[1] = bytes[0] = 1;
	variable_frame();
	sink = aligned[1];
}

KEPT static void large_frame(void)
{
	volatile char bytes[100000];

	bytes[length] = 1;
	realigned_frame();
	sink = bytes[length];
}

KEPT static int compare(const void *a, const void *b)
{
	return frameless_leaf(*(const int *)a) - frameless_leaf(*(const int *)b);
}

KEPT static void on_signal(int number)
{
	sink = frameless_leaf(number);
}

KEPT static void *thread_main(void *argument)
{
	sink = tail_caller(2);
	return argument;
}

KEPT static void spawn(void)
{
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): its frame is what is tested
	pid_t child = vfork();

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

KEPT __attribute__((noreturn)) static void never_returns(void)
{
	exit(frameless_leaf(0) - 1);
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_signal };
	int numbers[] = { 3, 1, 2 };
	struct timespec now;
	pthread_t thread;

	large_frame();
	qsort(numbers, 3, sizeof(*numbers), compare);
	clock_gettime(CLOCK_MONOTONIC, &now);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	spawn();
	never_returns();
}
