#include "target/jvm_list.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "base/small_file.h"
#include "base/text.h"

#define MAX_COMMAND_LINE MIB
/* The banner is in .rodata, which comes before any debug information. */
#define MAX_BANNER_OFFSET (128 * MIB)

static void copy_clean(char *out, size_t size, const char *text, size_t length)
{
	length = MIN(length, size - 1);
	memcpy(out, text, length);
	out[text_clean(out, length)] = '\0';
}

static const char *after_last_slash(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool takes_next_word(const char *option)
{
	static const char *const options[] = {
		"-cp",
		"-classpath",
		"--class-path",
		"-p",
		"--module-path",
		"--upgrade-module-path",
		"--add-modules",
		"--limit-modules",
		"--add-exports",
		"--add-opens",
		"--add-reads",
		"--patch-module",
		"--enable-native-access",
		"--source",
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (strcmp(option, options[i]) == 0)
			return true;
	}
	return false;
}

/* By convention: "Main" or "com.shop.Main", but not "serve" or "shop.yml". */
static bool looks_like_class(const char *word)
{
	const char *dot = strrchr(word, '.');

	return !strpbrk(word, "/:=@ -") && isupper((unsigned char)*(dot ? dot + 1 : word));
}

/* The jar, class or module among the launcher's arguments, or NULL. */
static const char *find_main(const char *word, const char *end)
{
	const char *previous = "";
	bool after_argument_file = false;

	for (; word < end; previous = word, word += strlen(word) + 1) {
		if (takes_next_word(previous))
			continue;
		if (text_starts_with(word, "--module="))
			return strchr(word, '=') + 1;
		if (*word == '@')
			after_argument_file = true;
		if (*word == '@' || *word == '-')
			continue;
		bool announced = strcmp(previous, "-jar") == 0 || strcmp(previous, "-m") == 0 ||
				 strcmp(previous, "--module") == 0;

		/* If the file named the class, this is the program's own argument. */
		return announced || !after_argument_file || looks_like_class(word) ? word : NULL;
	}
	return NULL;
}

void jvm_parse_main_name(const char *words, size_t length, char out[JVM_MAIN_SIZE])
{
	const char *program = after_last_slash(words);
	const char *found = NULL;

	if (strcmp(program, "java") == 0)
		found = find_main(words + strlen(words) + 1, words + length);
	const char *name = found && *after_last_slash(found) ? after_last_slash(found) : program;

	copy_clean(out, JVM_MAIN_SIZE, name, strlen(name));
}

static ssize_t read_proc_file(pid_t pid, const char *name, char *buffer, size_t size)
{
	cleanup(freep) char *path = xasprintf("/proc/%d/%s", pid, name);

	return small_file_read(path, buffer, size);
}

bool jvm_main_name(pid_t pid, char out[JVM_MAIN_SIZE])
{
	cleanup(freep) char *words = xmalloc(MAX_COMMAND_LINE);
	ssize_t length = read_proc_file(pid, "cmdline", words, MAX_COMMAND_LINE);

	jvm_parse_main_name(words, MAX(length, 0), out);
	return length > 0;
}

/* Gives the line of /proc/PID/maps for libjvm.so, -ENOENT if it has none, or -errno. */
static int find_libjvm(pid_t pid, char *line, int size)
{
	cleanup(freep) char *path = xasprintf("/proc/%d/maps", pid);
	FILE *maps = fopen(path, "re");
	bool found = false;

	if (!maps)
		return -errno;
	while (!found && fgets(line, size, maps)) {
		line[strcspn(line, "\n")] = '\0';
		found = text_ends_with(line, "/libjvm.so") ||
			text_ends_with(line, "/libjvm.so (deleted)");
	}
	fclose(maps);
	return found ? 0 : -ENOENT;
}

bool jvm_describe(pid_t pid, struct jvm_entry *out)
{
	cleanup(freep) char *folder = xasprintf("/proc/%d/task", pid);
	char text[PATH_MAX + 128];
	struct stat status;
	int mapped = find_libjvm(pid, text, sizeof(text));
	ssize_t length = read_proc_file(pid, "comm", text, sizeof(text));

	*out = (struct jvm_entry){ .pid = pid };
	if (length <= 0 || stat(folder, &status) < 0)
		return false;
	out->uid = status.st_uid;
	copy_clean(out->name, sizeof(out->name), text, length - 1);
	if (mapped < 0 && (mapped != -EACCES || strcmp(out->name, "java") != 0))
		return false;
	return jvm_main_name(pid, out->main);
}

jvm_list jvm_list_find(void)
{
	jvm_list jvms = { 0 };
	DIR *proc = opendir("/proc");

	if (!proc)
		return jvms;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		struct jvm_entry jvm;
		uint64_t pid;

		if (parse_unsigned(entry->d_name, 1, INT_MAX, &pid) && jvm_describe(pid, &jvm))
			vec_push(&jvms, jvm);
	}
	closedir(proc);
	return jvms;
}

/* The target chose the path, so look before opening: it could be a pipe or a device. */
static int open_regular(const char *path)
{
	cleanup(closep) int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
		return -1;
	cleanup(freep) char *link = xasprintf("/proc/self/fd/%d", handle);

	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int open_libjvm(pid_t pid)
{
	char line[PATH_MAX + 128];

	if (find_libjvm(pid, line, sizeof(line)) < 0)
		return -1;
	/* The first works even after an upgrade has replaced the file, but only for root. */
	cleanup(freep) char *mapped =
		xasprintf("/proc/%d/map_files/%.*s", pid, (int)strcspn(line, " "), line);
	cleanup(freep) char *named = xasprintf("/proc/%d/root%s", pid, strchr(line, '/'));
	int fd = open_regular(mapped);

	return fd >= 0 ? fd : open_regular(named);
}

/* The banner of `java -Xinternalversion` reads "... JRE (21.0.10+7), built on ...". */
bool jvm_version(pid_t pid, char out[JVM_VERSION_SIZE])
{
	static const char marker[] = "), built on ";
	const size_t chunk_size = 256 * KIB, overlap = 256;
	cleanup(closep) int fd = open_libjvm(pid);
	cleanup(freep) char *chunk = xmalloc(chunk_size);

	for (size_t offset = 0; fd >= 0 && offset < MAX_BANNER_OFFSET;
	     offset += chunk_size - overlap) {
		ssize_t length = pread(fd, chunk, chunk_size, offset);

		if (length <= 0)
			break;
		const char *end = memmem(chunk, length, marker, strlen(marker));
		const char *start = end ? memrchr(chunk, '(', end - chunk) : NULL;

		if (start) {
			copy_clean(out, JVM_VERSION_SIZE, start + 1, end - start - 1);
			return true;
		}
	}
	return false;
}
