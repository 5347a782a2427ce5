#include "core/elf.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "core/arch.h"
#include "core/kernel.h"

enum {
	VERSION_HIDDEN = 0x8000
};

/* Not strcmp: a sanitizer's would call back here before it is ready. */
static bool same_text(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

const struct link_map *ms_elf_module_at(const void *address)
{
	struct dl_find_object found;
	return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static uintptr_t dynamic_value(const struct link_map *module, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

static const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
	/* The loader relocates these in place, unless the section is read-only. gVisor's vDSO is
	 * such a module, and is linked at the top of the address space. */
	uintptr_t value = dynamic_value(module, tag);
	bool is_raw = value && (value < module->l_addr || (intptr_t)value < 0);
	return ms_pointer(is_raw ? value + module->l_addr : value);
}

static bool defines(const struct link_map *module, uint32_t index, const char *name, bool old)
{
	const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(module, DT_SYMTAB) + index;
	const ElfW(Half) *versions = dynamic_table(module, DT_VERSYM);
	const char *strings = dynamic_table(module, DT_STRTAB);
	return symbol->st_shndx != SHN_UNDEF && same_text(strings + symbol->st_name, name) &&
	       (versions && versions[index] & VERSION_HIDDEN) == old;
}

static uint32_t find_index(const struct link_map *module, const char *name, bool old)
{
	const uint32_t *table = dynamic_table(module, DT_GNU_HASH);
	if (!table) {
		table = dynamic_table(module, DT_HASH);
		for (uint32_t index = 1; table && index < table[1]; index++)
			if (defines(module, index, name, old))
				return index;
		return 0;
	}
	uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1];
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (unsigned char)*c;
	const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		uint32_t link = buckets[bucket_count + index - first_hashed];
		if ((link | 1) == (hash | 1) && defines(module, index, name, old))
			return index;
		if (link & 1)
			break;
	}
	return 0;
}

void *ms_elf_lookup(const struct link_map *module, const char *name, bool old, size_t *size)
{
	uint32_t index = module ? find_index(module, name, old) : 0;
	if (!index)
		return NULL;
	const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(module, DT_SYMTAB) + index;
	if (size)
		*size = symbol->st_size;
	void *address = ms_pointer(module->l_addr + symbol->st_value);
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
	return address;
}

void *ms_elf_symbol(const struct link_map *module, const char *name)
{
	return ms_elf_lookup(module, name, false, NULL);
}

void *ms_elf_symbol_after(const struct link_map *module, const char *name)
{
	void *found = NULL;
	while (!found && module && (module = module->l_next))
		found = ms_elf_symbol(module, name);
	return found;
}

static const ElfW(Phdr) * headers_in_first_page(const struct link_map *module, size_t *count)
{
	struct dl_find_object found;
	if (_dl_find_object(module->l_ld, &found) != 0)
		return NULL;
	const ElfW(Ehdr) *header = found.dlfo_map_start;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > getauxval(AT_PAGESZ))
		return NULL;
	*count = header->e_phnum;
	return ms_pointer((uintptr_t)header + header->e_phoff);
}

/* BOLT and patchelf move a library's headers. The loader has their address, then the entry point
 * and then their number, in the private part of its link_map. The collector's own shows where. */
static const ElfW(Phdr) * headers_from_loader(const struct link_map *module, size_t *count)
{
	enum {
		SEARCHED_WORDS = 120
	};
	const struct link_map *own = ms_elf_module_at((const void *)headers_from_loader);
	size_t own_count = 0;
	uintptr_t own_headers = (uintptr_t)headers_in_first_page(own, &own_count);
	const uintptr_t *known = (const uintptr_t *)own, *wanted = (const uintptr_t *)module;
	for (size_t i = 0; own_headers && i < SEARCHED_WORDS; i++) {
		if (known[i] == own_headers && *(const ElfW(Half) *)&known[i + 2] == own_count) {
			*count = *(const ElfW(Half) *)&wanted[i + 2];
			return ms_pointer(wanted[i]);
		}
	}
	return NULL;
}

