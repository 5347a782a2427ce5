libanalyzer_a_SOURCES += %D%/cause.c %D%/cause.h
libanalyzer_a_SOURCES += %D%/check.c
libanalyzer_a_SOURCES += %D%/finish.c
libanalyzer_a_SOURCES += %D%/pass_tree.c %D%/pass_tree.h
libanalyzer_a_SOURCES += %D%/symbols.c %D%/symbols.h
libanalyzer_a_SOURCES += %D%/trace.c %D%/trace.h
