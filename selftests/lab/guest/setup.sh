# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Turns a booted guest into a host of the lab. The LAB_ variables come from
# the kernel's command line.

set_up_files() {
	local port

	mkdir -p /dev/pts /dev/shm /share /run/lab
	ln -s /opt/rdmasock/lib/modules /lib/modules
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	mount -t proc proc /proc
	mount -a -T "$GUEST/fstab"
	if [[ ${LAB_SHARE-} ]]; then
		modprobe -a 9pnet_virtio 9p
		mount -t 9p -o trans=virtio,msize=512000,cache=mmap share /share
	fi
	for port in /sys/class/virtio-ports/*; do
		[[ -e $port/name ]] || continue
		ln -s "/dev/${port##*/}" "/run/lab/$(<"$port/name")"
	done
	chmod 666 /run/lab/sync
	echo 8 >/proc/sys/kernel/printk
}

set_up_network() {
	local host

	echo "host$LAB_HOST" >/proc/sys/kernel/hostname
	{
		printf '%s localhost\n' 127.0.0.1 ::1
		for ((host = 1; host <= LAB_HOSTS; host++)); do
			echo "192.0.2.$host host$host"
		done
	} >/etc/hosts
	: >/etc/resolv.conf

	modprobe virtio_net
	# Addresses are usable at once, and outlive a link that a test cuts.
	echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
	echo 1 >/proc/sys/net/ipv6/conf/eth0/keep_addr_on_down
	ip -batch - <<-EOF
		link set lo up
		link set eth0 mtu 9000 up
		address add 192.0.2.$LAB_HOST/24 dev eth0
		address add 2001:db8::$LAB_HOST/64 dev eth0 nodad
	EOF
}

set_up_rdma() {
	local -A driver=([rxe]=rdma_rxe [siw]=siw)

	modprobe -a ib_uverbs rdma_ucm
	if [[ $LAB_DEVICE != none ]]; then
		modprobe "${driver[$LAB_DEVICE]}"
		rdma link add r0 type "$LAB_DEVICE" netdev eth0
	fi
	modprobe rdmasock
}
