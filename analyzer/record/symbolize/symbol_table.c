#include "record/symbolize/symbol_table.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum {
	PREFIX = 16,
	NAMES_AHEAD = 16,
	SYMBOLS_PER_REGION = 4
};

static bool is_listed(const struct ms_symbol_table *table, const Elf64_Sym *entry)
{
	int type = ELF64_ST_TYPE(entry->st_info);
	return (type == STT_FUNC || type == STT_OBJECT) && entry->st_size &&
	       entry->st_shndx != SHN_UNDEF && entry->st_name < table->names_size;
}

static struct ms_symbol symbol_of(const struct ms_symbol_table *table, const Elf64_Sym *entry)
{
	uint64_t start = entry->st_value + table->bias;
	return (struct ms_symbol){ (int64_t)start, (int64_t)(start + entry->st_size),
				   table->names + entry->st_name };
}

#define each_entry(entry, table)                                                                   \
	for (const Elf64_Sym *entry = (table)->entries;                                            \
	     entry && entry != (table)->entries + (table)->count; entry++)                         \
		if (is_listed(table, entry))

static size_t region_of(const struct ms_symbol_table *table, int64_t address)
{
	return ((uint64_t)address - (uint64_t)table->lowest) >> table->region_bits;
}

static struct ms_error *chain_regions(struct ms_symbol_table *table)
{
	int64_t highest = INT64_MIN;
	table->lowest = INT64_MAX;
	each_entry (entry, table) {
		table->lowest = MIN(table->lowest, symbol_of(table, entry).start);
		highest = MAX(highest, symbol_of(table, entry).start);
	}
	highest = MAX(highest, table->lowest);
	while (region_of(table, highest) > 1 + table->count / SYMBOLS_PER_REGION)
		table->region_bits++;
	MS_TRY(ms_vec_resize(&table->previous, table->count));
	MS_TRY(ms_vec_resize(&table->last_in_region, region_of(table, highest) + 1));
	each_entry (entry, table) {
		uint32_t *last = &table->last_in_region
					  .items[region_of(table, symbol_of(table, entry).start)];
		table->previous.items[entry - table->entries] = *last;
		*last = (uint32_t)(entry - table->entries) + 1;
	}
	return NULL;
}

/* Returns false if no symbol of the region starts at the address or before it. */
static bool search_region(const struct ms_symbol_table *table, size_t region, int64_t address,
			  struct ms_symbol *best)
{
	bool found = false;
	int64_t nearest = INT64_MIN;
	for (uint32_t number = table->last_in_region.items[region]; number;
	     number = table->previous.items[number - 1]) {
		struct ms_symbol symbol = symbol_of(table, &table->entries[number - 1]);
		if (symbol.start > address || symbol.start < nearest)
			continue;
		if (symbol.start > nearest)
			*best = (struct ms_symbol){ 0 };
		nearest = symbol.start;
		found = true;
		/* Of several names for one thing, the public one has the fewest leading
		 * underscores. */
		if (address < symbol.end &&
		    (!best->name || strspn(symbol.name, "_") < strspn(best->name, "_")))
			*best = symbol;
	}
	return found;
}

struct ms_error *ms_symbol_table_at(struct ms_symbol_table *table, int64_t address,
				    struct ms_symbol *symbol)
{
	*symbol = (struct ms_symbol){ 0 };
	if (!table->last_in_region.count)
		MS_TRY(chain_regions(table));
	if (!table->last_in_region.items[0] || address < table->lowest)
		return NULL;
	size_t region = MIN(region_of(table, address), table->last_in_region.count - 1);
	while (!search_region(table, region, address, symbol))
		region--;
	return NULL;
}

struct ms_symbol ms_symbol_table_find(const struct ms_symbol_table *table, const char *name)
{
	struct ms_symbol found = { 0 };
	each_entry (entry, table) {
		struct ms_symbol symbol = symbol_of(table, entry);
		if (symbol.name[0] == name[0] && (!found.name || symbol.start >= found.start) &&
		    strcmp(symbol.name, name) == 0)
			found = symbol;
	}
	return found;
}

uint64_t ms_symbol_table_has(const struct ms_symbol_table *table, const char *const *names,
			     size_t count)
{
	/* The names that have each byte at each place. */
	uint64_t having[PREFIX][UCHAR_MAX + 1] = { 0 }, found = 0;
	for (size_t i = 0; i < count; i++)
		for (size_t at = 0; names[i] && at < PREFIX && at <= strlen(names[i]); at++)
			having[at][(unsigned char)names[i][at]] |= UINT64_C(1) << i;
	each_entry (entry, table) {
		size_t ahead =
			MIN((size_t)(entry - table->entries) + NAMES_AHEAD, table->count - 1);
		__builtin_prefetch(table->names +
				   MIN(table->entries[ahead].st_name, table->names_size));
		const char *name = table->names + entry->st_name;
		uint64_t alike = having[0][(unsigned char)*name];
		for (size_t at = 1; alike && at < PREFIX && name[at - 1]; at++)
			alike &= having[at][(unsigned char)name[at]];
		for (; alike; alike &= alike - 1)
			if (strcmp(name, names[__builtin_ctzll(alike)]) == 0)
				found |= alike & -alike;
	}
	return found;
}

void ms_symbol_table_free(struct ms_symbol_table *table)
{
	ms_vec_free(&table->last_in_region);
	ms_vec_free(&table->previous);
}
