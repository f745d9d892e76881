/* Follows Drepper's "ELF Handling For Thread-Local Storage", and Oliva's TLS descriptors. */
#include "native/thread_variable.h"

#include "base/page.h"
#include "base/text.h"
#include "target/elf_head.h"

#define MAX_DYNAMIC_ENTRIES 256
#define MAX_CHAIN 256
#define MAX_RELOCATIONS (256 * KIB)
#define RELOCATIONS_PER_READ 256
#define MAX_MODULES 65536
/* A descriptor's argument is an offset in the static block, or else an address. */
#define MAX_STATIC_BLOCK (64 * MIB)

struct file {
	struct memory *memory;
	uint64_t bias;
	Elf64_Dyn dynamic[MAX_DYNAMIC_ENTRIES];
	size_t dynamic_count;
};

static uint64_t number_at(struct memory *memory, uint64_t address, size_t size)
{
	uint64_t value;

	return memory_read_unsigned(memory, address, size, &value) ? value : 0;
}

static bool find_segment(const struct elf_head *head, uint32_t type, Elf64_Phdr *out)
{
	for (size_t i = 0; i < elf_head_segment_count(head); i++) {
		*out = elf_head_segment(head, i);
		if (out->p_type == type)
			return true;
	}
	return false;
}

/* The address of the first page of the file behind @mapping; 0 if that is not found. */
static uint64_t read_head(struct memory *memory, const struct mapping *mapping,
			  struct elf_head *head)
{
	/* A linker may put code one page, of any CPU's, further into memory than it is in the file.
	 */
	static const uint64_t shifts[] = { 0, 4 * KIB, 16 * KIB, 64 * KIB };

	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++) {
		uint64_t address = mapping->start - mapping->offset - shifts[i];

		head->length = memory_read_some(memory, address, head->bytes, sizeof(head->bytes));
		if (elf_head_segment_count(head) &&
		    elf_head_is_code(head, mapping->start - address, page_size()))
			return address;
	}
	return 0;
}

static uint64_t dynamic_value(const struct file *file, int64_t tag)
{
	for (size_t i = 0; i < file->dynamic_count && file->dynamic[i].d_tag != DT_NULL; i++) {
		if (file->dynamic[i].d_tag == tag)
			return file->dynamic[i].d_un.d_val;
	}
	return 0;
}

/* glibc relocates these addresses, and musl does not. */
static uint64_t dynamic_address(const struct file *file, int64_t tag)
{
	uint64_t address = dynamic_value(file, tag);

	return address && address < file->bias ? address + file->bias : address;
}

static bool is_variable(const struct file *file, uint64_t index, const char *name,
			struct thread_variable *out)
{
	Elf64_Sym symbol;
	char found[64];

	if (!memory_read(file->memory, dynamic_address(file, DT_SYMTAB) + index * sizeof(symbol),
			 &symbol, sizeof(symbol)) ||
	    ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx == SHN_UNDEF ||
	    !memory_read_string(file->memory, dynamic_address(file, DT_STRTAB) + symbol.st_name,
				found, sizeof(found)) ||
	    strcmp(found, name) != 0)
		return false;
	out->index = index;
	out->offset = symbol.st_value;
	return true;
}

static bool search_gnu_table(const struct file *file, uint64_t table, const char *name,
			     struct thread_variable *out)
{
	struct {
		uint32_t bucket_count, first_symbol, filter_words, shift;
	} header;
	uint32_t hash = 5381;

	if (!memory_read(file->memory, table, &header, sizeof(header)) || !header.bucket_count)
		return false;
	for (const char *letter = name; *letter; letter++)
		hash = 33 * hash + (uint8_t)*letter;
	uint64_t buckets = table + sizeof(header) + header.filter_words * sizeof(uint64_t);
	uint64_t hashes =
		buckets + sizeof(hash) * ((uint64_t)header.bucket_count - header.first_symbol);
	uint64_t index = number_at(
		file->memory, buckets + sizeof(hash) * (hash % header.bucket_count), sizeof(hash));

	for (int i = 0; index && i < MAX_CHAIN; i++, index++) {
		uint64_t other =
			number_at(file->memory, hashes + sizeof(hash) * index, sizeof(hash));

		if ((other | 1) == (hash | 1) && is_variable(file, index, name, out))
			return true;
		if (other & 1)
			break;
	}
	return false;
}

static bool search_old_table(const struct file *file, uint64_t table, const char *name,
			     struct thread_variable *out)
{
	const size_t word = sizeof(uint32_t);
	uint64_t bucket_count = number_at(file->memory, table, word), buckets = table + 2 * word;
	uint32_t hash = 0;

	if (!bucket_count)
		return false;
	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (uint8_t)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	uint64_t index = number_at(file->memory, buckets + word * (hash % bucket_count), word);

	for (int i = 0; index && i < MAX_CHAIN; i++) {
		if (is_variable(file, index, name, out))
			return true;
		index = number_at(file->memory, buckets + word * (bucket_count + index), word);
	}
	return false;
}

bool thread_variable_find(struct memory *memory, const struct mapping *mapping, const char *name,
			  struct thread_variable *out)
{
	struct elf_head head;
	uint64_t address = read_head(memory, mapping, &head);
	Elf64_Phdr dynamic, interpreter;

	if (!address || !find_segment(&head, PT_TLS, &out->block) ||
	    !find_segment(&head, PT_DYNAMIC, &dynamic))
		return false;
	struct file file = { .memory = memory, .bias = address - elf_head_address(&head) };

