#include "native/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "base/memory_budget.h"
#include "base/reader.h"
#include "native/cfi_check.h"
#include "native/elf_excerpt.h"
#include "native/elf_file.h"
#include "native/expression.h"

/* libdw's parsed form of a table is this much larger, if all its entries are short. */
#define PARSED_BYTES_PER_BYTE 8

struct cfi {
	const struct arch *arch;
	struct elf_excerpt excerpt;
	Dwarf *dwarf; /* for .debug_frame only; it owns @table */
	Dwarf_CFI *table;
};

/* With no index, libdw reads entries until it finds the address: have it read them all now. */
static void read_every_entry(Dwarf_CFI *table)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(table, UINT64_MAX - 1, &frame))
		free(frame);
}

static struct excerpt_section named_section(Elf *elf, const char *name)
{
	Elf_Scn *section = elf_file_section(elf, name);
	GElf_Shdr header = { 0 };

	gelf_getshdr(section, &header);
	return (struct excerpt_section){ name, header.sh_addr, elf_file_data(section) };
}

/* For a file that has lost its section headers. */
static void find_by_segment(Elf *elf, struct excerpt_section *index, struct excerpt_section *frames)
{
	const Elf64_Phdr *segment = elf_file_segment(elf, PT_GNU_EH_FRAME);

	index->data = segment ? elf_file_loaded(elf, segment->p_vaddr, segment->p_filesz) : NULL;
	if (!index->data)
		return;
	index->address = segment->p_vaddr;

	/* A version, three encodings, then the distance to .eh_frame. */
	struct reader reader = reader_at(index->data->d_buf, index->data->d_size, 1);
	bool usual = reader_unsigned(&reader, 1) == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);

	reader_bytes(&reader, 2);
	frames->address = index->address + 4 + reader_signed(&reader, 4);
	if (usual && !reader.failed)
		frames->data = elf_file_loaded(elf, frames->address, ELF_MAX_SECTION);
}

/* Copies the safe part of @frames. @index is NULL for .debug_frame, and loses its data if bad. */
static struct elf_excerpt copy_checked(const struct arch *arch, struct excerpt_section *index,
				       struct excerpt_section frames)
{
	Elf_Data data = *frames.data;
	struct cfi_survey survey = cfi_survey(&data, index);

	if (index && index->data &&
	    !cfi_index_is_safe(index->data, index->address - frames.address, &survey))
		index->data = NULL;
	free(survey.fde_starts);
	if (!survey.safe_size)
		return (struct elf_excerpt){ 0 };
	data.d_size = survey.safe_size;
	frames.data = &data;
	/* libdw wants the index first. */
	return index ? elf_excerpt_new(arch, (struct excerpt_section[]){ *index, frames }, 2)
		     : elf_excerpt_new(arch, &frames, 1);
}

static struct cfi *keep_if_valid(struct cfi *cfi, bool indexed)
{
	if (!cfi->table ||
	    (!indexed && !memory_budget_reserve(PARSED_BYTES_PER_BYTE * cfi->excerpt.size))) {
		cfi_free(cfi);
		return NULL;
	}
	if (!indexed)
		read_every_entry(cfi->table);
	return cfi;
}

struct cfi *cfi_from_eh_frame(Elf *elf)
{
	struct excerpt_section index = named_section(elf, ".eh_frame_hdr");
	struct excerpt_section frames = named_section(elf, ".eh_frame");

	if (!frames.data)
		find_by_segment(elf, &index, &frames);
	if (!frames.data)
		return NULL;

	struct cfi *cfi = xnew(struct cfi);

	cfi->arch = elf_file_arch(elf);
	cfi->excerpt = copy_checked(cfi->arch, &index, frames);
	cfi->table = cfi->excerpt.elf ? dwarf_getcfi_elf(cfi->excerpt.elf) : NULL;
	return keep_if_valid(cfi, index.data);
}

struct cfi *cfi_from_debug_frame(Elf *elf)
{
	struct excerpt_section section = named_section(elf, ".debug_frame");

	if (!section.data)
		return NULL;

	struct cfi *cfi = xnew(struct cfi);

	cfi->arch = elf_file_arch(elf);
	cfi->excerpt = copy_checked(cfi->arch, NULL, section);
	cfi->dwarf =
		cfi->excerpt.elf ? dwarf_begin_elf(cfi->excerpt.elf, DWARF_C_READ, NULL) : NULL;
	cfi->table = dwarf_getcfi(cfi->dwarf);
	return keep_if_valid(cfi, false);
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	if (cfi->dwarf)
		dwarf_end(cfi->dwarf);
	else
		dwarf_cfi_end(cfi->table);
	elf_excerpt_clear(&cfi->excerpt);
	free(cfi);
}