static const ElfW(Phdr) * program_headers(const struct link_map *module, size_t *count)
{
	if (!module->l_prev && !module->l_name[0]) {
		*count = getauxval(AT_PHNUM);
		return ms_pointer(getauxval(AT_PHDR));
	}
	*count = 0;
	return headers_in_first_page(module, count)
		       ?: ms_elf_module_at(module->l_ld) == module
			  ? headers_from_loader(module, count)
			  : NULL;
}

static struct ms_range range_of(const struct link_map *module, const ElfW(Phdr) * header)
{
	uintptr_t start = module->l_addr + header->p_vaddr;
	return (struct ms_range){ start, start + header->p_memsz };
}

struct ms_range ms_elf_segment_at(const void *address, ElfW(Word) flag)
{
	const struct link_map *module = ms_elf_module_at(address);
	size_t count = 0;
	const ElfW(Phdr) *headers = module ? program_headers(module, &count) : NULL;
	for (size_t i = 0; i < count; i++)
		if (headers[i].p_type == PT_LOAD && headers[i].p_flags & flag &&
		    ms_range_holds(range_of(module, &headers[i]), address, 1))
			return range_of(module, &headers[i]);
	return (struct ms_range){ 0 };
}

struct ms_range ms_elf_relocated_constants(const struct link_map *module)
{
	size_t count;
	const ElfW(Phdr) *headers = program_headers(module, &count);
	for (size_t i = 0; i < count; i++)
		if (headers[i].p_type == PT_GNU_RELRO)
			return range_of(module, &headers[i]);
	return (struct ms_range){ 0 };
}

struct ms_range ms_elf_unrelocated(const struct link_map *module)
{
	size_t count = 0;
	const ElfW(Phdr) *headers = module->l_addr && !ms_elf_has_slots_in_code(module)
					    ? program_headers(module, &count)
					    : NULL;
	struct ms_range run = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (headers[i].p_type != PT_LOAD)
			continue;
		struct ms_range segment = range_of(module, &headers[i]);
		if (!(headers[i].p_flags & PF_W))
			run = (struct ms_range){ run.start ?: segment.start, segment.end };
		else if (run.end)
			break;
	}
	return run;
}

/* As the loader rounds them. */
static struct ms_range read_only_pages(const struct link_map *module)
{
	struct ms_range constants = ms_elf_relocated_constants(module);
	uintptr_t mask = -getauxval(AT_PAGESZ);
	return (struct ms_range){ constants.start & mask, constants.end & mask };
}

bool ms_elf_protect_constants(const struct link_map *module, bool read_only)
{
	struct ms_range pages = read_only_pages(module);
	size_t size = pages.end - pages.start;
	if (read_only)
		return MS_EXPECTED_SYSCALL(mprotect, pages.start, size, PROT_READ) == 0;
	return MS_MAY_CALL(mprotect, pages.start, size, PROT_READ) &&
	       MS_SYSCALL(mprotect, pages.start, size, PROT_READ | PROT_WRITE) == 0;
}

void *ms_elf_replace(const struct link_map *module, void **slot, void *target)
{
	size_t page_size = getauxval(AT_PAGESZ);
	uintptr_t page = (uintptr_t)slot & -page_size;
	if (!ms_range_holds(read_only_pages(module), slot, 1))
		return __atomic_exchange_n(slot, target, __ATOMIC_SEQ_CST);
	void *before = NULL;
	ms_kernel_hold();
	if (MS_MAY_CALL(mprotect, page, page_size, PROT_READ) &&
	    MS_SYSCALL(mprotect, page, page_size, PROT_READ | PROT_WRITE) == 0) {
		before = __atomic_exchange_n(slot, target, __ATOMIC_SEQ_CST);
		MS_EXPECTED_SYSCALL(mprotect, page, page_size, PROT_READ);
	}
	ms_kernel_release();
	return before;
}

/* What the segment that holds an address allows, or 0. */
static int access_at(const struct link_map *module, uintptr_t address)
{
	size_t count;
	const ElfW(Phdr) *headers = program_headers(module, &count);
	for (const ElfW(Phdr) *header = headers; header < headers + count; header++)
		if (header->p_type == PT_LOAD &&
		    address - module->l_addr - header->p_vaddr < header->p_memsz)
			return PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
			       (header->p_flags & PF_X ? PROT_EXEC : 0);
	return 0;
}

