# The man page and the completion: templates, filled in from the tables that the command runs on.
MANUAL_FILES = mutscope.1 completions/mutscope
EXTRA_DIST += %D%/mutscope.1.in %D%/completion.bash
CLEANFILES += $(MANUAL_FILES)

if !CROSS_COMPILING
noinst_PROGRAMS += %D%/fill
%C%_fill_LDADD = $(ANALYZER_LIBS)
nodist_man1_MANS = mutscope.1
completionsdir = $(datadir)/bash-completion/completions
completions_DATA = completions/mutscope
endif

mutscope.1: %D%/mutscope.1.in
completions/mutscope: %D%/completion.bash
$(MANUAL_FILES): %D%/fill$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $< <$(filter-out $<,$^) >$@.tmp && mv $@.tmp $@
