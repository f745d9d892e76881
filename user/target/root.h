/*
 * A process's view of the file system. Its owner controls every name in it, so no path or link may
 * lead out of it, and nothing but a plain file is ever opened. A root is immutable and counted:
 * threads may share it, and it stays usable after its process has gone.
 */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

struct root;

/* Both return NULL and set errno on failure. */
struct root *root_of_process(pid_t pid);
struct root *root_of_folder(const char *folder);

struct root *root_hold(struct root *root); /* accepts NULL */
void root_release(struct root *root); /* accepts NULL */
DEFINE_CLEANUP(struct root *, root_release)

/*
 * Opens the regular file at @path for reading; a NULL @root holds no file. Returns the descriptor
 * or -errno: -EINVAL for a FIFO, a device or a file of the kernel's. May wait for a disk.
 */
int root_open_file(const struct root *root, const char *path);

/* An O_PATH descriptor for anything at @path, or -errno. @flags: O_DIRECTORY, O_NOFOLLOW or 0. */
int root_open_path(const struct root *root, const char *path, int flags);

/* Reopens the O_PATH descriptor @fd as root_open_file() would. */
int reopen_regular_file(int fd);
