#include "record/symbolize/module.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/search.h"
#include "base/sort.h"
#include "record/symbolize/debug_file.h"
#include "record/symbolize/frame_roles.h"
#include "record/symbolize/symbol_source.h"
#include "record/symbolize/text_search.h"
#include "record/symbolize/unwind_index.h"

/* libdw's own look-ups are linear in the symbols, and need .debug_aranges, which clang omits. */

struct range {
	int64_t start, end;
	Dwarf_Die die;
};

struct ranges {
	MS_VEC(struct range) list;
	struct ms_error *error; /* from inside a callback */
};

enum mark {
	MARK_RUST,
	MARK_API
};

struct ms_module {
	char *path;
	Dwfl *session;
	Dwfl_Module *file; /* NULL if it cannot be read */
	struct stat status;
	bool symbols_read, units_read, loss_told;
	bool marks_sought;
	uint64_t marks; /* a bit for each enum mark */
	struct ms_symbol_table table;
	struct ms_symbol_copies copies;
	Dwarf_Addr dwarf_bias;
	struct ranges units;
	struct ms_map unit_indexes; /* by the unit's DIE */
	MS_VEC(struct ranges) functions;
};

static bool is_same_build(Dwfl_Module *opened, const struct ms_module_file *file)
{
	const unsigned char *id;
	GElf_Addr ignored;
	size_t size = file->build_id_size;
	dwfl_module_getelf(opened, &ignored);
	return !size || (size <= sizeof file->build_id &&
			 dwfl_module_build_id(opened, &id, &ignored) == (int)size &&
			 memcmp(id, file->build_id, size) == 0);
}

struct ms_error *ms_module_open(const struct ms_module_file *file, struct ms_module **out)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
						  .find_debuginfo = ms_find_debug_file,
						  .section_address = dwfl_offline_section_address };
	struct ms_module *module = *out = calloc(1, sizeof *module);
	if (!module || !(module->path = strndup(file->path, sizeof file->path)) ||
	    !(module->session = dwfl_begin(&callbacks)))
		return &ms_out_of_memory;
	if (stat(module->path, &module->status) == 0 && S_ISREG(module->status.st_mode))
		module->file =
			dwfl_report_elf(module->session, module->path, module->path, -1, 0, true);
	dwfl_report_end(module->session, NULL, NULL);
	if (module->file && !is_same_build(module->file, file))
		module->file = NULL;
	return NULL;
}

void ms_module_close(struct ms_module *module)
{
	if (!module)
		return;
	ms_vec_each (functions, &module->functions)
		ms_vec_free(&functions->list);
	ms_vec_free(&module->functions);
	ms_vec_free(&module->units.list);
	ms_symbol_table_free(&module->table);
	ms_symbol_copies_free(&module->copies);
	ms_map_free(&module->unit_indexes);
	dwfl_end(module->session);
	free(module->path);
	free(module);
}

const char *ms_module_name(const struct ms_module *module)
{
	const char *slash = strrchr(module->path, '/');
	return slash ? slash + 1 : module->path;
}

bool ms_module_is_part_of_python(const struct ms_module *module)
{
	return strstr(module->path, "/lib-dynload/") != NULL;
}

bool ms_module_is_at(const struct ms_module *module, const char *path)
{
	struct stat now;
	return module->file && stat(path, &now) == 0 && now.st_dev == module->status.st_dev &&
	       now.st_ino == module->status.st_ino &&
	       memcmp(&now.st_ctim, &module->status.st_ctim, sizeof now.st_ctim) == 0;
}

const char *ms_module_newly_lost(struct ms_module *module)
{
	bool is_news = !module->file && module->path[0] == '/' && !module->loss_told;
	module->loss_told = true;
	return is_news ? module->path : NULL;
}

static struct ms_error *read_symbols(struct ms_module *module)
{
	if (module->symbols_read || !module->file)
		return NULL;
	module->symbols_read = true;
	return ms_symbol_source_read(module->file, &module->copies, &module->table);
}

struct ms_error *ms_module_symbol(struct ms_module *module, uint64_t address,
				  struct ms_symbol *symbol)
{
	return read_symbols(module) ?: ms_symbol_table_at(&module->table, (int64_t)address, symbol);
}

static const uint8_t *bytes_at(struct ms_module *module, uint64_t address, size_t size, bool code)
{
	GElf_Addr bias;
	GElf_Ehdr header;
	GElf_Phdr segment;
	size_t file_size;
	Elf *elf = module->file ? dwfl_module_getelf(module->file, &bias) : NULL;
	const uint8_t *bytes = elf ? (const uint8_t *)elf_rawfile(elf, &file_size) : NULL;
	if (!bytes || !gelf_getehdr(elf, &header) || (code && header.e_machine != EM_X86_64))
		return NULL;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t at = address - bias - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && (!code || segment.p_flags & PF_X) &&
		    segment.p_offset <= file_size &&
		    segment.p_filesz <= file_size - segment.p_offset && at < segment.p_filesz &&
		    size <= segment.p_filesz - at)
			return bytes + segment.p_offset + at;
	}
	return NULL;
}

