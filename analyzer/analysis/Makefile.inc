libanalyzer_a_SOURCES += %D%/blame.h
libanalyzer_a_SOURCES += %D%/utilization.h
libanalyzer_a_SOURCES += %D%/windows.h
libanalyzer_a_SOURCES += %D%/deadlock.h
libanalyzer_a_SOURCES += %D%/filter.h
libanalyzer_a_SOURCES += %D%/order.h
libanalyzer_a_SOURCES += %D%/passes.h
libanalyzer_a_SOURCES += %D%/profile.h
