/* frames.c: the calling thread's Python functions, for its stacks.
 * .own:      a thread reads only its own frames, which cannot change while it is here. So it needs
 *            no GIL.
 * .verified: a layout is used once it has given what the public API gives, for a real stack.
 * .lives:    a code object is known by its address, and by how many have died near that.
 * .shutdown: finalization frees the frames of daemon threads. None starts to read once it has
 *            begun, and the interpreter's first free or munmap waits for those that had.
 * .several:  with subinterpreters a thread has several states, and another thread may free one
 *            that runs no call. So without the GIL, it reads only the one that it left in a call.
 */
#include "core/kernel.h"
#include "core/memory.h"
#include "runtimes/cpython/cpython.h"
#include "runtimes/cpython/stack_reader.h"
#include "unwind/mixed_cache.h"
#include "unwind/source_frames.h"
#include "unwind/stacks.h"

enum {
	CACHED_PLACES = 1 << 14,
	KEPT_SEARCHES = 64,
	LEAST_KEPT_SEARCH = 256, /* bytes of a line table */
	DEATH_COUNT_BITS = 12,
	READER_COUNTS = 16,
	VERIFIED_CALLS = 8,
	PATIENCE_NS = 100000000,
	POLL_NS = 50000
};

static struct ms_python_layout layout;
static struct ms_interpreter interpreter;
static struct ms_interpreter starting; /* in its place, until there is a real stack to verify */

/* An entry that two threads wrote fails its check. */
static struct cached_place {
	_Atomic uint64_t frame, check;
} * cache;

/* Counted apart, by tid, so that two threads that hand over work share no cache line for it. */
static struct {
	_Alignas(64) _Atomic uint32_t count;
} detached_readers[READER_COUNTS];

static _Atomic uint32_t deaths[1 << DEATH_COUNT_BITS];
static _Atomic uint32_t starts; /* finalization may free code without a word */
static __thread const void *paused_state __attribute__((tls_model("initial-exec")));
static void (*usual_deallocate)(ms_py *code);

static inline _Atomic uint32_t *deaths_near(uintptr_t code)
{
	return &deaths[code / sizeof(max_align_t) % MS_COUNT_OF(deaths)];
}

static void deallocate_code(ms_py *code)
{
	++*deaths_near((uintptr_t)code);
	usual_deallocate(code);
}

uint64_t ms_python_code_key(const ms_py *code)
{
	uint32_t life = atomic_load_explicit(deaths_near((uintptr_t)code), memory_order_relaxed);
	return ms_hash_step(ms_hash_step(0, (uintptr_t)code), (uint64_t)starts << 32 | life);
}

/* The context of a reader that wants places rather than frames. */
struct listing {
	bool is_trial; /* of a layout that may be wrong */
	struct ms_python_place places[VERIFIED_CALLS];
	size_t count;
};

static inline void ms_python_read(const struct ms_python_reader *reader, uint64_t address, void *to,
				  size_t size)
{
	const struct listing *listing = reader->context;
	if (MS_UNLIKELY(listing && listing->is_trial) &&
	    !(ms_memory_readable(address) && ms_memory_readable(address + size - 1)))
		memset(to, 0, size);
	else
		memcpy(to, ms_pointer(address), size);
}

static uint64_t check_of(uint64_t key, struct ms_python_line_cursor cursor)
{
	return ms_hash_step(
		ms_hash_step(ms_hash_step(key, (uint64_t)cursor.skipped), (uint64_t)cursor.offset),
		(uint64_t)cursor.line);
}

static uint32_t line_at(const struct ms_python_reader *reader, struct ms_python_place place)
{
	static struct last_search {
		_Atomic int32_t skipped, offset, line;
		_Atomic uint64_t check;
	} searches[KEPT_SEARCHES];
	uint64_t key = ms_python_code_key(ms_pointer(place.code));
	struct last_search *last = &searches[key % KEPT_SEARCHES];
	struct ms_python_line_cursor cursor = { last->skipped, last->offset, last->line };
	if (last->check != check_of(key, cursor))
		cursor = (struct ms_python_line_cursor){ 0 };
	uint32_t line = ms_python_line(reader, place, &cursor);
	if (cursor.skipped < LEAST_KEPT_SEARCH)
		return line;
	last->skipped = (int32_t)cursor.skipped;
	last->offset = (int32_t)cursor.offset;
	last->line = (int32_t)cursor.line;
	last->check = check_of(key, cursor);
	return line;
}

