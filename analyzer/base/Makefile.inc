libanalyzer_a_SOURCES += %D%/duration.c %D%/duration.h
libanalyzer_a_SOURCES += %D%/error.c %D%/error.h
libanalyzer_a_SOURCES += %D%/input.c %D%/input.h
libanalyzer_a_SOURCES += %D%/map.c %D%/map.h
libanalyzer_a_SOURCES += %D%/reader.c %D%/reader.h
libanalyzer_a_SOURCES += %D%/sort.c %D%/sort.h
libanalyzer_a_SOURCES += %D%/vec.c %D%/vec.h
