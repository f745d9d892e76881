#include "unit.h"

#include <string.h>

#include "hotspot/threads.h"

#define LENGTH_OFFSET 16
#define LIST 0x1000

struct growing_list {
	struct memory memory;
	uint32_t length;
	size_t largest_read;
};

/* Every pointer is LIST, and the list is longer each time that its length is read. */
static size_t read_growing(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct growing_list *list = container_of(memory, struct growing_list, memory);
	uint64_t value = address == LIST + LENGTH_OFFSET ? list->length *= 2 : LIST;

	list->largest_read = MAX(list->largest_read, size);
	memcpy(out, &value, MIN(size, sizeof(value)));
	return size;
}

static void a_list_that_grows_as_it_is_read_stays_in_its_buffer(unused_state)
{
	struct growing_list list = { .memory.read = read_growing, .length = 3 };
	const struct jvm jvm = { .memory = &list.memory,
				 .layout = { .thread_list = 8,
					     .thread_list_length = LENGTH_OFFSET,
					     .thread_list_threads = 24 } };
	uint64_t threads[8];

	assert_int_equal(threads_list(&jvm, threads, ARRAY_SIZE(threads)), 6);
	assert_int_equal(threads_list(&jvm, threads, ARRAY_SIZE(threads)), 8);
	assert_int_equal(list.largest_read, sizeof(threads));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_that_grows_as_it_is_read_stays_in_its_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
