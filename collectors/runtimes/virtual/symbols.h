/* symbols.h: names a module's functions, hidden ones too if its file has a symbol table. */
#pragma once

#include "core/elf.h"

enum {
	MS_SYMBOL_FILTER_BITS = 1 << 18
};

struct ms_symbol_visitor {
	/* A library may have a million symbols, so `wants` is asked only about those with a bit. */
	uint64_t filter[MS_SYMBOL_FILTER_BITS / 64];
	bool (*wants)(void *state, uintptr_t function);
	/* A long name is cut. */
	void (*visit)(void *state, uintptr_t function, const char *name);
	void *state;
	_Alignas(8) unsigned char buffer[65536];
	char name[512];
	/* A part of the file's names, since those of one class lie together. */
	char names[4096];
	uint64_t names_offset, names_size;
};

static inline size_t ms_symbol_filter_bit(uintptr_t function)
{
	return function / 16 % MS_SYMBOL_FILTER_BITS;
}

void ms_symbols_visit(const struct link_map *module, struct ms_symbol_visitor *visitor);
