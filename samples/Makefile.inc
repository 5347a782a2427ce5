include %D%/graphopt/Makefile.inc
