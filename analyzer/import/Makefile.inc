libanalyzer_a_SOURCES += %D%/formats.c
libanalyzer_a_SOURCES += %D%/import.c %D%/import.h
