# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the variables of steps.sh
# The doctor, on what is wrong with a host, a process or the way between hosts.

module_absent() {
	on 2 unload
	on 2 check "doctor: module absent here" finds module_absent ''
	on 2 check "links: no module" gives 1 'not loaded' rdmasock links
	meet
	on 1 check "doctor: module absent on the peer" \
		finds peer_module_absent "$PEER" "$PEER"
	on 1 check "ping: no answer" \
		gives 1 'does not answer' rdmasock ping --wait 0.2 "$PEER"
	meet
	on 2 must modprobe rdmasock
}

hello_filtered() {
	on 2 filter 'tcp dport 977'
	meet
	on 1 check "doctor: hello port filtered" finds hello_filtered '' "$PEER"
	meet
	on 2 unfilter
}

no_device() {
	on 1 must rdma link delete r0
	on 1 check "doctor: no device" finds no_device 'This host'
	meet
	on 2 check "doctor: no device on the peer" \
		finds no_device ".*address of $PEER" "$PEER"
	meet
	on 1 check "ping: answers by TCP" \
		gives 3 'by tcp' rdmasock ping --count 1 --wait "$PATIENCE" "$PEER"
	on 1 add_device r0 eth0
}

port_is() {
	[[ $(</sys/class/infiniband/r0/ports/1/state) == *"$1" ]]
}

port_down() {
	must ip link set eth0 down
	must await port_is DOWN
	check "doctor: port down" finds port_down 'Port 1 of r0, on eth0'
	# rxe may not recover from a packet that its interface refused.
	must rdma link delete r0
	must ip link set eth0 up
	add_device r0 eth0
	must await port_is ACTIVE
}

mtu_mismatch() {
	on 2 must ip link set eth0 mtu 1500
	meet
	on 1 check "doctor: MTU mismatch" \
		finds mtu_mismatch "The MTU is 9000 here and 1500 on $PEER" "$PEER"
	meet
	on 2 must ip link set eth0 mtu 9000
}

rdma_filtered() {
	filter_rdma
	meet
	on 1 check "doctor: RDMA packets filtered" finds rdma_filtered '' "$PEER"
	meet
	unfilter_rdma
}

# The hosts' link has RDMA, by their first addresses.
other_addresses() {
	local other=198.18.0.$((3 - LAB_HOST))

	make_link
	must ip link add t0 up type ipip local "$SELF" remote "$PEER"
	must ip address add "198.18.0.$LAB_HOST/24" dev t0
	meet
	on 1 check "doctor: an address behind a tunnel" \
		finds protected '.*on this host' "$other"
	on 1 check "ping: an address behind a tunnel" \
		gives 3 'by tcp' rdmasock ping --count 1 --wait "$PATIENCE" "$other"
	on 1 check "doctor: a link that keeps to TCP" \
		shows 'keeps to TCP' doctor --wait 1
	meet
	must ip link delete t0
}

address_without_device() {
	local other=198.51.100.$((3 - LAB_HOST))

	make_link
	on 1 check "ping: streams would stay on TCP" \
		gives 3 'by rdma.*streams to this address stay on TCP' \
		unprivileged rdmasock ping --count 1 --wait "$PATIENCE" "$other"
	on 1 check "doctor: streams would stay on TCP" \
		finds no_device "Streams to $other" "$other"
	meet
}

# start_listener COMMAND...: starts a sink under that.
start_listener() {
	"$@" rdmasock-talker sink "$SELF" "$PORT" &
	sink=$!
	must await listening "$PORT"
}

processes() {
	local limited=(prlimit --memlock=65536
		setpriv --reuid 65534 --regid 65534 --clear-groups)

	check "doctor: memory-lock limit too low" only_cause memlock_low \
		'.*this session is 64 KiB' "${limited[@]}" rdmasock doctor
	check "doctor: root needs no such limit" \
		gives 0 'Nothing is wrong' prlimit --memlock=65536 rdmasock doctor

	start_listener "${limited[@]}" rdmasock run --preload-only
	check "doctor: a process's memory-lock limit" \
		finds memlock_low ".*process $sink is 64 KiB" --pid "$sink"
	end "$sink"

	start_listener rdmasock run --preload-only env -u LD_PRELOAD
	check "doctor: a process that lost the shim" \
		finds no_shim "rdmasock-talker \($sink\)" --pid "$sink"
	end "$sink"

	start_listener rdmasock run env -u LD_PRELOAD
	check "doctor: one that is marked" \
		shows 'lacks the shim, and has 1 sockets of ours' doctor --pid "$sink"
	end "$sink"
}

part_setup() {
	on 1 processes
	on 1 port_down
	meet
	module_absent
	hello_filtered
	reload
	((LAB_RAILS == 1)) || address_without_device
	other_addresses
	reload
	no_device
	reload
	stop_probing
	mtu_mismatch
	reload
	rdma_filtered
}

# The lab tells the module that its siw is safe, unless its settings are skipped.
part_defaults() {
	[[ $LAB_DEVICE == siw ]] || return 0
	unload
	must modprobe --config /dev/null rdmasock
	check "doctor: siw is refused" finds siw_refused ''
	meet
	on 1 check "ping: by default, siw carries nothing" \
		gives 3 'by tcp' rdmasock ping --count 1 --wait "$PATIENCE" "$PEER"
	meet
	check "by default, nothing listens on siw" \
		gives 0 '^$' rdma resource show cm_id
	meet
}

start_greeter() {
	rdmasock-talker greet "$SELF" 977 "$1" &
	sink=$!
	must await listening 977
}

# impostor NAME CAUSE REGEX GREETING: host 2 says that in the module's place.
impostor() {
	on 2 start_greeter "$4"
	meet
	on 1 check "doctor: $1" finds "$2" "$3" "$PEER"
	meet
	on 2 end "${sink-}"
}

part_strangers() {
	on 2 must rdmasock rule add off "$PEER"
	meet
	on 1 check "doctor: a peer whose rules refuse us" finds peer_refuses '' "$PEER"
	on 2 check "doctor: a peer that our rules refuse" finds not_admitted '' "$PEER"
	on 1 check "doctor: a host that is not there" \
		finds peer_unreachable '' --wait "$PATIENCE" 192.0.2.9
	meet

	on 2 unload
	impostor "another program on the hello port" peer_module_absent \
		'What listens' 'SSH-2.0'
	impostor "another version" peer_version "$PEER speaks version 2 " $'RDMS\2'
	on 2 must modprobe rdmasock

	on 1 must ip address flush dev eth0
	on 1 check "doctor: no address" finds no_address ''
	on 1 must ip address add "$SELF/24" dev eth0
	on 1 must ip address add "2001:db8::$LAB_HOST/64" dev eth0 nodad
}
