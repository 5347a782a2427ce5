# One non-recursive build. Each part lists its own files in a fragment beside them.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/analyzer -I$(srcdir)/collectors -I$(srcdir)/tests \
	$(DW_CFLAGS) $(JANSSON_CFLAGS) $(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(PROTOBUF_C_CFLAGS) \
	$(MICROHTTPD_CFLAGS) $(CMOCKA_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2
# Fused multiply-add would make figures differ between processors.
AM_CFLAGS = -std=gnu11 -pthread -ffp-contract=off $(WARNINGS) -Wmissing-prototypes
AM_CXXFLAGS = -std=gnu++17 -pthread $(WARNINGS)

ARFLAGS = cr

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
pkglib_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = bootstrap
TESTS =

# Everything in the command but its main, so that tests link what users run.
noinst_LIBRARIES = libanalyzer.a
libanalyzer_a_SOURCES =
ANALYZER_LIBS = libanalyzer.a $(DW_LIBS) -liberty $(JANSSON_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS) \
	$(PROTOBUF_C_LIBS) $(MICROHTTPD_LIBS) -lm
LDADD = $(ANALYZER_LIBS)

include analyzer/base/Makefile.inc
include analyzer/model/Makefile.inc
include analyzer/import/Makefile.inc
include analyzer/analysis/Makefile.inc
include analyzer/output/Makefile.inc
include analyzer/record/Makefile.inc
include analyzer/cli/Makefile.inc
include collectors/Makefile.inc
include plots/Makefile.inc
include samples/Makefile.inc
include tests/Makefile.inc