__attribute__((noinline, flatten)) static uint64_t describe(struct ms_python_place place)
{
	const struct ms_python_reader reader = { &layout, NULL };
	struct ms_python_names names;
	ms_python_read_names(&reader, place.code, &names);
	return ms_source_frame(names.function, names.file, line_at(&reader, place),
			       ms_python_is_plumbing(&names));
}

static inline uint64_t ms_python_identify(const struct ms_python_reader *reader,
					  struct ms_python_place place)
{
	struct listing *listing = reader->context;
	if (listing) {
		listing->places[listing->count++] = place;
		return 0;
	}
	uint64_t key = ms_python_code_key(ms_pointer(place.code)) + (uint64_t)place.offset;
	struct cached_place *cached = &cache[key % CACHED_PLACES];
	uint64_t frame = atomic_load_explicit(&cached->frame, memory_order_acquire);
	if (MS_LIKELY(frame &&
		      atomic_load_explicit(&cached->check, memory_order_relaxed) == (key ^ frame)))
		return frame;
	cached->frame = frame = describe(place);
	cached->check = key ^ frame;
	return frame;
}

uintptr_t ms_python_note_thread(void)
{
	struct ms_slot *slot = ms_self.slot;
	if (!slot || !ms_process.unforked->joined)
		return 0;
	bool is_read = ms_python_has_frames();
	slot->python_layout = is_read ? (uintptr_t)&layout : 0;
	slot->python_thread = is_read ? (uintptr_t)ms_python.PyGILState_GetThisThreadState() : 0;
	return slot->python_thread;
}

__attribute__((noinline)) static size_t list_shutdown(struct ms_source_call *calls)
{
	uint64_t frames[MS_PYTHON_SHUTDOWN_FRAMES];
	size_t count = ms_python_shutdown_frames(frames);
	for (size_t i = 0; i < count; i++)
		calls[i] = (struct ms_source_call){ frames[i], UINT64_MAX };
	return count;
}

static inline _Atomic uint32_t *own_reader_count(void)
{
	return &detached_readers[(uint32_t)ms_self.tid % READER_COUNTS].count;
}

/* Gives the thread's state, or 0 if it has none or that may be gone. If it sets `*is_detached`,
 * count the reader out afterwards. */
static inline uintptr_t begin_reading(bool *is_detached)
{
	void *thread = ms_python.PyGILState_GetThisThreadState();
	*is_detached = false;
	if (!thread || (ms_gil_is_held && !ms_python.is_finalizing()) ||
	    thread == ms_python.attached_thread())
		return (uintptr_t)thread;
	if (ms_python.has_subinterpreters && thread != paused_state)
		return 0;
	*is_detached = true;
	++*own_reader_count();
	return ms_python.is_finalizing() ? 0 : (uintptr_t)thread;
}

__attribute__((flatten)) static size_t list_calls(struct ms_source_call *calls, size_t limit,
						  const struct ms_mixed_stack *native)
{
	bool is_detached;
	uintptr_t thread = begin_reading(&is_detached);
	size_t count = thread ? ms_python_calls(&(struct ms_python_reader){ &layout, NULL }, thread,
						native, calls, limit)
			      : 0;
	if (is_detached)
		--*own_reader_count();
	else if (thread && !count && limit >= MS_PYTHON_SHUTDOWN_FRAMES &&
		 ms_python.is_finalizing())
		count = list_shutdown(calls);
	return count;
}

/* Hashes the words from which ms_python_calls would tell each frame's place, at a fraction of
 * its cost. The native stack says where the calls belong in it. */
static inline uint64_t hash_frames(uintptr_t thread, size_t limit)
{
	const struct ms_python_reader *reader = &(struct ms_python_reader){ &layout, NULL };
	uint64_t hash = 0, run;
	uint64_t frame = ms_python_innermost_frame(reader, thread, &run);
	uint64_t instruction_bits = layout.minor_version <= 10 ? UINT32_MAX : UINT64_MAX;
	for (size_t left = ms_python_most_frames(limit); frame && left; left--) {
		uint64_t code = ms_python_word(reader, frame + layout.frame.code) &
				~(uint64_t)MS_PYTHON_REFERENCE_TAGS;
		uint64_t owner = ms_python_owner(reader, frame);
		uint64_t instruction =
			ms_python_word(reader, frame + layout.frame.instruction) & instruction_bits;
		if (owner >= MS_PYTHON_FIRST_ENTRY_OWNER)
			code = instruction = 0;
		else if (layout.frame.copy && ms_python_is_code(reader, code))
			instruction -= ms_python_bytecode(reader, frame, code);
		else if (layout.frame.is_entry)
			owner |= (uint64_t)MS_PYTHON_READ(uint8_t, reader,
							  frame + layout.frame.is_entry)
				 << 8;
		uint64_t life = atomic_load_explicit(deaths_near(code), memory_order_relaxed);
		hash = ms_hash_step(
			hash, ms_python_mix(ms_python_mix(life << 16 | owner, code), instruction));
		frame = ms_python_word(reader, frame + layout.frame.previous);
	}
	return hash ? hash + starts : 0;
}

