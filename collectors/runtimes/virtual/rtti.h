/* rtti.h: finds virtual tables among a module's relocated constants, by the Itanium C++ ABI. */
#pragma once

#include "runtimes/virtual/virtual.h"

enum {
	MS_MAX_METHODS = 32
};

struct ms_vtable {
	void **methods;
	const char *type; /* the mangled name of its class */
	uint8_t row;
	uint8_t method_count; /* at most MS_MAX_METHODS */
};

/* The tables by which objects are used as the base of one of the rows, which end with NULL. Returns
 * how many there are, which may be more than it had room for. */
size_t ms_rtti_find(const struct link_map *module, const struct ms_virtual_row *const *rows,
		    struct ms_vtable *tables, size_t room);

/* False if `start` is NULL. Most names differ at once, so this does not measure them first. */
static inline bool ms_starts_with(const char *text, const char *start)
{
	while (start && *start && *start == *text)
		start++, text++;
	return start && !*start;
}
