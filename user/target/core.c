#include "target/core.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/log.h"
#include "target/core_libraries.h"
#include "target/elf_head.h"
#include "target/memory_cache.h"

#define MAX_SEGMENTS (1 << 20)
#define MAX_NOTE_SEGMENTS 4
#define CACHE_BLOCK (4 * KIB)
#define CACHED_BLOCKS 4096

static const char *compressor_of(const unsigned char *start)
{
	static const struct {
		const char *magic, *name;
	} formats[] = { { "\x28\xb5\x2f\xfd", "zstd" },
			{ "\x1f\x8b", "gzip" },
			{ "\xfd\x37zXZ", "xz" },
			{ "\x04\x22\x4d\x18", "lz4" } };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (memcmp(start, formats[i].magic, strlen(formats[i].magic)) == 0)
			return formats[i].name;
	}
	return NULL;
}

static const char *machine_name(const Elf64_Ehdr *header)
{
	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return "a big-endian CPU";
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return "a 32-bit process";
	return "another architecture";
}

static int read_header(int fd, const char *path, Elf64_Ehdr *header, struct error *err)
{
	ssize_t length = pread(fd, header, sizeof(*header), 0);
	const char *compressor = compressor_of(header->e_ident);

	if (compressor)
		return error_set(err, -ENOEXEC, "%s is compressed: unpack it with `%s -d`", path,
				 compressor);
	if (length != sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return error_set(err, -ENOEXEC,
				 "%s is not a core file: give one from the kernel, gcore or "
				 "`coredumpctl dump`",
				 path);
	if (header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_type != ET_CORE)
		return error_set(err, -ENOEXEC,
				 "%s is a program or a library, not a core file: give one from the "
				 "kernel, gcore or `coredumpctl dump`",
				 path);
	if (header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    !arch_by_elf_machine(header->e_machine))
		return error_set(err, -ENOEXEC, "%s is a core of %s, which jprof cannot read", path,
				 machine_name(header));
	return 0;
}

/* A count that does not fit in the header is in the first section's. */
static size_t count_segments(const struct core *core, const Elf64_Ehdr *header)
{
	Elf64_Shdr first;

	if (header->e_phnum != PN_XNUM ||
	    pread(core->fd, &first, sizeof(first), (off_t)header->e_shoff) != sizeof(first))
		return header->e_phnum;
	return MIN(first.sh_info, MAX_SEGMENTS);
}

static bool is_sane(const Elf64_Phdr *segment)
{
	const uint64_t limit = INT64_MAX / 2;

	return segment->p_offset < limit && segment->p_filesz < limit;
}

/* Returns whether the notes are whole. */
static bool read_segments(struct core *core, const Elf64_Ehdr *header)
{
	size_t count = count_segments(core, header), note_segments = 0;
	cleanup(freep) Elf64_Phdr *segments = xcalloc(count, sizeof(*segments));
	ssize_t length =
		pread(core->fd, segments, count * sizeof(*segments), (off_t)header->e_phoff);
	bool whole = length == (ssize_t)(count * sizeof(*segments));

	core->whole_size = header->e_phoff + count * sizeof(*segments);
	for (size_t i = 0; i < MAX(length, 0) / sizeof(*segments); i++) {
		const Elf64_Phdr *segment = &segments[i];

		if (!is_sane(segment))
			continue;
		if (segment->p_filesz)
			core->whole_size =
				MAX(core->whole_size, segment->p_offset + segment->p_filesz);
		if (segment->p_type == PT_LOAD && segment->p_memsz &&
		    (segment->p_vaddr | segment->p_memsz) < INT64_MAX / 2)
			vec_push(&core->memory.segments, *segment);
		if (segment->p_type == PT_NOTE && note_segments++ < MAX_NOTE_SEGMENTS)
			whole &= core_notes_read(&core->notes, core->fd, segment->p_offset,
						 segment->p_filesz);
	}
	core_memory_sort(&core->memory);
	return whole;
}

static int report_damage(const struct core *core, const char *path, bool notes_are_whole,
			 struct error *err)
{
	bool truncated = core->size < core->whole_size;

	if (!core->notes.threads.count && truncated)
		return error_set(err, -ENODATA,
				 "%s is truncated at %" PRIu64 " of %" PRIu64
				 " bytes, before its list of threads (gcore writes that last): "
				 "copy or dump it again",
				 path, core->size, core->whole_size);
	if (!core->notes.threads.count)
		return error_set(err, -ENODATA,
				 "%s is corrupt: it lists no thread; copy or dump it again", path);
	if (truncated)
		log_warning("%s is truncated: the last %" PRIu64 " of its %" PRIu64
			    " bytes are missing, and the memory in them; check `ulimit -c` and the "
			    "free space where it was written",
			    path, core->whole_size - core->size, core->whole_size);
	if (!notes_are_whole)
		log_warning("the notes of %s are damaged: threads and libraries may be missing",
			    path);
	return 0;
}

static int open_file(struct core *core, const char *path, struct error *err)
{
	struct stat status;

	core->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (core->fd < 0 || fstat(core->fd, &status) < 0)
		return error_set(err, -errno, "cannot open %s: %m", path);
	if (!S_ISREG(status.st_mode))
		return error_set(err, -EINVAL,
				 "%s is not a regular file: save the core to one first", path);
	core->size = status.st_size;
	core->written = status.st_mtime;
	return 0;
}

int core_open(const char *path, const char *sysroot, struct core **out, struct error *err)
{
	cleanup(core_freep) struct core *core = xnew(struct core);
	Elf64_Ehdr header = { 0 };
	int rc = open_file(core, path, err);

	if (rc == 0)
		rc = read_header(core->fd, path, &header, err);
	if (rc < 0)
		return rc;
	core->notes.arch = arch_by_elf_machine(header.e_machine);
	core->root = root_of_folder(sysroot);
	if (!core->root)
		return error_set(err, -errno, "cannot use %s as the sysroot: %m; give a folder",
				 sysroot);
	core_memory_init(&core->memory, core->fd, core->root);
	rc = report_damage(core, path, read_segments(core, &header), err);
	if (rc < 0)
		return rc;
	core->arch = arch_with_signature_mask(core->notes.arch, core->notes.signature_mask);
	core->process = process_new(
		&core->arch, core->notes.pid, core->notes.name,
		memory_cache_new(&core->memory.memory, CACHE_BLOCK, CACHED_BLOCKS), sysroot);
	core_add_libraries(core);
	*out = take(core);
	return 0;
}

void core_free(struct core *core)
{
	if (!core)
		return;
	process_free(core->process);
	if (core->root)
		memory_free(&core->memory.memory);
	root_release(core->root);
	core_notes_clear(&core->notes);
	closep(&core->fd);
	free(core);
}

int core_fatal_signal(const struct core *core)
{
	static const int fatal[] = { SIGABRT, SIGBUS, SIGFPE,  SIGILL, SIGQUIT,
				     SIGSEGV, SIGSYS, SIGXCPU, SIGXFSZ };

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (core->notes.signal == fatal[i])
			return fatal[i];
	}
	return 0;
}