__attribute__((flatten)) static uint64_t hash_calls(size_t limit)
{
	bool is_detached;
	uintptr_t thread = begin_reading(&is_detached);
	uint64_t hash = thread ? hash_frames(thread, limit) : 0;
	if (is_detached)
		--*own_reader_count();
	return hash;
}

void ms_python_note_pause(void)
{
	paused_state = NULL;
	if (!ms_python_has_frames() || ms_python.is_finalizing())
		return;
	struct listing listing = { .count = 0 };
	void *thread = ms_python.PyGILState_GetThisThreadState();
	if (thread && ms_python_calls(&(struct ms_python_reader){ &layout, &listing },
				      (uintptr_t)thread, NULL, &(struct ms_source_call){ 0 }, 1))
		paused_state = thread;
	ms_python_note_thread();
}

void ms_python_frames_forget_code(void)
{
	starts++;
}

static void (*usual_free)(void *memory);
static int (*usual_munmap)(void *address, size_t size);

static bool has_detached_readers(void)
{
	for (size_t i = 0; i < READER_COUNTS; i++)
		if (detached_readers[i].count)
			return true;
	return false;
}

__attribute__((noinline)) static void await_readers(void)
{
	static _Atomic bool gave_up; /* on one that a signal handler jumped out of */
	int saved_errno = errno;
	for (int64_t until_ns = 0; !gave_up && has_detached_readers();) {
		until_ns = until_ns ?: ms_now_ns() + PATIENCE_NS;
		gave_up = ms_now_ns() > until_ns;
		ms_kernel_nap(POLL_NS);
	}
	errno = saved_errno;
}

static void free_later(void *memory)
{
	if (MS_UNLIKELY(ms_python.is_finalizing())) {
		await_readers();
		ms_python_shutdown_note_free();
	}
	usual_free(memory);
}

static int unmap_later(void *address, size_t size)
{
	if (ms_python.is_finalizing())
		await_readers();
	return usual_munmap(address, size);
}

static bool guard_shutdown(const struct link_map *module)
{
	/* It has been called by now, so this is where it really goes, whatever the search order. */
	void *bound = ms_elf_import(module, "free");
	if (bound == free_later)
		return true;
	const struct link_map *home = ms_elf_module_at(bound);
	usual_free = home && home != module ? bound : ms_elf_symbol(module, "free");
	usual_munmap = ms_python_first_definition("munmap");
	return usual_free && ms_elf_redirect(module, "free", free_later) &&
	       ms_elf_redirect(module, "munmap", unmap_later);
}

static bool has_text(ms_py *object, const char *attribute, const char *text)
{
	ms_py *value = ms_python.PyObject_GetAttrString(object, attribute);
	const char *theirs = value ? ms_python.PyUnicode_AsUTF8(value) : NULL;
	bool is_same = theirs && strcmp(theirs, text) == 0;
	ms_python.Py_DecRef(value);
	return is_same;
}

static bool agrees(const struct ms_python_reader *reader, struct ms_python_place place,
		   ms_py *frame)
{
	struct ms_python_names names;
	ms_py *code = ms_python.PyFrame_GetCode(frame);
	ms_python_read_names(reader, place.code, &names);
	bool is_same = place.code == (uintptr_t)code && has_text(code, "co_filename", names.file) &&
		       has_text(code, layout.minor_version > 10 ? "co_qualname" : "co_name",
				names.function) &&
		       (int)ms_python_line(reader, place, &(struct ms_python_line_cursor){ 0 }) ==
			       ms_python.PyFrame_GetLineNumber(frame);
	ms_python.Py_DecRef(code);
	return is_same;
}

