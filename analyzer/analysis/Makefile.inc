libanalyzer_a_SOURCES += %D%/blame.h
libanalyzer_a_SOURCES += %D%/utilization.h
libanalyzer_a_SOURCES += %D%/windows.h
