#include "target/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "target/status.h"

/*
 * stat() and the list of mappings disagree on some file systems: btrfs gives each subvolume a
 * device of its own, and overlayfs may show either its own numbers or those of the layer beneath.
 */
static bool may_be_mapped_inode(int fd, const struct stat *status, const struct mapping *mapping)
{
	struct statfs file_system;

	if (status->st_ino == mapping->inode && status->st_dev == mapping->device)
		return true;
	if (fstatfs(fd, &file_system) < 0)
		return false;
	if (file_system.f_type == OVERLAYFS_SUPER_MAGIC)
		return true;
	return file_system.f_type == BTRFS_SUPER_MAGIC && status->st_ino == mapping->inode;
}

static int open_through_proc(pid_t thread, const struct mapping *mapping)
{
	struct stat status;
	char name[64];

	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);

	cleanup(closep) int fd = proc_open(thread, name, O_PATH);

	if (fd < 0)
		return fd;
	/* The process may have mapped something else there since. */
	if (fstat(fd, &status) < 0 || !may_be_mapped_inode(fd, &status, mapping))
		return -ESTALE;
	return reopen_regular_file(fd);
}

static int open_by_path(const struct mapped_file *file, const struct root *root, bool alive)
{
	cleanup(closep) int fd = root_open_file(root, file->mapping.path);
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0 || !may_be_mapped_inode(fd, &status, &file->mapping))
		return -ESTALE;

	/* Once nothing maps a deleted file, a new one can take its inode number as well. */
	bool same_number = status.st_ino == file->mapping.inode;
	bool unchanged = status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec <=
			 file->seen_unix_ns;

	if (same_number ? alive || unchanged : unchanged && root == file->root)
		return take_fd(fd);
	return -ESTALE;
}

int mapped_file_open(const struct mapped_file *file)
{
	if (!file->pid)
		return file->mapping.deleted ? -ESTALE
					     : root_open_file(file->root, file->mapping.path);

	int fd = open_through_proc(file->pid, &file->mapping);

	if (fd >= 0)
		return fd;

	pid_t thread = process_live_thread(file->pid);

	if (thread && thread != file->pid)
		fd = open_through_proc(thread, &file->mapping);
	if (fd >= 0 || file->mapping.deleted)
		return fd;
	fd = open_by_path(file, file->root, thread);
	if (fd >= 0)
		return fd;

	/* Under chroot, /proc gives paths from our root rather than from the process's. */
	cleanup(root_releasep) struct root *ours = root_of_folder("/");

	return open_by_path(file, ours, thread);
}

void mapped_file_clear(struct mapped_file *file)
{
	free((char *)file->mapping.path);
	root_release(file->root);
	*file = (struct mapped_file){ 0 };
}
