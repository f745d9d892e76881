/* The short text files of /proc and /sys. */
#pragma once

#include "base/macros.h"

/* Reads up to @size - 1 bytes and terminates them. Returns their number, or -errno and "". */
ssize_t small_file_read(const char *path, char *buffer, size_t size);
