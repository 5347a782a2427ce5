include_HEADERS = %D%/mutscope.h

# These are loaded, never linked. Any -rpath makes libtool build a shared object.
MODULES = %D%/libmutscope.la
MODULE_LDFLAGS = -module -avoid-version -shared -rpath /unused
noinst_LTLIBRARIES = $(MODULES)
MODULE_FILES = $(notdir $(MODULES:.la=.so))

%C%_libmutscope_la_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/%D% $(UNWIND_CFLAGS)
# Cancellation and exceptions unwind through the interposers.
%C%_libmutscope_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables \
	-fexceptions
# Lazy binding would use kilobytes of a small stack. libgcc_s must load before libunwind.so,
# which exports _Unwind_* too; as one argument, libtool does not drop it.
%C%_libmutscope_la_LDFLAGS = $(MODULE_LDFLAGS) -Wl,-z,now \
	-Wl,--push-state,--no-as-needed,-lgcc_s,--pop-state
%C%_libmutscope_la_LIBADD = -lgcc_s $(UNWIND_LIBS)
EXTRA_%C%_libmutscope_la_DEPENDENCIES = %D%/x86_64.map
EXTRA_DIST += %D%/x86_64.map
if HOST_X86_64
%C%_libmutscope_la_LDFLAGS += -Wl,--version-script=$(srcdir)/%D%/x86_64.map
endif

# ms_enter and all that it starts. These interpose nothing, so a unit test can link them.
COLLECTOR_BASE =
COLLECTOR_BASE += %D%/events.h %D%/shared_memory.h %D%/sandbox.h
COLLECTOR_BASE += %D%/guard.c %D%/guard.h
COLLECTOR_BASE += %D%/core/arch.c %D%/core/arch.h
COLLECTOR_BASE += %D%/core/bare_calls.c %D%/core/bare_calls.h
COLLECTOR_BASE += %D%/core/elf.c %D%/core/elf.h
COLLECTOR_BASE += %D%/core/launchers.c %D%/core/launchers.h
COLLECTOR_BASE += %D%/core/filters.c %D%/core/filters.h
COLLECTOR_BASE += %D%/core/inheritance.c %D%/core/inheritance.h
COLLECTOR_BASE += %D%/core/kernel.c %D%/core/kernel.h
COLLECTOR_BASE += %D%/core/limits.c %D%/core/limits.h
COLLECTOR_BASE += %D%/core/memory.c %D%/core/memory.h
COLLECTOR_BASE += %D%/core/modules.c %D%/core/modules.h
COLLECTOR_BASE += %D%/core/process.c %D%/core/process.h
COLLECTOR_BASE += %D%/core/real.c %D%/core/real.h
COLLECTOR_BASE += %D%/core/sent.c %D%/core/sent.h
COLLECTOR_BASE += %D%/core/thread.c %D%/core/thread.h
COLLECTOR_BASE += %D%/core/times.c %D%/core/times.h
COLLECTOR_BASE += %D%/unwind/cfi.c %D%/unwind/cfi.h
COLLECTOR_BASE += %D%/unwind/mixed_cache.c %D%/unwind/mixed_cache.h
COLLECTOR_BASE += %D%/unwind/source_calls.h
COLLECTOR_BASE += %D%/unwind/source_frames.c %D%/unwind/source_frames.h
COLLECTOR_BASE += %D%/unwind/rules.c
COLLECTOR_BASE += %D%/unwind/stacks.c %D%/unwind/stacks.h
COLLECTOR_BASE += %D%/unwind/unwind.c %D%/unwind/unwind.h
COLLECTOR_BASE += %D%/locks/classes.c %D%/locks/classes.h
COLLECTOR_BASE += %D%/locks/plain_mutex.c %D%/locks/plain_mutex.h
COLLECTOR_BASE += %D%/locks/registry.c %D%/locks/registry.h
COLLECTOR_BASE += %D%/shared/mappings.c %D%/shared/mappings.h
COLLECTOR_BASE += %D%/sync/sleepers.c %D%/sync/sleepers.h

