#include "record/session/locks/locks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "record/symbolize/assignment.h"
#include "runtimes/cpython/library.h"

enum {
	MAX_FUTEX_WORDS = 1 << 16,
	MAX_FILES = 4096
};

struct ms_live_lock {
	int64_t id;
	uint32_t segment;		/* in which it was last declared */
	uint32_t life;			/* of its class's number */
	struct ms_class_origin *origin; /* until it is named */
	char *name, *label;
	enum ms_lock_kind kind;
	uint32_t flags;
	bool counted, has_given_name;
	int64_t acquisitions, instances; /* not yet written */
	int64_t seen_instances, written_instances;
};

static struct ms_error *lock_at_key(struct ms_live_locks *locks, struct ms_map *map, uint64_t key,
				    uint32_t *lock)
{
	const uint64_t *known = ms_map_find(map, key);
	*lock = (uint32_t)(known ? *known : locks->list.count);
	if (known)
		return NULL;
	MS_TRY(ms_vec_push(&locks->list,
			   (struct ms_live_lock){ .kind = MS_LOCK_MIXED, .counted = true }));
	return ms_map_put(map, key, *lock);
}

struct ms_error *ms_locks_of_class(struct ms_live_locks *locks, uint32_t lock_class, uint32_t *lock)
{
	return lock_at_key(locks, &locks->classes, lock_class % MS_MAX_CLASSES, lock);
}

/* The class's number has gone to another. Counts that are yet to be written are that one's. */
static void begin_next_life(struct ms_live_lock *lock, uint32_t life)
{
	free(lock->name);
	free(lock->label);
	*lock = (struct ms_live_lock){ .life = life,
				       .origin = lock->origin,
				       .acquisitions = lock->acquisitions,
				       .instances = lock->instances };
}

struct ms_error *ms_locks_define(struct ms_live_locks *locks, struct ms_sink *sink,
				 const struct ms_class_event *event)
{
	static const enum ms_lock_kind kinds[MS_CLASS_KIND_COUNT] = {
		[MS_CLASS_MUTEX] = MS_LOCK_MUTEX,	  [MS_CLASS_RWLOCK] = MS_LOCK_RWLOCK,
		[MS_CLASS_SPINLOCK] = MS_LOCK_SPINLOCK,	  [MS_CLASS_FUTEX] = MS_LOCK_FUTEX,
		[MS_CLASS_RUNTIME] = MS_LOCK_RUNTIME,	  [MS_CLASS_GIL] = MS_LOCK_GIL,
		[MS_CLASS_SEMAPHORE] = MS_LOCK_SEMAPHORE,
	};
	uint32_t index;
	MS_TRY(ms_locks_of_class(locks, event->lock_class, &index));
	struct ms_live_lock *lock = &locks->list.items[index];
	const struct ms_class_origin *sent = &event->origin;
	if (sent->life != lock->life)
		begin_next_life(lock, sent->life);
	/* Streams are read in turn, so a renaming may come before the first definition. */
	bool is_named = sent->name[0];
	if (lock->has_given_name && !is_named)
		return NULL;
	lock->has_given_name = is_named;
	if (!lock->origin && !(lock->origin = malloc(sizeof *lock->origin)))
		return &ms_out_of_memory;
	struct ms_class_origin *origin = memcpy(lock->origin, sent, sizeof *origin);
	origin->name[sizeof origin->name - 1] = '\0';
	origin->depth = origin->depth < MS_NAMING_FRAMES ? origin->depth : MS_NAMING_FRAMES;
	lock->kind = event->kind < MS_COUNT_OF(kinds) ? kinds[event->kind] : MS_LOCK_MIXED;
	lock->counted = lock->kind != MS_LOCK_FUTEX && lock->kind != MS_LOCK_SEMAPHORE;
	lock->segment = 0;
	if (lock->kind == MS_LOCK_GIL)
		locks->gil = index + 1;
	/* It may have been written already under an earlier name. */
	int64_t id;
	return lock->id ? ms_locks_write(locks, sink, index, &id) : NULL;
}

static struct ms_error *name_after_code(const struct ms_stack_summary *summary, char **name)
{
	/* Every Python file has a function of this name. */
	bool is_top =
		summary->file && summary->function && strcmp(summary->function, "<module>") == 0;
	int length = is_top ? asprintf(name, "%s", ms_short_file_name(summary->file))
		     : summary->function
			     ? asprintf(name, "%s", summary->function)
			     : asprintf(name, "lock in %s", summary->module ?: "unknown code");
	if (length < 0)
		*name = NULL;
	return *name ? NULL : &ms_out_of_memory;
}

