# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# The programs of the demo, and how their data is verified. The caller sets
# $shimmed, $port, and $length, which scales the amount of data.

SERVER=192.0.2.1

redis_server() {
	exec "${shimmed[@]}" redis-server --bind "$SERVER" --port "$port" \
		--protected-mode no --save ''
}

# Stores random values of 32 KiB, and reads each back twice.
redis_client() {
	local keys=$((32 * length))

	head -c $((keys * 24576)) /dev/urandom | base64 -w 32768 >values
	{
		nl -w 1 -s ' ' values | sed 's/^/SET /'
		seq -f 'GET %g' "$keys"
		seq -f 'GET %g' "$keys"
	} >commands
	{
		seq "$keys" | sed 's/.*/OK/'
		cat values values
	} >expected

	"${shimmed[@]}" redis-cli -h "$SERVER" -p "$port" <commands >replies ||
		fail "redis-cli exited with status $?"
	cmp -s expected replies || fail "the values read are not those stored"
}

iperf3_server() {
	exec "${shimmed[@]}" iperf3 --server --bind "$SERVER" --port "$port"
}

# iperf3 garbles a file that it sends whenever a write is short, even on TCP,
# and starts its own pattern afresh. So what can be verified is that every byte
# of 0123456789 is a 0, or follows the digit before it.
pattern_is_broken() {
	local stray='[^0]1|[^1]2|[^2]3|[^3]4|[^4]5|[^5]6|[^6]7|[^7]8|[^8]9'

	(($(wc -l <"$1"))) || grep -aqE "[^0-9]|$stray" "$1"
}

# reported_bytes SECTION: the byte count in that section of iperf3's report.
reported_bytes() {
	awk -v section="\"$1\":" '$1 == section { inside = 1 }
		inside && $1 == "\"bytes\":" { bytes = $2; exit }
		END { printf "%.0f", bytes }' report
}

# Downloads into a file.
iperf3_client() {
	local size=$((length * 16 << 20)) stored sent received

	: >download
	if ! "${shimmed[@]}" iperf3 --client "$SERVER" --port "$port" --json \
		--reverse --bytes "$size" --repeating-payload --file download \
		>report; then
		fail "iperf3 failed: $(grep '"error"' report)"
		return
	fi

	stored=$(stat -c %s download)
	sent=$(reported_bytes sum_sent)
	received=$(reported_bytes sum_received)
	# The server may overshoot, and the client stores more than it counts.
	((size <= received && received <= stored && stored <= sent)) ||
		fail "of $size bytes: sent $sent, received $received, stored $stored"
	! pattern_is_broken download || fail "the pattern is broken"
	rm download
}