%C%_libmutscope_la_SOURCES = $(COLLECTOR_BASE)
%C%_libmutscope_la_SOURCES += %D%/api.c
%C%_libmutscope_la_SOURCES += %D%/lifecycle.c
%C%_libmutscope_la_SOURCES += %D%/host/calls.c %D%/host/calls.h
%C%_libmutscope_la_SOURCES += %D%/host/environment.c %D%/host/environment.h
%C%_libmutscope_la_SOURCES += %D%/host/pointers.c %D%/host/pointers.h
%C%_libmutscope_la_SOURCES += %D%/host/memory_limits.c
%C%_libmutscope_la_SOURCES += %D%/host/module_list.c
%C%_libmutscope_la_SOURCES += %D%/locks/acquire.c %D%/locks/acquire.h
%C%_libmutscope_la_SOURCES += %D%/locks/futex.c
%C%_libmutscope_la_SOURCES += %D%/locks/holds.c %D%/locks/holds.h
%C%_libmutscope_la_SOURCES += %D%/locks/libc/patch.c %D%/locks/libc/patch.h
%C%_libmutscope_la_SOURCES += %D%/locks/libc/waits.c %D%/locks/libc/waits.h
%C%_libmutscope_la_SOURCES += %D%/locks/libc/wake_times.c %D%/locks/libc/wake_times.h
%C%_libmutscope_la_SOURCES += %D%/locks/libc/words.c %D%/locks/libc/words.h
%C%_libmutscope_la_SOURCES += %D%/locks/libc/once.c
%C%_libmutscope_la_SOURCES += %D%/locks/mutex.c
%C%_libmutscope_la_SOURCES += %D%/locks/rwlock.c
%C%_libmutscope_la_SOURCES += %D%/locks/spinlock.c
%C%_libmutscope_la_SOURCES += %D%/locks/spinning.c
%C%_libmutscope_la_SOURCES += %D%/shared/file_locks.c %D%/shared/file_locks.h
%C%_libmutscope_la_SOURCES += %D%/shared/file_waits.c %D%/shared/file_waits.h
%C%_libmutscope_la_SOURCES += %D%/shared/lock_states.c %D%/shared/lock_states.h
%C%_libmutscope_la_SOURCES += %D%/shared/mmap.c
%C%_libmutscope_la_SOURCES += %D%/shared/semaphore.c
%C%_libmutscope_la_SOURCES += %D%/sync/conditions.c
%C%_libmutscope_la_SOURCES += %D%/sync/idle.c %D%/sync/idle.h
%C%_libmutscope_la_SOURCES += %D%/sync/launch.c
%C%_libmutscope_la_SOURCES += %D%/sync/sleep.c
%C%_libmutscope_la_SOURCES += %D%/sync/threads.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/plugins.c %D%/runtimes/plugins.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/report.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/runtimes.c %D%/runtimes/runtimes.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/boehm/pauses.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/boehm/sweeping.c %D%/runtimes/boehm/sweeping.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/gcc.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/llvm/tools.c %D%/runtimes/llvm/rows.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/signs.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/attach.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/cpython.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/dynamo.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/frames.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/gc.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/gil.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/node.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/jvm/attach.c %D%/runtimes/jvm/attach.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/imports.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/layout.c %D%/runtimes/cpython/layout.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/library.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/locks.c %D%/runtimes/cpython/locks.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/objects.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/phases.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/shutdown.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/spans.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/stack_reader.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/threads.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/cpython/waits.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/mlir/interpose.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/openmp/attach.c %D%/runtimes/openmp/openmp.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/openmp/locks.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/tensorflow.c
%C%_libmutscope_la_SOURCES += %D%/runtimes/virtual/follow.c %D%/runtimes/virtual/virtual.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/virtual/rtti.c %D%/runtimes/virtual/rtti.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/virtual/stand_ins.c %D%/runtimes/virtual/stand_ins.h
%C%_libmutscope_la_SOURCES += %D%/runtimes/virtual/symbols.c %D%/runtimes/virtual/symbols.h

