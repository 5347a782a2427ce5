/* symbol_table.h: the functions and variables of one module, by address and by name.
 * .unsorted: a library can have a million symbols, of which a trace needs a few hundred. So they
 * stay where the file has them, and are only chained by the region in which they start.
 */
#pragma once

#include <elf.h>
#include <stdint.h>

#include "base/vec.h"

struct ms_symbol {
	int64_t start, end;
	const char *name;
};

/* Set the first five in a zeroed one, and change them no more after the first search. */
struct ms_symbol_table {
	const Elf64_Sym *entries; /* only functions and variables that have a size count */
	size_t count;
	const char *names; /* its last byte is 0 */
	size_t names_size;
	uint64_t bias; /* added to each address */
	/* Indexes plus 1: of each region's last symbol, and of the one before each in its region.
	 */
	MS_VEC(uint32_t) last_in_region, previous;
	int64_t lowest;
	unsigned region_bits;
};

/* Each gives all zero if there is none. */
struct ms_error *ms_symbol_table_at(struct ms_symbol_table *table, int64_t address,
				    struct ms_symbol *symbol);
struct ms_symbol ms_symbol_table_find(const struct ms_symbol_table *table, const char *name);

/* Gives a bit for each of up to 64 names that it has. A name may be NULL. */
uint64_t ms_symbol_table_has(const struct ms_symbol_table *table, const char *const *names,
			     size_t count);
void ms_symbol_table_free(struct ms_symbol_table *table);
