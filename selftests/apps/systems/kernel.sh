# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The kernel's own users of TCP work, and are left there. NFS makes its own
# sockets; nbd is given one that was a stream.

SIZE=$((4 * MIB))

serve() {
	mkdir export
	mount -t tmpfs export export
	cp /share/kernel.data export/disk
	chmod 666 export/disk
	printf '[generic]\n[disk]\nexportname = %s\n' "$PWD/export/disk" >nbd.conf
	nbd-server -C "$PWD/nbd.conf"
	await listening 10809
	mount -t nfsd nfsd /proc/fs/nfsd
	/usr/sbin/exportfs -i -o fsid=0,ro "$CLIENT:$PWD/export"
	/usr/sbin/rpc.mountd --no-nfs-version 3
	/usr/sbin/rpc.nfsd --no-nfs-version 3 --grace-time 10 1
}

stop() {
	/usr/sbin/rpc.nfsd 0
	/usr/sbin/exportfs -ua
}

read_by_nfs() {
	mkdir files
	mount -t nfs4 -o ro "$SERVER:/" files
	cmp files/disk /share/kernel.data
	umount files
}

read_by_nbd() {
	modprobe nbd
	/usr/sbin/nbd-client -N disk "$SERVER" /dev/nbd0
	cmp /dev/nbd0 /share/kernel.data
	rdmasock sockets --json | jq -e '.[] | select(.remote_port == 10809) | .reason == "kernel"'
	/usr/sbin/nbd-client -d /dev/nbd0
}

left_on_tcp() {
	has_counted stayed_tcp_kernel 1
	equal "$(counted '[tr]x_bytes_rdma')" 0
	rdmasock stats >counters
}

step client random_file /share/kernel.data $SIZE
step all rdmasock enable
step server serve
step client read_by_nfs
step all left_on_tcp
step client read_by_nbd
step client left_on_tcp
step server stop