# The same as other processors get it, so that `make check` compiles and runs that code too.
check_LTLIBRARIES += %D%/libportable.la
%C%_libportable_la_SOURCES = $(%C%_libmutscope_la_SOURCES)
%C%_libportable_la_CPPFLAGS = $(%C%_libmutscope_la_CPPFLAGS) -DMS_PORTABLE
%C%_libportable_la_CFLAGS = $(%C%_libmutscope_la_CFLAGS) -Werror
%C%_libportable_la_LDFLAGS = $(%C%_libmutscope_la_LDFLAGS)
%C%_libportable_la_LIBADD = -lgcc_s

if HAVE_MLIR
MODULES += %D%/libmutscope_mlir.la
%C%_libmutscope_mlir_la_SOURCES = %D%/runtimes/mlir/mlir_plugin.cc
%C%_libmutscope_mlir_la_CPPFLAGS = -I$(srcdir)/%D% $(LLVM_CPPFLAGS)
# It links no MLIR: it uses that of the tool that loads it, which may have no RTTI.
%C%_libmutscope_mlir_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-rtti
%C%_libmutscope_mlir_la_LDFLAGS = $(MODULE_LDFLAGS)
MLIR_PLUGIN = libmutscope_mlir.so
endif

if HAVE_LLVM
MODULES += %D%/libmutscope_llvm.la
%C%_libmutscope_llvm_la_SOURCES = %D%/runtimes/llvm/llvm_plugin.cc
%C%_libmutscope_llvm_la_CPPFLAGS = -I$(srcdir)/%D% $(LLVM_CPPFLAGS)
%C%_libmutscope_llvm_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-rtti
%C%_libmutscope_llvm_la_LDFLAGS = $(MODULE_LDFLAGS)
LLVM_PLUGIN = libmutscope_llvm.so
endif

if HAVE_JVMTI
MODULES += %D%/libmutscope_jvm.la
%C%_libmutscope_jvm_la_SOURCES = %D%/runtimes/jvm/agent.c
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/blocks.c %D%/runtimes/jvm/blocks.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/hotspot.c %D%/runtimes/jvm/hotspot.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/jvm.c %D%/runtimes/jvm/jvm.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/locks.c %D%/runtimes/jvm/locks.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/parks.c %D%/runtimes/jvm/parks.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/pauses.c %D%/runtimes/jvm/pauses.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/sleepers.c %D%/runtimes/jvm/sleepers.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/stacks.c %D%/runtimes/jvm/stacks.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/threads.c %D%/runtimes/jvm/threads.h
%C%_libmutscope_jvm_la_SOURCES += %D%/runtimes/jvm/waits.c %D%/runtimes/jvm/waits.h
%C%_libmutscope_jvm_la_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/%D% $(JVMTI_CPPFLAGS)
# It finds the Java frame that released a monitor by following frame pointers.
%C%_libmutscope_jvm_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -fno-omit-frame-pointer
%C%_libmutscope_jvm_la_LDFLAGS = $(MODULE_LDFLAGS) -Wl,-z,now
endif

# Written by make, since a prefix may be given as late as `make install`.
pkgconfigdir = $(libdir)/pkgconfig
noinst_DATA = mutscope-uninstalled.pc
EXTRA_DIST += %D%/mutscope.pc.in
CLEANFILES += mutscope-uninstalled.pc
WRITE_PC = write() { sed -e "s|@includedir[@]|$$1|" -e 's|@version[@]|$(VERSION)|' \
	-e "s|@python_path[@]|$$3|" -e "s|@mlir_plugin[@]|$(MLIR_PLUGIN:%=$$2/%)|" \
	-e "s|@llvm_plugin[@]|$(LLVM_PLUGIN:%=$$2/%)|" $(srcdir)/%D%/mutscope.pc.in; } && write

mutscope-uninstalled.pc: %D%/mutscope.pc.in Makefile
	$(AM_V_GEN)$(WRITE_PC) '$(abs_srcdir)/%D%' '$(abs_builddir)/%D%/.libs' '$(abs_srcdir)/python' >$@