const uint8_t *ms_module_code(struct ms_module *module, uint64_t address, size_t size)
{
	return bytes_at(module, address, size, true);
}

const uint8_t *ms_module_data(struct ms_module *module, uint64_t address, size_t size)
{
	return bytes_at(module, address, size, false);
}

static bool find_section(struct ms_module *module, const char *name, GElf_Shdr *header)
{
	GElf_Addr bias;
	Elf *elf = module->file ? dwfl_module_getelf(module->file, &bias) : NULL;
	size_t names;
	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found = gelf_getshdr(section, header)
					    ? elf_strptr(elf, names, header->sh_name)
					    : NULL;
		if (found && strcmp(found, name) == 0) {
			header->sh_addr += bias;
			return true;
		}
	}
	return false;
}

static const uint8_t *section_bytes(struct ms_module *module, const char *name, GElf_Shdr *header)
{
	return find_section(module, name, header)
		       ? ms_module_data(module, header->sh_addr, header->sh_size)
		       : NULL;
}

bool ms_module_function_range(struct ms_module *module, uint64_t address, uint64_t *start,
			      uint64_t *end)
{
	GElf_Shdr header, text;
	const uint8_t *index = section_bytes(module, ".eh_frame_hdr", &header);
	struct ms_indexed_function function;
	if (!index || !find_section(module, ".text", &text) ||
	    !ms_unwind_index_find(
		    &(struct ms_unwind_index){ index, header.sh_addr, header.sh_size }, address,
		    &function))
		return false;
	*start = function.start;
	*end = function.next ?: text.sh_addr + text.sh_size;
	return address < *end;
}

static uint64_t texts_in(struct ms_module *module, const char *const *texts, size_t count)
{
	GElf_Shdr header;
	const uint8_t *constants = section_bytes(module, ".rodata", &header);
	return constants ? ms_texts_among(constants, header.sh_size, texts, count) : 0;
}

bool ms_module_has_text(struct ms_module *module, const char *text)
{
	return texts_in(module, &text, 1);
}

/* Rust's panics name their source files, and mutscope.h looks the collector up by name. */
static bool has_mark(struct ms_module *module, enum mark mark)
{
	static const char *const texts[] = {
		[MARK_RUST] = "library/std/src/", [MARK_API] = "mutscope_api"
	};
	if (!module->marks_sought)
		module->marks = texts_in(module, texts, MS_COUNT_OF(texts));
	module->marks_sought = true;
	return module->marks >> mark & 1;
}

bool ms_module_is_rust(struct ms_module *module)
{
	return has_mark(module, MARK_RUST);
}

bool ms_module_uses_api(struct ms_module *module)
{
	return has_mark(module, MARK_API);
}

struct ms_error *ms_module_find(struct ms_module *module, const char *name,
				struct ms_symbol *symbol)
{
	MS_TRY(read_symbols(module));
	*symbol = ms_symbol_table_find(&module->table, name);
	return NULL;
}

struct ms_error *ms_module_defines(struct ms_module *module, const char *const *names, size_t count,
				   uint64_t *defined)
{
	MS_TRY(read_symbols(module));
	*defined = ms_symbol_table_has(&module->table, names, count);
	for (size_t i = 0; i < count; i++)
		if (names[i] && *names[i] == '.' &&
		    find_section(module, names[i], &(GElf_Shdr){ 0 }))
			*defined |= UINT64_C(1) << i;
	return NULL;
}

