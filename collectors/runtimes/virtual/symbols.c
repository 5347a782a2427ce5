#include "runtimes/virtual/symbols.h"

#include <string.h>

#include "core/arch.h"
#include "core/kernel.h"

static size_t read_at(int file, void *to, size_t size, uint64_t offset)
{
	long got = MS_SYSCALL(pread64, file, to, size, offset);
	return got > 0 ? (size_t)got : 0;
}

/* The path may be another file's by now. The first page has the headers and the build id. */
static const ElfW(Ehdr) * header_if_same(const struct link_map *module, int file, void *buffer)
{
	uintptr_t start, end;
	size_t size = read_at(file, buffer, 1024, 0);
	bool same = size >= sizeof(ElfW(Ehdr)) && ms_elf_first_mapping(module, &start, &end) &&
		    memcmp(buffer, ms_pointer(start), size) == 0;
	return same ? ms_pointer(start) : NULL;
}

static bool read_section(int file, const ElfW(Ehdr) * header, size_t index, ElfW(Shdr) * section)
{
	return read_at(file, section, sizeof *section, header->e_shoff + index * sizeof *section) ==
	       sizeof *section;
}

static bool find_table(int file, const ElfW(Ehdr) * header, ElfW(Word) type, ElfW(Shdr) * symbols,
		       ElfW(Shdr) * strings)
{
	for (size_t i = header->e_shnum; i-- > 0;)
		if (read_section(file, header, i, symbols) && symbols->sh_type == type)
			return read_section(file, header, symbols->sh_link, strings);
	return false;
}

static const char *read_name(int file, struct ms_symbol_visitor *visitor, uint64_t offset)
{
	size_t longest = sizeof visitor->name - 1;
	if (offset < visitor->names_offset ||
	    offset + longest > visitor->names_offset + visitor->names_size) {
		visitor->names_offset = offset;
		visitor->names_size = read_at(file, visitor->names, sizeof visitor->names, offset);
	}
	size_t at = offset - visitor->names_offset, left = visitor->names_size - at;
	*(char *)mempcpy(visitor->name, visitor->names + at, left < longest ? left : longest) =
		'\0';
	return visitor->name;
}

static void visit_file(const struct link_map *module, int file, struct ms_symbol_visitor *visitor)
{
	const ElfW(Ehdr) *header = header_if_same(module, file, visitor->buffer);
	ElfW(Shdr) table, strings;
	if (!header || !(find_table(file, header, SHT_SYMTAB, &table, &strings) ||
			 find_table(file, header, SHT_DYNSYM, &table, &strings)))
		return;
	visitor->names_size = 0;
	const ElfW(Sym) *symbols = (const ElfW(Sym) *)visitor->buffer;
	uintptr_t base = module->l_addr;
	size_t total = table.sh_size / sizeof *symbols, count = 1;
	for (size_t done = 0; count && done < total; done += count) {
		count = read_at(file, visitor->buffer, sizeof visitor->buffer,
				table.sh_offset + done * sizeof *symbols) /
			sizeof *symbols;
		count = count < total - done ? count : total - done;
		for (size_t i = 0; i < count; i++) {
			uintptr_t function = base + symbols[i].st_value;
			size_t bit = ms_symbol_filter_bit(function);
			if (MS_LIKELY(!(visitor->filter[bit / 64] >> bit % 64 & 1)) ||
			    ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC ||
			    !visitor->wants(visitor->state, function))
				continue;
			visitor->visit(
				visitor->state, function,
				read_name(file, visitor, strings.sh_offset + symbols[i].st_name));
		}
	}
}

void ms_symbols_visit(const struct link_map *module, struct ms_symbol_visitor *visitor)
{
	const char *path = module->l_name[0] ? module->l_name : "/proc/self/exe";
	ms_kernel_hold();
	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	int file = MS_MAY_CALL(close) ? (int)MS_SYSCALL(openat, AT_FDCWD, path, flags) : -1;
	if (file >= 0) {
		visit_file(module, file, visitor);
		MS_EXPECTED_SYSCALL(close, file);
	}
	ms_kernel_release();
}
