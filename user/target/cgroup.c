#include "target/cgroup.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

int cgroup_open(const char *folder, struct error *err)
{
	cleanup(closep) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs file_system;

	if (fd < 0 || fstatfs(fd, &file_system) < 0)
		return error_set(err, -errno, "cgroup %s: %m: give a folder under /sys/fs/cgroup",
				 folder);
	if (file_system.f_type != CGROUP2_SUPER_MAGIC)
		return error_set(err, -EINVAL,
				 "%s is not a cgroup v2 folder: give one under the mount that "
				 "'findmnt -t cgroup2' shows",
				 folder);
	return take_fd(fd);
}

static bool lists(const char *path, pid_t pid)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char line[32];

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = strtol(line, NULL, 10) == pid;
	fclose(file);
	return found;
}

bool cgroup_holds(const char *folder, pid_t pid)
{
	char *const roots[] = { (char *)folder, NULL };
	FTS *tree = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV | FTS_NOSTAT, NULL);
	bool found = false;

	if (!tree)
		return false;
	for (const FTSENT *entry; !found && (entry = fts_read(tree));)
		found = strcmp(entry->fts_name, "cgroup.procs") == 0 && lists(entry->fts_path, pid);
	fts_close(tree);
	return found;
}
