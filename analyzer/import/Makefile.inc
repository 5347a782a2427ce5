libanalyzer_a_SOURCES += %D%/formats.c
libanalyzer_a_SOURCES += %D%/import.c %D%/import.h
libanalyzer_a_SOURCES += %D%/go/frames.c %D%/go/frames.h
