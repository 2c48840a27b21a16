# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# sshd, whose sessions have a new environment; sudo within one, and rsync over it.

SIZE=$((4 * MIB))
SSH=(ssh -i /share/ssh.key -o StrictHostKeyChecking=no -l alice -p 2222)

serve() {
	useradd -m -p '*' alice
	echo 'alice ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/alice
	mkdir -p /run/sshd
	start sshd /usr/sbin/sshd -D -e -f /dev/null -h /share/ssh.key -p 2222 \
		-o "AuthorizedKeysFile /share/ssh.key.pub" -o "StrictModes no" \
		-o "KexAlgorithms curve25519-sha256"
	await listening 2222
}

serve_rsync() {
	printf '[files]\npath = /share\n' >rsyncd.conf
	start rsyncd rsync --daemon --no-detach --config rsyncd.conf </dev/null
	await listening 873
}

# What root runs there connects back, and so its socket has to be ours as well.
use_sudo() {
	equal "$(on_rdma "${SSH[@]}" "$SERVER" sudo id -u)" 0
	on_rdma "${SSH[@]}" "$SERVER" \
		"sudo rsync rsync://$CLIENT/files/ssh.data fetched && cat fetched" |
		cmp - /share/ssh.data
}

copy() {
	on_rdma rsync -e "${SSH[*]}" /share/ssh.data "$SERVER:copy"
	on_rdma rsync -e "${SSH[*]}" "$SERVER:copy" copy
	cmp copy /share/ssh.data
}

step client ssh-keygen -q -t ed25519 -N '' -f /share/ssh.key
step client random_file /share/ssh.data $SIZE
step client serve_rsync
step server serve
step client use_sudo
step all carried "sudo, and rsync's daemon" $((2 * SIZE))
step client copy
step all carried "rsync over ssh" $((2 * SIZE))
