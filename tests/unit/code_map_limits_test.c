/* The sizes are spelled out as docs/code-map.md gives them, so that a changed constant shows. */
#include "codemap/journal.h"
#include "codemap/perf_map.h"
#include "map_fixture.h"

#define CODE_SIZE 0x100

struct load {
	struct journal_record header;
	struct journal_code code;
	struct journal_method method;
	char strings[];
};

/* Code number @serial, in a record whose end is a hole in the file. */
static void put_load(uint64_t serial, uint32_t length)
{
	cleanup(freep) struct load *load = xcalloc(1, length);
	cleanup(closep) int fd = open(map_path, O_WRONLY);
	off_t end = lseek(fd, 0, SEEK_END);

	load->header = (struct journal_record){ 0, length, JOURNAL_LOAD, serial, serial };
	load->code = (struct journal_code){ .begin = serial * CODE_SIZE,
					    .size = CODE_SIZE,
					    .method_count = 1,
					    .strings_size = length - sizeof(*load) };
	load->header.checksum = journal_checksum(&load->header);
	assert_int_equal(write(fd, load, sizeof(*load)), sizeof(*load));
	assert_int_equal(ftruncate(fd, end + length), 0);
}

static struct journal *open_journal(void)
{
	const struct journal_header header = { JOURNAL_MAGIC, JOURNAL_VERSION, 1, 7, 0x5000 };
	struct journal *journal = NULL;
	struct error err;

	put(map_path, O_TRUNC, &header, sizeof(header));
	assert_int_equal(journal_new(open_map(), 0, &journal, &err), 0);
	return journal;
}

static void a_record_may_have_8_mib(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();

	put_load(1, 8 * MIB);
	put_load(2, 8 * MIB + JOURNAL_ALIGNMENT);
	journal_update(journal);
	assert_non_null(journal_latest(journal, 1 * CODE_SIZE));
	assert_null(journal_latest(journal, 2 * CODE_SIZE));
	assert_int_equal(journal_counts(journal).skipped, 1);
}

static void a_journal_holds_512_mib(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();

	/* Just under a MiB each, since an entry adds a little to its record. */
	for (uint64_t serial = 1; serial <= 514; serial++)
		put_load(serial, MIB - KIB / 2);
	journal_update(journal);
	assert_non_null(journal_latest(journal, 512 * CODE_SIZE));
	assert_null(journal_latest(journal, 513 * CODE_SIZE));
	assert_int_equal(journal_counts(journal).entries, 512);
	assert_int_equal(journal_counts(journal).skipped, 2);
}

static void a_perf_map_holds_512_mib(unused_state)
{
	const size_t lines = 512 * MIB / KIB;
	FILE *file = fopen(map_path, "we");
	char name[KIB + 1] = "";

	assert_non_null(file);
	memset(name, 'a', KIB);
	for (size_t line = 1; line <= lines; line++)
		fprintf(file, "%zx 1 %s\n", line, name);
	assert_int_equal(fclose(file), 0);

	cleanup(perf_map_freep) struct perf_map *map = perf_map_new(open_map());
	struct perf_map_counts counts = perf_map_counts(map);

	assert_in_range(counts.bytes, 512 * MIB - 2 * KIB, 512 * MIB + 2 * KIB);
	assert_in_range(counts.entries, lines * 9 / 10, lines - 1);
	assert_int_equal(counts.skipped, lines - counts.entries);
	assert_non_null(perf_map_find(map, counts.entries));
	assert_null(perf_map_find(map, counts.entries + 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_may_have_8_mib),
		cmocka_unit_test(a_journal_holds_512_mib),
		cmocka_unit_test(a_perf_map_holds_512_mib),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