static bool read_cfa(const struct arch *arch, Dwarf_Frame *frame, uint64_t address,
		     struct cfa_rule *out)
{
	struct linear_value value;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) ||
	    !expression_reduce(arch, operations, count, address, &value) ||
	    value.base >= BASE_CFA || value.offset != (int32_t)value.offset ||
	    value.addend != (int32_t)value.addend)
		return false;
	*out = (struct cfa_rule){ value.offset, value.addend, value.base,
				  value.index,	value.scale,  value.indirect };
	return true;
}

static struct saved_register saved_by_expression(const struct arch *arch,
						 const Dwarf_Op *operations, size_t count,
						 uint64_t address, const struct cfa_rule *cfa)
{
	uint8_t last = operations[count - 1].atom;
	bool is_value = last == DW_OP_stack_value || last == DW_OP_regx;
	struct linear_value value;

	if (!expression_reduce(arch, operations, count, address, &value))
		return (struct saved_register){ SAVED_UNKNOWN, 0, 0 };
	/* A large frame may keep its registers at its lower end, too far from the CFA. */
	if (value.base == BASE_CFA && value.offset < INT16_MIN && !cfa->indirect && !cfa->scale) {
		value.base = cfa->base;
		value.offset += cfa->offset;
	}
	if (value.base > BASE_CFA || value.scale || value.offset != (int16_t)value.offset ||
	    (value.indirect && (!is_value || value.addend)))
		return (struct saved_register){ SAVED_UNKNOWN, 0, 0 };
	return (struct saved_register){ is_value && !value.indirect ? SAVED_VALUE : SAVED_AT,
					value.base, value.offset };
}

static void read_rule(const struct arch *arch, Dwarf_Frame *frame, int return_column,
		      uint64_t address, struct step_rule *rule)
{
	for (size_t reg = 0; reg < arch->rule_register_count; reg++) {
		int column = reg == REGISTER_PC ? return_column : arch->registers[reg].dwarf;
		Dwarf_Op space[3], *operations;
		size_t count;

		if (dwarf_frame_register(frame, column, space, &operations, &count))
			continue;
		/*
		 * With no operations, libdw says "undefined" by a pointer, and "unchanged" by NULL.
		 * It calls some registers undefined that the ABI preserves.
		 */
		if (count)
			rule->saved[reg] =
				saved_by_expression(arch, operations, count, address, &rule->cfa);
		else if (reg != REGISTER_PC)
			rule->saved[reg] = arch->entry_rule.saved[reg];
		else if (operations)
			rule->kind = RULE_ROOT;
		else if (arch->link_register != NO_REGISTER)
			rule->saved[reg] =
				(struct saved_register){ SAVED_VALUE,
							 arch_register_of_dwarf(arch, column), 0 };
	}
}

/*
 * With a link register, the PLT pushes that for glibc's lazy resolver. The resolver's CFI tells
 * where it is, but leaves it out of the CFA.
 */
static void include_return_address(struct step_rule *rule)
{
	const struct saved_register *pc = &rule->saved[REGISTER_PC];
	const int16_t pushed = 2 * sizeof(uint64_t);

	if (pc->how != SAVED_AT || pc->base != BASE_CFA || pc->offset != pushed / 2 ||
	    rule->cfa.indirect ||
	    __builtin_add_overflow(rule->cfa.offset, pushed, &rule->cfa.offset))
		return;
	for (size_t reg = 0; reg < MAX_RULE_REGISTERS; reg++) {
		if (rule->saved[reg].how == SAVED_AT && rule->saved[reg].base == BASE_CFA)
			rule->saved[reg].offset -= pushed;
	}
}

bool cfi_find(struct cfi *cfi, uint64_t address, struct step_rule *out)
{
	cleanup(freep) Dwarf_Frame *frame = NULL;
	struct step_rule rule = { .kind = RULE_FRAME };
	bool is_signal;

	if (!cfi || dwarf_cfi_addrframe(cfi->table, address, &frame))
		return false;

	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	bool has_cfa = read_cfa(cfi->arch, frame, address, &rule.cfa);

	if (return_column < 0)
		return false;
	if (is_signal && has_cfa && rule.cfa.indirect) {
		*out = (struct step_rule){ .kind = RULE_SIGNAL };
		return true;
	}
	read_rule(cfi->arch, frame, return_column, address, &rule);
	if (cfi->arch->link_register != NO_REGISTER)
		include_return_address(&rule);
	if (rule.kind != RULE_ROOT && (!has_cfa || rule.saved[REGISTER_PC].how == SAVED_UNKNOWN))
		return false;
	*out = rule;
	return true;
}

size_t cfi_memory(const struct cfi *cfi)
{
	/* libdw's parsed entries come to about twice the table, once all have been used. */
	return cfi ? cfi->excerpt.size * 2 : 0;
}
