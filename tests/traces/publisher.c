/*
 * Publishes a process context and thread contexts, as OTEP 4719 and OTEP 4947 lay them out.
 * Arguments: the schema's version, and a library to load unless attach() is linked in.
 *
 * Each function's name is the last digit of its trace id and of its route. It ends with its stdin.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct __attribute__((packed)) record {
	uint8_t trace[16], span[8], valid, flags;
	uint16_t size;
	uint8_t attributes[128];
};

struct header {
	char signature[8];
	uint32_t version, size;
	volatile uint64_t published;
	const void *payload;
};

struct message {
	uint8_t bytes[256];
	size_t size;
};

extern void attach(void *record) __attribute__((weak));
static void (*attach_record)(void *record);

enum {
	USER_KEY,
	ROUTE_KEY,
	METHOD_KEY
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_BOOTTIME, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* A field of protobuf, shorter than 128 bytes. */
static void put(struct message *to, int field, const void *bytes, size_t size)
{
	to->bytes[to->size++] = field << 3 | 2;
	to->bytes[to->size++] = size;
	memcpy(to->bytes + to->size, bytes, size);
	to->size += size;
}

static void put_text(struct message *to, int field, const char *text)
{
	struct message value = { 0 };

	put(&value, 1, text, strlen(text));
	put(to, field, value.bytes, value.size);
}

static void publish(struct header *header, const char *schema)
{
	static struct message payload;
	struct message version = { 0 }, map = { 0 }, keys = { 0 }, value = { 0 };

	put(&version, 1, "threadlocal.schema_version", 26);
	put_text(&version, 2, schema);
	put_text(&keys, 1, "user.id");
	put_text(&keys, 1, "http.route");
	put_text(&keys, 1, "http.request.method");
	put(&value, 5, keys.bytes, keys.size);
	put(&map, 1, "threadlocal.attribute_key_map", 29);
	put(&map, 2, value.bytes, value.size);
	put(&payload, 2, version.bytes, version.size);
	put(&payload, 2, map.bytes, map.size);
	*header = (struct header){ "OTEL_CTX", 2, payload.size, 0, payload.bytes };
	__sync_synchronize();
	header->published = now();
}

static void add(struct record *record, int key, const char *text)
{
	uint8_t *end = record->attributes + record->size;

	end[0] = key;
	end[1] = strlen(text);
	memcpy(end + 2, text, end[1]);
	record->size += 2 + end[1];
}

static void begin(struct record *record, int digit, int valid)
{
	static _Atomic uint32_t count;
	uint32_t number = ++count;
	char route[16];

	attach_record(NULL);
	*record = (struct record){ .trace[15] = digit, .span = { 0xab, [7] = digit }, .flags = 1 };
	memcpy(record->trace, &number, sizeof(number));
	snprintf(route, sizeof(route), "/orders/%d", digit);
	add(record, ROUTE_KEY, "/replaced");
	add(record, USER_KEY, "hunter2");
	add(record, METHOD_KEY, "PUT");
	add(record, ROUTE_KEY, route);
	record->valid = valid;
	attach_record(record);
}

#define WORK(name)                                                \
	static __attribute__((noipa)) void name(void)             \
	{                                                         \
		for (volatile int turn = 0; turn < 50000; turn++) \
			continue;                                 \
	}

WORK(in_1)
WORK(in_2)
WORK(in_invalid)
WORK(in_none)

static __attribute__((noipa, noreturn)) void in_3(void)
{
	for (;;)
		pause();
}

static void *serve(void *unused)
{
	for (struct record record;;) {
		begin(&record, 1, 1);
		in_1();
		begin(&record, 2, 1);
		in_2();
		begin(&record, 4, 2);
		in_invalid();
		attach_record(NULL);
		in_none();
	}
	return unused;
}

static void *stall(void *unused)
{
	struct record record;

	begin(&record, 3, 1);
	in_3();
	return unused;
}

/* Never touches the variable, so it may have no block for it. */
static void *stay_out(void *unused)
{
	for (;; usleep(1000))
		in_none();
	return unused;
}

int main(int count, char **words)
{
	int fd = memfd_create("OTEL_CTX", 0);
	pthread_t thread;

	pthread_create(&thread, NULL, stay_out, NULL);
	attach_record = count > 2 ? dlsym(dlopen(words[2], RTLD_NOW), "attach") : attach;
	if (!attach_record || ftruncate(fd, 4096) < 0)
		return 1;
	struct header *header = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	publish(header, words[1]);
	pthread_create(&thread, NULL, serve, NULL);
	pthread_create(&thread, NULL, stall, NULL);
	puts("ready");
	fflush(stdout);
	return getchar() != EOF;
}
