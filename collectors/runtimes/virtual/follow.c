/* follow.c: learns where a module's tables keep each row's methods, and puts stand-ins there. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runtimes/virtual/stand_ins.h"
#include "runtimes/virtual/symbols.h"

enum {
	MAX_TABLES = 8192,
	BUCKETS = 1 << 13,
	CLEAR_MAJORITY = 16 /* after which no more names are read, at a system call each */
};

/* The linker may give unlike methods one address, and a class may add an overload of its own. So
 * a place is taken for a method only if most of the symbols found there say so. */
struct votes {
	int for_method[MS_MAX_METHODS], for_namer[MS_MAX_METHODS];
};

/* What has been asked for, row by row. */
static struct {
	const struct link_map *module;
	size_t count;
	const struct ms_virtual_row *rows[MS_MAX_VIRTUAL_ROWS + 1];
	const struct ms_virtual_request *requests[MS_MAX_VIRTUAL_ROWS + 1];
} wanted;

struct survey {
	struct votes votes[MS_MAX_VIRTUAL_ROWS];
	size_t table_count;
	uint8_t shared_methods[MS_MAX_VIRTUAL_ROWS]; /* the base has no more than its shortest table
						      */
	/* Chains of the places that hold a function, each numbered from 1 by table and index. */
	uint32_t first_place[BUCKETS];
	struct ms_vtable tables[MAX_TABLES]; /* what follows need not be cleared */
	uint32_t next_place[MAX_TABLES * MS_MAX_METHODS + 1];
	struct ms_symbol_visitor visitor;
};

static uint32_t *bucket_of(struct survey *survey, uintptr_t function)
{
	return &survey->first_place[ms_hash_step(0, function) % BUCKETS];
}

static const struct ms_vtable *table_of(const struct survey *survey, uint32_t place)
{
	return &survey->tables[(place - 1) / MS_MAX_METHODS];
}

/* The first place from this one on that holds the function, or 0. */
static uint32_t place_with(const struct survey *survey, uint32_t place, uintptr_t function)
{
	while (place && (uintptr_t)table_of(survey, place)->methods[(place - 1) % MS_MAX_METHODS] !=
				function)
		place = survey->next_place[place];
	return place;
}

static void count_shared_methods(struct survey *survey)
{
	for (const struct ms_vtable *table = survey->tables;
	     table < survey->tables + survey->table_count; table++) {
		uint8_t *count = &survey->shared_methods[table->row];
		if (!*count || table->method_count < *count)
			*count = table->method_count;
	}
}

static void index_places(struct survey *survey)
{
	for (uint32_t table = 0; table < survey->table_count; table++)
		for (uint32_t i = 0; i < survey->shared_methods[survey->tables[table].row]; i++) {
			uintptr_t function = (uintptr_t)survey->tables[table].methods[i];
			uint32_t place = table * MS_MAX_METHODS + i + 1;
			uint32_t *bucket = bucket_of(survey, function);
			survey->next_place[place] = *bucket;
			*bucket = place;
			size_t bit = ms_symbol_filter_bit(function);
			survey->visitor.filter[bit / 64] |= UINT64_C(1) << bit % 64;
		}
}

static bool is_in_undecided_place(void *state, uintptr_t function)
{
	struct survey *survey = state;
	for (uint32_t place = *bucket_of(survey, function);
	     (place = place_with(survey, place, function)); place = survey->next_place[place]) {
		const struct votes *votes = &survey->votes[table_of(survey, place)->row];
		size_t index = (place - 1) % MS_MAX_METHODS;
		if (abs(votes->for_method[index]) < CLEAR_MAJORITY ||
		    abs(votes->for_namer[index]) < CLEAR_MAJORITY)
			return true;
	}
	return false;
}

/* What follows the name of the class, or NULL unless the symbol is a member of it. */
static const char *member_of(const char *symbol, const char *type)
{
	if (!ms_starts_with(symbol, "_ZN"))
		return NULL;
	symbol += strlen("_ZN");
	symbol += *symbol == 'K';
	bool nested = *type == 'N';
	size_t length = strlen(type) - (nested ? strlen("NE") : 0);
	return strncmp(symbol, type + nested, length) == 0 ? symbol + length : NULL;
}

/* If the namer is the whole symbol of an inherited method, what overrides it ends the same. */
static bool is_namer(const char *member, const char *namer)
{
	const char *end = namer && *member ? strstr(namer, member) : NULL;
	return ms_starts_with(member, namer) || (end && !end[strlen(member)]);
}

