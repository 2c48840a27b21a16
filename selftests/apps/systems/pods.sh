# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Redis between pods that CNI's reference plugins and ours have set up, over each
# kind of network; then under podman. A race compares them with Redis between the
# hosts.

OTHER=$((3 - LAB_HOST))
export CNI_PATH=/usr/lib/cni
SERVE=(/usr/bin/redis-server --protected-mode no --save '')

# network PLUGIN NUMBER: for the pods 10.HOST.NUMBER.0/24.
network() {
	jq -n --arg type "$1" --arg subnet "10.$LAB_HOST.$2.0/24" --arg name "pods$2" '{
		cniVersion: "0.4.0", $name, plugins: [
			{ $type, bridge: $name, isGateway: true,
			  ipam: { type: "host-local", $subnet, routes: [{ dst: "0.0.0.0/0" }] } },
			{ type: "rdmasock", mode: "require" } ] }'
}

# add_pod PLUGIN NUMBER: as a runtime calls a chain. The pod has the plugin's name.
add_pod() {
	local config result=null plugin

	ip netns add "$1"
	config=$(network "$@")
	for plugin in 0 1; do
		result=$(jq --argjson prev "$result" \
			"{ cniVersion, name, prevResult: \$prev } + .plugins[$plugin]" <<<"$config" |
			CNI_COMMAND=ADD CNI_CONTAINERID=$1 CNI_NETNS=/run/netns/$1 CNI_IFNAME=eth0 \
				"$CNI_PATH/$(jq -r ".plugins[$plugin].type" <<<"$config")")
	done
	equal "$(jq -r '.ips[0].address' <<<"$result")" "10.$LAB_HOST.$2.2/24"
}

set_up() {
	ln -sf /opt/rdmasock/bin/rdmasock $CNI_PATH
	add_pod bridge 1
	add_pod ptp 2
	ip link add overlay up type vxlan id 7 dstport 4789 remote "192.0.2.$OTHER"
	ip address add "10.0.0.$LAB_HOST/24" dev overlay
	nft -f - <<-EOF
		table ip pods {
			chain in {
				type nat hook prerouting priority dstnat
				ip daddr $SELF tcp dport 16379 dnat to 10.$LAB_HOST.1.2:6379
				ip daddr 10.96.0.1 tcp dport 6379 dnat to 10.2.1.2
			}
			chain out {
				type nat hook postrouting priority srcnat
				ip saddr 10.0.0.0/8 ip daddr 192.0.2.$OTHER masquerade
			}
		}
	EOF
}

serve() {
	local pod

	wrapper=()
	for pod in bridge ptp; do
		start $pod ip netns exec $pod "${SERVE[@]}"
		await grep -q 'Ready to accept' $pod.log
	done
	start host rdmasock run --require "${SERVE[@]}"
	await listening 6379
}

route_by() {
	ip route replace "10.$OTHER.0.0/16" via "$1$OTHER"
}

# store COMMAND...: that reaches a server as redis-cli does.
store() {
	random_file large "$MIB"
	"$@" -x set key <large
	"$@" get key | cmp - <(cat large && echo)
}

# speed NAME COMMAND...
speed() {
	"${@:2}" -t get -n 30000 -c 50 --csv |
		awk -F'"' -v name="$1" '$2 == "GET" { print name ": " $4 }'
}

# over NAME POD REDIS_OPTION...
over() {
	local round

	step client store ip netns exec "$2" redis-cli "${@:3}"
	step all carried "$1" $((2 * MIB))
	[[ $RACE ]] || return 0
	for ((round = 0; round < ROUNDS; round++)); do
		stack=tcp step client timed speed "$1" rdmasock run --require redis-benchmark -h "$SERVER"
		stack=rdma step client timed speed "$1" ip netns exec "$2" redis-benchmark "${@:3}"
	done
}

podman_run() {
	podman --cgroup-manager cgroupfs --events-backend none --storage-driver vfs \
		--network-backend cni run --rm -i --cgroups disabled --network pods3 \
		-v /usr:/usr:ro --rootfs "$PWD/root" "$@"
}

set_up_podman() {
	mkdir -p /etc/cni/net.d root/usr
	ln -s usr/{bin,lib,lib64} root
	network bridge 3 >/etc/cni/net.d/pods3.conflist
}

serve_by_podman() {
	podman_run "${SERVE[@]}" </dev/null &>podman.log &
	await grep -q 'Ready to accept' podman.log
}

clean_up() {
	nft delete table ip pods
	ip route del "10.$OTHER.0.0/16"
	rdmasock lend --all --undo
}

step all set_up
step server serve
step all route_by 10.0.0.
over VXLAN bridge -h 10.2.1.2
step all route_by 192.0.2.
over "a bridge" bridge -h 10.2.1.2
over "routed pods" ptp -h 10.2.2.2
over "masquerading to a published port" bridge -h "$SERVER" -p 16379
over "a service address" bridge -h 10.96.0.1
if [[ $RACE ]]; then
	AGAINST="between the hosts" step client print_race
else
	step all set_up_podman
	step server serve_by_podman
	step client store podman_run /usr/bin/redis-cli -h 10.2.3.2
	step all carried podman $((2 * MIB))
fi
step all clean_up