/* `deed` is what the code did to the lock; `variable` holds the lock, or is NULL. */
static struct ms_error *label_after_code(struct ms_live_lock *lock, const char *variable,
					 const char *deed, const struct ms_stack_summary *code)
{
	if (!code->module && !code->file)
		return NULL;
	char place[320];
	if (code->file)
		snprintf(place, sizeof place, "%.256s:%" PRIu32, ms_short_file_name(code->file),
			 code->line);
	else
		snprintf(place, sizeof place, "%.256s+0x%" PRIx64, code->module,
			 ms_address_offset(code->address));
	if (code->caller)
		sprintf(strchr(place, '\0'), " from +0x%" PRIx64, ms_address_offset(code->caller));
	const char *noun = lock->kind == MS_LOCK_FUTEX || lock->kind == MS_LOCK_RUNTIME
				   ? "lock"
				   : ms_lock_kind_name(lock->kind);
	int length;
	if (variable)
		length = asprintf(&lock->label, "%s (%s at %s)", variable, deed, place);
	else if (code->function)
		length = asprintf(&lock->label, "%s %s %s %s (%s)", noun, deed,
				  code->skipped_unnamed ? "under" : "in", code->function, place);
	else
		length = asprintf(&lock->label, "%s %s at %s", noun, deed, place);
	if (length < 0)
		lock->label = NULL;
	return lock->label ? NULL : &ms_out_of_memory;
}

/* A Python function often makes several locks, each of which it keeps in a variable. */
static struct ms_error *name_after_assignment(struct ms_live_lock *lock,
					      const struct ms_stack_summary *code)
{
	struct ms_assigned_name variable = ms_assigned_name(code->file, code->line);
	if (!*variable.text)
		return NULL;
	char *name, *label;
	if (asprintf(&name, "%s in %s", variable.text, lock->name) < 0)
		return &ms_out_of_memory;
	free(lock->name);
	lock->name = name;
	/* In place of the noun. */
	if (asprintf(&label, "%s%s", variable.text, strchr(lock->label, ' ')) < 0)
		return &ms_out_of_memory;
	free(lock->label);
	lock->label = label;
	return NULL;
}

static struct ms_error *name_from_origin(struct ms_symbolizer *symbolizer,
					 struct ms_live_lock *lock)
{
	const struct ms_class_origin *origin = lock->origin;
	const char *own_name = origin->name[0] ? origin->name : NULL;
	bool is_part = false;
	if (!own_name)
		MS_TRY(ms_symbolizer_variable(symbolizer, origin->address, &own_name));
	if (own_name && !origin->name[0] && origin->initialised)
		MS_TRY(ms_symbolizer_is_aggregate(symbolizer, origin->address, &is_part));
	struct ms_stack_summary code = { 0 };
	if (!own_name || is_part)
		MS_TRY(ms_symbolizer_summarize(symbolizer, origin->frames, origin->depth, &code));
	/* Which function takes a lock first may be a race. */
	lock->flags = own_name || (origin->initialised && code.function) ? 0 : MS_LOCK_NAME_VARIES;
	free(lock->name);
	free(lock->label);
	lock->name = lock->label = NULL;
	MS_TRY(label_after_code(lock, own_name, origin->initialised ? "created" : "first taken",
				&code));
	code.function = own_name ?: code.function;
	MS_TRY(name_after_code(&code, &lock->name));
	if (!own_name && origin->initialised && code.file && code.function)
		MS_TRY(name_after_assignment(lock, &code));
	free(lock->origin);
	lock->origin = NULL;
	return NULL;
}

enum ms_lock_kind ms_locks_kind(const struct ms_live_locks *locks, uint32_t lock)
{
	return locks->list.items[lock].kind;
}

const char *ms_locks_name(const struct ms_live_locks *locks, uint32_t lock)
{
	return locks->list.items[lock].name;
}

