include %D%/graphopt/Makefile.inc
dist_pkgdata_DATA = %D%/mutscope.jfc
