# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
# Ceph: a monitor and an OSD on the server, and rados on the client. The OSD is
# made to dawdle over one write, so that it throttles the rest.

export CEPH_CONF=$PWD/ceph.conf
FSID=7d1c4f0e-0000-4000-8000-000000000001
OSD=7d1c4f0e-0000-4000-8000-000000000002
TRACE=/sys/kernel/tracing

configure() {
	cat >ceph.conf <<-EOF
		[global]
		fsid = $FSID
		mon_host = v2:$SERVER:$((3300 + ${shift-0}))
		public_addr = $SELF
		auth_cluster_required = none
		auth_service_required = none
		auth_client_required = none
		ms_bind_msgr1 = false
		ms_async_op_threads = 1
		run_dir = $PWD
		log_file = $PWD/\$name.log
		mon_data = $PWD/mon
		mon_data_avail_crit = 1
		osd_data = $PWD/osd
		osd_objectstore = memstore
		osd_class_update_on_start = false
		osd_crush_chooseleaf_type = 0
		osd_client_message_size_cap = $((3 * MIB / 2))
		osd_op_num_shards = 1
		osd_op_queue = wpq
		osd_op_num_threads_per_shard = 1
		osd_pool_default_size = 1
		osd_debug_inject_dispatch_delay_duration = 20
	EOF
}

serve() {
	mkdir mon osd
	monmaptool --create --fsid $FSID --addv a "[v2:$SERVER:$((3300 + ${shift-0}))]" monmap
	ceph-mon --id a --mkfs --monmap monmap
	start mon ceph-mon --id a --foreground
	await listening $((3300 + ${shift-0}))
	printf '%s\n' "osd new $OSD" "osd pool create data 1" | on_rdma ceph
	on_rdma ceph-osd --id 0 --mkfs --osd-uuid $OSD
	start osd ceph-osd --id 0 --foreground
}

# dawdle 1|0
dawdle() {
	ceph daemon osd.0 config set osd_debug_inject_dispatch_delay_probability "$1"
}

start_writes() {
	start bench rados --pool data bench 600 write -b "$MIB" -t 8 --max-objects 8 \
		--no-cleanup
}

# Whether five seconds pass with nothing but probes and Ceph's own chatter. A
# poll at the rate of Ceph's throttle would run 5,000 times.
is_idle() {
	local completions runs

	completions=$(counted completions)
	: >$TRACE/trace
	echo 1 >$TRACE/events/workqueue/workqueue_execute_start/enable
	sleep 5
	echo 0 >$TRACE/events/workqueue/workqueue_execute_start/enable
	runs=$(grep -c 'function rs_' $TRACE/trace)
	completions=$(($(counted completions) - completions))
	echo "# $0, throttled for 5 s: $runs runs of our workers, $completions completions" >&"$report"
	((runs <= 50 && completions <= 50))
}

throttled() {
	await has_counted '[tr]x_bytes_rdma' "$MIB"
	PATIENCE=20 await is_idle
	echo "read $(counted rx_bytes_rdma) bytes of the 8 MiB written"
	(($(counted rx_bytes_rdma) < 4 * MIB))
}

read_back() {
	finish bench
	on_rdma rados --pool data bench 600 seq -t 4
}

put_and_get() {
	random_file object $((6 * MIB))
	on_rdma rados --pool data put object object
	on_rdma rados --pool data get object copy
	cmp object copy
}

# Each stack has a cluster of its own.
in_cluster() {
	mkdir -p "$stack"
	cd "$stack" && CEPH_CONF=$PWD/ceph.conf "$@"
}

# write_rate NAME BYTES
write_rate() {
	on_rdma rados --pool data bench 2 write -b "$2" -t 1 |
		awk -v name="$1" '/^Total time run/ { time = $NF }
			/^Total writes made/ { print "writes of " name ": " $NF / time }'
}

heat() {
	CEPH_CONF=$stack/ceph.conf step client timed write_rate "4 KiB" 4096
	CEPH_CONF=$stack/ceph.conf step client timed write_rate "1 MiB" "$MIB"
}

if [[ $RACE ]]; then
	for each in on_tcp on_ours; do
		$each step all in_cluster configure
		$each step server in_cluster serve
	done
	race heat
fi

step all configure
step server serve
step client put_and_get
step all carried "put and get" $((12 * MIB))
step server dawdle 1
step client start_writes
step all throttled
step server dawdle 0
step client read_back
step all carried "rados bench" $((16 * MIB))
