#include "target/core_notes.h"

#include <elf.h>
#include <sys/procfs.h>

#include "base/reader.h"
#include "base/text.h"
#include "target/elf_head.h"

#define MAX_THREADS 65536
#define MAX_NOTES (8 * MAX_THREADS)
#define MAX_NOTE_SIZE (32 * MIB)
#define MAX_PAGE_SIZE (256 * KIB)
#define NOTE_ALIGNMENT 4UL
#define DELETED_SUFFIX " (deleted)"

static bool read_thread_pointer(struct core_notes *notes, struct reader *note)
{
	struct reader field =
		reader_at(note->bytes, note->length, notes->arch->thread_pointer_in_core.offset);

	if (!notes->threads.count)
		return false;
	notes->threads.items[notes->threads.count - 1].thread_pointer = reader_unsigned(&field, 8);
	return !field.failed;
}

static bool read_signature_mask(struct core_notes *notes, struct reader *note)
{
	struct reader field =
		reader_at(note->bytes, note->length, notes->arch->signature_mask_in_core.offset);

	notes->signature_mask = reader_unsigned(&field, 8);
	return !field.failed;
}

/* What precedes the registers in a status is the same on every 64-bit CPU. */
static bool add_thread(struct core_notes *notes, struct reader *note)
{
	const struct arch *arch = notes->arch;
	struct core_thread thread = { .registers.known = FIRST_REGISTERS(arch->register_count) };
	struct elf_prstatus status;

	if (note->length < offsetof(struct elf_prstatus, pr_reg) ||
	    notes->threads.count >= MAX_THREADS)
		return false;
	memcpy(&status, note->bytes, offsetof(struct elf_prstatus, pr_reg));
	thread.tid = status.pr_pid;
	for (size_t reg = 0; reg < arch->register_count; reg++) {
		struct reader field =
			reader_at(note->bytes, note->length, arch->registers[reg].in_core);

		thread.registers.value[reg] = reader_unsigned(&field, 8);
		if (field.failed)
			return false;
	}
	if (!notes->threads.count)
		notes->signal = status.pr_cursig;
	vec_push(&notes->threads, thread);
	return arch->thread_pointer_in_core.note != NT_PRSTATUS || read_thread_pointer(notes, note);
}

static bool read_process(struct core_notes *notes, struct reader *note)
{
	struct elf_prpsinfo info;
	const void *bytes = reader_bytes(note, sizeof(info));

	if (!bytes)
		return false;
	memcpy(&info, bytes, sizeof(info));
	notes->pid = info.pr_pid;
	memcpy(notes->name, info.pr_fname, sizeof(info.pr_fname));
	return true;
}

static bool read_auxiliary_vector(struct core_notes *notes, struct reader *note)
{
	while (reader_left(note)) {
		uint64_t type = reader_unsigned(note, 8), value = reader_unsigned(note, 8);

		if (type == AT_SYSINFO_EHDR)
			notes->vdso = value;
		if (type == AT_PAGESZ && value >= ELF_HEAD_SIZE && value <= MAX_PAGE_SIZE)
			notes->page_size = value;
	}
	return !note->failed;
}

/* A count, the unit of the offsets, three numbers for each range, and then each one's path. */
static bool read_files(struct core_notes *notes, struct reader *note)
{
	const size_t entry_size = 3 * sizeof(uint64_t);
	uint64_t count = reader_unsigned(note, 8), unit = reader_unsigned(note, 8), last_end = 0;

	if (notes->file_note || note->failed || count > reader_left(note) / entry_size)
		return false;
	char *path = notes->file_note = xmemdup(note->bytes, note->length);
	const char *end = path + note->length;

	for (path += note->offset + count * entry_size; count--;) {
		struct core_file_range range = { .path = path };
		char *terminator = memchr(path, '\0', end - path);

		range.start = reader_unsigned(note, 8);
		range.end = reader_unsigned(note, 8);
		range.offset = reader_unsigned(note, 8) * unit;
		if (!terminator || range.start < last_end || range.end <= range.start ||
		    range.end > INT64_MAX || range.offset > INT64_MAX)
			return false;
		/* The build id will tell whether the file that is at the path now is the same. */
		if (text_ends_with(path, DELETED_SUFFIX))
			path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
		vec_push(&notes->files, range);
		last_end = range.end;
		path = terminator + 1;
	}
	return true;
}

typedef bool note_reader(struct core_notes *notes, struct reader *note);

static note_reader *reader_of(const struct arch *arch, const char *owner, uint32_t type)
{
	if (strcmp(owner, "LINUX") == 0 && type == arch->thread_pointer_in_core.note)
		return read_thread_pointer;
	if (strcmp(owner, "LINUX") == 0 && type && type == arch->signature_mask_in_core.note)
		return read_signature_mask;
	if (strcmp(owner, "CORE") != 0)
		return NULL;
	switch (type) {
	case NT_PRSTATUS:
		return add_thread;
	case NT_PRPSINFO:
		return read_process;
	case NT_AUXV:
		return read_auxiliary_vector;
	case NT_FILE:
		return read_files;
	default:
		return NULL;
	}
}

static bool read_note(struct core_notes *notes, note_reader *parse, int fd, uint64_t offset,
		      size_t size)
{
	if (size > MAX_NOTE_SIZE)
		return false;
	cleanup(freep) uint8_t *bytes = xmalloc(size);
	struct reader note = reader_at(bytes, size, 0);

	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size && parse(notes, &note);
}

/* Vector registers make up most of the notes, so only the wanted ones are read. */
bool core_notes_read(struct core_notes *notes, int fd, uint64_t offset, uint64_t size)
{
	uint64_t end = offset + size;
	bool good = true;

	if (offset > INT64_MAX / 2 || size > INT64_MAX / 2)
		return false;
	for (size_t i = 0; i < MAX_NOTES && offset < end; i++) {
		struct {
			Elf64_Nhdr header;
			char owner[8];
		} note = { 0 };

		if (pread(fd, &note, sizeof(note), (off_t)offset) < (ssize_t)sizeof(note.header) ||
		    !note.header.n_namesz)
			return false;
		note.owner[sizeof(note.owner) - 1] = '\0';
		note_reader *parse = reader_of(notes->arch, note.owner, note.header.n_type);

		offset += sizeof(note.header) +
			  roundup((uint64_t)note.header.n_namesz, NOTE_ALIGNMENT);
		if (offset + note.header.n_descsz > end)
			return false;
		good &= !parse || read_note(notes, parse, fd, offset, note.header.n_descsz);
		offset += roundup((uint64_t)note.header.n_descsz, NOTE_ALIGNMENT);
	}
	return good && offset >= end;
}

void core_notes_clear(struct core_notes *notes)
{
	vec_free(&notes->threads);
	vec_free(&notes->files);
	free(take(notes->file_note));
}
