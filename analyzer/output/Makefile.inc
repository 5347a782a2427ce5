libanalyzer_a_SOURCES += %D%/hang.h
