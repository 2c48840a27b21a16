# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# The same programs against the clock, by turns on plain TCP and on us. A client
# adds its speed to the file that $speeds names.

ROUNDS=3
WIRE_RATE=/sys/class/net/eth0/wire/rate_mbit
RACE_MBIT=12000
RACE_ROW='%-28s %14s %14s %8s\n'

gets_server() {
	redis_server
}

gets_client() {
	"${shimmed[@]}" redis-benchmark -h "$SERVER" -p "$port" -t get --csv \
		-c "$clients" -n $((2000 + 200 * clients)) |
		awk -F '"' '$2 == "GET" && $4 > 0 { print $4; found = 1 }
			END { exit !found }' >>"$speeds" ||
		fail "redis-benchmark gave no rate"
}

bulk_server() {
	iperf3_server
}

bulk_client() {
	"${shimmed[@]}" iperf3 --client "$SERVER" --port "$port" --time 2 --json |
		jq -e '.end.sum_received.bits_per_second / 8e6' >>"$speeds" ||
		fail "iperf3 gave no rate"
}

# heat NAME PROGRAM CONNECTIONS
heat() {
	local mode speeds

	for mode in tcp require; do
		speeds=$1.$mode
		show "$2" $mode $((next_port++)) "$3" "$1"
	done
}

race() {
	local round clients next_port=7000

	# Or on a fast machine both stacks would fill the wire, and tie.
	[[ ! -e $WIRE_RATE ]] || echo $RACE_MBIT >$WIRE_RATE
	cp table checked
	for ((round = 1; round <= ROUNDS; round++)); do
		on 2 echo "Racing TCP, round $round of $ROUNDS"
		# Every round is checked, but only the last is shown.
		cp checked table
		for clients in 1 50; do
			# One more connection asks for the server's settings.
			heat get-$clients gets $((clients + 1))
		done
		heat bulk bulk 2
	done
}

# race_row TITLE NAME
race_row() {
	paste <(sort -g "$2.tcp") <(sort -g "$2.require") |
		awk -v title="$1" -v row="$RACE_ROW" '
			function middle(of) { return of[int((NR + 1) / 2)] }
			function text(of) {
				return sprintf("%.0f +-%2.0f%%", middle(of),
					       50 * (of[NR] - of[1]) / middle(of))
			}
			{ tcp[NR] = $1; ours[NR] = $2 }
			END {
				printf row, title, text(tcp), text(ours),
				       sprintf("%.2f x", middle(ours) / middle(tcp))
			}'
}

print_race() {
	((!failures)) || return 0
	echo
	echo "Speed on an emulated device, $(device_kind): medians of $ROUNDS, and half their range."
	[[ ! -e $WIRE_RATE ]] || echo "Its wire carries $(<$WIRE_RATE) Mbit/s."
	# shellcheck disable=SC2059
	printf "$RACE_ROW" '' TCP rdmasock ratio
	race_row "Redis GETs/s, 1 client" get-1
	race_row "Redis GETs/s, 50 clients" get-50
	race_row "iperf3, MB/s" bulk
}
