# locks.gp: waiting by lock, split by the holder to blame.
# Reads locks-facts.tsv, locks-bars.tsv and locks-parts.tsv.
kind = "locks"
load "style.gp"
load "common.gp"

shade_colour(shade) = Holder_colour[shade]
shade_pen(shade) = strstrt(pens, "#*=%."[shade:shade])
listed(shade) = 1
load "bars.gp"