void *ms_elf_reexport(const struct link_map *module, const char *name, void *target)
{
	uint32_t index = find_index(module, name, false);
	ElfW(Addr) *value = &((ElfW(Sym) *)dynamic_table(module, DT_SYMTAB))[index].st_value;
	size_t page_size = getauxval(AT_PAGESZ);
	uintptr_t page = (uintptr_t)value & -page_size;
	int access = access_at(module, (uintptr_t)value);
	void *before = NULL;
	ms_kernel_hold();
	if (index && access && MS_MAY_CALL(mprotect, page, page_size, access) &&
	    MS_SYSCALL(mprotect, page, page_size, access | PROT_WRITE) == 0) {
		before = ms_pointer(module->l_addr + *value);
		*value = (uintptr_t)target - module->l_addr;
		MS_EXPECTED_SYSCALL(mprotect, page, page_size, access);
	}
	ms_kernel_release();
	return before;
}

/* How many symbols there are up to the last undefined one; 0 if that is not known. Either table's
 * second word is such a count, unless the module exports nothing or is the program. */
static uint32_t count_through_imports(const struct link_map *module)
{
	const uint32_t *table =
		dynamic_table(module, DT_GNU_HASH) ?: dynamic_table(module, DT_HASH);
	return !table || table[1] <= 1 || module == _r_debug.r_map ? 0 : table[1];
}

/* `wanted` is NULL for a slot of any name. */
static void **find_slot(const struct link_map *module, const char *wanted, const char **name,
			size_t *position)
{
	static const ElfW(Sxword)
		tables[][2] = { { DT_JMPREL, DT_PLTRELSZ }, { DT_RELA, DT_RELASZ } };
	const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
	const char *strings = dynamic_table(module, DT_STRTAB);
	/* Most slots of a large library are for its own functions, whose names are slow to fetch.
	 */
	bool is_foreign =
		wanted && !find_index(module, wanted, false) && !find_index(module, wanted, true);
	size_t first = 0, limit = (is_foreign ? count_through_imports(module) : 0) ?: SIZE_MAX;
	for (size_t t = 0; t < sizeof tables / sizeof *tables; t++) {
		const ElfW(Rela) *relocations = dynamic_table(module, tables[t][0]);
		size_t count =
			relocations ? dynamic_value(module, tables[t][1]) / sizeof *relocations : 0;
		/* Most relocations have no symbol, and those come first. */
		if (tables[t][0] == DT_RELA && *position == first)
			*position += dynamic_value(module, DT_RELACOUNT);
		while (*position - first < count) {
			const ElfW(Rela) *relocation = &relocations[(*position)++ - first];
			size_t symbol = ELF64_R_SYM(relocation->r_info);
			if (!symbol || symbol >= limit ||
			    (wanted && !same_text(strings + symbols[symbol].st_name, wanted)))
				continue;
			*name = strings + symbols[symbol].st_name;
			return ms_pointer(module->l_addr + relocation->r_offset);
		}
		first += count;
	}
	return NULL;
}

void **ms_elf_next_slot(const struct link_map *module, const char **name, size_t *position)
{
	return find_slot(module, NULL, name, position);
}

const char *ms_elf_slot_version(const struct link_map *module, size_t position)
{
	const ElfW(Rela) *relocations = dynamic_table(module, DT_JMPREL);
	size_t calls = relocations ? dynamic_value(module, DT_PLTRELSZ) / sizeof *relocations : 0;
	if (position > calls) {
		relocations = dynamic_table(module, DT_RELA);
		position -= calls;
	}
	const ElfW(Half) *versions = dynamic_table(module, DT_VERSYM);
	const ElfW(Verneed) *file = dynamic_table(module, DT_VERNEED);
	for (; relocations && versions && file;
	     file = file->vn_next ? (const void *)((const char *)file + file->vn_next) : NULL) {
		const ElfW(Vernaux) *version = (const void *)((const char *)file + file->vn_aux);
		for (size_t i = 0; i < file->vn_cnt; i++) {
			if (version->vna_other ==
			    versions[ELF64_R_SYM(relocations[position - 1].r_info)])
				return (const char *)dynamic_table(module, DT_STRTAB) +
				       version->vna_name;
			version = (const void *)((const char *)version + version->vna_next);
		}
	}
	return NULL;
}

