/* symbol_source.h: points a symbol table at the symbols that libdw finds for a module. They are
 * copied only if they are not one section of 64-bit entries, as when MiniDebugInfo adds to them. */
#pragma once

#include <elfutils/libdwfl.h>

#include "record/symbolize/symbol_table.h"

/* Start from zero. */
struct ms_symbol_copies {
	MS_VEC(Elf64_Sym) entries;
	MS_VEC(char) names;
};

/* The table can be used while `file` and `copies` last. */
struct ms_error *ms_symbol_source_read(Dwfl_Module *file, struct ms_symbol_copies *copies,
				       struct ms_symbol_table *table);
void ms_symbol_copies_free(struct ms_symbol_copies *copies);
