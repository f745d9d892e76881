#include "codemap/journal.h"
#include "map_fixture.h"

#define CLOCK_OFFSET 1000

/* A method of 0x100 bytes with one PC. */
struct load {
	struct journal_record header;
	struct journal_code code;
	struct journal_pc pc;
	struct journal_scope scope;
	struct journal_method method;
	char strings[8];
};

static struct load load_of(uint64_t serial, uint64_t begin, uint64_t time)
{
	struct load load = {
		.header = { 0, sizeof(load), JOURNAL_LOAD, serial, time + CLOCK_OFFSET },
		.code = { .begin = begin,
			  .size = 0x100,
			  .pc_count = 1,
			  .scope_count = 1,
			  .method_count = 1,
			  .strings_size = 5 },
		.pc = { 0x10, 1 },
		.method = { .name = 1 },
		.strings = "\0run",
	};

	return load;
}

static void put_record(const char *path, struct journal_record *record)
{
	record->checksum = journal_checksum(record);
	put(path, O_APPEND, record, record->length);
}

static void put_load(const char *path, uint64_t serial, uint64_t begin, uint64_t time)
{
	struct load load = load_of(serial, begin, time);

	put_record(path, &load.header);
}

static void put_header(const char *path, uint32_t version, uint64_t cookie)
{
	struct journal_header header = { JOURNAL_MAGIC, version, 1, cookie, 0x5000 };

	put(path, O_TRUNC, &header, sizeof(header));
}

static struct journal *open_journal(void)
{
	struct journal *journal = NULL;
	struct error err;

	put_header(map_path, JOURNAL_VERSION, 7);
	assert_int_equal(journal_new(open_map(), CLOCK_OFFSET, &journal, &err), 0);
	return journal;
}

static uint64_t serial_of(const struct journal_entry *entry)
{
	return entry ? entry->serial : 0;
}

static void a_half_written_record_waits_for_its_rest(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();
	struct load load = load_of(1, 0x1000, 50);

	load.header.checksum = journal_checksum(&load.header);
	for (size_t i = 0; i < sizeof(load); i++) {
		assert_null(journal_latest(journal, 0x1000));
		put(map_path, O_APPEND, (char *)&load + i, 1);
		journal_update(journal);
	}
	const struct journal_entry *entry = journal_latest(journal, 0x10ff);

	assert_non_null(entry);
	assert_string_equal(entry->tables.strings + entry->tables.methods[0].name, "run");
	assert_int_equal(entry->load_time, 50);
	assert_int_equal(journal_counts(journal).skipped, 0);
}

static void replaced_entries_are_kept_until_forgotten(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();
	struct {
		struct journal_record header;
		struct journal_unload unload;
	} unload = { { 0, sizeof(unload), JOURNAL_UNLOAD, 2, 20 + CLOCK_OFFSET }, { 0x1000, 1 } };

	put_load(map_path, 1, 0x1000, 10);
	put_record(map_path, &unload.header);
	put_load(map_path, 3, 0x1080, 30);
	journal_update(journal);
	assert_null(journal_latest(journal, 0x1000));
	assert_int_equal(serial_of(journal_latest_by(journal, 0x1080, 9)), 0);
	assert_int_equal(serial_of(journal_latest_by(journal, 0x1080, 29)), 1);
	assert_int_equal(serial_of(journal_latest_by(journal, 0x1080, 30)), 3);
	journal_forget(journal, 20);
	assert_int_equal(journal_latest_by(journal, 0x1000, 15)->gone_time, 20);
	size_t bytes = journal_counts(journal).bytes;

	journal_forget(journal, 21);
	assert_null(journal_latest_by(journal, 0x1000, 15));
	assert_int_equal(journal_counts(journal).bytes, bytes / 2);
}

static void a_compaction_loses_and_repeats_nothing(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();

	put_load(map_path, 1, 0x1000, 10);
	journal_update(journal);
	put_load(map_path, 2, 0x2000, 20);
	put_header(other_path, JOURNAL_VERSION, 7);
	put_load(other_path, 1, 0x1000, 10);
	put_load(other_path, 4, 0x3000, 40);
	assert_int_equal(rename(other_path, map_path), 0);
	journal_update(journal);
	assert_int_equal(journal_counts(journal).entries, 3);
	assert_int_equal(journal_counts(journal).replaced, 0);

	/* The next process with this pid is not a compaction. */
	put_header(other_path, JOURNAL_VERSION, 8);
	put_load(other_path, 9, 0x4000, 50);
	assert_int_equal(rename(other_path, map_path), 0);
	journal_update(journal);
	assert_null(journal_latest(journal, 0x4000));
}

static void damaged_records_are_skipped_and_counted(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();
	struct load bad[8];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = load_of(i + 1, 0x1000, 10);
	bad[1].code.pc_count = UINT32_MAX;
	bad[2].pc.scope = 2;
	bad[3].scope.caller = 1;
	bad[4].scope.method = 1;
	bad[5].method.file = 5;
	bad[6].code.strings_size = 4;
	bad[7].code.begin = UINT64_MAX;
	put(map_path, O_APPEND, &bad[0], sizeof(bad[0])); /* it has no checksum */
	for (size_t i = 1; i < ARRAY_SIZE(bad); i++)
		put_record(map_path, &bad[i].header);
	put_load(map_path, 20, 0x2000, 10);
	put(map_path, O_APPEND, (char[64]){ 0 }, 64);
	journal_update(journal);
	journal_update(journal);
	assert_int_equal(journal_counts(journal).skipped, ARRAY_SIZE(bad) + 1);
	assert_int_equal(journal_counts(journal).entries, 1);
	assert_int_equal(serial_of(journal_next(journal, 0)), 20);
}

static void endless_damage_ends_the_reading(unused_state)
{
	cleanup(journal_freep) struct journal *journal = open_journal();
	const struct journal_record unsigned_record = { .length = sizeof(unsigned_record) };

	for (int i = 0; i < 4 * JOURNAL_MAX_DAMAGED; i++)
		put(map_path, O_APPEND, &unsigned_record, sizeof(unsigned_record));
	journal_update(journal);
	assert_int_equal(journal_counts(journal).skipped, JOURNAL_MAX_DAMAGED + 1);
}

static void other_files_and_versions_are_refused(unused_state)
{
	struct journal *journal;
	struct error err;

	put_header(map_path, JOURNAL_VERSION + 1, 7);
	assert_int_equal(journal_new(open_map(), 0, &journal, &err), -EPROTO);
	assert_non_null(strstr(err.message, "version 2"));
	put(map_path, O_TRUNC, JOURNAL_MAGIC, 8);
	assert_int_equal(journal_new(open_map(), 0, &journal, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_half_written_record_waits_for_its_rest),
		cmocka_unit_test(replaced_entries_are_kept_until_forgotten),
		cmocka_unit_test(a_compaction_loses_and_repeats_nothing),
		cmocka_unit_test(damaged_records_are_skipped_and_counted),
		cmocka_unit_test(endless_damage_ends_the_reading),
		cmocka_unit_test(other_files_and_versions_are_refused),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
