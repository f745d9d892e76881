#include "capture/pause_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "target/status.h"

#define VM_THREAD_NAME "VM Thread"
/* /proc lists threads by age, and only the collector's first threads are older. */
#define MAX_OLDER_THREADS 2048

static pid_t find_vm_thread(uint32_t pid)
{
	char path[32];
	pid_t found = 0;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;

	for (int i = 0; threads && !found && i < MAX_OLDER_THREADS && (entry = readdir(threads));
	     i++) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		char name[RECORD_COMM_SIZE + 1] = "";
		cleanup(closep) int comm = tid > 0 ? proc_open(tid, "comm", O_RDONLY) : -1;

		if (comm >= 0 && read(comm, name, RECORD_COMM_SIZE) > 0 &&
		    strcmp(name, VM_THREAD_NAME "\n") == 0)
			found = tid;
	}
	if (threads)
		closedir(threads);
	return found;
}

int pause_watch_open(struct pause_watch_tools tools, uint32_t pid,
		     const struct pause_places *places)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_BREAKPOINT,
					      .bp_type = HW_BREAKPOINT_W,
					      .bp_addr = places->collecting,
					      .bp_len = HW_BREAKPOINT_LEN_1,
					      .sample_period = 1,
					      .disabled = 1,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };

	if (tools.program < 0 || !places->collecting)
		return -ENOTSUP;
	pid_t thread = find_vm_thread(pid);
	cleanup(closep) int fd = thread ? perf_event_open(&attributes, thread, -1) : -ESRCH;

	if (fd < 0)
		return fd;
	if (bpf_map_update_elem(tools.places, &pid, places, BPF_ANY) < 0)
		return -errno;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, tools.program) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0) {
		int rc = -errno;

		bpf_map_delete_elem(tools.places, &pid);
		return rc;
	}
	return take_fd(fd);
}

void pause_watch_end(struct pause_watch_tools tools, uint32_t pid, int fd, perf_fd_list *ended)
{
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	bpf_map_delete_elem(tools.places, &pid);
	vec_push(ended, fd);
}
