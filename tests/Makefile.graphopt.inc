# The sample's tests, which need libgc as it does.
EXTRA_DIST += %D%/unit/graphopt_support.h
if HAVE_GC
UNIT_TESTS += %D%/unit/graphopt_passes_test
UNIT_TESTS += %D%/unit/graphopt_property_test
CLI_TESTS += %D%/cli/graphopt_test.sh
FUZZ_TARGETS += %D%/fuzz/graphopt_fuzz
%C%_unit_graphopt_passes_test_LDADD = $(GRAPHOPT_LIBS) $(CMOCKA_LIBS)
%C%_unit_graphopt_property_test_LDADD = $(GRAPHOPT_LIBS) $(CMOCKA_LIBS)
%C%_fuzz_graphopt_fuzz_LDADD = $(GRAPHOPT_LIBS) %D%/fuzz/libreplay.a $(ANALYZER_LIBS)
endif
