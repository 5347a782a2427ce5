# passes.gp: time by pass, split by cause. The shades are GC, lock waits, and the rest.
# Reads passes-facts.tsv, passes-bars.tsv and passes-parts.tsv.
kind = "passes"
load "style.gp"
load "common.gp"

shade_cause(shade) = cause_index(shade == 1 ? "stw" : "lock")
shade_colour(shade) = shade == 3 ? work_colour : Cause_colour[shade_cause(shade)]
shade_pen(shade) = shade == 3 ? strstrt(pens, ".") : Cause_pen[shade_cause(shade)]
listed(shade) = shade < 3
load "bars.gp"
