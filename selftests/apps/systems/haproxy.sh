# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# HAProxy on the server, which splices, in front of nginx beside the client.

SIZE=$((4 * MIB))

serve() {
	random_file large $SIZE
	cat >nginx.conf <<-EOF
		daemon off;
		pid $PWD/master.pid;
		error_log $PWD/error.log;
		events {}
		http {
			sendfile on;
			access_log off;
			server { listen $CLIENT:8081; root $PWD; }
		}
	EOF
	start nginx /usr/sbin/nginx -c "$PWD/nginx.conf"
	await listening 8081
}

proxy() {
	cat >haproxy.cfg <<-EOF
		global
			maxconn 100
		listen web
			bind $SERVER:8082
			mode http
			option splice-response
			timeout connect 1m
			timeout client 1m
			timeout server 1m
			server nginx $CLIENT:8081
	EOF
	start haproxy /usr/sbin/haproxy -db -f haproxy.cfg
	await listening 8082
}

fetch() {
	on_rdma curl -fsS "http://$SERVER:8082/large"{,} | cmp - <(cat large large)
}

step client serve
step server proxy
step client fetch
step all carried "both legs" $((4 * SIZE))