bool ms_elf_has_slots_in_code(const struct link_map *module)
{
	for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_TEXTREL ||
		    (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
			return true;
	return false;
}

static void **next_import(const struct link_map *module, const char *name, size_t *position)
{
	return find_slot(module, name, &(const char *){ NULL }, position);
}

bool ms_elf_may_import(const struct link_map *module, bool (*wanted)(const char *name))
{
	const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
	const char *strings = dynamic_table(module, DT_STRTAB);
	uint32_t count = count_through_imports(module);
	if (!count)
		return true;
	for (uint32_t index = 1; index < count; index++)
		if (symbols[index].st_shndx == SHN_UNDEF &&
		    wanted(strings + symbols[index].st_name))
			return true;
	return false;
}

void *ms_elf_import(const struct link_map *module, const char *name)
{
	void **slot = next_import(module, name, &(size_t){ 0 });
	return slot ? *slot : NULL;
}

void *ms_elf_redirect(const struct link_map *module, const char *name, void *target)
{
	void *before = NULL;
	size_t position = 0;
	for (void **slot; (slot = next_import(module, name, &position));) {
		void *old = ms_elf_replace(module, slot, target);
		before = before ?: old;
	}
	return before;
}

bool ms_elf_mentions(const struct link_map *module, const char *text)
{
	const char *strings = dynamic_table(module, DT_STRTAB);
	return strings && memmem(strings, dynamic_value(module, DT_STRSZ), text, strlen(text));
}

bool ms_elf_first_mapping(const struct link_map *module, uintptr_t *start, uintptr_t *end)
{
	size_t count;
	const ElfW(Phdr) *headers = program_headers(module, &count);
	uintptr_t in_page = getauxval(AT_PAGESZ) - 1;
	for (size_t i = 0; i < count; i++) {
		if (headers[i].p_type != PT_LOAD)
			continue;
		uintptr_t at = module->l_addr + headers[i].p_vaddr;
		*start = at & ~in_page;
		*end = (at + headers[i].p_filesz + in_page) & ~in_page;
		return true;
	}
	return false;
}

size_t ms_elf_readable_size(const struct link_map *module, uintptr_t address)
{
	size_t count = 0;
	const ElfW(Phdr) *headers = module ? program_headers(module, &count) : NULL;
	for (size_t i = 0; i < count; i++) {
		uintptr_t offset = address - module->l_addr - headers[i].p_vaddr;
		if (headers[i].p_type == PT_LOAD && headers[i].p_flags & PF_R &&
		    offset < headers[i].p_memsz)
			return headers[i].p_memsz - offset;
	}
	return 0;
}

const void *ms_elf_code(const struct link_map *module, size_t *size)
{
	size_t count = 0;
	const ElfW(Phdr) *headers = program_headers(module, &count);
	for (size_t i = 0; i < count; i++) {
		*size = headers[i].p_filesz;
		if (headers[i].p_type == PT_LOAD && !(~headers[i].p_flags & (PF_R | PF_X)))
			return ms_pointer(module->l_addr + headers[i].p_vaddr);
	}
	return NULL;
}

size_t ms_elf_build_id(const struct link_map *module, const void **id)
{
	size_t count;
	const ElfW(Phdr) *headers = program_headers(module, &count);
	for (size_t i = 0; i < count; i++) {
		if (headers[i].p_type != PT_NOTE)
			continue;
		uintptr_t at = module->l_addr + headers[i].p_vaddr, end = at + headers[i].p_memsz;
		uintptr_t pad = headers[i].p_align == 8 ? 7 : 3;
		while (at + sizeof(ElfW(Nhdr)) <= end) {
			const ElfW(Nhdr) *note = ms_pointer(at);
			uintptr_t body = (at + sizeof *note + note->n_namesz + pad) & ~pad;
			at = (body + note->n_descsz + pad) & ~pad;
			if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
			    memcmp(note + 1, "GNU", 4) == 0) {
				*id = ms_pointer(body);
				return note->n_descsz;
			}
		}
	}
	return 0;
}
