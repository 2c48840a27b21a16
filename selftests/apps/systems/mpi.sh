# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# Open MPI's TCP transport: four ranks on each of two hosts, or one on each of
# more. Only the ranks are wrapped; they reach PMIx over loopback.

RANKS_EACH=$((LAB_HOSTS == 2 ? 4 : 1))

serve_ssh() {
	mkdir -p /run/sshd
	/usr/sbin/sshd -f /dev/null -h /share/mpi.key -o "ListenAddress $SELF" \
		-o "AuthorizedKeysFile /share/mpi.key.pub" -o "StrictModes no" \
		-o "KexAlgorithms curve25519-sha256" -E "$PWD/sshd.log"
}

# launch RANKS_EACH PROGRAM...
launch() {
	mpirun --allow-run-as-root --oversubscribe --bind-to none \
		--host "$(seq -s, -f "192.0.2.%g:$1" "$LAB_HOSTS")" \
		--mca plm_rsh_agent "ssh -i /share/mpi.key -o StrictHostKeyChecking=no" \
		--mca plm_rsh_no_tree_spawn 1 --mca mpi_yield_when_idle 1 \
		--mca pml ob1 --mca btl tcp,self --mca osc pt2pt \
		--mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0 \
		"${wrapper[@]}" "${@:2}"
}

# The ranks repeat their work until the file exists.
start_job() {
	{ launch $RANKS_EACH /share/bin/mpi-exchange /share/mpi.stop && echo 0 ||
		echo $?; } 2>&1 | tee mpi.log | tail -n 1 >mpi.status &
}

# Each round is checked by every rank, and then announced.
has_done() {
	(($(grep -c '^round' mpi.log || true) >= $1))
}

# One round more than could have been under way.
another_round() {
	PATIENCE=300 await has_done $(($(grep -c '^round' mpi.log || true) + 2))
}

stop_job() {
	touch /share/mpi.stop
	finish mpi
}

# The ranks spin, and would leave the lab's NIC no core.
set_realtime() {
	[[ $LAB_DEVICE != nic ]] || echo "$1" >/sys/class/net/eth0/wire/realtime
}

heat() {
	step client set_realtime 1
	step client timed launch 1 /share/bin/mpi-exchange --time
	step client set_realtime 0
}

step client ssh-keygen -q -t ed25519 -N '' -f /share/mpi.key
step all serve_ssh
[[ ! $RACE ]] || race heat anchor
step client launch 1 /share/bin/mpi-exchange --bulk
step all carried "bulk transfers" $((64 * MIB / LAB_HOSTS)) anchor
step client start_job
step client await has_done 1
step all carried "point to point and collectives" $((2 * MIB)) anchor
step server delete_device 65536
step client another_round
step client stop_job
step server restore_device
step all carried "before the device was deleted" 0 anchor,tcp
