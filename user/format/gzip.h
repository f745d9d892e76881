/* gzip, through zlib. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct gzip_writer;

struct gzip_writer *gzip_writer_new(FILE *out);
void gzip_writer_add(struct gzip_writer *writer, const void *bytes, size_t size);
/* Ends the stream, frees @writer, and returns how many bytes were added. */
size_t gzip_writer_finish(struct gzip_writer *writer);

bool gzip_is_compressed(const void *bytes, size_t size);
/* The caller frees *@out. Returns -EFBIG as soon as it would exceed @limit bytes. */
int gzip_expand(const void *bytes, size_t size, size_t limit, uint8_t **out, size_t *out_size,
		struct error *err);
