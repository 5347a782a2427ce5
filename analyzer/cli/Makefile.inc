bin_PROGRAMS += mutscope
mutscope_SOURCES = %D%/main.c
mutscope_LDADD = $(ANALYZER_LIBS)

libanalyzer_a_SOURCES += %D%/command.h %D%/commands.c %D%/load.c %D%/parse.c
libanalyzer_a_SOURCES += %D%/options.c %D%/options.h
libanalyzer_a_SOURCES += %D%/help.c %D%/help.h
libanalyzer_a_SOURCES += %D%/locks.c
libanalyzer_a_SOURCES += %D%/passes.c
libanalyzer_a_SOURCES += %D%/plot.c
libanalyzer_a_SOURCES += %D%/export.c
libanalyzer_a_SOURCES += %D%/record.c
libanalyzer_a_SOURCES += %D%/mmu.c
libanalyzer_a_SOURCES += %D%/report.c
libanalyzer_a_SOURCES += %D%/budget.c %D%/budget.h
libanalyzer_a_SOURCES += %D%/run_set.c %D%/run_set.h
libanalyzer_a_SOURCES += %D%/check.c
libanalyzer_a_SOURCES += %D%/diff.c
