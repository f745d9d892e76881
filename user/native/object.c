#include "native/object.h"

#include "base/text.h"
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

struct object *object_load(const struct object_source *source)
{
	struct object *object = xnew(struct object);
	Elf *elf = source->elf;

	object->symbols = symbols_new(read_segments(object, elf));
	object->build_id = elf_file_build_id(elf);
	object->eh_frame = cfi_from_eh_frame(elf);
	object->debug_frame = cfi_from_debug_frame(elf);
	symbols_add_table(object->symbols, elf, SHT_DYNSYM);
	plt_add_symbols(object->symbols, elf);
	symbols_add_table(object->symbols, elf, SHT_SYMTAB);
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
	free(object);
}

size_t object_memory(const struct object *object)
{
	if (!object)
		return 0;
	return sizeof(*object) + symbols_memory(object->symbols) + cfi_memory(object->eh_frame) +
	       cfi_memory(object->debug_frame);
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
