/* Mirrors HotSpot's runtime/perfMemory.hpp. */
#include "hotspot/perf_data.h"

#include "target/memory_cache.h"

#define MAX_COUNTERS 4096

uint64_t perf_data_start(struct jvm_reader *reader)
{
	return jvm_optional_word(reader, 0, reader->jvm->layout.perf_start);
}

void perf_data_for_each(struct jvm_reader *reader,
			bool (*visit)(void *context, const char *name, uint64_t address),
			void *context)
{
	const struct layout *layout = &reader->jvm->layout;
	uint64_t entry = perf_data_start(reader);
	uint64_t length =
		entry ? jvm_optional_field(reader, entry, layout->perf_first_entry, 4) : 0;
	char name[64];

	struct memory *pages = memory_cache_new(&reader->memory, 4 * KIB, 4);
	struct jvm_reader *cached = JVM_READER_THROUGH(reader->jvm, pages);

	for (int i = 0; i < MAX_COUNTERS && length; i++) {
		entry += length;
		length = jvm_optional_field(cached, entry, layout->perf_entry_length, 4);
		uint64_t text =
			entry + jvm_optional_field(cached, entry, layout->perf_entry_name, 4);
		uint64_t value =
			entry + jvm_optional_field(cached, entry, layout->perf_entry_data, 4);

		if (memory_read_string(&cached->memory, text, name, sizeof(name)) &&
		    !visit(context, name, value))
			break;
	}
	memory_free(pages);
}

struct search {
	const char *name;
	uint64_t address;
};

static bool is_another(void *context, const char *name, uint64_t address)
{
	struct search *search = context;

	search->address = strcmp(name, search->name) == 0 ? address : 0;
	return !search->address;
}

uint64_t perf_data_find(struct jvm_reader *reader, const char *name)
{
	struct search search = { .name = name };

	perf_data_for_each(reader, is_another, &search);
	return search.address;
}