static bool verify(void)
{
	ms_py *frame = ms_python.PyEval_GetFrame();
	if (!frame)
		return false;
	ms_py *code = ms_python.PyFrame_GetCode(frame);
	layout.code_type = (uintptr_t)ms_python_type_of(code);
	ms_python.Py_DecRef(code);
	struct listing trial = { .is_trial = true };
	struct ms_python_reader reader = { &layout, &trial };
	ms_python_calls(&reader, (uintptr_t)ms_python.PyGILState_GetThisThreadState(), NULL,
			(struct ms_source_call[VERIFIED_CALLS]){ 0 }, VERIFIED_CALLS);
	size_t agreed = 0;
	for (ms_python.Py_IncRef(frame);
	     frame && agreed < trial.count && agrees(&reader, trial.places[agreed], frame);
	     agreed++) {
		ms_py *back = ms_python.PyFrame_GetBack(frame);
		ms_python.Py_DecRef(frame);
		frame = back;
	}
	bool is_whole = agreed == trial.count && (!frame || agreed == VERIFIED_CALLS);
	ms_python.Py_DecRef(frame);
	ms_python.PyErr_Clear();
	return is_whole;
}

static bool locate_code(const struct link_map *module)
{
	size_t eval_size;
	void *eval = ms_elf_lookup(module, "_PyEval_EvalFrameDefault", false, &eval_size);
	struct dl_find_object found;
	if (!eval || _dl_find_object(eval, &found) != 0)
		return false;
	layout.code_start = (uintptr_t)found.dlfo_map_start;
	layout.code_size = (uintptr_t)found.dlfo_map_end - layout.code_start;
	layout.eval_offset = (uintptr_t)eval - layout.code_start;
	layout.eval_size = eval_size;
	interpreter = (struct ms_interpreter){ layout.code_start, layout.code_size, list_calls,
					       hash_calls };
	return true;
}

static size_t list_start_up(struct ms_source_call *calls, size_t limit,
			    const struct ms_mixed_stack *native)
{
	(void)native;
	if (limit)
		*calls = (struct ms_source_call){
			ms_source_frame("<interpreter start-up>", NULL, 0, false), UINT64_MAX
		};
	return limit != 0;
}

void ms_python_frames_expect(void)
{
	if (ms_interpreter || !locate_code(ms_python.module))
		return;
	starting = (struct ms_interpreter){ layout.code_start, layout.code_size,
					    .list_calls = list_start_up };
	ms_interpreter = &starting;
}

const char *ms_python_frames_follow(void)
{
	const struct link_map *module = ms_python.module;
	starts++;
	if (ms_python_has_frames())
		return NULL;
	ms_python_frames_stop();
	layout = (struct ms_python_layout){ (uint16_t)ms_python.minor_version,
					    .head_size = (uint16_t)ms_python.head_size };
	if (!ms_python_layout_find(&layout, ms_elf_symbol(module, "_PyRuntime")))
		return "mutscope does not know the layout of its Python's version, so its stacks "
		       "are native";
	if (!verify() || !locate_code(module))
		return "its Python is not laid out as that version should be, so its stacks are "
		       "native";
	cache = cache ?: ms_memory_map(CACHED_PLACES * sizeof *cache);
	if (!cache || !ms_mixed_cache_start() || !guard_shutdown(module))
		return "its Python could not be hooked, so its stacks are native";
	struct ms_py_type *code_type = ms_python_body(ms_pointer(layout.code_type));
	if (code_type->deallocate != deallocate_code)
		usual_deallocate = code_type->deallocate;
	code_type->deallocate = deallocate_code;
	ms_interpreter = &interpreter;
	ms_python_note_thread();
	return NULL;
}

void ms_python_frames_stop(void)
{
	if (ms_interpreter == &interpreter || ms_interpreter == &starting)
		ms_interpreter = NULL;
}

void ms_python_frames_forked(void)
{
	for (size_t i = 0; i < READER_COUNTS; i++)
		detached_readers[i].count = 0;
	ms_python_note_thread();
}

bool ms_python_has_frames(void)
{
	return ms_interpreter == &interpreter;
}

void ms_python_code_names(const ms_py *code, struct ms_python_names *names)
{
	ms_python_read_names(&(struct ms_python_reader){ &layout, NULL }, (uintptr_t)code, names);
}

__attribute__((flatten)) const ms_py *ms_python_current_code(size_t callers_up)
{
	if (!ms_python_has_frames() || callers_up >= VERIFIED_CALLS)
		return NULL;
	struct listing listing;
	struct ms_source_call calls[VERIFIED_CALLS];
	listing.is_trial = false;
	listing.count = 0;
	ms_python_calls(&(struct ms_python_reader){ &layout, &listing },
			(uintptr_t)ms_python.attached_thread(), NULL, calls, callers_up + 1);
	return listing.count > callers_up ? ms_pointer(listing.places[callers_up].code) : NULL;
}
