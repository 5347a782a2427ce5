#include "symbols.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <mutscope.h>

#include "heap.h"

struct shard {
	pthread_mutex_t lock;
	struct symbol **buckets;
	size_t bucket_count, symbol_count, acquisitions;
};

struct scope {
	struct shard *shard;
	uint32_t number, names_made;
};

struct symbols {
	struct shard *shards;
	size_t shard_count, scope_count;
};

/* FNV-1a. */
uint32_t hash_bytes(uint32_t seed, const void *bytes, size_t size)
{
	uint32_t hash = 2166136261U ^ seed * 2654435761U;
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
	return hash;
}

struct symbols *symbols_new(size_t shard_count)
{
	struct symbols *symbols = NEW(struct symbols);
	symbols->shards = NEW_ARRAY(struct shard, shard_count);
	symbols->shard_count = shard_count;
	for (size_t i = 0; i < shard_count; i++) {
		pthread_mutex_init(&symbols->shards[i].lock, NULL);
		/* Locks that share a name are one row, so one budget fits any number of shards. */
		mutscope_lock_name(&symbols->shards[i].lock, "symbol_table");
	}
	return symbols;
}

/* Workers take functions in order, so dealing scopes out in turn keeps them apart. */
struct scope *symbols_new_scope(struct symbols *symbols)
{
	struct scope *scope = NEW(struct scope);
	scope->number = symbols->scope_count++;
	scope->shard = &symbols->shards[scope->number % symbols->shard_count];
	return scope;
}

size_t symbols_acquisitions(const struct symbols *symbols)
{
	size_t total = 0;
	for (size_t i = 0; i < symbols->shard_count; i++)
		total += symbols->shards[i].acquisitions;
	return total;
}

void scope_lock(struct scope *scope)
{
	pthread_mutex_lock(&scope->shard->lock);
	scope->shard->acquisitions++;
}

void scope_unlock(struct scope *scope)
{
	pthread_mutex_unlock(&scope->shard->lock);
}

static void shard_link(struct shard *shard, struct symbol *symbol)
{
	struct symbol **bucket = &shard->buckets[symbol->hash % shard->bucket_count];
	symbol->next = *bucket;
	*bucket = symbol;
}

static void shard_grow(struct shard *shard)
{
	struct symbol **old = shard->buckets;
	size_t old_count = shard->bucket_count;
	shard->bucket_count = 2 * old_count + 61;
	shard->buckets = NEW_ARRAY(struct symbol *, shard->bucket_count);
	for (size_t i = 0; i < old_count; i++) {
		for (struct symbol *symbol = old[i], *next; symbol; symbol = next) {
			next = symbol->next;
			shard_link(shard, symbol);
		}
	}
}

struct symbol *scope_intern_locked(struct scope *scope, const void *bytes, size_t size)
{
	struct shard *shard = scope->shard;
	if (shard->symbol_count == shard->bucket_count)
		shard_grow(shard);

	uint32_t hash = hash_bytes(scope->number, bytes, size);
	struct symbol *symbol = shard->buckets[hash % shard->bucket_count];
	for (; symbol; symbol = symbol->next)
		if (symbol->hash == hash && symbol->scope == scope && symbol->size == size &&
		    !memcmp(symbol->text, bytes, size))
			return symbol;

	symbol = heap_allocate(sizeof *symbol + size + 1);
	*symbol = (struct symbol){ .scope = scope, .hash = hash, .size = size };
	memcpy(symbol->text, bytes, size);
	symbol->text[size] = '\0';
	shard_link(shard, symbol);
	shard->symbol_count++;
	return symbol;
}

struct symbol *scope_intern(struct scope *scope, const char *text)
{
	scope_lock(scope);
	struct symbol *symbol = scope_intern_locked(scope, text, strlen(text));
	scope_unlock(scope);
	return symbol;
}

struct symbol *scope_fresh_name(struct scope *scope, const char *stem)
{
	struct symbol *name;
	do {
		char text[64];
		snprintf(text, sizeof text, "%s_%u", stem, scope->names_made++);
		name = scope_intern(scope, text);
	} while (name->taken);
	name->taken = true;
	return name;
}
