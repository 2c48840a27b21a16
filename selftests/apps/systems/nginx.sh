# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# nginx: files, TLS and proxying, and a reload and a new binary under load. The
# server's proxy fetches from a second nginx, beside the client.

SIZE=$((4 * MIB))

serve() {
	mkdir www
	cp /share/nginx.data www/large
	head -c 20000 www/large >www/small
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
		-subj "/CN=$SELF" -addext "subjectAltName=IP:$SELF" \
		-keyout key.pem -out "/share/$SELF.pem"
	cat >nginx.conf <<-EOF
		worker_processes 2;
		pid $PWD/master.pid;
		error_log $PWD/error.log;
		events {}
		http {
			sendfile on;
			tcp_nopush on;
			access_log $PWD/access.log;
			server {
				listen $SELF:80;
				listen $SELF:443 ssl;
				ssl_certificate /share/$SELF.pem;
				ssl_certificate_key $PWD/key.pem;
				root $PWD/www;
				location /proxy/ { proxy_pass http://$CLIENT/; }
			}
		}
	EOF
	on_rdma /usr/sbin/nginx -c "$PWD/nginx.conf"
}

fetch() {
	on_rdma curl -fsS --cacert "/share/$SERVER.pem" "$1" | cmp - www/large
}

start_load() {
	# A reload closes idle connections, which wrk would count as errors.
	start wrk wrk --threads 1 --connections 8 --duration 1h --timeout 2m \
		--header 'Connection: close' "http://$SERVER/small"
}

served() {
	(($(wc -l <access.log) >= $1))
}

serve_more() {
	await served $(($(wc -l <access.log) + 40))
}

gone() {
	! ps -p "$1" >/dev/null
}

reload() {
	local workers

	serve_more
	workers=$(pgrep -d, -P "$(<master.pid)")
	signal master HUP
	await gone "$workers"
	serve_more
}

# The new master starts with an empty environment, so without the shim.
upgrade() {
	local old

	old=$(<master.pid)
	signal master USR2
	await test -s master.pid.oldbin -a -s master.pid
	kill -QUIT "$old"
	await gone "$old"
	serve_more
	equal "$(grep -c preload "/proc/$(<master.pid)/maps" || true)" 0
}

stop_load() {
	signal wrk INT
	finish wrk
	grep 'requests in' wrk.log
	equal "$(grep -e errors -e Non-2xx wrk.log || true)" ""
}

step client random_file /share/nginx.data $SIZE
step all serve
step client fetch "http://$SERVER/large"
step client fetch "https://$SERVER/large"
step client fetch "http://$SERVER/proxy/large"
step all carried "sendfile, TLS and proxy" $((4 * SIZE))
step client start_load
step server reload
step server upgrade
step client stop_load
step all carried "reload and upgrade" $((100 * 20000))
step client fetch "http://$SERVER/proxy/large"
step all carried "the new binary's proxy" $((2 * SIZE))
