libanalyzer_a_SOURCES += %D%/inbox.c %D%/inbox.h
libanalyzer_a_SOURCES += %D%/meter.c %D%/meter.h
libanalyzer_a_SOURCES += %D%/server.c %D%/server.h
libanalyzer_a_SOURCES += %D%/trigger.c %D%/trigger.h
libanalyzer_a_SOURCES += %D%/watch.c %D%/watch.h
