# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154 # the variables of steps.sh
# Runs the commands of the README, the manual and --help, as they are written.

# For the build machine; test-packaging runs those that build and install.
ON_THE_HOST='^(make( |$)|sudo (apt|make) |scripts/|selftests/)'
# A guest has neither firmware nor systemd.
NOT_IN_THE_LAB='^sudo (mokutil|systemctl) '
# These take ten seconds.
SLOW='iperf3'

commands() {
	rdmasock --help | sed -n 's/^  \([a-z]*\) .*/\1/p'
}

# In their order. A command that is repeated runs again only if it is a drain.
examples() {
	local command

	{
		cat /opt/rdmasock/lib/rdmasock-examples.txt
		for command in $(commands); do
			rdmasock "$command" --help | sed '1,/^Examples\?:/d; s/^  //'
		done
	} | grep -Ev "$ON_THE_HOST|$NOT_IN_THE_LAB" | awk '!seen[$0]++ || /drain/'
}

sudo() {
	"$@"
}

# serve PORT COMMAND: leaves it running, for the examples that follow.
serve() {
	! shows ":$1 " sockets || return 0
	eval "exec $2" &>/tmp/server.log &
	servers+=($!)
	await shows "listen[^*]*:$1 " sockets
}

# As root, in a folder that is laid out like the built tree.
run_example() {
	case $1 in
	*"run redis-server") serve 6379 "$1" ;;
	*"run iperf3 --server") serve 5201 "$1" ;;
	*insmod*) unload && gives 0 '' eval "$1 ${LAB_MODULE_OPTIONS-}" && stop_probing ;;
	*"pidof -s redis-server"*)
		serve 6379 "rdmasock run redis-server" && gives 0 '' eval "$1" ;;
	*system.slice*) mkdir -p /sys/fs/cgroup/system.slice && gives 0 '' eval "$1" ;;
	*"rule add"*) must rdmasock rule flush && gives 0 '' eval "$1" ;;
	*"rdmasock ping"* | *"rdmasock doctor"*)
		must await shows rdma ping --count 1 "$PEER" && gives 0 '' eval "$1" ;;
	*) gives 0 '' eval "$1" ;;
	esac
}

stop_servers() {
	((${#servers[@]})) || return 0
	kill "${servers[@]}"
	wait "${servers[@]}"
	servers=()
}

# run_examples GREP_ARGUMENT...
run_examples() {
	local example list servers=()

	mkdir -p /tmp/tree/build/module/host
	cd /tmp/tree || return
	ln -sfn /opt/rdmasock build/out
	ln -sf "$(modinfo -n rdmasock)" build/module/host
	must rdma dev set r0 name mlx5_0

	mapfile -t list < <(examples | grep "$@")
	must test ${#list[@]} -gt 0
	for example in "${list[@]}"; do
		check "example: $example" run_example "$example"
	done

	stop_servers
	must rdmasock disable
	must nft flush ruleset
	must rdma dev set mlx5_0 name r0
}

part_examples() {
	stop_probing
	on 1 run_examples -Ev "$SLOW"
	meet
}

part_slow_examples() {
	on 1 run_examples -E "$SLOW"
	meet
}