struct ms_error *ms_locks_write(struct ms_live_locks *locks, struct ms_sink *sink, uint32_t index,
				int64_t *id)
{
	struct ms_live_lock *lock = &locks->list.items[index];
	*id = lock->id = lock->id ?: ++sink->last_id;
	if (lock->segment == sink->writer.segment)
		return NULL;
	if (lock->origin)
		MS_TRY(name_from_origin(&sink->symbolizer, lock));
	struct ms_lock_def_row row = { .id = lock->id,
				       .process = locks->process,
				       .kind = lock->kind,
				       .flags = lock->flags,
				       .counted = lock->counted,
				       .earlier_instances = lock->written_instances };
	MS_TRY(ms_writer_string(&sink->writer, lock->name ?: "other", &row.name));
	MS_TRY(ms_writer_string(&sink->writer, lock->label, &row.label));
	lock->segment = sink->writer.segment;
	return ms_writer_add(&sink->writer, MS_TABLE_LOCKS, &row);
}

static struct ms_error *futex_named(struct ms_live_locks *locks,
				    const struct ms_stack_summary *summary, enum ms_lock_kind kind,
				    uint32_t flags, uint32_t *index)
{
	/* The symbolizer keeps one copy of each text, so its address will do as a key. */
	bool has_label = kind != MS_LOCK_UNCLASSIFIED;
	const uint64_t parts[] = { (uintptr_t)(summary->function ?: summary->module), kind,
				   has_label ? summary->address : 0,
				   has_label ? summary->caller : 0 };
	uint64_t key = ms_hash_bytes(parts, sizeof parts);
	MS_TRY(lock_at_key(locks, &locks->futex_names, key, index));
	struct ms_live_lock *lock = &locks->list.items[*index];
	if (lock->name)
		return NULL;
	*lock = (struct ms_live_lock){ .kind = kind, .flags = flags };
	if (has_label)
		MS_TRY(label_after_code(lock, NULL, "taken", summary));
	return name_after_code(summary, &lock->name);
}

/* Readers sleep on the first word of Rust's RwLock, and writers on the second. */
static const uint64_t *find_word(const struct ms_live_locks *locks, enum ms_frame_role role,
				 uint64_t word)
{
	const uint64_t *known = ms_map_find(&locks->futex_words, word);
	if (known || role != MS_ROLE_RWLOCK)
		return known;
	return ms_map_find(&locks->futex_words, word - sizeof(uint32_t))
		       ?: ms_map_find(&locks->futex_words, word + sizeof(uint32_t));
}

static struct ms_error *lock_of_wait(struct ms_live_locks *locks, struct ms_sink *sink,
				     const struct ms_stack_summary *summary,
				     const struct ms_futex_event *event, uint32_t *lock,
				     bool *may_be_joined)
{
	enum ms_frame_role role = event->is_lock ? MS_ROLE_LOCK : summary->role;
	*lock = MS_NONE;
	*may_be_joined = false;
	if (role == MS_ROLE_IDLE)
		return NULL;
	enum ms_lock_kind kind = ms_role_is_lock(role) ? MS_LOCK_FUTEX : MS_LOCK_UNCLASSIFIED;
	struct ms_stack_summary variable = { 0 };
	if (role != MS_ROLE_THREAD_LOCK)
		MS_TRY(ms_symbolizer_variable(&sink->symbolizer, event->word, &variable.function));
	if (variable.function)
		return futex_named(locks, &variable, kind, 0, lock);
	/* An interpreter's objects, each with a lock, take each other's place all the time. */
	*may_be_joined = ms_role_owns_word(role) && !event->is_lock;
	uint32_t flags =
		MS_LOCK_NAME_VARIES | (role == MS_ROLE_THREAD_LOCK ? MS_LOCK_OWN_WORDS : 0);
	return futex_named(locks, summary, kind, flags, lock);
}

struct ms_error *ms_locks_of_futex(struct ms_live_locks *locks, struct ms_sink *sink,
				   struct ms_raw_stack *stack, const struct ms_futex_event *event,
				   uint32_t *lock, bool *may_be_joined)
{
	if (event->lock_class != MS_CLASS_OTHER)
		return ms_locks_of_class(locks, event->lock_class, lock);
	struct ms_stack_summary summary;
	MS_TRY(ms_raw_stack_summarize(stack, sink, &summary));
	return lock_of_wait(locks, sink, &summary, event, lock, may_be_joined);
}

