/* The searches of a module's symbols and constants, against plain scans. */
#include <stdbool.h>
#include <stdio.h>

#include "base/vec.h"
#include "record/symbolize/symbol_table.h"
#include "record/symbolize/text_search.h"
#include "unit/support.h"

static const char *const names[] = { "lock",
				     "_lock",
				     "__lock",
				     "lock_all",
				     "a_name_longer_than_any_prefix_1",
				     "a_name_longer_than_any_prefix_2",
				     NULL };

struct symbols {
	MS_VEC(struct ms_symbol) list;
	MS_VEC(Elf64_Sym) entries;
};

enum {
	NAME_SIZE = 32,
	BIAS = 4096
};

static char name_table[MS_COUNT_OF(names)][NAME_SIZE];

/* A quarter of the entries are of the kinds that do not count. */
static bool add_symbol(struct symbols *symbols, uint64_t *seed, int64_t start, int64_t name)
{
	Elf64_Sym entry = { .st_name = (Elf64_Word)(name * NAME_SIZE),
			    .st_info = random_below(seed, 2) ? STT_FUNC : STT_OBJECT,
			    .st_shndx = 1,
			    .st_value = (uint64_t)start - BIAS,
			    .st_size = 1 + (uint64_t)random_below(seed, 30) };
	int64_t flaw = random_below(seed, 16);
	entry.st_info = flaw == 0 ? STT_TLS : entry.st_info;
	entry.st_shndx = flaw == 1 ? SHN_UNDEF : entry.st_shndx;
	entry.st_size = flaw == 2 ? 0 : entry.st_size;
	entry.st_name = flaw == 3 ? sizeof name_table : entry.st_name;
	assert_ok(ms_vec_push(&symbols->entries, entry));
	if (flaw > 3)
		assert_ok(ms_vec_push(&symbols->list,
				      (struct ms_symbol){ start, start + (int64_t)entry.st_size,
							  name_table[name] }));
	return flaw > 3;
}

static struct ms_symbol scan_for(const struct symbols *symbols, int64_t address)
{
	int64_t nearest = INT64_MIN;
	struct ms_symbol best = { 0 };
	ms_vec_each (symbol, &symbols->list)
		if (symbol->start <= address && symbol->start > nearest)
			nearest = symbol->start;
	ms_vec_each (symbol, &symbols->list)
		if (symbol->start == nearest && address < symbol->end &&
		    (!best.name || strspn(symbol->name, "_") <= strspn(best.name, "_")))
			best = *symbol;
	return best;
}

static void symbols_are_found_by_address_and_name(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (size_t i = 0; names[i]; i++)
		snprintf(name_table[i], NAME_SIZE, "%s", names[i]);
	for (int round = 0; round < 500; round++) {
		struct symbols symbols = { 0 };
		int64_t range = 1 + random_below(&seed, 2000);
		uint64_t present = 0;
		for (int64_t left = random_below(&seed, round % 2 ? 6 : 200); left; left--) {
			int64_t start = random_below(&seed, range) +
					(random_below(&seed, 300) ? 0 : INT64_C(1) << 40);
			int64_t name = random_below(&seed, MS_COUNT_OF(names) - 1);
			present |= (uint64_t)add_symbol(&symbols, &seed, start, name) << name;
		}
		struct ms_symbol_table table = { symbols.entries.items, symbols.entries.count,
						 name_table[0], sizeof name_table, .bias = BIAS };
		assert_int_equal(ms_symbol_table_has(&table, names, MS_COUNT_OF(names)), present);
		for (size_t i = 0; names[i]; i++)
			assert_ptr_equal(ms_symbol_table_find(&table, names[i]).name,
					 present >> i & 1 ? name_table[i] : NULL);
		for (int i = 0; i < 200; i++) {
			int64_t address = random_below(&seed, range + 50) - 10 +
					  (i % 10 ? 0 : INT64_C(1) << 40);
			struct ms_symbol found, expected = scan_for(&symbols, address);
			assert_ok(ms_symbol_table_at(&table, address, &found));
			assert_memory_equal(&found, &expected, sizeof found);
		}
		ms_symbol_table_free(&table);
		ms_vec_free(&symbols.list);
		ms_vec_free(&symbols.entries);
	}
}

static void a_text_is_found_at_every_place_and_only_whole(void **state)
{
	(void)state;
	static const char *const texts[] = { "library/std/src/", "mutscope_api", "z" };
	enum {
		SIZE = 2100
	};
	uint8_t *bytes = malloc(SIZE);
	for (size_t i = 0; i < MS_COUNT_OF(texts); i++) {
		size_t length = strlen(texts[i]);
		for (size_t at = 0; at + length <= SIZE; at++) {
			memcpy((uint8_t *)memset(bytes, ' ', SIZE) + at, texts[i], length);
			assert_int_equal(ms_texts_among(bytes, SIZE, texts, 3), 1U << i);
			assert_int_equal(ms_texts_among(bytes, at + length - 1, texts, 3), 0);
			bytes[at + at % length] = '?';
			assert_int_equal(ms_texts_among(bytes, SIZE, texts, 3), 0);
		}
	}
	free(bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_found_by_address_and_name),
		cmocka_unit_test(a_text_is_found_at_every_place_and_only_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
