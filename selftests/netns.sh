# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# For suite: makes two hosts out of network namespaces, until the script ends.
#
#   namespace rstest1    |  the initial namespace   |  namespace rstest0
#
#   eth0 (802.1Q) -------+- rstest1 (macvlan, rxe) -+- wire (a bridge with no ports)
#                        |     |                    |     |
#                        |  rstest1s (802.1ad)      |  likewise for host 2
#
# The module keeps whatever is routed over a veth on TCP, so the hosts are joined
# by kinds of interface that it takes for a plain wire.
#
# rdma_cm works in any namespace, but rxe and siw send and receive only in the
# initial one. There each eth0 has a stand-in, with its index, VLAN number and
# addresses. RDMA goes between the stand-ins, and all else between the eth0s;
# their two kinds of VLAN tag keep them apart on the wire.

NAME=rstest
# For benchmarks and for documentation, so no real network has them.
declare -A PREFIX=([4]=198.19.255. [6]=2001:db8:ffff::)
declare -A AS_GID=([4]=ffff:c613:ff0 [6]=2001:0db8:ffff:0000:0000:0000:0000:000)
ROUTING_TABLE=4791

versions=(4)
[[ ! -e /proc/net/if_inet6 || $(</proc/sys/net/ipv6/conf/default/disable_ipv6) == 1 ]] ||
	versions+=(6)

# in_host HOST COMMAND...
in_host() {
	ip netns exec "$NAME$1" "${@:2}"
}

is_empty() {
	[[ ! $(ip netns pids "$NAME$1") ]]
}

kill_all_in() {
	ip netns pids "$NAME$1" | xargs -r kill -KILL 2>/dev/null
	await is_empty "$1"
}

delete_namespace() {
	kill_all_in "$1"
	ip netns delete "$NAME$1"
}

add_namespace() {
	[[ ! -e /run/netns/$NAME$1 ]] ||
		complain "namespace $NAME$1 exists: wait for the other run, or if that" \
			"was killed, delete namespaces ${NAME}0 to ${NAME}2 and the rules for" \
			"table $ROUTING_TABLE, and set net.rdmasock.probe_timeout_ms back" >&2
	ip netns add "$NAME$1" ||
		tap_skip_all "cannot make a network namespace: use a kernel" \
			"with the options in config, outside any container"
	defer delete_namespace "$1"
}

# A bridge with no ports loses its carrier if it is given an address, as udev
# would do in the initial namespace.
add_wire() {
	add_namespace 0
	ip -netns ${NAME}0 link add wire up mtu 9000 type bridge
}

# add_addresses HOST DEVICE IPV4_LENGTH IPV6_LENGTH: as lines for "ip -batch".
add_addresses() {
	echo "address add ${PREFIX[4]}$1/$3 dev $2"
	[[ ${versions[*]} != *6 ]] || echo "address add ${PREFIX[6]}$1/$4 dev $2 nodad"
}

add_host() {
	local port=$NAME$1

	add_namespace "$1"
	ip -netns ${NAME}0 link add link wire name "$port" netns $$ \
		address "02:00:00:00:00:0$1" type macvlan mode bridge
	defer ip link delete "$port"
	ip -batch - <<-EOF
		link set $port up
		link add link $port name ${port}s up type vlan protocol 802.1ad id 1
		link add link $port name ${port}h type vlan id 1
	EOF
	ip link set "${port}h" netns "$port" name eth0 \
		index "$(<"/sys/class/net/${port}s/ifindex")"
	{
		printf 'link set %s up\n' lo eth0
		add_addresses "$1" eth0 24 64
	} | ip -netns "$port" -batch -
}

address_stand_in() {
	add_addresses "$1" "$NAME$1s" 32 128 | sed 's/$/ noprefixroute/' | ip -batch -
}

# has_gids HOST COPIES: of each of its addresses, in its device.
has_gids() {
	local version gids

	gids=$(cat "/sys/class/infiniband/$NAME$1"/ports/1/gids/?)
	for version in "${versions[@]}"; do
		(($(grep -c "${AS_GID[$version]}$1\$" <<<"$gids") == $2)) || return
	done
}

delete_local_route() {
	ip "-$1" route delete local "${PREFIX[$1]}$2" table local 2>/dev/null
}

# Makes a host's addresses local only to what comes in by its stand-in, so that
# rxe's packets for them cross the wire.
route_over_wire() {
	local stand_in=$NAME$1s version

	for version in "${versions[@]}"; do
		# IPv6 adds this route a moment after the address.
		await delete_local_route "$version" "$1"
		ip "-$version" -batch - <<-EOF
			route add local ${PREFIX[$version]}$1 dev $stand_in table $ROUTING_TABLE
			route add ${PREFIX[$version]}$((3 - $1)) dev $stand_in
			rule add iif $stand_in table $ROUTING_TABLE
		EOF
		defer ip "-$version" rule delete iif "$stand_in" table $ROUTING_TABLE
	done
}

add_rxe() {
	rdma link add "$NAME$1" type rxe netdev "$NAME$1"
	defer rdma link delete "$NAME$1"
	# A request goes to the namespace of the first GID that matches.
	await has_gids "$1" 1
	address_stand_in "$1"
	await has_gids "$1" 2
	route_over_wire "$1"
}

# Its TCP connections go over the initial namespace's loopback.
add_siw() {
	in_host "$1" rdma link add "$NAME$1" type siw netdev eth0
	defer rdma link delete "$NAME$1"
	address_stand_in "$1"
}

# Sets $no_rdma to why there can be no such DEVICE, or loads its driver.
prepare_device() {
	local -A driver=([rxe]=rdma_rxe [siw]=siw)

	if [[ $1 == none ]]; then
		no_rdma="RDMASOCK_TEST_DEVICE is none"
	elif ! command -v rdma >/dev/null; then
		no_rdma="install iproute2's rdma"
	elif [[ $(rdma system) == *exclusive* ]]; then
		no_rdma="run 'rdma system set netns shared'"
	elif [[ $1 == siw && $(</sys/module/rdmasock/parameters/allow_siw) != Y ]]; then
		no_rdma="load the module with allow_siw=1"
	elif ! load_driver "${driver[$1]}"; then
		no_rdma="this kernel lacks ${driver[$1]}"
	fi
}

# make_hosts rxe|siw|none: and tells the harness of them.
make_hosts() {
	local no_rdma='' driver host version

	command -v ip >/dev/null || tap_skip_all "no ip command: install iproute2"
	# These stay loaded: unloading one deletes its devices in every namespace.
	for driver in bridge macvlan 8021q; do
		modprobe -q $driver || [[ -e /sys/module/$driver ]] ||
			tap_skip_all "no $driver: use a kernel with the options in config"
	done
	prepare_device "$1"
	add_wire
	for host in 1 2; do
		add_host $host
		[[ $no_rdma ]] || "add_$1" $host
	done

	for version in "${versions[@]}"; do
		export "RDMASOCK_TEST_IPV$version=${PREFIX[$version]}1,${PREFIX[$version]}2"
	done
	export RDMASOCK_TEST_ONE_KERNEL=1
	[[ ! $no_rdma ]] || export RDMASOCK_TEST_NO_RDMA=$no_rdma
}
