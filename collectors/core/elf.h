/* elf.h: looks into loaded modules. Unlike dlsym and dl_iterate_phdr, this takes no lock, calls no
 * malloc, and leaves dlerror alone. The caller knows that the module stays loaded meanwhile. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL if the address is in no module. */
const struct link_map *ms_elf_module_at(const void *address);

/* An exported symbol, or NULL. `old` asks for a version other than the default. */
void *ms_elf_lookup(const struct link_map *module, const char *name, bool old, size_t *size);
void *ms_elf_symbol(const struct link_map *module, const char *name);
/* As RTLD_NEXT does. It walks the loader's list, so it is for start-up. */
void *ms_elf_symbol_after(const struct link_map *module, const char *name);

/* Whether the text is part of the name of anything that the module imports or exports. */
bool ms_elf_mentions(const struct link_map *module, const char *text);

/* Where the module's calls to an imported function go, which may be a stub that binds lazily; NULL
 * if it imports none of that name. */
void *ms_elf_import(const struct link_map *module, const char *name);
/* Makes the module's calls to an imported function go to `target`. Returns where they went
 * before, or NULL if nothing changed. */
void *ms_elf_redirect(const struct link_map *module, const char *name, void *target);

/* Makes later look-ups of a function that the module exports, by dlsym or by the loader, find
 * `target`. Returns the function, or NULL if nothing changed. */
void *ms_elf_reexport(const struct link_map *module, const char *name, void *target);

/* A quick test, which spares most modules a walk over their slots. */
bool ms_elf_may_import(const struct link_map *module, bool (*wanted)(const char *name));
/* The next slot that the loader fills by name, or NULL. Start with a position of 0. */
void **ms_elf_next_slot(const struct link_map *module, const char **name, size_t *position);
/* The version that the slot just before `position` asks for, or NULL. */
const char *ms_elf_slot_version(const struct link_map *module, size_t position);
/* Whether some slots lie among its code, where they cannot be written. */
bool ms_elf_has_slots_in_code(const struct link_map *module);
/* Returns what the slot held, or NULL if it cannot be written. */
void *ms_elf_replace(const struct link_map *module, void **slot, void *target);

struct ms_range {
	uintptr_t start, end;
};

static inline bool ms_range_holds(struct ms_range range, const void *address, size_t size)
{
	uintptr_t at = (uintptr_t)address;
	return at >= range.start && at < range.end && size <= range.end - at;
}

/* The loaded segment around an address, if it has this PF_ flag; otherwise empty. */
struct ms_range ms_elf_segment_at(const void *address, ElfW(Word) flag);
/* What the loader makes read-only once it has relocated it: virtual tables, among others. */
struct ms_range ms_elf_relocated_constants(const struct link_map *module);
/* The code and constants that hold no address, since the loader moves the module and does not
 * write there. It is empty for a module at a fixed address. */
struct ms_range ms_elf_unrelocated(const struct link_map *module);
bool ms_elf_protect_constants(const struct link_map *module, bool read_only);

/* The pages of the module's first mapping of its file. */
bool ms_elf_first_mapping(const struct link_map *module, uintptr_t *start, uintptr_t *end);

/* How many bytes from there on are in one readable segment of the module, which may be NULL. */
size_t ms_elf_readable_size(const struct link_map *module, uintptr_t address);

/* The module's first readable segment of code, or NULL. */
const void *ms_elf_code(const struct link_map *module, size_t *size);

/* Returns its size, or 0. */
size_t ms_elf_build_id(const struct link_map *module, const void **id);
