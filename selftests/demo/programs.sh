# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# The programs of the demo, and how their data is verified. The caller sets
# $shimmed, $mode and $port.

SERVER=192.0.2.1

redis_server() {
	exec "${shimmed[@]}" redis-server --bind "$SERVER" --port "$port" \
		--protected-mode no --save ''
}

# Stores 128 random values of 16 KiB, and reads each back twice.
redis_client() {
	local keys=128

	head -c $((keys * 12288)) /dev/urandom | base64 -w 16384 >values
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
pattern_breaks() {
	tr -c 0-9 x <"$1" |
		grep -cE 'x|[^0]1|[^1]2|[^2]3|[^3]4|[^4]5|[^5]6|[^6]7|[^7]8|[^8]9'
}

# Downloads into a file. In prefer mode TCP runs flat out until the switch, so
# the transfer is longer.
iperf3_client() {
	local size=$((16 << 20)) stored reported

	[[ $mode == require ]] || size=$((64 << 20))
	: >download
	if ! "${shimmed[@]}" iperf3 --client "$SERVER" --port "$port" --json \
		--reverse --bytes "$size" --repeating-payload --file download \
		>report; then
		fail "iperf3 failed: $(grep '"error"' report)"
		return
	fi

	stored=$(stat -c %s download)
	reported=$(awk '/"sum_received"/ { sum = 1 }
		sum && /"bytes"/ { printf "%.0f", $2; exit }' report)
	((stored >= size && stored == ${reported:-0})) ||
		fail "asked for $size bytes, stored $stored, reported $reported"
	(($(pattern_breaks download) == 0)) || fail "the pattern is broken"
	rm download
}
