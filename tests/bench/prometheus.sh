#!/usr/bin/env bash
# A real Prometheus, on loopback, scrapes two recorded services with the sample configuration. Every
# query of the sample dashboard must return data, and a planted pause must raise its alerts.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/cli/service.sh
. "$SOURCE_DIR/tests/cli/service.sh"
need prometheus curl "$SERVICE"
samples=$SOURCE_DIR/samples/prometheus

# start_node NAME: leaves it running until this shell ends, and adds it to the targets.
start_node() {
	mkdir "$SCRATCH/$1" && cd "$SCRATCH/$1"
	start_service --keep 5s --metrics 0
	tell churn
	echo "$url" | cut -d / -f 3 >>../targets
	cd ..
}

# query EXPRESSION: how many series it gives that hold a number.
query() {
	curl --silent --noproxy '*' "http://$server/api/v1/query" --data-urlencode "query=$1" |
		jq -R '[fromjson? | .data.result[]? | select(.value[1] != "NaN")] | length' | grep . || echo 0
}

# gives COUNT EXPRESSION
gives() {
	sleep 0.3
	(($(query "$2") >= $1))
}

start_node calm
start_node troubled
cp "$samples/alerts.yml" .
sed -e 's/: 15s$/: 1s/' -e '/\.example:/d' -e "s/targets:/targets: [$(paste -sd , targets)]/" \
	"$samples/prometheus.yml" >prometheus.yml

# Prometheus does not say which port it was given, so borrow one that is free.
server=$(mutscope record -o /dev/null --metrics 0 -- true 2>&1 | cut -d / -f 3)
prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "$server" \
	2>prometheus.log &
prometheus=$!
trap 'kill "$prometheus"; wait "$prometheus"; rm -rf "$SCRATCH"' EXIT

wait_until gives 2 'count_over_time(mutscope_pause_seconds_count[1m]) >= 3'
tell pause 400
for alert in MutscopeLowUtilization MutscopeLongPause; do
	wait_until gives 1 "ALERTS{alertname=\"$alert\", instance=\"$(tail -n 1 targets)\"}"
done
expect_equal "$(query 'ALERTS{alertname=~"MutscopeLongPause|MutscopeNotObserving"}')" 1

# shellcheck disable=SC2016 # Grafana's variables
jq -r '.panels[].targets[].expr, (.templating.list[].query | capture("label_values\\((?<of>\\w+)").of) |
	gsub("\\$instance"; ".*") | gsub("\\$window"; "100ms") | gsub("\\$__(rate_interval|range)"; "1m")' \
	"$samples/dashboard.json" >queries
while read -r expression; do
	(($(query "$expression"))) || fail "no data: $expression"
done <queries
echo "Prometheus scraped $(query 'up == 1') nodes; all $(wc -l <queries) queries of the dashboard return data"
