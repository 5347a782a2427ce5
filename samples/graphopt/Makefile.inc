if HAVE_GC
# Everything but main, so that the tests link what the sample runs.
noinst_LIBRARIES += %D%/libgraphopt.a
%C%_libgraphopt_a_SOURCES =
%C%_libgraphopt_a_SOURCES += %D%/evaluate.c %D%/evaluate.h
%C%_libgraphopt_a_SOURCES += %D%/generate.c %D%/generate.h
%C%_libgraphopt_a_SOURCES += %D%/graph.c %D%/graph.h
%C%_libgraphopt_a_SOURCES += %D%/heap.c %D%/heap.h
%C%_libgraphopt_a_SOURCES += %D%/kernels.c %D%/kernels.h
%C%_libgraphopt_a_SOURCES += %D%/ops.c %D%/ops.h
%C%_libgraphopt_a_SOURCES += %D%/pipeline.c %D%/pipeline.h
%C%_libgraphopt_a_SOURCES += %D%/pool.c %D%/pool.h
%C%_libgraphopt_a_SOURCES += %D%/symbols.c %D%/symbols.h
%C%_libgraphopt_a_SOURCES += %D%/tensor.c %D%/tensor.h
%C%_libgraphopt_a_SOURCES += %D%/read.c %D%/write.c %D%/text.h
%C%_libgraphopt_a_SOURCES += %D%/passes/canonicalize.c
%C%_libgraphopt_a_SOURCES += %D%/passes/cluster_scopes.c
%C%_libgraphopt_a_SOURCES += %D%/passes/cse.c
%C%_libgraphopt_a_SOURCES += %D%/passes/dead_nodes.c
%C%_libgraphopt_a_SOURCES += %D%/passes/encapsulate.c
%C%_libgraphopt_a_SOURCES += %D%/passes/islands.c
%C%_libgraphopt_a_SOURCES += %D%/passes/partition.c
%C%_libgraphopt_a_SOURCES += %D%/passes/passes.h
%C%_libgraphopt_a_SOURCES += %D%/passes/quantize.c
%C%_libgraphopt_a_SOURCES += %D%/passes/quantize_pairs.c
%C%_libgraphopt_a_SOURCES += %D%/passes/resource_safety.c
%C%_libgraphopt_a_SOURCES += %D%/passes/split_operands.c
%C%_libgraphopt_a_SOURCES += %D%/passes/transposes.c
AM_CPPFLAGS += $(GC_CFLAGS)
GRAPHOPT_LIBS = %D%/libgraphopt.a $(GC_LIBS) -lm

noinst_PROGRAMS += %D%/graphopt
%C%_graphopt_SOURCES = %D%/main.c
%C%_graphopt_LDADD = $(GRAPHOPT_LIBS)
endif
