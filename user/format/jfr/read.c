/* Takes a recording one chunk at a time, so that memory does not grow with its length. */
#include "base/clock.h"
#include "base/log.h"
#include "format/jfr/dialect.h"
#include "format/jfr/events.h"
#include "format/jfr/jfr.h"
#include "profile/selection.h"

#define BLOCK_SIZE MIB
#define MAX_UNFINISHED_SIZE (256 * MIB)
/* Each chunk that is older than all before it moves the whole timeline. */
#define MAX_OLDER_CHUNKS 1000

struct parser {
	const struct input_source *source;
	size_t start_used;
	VEC(uint8_t) bytes; /* of the chunk */
	struct jfr_recording recording;
	size_t chunks, older_chunks;
};

/* The buffer grows as bytes come, since a damaged header can claim any size. */
static bool fill(struct parser *parser, size_t size)
{
	const struct input_source *source = parser->source;
	size_t early = MIN(size - parser->bytes.count, source->start_size - parser->start_used);

	vec_append(&parser->bytes, source->start + parser->start_used, early);
	parser->start_used += early;
	while (parser->bytes.count < size) {
		size_t wanted = MIN(size - parser->bytes.count, BLOCK_SIZE);

		vec_reserve(&parser->bytes, parser->bytes.count + wanted);

		int got = gzread(source->rest, parser->bytes.items + parser->bytes.count, wanted);

		if (got <= 0)
			return false;
		parser->bytes.count += got;
	}
	return true;
}

static int damaged(const struct parser *parser, struct error *err)
{
	return error_set(err, -EBADMSG,
			 "chunk %zu of this JFR recording is damaged: copy it again, or keep the "
			 "other chunks with jfr disassemble",
			 parser->chunks + 1);
}

/* Until JDK 8 finishes a chunk, its size, offsets and times are whatever a buffer held before. */
static bool may_be_unfinished(const struct jfr_header *header)
{
	return !header->minor &&
	       (header->size >> 48 ||
		MAX(header->pools_offset, header->metadata_offset) >= header->size ||
		MAX(header->start_unix_ns, header->duration_ns) > JFR_MAX_TIME_NS);
}

/* Reads on to find out. Only the last chunk can be unfinished, and any other is damaged. */
static bool is_last_chunk(struct parser *parser)
{
	static const char start[] = { 'F', 'L', 'R', 0, 0, 2 };

	for (size_t read = 0; read < MAX_UNFINISHED_SIZE; read += BLOCK_SIZE) {
		uint8_t *end = parser->bytes.items + parser->bytes.count;

		memmove(parser->bytes.items, end - sizeof(start), sizeof(start));
		parser->bytes.count = sizeof(start);

		bool has_more = fill(parser, sizeof(start) + BLOCK_SIZE);

		if (memmem(parser->bytes.items, parser->bytes.count, start, sizeof(start)))
			return false;
		if (!has_more)
			return true;
	}
	return false;
}

/* Returns -ENODATA for a chunk that was never finished. */
static int read_header(struct parser *parser, struct jfr_header *header, struct error *err)
{
	if (!jfr_header_read(parser->bytes.items, header))
		return damaged(parser, err);
	if (header->major != 1 && header->major != 2)
		return error_set(
			err, -EBADMSG,
			"it is a JFR recording of version %u.%u: record with OpenJDK 8u262 "
			"or later, which writes version 2",
			header->major, header->minor);
	if (!header->is_readable)
		return -ENODATA;
	if (may_be_unfinished(header))
		return is_last_chunk(parser) ? -ENODATA : damaged(parser, err);
	if (header->size > JFR_MAX_CHUNK_SIZE)
		return error_set(err, -EFBIG,
				 "chunk %zu of this JFR recording is over 1 GiB: record with a "
				 "smaller chunk size",
				 parser->chunks + 1);
	if (header->size <= JFR_HEADER_SIZE || !header->ticks_per_second ||
	    header->start_unix_ns > JFR_MAX_TIME_NS || header->duration_ns > JFR_MAX_TIME_NS)
		return damaged(parser, err);
	return 0;
}

