check_PROGRAMS += %D%/lock_scenes
%C%_lock_scenes_LDADD =
# The programs that the tests record. Their flags are part of what is tested, so CFLAGS is not used.
TARGET_FLAGS = -D_GNU_SOURCE -I$(srcdir)/tests -I$(srcdir)/collectors -O2 -g -pthread $(WARNINGS) \
	$(filter -Werror,$(CFLAGS))
TARGET_HEADERS_USED = %D%/target.h %D%/contend.h collectors/mutscope.h collectors/events.h \
	collectors/shared_memory.h
TARGET_HEADERS_USED += %D%/file_contend.h
EXTRA_DIST += %D%/file_contend.h
EXTRA_DIST += %D%/target.h %D%/contend.h %D%/plugin.c

HAZARDS = cancel_pending cancel_unwind close_fds cond_versions dlclose_reuse errno_futex \
	exec_spawn foreign_stacks fork_threads jemalloc_init loader_lock malloc_locks mutex_kinds \
	no_footprint raw_fork robust_shared signal_storm small_stack static_binary thread_churn \
	thread_exec timed_locks
GUEST_HAZARDS = checked exec_faults handler_jumps memory_limits seccomp unreadable_collector
C_TARGETS = $(HAZARDS:%=%D%/hazards/%) %D%/blame %D%/endings %D%/kinds %D%/loader
C_TARGETS += $(GUEST_HAZARDS:%=%D%/hazards/%)
C_TARGETS += %D%/events
C_TARGETS += %D%/culprits
C_TARGETS += %D%/libc_locks %D%/wakes %D%/wakers
C_TARGETS += %D%/hazards/libc_cancel %D%/hazards/libc_fork %D%/hazards/libc_patch
C_TARGETS += %D%/names %D%/lock_names
C_TARGETS += %D%/shared_locks %D%/slow_unlock %D%/hazards/semaphore_calls %D%/hazards/file_calls
C_TARGETS += %D%/hazards/sleep_calls
C_TARGETS += %D%/service
C_TARGETS += %D%/signals
C_TARGETS += %D%/states %D%/running %D%/unknown_wait %D%/own_runtime
CXX_TARGETS = %D%/hazards/cxx_throw %D%/hazards/lifecycle %D%/guard
CXX_TARGETS += %D%/once %D%/cxx_semaphore
PLUGIN_TARGETS = %D%/alpha.so %D%/omega.so
GC_TARGETS =
if HAVE_GC
GC_TARGETS += %D%/hazards/gc_stress %D%/gc_roots %D%/gc_steps %D%/gc_sweeps
endif
EXTRA_DIST += $(C_TARGETS:=.c) $(CXX_TARGETS:=.cc) %D%/hazards/gc_stress.c %D%/gc_steps.c
EXTRA_DIST += %D%/gc_roots.c %D%/gc_sweeps.c
check_SCRIPTS = $(filter-out $(UNBUILDABLE),$(C_TARGETS)) $(GC_TARGETS) $(PLUGIN_TARGETS)
if HAVE_CXX
check_SCRIPTS += $(CXX_TARGETS) $(MLIR_STAND_INS)
endif
if !HAVE_JEMALLOC
UNBUILDABLE = %D%/hazards/jemalloc_init
endif
CLEANFILES += $(check_SCRIPTS)

%D%/hazards/gc_stress %D%/gc_roots %D%/gc_steps %D%/gc_sweeps: OWN_FLAGS = $(GC_CFLAGS) $(GC_LIBS)
%D%/hazards/jemalloc_init: OWN_FLAGS = -fno-builtin -rdynamic -l:libjemalloc.so.2
%D%/hazards/malloc_locks: OWN_FLAGS = -fno-builtin
%D%/hazards/small_stack: OWN_FLAGS = -Wl,-z,now
%D%/hazards/static_binary: OWN_FLAGS = -static
%D%/cxx_semaphore: OWN_FLAGS = -std=gnu++20
%D%/kinds: OWN_FLAGS = -fno-pie -no-pie