/* Samples show no wakes to join functions by, so a word keeps the name of the first that waited. */
struct ms_error *ms_locks_of_sampled_futex(struct ms_live_locks *locks, struct ms_sink *sink,
					   struct ms_raw_stack *stack,
					   const struct ms_futex_event *event, bool is_mutex,
					   uint32_t *lock)
{
	struct ms_stack_summary summary;
	bool owns_word;
	MS_TRY(ms_raw_stack_summarize(stack, sink, &summary));
	summary.role = is_mutex ? MS_ROLE_LOCK : summary.role;
	MS_TRY(lock_of_wait(locks, sink, &summary, event, lock, &owns_word));
	/* An rwlock's is kept apart from that of a neighbouring mutex. */
	uint64_t word = event->instance + (summary.role == MS_ROLE_RWLOCK);
	const uint64_t *known = owns_word ? find_word(locks, summary.role, word) : NULL;
	if (known)
		*lock = (uint32_t)*known;
	if (known || !owns_word)
		return NULL;
	if (locks->futex_words.count >= MAX_FUTEX_WORDS)
		ms_map_free(&locks->futex_words);
	return ms_map_put(&locks->futex_words, word, *lock);
}

struct ms_error *ms_locks_add_gil(struct ms_live_locks *locks, const struct ms_gil_event *event)
{
	ms_vec_keep(gil, &locks->gils, gil->parts != event->parts);
	return ms_vec_push(&locks->gils, *event);
}

bool ms_locks_is_gil(const struct ms_live_locks *locks, uint64_t instance)
{
	ms_vec_each (gil, &locks->gils)
		if (gil->instance == instance)
			return true;
	return false;
}

uint64_t ms_locks_gil_around(const struct ms_live_locks *locks, uint64_t word)
{
	ms_vec_each (gil, &locks->gils)
		if (locks->gil && word - gil->parts < gil->parts_size)
			return gil->instance;
	return 0;
}

struct ms_error *ms_locks_of_semaphore(struct ms_live_locks *locks, struct ms_sink *sink,
				       struct ms_raw_stack *stack,
				       const struct ms_semaphore_event *event, uint32_t *lock)
{
	*lock = MS_NONE;
	if (event->use != MS_SEMAPHORE_LOCK && event->use != MS_SEMAPHORE_DOUBTFUL)
		return NULL;
	if (event->use == MS_SEMAPHORE_LOCK && event->lock_class != MS_CLASS_OTHER)
		return ms_locks_of_class(locks, event->lock_class, lock);
	enum ms_lock_kind kind =
		event->use == MS_SEMAPHORE_LOCK ? MS_LOCK_SEMAPHORE : MS_LOCK_UNCLASSIFIED;
	struct ms_stack_summary summary = { 0 };
	MS_TRY(ms_symbolizer_variable(&sink->symbolizer, event->variable, &summary.function));
	if (summary.function)
		return futex_named(locks, &summary, kind, 0, lock);

	MS_TRY(ms_raw_stack_summarize(stack, sink, &summary));
	if (summary.function && summary.file &&
	    ms_python_awaits_work(summary.function, summary.file))
		return NULL;
	/* It keeps the name of the first function that waited for it. */
	const uint64_t *known = ms_map_find(&locks->futex_words, event->instance);
	if (known && ms_locks_kind(locks, (uint32_t)*known) == kind) {
		*lock = (uint32_t)*known;
		return NULL;
	}
	MS_TRY(futex_named(locks, &summary, kind, MS_LOCK_NAME_VARIES, lock));
	if (locks->futex_words.count >= MAX_FUTEX_WORDS)
		ms_map_free(&locks->futex_words);
	return ms_map_put(&locks->futex_words, event->instance, *lock);
}

struct ms_error *ms_locks_of_file(struct ms_live_locks *locks, const char *path, uint32_t *index)
{
	static const char deleted[] = " (deleted)";
	size_t length = strlen(path), suffix = sizeof deleted - 1;
	if (length > suffix && strcmp(path + length - suffix, deleted) == 0)
		length -= suffix;
	uint64_t key = ms_hash_bytes(path, length);
	if (!length || (locks->files.count >= MAX_FILES && !ms_map_find(&locks->files, key))) {
		path = "other files";
		key = ms_hash_bytes(path, length = strlen(path));
	}
	MS_TRY(lock_at_key(locks, &locks->files, key, index));
	struct ms_live_lock *lock = &locks->list.items[*index];
	/* A path often holds a temporary folder's name. */
	if (!lock->name)
		*lock = (struct ms_live_lock){ .name = strndup(path, length),
					       .kind = MS_LOCK_FILE,
					       .flags = MS_LOCK_NAME_VARIES };
	return lock->name ? NULL : &ms_out_of_memory;
}

