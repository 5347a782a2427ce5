# nothing.gp: stands in for a figure with nothing to draw, and says why. Reads KIND-facts.tsv.
if (!exists("kind")) { kind = "nothing" }
load "style.gp"
load "common.gp"
body_height = either(8, 1)
load "frame.gp"
unset multiplot
