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

set_up_rail() {
	local ipv4=(192.0.2 198.51.100 203.0.113 198.18.3)

	# Addresses are usable at once, and outlive a link that a test cuts.
	if [[ -e /proc/sys/net/ipv6 ]]; then
		echo 0 >"/proc/sys/net/ipv6/conf/eth$1/accept_dad"
		echo 1 >"/proc/sys/net/ipv6/conf/eth$1/keep_addr_on_down"
	fi
	# A host answers for an address only on that address's own rail.
	echo 1 >"/proc/sys/net/ipv4/conf/eth$1/arp_ignore"
	ip -batch - <<-EOF
		link set eth$1 mtu 9000 up
		address add ${ipv4[$1]}.$LAB_HOST/24 dev eth$1
	EOF
	[[ ! -e /proc/sys/net/ipv6 ]] ||
		ip address add "2001:db8:$1::$LAB_HOST/64" dev "eth$1" nodad
}

set_up_network() {
	local host rail

	echo "host$LAB_HOST" >/proc/sys/kernel/hostname
	{
		printf '%s localhost\n' 127.0.0.1 ::1
		for ((host = 1; host <= LAB_HOSTS; host++)); do
			echo "192.0.2.$host host$host"
		done
	} >/etc/hosts
	: >/etc/resolv.conf

	if [[ $LAB_DEVICE == nic ]]; then modprobe labnic; else modprobe virtio_net; fi
	ip link set lo up
	for ((rail = 0; rail < LAB_RAILS; rail++)); do
		set_up_rail $rail
	done
}

set_up_rdma() {
	local -A driver=([rxe]=rdma_rxe [siw]=siw [nic]=labnic)
	local rail

	modprobe -a ib_uverbs rdma_ucm
	if [[ $LAB_DEVICE != none ]]; then
		modprobe "${driver[$LAB_DEVICE]}"
		for ((rail = 0; rail < LAB_RAILS; rail++)); do
			rdma link add r$rail type "$LAB_DEVICE" netdev eth$rail
		done
	fi
	# The lab's siw has had its listener mended.
	[[ $LAB_DEVICE != siw ]] || export LAB_MODULE_OPTIONS=allow_siw=1
	mkdir -p /run/modprobe.d
	[[ ! ${LAB_MODULE_OPTIONS-} ]] ||
		echo "options rdmasock $LAB_MODULE_OPTIONS" >/run/modprobe.d/lab.conf
	modprobe rdmasock
}
