/* pprof files. Ours also carry, in private fields, everything else that a profile holds. */
#pragma once

#include "format/reader.h"
#include "format/writer.h"

/* The most that is read, after decompression. */
#define PPROF_MAX_BYTES (256 * MIB)

/* Gzipped, with every event. The options decide what other tools see; a base is ignored. */
int pprof_write(FILE *out, const struct output_request *request, struct error *err);

struct pprof_bytes {
	char *bytes; /* gzipped; the caller frees them */
	size_t size;
	size_t uncompressed_size;
	/* Whether pprof_decode() would give the same entries, in the same order. */
	bool is_exact;
};

/*
 * The same with default options and no machine code, to memory. Ids are only in the history, so
 * each entry is one sample: for fewer, first drop the timeline with profile_widen_buckets(), or
 * split with profile_select().
 */
struct pprof_bytes pprof_encode(const struct profile *profile);

/* What another tool is to call the only event of a profile. */
struct pprof_types {
	const char *sample, *period, *period_unit;
	bool has_counts; /* whether counts of samples get a column beside the weights */
};

/* Encodes for another tool alone, so without the private fields, which are nearly half of a file.
 */
struct pprof_bytes pprof_export(const struct profile *profile, const struct pprof_types *types);

/* Reads untrusted bytes, gzipped or not, from any tool. The caller owns *@out. */
int pprof_decode(const void *bytes, size_t size, struct profile **out, struct error *err);

/* Whether the file is binary and not named as folded stacks, or is empty and named as pprof. */
format_recogniser pprof_recognises;
format_reader pprof_read;

/* Of the private fields. It grows when a change would mislead an older reader. */
#define PPROF_RUN_VERSION 1