	file.dynamic_count = memory_read_some(memory, file.bias + dynamic.p_vaddr, file.dynamic,
					      MIN(dynamic.p_memsz, sizeof(file.dynamic))) /
			     sizeof(*file.dynamic);
	uint64_t relative = dynamic_value(&file, DT_RELACOUNT) * sizeof(Elf64_Rela);

	out->bias = file.bias;
	out->is_in_program =
		head.header.e_type == ET_EXEC || dynamic_value(&file, DT_FLAGS_1) & DF_1_PIE ||
		(find_segment(&head, PT_INTERP, &interpreter) && !dynamic_value(&file, DT_SONAME));
	out->relocations[0].address = dynamic_address(&file, DT_RELA) + relative;
	out->relocations[0].size = dynamic_value(&file, DT_RELASZ) - relative;
	out->relocations[1].address = dynamic_address(&file, DT_JMPREL);
	out->relocations[1].size = dynamic_value(&file, DT_PLTRELSZ);
	if (dynamic_value(&file, DT_GNU_HASH))
		return search_gnu_table(&file, dynamic_address(&file, DT_GNU_HASH), name, out);
	return search_old_table(&file, dynamic_address(&file, DT_HASH), name, out);
}

/* The program's own block is next to the thread pointer, and is aligned as its image is. */
static uint64_t program_offset(const struct thread_variable *variable, const struct tls_layout *tls)
{
	const Elf64_Phdr *block = &variable->block;
	uint64_t mask = MAX(block->p_align, 1) - 1, gap = tls->control_block_size;

	if (gap)
		return gap + ((block->p_vaddr - gap) & mask) + variable->offset;
	return variable->offset - block->p_memsz - (-(block->p_memsz + block->p_vaddr) & mask);
}

static bool uses_musl(const struct process *process)
{
	size_t count;
	const struct mapping *mappings = process_mappings(process, &count);

	for (size_t i = 0; i < count; i++) {
		if (strstr(mappings[i].path, "musl") &&
		    (text_starts_with(basename(mappings[i].path), "ld-musl") ||
		     text_starts_with(basename(mappings[i].path), "libc.")))
			return true;
	}
	return false;
}

/* glibc's entries have two words, and its length lies before the first. */
static bool locate_in_module(const struct process *process, uint64_t module, uint64_t offset,
			     struct thread_context_offsets *out)
{
	const struct tls_layout *tls = &process_arch(process)->tls;
	bool is_musl = uses_musl(process);
	int32_t entry_size = is_musl ? 8 : 16;

	if (!module || module > MAX_MODULES)
		return false;
	out->offset = (int64_t)offset;
	out->module = module;
	out->vector = is_musl ? tls->musl_vector : tls->glibc_vector;
	out->vector_length = is_musl ? 0 : -entry_size;
	out->vector_entry = (int32_t)module * entry_size;
	return true;
}

static bool locate_in_static_block(uint64_t offset, struct thread_context_offsets *out)
{
	out->offset = (int64_t)offset;
	return offset && offset + MAX_STATIC_BLOCK <= 2 * MAX_STATIC_BLOCK;
}

/* A file that binds its symbols itself names none in its relocations. */
static bool locate_by(const struct thread_variable *variable, const struct process *process,
		      const Elf64_Rela *relocation, struct thread_context_offsets *out)
{
	const struct tls_layout *tls = &process_arch(process)->tls;
	struct memory *memory = process_memory(process);
	uint64_t type = ELF64_R_TYPE(relocation->r_info), symbol = ELF64_R_SYM(relocation->r_info);
	uint64_t within = symbol ? 0 : variable->offset, words[2];

	if ((type != tls->descriptor && type != tls->module && type != tls->offset) ||
	    (symbol && symbol != variable->index) ||
	    memory_read_some(memory, variable->bias + relocation->r_offset, words, sizeof(words)) <
		    (type == tls->offset ? sizeof(*words) : sizeof(words)))
		return false;
	if (type == tls->module)
		return locate_in_module(process, words[0], symbol ? words[1] : within, out);
	if ((uint64_t)relocation->r_addend != within)
		return false;
	if (type == tls->offset)
		return locate_in_static_block(words[0], out);
	/* A descriptor that is bound lazily points to its relocation until it is first used. */
	if (words[1] - variable->relocations[1].address < variable->relocations[1].size)
		return false;
	return locate_in_static_block(words[1], out) ||
	       (memory_read(memory, words[1], words, sizeof(words)) &&
		locate_in_module(process, words[0], words[1], out));
}

bool thread_variable_locate(const struct thread_variable *variable, const struct process *process,
			    struct thread_context_offsets *out)
{
	Elf64_Rela some[RELOCATIONS_PER_READ];

	if (variable->is_in_program)
		return locate_in_static_block(program_offset(variable, &process_arch(process)->tls),
					      out);
	for (size_t table = 0; table < ARRAY_SIZE(variable->relocations); table++) {
		size_t size =
			MIN(variable->relocations[table].size, MAX_RELOCATIONS * sizeof(*some));

		for (size_t at = 0; at < size; at += sizeof(some)) {
			size_t got = memory_read_some(process_memory(process),
						      variable->relocations[table].address + at,
						      some, MIN(size - at, sizeof(some)));

			for (size_t i = 0; i < got / sizeof(*some); i++) {
				if (locate_by(variable, process, &some[i], out))
					return true;
			}
		}
	}
	return false;
}
