/*
 * One of the writer's two files. It lives in a folder that anyone can write, so it is always
 * created under a new name and then renamed: nothing that was there before is ever opened to write.
 */
#pragma once

#include <limits.h>

#include "buffer.h"

/* A range of a file. Empty if its write failed. */
struct extent {
	uint64_t offset;
	size_t length;
};

struct file {
	int fd;
	uint64_t size;
	char path[PATH_MAX];
	char draft[PATH_MAX + 32]; /* its name until it is published */
};

/* Those that return an int give 0 or an errno value. */

/*
 * May @path be replaced? Complains if not. EBUSY: another writer holds it; @own, which may be NULL,
 * is not another.
 */
int file_check_place(const char *path, const struct file *own);

int file_create_draft(struct file *file, const char *path);
int file_publish(struct file *file);
/* Removes a draft that was never published. */
void file_close(struct file *file);

/* Has somebody else deleted it or changed its size? */
bool file_is_disturbed(const struct file *file);

/* Writes all of @bytes or none. */
int file_append(struct file *file, const void *bytes, size_t length, struct extent *out);
void file_overwrite(const struct file *file, uint64_t offset, const struct buffer *bytes);
/* Adds @extent of the file to @out. */
int file_read(const struct file *file, struct extent extent, struct buffer *out);
