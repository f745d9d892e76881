#include "target/service.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/small_file.h"
#include "base/text.h"
#include "target/jvm_list.h"

#define SERVICE_VARIABLE "OTEL_SERVICE_NAME="
#define MAX_WORDS_SIZE MIB
#define PF_KTHREAD 0x00200000

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_VIRTUAL_SIZE = 23,
	STAT_ARGUMENTS = 48, /* start, then end */
	STAT_ENVIRONMENT = 50,
	STAT_FIELDS = 52,
};

_Static_assert(SERVICE_NAME_SIZE >= JVM_MAIN_SIZE, "a main class must fit");

static void read_stat(pid_t pid, uint64_t fields[STAT_FIELDS])
{
	char path[64], text[2 * KIB];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	small_file_read(path, text, sizeof(text));
	char *rest = strrchr(text, ')');
	strsep(&rest, " ");
	for (int field = STAT_STATE; rest && field < STAT_FIELDS; field++)
		fields[field] = strtoull(strsep(&rest, " "), NULL, 10);
}

/*
 * Through the memory reader rather than /proc/PID/environ, which would answer for a later image or
 * a later owner of the pid. Two terminators follow the *@length bytes.
 */
static char *read_words(const struct process *process, const uint64_t range[2], size_t *length)
{
	size_t size = MIN(range[1] - range[0], MAX_WORDS_SIZE);
	char *words = xmalloc(size + 2);

	*length = size ? memory_read_some(process_memory(process), range[0], words, size) : 0;
	words[*length] = words[*length + 1] = '\0';
	return words;
}

static bool name_from_environment(const struct process *process, const uint64_t range[2], char *out)
{
	size_t length;
	cleanup(freep) char *words = read_words(process, range, &length);

	for (const char *word = words; word < words + length; word += strlen(word) + 1) {
		if (text_starts_with(word, SERVICE_VARIABLE))
			return snprintf(out, SERVICE_NAME_SIZE, "%s",
					word + strlen(SERVICE_VARIABLE));
	}
	return false;
}

/* Any other program may have rewritten its first argument to show secrets, as sshd shows users. */
static bool name_from_arguments(const struct process *process, const uint64_t range[2], char *out)
{
	size_t length;

	if (strcmp(process_name(process), "java") != 0)
		return false;
	cleanup(freep) char *words = read_words(process, range, &length);
	jvm_parse_main_name(words, length, out);
	return *out;
}

void service_name(const struct process *process, char out[SERVICE_NAME_SIZE])
{
	uint64_t stat[STAT_FIELDS] = { 0 };

	read_stat(process_pid(process), stat);
	if (!process_pid(process) || stat[STAT_FLAGS] & PF_KTHREAD)
		snprintf(out, SERVICE_NAME_SIZE, "kernel");
	else if (!name_from_environment(process, &stat[STAT_ENVIRONMENT], out) &&
		 !name_from_arguments(process, &stat[STAT_ARGUMENTS], out))
		snprintf(out, SERVICE_NAME_SIZE, "%s", process_name(process));
}

bool service_is_pending(const struct process *process)
{
	uint64_t stat[STAT_FIELDS] = { 0 };

	read_stat(process_pid(process), stat);
	return stat[STAT_VIRTUAL_SIZE] && !stat[STAT_ENVIRONMENT + 1];
}
