# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Takes the lab's own build out of a guest, and makes /lib/modules writable.

set -euxo pipefail
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/opt/rdmasock/selftests/lab/guest/bin

rmmod rdmasock
rm /lib/modules
cp -rs /opt/rdmasock/lib/modules /lib/modules
rm -r /lib/modules/*/extra

# add_files TAR: what was installed on another system.
add_files() {
	tar -C / -xf "$1"
	depmod
	ldconfig
}

# Its checks compare our counters with the device's.
run_demo() {
	[[ $(modinfo -n rdmasock) == */updates/* ]]
	modprobe rdmasock
	lab-sync
	/opt/rdmasock/selftests/demo/guest
}