static void vote(void *state, uintptr_t function, const char *symbol)
{
	struct survey *survey = state;
	for (uint32_t place = *bucket_of(survey, function);
	     (place = place_with(survey, place, function)); place = survey->next_place[place]) {
		const struct ms_vtable *table = table_of(survey, place);
		const struct ms_virtual_row *row = wanted.rows[table->row];
		const char *member = member_of(symbol, table->type);
		size_t index = (place - 1) % MS_MAX_METHODS;
		struct votes *votes = &survey->votes[table->row];
		votes->for_namer[index] += ms_starts_with(symbol, row->namer);
		if (!member)
			continue;
		bool is_method = false;
		for (size_t i = 0; i < MS_COUNT_OF(row->methods); i++)
			is_method |= ms_starts_with(member, row->methods[i]);
		votes->for_method[index] += is_method ? 1 : -1;
		votes->for_namer[index] += is_namer(member, row->namer) ? 1 : -1;
	}
}

static void choose_namer(struct ms_stand_in *stand_in, const struct link_map *module,
			 const struct votes *votes, uint8_t count)
{
	for (uint8_t i = count; i-- > 0;)
		if (votes->for_namer[i] > 0)
			stand_in->namer = i;
	if (!stand_in->namer || !strstr(stand_in->row->namer, "B5cxx11"))
		return;
	stand_in->release = ms_elf_import(module, "_ZdlPvm") ?: ms_elf_import(module, "_ZdlPv");
	if (!stand_in->release)
		stand_in->namer = 0;
}

static enum ms_virtual_result follow_row(const struct survey *survey, size_t row)
{
	const struct votes *votes = &survey->votes[row];
	uint8_t count = survey->shared_methods[row];
	struct ms_stand_in stand_in = { .runtime = (uint8_t)wanted.requests[row]->runtime,
					.row = wanted.rows[row] };
	choose_namer(&stand_in, wanted.module, votes, count);
	enum ms_virtual_result result =
		count && !stand_in.row->phase ? MS_VIRTUAL_UNNAMED : MS_VIRTUAL_ABSENT;
	for (; stand_in.method < count; stand_in.method++) {
		if (votes->for_method[stand_in.method] <= 0)
			continue;
		result = MS_VIRTUAL_FOLLOWED;
		for (size_t i = 0; i < survey->table_count; i++) {
			stand_in.table = survey->tables[i];
			if (stand_in.table.row == row && !ms_stand_in_install(stand_in))
				return MS_VIRTUAL_REFUSED;
		}
	}
	return result;
}

/* Returns false if the tables are too many, or cannot be changed. */
static bool follow_rows(struct survey *survey, enum ms_virtual_result results[MS_MAX_VIRTUAL_ROWS])
{
	survey->table_count = ms_rtti_find(wanted.module, wanted.rows, survey->tables, MAX_TABLES);
	if (!survey->table_count || survey->table_count > MAX_TABLES)
		return !survey->table_count;
	count_shared_methods(survey);
	memset(survey->visitor.filter, 0, sizeof survey->visitor.filter);
	index_places(survey);
	survey->visitor.wants = is_in_undecided_place;
	survey->visitor.visit = vote;
	survey->visitor.state = survey;
	ms_symbols_visit(wanted.module, &survey->visitor);
	if (!ms_elf_protect_constants(wanted.module, false))
		return false;
	for (size_t row = 0; row < wanted.count; row++)
		results[row] = follow_row(survey, row);
	ms_elf_protect_constants(wanted.module, true);
	return true;
}

void ms_virtual_serve_requests(void)
{
	static struct survey *survey;
	if (!wanted.count)
		return;
	if (survey)
		memset(survey, 0, offsetof(struct survey, tables));
	else
		survey = ms_memory_map(sizeof *survey);
	enum ms_virtual_result results[MS_MAX_VIRTUAL_ROWS] = { MS_VIRTUAL_ABSENT },
			       worst = MS_VIRTUAL_ABSENT;
	bool is_refused = !survey || !follow_rows(survey, results);
	for (size_t row = 0; row < wanted.count; row++) {
		worst = results[row] > worst ? results[row] : worst;
		if (wanted.requests[row + 1] == wanted.requests[row])
			continue;
		wanted.requests[row]->answer(is_refused ? MS_VIRTUAL_REFUSED : worst);
		worst = MS_VIRTUAL_ABSENT;
	}
	memset(&wanted, 0, sizeof wanted);
}

void ms_virtual_follow(const struct link_map *module, const struct ms_virtual_request *request)
{
	size_t count = 0;
	while (request->rows[count].base)
		count++;
	if (module != wanted.module || wanted.count + count > MS_MAX_VIRTUAL_ROWS)
		ms_virtual_serve_requests();
	wanted.module = module;
	for (size_t row = 0; row < count; row++) {
		wanted.rows[wanted.count] = &request->rows[row];
		wanted.requests[wanted.count++] = request;
	}
}
