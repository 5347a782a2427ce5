#include "record/symbolize/symbol_source.h"

#include <stdbool.h>
#include <string.h>

static bool borrow_section(Elf *elf, Elf_Scn *section, size_t count, struct ms_symbol_table *table)
{
	const Elf64_Shdr *header = elf64_getshdr(section);
	if (!header || (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM) ||
	    header->sh_size != count * sizeof *table->entries)
		return false;
	const Elf_Data *entries = elf_getdata(section, NULL);
	const Elf_Data *names = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
	if (!entries || entries->d_type != ELF_T_SYM || entries->d_size != header->sh_size ||
	    !names || names->d_type != ELF_T_BYTE || !names->d_buf || !names->d_size ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return false;
	table->entries = entries->d_buf;
	table->count = count;
	table->names = names->d_buf;
	table->names_size = names->d_size;
	return true;
}

static bool borrow(Dwfl_Module *file, int count, struct ms_symbol_table *table)
{
	GElf_Sym last;
	GElf_Addr address;
	Elf *elf;
	if (!dwfl_module_getsym_info(file, count - 1, &last, &address, NULL, &elf, &table->bias))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (borrow_section(elf, section, (size_t)count, table))
			return true;
	return false;
}

struct ms_error *ms_symbol_source_read(Dwfl_Module *file, struct ms_symbol_copies *copies,
				       struct ms_symbol_table *table)
{
	int count = dwfl_module_getsymtab(file);
	if (count <= 1 || borrow(file, count, table))
		return NULL;
	for (int i = 1; i < count && copies->names.count <= UINT32_MAX; i++) {
		GElf_Sym entry;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(file, i, &entry, &address, NULL, NULL, NULL);
		if (!name)
			continue;
		entry.st_value = address;
		entry.st_name = (Elf64_Word)copies->names.count;
		MS_TRY(ms_vec_resize(&copies->names, copies->names.count + strlen(name) + 1));
		memcpy(copies->names.items + entry.st_name, name, strlen(name) + 1);
		MS_TRY(ms_vec_push(&copies->entries, entry));
	}
	*table = (struct ms_symbol_table){ copies->entries.items, copies->entries.count,
					   copies->names.items, copies->names.count, .bias = 0 };
	return NULL;
}

void ms_symbol_copies_free(struct ms_symbol_copies *copies)
{
	ms_vec_free(&copies->entries);
	ms_vec_free(&copies->names);
}
