include_HEADERS = %D%/mutscope.h
