include %D%/unit/Makefile.inc
include %D%/targets/Makefile.inc
include %D%/cli/Makefile.inc
include %D%/fuzz/Makefile.inc
include %D%/bench/Makefile.inc
