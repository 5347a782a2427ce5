libanalyzer_a_SOURCES += %D%/hang.h
libanalyzer_a_SOURCES += %D%/file.c %D%/file.h
libanalyzer_a_SOURCES += %D%/json.c %D%/json.h
libanalyzer_a_SOURCES += %D%/markup.c %D%/markup.h
libanalyzer_a_SOURCES += %D%/number.c %D%/number.h
libanalyzer_a_SOURCES += %D%/stack.c %D%/stack.h
libanalyzer_a_SOURCES += %D%/table.c %D%/table.h
libanalyzer_a_SOURCES += %D%/text.c %D%/elide.c %D%/text.h
