/* Threads in the system calls that a stop or a signal would interrupt. Each says if it returns. */
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

__attribute__((noipa)) static void *in_epoll(void *unused)
{
	struct epoll_event event;

	prctl(PR_SET_NAME, "poller");
	epoll_wait(epoll_create1(0), &event, 1, -1);
	perror("returned from epoll_wait");
	return unused;
}

__attribute__((noipa)) static void *in_timed_receive(void *unused)
{
	const struct timeval hour = { .tv_sec = 3600 };
	int ends[2];
	char byte;

	prctl(PR_SET_NAME, "receiver");
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof(hour));
	recv(ends[0], &byte, 1, 0);
	perror("returned from recv");
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_epoll, NULL);
	pthread_create(&thread, NULL, in_timed_receive, NULL);
	puts("ready");
	fflush(stdout);
	return pause() + 1;
}
