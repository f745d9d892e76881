/* What /proc says about a process or a thread. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

/* The inode of /proc/PID/ns/pid on the host: the kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_START = 22,
	STAT_VIRTUAL_SIZE = 23,
	STAT_ARGUMENTS = 48, /* start, then end */
	STAT_ENVIRONMENT = 50,
	STAT_FIELDS = 52,
};

#define STAT_KERNEL_THREAD 0x00200000 /* among the flags: PF_KTHREAD */

struct process_stat {
	char name[64];
	uint64_t fields[STAT_FIELDS];
};

/* Returns 0, or -errno and all zeroes. */
int process_read_stat(pid_t pid, struct process_stat *out);

struct process_status {
	char name[64];
	char state; /* 'R', 'S', 'D', 'T', 't', 'Z'... */
	bool kernel_thread;
	pid_t tgid; /* differs from the id asked for if that is a thread's */
	pid_t inner_pid; /* the process's id in its own pid namespace */
	uid_t uid; /* effective, in our user namespace */
	gid_t gid;
	uint64_t caught_signals; /* bit N - 1 for each signal N that has a handler */
	uint64_t start_ticks; /* since boot; with the pid, it identifies a process */
};

/* Returns 0 or -errno: -ESRCH if there is no such process. */
int process_read_status(pid_t pid, struct process_status *out);

/*
 * A thread of @pid that still has its address space and its root; 0 if there is none. That is @pid
 * itself unless the main thread has exited. /proc/TID has every file that /proc/PID has.
 */
pid_t process_live_thread(pid_t pid);

/* Opens /proc/@pid/@name, close-on-exec. Returns the descriptor or -errno. */
int proc_open(pid_t pid, const char *name, int flags);
