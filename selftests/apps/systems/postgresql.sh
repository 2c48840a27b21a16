# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# PostgreSQL, started by pg_ctlcluster, which replaces the environment.

export PGHOST=$SERVER PGUSER=postgres PGSSLMODE=disable

serve() {
	pg_conftool 15 main set listen_addresses '*'
	pg_conftool 15 main set fsync off
	echo "host all all samenet trust" >>/etc/postgresql/15/main/pg_hba.conf
	ln -s /var/log/postgresql/postgresql-15-main.log server.log
	on_rdma pg_ctlcluster --skip-systemctl-redirect 15 main start
}

query() {
	on_rdma psql -XAt "$@"
}

start_bench() {
	start pgbench pgbench --no-vacuum --client 4 --transactions "$1"
}

# check_bench TRANSACTIONS: each has happened once, in every table.
check_bench() {
	finish pgbench
	equal "$(query -c 'SELECT count(*),
		sum(delta) = (SELECT sum(abalance) FROM pgbench_accounts),
		sum(delta) = (SELECT sum(tbalance) FROM pgbench_tellers)
		FROM pgbench_history')" "$1|t|t"
}

checksum() {
	query -d "$1" -c 'SELECT count(*), sum(hashtext(a::text)) FROM pgbench_accounts a'
}

dump_and_restore() {
	local original

	on_rdma pg_dump --format custom --compress 0 --file dump
	query -c 'CREATE DATABASE copy'
	on_rdma pg_restore --exit-on-error --dbname copy dump
	original=$(checksum postgres)
	equal "${original%|*}" 100000
	equal "$(checksum copy)" "$original"
}

step server serve
step client on_rdma pgbench --initialize --quiet --init-steps dtgp
step client start_bench 25
step client check_bench 100
step all carried pgbench "$MIB"
step client dump_and_restore
step all carried "dump and restore" $((16 * MIB))
step client start_bench 150
step server delete_device 20000
step client check_bench 700
step server restore_device
step all carried "before the device was deleted" 20000 tcp
