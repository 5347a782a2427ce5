include %D%/unit/Makefile.inc
include %D%/targets/Makefile.inc
include %D%/cli/Makefile.inc
include %D%/fuzz/Makefile.inc
include %D%/bench/Makefile.inc
include %D%/Makefile.graphopt.inc

# Tests this build's analyzer, with the collector and the recorded programs of another build.
# That is how to test under sanitizers, whose run time cannot be preloaded into other programs.
.PHONY: check-analyzer
check-analyzer: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) mutscope$(EXEEXT) $(UNIT_TESTS) $(FUZZ_TARGETS)
	$(MKDIR_P) collectors && rm -rf collectors/.libs
	ln -s '$(PLAIN_BUILD)/collectors/.libs' collectors/.libs
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS check_PROGRAMS= check_LTLIBRARIES= check_SCRIPTS= \
		TESTS='$(UNIT_TESTS) $(CLI_TESTS)'
