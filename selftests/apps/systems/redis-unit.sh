# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Redis under Debian's own hardened unit, changed only by the manual's drop-in.

write_units() {
	mkdir -p /etc/systemd/system/redis-server.service.d
	cat >/etc/systemd/system/redis-server.service.d/rdmasock.conf <<-EOF
		[Service]
		ExecStart=
		ExecStart=/opt/rdmasock/bin/rdmasock run --require /usr/bin/redis-server \\
			/etc/redis/redis.conf --supervised systemd --daemonize no
		ExecPaths=/opt/rdmasock
	EOF
	# The guest has booted already, and has no journal.
	cat >/etc/systemd/system/redis-server.service.d/lab.conf <<-EOF
		[Unit]
		DefaultDependencies=no
		[Service]
		StandardOutput=append:$PWD/unit.log
	EOF
	printf 'bind %s\nprotected-mode no\n' "$SERVER" >>/etc/redis/redis.conf
}

unit() {
	nsenter --all --target "$(pgrep -x systemd)" systemctl "$@" redis-server
}

boot() {
	write_units
	container=lab unshare --pid --fork --mount-proc --cgroup sh -c \
		'mount -t tmpfs run /run && exec /lib/systemd/systemd --unit redis-server.service' &
	await unit is-active
}

store() {
	random_file large $((2 * MIB))
	on_rdma redis-cli -h "$SERVER" -x set key <large
	on_rdma redis-cli -h "$SERVER" get key | cmp - <(cat large && echo)
}

stop() {
	equal "$(unit show --value --property NRestarts)" 0
	unit stop
	equal "$(unit show --value --property Result)" success
}

step server boot
step client store
step all carried "a value and back" $((4 * MIB))
step server stop
