#include "target/service.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "target/jvm_list.h"
#include "target/status.h"

#define SERVICE_VARIABLE "OTEL_SERVICE_NAME="
#define MAX_WORDS_SIZE MIB

_Static_assert(SERVICE_NAME_SIZE >= JVM_MAIN_SIZE, "a main class must fit");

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
	struct process_stat stat;

	process_read_stat(process_pid(process), &stat);
	if (!process_pid(process) || stat.fields[STAT_FLAGS] & STAT_KERNEL_THREAD)
		snprintf(out, SERVICE_NAME_SIZE, "kernel");
	else if (!name_from_environment(process, &stat.fields[STAT_ENVIRONMENT], out) &&
		 !name_from_arguments(process, &stat.fields[STAT_ARGUMENTS], out))
		snprintf(out, SERVICE_NAME_SIZE, "%s", process_name(process));
}

bool service_is_pending(const struct process *process)
{
	struct process_stat stat;

	process_read_stat(process_pid(process), &stat);
	return stat.fields[STAT_VIRTUAL_SIZE] && !stat.fields[STAT_ENVIRONMENT + 1];
}
