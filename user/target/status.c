#include "target/status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

int proc_open(pid_t pid, const char *name, int flags)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);

	int fd = open(path, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int process_read_stat(pid_t pid, struct process_stat *out)
{
	cleanup(closep) int fd = proc_open(pid, "stat", O_RDONLY);
	char text[2 * KIB];

	*out = (struct process_stat){ 0 };
	if (fd < 0)
		return fd == -ENOENT ? -ESRCH : fd;

	ssize_t length = read(fd, text, sizeof(text) - 1);

	text[MAX(length, 0)] = '\0';

	/* The name may hold brackets and spaces itself. */
	char *name = strchr(text, '('), *next = strrchr(text, ')');

	if (!name || !next || strlen(next) < 4)
		return -ESRCH;
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(next - name - 1), name + 1);
	out->fields[STAT_STATE] = (unsigned char)next[2];
	next += 3;
	for (int field = STAT_STATE + 1; field < STAT_FIELDS; field++)
		out->fields[field] = strtoull(next, &next, 10);
	return 0;
}

static unsigned long second_number(const char *text)
{
	char *next;

	(void)strtoul(text, &next, 10);
	return strtoul(next, NULL, 10);
}

static void parse_status_line(const char *line, struct process_status *out)
{
	const char *value = strchr(line, '\t');

	if (!value)
		return;
	if (text_starts_with(line, "Tgid:"))
		out->tgid = out->inner_pid = strtol(value, NULL, 10);
	else if (text_starts_with(line, "NStgid:"))
		out->inner_pid = strtol(strrchr(line, '\t'), NULL, 10);
	else if (text_starts_with(line, "Uid:"))
		out->uid = second_number(value);
	else if (text_starts_with(line, "Gid:"))
		out->gid = second_number(value);
	else if (text_starts_with(line, "SigCgt:"))
		out->caught_signals = strtoull(value, NULL, 16);
}

int process_read_status(pid_t pid, struct process_status *out)
{
	struct process_status status = { .uid = -1, .gid = -1 };
	cleanup(freep) char *line = NULL;
	size_t capacity = 0;
	struct process_stat stat;
	int rc = process_read_stat(pid, &stat);

	if (rc < 0)
		return rc;
	memcpy(status.name, stat.name, sizeof(status.name));
	status.state = (char)stat.fields[STAT_STATE];
	status.kernel_thread = stat.fields[STAT_FLAGS] & STAT_KERNEL_THREAD;
	status.start_ticks = stat.fields[STAT_START];

	int fd = proc_open(pid, "status", O_RDONLY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file) {
		closep(&fd);
		return -ESRCH;
	}
	while (getline(&line, &capacity, file) > 0)
		parse_status_line(line, &status);
	fclose(file);
	if (!status.tgid)
		return -ESRCH;
	*out = status;
	return 0;
}

static bool is_live(pid_t thread)
{
	struct process_stat stat;

	return process_read_stat(thread, &stat) == 0 && stat.fields[STAT_VIRTUAL_SIZE];
}

pid_t process_live_thread(pid_t pid)
{
	if (is_live(pid))
		return pid;

	char path[64];
	pid_t found = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);

	if (!threads)
		return 0;
	for (const struct dirent *entry; !found && (entry = readdir(threads));) {
		pid_t thread = strtol(entry->d_name, NULL, 10);

		if (thread > 0 && thread != pid && is_live(thread))
			found = thread;
	}
	closedir(threads);
	return found;
}