static int cover_time(struct parser *parser, const struct jfr_header *header, struct error *err)
{
	struct profile_info *info = profile_info(parser->recording.profile);

	if (!parser->chunks)
		info->start_unix_ns = header->start_unix_ns;
	if (header->start_unix_ns < info->start_unix_ns) {
		if (++parser->older_chunks > MAX_OLDER_CHUNKS)
			return error_set(
				err, -EFBIG,
				"over 1,000 of its chunks are out of order: join them with "
				"jfr assemble");
		profile_start_earlier(parser->recording.profile,
				      info->start_unix_ns - header->start_unix_ns);
	}
	info->duration_ns = MAX(info->duration_ns,
				header->start_unix_ns - info->start_unix_ns + header->duration_ns);
	return 0;
}

/* Returns 1 after a chunk, 0 at the end, and -ENODATA if the recording ends before its chunk. */
static int read_chunk(struct parser *parser, struct error *err)
{
	struct jfr_header header;

	parser->bytes.count = 0;
	if (!fill(parser, JFR_HEADER_SIZE))
		return parser->bytes.count ? -ENODATA : 0;

	int rc = read_header(parser, &header, err);

	if (rc < 0)
		return rc;
	if (!fill(parser, header.size))
		return -ENODATA;

	cleanup(jfr_chunk_clear) struct jfr_chunk chunk;

	jfr_chunk_open(&chunk, &header, parser->bytes.items);
	rc = cover_time(parser, &header, err);
	if (rc == 0)
		rc = jfr_add_events(&parser->recording, &chunk, err);
	if (chunk.is_damaged)
		return damaged(parser, err);
	if (rc < 0)
		return rc;
	parser->chunks++;
	return header.is_finished ? 1 : -ENODATA;
}

static void parser_free(struct parser *parser)
{
	profile_free(parser->recording.profile);
	table_clear(&parser->recording.followed_threads, NULL);
	vec_free(&parser->bytes);
}

/* gzip data that ends early is one more way to be cut short, and so no error. */
static bool forgive_early_end(gzFile in)
{
	int status;

	gzerror(in, &status);
	if (status == Z_BUF_ERROR)
		gzclearerr(in);
	return status == Z_BUF_ERROR;
}

/* A report shows the first event, and the first chunk may have had no CPU sample. */
static struct profile *with_cpu_first(struct profile *profile)
{
	int cpu = profile_find_event(profile, "cpu");
	struct error too_large;

	if (cpu <= 0)
		return profile;

	struct profile *ordered = profile_new();

	profile_add_event(ordered, profile_event(profile, cpu));
	if (profile_merge(ordered, profile, &too_large) < 0) {
		profile_free(ordered);
		return profile;
	}
	profile_free(profile);
	return ordered;
}

int jfr_read(const struct input_source *source, struct profile **out, struct error *err)
{
	cleanup(parser_free) struct parser parser = { .source = source,
						      .recording.profile = profile_new() };
	int rc;

	do
		rc = read_chunk(&parser, err);
	while (rc > 0);
	if (rc == -ENODATA && !parser.chunks)
		rc = error_set(err, -EBADMSG,
			       "this JFR recording has no finished chunk: stop or dump the "
			       "recording, and copy all of it");
	if (rc < 0 && rc != -ENODATA)
		return error_wrap(err, rc, "%s", source->name);
	if (!profile_event_count(parser.recording.profile))
		return error_set(err, -ENODATA,
				 "%s: this JFR recording has no samples, allocations or waits: "
				 "record for longer, or with settings=profile",
				 source->name);
	if (forgive_early_end(source->rest) || rc == -ENODATA)
		log_warning("%s: the recording was cut short, so only its first %.1f s were read",
			    source->name,
			    (double)profile_info(parser.recording.profile)->duration_ns /
				    NS_PER_SECOND);
	if (parser.recording.has_dropped_events)
		log_warning("%s: the JVM dropped some events while it recorded; give it more room "
			    "with -XX:FlightRecorderOptions:memorysize",
			    source->name);
	selection_recount(parser.recording.profile);
	*out = with_cpu_first(take(parser.recording.profile));
	return 0;
}
