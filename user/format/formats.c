#include "format/formats.h"

#include <strings.h>

#include "format/destination.h"
#include "format/folded/folded.h"
#include "format/jfr/jfr.h"
#include "format/page/page.h"
#include "format/perf/perf.h"
#include "format/pprof/pprof.h"
#include "format/svg/svg.h"

static const struct output_format writers[] = {
	{ { ".html", ".htm" },
	  .write = page_write,
	  .shows_diff = true,
	  .is_drawn = true,
	  .holds_all_events = true },
	{ { ".svg" }, .write = svg_write, .shows_diff = true, .is_drawn = true },
	{ { ".folded", ".collapsed", ".txt" },
	  .write = folded_write,
	  .shows_diff = true,
	  .is_for_streams = true },
	{ { ".pb.gz", ".pprof" }, .write = pprof_write, .holds_all_events = true },
	{ { ".jfr" }, .write = jfr_write, .holds_all_events = true },
};

#define MAGIC(bytes) .magic = (bytes), .magic_size = sizeof(bytes) - 1
#define FOLDED_ROW 1
#define FROM_UTF_16 "convert it with iconv -f UTF-16 -t UTF-8"

/*
 * The first row that fits is taken. Text comes first, since a name in it can look like any magic,
 * and a line of perf's can end in a count. pprof has no magic and takes any binary file, so it
 * comes last.
 */
static const struct input_format readers[] = {
	{ "perf script", .recognises = perf_script_recognises, .read = perf_script_read },
	[FOLDED_ROW] = { "folded", .recognises = folded_recognises, .read = folded_read },
	{ "UTF-16", MAGIC("\xff\xfe"), .advice = FROM_UTF_16 },
	{ "UTF-16", MAGIC("\xfe\xff"), .advice = FROM_UTF_16 },
	{ "perf's own data", MAGIC("PERFILE"),
	  .advice = "pipe in its text, with perf script | jprof report" },
	{ "JFR", MAGIC("FLR\0"), .read = jfr_read },
	{ "a web page", MAGIC("<!DOCTYPE") },
	{ "a web page", MAGIC("<!doctype") },
	{ "XML or SVG", MAGIC("<?xml") },
	{ "pprof", .recognises = pprof_recognises, .read = pprof_read },
};

bool path_has_extension(const char *path, const char *extension)
{
	size_t length = strlen(path), tail = strlen(extension);

	return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

const struct output_format *output_format_of(const char *path, struct error *err)
{
	const struct output_format *for_streams = NULL;

	for (const struct output_format *row = writers; row < writers + ARRAY_SIZE(writers);
	     row++) {
		for (const char *const *extension = row->extensions; *extension; extension++) {
			if (path_has_extension(path, *extension))
				return row;
		}
		if (row->is_for_streams)
			for_streams = row;
	}
	if (destination_is_stream(path))
		return for_streams;
	error_set(err, -EINVAL,
		  "cannot tell a format from the name '%s': end it in %s, or give - for standard "
		  "output",
		  path, output_format_list(OUTPUT_ANY, "").text);
	return NULL;
}

static bool fits(const struct input_format *format, const struct input_source *source)
{
	if (!format->magic)
		return format->recognises(source);
	return source->start_size >= format->magic_size &&
	       memcmp(source->start, format->magic, format->magic_size) == 0;
}

const struct input_format *input_format_of(const struct input_source *source)
{
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		if (fits(&readers[i], source))
			return &readers[i];
	}
	return &readers[FOLDED_ROW];
}

static struct format_list join(const char *prefix, const char *const *words, size_t count)
{
	struct format_list list = { "" };

	for (size_t i = 0; i < count; i++) {
		const char *separator = i + 1 < count ? ", " : " or ";
		size_t length = strlen(list.text);

		snprintf(list.text + length, sizeof(list.text) - length, "%s%s%s",
			 i ? separator : "", prefix, words[i]);
	}
	return list;
}

struct format_list output_format_list(enum output_ability ability, const char *prefix)
{
	const char *extensions[ARRAY_SIZE(writers)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		if (ability == OUTPUT_ANY ||
		    (ability == OUTPUT_SHOWS_DIFF && writers[i].shows_diff) ||
		    (ability == OUTPUT_HOLDS_ALL_EVENTS && writers[i].holds_all_events))
			extensions[count++] = writers[i].extensions[0];
	}
	return join(prefix, extensions, count);
}

struct format_list input_format_list(void)
{
	const char *names[ARRAY_SIZE(readers)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		if (readers[i].read)
			names[count++] = readers[i].name;
	}
	return join("", names, count);
}
