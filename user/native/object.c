#include "native/object.h"

#include "native/debug_file.h"
#include "native/go.h"
#include "native/plt.h"
#include "native/x86_64_code.h"

#define MAX_CODE_SEGMENTS 64

/* Returns the lowest address that the file loads. */
static uint64_t read_segments(struct object *object, Elf *elf)
{
	size_t count;
	const Elf64_Phdr *segments = elf_file_segments(elf, &count);
	uint64_t lowest = UINT64_MAX;

	for (const Elf64_Phdr *segment = segments; count--; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		lowest = MIN(lowest, segment->p_vaddr);
		if ((segment->p_flags & PF_X) && object->code.count < MAX_CODE_SEGMENTS)
			vec_push(&object->code,
				 (struct code_segment){ segment->p_offset, segment->p_filesz,
							segment->p_vaddr });
	}
	return lowest;
}

static void find_entry(struct object *object, Elf *elf)
{
	struct function function;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return;

	const Elf_Data *code = elf_file_loaded(elf, header.e_entry, ENTRY_CODE_SIZE);
	/* Linkers give libraries an entry point too, at whatever function comes first. */
	bool is_program = header.e_type == ET_EXEC || elf_file_segment(elf, PT_INTERP);

	object->entry = header.e_entry;
	object->entry_size = code ? entry_routine_size(code->d_buf, code->d_size) : 0;
	if (!object->entry_size && symbols_find(object->symbols, header.e_entry, &function) &&
	    function.start == header.e_entry && (is_program || !strcmp(function.name, "_start")))
		object->entry_size = function.size;
}

static struct lines *load_lines(const struct debug_query *query, Elf *elf)
{
	if (!elf_file_section(elf, ".debug_info"))
		return NULL;

	cleanup(debug_file_close) struct debug_file shared = debug_file_find_shared(query, elf);

	return lines_load(elf, shared.elf);
}

/* Adds what @elf has and @object still lacks. Returns whether anything is lacking after that. */
static bool add_debug_sections(struct object *object, const struct object_source *source,
			       const struct debug_query *query, Elf *elf, bool *has_symbols)
{
	if (!*has_symbols)
		*has_symbols = symbols_add_table(object->symbols, elf, SHT_SYMTAB);
	if (!object->debug_frame)
		object->debug_frame = cfi_from_debug_frame(elf);
	if (source->lines && !object->lines)
		object->lines = load_lines(query, elf);
	return !*has_symbols || (source->lines && !object->lines);
}

static void add_debug_information(struct object *object, const struct object_source *source)
{
	struct debug_query query = { source->elf, &object->build_id, source->root, source->path };
	cleanup(debug_file_close) struct debug_file separate =
		debug_file_adopt(&query, source->debug_fd, "from debuginfod");
	bool has_symbols = false;
	bool lacking = add_debug_sections(object, source, &query, source->elf, &has_symbols);

	if (lacking && source->path && !separate.elf)
		separate = debug_file_find(&query);
	if (separate.elf)
		lacking = add_debug_sections(object, source, &query, separate.elf, &has_symbols);
	if (!has_symbols) {
		cleanup(debug_file_close) struct debug_file mini = debug_file_embedded(source->elf);

		if ((mini.elf && symbols_add_table(object->symbols, mini.elf, SHT_SYMTAB)) ||
		    go_add_symbols(object->symbols, source->elf))
			lacking = source->lines && !object->lines;
	}
	object->wants_debug_file = lacking && source->path && object->build_id.size;
}

struct object *object_load(const struct object_source *source)
{
	struct object *object = xnew(struct object);
	Elf *elf = source->elf;

	object->symbols = symbols_new(read_segments(object, elf));
	object->build_id = elf_file_build_id(elf);
	object->eh_frame = cfi_from_eh_frame(elf);
	symbols_add_table(object->symbols, elf, SHT_DYNSYM);
	plt_add_symbols(object->symbols, elf);
	add_debug_information(object, source);
	symbols_sort(object->symbols);
	find_entry(object, elf);
	return object;
}

void object_free(struct object *object)
{
	if (!object)
		return;
	vec_free(&object->code);
	symbols_free(object->symbols);
	cfi_free(object->eh_frame);
	cfi_free(object->debug_frame);
	lines_free(object->lines);
	free(object);
}

size_t object_memory(const struct object *object)
{
	if (!object)
		return 0;
	return sizeof(*object) + symbols_memory(object->symbols) + cfi_memory(object->eh_frame) +
	       cfi_memory(object->debug_frame) + lines_memory(object->lines);
}

bool object_address(const struct object *object, uint64_t offset, uint64_t *out)
{
	for (size_t i = 0; i < object->code.count; i++) {
		const struct code_segment *segment = &object->code.items[i];

		if (offset - segment->offset < segment->size) {
			*out = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

struct step_rule object_rule(struct object *object, uint64_t address)
{
	struct step_rule rule = { .kind = RULE_MISSING };

	if (address - object->entry < object->entry_size)
		rule.kind = RULE_ROOT;
	else if (!cfi_find(object->eh_frame, address, &rule) &&
		 !cfi_find(object->debug_frame, address, &rule))
		rule.kind = RULE_MISSING;
	return rule;
}
