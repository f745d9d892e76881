#include "format/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/vec.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define LEVEL 2 /* stacks are so repetitive that higher levels mostly cost time */

struct gzip_writer {
	FILE *out;
	z_stream stream;
};

struct gzip_writer *gzip_writer_new(FILE *out)
{
	struct gzip_writer *writer = xnew(struct gzip_writer);

	writer->out = out;
	if (deflateInit2(&writer->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	return writer;
}

static void compress_input(struct gzip_writer *writer, int flush)
{
	uint8_t block[16 * KIB];

	do {
		writer->stream.next_out = block;
		writer->stream.avail_out = sizeof(block);
		deflate(&writer->stream, flush);
		fwrite(block, 1, sizeof(block) - writer->stream.avail_out, writer->out);
	} while (!writer->stream.avail_out);
	writer->stream.next_out = NULL;
}

void gzip_writer_add(struct gzip_writer *writer, const void *bytes, size_t size)
{
	writer->stream.next_in = bytes;
	writer->stream.avail_in = size;
	compress_input(writer, Z_NO_FLUSH);
}

size_t gzip_writer_finish(struct gzip_writer *writer)
{
	size_t added = writer->stream.total_in;

	compress_input(writer, Z_FINISH);
	deflateEnd(&writer->stream);
	free(writer);
	return added;
}

bool gzip_is_compressed(const void *bytes, size_t size)
{
	return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

int gzip_expand(const void *bytes, size_t size, size_t limit, uint8_t **out, size_t *out_size,
		struct error *err)
{
	cleanup(inflateEnd) z_stream stream = { .next_in = bytes, .avail_in = size };
	cleanup(freep) uint8_t *expanded = NULL;
	int status = inflateInit2(&stream, GZIP_WINDOW_BITS);

	while (status == Z_OK && stream.total_out <= limit) {
		size_t capacity = MIN(2 * stream.total_out + 64 * KIB, limit + 1);

		expanded = xreallocarray(expanded, capacity, 1);
		stream.next_out = expanded + stream.total_out;
		stream.avail_out = capacity - stream.total_out;
		status = inflate(&stream, Z_NO_FLUSH);
	}
	if (stream.total_out > limit)
		return error_set(err, -EFBIG, "it expands to more than %zu MiB", limit / MIB);
	if (status != Z_STREAM_END)
		return error_set(err, -EBADMSG, "its gzip data is truncated or damaged");
	*out = take(expanded);
	*out_size = stream.total_out;
	return 0;
}
