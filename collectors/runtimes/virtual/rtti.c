#include "runtimes/virtual/rtti.h"

#include <string.h>

#include "core/memory.h"

enum {
	BASE_IS_VIRTUAL = 1,
	BASE_OFFSET_SHIFT = 8,
	MAX_BASE_OFFSET = 1 << 16,
	KNOWN_SEGMENTS = 16,
	KNOWN_BASES = 128,
	DESTRUCTORS = 2 /* which an abstract class may leave null */
};

struct type_info {
	const struct type_info *const *methods; /* the word before them describes its own type */
	const char *name;
	union {
		const struct type_info *base;
		struct {
			unsigned flags, base_count;
		};
	};
	struct {
		const struct type_info *type;
		long offset_and_flags;
	} bases[];
};

struct search {
	const struct ms_virtual_row *const *rows;
	struct ms_range constants, unrelocated, code;
	/* The `methods` of the two kinds of type_info that have bases, once they have been met. */
	const void *one_base, *several_bases;
	/* Most classes have one of a few bases, from a few other modules. */
	struct ms_range readable[KNOWN_SEGMENTS];
	size_t readable_count;
	struct known_base {
		const struct type_info *type;
		int row;
	} known_bases[KNOWN_BASES];
};

static bool is_readable(struct search *search, const void *address, size_t size)
{
	if ((uintptr_t)address % sizeof(void *))
		return false;
	if (ms_range_holds(search->constants, address, size))
		return true;
	for (size_t i = 0; i < KNOWN_SEGMENTS; i++)
		if (ms_range_holds(search->readable[i], address, size))
			return true;
	struct ms_range segment = ms_elf_segment_at(address, PF_R);
	if (segment.end)
		search->readable[search->readable_count++ % KNOWN_SEGMENTS] = segment;
	return ms_range_holds(segment, address, size);
}

static bool is_named(const struct type_info *type, const char *name)
{
	return ms_range_holds(ms_elf_segment_at(type->name, PF_R), type->name, strlen(name) + 1) &&
	       strcmp(type->name, name) == 0;
}

/* Whether these words describe a class with bases. The C++ library may be linked in and hidden,
 * so its classes are known by their own type information. */
static bool has_bases(struct search *search, const struct type_info *type)
{
	/* Most candidates point to code or text, and each page that is read costs a fault. */
	if (ms_range_holds(search->unrelocated, type, 1) ||
	    !is_readable(search, type, sizeof *type) || !type->methods)
		return false;
	if (type->methods == search->one_base || type->methods == search->several_bases)
		return true;
	if (!is_readable(search, type->methods - 1, sizeof(void *)) ||
	    !is_readable(search, type->methods[-1], sizeof *type))
		return false;
	if (is_named(type->methods[-1], "N10__cxxabiv120__si_class_type_infoE"))
		search->one_base = type->methods;
	else if (is_named(type->methods[-1], "N10__cxxabiv121__vmi_class_type_infoE"))
		search->several_bases = type->methods;
	else
		return false;
	return true;
}

/* GCC marks the types of one file with a star. */
static const char *name_of(const struct type_info *type)
{
	return type->name + (type->name[0] == '*');
}

static int row_among_bases(struct search *search, const struct type_info *type, long offset);

/* NOLINTNEXTLINE(misc-no-recursion) */
static int row_of(struct search *search, const struct type_info *type, long offset)
{
	if (!type || offset < 0)
		return -1;
	if (offset)
		return row_among_bases(search, type, offset);
	struct known_base *known =
		&search->known_bases[ms_hash_step(0, (uintptr_t)type) % KNOWN_BASES];
	if (known->type == type)
		return known->row;
	int row = 0;
	while (search->rows[row] && !ms_starts_with(name_of(type), search->rows[row]->base))
		row++;
	if (!search->rows[row])
		row = row_among_bases(search, type, 0);
	*known = (struct known_base){ type, row };
	return row;
}

/* The row whose base lies at this offset in the type, or -1. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int row_among_bases(struct search *search, const struct type_info *type, long offset)
{
	if (!has_bases(search, type))
		return -1;
	if (type->methods == search->one_base)
		return row_of(search, type->base, offset);
	int row = -1;
	for (unsigned i = 0; row < 0 && i < type->base_count; i++) {
		long place = type->bases[i].offset_and_flags;
		if (!(place & BASE_IS_VIRTUAL))
			row = row_of(search, type->bases[i].type,
				     offset - (place >> BASE_OFFSET_SHIFT));
	}
	return row;
}

static bool is_code(struct search *search, const void *address)
{
	if (ms_range_holds(search->code, address, 1))
		return true;
	struct ms_range code = ms_elf_segment_at(address, PF_X);
	if (code.end)
		search->code = code;
	return code.end;
}

static uint8_t count_methods(struct search *search, void *const *methods)
{
	uint8_t count = 0;
	while (count < MS_MAX_METHODS &&
	       ms_range_holds(search->constants, methods + count, sizeof *methods) &&
	       (methods[count] ? is_code(search, methods[count]) : count < DESTRUCTORS))
		count++;
	return count;
}

static bool is_excepted(const struct ms_virtual_row *row, const char *type)
{
	for (size_t i = 0; i < sizeof row->except / sizeof *row->except && row->except[i]; i++)
		if (strstr(type, row->except[i]))
			return true;
	return false;
}

/* A table opens with the negated offset of its part of the object, and the object's type. */
size_t ms_rtti_find(const struct link_map *module, const struct ms_virtual_row *const *rows,
		    struct ms_vtable *tables, size_t room)
{
	struct search search = { rows, .constants = ms_elf_relocated_constants(module),
				 .unrelocated = ms_elf_unrelocated(module) };
	size_t count = 0;
	void **word = ms_pointer((search.constants.start + sizeof *word - 1) & -sizeof *word);
	for (; (uintptr_t)(word + 2) < search.constants.end; word++) {
		uintptr_t offset = -(uintptr_t)word[0];
		if (offset >= MAX_BASE_OFFSET || (uintptr_t)word[1] < MAX_BASE_OFFSET)
			continue;
		int row = row_among_bases(&search, word[1], (long)offset);
		if (row < 0 || is_excepted(rows[row], name_of(word[1])))
			continue;
		uint8_t methods = count_methods(&search, word + 2);
		if (methods > DESTRUCTORS && count++ < room)
			tables[count - 1] = (struct ms_vtable){ word + 2, name_of(word[1]),
								(uint8_t)row, methods };
	}
	return count;
}