$(C_TARGETS) $(GC_TARGETS): %: %.c $(TARGET_HEADERS_USED)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -std=gnu11 $(TARGET_FLAGS) -o $@ $< $(OWN_FLAGS)

$(CXX_TARGETS): %: %.cc $(TARGET_HEADERS_USED)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CXX) -std=gnu++17 $(TARGET_FLAGS) -o $@ $< $(OWN_FLAGS)

$(PLUGIN_TARGETS): %D%/%.so: %D%/plugin.c $(TARGET_HEADERS_USED)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(TARGET_FLAGS) -shared -fPIC -DPLUGIN=$* -o $@ $<

C_TARGETS += %D%/isolated_plugin %D%/timed_wait %D%/hazards/loader_calls
%D%/isolated_plugin: OWN_FLAGS = -rdynamic
%D%/hazards/loader_calls: OWN_FLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/..'
check_SCRIPTS += %D%/slow_unlock.so %D%/isolated_plugin.so %D%/bare_plugin.so
%D%/bare_plugin.so: %D%/isolated_plugin.c $(TARGET_HEADERS_USED)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(TARGET_FLAGS) -shared -fPIC -DLIBRARY -nostartfiles -o $@ $<
%D%/slow_unlock.so %D%/isolated_plugin.so: %D%/%.so: %D%/%.c $(TARGET_HEADERS_USED)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(TARGET_FLAGS) -shared -fPIC -DLIBRARY -o $@ $<

C_TARGETS += %D%/python_host
MLIR_STAND_INS = %D%/mlir_matching.so %D%/mlir_mismatching.so %D%/mlir_symbolic.so \
	%D%/mlir_typeless.so
EXTRA_DIST += %D%/mlir_stand_in.cc
%D%/mlir_mismatching.so: OWN_FLAGS = -DOTHER_SIGNATURE
%D%/mlir_symbolic.so: OWN_FLAGS = -Wl,-Bsymbolic-functions
%D%/mlir_typeless.so: OWN_FLAGS = -fno-rtti

$(MLIR_STAND_INS): %D%/mlir_stand_in.cc $(TARGET_HEADERS_USED)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CXX) -std=gnu++17 $(TARGET_FLAGS) -shared -fPIC \
		-fsemantic-interposition -o $@ $< $(OWN_FLAGS)

XLA_STAND_INS = $(patsubst %,%D%/compilers/xla_%.so,exported hidden newer stripped)
EXTRA_DIST += %D%/compilers
if HAVE_CXX
check_SCRIPTS += $(XLA_STAND_INS)
endif
%D%/compilers/xla_hidden.so: OWN_FLAGS = -fvisibility=hidden
%D%/compilers/xla_newer.so: OWN_FLAGS = -fvisibility=hidden -DNEWER
%D%/compilers/xla_stripped.so: OWN_FLAGS = -fvisibility=hidden -s

$(XLA_STAND_INS): %D%/compilers/xla_stand_in.cc
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CXX) -std=gnu++17 $(TARGET_FLAGS) -shared -fPIC \
		-o $@ $< $(OWN_FLAGS)

C_TARGETS += %D%/handler_wait
check_SCRIPTS += %D%/no_compression.so
EXTRA_DIST += %D%/no_compression.c
%D%/no_compression.so: %D%/no_compression.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(TARGET_FLAGS) $(ZSTD_CFLAGS) -shared -fPIC -o $@ $<

check_SCRIPTS += %D%/hazards/memory_limits_static
%D%/hazards/memory_limits_static: %D%/hazards/memory_limits.c $(TARGET_HEADERS_USED)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -std=gnu11 $(TARGET_FLAGS) -static -o $@ $<

check_SCRIPTS += %D%/running_static
%D%/running_static: %D%/running.c $(TARGET_HEADERS_USED)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -std=gnu11 $(TARGET_FLAGS) -static -fno-omit-frame-pointer -o $@ $<
