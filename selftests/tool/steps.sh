# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the tests are made of. Both hosts go through the same steps.

SELF=192.0.2.$LAB_HOST
PEER=192.0.2.$((3 - LAB_HOST))
PORT=7000
# The last command's output, and its errors.
out=

# A step that is no test of its own, and is heard of only if it fails.
must() {
	out=
	"$@" || printf '  %s\nnot ok %s\n' "${out//$'\n'/$'\n  '}" "$*"
}

# gives STATUS REGEX COMMAND...
gives() {
	local status=0

	out=$("${@:3}" 2>&1) || status=$?
	((status == $1)) && [[ $out =~ $2 ]] && return
	out+=$'\n'"exit status $status; expected $1 and: $2"
	return 1
}

# shows REGEX ARGUMENT...: the tool succeeds, and prints that.
shows() {
	gives 0 "$1" rdmasock "${@:2}"
}

# holds FILTER ARGUMENT...: jq finds it true of the tool's JSON.
holds() {
	out=$(rdmasock "${@:2}" --json) && jq -e "$1" <<<"$out" >/dev/null
}

# only_cause CAUSE REGEX COMMAND...: the doctor names that, and no other.
only_cause() {
	local others

	gives 1 "problem $1: $2.*remedy: " "${@:3}" || return
	others=${out//problem $1: /}
	[[ $'\n'$others != *$'\nproblem '* ]]
}

# finds CAUSE REGEX ARGUMENT...
finds() {
	only_cause "$1" "$2" rdmasock doctor --wait 1 "${@:3}"
}

set_to() {
	must eval "echo $2 >/proc/sys/net/rdmasock/$1"
}

# So that the probe replaces no carrier, however starved the guests are.
stop_probing() {
	set_to probe_timeout_ms 600000
	set_to peer_timeout_ms 600000
}

unload() {
	must await module_is_unused
	must rmmod rdmasock
}

# Leaves no link, fault, rule or setting. Closing sockets need both modules.
reload() {
	must await module_is_unused
	meet
	unload
	must modprobe rdmasock
	meet
}

add_device() {
	must rdma link add "$1" type "$LAB_DEVICE" netdev "$2"
}

# lane_is CARRIER [DEVICE]
lane_is() {
	shows "$PEER +0 +$1 +${2-}" links
}

# A stream that requires RDMA has only so long to get it.
make_link() {
	on 1 must await shows rdma ping --count 1 "$PEER"
	meet
	must await lane_is rdma
}

# start_sink [PROGRAM]
start_sink() {
	rdmasock run --preload-only "${1-rdmasock-talker}" sink "$SELF" $PORT &
	sink=$!
	must await listening $PORT
}

# start_source SIZE PAUSE: returns once the stream is on RDMA.
start_source() {
	rdmasock run --preload-only rdmasock-talker source "$PEER" $PORT "$@" &
	source=$!
	must await shows "$PEER:$PORT +rdma " sockets
}

# Succeeds if every byte arrived.
end_source() {
	kill "$source" && wait "$source"
}

# end PID: it must have been running until now.
end() {
	kill "$1"
	wait "$1"
	must test $? = 143
}

# start_stream FROM SIZE PAUSE
start_stream() {
	on $((3 - $1)) start_sink
	meet
	on "$1" start_source "${@:2}"
	meet
}

# end_stream FROM NAME
end_stream() {
	on "$1" check "$2" end_source
	meet
	on $((3 - $1)) end "${sink-}"
}

# filter MATCH: drops such packets as they come in.
filter() {
	must nft "add table inet test;
		add chain inet test in { type filter hook input priority 0; };
		add rule inet test in $1 drop"
}

unfilter() {
	must nft delete table inet test
}

# set_wire SETTING VALUE: what the lab's NIC offloads meets no firewall or qdisc.
set_wire() {
	[[ $LAB_DEVICE != nic ]] || must eval "echo $2 >/sys/class/net/eth0/wire/$1"
}

filter_rdma() {
	filter 'meta l4proto . th dport { udp . 4791, tcp . 978 }'
	set_wire drop_from 1
}

unfilter_rdma() {
	set_wire drop_from 0
	unfilter
}

# delay MS: of what this host sends, once it has a netem qdisc.
delay() {
	if [[ $LAB_DEVICE == nic ]]; then
		set_wire delay_us $(($1 * 1000))
	else
		must tc qdisc change dev eth0 root netem delay "$1ms"
	fi
}
