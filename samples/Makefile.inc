include %D%/graphopt/Makefile.inc
dist_pkgdata_DATA = %D%/mutscope.jfc
EXTRA_DIST += %D%/graphopt.budget %D%/ci
EXTRA_DIST += %D%/prometheus
