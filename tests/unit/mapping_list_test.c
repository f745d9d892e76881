#include "unit.h"

#include <sys/sysmacros.h>

#include "target/mapping_list.h"

#define PAGES 64

static void reads_the_executable_lines_of_maps(unused_state)
{
	char text[] = "1000-2000 r--p 00000000 fe:01 7    /bin/data\n"
		      "2000-3000 r-xp 00001000 103:a1 7    /opt/my app/lib.so (deleted)\n"
		      "5000-6000 rwxp 00000000 00:00 0 \n"
		      "garbage\n"
		      "7000-8000 r-xp 00000000 00:00 0    [vdso]\n";
	cleanup(mapping_list_clear) struct mapping_list list = { 0 };
	FILE *maps = fmemopen(text, strlen(text), "r");

	mapping_list_read(&list, maps);
	fclose(maps);

	const struct mapping *library = mapping_list_find(&list, 0x2fff);

	assert_int_equal(list.all.count, 3);
	assert_string_equal(library->path, "/opt/my app/lib.so");
	assert_true(library->deleted);
	assert_int_equal(library->offset, 0x1000);
	assert_int_equal(library->device, makedev(0x103, 0xa1));
	assert_int_equal(library->inode, 7);
	assert_string_equal(mapping_list_find(&list, 0x5000)->path, "");
	assert_string_equal(mapping_list_find(&list, 0x7000)->path, "[vdso]");
	assert_null(mapping_list_find(&list, 0x3000));
}

static void agrees_with_a_table_of_pages(unused_state)
{
	cleanup(mapping_list_clear) struct mapping_list list = { 0 };
	struct {
		uint64_t inode, offset;
	} pages[PAGES] = { 0 };
	unsigned int seed = 1;

	for (int round = 0; round < 2000; round++) {
		struct mapping added = { .start = rand_r(&seed) % PAGES, .path = "/file" };
		bool changed = false;

		added.end = added.start + 1 + rand_r(&seed) % 8;
		added.end = MIN(added.end, PAGES);
		added.offset = added.start + rand_r(&seed) % 2;
		added.inode = 1 + rand_r(&seed) % 2;
		for (uint64_t page = added.start; page < added.end; page++) {
			uint64_t offset = added.offset + page - added.start;

			changed |= pages[page].inode && (pages[page].inode != added.inode ||
							 pages[page].offset != offset);
			pages[page].inode = added.inode;
			pages[page].offset = offset;
		}
		assert_int_equal(mapping_list_add(&list, &added), changed);
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *found = mapping_list_find(&list, page);

			assert_int_equal(found ? found->inode : 0, pages[page].inode);
			assert_int_equal(found ? found->offset + page - found->start : 0,
					 pages[page].offset);
		}
	}
}

static void endless_mappings_are_bounded(unused_state)
{
	cleanup(mapping_list_clear) struct mapping_list list = { 0 };

	for (uint64_t i = 0; i < 2 * MAPPING_LIST_MAX; i++)
		mapping_list_add(&list,
				 &(struct mapping){ .start = 2 * i, .end = 2 * i + 1, .path = "" });
	assert_int_equal(list.all.count, MAPPING_LIST_MAX);
}

static void only_anonymous_code_inside_a_library_is_a_copy_of_it(unused_state)
{
	char text[] = "1000-2000 rwxp 00000000 00:00 0 \n"
		      "2000-3000 r--p 00000000 fe:01 7    /lib/moved.so\n"
		      "3000-4000 r-xp 00000000 00:00 0 \n"
		      "4000-5000 r-xp 00000000 00:0f 9    /anon_hugepage (deleted)\n"
		      "5000-6000 r--p 00003000 fe:01 7    /lib/moved.so\n"
		      "6000-7000 rwxp 00000000 00:00 0 \n"
		      "7000-8000 r--p 00000000 fe:01 8    /lib/shifted.so\n"
		      "8000-a000 r-xp 00000000 00:00 0 \n"
		      "a000-b000 r--p 00002000 fe:01 8    /lib/shifted.so\n"
		      "c000-f000 r-xp 00000000 00:00 0 \n"
		      "f000-10000 ---p 00003000 fe:01 6   /lib/code-first.so\n"
		      "20000-21000 rwxp 00000000 00:00 0 \n"
		      "21000-22000 r--p 00001000 fe:01 5  /data/index\n";
	cleanup(mapping_list_clear) struct mapping_list list = { 0 };
	FILE *maps = fmemopen(text, strlen(text), "r");

	mapping_list_read(&list, maps);
	fclose(maps);

	const struct mapping *copy = mapping_list_find(&list, 0x4fff);

	assert_string_equal(copy->path, "/lib/moved.so");
	assert_true(copy->is_copy);
	assert_int_equal(copy->start, 0x3000);
	assert_int_equal(copy->offset, 0x1000);
	assert_string_equal(mapping_list_find(&list, 0x1000)->path, "");
	assert_string_equal(mapping_list_find(&list, 0x6000)->path, "");
	assert_string_equal(mapping_list_find(&list, 0x8000)->path, "");
	assert_string_equal(mapping_list_find(&list, 0xc000)->path, "/lib/code-first.so");
	assert_int_equal(mapping_list_find(&list, 0xc000)->offset, 0);
	assert_string_equal(mapping_list_find(&list, 0x20000)->path, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_the_executable_lines_of_maps),
		cmocka_unit_test(only_anonymous_code_inside_a_library_is_a_copy_of_it),
		cmocka_unit_test(agrees_with_a_table_of_pages),
		cmocka_unit_test(endless_mappings_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