struct ms_error *ms_locks_of_name(struct ms_live_locks *locks, const char *name,
				  enum ms_lock_kind kind, uint32_t flags, uint32_t *index)
{
	uint64_t key = ms_hash_bytes(name, strlen(name)) + kind;
	if (locks->futex_names.count >= MS_MAX_CLASSES && !ms_map_find(&locks->futex_names, key))
		key = ms_hash_bytes(name = "other", strlen("other")) + kind;
	MS_TRY(lock_at_key(locks, &locks->futex_names, key, index));
	struct ms_live_lock *lock = &locks->list.items[*index];
	if (lock->name)
		return NULL;
	*lock = (struct ms_live_lock){ .kind = kind, .flags = flags };
	return name_after_code(&(struct ms_stack_summary){ .function = name }, &lock->name);
}

/* What a counter has gained. One that went backward was overwritten by the program. */
static int64_t take_gain(uint64_t now, _Atomic uint64_t *before)
{
	uint64_t gain = now - atomic_exchange_explicit(before, now, memory_order_relaxed);
	return gain >> 40 ? 0 : (int64_t)gain;
}

struct ms_error *ms_locks_read_counters(struct ms_live_locks *locks,
					const struct ms_arena_host *arena,
					const struct ms_slot *slot, struct ms_counters *counters)
{
	uint32_t count = slot->counter_count;
	if (count > counters->by_class.count && count <= MS_MAX_CLASSES)
		MS_TRY(ms_vec_resize(&counters->by_class, count));
	for (uint32_t lock_class = 0; lock_class < counters->by_class.count; lock_class++) {
		const struct ms_counter *block = ms_arena_block(
			arena, slot->counter_blocks[lock_class / MS_COUNTERS_PER_BLOCK]);
		const struct ms_counter *now =
			block ? &block[lock_class % MS_COUNTERS_PER_BLOCK] : NULL;
		struct ms_counter *before = &counters->by_class.items[lock_class];
		if (!now || (now->acquisitions == before->acquisitions &&
			     now->instances == before->instances))
			continue;
		uint32_t index;
		MS_TRY(ms_locks_of_class(locks, lock_class, &index));
		locks->list.items[index].acquisitions +=
			take_gain(now->acquisitions, &before->acquisitions);
		locks->list.items[index].instances += take_gain(now->instances, &before->instances);
		locks->counts_waiting = true;
	}
	return NULL;
}

struct ms_error *ms_locks_write_counts(struct ms_live_locks *locks, struct ms_sink *sink,
				       const char *command, bool forked)
{
	if (!locks->counts_waiting)
		return NULL;
	locks->counts_waiting = false;
	const uint64_t *other = ms_map_find(&locks->classes, MS_CLASS_OTHER);
	if (other && locks->list.items[*other].segment != sink->writer.segment)
		MS_TRY(ms_sink_note(sink, 0, 0,
				    "`%s` has more than %d locks alive, or %d names for them; "
				    "acquisitions of the rest count under `other`.",
				    command, MS_MAX_INSTANCES, MS_MAX_CLASSES));
	for (uint32_t i = 0; i < locks->list.count; i++) {
		struct ms_live_lock *lock = &locks->list.items[i];
		if (!lock->acquisitions && !lock->instances)
			continue;
		lock->seen_instances += lock->instances;
		/* A lock that the parent had used was counted there, and is at least one here. */
		int64_t least = forked && (!other || i != *other);
		struct ms_count_row row = { .acquisitions = lock->acquisitions,
					    .instances = (lock->seen_instances ?: least) -
							 lock->written_instances };
		lock->acquisitions = lock->instances = 0;
		MS_TRY(ms_locks_write(locks, sink, i, &row.lock));
		lock->written_instances += row.instances;
		MS_TRY(ms_writer_add(&sink->writer, MS_TABLE_COUNTS, &row));
	}
	return NULL;
}

void ms_locks_free(struct ms_live_locks *locks)
{
	ms_vec_each (lock, &locks->list) {
		free(lock->origin);
		free(lock->name);
		free(lock->label);
	}
	ms_vec_free(&locks->list);
	ms_vec_free(&locks->gils);
	ms_map_free(&locks->classes);
	ms_map_free(&locks->files);
	ms_map_free(&locks->futex_names);
	ms_map_free(&locks->futex_words);
}