static int add_ranges(Dwarf_Die *die, void *argument)
{
	struct ranges *ranges = argument;
	Dwarf_Addr base, start, end;
	/* Code that the linker discarded is left at address 0 or 1. */
	for (ptrdiff_t at = 0;
	     !ranges->error && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			ranges->error =
				ms_vec_push(&ranges->list,
					    (struct range){ (int64_t)start, (int64_t)end, *die });
	return ranges->error ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static Dwarf_Die *die_at(const struct ranges *ranges, uint64_t address)
{
	size_t after = ms_first_where(at, 0, ranges->list.count,
				      ranges->list.items[at].start > (int64_t)address);
	return after && (int64_t)address < ranges->list.items[after - 1].end
		       ? &ranges->list.items[after - 1].die
		       : NULL;
}

static bool is_python(const char *name)
{
	name += strncmp(name, "lib", strlen("lib")) == 0 ? strlen("lib") : 0;
	return strncmp(name, "python3.", strlen("python3.")) == 0;
}

/* Every stack ends in glibc, and all of a script's in Python. Their lines help nobody, and are slow
 * to read. */
static bool lines_are_useful(const struct ms_module *module)
{
	const char *name = ms_module_name(module);
	return module->file && !ms_is_glibc(name) && !is_python(name);
}

static struct ms_error *read_units(struct ms_module *module)
{
	if (module->units_read || !lines_are_useful(module))
		return NULL;
	module->units_read = true;
	for (Dwarf_Die *unit = NULL;
	     (unit = dwfl_module_nextcu(module->file, unit, &module->dwarf_bias));)
		add_ranges(unit, &module->units);
	return module->units.error ?: ms_vec_sort_by(&module->units.list, start);
}

static struct ms_error *find_function(struct ms_module *module, Dwarf_Die *unit, uint64_t address,
				      Dwarf_Die **function)
{
	const uint64_t *known = ms_map_find(&module->unit_indexes, (uintptr_t)unit->addr);
	size_t index = known ? *known : module->functions.count;
	if (!known) {
		MS_TRY(ms_vec_push(&module->functions, (struct ranges){ 0 }));
		MS_TRY(ms_map_put(&module->unit_indexes, (uintptr_t)unit->addr, index));
		struct ranges *functions = &module->functions.items[index];
		Dwarf_Die split = { 0 };
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		dwarf_getfuncs(split.addr ? &split : unit, add_ranges, functions, 0);
		MS_TRY(functions->error ?: ms_vec_sort_by(&functions->list, start));
	}
	*function = die_at(&module->functions.items[index], address);
	return NULL;
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
					?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute)
					?: dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

static void locate_call(Dwarf_Die *inlined, struct ms_source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit;
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_getsrcfiles(dwarf_diecu(inlined, &unit, NULL, NULL), &files, NULL) == 0)
		caller->file = dwarf_filesrc(files, file, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0)
		caller->line = (int)line;
}

/* Appends the functions inlined at the address, outermost first. */
static struct ms_error *add_inlined(Dwarf_Die scope, uint64_t address,
				    struct ms_source_frames *frames)
{
	for (bool more = dwarf_child(&scope, &scope) == 0;
	     more && frames->list.count < MS_MAX_FRAMES;) {
		int tag = dwarf_tag(&scope);
		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&scope, address) <= 0) {
			more = dwarf_siblingof(&scope, &scope) == 0;
			continue;
		}
		if (tag == DW_TAG_inlined_subroutine) {
			locate_call(&scope, &frames->list.items[frames->list.count - 1]);
			MS_TRY(ms_vec_push(&frames->list, (struct ms_source_frame){
								  .function = name_of(&scope) }));
		}
		more = dwarf_child(&scope, &scope) == 0;
	}
	return NULL;
}

static int stop_at_name(Dwarf_Die *function, void *wanted)
{
	const char *name = dwarf_diename(function);
	return name && strcmp(name, wanted) == 0 ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* One that is always inlined has no symbol, but is in the unit's debug information. */
static struct ms_error *find_counterpart(struct ms_module *module, Dwarf_Die *unit,
					 struct ms_source_frame *frame)
{
	char name[128];
	if (!frame->function || strncmp(frame->function, "_Z", 2) == 0 ||
	    !ms_counterpart_name(frame->function, name, sizeof name))
		return NULL;
	struct ms_symbol counterpart;
	MS_TRY(ms_module_find(module, name, &counterpart));
	frame->has_counterpart = counterpart.name != NULL;
	frame->has_counterpart =
		frame->has_counterpart || (unit && dwarf_getfuncs(unit, stop_at_name, name, 0) > 0);
	return NULL;
}

struct ms_error *ms_module_frames(struct ms_module *module, uint64_t address,
				  struct ms_source_frames *frames)
{
	struct ms_symbol symbol;
	MS_TRY(ms_module_symbol(module, address, &symbol));
	struct ms_source_frame outermost = { .function = symbol.name };
	MS_TRY(read_units(module));
	address -= module->dwarf_bias;
	Dwarf_Die *unit = die_at(&module->units, address), *function = NULL;
	if (unit)
		MS_TRY(find_function(module, unit, address, &function));
	if (function && !outermost.function)
		outermost.function = name_of(function);
	frames->list.count = 0;
	MS_TRY(ms_vec_push(&frames->list, outermost));
	if (function)
		MS_TRY(add_inlined(*function, address, frames));

	struct ms_source_frame *first = frames->list.items, *last = first + frames->list.count - 1;
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
	if (line && dwarf_lineno(line, &last->line) == 0)
		last->file = dwarf_linesrc(line, NULL, NULL);
	ms_vec_each (frame, &frames->list)
		MS_TRY(find_counterpart(module, unit, frame));
	for (; first < last; first++, last--) {
		struct ms_source_frame swapped = *first;
		*first = *last;
		*last = swapped;
	}
	return NULL;
}
