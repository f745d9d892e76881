#include "native/plt.h"

#include <limits.h>

#include "base/table.h"
#include "native/elf_file.h"

#define MAX_ENTRIES (256 * KIB)

static const char *const plt_sections[] = { ".plt", ".plt.sec", ".plt.got" };

/* Maps each GOT slot to its entry's address, with its size in the lowest byte. */
static void find_entries(Elf *elf, const char *name, struct table *entries)
{
	const struct arch *arch = elf_file_arch(elf);
	Elf_Scn *section = elf_file_section(elf, name);
	const Elf_Data *code = elf_file_data(section);
	GElf_Shdr header;

	if (!code || !gelf_getshdr(section, &header))
		return;

	for (size_t at = 0, i = 0; at < code->d_size && i < MAX_ENTRIES; i++) {
		uint64_t address = header.sh_addr + at;
		const struct plt_entry entry =
			arch->read_plt_entry((const uint8_t *)code->d_buf + at, code->d_size - at,
					     address, header.sh_entsize);

		if (entry.slot && entries->count < MAX_ENTRIES)
			table_insert(entries, entry.slot)->value = address << CHAR_BIT | entry.size;
		at += entry.size;
	}
}

/* Linkers put the relocations that name no symbol first in .rela.dyn, and count them. */
static uint64_t relative_relocations(Elf *elf)
{
	Elf_Data *dynamic = elf_file_data(elf_file_section(elf, ".dynamic"));
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_RELACOUNT)
			return entry.d_un.d_val;
	return 0;
}

/* Goes through the section of relocations called @name, but for the first @skipped. */
static void name_entries(struct symbols *symbols, Elf *elf, const char *name, uint64_t skipped,
			 struct table *entries)
{
	Elf_Scn *section = elf_file_section(elf, name);
	GElf_Shdr header, table_header;

	if (!entries->count || !gelf_getshdr(section, &header) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &table_header) ||
	    !elf_file_data(elf_getscn(elf, table_header.sh_link)))
		return;

	uint64_t start = MIN(skipped, header.sh_size / sizeof(Elf64_Rela)) * sizeof(Elf64_Rela);
	Elf_Data *relocations =
		elf_file_chunk(elf, header.sh_offset + start, header.sh_size - start, ELF_T_RELA);
	Elf_Data *table = elf_file_data(elf_getscn(elf, header.sh_link));
	GElf_Rela relocation;
	GElf_Sym target;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		const struct table_slot *entry = table_find(entries, relocation.r_offset);

		if (!entry || !gelf_getsym(table, GELF_R_SYM(relocation.r_info), &target))
			continue;

		const char *callee = elf_strptr(elf, table_header.sh_link, target.st_name);

		if (callee && callee[0])
			symbols_add_function(symbols, entry->value >> CHAR_BIT,
					     (uint8_t)entry->value, callee, "@plt");
		table_remove(entries, relocation.r_offset);
	}
}

void plt_add_symbols(struct symbols *symbols, Elf *elf)
{
	struct table entries = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(plt_sections); i++)
		find_entries(elf, plt_sections[i], &entries);
	name_entries(symbols, elf, ".rela.plt", 0, &entries);
	name_entries(symbols, elf, ".rela.dyn", relative_relocations(elf), &entries);
	table_clear(&entries, NULL);
}
