#include "native/cfi_check.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "base/table.h"

#define MAX_REGISTER 255
#define MAX_SAVED_STATES 64
#define MAX_INSTRUCTION_BYTES (256 * KIB)
#define MAX_CIES 65536
#define MAX_LEB128_BYTES 10

/* How the FDEs of one CIE begin. */
struct fde_format {
	uint8_t address_size;
	bool has_augmentation;
};

static uint64_t read_leb128(struct reader *reader)
{
	uint64_t value = 0;

	for (int i = 0; i < MAX_LEB128_BYTES; i++) {
		uint64_t byte = reader_unsigned(reader, 1);

		value |= (byte & 0x7f) << 7 * i;
		if (!(byte & 0x80))
			return value;
	}
	reader->failed = true;
	return 0;
}

/* A letter for each: register, number, block, address, or a size in bytes. NULL if unknown. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[] = {
		[DW_CFA_set_loc] = "a",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_window_save] = "", /* also says that a return address is signed */
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if ((opcode & ~DW_CFA_high_user) == DW_CFA_offset)
		return "n";
	return opcode < ARRAY_SIZE(operands) ? operands[opcode] : NULL;
}

static bool instructions_are_bounded(struct reader *code, size_t address_size)
{
	unsigned int states = 0;

	if (reader_left(code) > MAX_INSTRUCTION_BYTES)
		return false;
	while (reader_left(code)) {
		uint8_t opcode = reader_unsigned(code, 1);

		/* Most are these, with no operand. DW_CFA_restore has the same bit. */
		if (opcode == DW_CFA_nop || (opcode & DW_CFA_advance_loc))
			continue;
		const char *operand = operands_of(opcode);

		states += opcode == DW_CFA_remember_state;
		states -= opcode == DW_CFA_restore_state && states;
		if (!operand || states > MAX_SAVED_STATES)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'r')
				code->failed |= read_leb128(code) > MAX_REGISTER;
			else if (*operand == 'n')
				read_leb128(code);
			else if (*operand == 'b')
				reader_bytes(code, read_leb128(code));
			else
				reader_bytes(code, *operand == 'a' ? address_size
								   : (size_t)(*operand - '0'));
		}
	}
	return !code->failed;
}

/* 0 for the encodings that no linker uses. */
static uint8_t encoded_size(uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };

	return (encoding & 0x70) == DW_EH_PE_aligned ? 0 : sizes[encoding & 7];
}

static bool check_cie(const Dwarf_CIE *cie, struct fde_format *format)
{
	struct reader data = reader_at(cie->augmentation_data, cie->augmentation_data_size, 0);
	struct reader code =
		reader_at(cie->initial_instructions,
			  cie->initial_instructions_end - cie->initial_instructions, 0);

	*format = (struct fde_format){ sizeof(uint64_t), cie->augmentation[0] == 'z' };
	for (const char *letter = cie->augmentation + format->has_augmentation; *letter; letter++) {
		if (!format->has_augmentation || !strchr("LPRS", *letter))
			return false;
		if (*letter == 'S')
			continue;

		uint8_t size = encoded_size(reader_unsigned(&data, 1));

		if (!size && *letter != 'L')
			return false;
		if (*letter == 'R')
			format->address_size = size;
		if (*letter == 'P')
			reader_bytes(&data, size);
	}
	return !data.failed && instructions_are_bounded(&code, format->address_size);
}

static bool check_fde(const Dwarf_FDE *fde, const struct table *formats)
{
	const struct table_slot *cie = table_find(formats, fde->CIE_pointer + 1);
	struct reader code = reader_at(fde->start, fde->end - fde->start, 0);
	struct fde_format format;

	if (!cie)
		return false;
	memcpy(&format, &cie->value, sizeof(format));
	reader_bytes(&code, 2UL * format.address_size);
	if (format.has_augmentation)
		reader_bytes(&code, read_leb128(&code));
	return instructions_are_bounded(&code, format.address_size);
}

struct cfi_survey cfi_survey(Elf_Data *frames, bool is_eh_frame)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	struct cfi_survey survey = { .fde_starts = xcalloc(frames->d_size / 8 + 1, 1) };
	struct table formats = { 0 }; /* by the offset of the CIE, plus one */
	struct fde_format format;
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0, next;

	for (; !dwarf_next_cfi(ident, frames, is_eh_frame, offset, &next, &entry) && next > offset;
	     offset = next) {
		if (!dwarf_cfi_cie_p(&entry) && check_fde(&entry.fde, &formats))
			survey.fde_starts[offset / 8] |= 1 << offset % 8;
		else if (dwarf_cfi_cie_p(&entry) && formats.count < MAX_CIES &&
			 check_cie(&entry.cie, &format))
			memcpy(&table_insert(&formats, offset + 1)->value, &format, sizeof(format));
		else
			break;
	}
	table_clear(&formats, NULL);
	survey.safe_size = MIN(offset, frames->d_size);
	return survey;
}

bool cfi_index_is_safe(const Elf_Data *index, int64_t distance, const struct cfi_survey *survey)
{
	/* The version, and how the address of .eh_frame, the count and the table are encoded. */
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct reader reader = reader_at(index->d_buf, index->d_size, sizeof(usual) + 4);
	uint64_t count = reader_unsigned(&reader, 4);

	if (!count || count > reader_left(&reader) / 8 ||
	    memcmp(index->d_buf, usual, sizeof(usual)))
		return false;
	while (count--) {
		reader_bytes(&reader, 4); /* the function */

		uint64_t offset = (uint64_t)distance + reader_signed(&reader, 4);

		if (offset >= survey->safe_size ||
		    !(survey->fde_starts[offset / 8] >> offset % 8 & 1))
			return false;
	}
	return true;
}
