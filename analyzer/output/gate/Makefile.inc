libanalyzer_a_SOURCES += %D%/account.c %D%/account.h
libanalyzer_a_SOURCES += %D%/budget.c %D%/budget.h
libanalyzer_a_SOURCES += %D%/diff.c %D%/diff.h
libanalyzer_a_SOURCES += %D%/evidence.c %D%/evidence.h
libanalyzer_a_SOURCES += %D%/value.c %D%/value.h
libanalyzer_a_SOURCES += %D%/formats.c
libanalyzer_a_SOURCES += %D%/warnings.c %D%/warnings.h
