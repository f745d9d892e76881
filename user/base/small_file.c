#include "base/small_file.h"

#include <errno.h>
#include <fcntl.h>

ssize_t small_file_read(const char *path, char *buffer, size_t size)
{
	cleanup(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got = fd < 0 ? -1 : 1;

	while (got > 0 && length < size - 1) {
		got = read(fd, buffer + length, size - 1 - length);
		length += MAX(got, 0);
	}
	buffer[got < 0 ? 0 : length] = '\0';
	return got < 0 ? -errno : (ssize_t)length;
}
