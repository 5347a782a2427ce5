# series.gp: reads KIND-series.tsv, which has a row for each curve: its input, a number for its
# panel, the cause that lends it a colour, the words for its causes, its label, a time that helps to
# choose an axis, and a point to mark.
stats table("series") using 0 nooutput
curves = STATS_records
array Input[curves]
array Panel[curves]
array Colour[curves]
array Pen[curves]
array Causes[curves]
array Label[curves]
array From[curves]
array Mark_x[curves]
array Mark_y[curves]
array Mark[curves]
stats table("series") using (n = int(column("series")), Input[n] = int(column("input")), \
	Panel[n] = int(column("panel")), Colour[n] = curve_colour(Input[n], strcol("cause")), \
	Pen[n] = curve_pen(Input[n], strcol("cause")), \
	Causes[n] = strcol("causes"), Label[n] = strcol("label"), From[n] = column("from_ns"), \
	Mark_x[n] = column("mark_x"), Mark_y[n] = column("mark_y"), Mark[n] = strcol("mark"), 0) nooutput

overlaid = number("inputs") > 1
# One input has one panel. Several have one for each set of causes, numbered as they appear.
array Panel_key[curves]
panels = 0
do for [n = 1:curves] {
	key = overlaid ? Panel[n] : 0
	Panel[n] = sum [p = 1:panels] (Panel_key[p] == key ? p : 0)
	if (!Panel[n]) { panels = panels + 1; Panel[n] = panels; Panel_key[panels] = key }
}
next_panel = "panel_top = top + (p - 1) * panel_height + either(30, 1); ". \
	"panel_bottom = top + p * panel_height - either(48, 4); eval margins"

# A panel that the legend does not explain names its causes.
names_causes = overlaid || curves == 1
of(n, name) = column("series") == n ? column(name) : NaN
shown(n, name) = Panel[n] == p ? of(n, name) : NaN
do for [n = 1:curves] {
	if (overlaid ? n == 1 || Input[n] != Input[n - 1] : curves > 1) {
		added = legend(Label[n], Colour[n], 1, Pen[n])
	}
}
