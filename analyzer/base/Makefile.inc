libanalyzer_a_SOURCES += %D%/archive.c %D%/archive.h
libanalyzer_a_SOURCES += %D%/atomic_file.c %D%/atomic_file.h
libanalyzer_a_SOURCES += %D%/buckets.h
libanalyzer_a_SOURCES += %D%/copy.c %D%/copy.h
libanalyzer_a_SOURCES += %D%/cover.c %D%/cover.h
libanalyzer_a_SOURCES += %D%/duration.c %D%/duration.h
libanalyzer_a_SOURCES += %D%/error.c %D%/error.h
libanalyzer_a_SOURCES += %D%/heap.h
libanalyzer_a_SOURCES += %D%/input.c %D%/input.h
libanalyzer_a_SOURCES += %D%/map.c %D%/map.h
libanalyzer_a_SOURCES += %D%/parallel.c %D%/parallel.h
libanalyzer_a_SOURCES += %D%/paths.c %D%/paths.h
libanalyzer_a_SOURCES += %D%/pool.c %D%/pool.h
libanalyzer_a_SOURCES += %D%/reader.c %D%/reader.h
libanalyzer_a_SOURCES += %D%/root_search.h
libanalyzer_a_SOURCES += %D%/search.h
libanalyzer_a_SOURCES += %D%/secret_names.c %D%/secret_names.h
libanalyzer_a_SOURCES += %D%/secrets.c %D%/secrets.h
libanalyzer_a_SOURCES += %D%/sort.c %D%/sort.h
libanalyzer_a_SOURCES += %D%/span.h
libanalyzer_a_SOURCES += %D%/span_index.c %D%/span_index.h
libanalyzer_a_SOURCES += %D%/vec.c %D%/vec.h
libanalyzer_a_SOURCES += %D%/words.c %D%/words.h

CLEANFILES += configured_paths.h
%D%/paths.$(OBJEXT): configured_paths.h
configured_paths.h: Makefile
	$(AM_V_GEN)printf '#define MS_%s "%s"\n' SRCDIR '$(srcdir)' BINDIR '$(bindir)' \
		PKGLIBDIR '$(pkglibdir)' PKGDATADIR '$(pkgdatadir)' >$@
