# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the variables of steps.sh
# Traffic that stands still, or is moved: readers, the watchdog, and drains.

# With the figures of both ends, side by side.
BOTH_ENDS='.*SENDs posted +[0-9]+ +[0-9]+.*credits held +[0-9]+ +[0-9]+'

stopped_stream() {
	start_stream 1 262144 0
	on 2 kill -STOP "${sink-}"
	on 1 must await shows '"tx_shut":true' sockets --json
	meet
	on 1 check "doctor: a reader that stopped, on the peer" \
		await finds reader_stopped "The reader at $PEER:$PORT " "$PEER"
	on 2 check "doctor: a reader that stopped, here" await finds reader_stopped \
		"At $SELF:$PORT, rdmasock-talker \(${sink-}\)"
	meet
	on 2 kill -CONT "${sink-}"
	end_stream 1 "the reader goes on"
}

stopped_port() {
	local talker

	((LAB_HOST == 1)) || {
		rdmasock run --preload-only rdmasock-talker crowd "$SELF" 8000 1 &
		must await shows message sockets
	}
	meet
	((LAB_HOST == 2)) ||
		{ rdmasock run --preload-only rdmasock-talker flood "$PEER" 8000 & }
	talker=$!
	on 1 check "doctor: a port that is not read, on the peer" \
		await finds reader_stopped "The reader at $PEER:8000 "
	meet
	on 2 check "doctor: a port that is not read, here" \
		finds reader_stopped "At $SELF:8000, rdmasock-talker \($talker\)"
	meet
	end $talker
}

part_readers() {
	stop_probing
	make_link
	stopped_stream
	stopped_port
}

logged_once() {
	out=$(dmesg | grep "rdmasock: lane 0 to $PEER stalled on r0: $1") &&
		[[ $out != *$'\n'* ]] && shows 'lanes_stalled +1' stats
}

# stall HOOK FAULT CAUSE LOGGED SENDER SIZE: host 1 gets the hook, and the lane
# of SENDER stalls.
stall() {
	local hook=$1 fault=$2 cause=$3 logged=$4 sender=$5
	local who=("" "this host" "$PEER")

	stop_probing
	set_to stall_timeout_ms 600000
	make_link
	start_stream "$sender" "$6" 2000
	on 1 must eval "echo 1 >/sys/kernel/debug/rdmasock/$hook"
	on "$sender" must await shows "\"fault\":\"$fault\"" links --json
	meet
	on 1 check "doctor: $cause" finds "$cause" \
		"Lane 0 to $PEER is stalled: ${who[sender]} $BOTH_ENDS" "$PEER"
	meet

	must dmesg --clear
	set_to stall_timeout_ms 1000
	on "$sender" must await shows "$fault, [0-9]+ s ago" links
	meet
	must await lane_is rdma
	end_stream "$sender" "watchdog: recovers from $cause, and loses no byte"
	on "$sender" check "watchdog: logs and counts $cause once" logged_once "$logged"
	on $((3 - sender)) check "watchdog: blames the right end for $cause" \
		shows 'lanes_stalled +0' stats
	# The other end keeps its figures only until it loses another queue pair.
	on 1 check "doctor: $cause, after the watchdog" finds "$cause" \
		".*watchdog replaced its queue pair: ${who[sender]} .*SENDs posted[ ?]+[1-9]" \
		--wait "$PATIENCE" "$PEER"
	reload
}

# Each round trip takes three times as long as the watchdog waits.
slow_lane() {
	stop_probing
	set_to stall_timeout_ms 100
	# Adding a qdisc refuses packets for a moment, which rxe may not survive.
	on 2 must tc qdisc add dev eth0 root netem delay 0ms
	meet
	make_link
	start_stream 1 16000 10000
	on 2 delay 300
	meet
	on 1 check "doctor: a slow lane is not stuck" \
		shows 'Nothing is wrong' doctor --wait "$PATIENCE" "$PEER"
	end_stream 1 "a slow lane delivers"
	check "watchdog: leaves a slow lane alone" shows 'lanes_stalled +0' stats
	# Taking the delay away drops what it holds.
	must await module_is_unused
	meet
	unload
	on 2 delay 0
	on 2 must tc qdisc delete dev eth0 root
	must modprobe rdmasock
}

part_stalls() {
	stall lose_events lost_event lost_completion 'a completion event' 1 262144
	stall stop_signalling unsignalled unsignalled_queue 'the send queue' 1 500
	stall withhold_credits no_credits no_credits 'the peer returns no' 2 500
	slow_lane
}

# drains DEVICE: once that returns, the device has no queue pair of ours.
drains() {
	shows "\"device\":\"$1\",\"queue_pairs\":0" drain --json --wait "$PATIENCE" "$1" &&
		gives 0 '' rdma resource show qp link "$1" && [[ $out != *'type RC'* ]]
}

# carries CARRIER [DEVICE]: the lane is on that, and bytes go by it.
carries() {
	await lane_is "$@" &&
		await shows "\"$1\":\{\"tx_rate\":[1-9]" top --count 1 --interval 0.2 --json
}

drain_all() {
	check "drain: an unknown device" gives 1 'no RDMA device' rdmasock drain r9
	check "drain: frees the device" drains r0
	if ((LAB_RAILS > 1)); then
		check "drain: traffic moves to the other device" carries rdma r1
		must drains r1
	fi
	check "drain: with no device left, traffic moves to TCP" carries tcp
	check "doctor: drained" finds drained '.*this host is drained' "$PEER"

	must rdma link delete r0
	add_device r0 eth0
	check "drain: outlasts the device" shows 'r0 +0' drain
	must rdmasock drain --undo r0
	check "drain: traffic comes back" carries rdma r0
}

part_drain() {
	stop_probing
	make_link
	start_stream 1 262144 50000
	((LAB_RAILS == 1)) || add_device r1 eth1
	meet
	on 1 drain_all
	end_stream 1 "drain: loses no byte"
	((LAB_RAILS == 1)) || must rdma link delete r1
}
