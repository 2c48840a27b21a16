# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Takes packages of any Debian release and architecture from the mirrors that
# this host uses, and unpacks them without installing anything.

# mirror LABEL: the address of this host's mirror of that archive.
mirror() {
	# shellcheck disable=SC2016 # apt expands this
	apt-get indextargets --format '$(REPO_URI)' 'Identifier: Packages' \
		"Label: $1" | sort -u | head -n 1 | grep . ||
		die "apt knows no mirror of $1; add one to its sources, and" \
			"run 'apt-get update'"
}

# debian_sources SUITE: a sources.list. SUITE-backports adds to SUITE.
debian_sources() {
	local suite=${1%-backports} main security

	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	echo "deb $main $suite main"
	echo "deb $security $suite-security main"
	[[ $1 == "$suite" ]] || echo "deb $main $1 main"
}

# update_archive DIR SUITE ARCH: mirrors drop old packages, so lists last a day.
update_archive() {
	[[ ! $(find "$1/updated" -mtime -1 2>/dev/null) ]] || return 0
	mkdir -p "$1"/{lists,cache}/partial "$1/empty"
	debian_sources "$2" >"$1/sources.list"
	cat >"$1/apt.conf" <<-EOF
		#clear APT::Architectures;
		#clear APT::Update;
		APT::Architectures { "amd64"; "$3"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Debug::NoLocking "true";
		Dir::Cache "$1/cache";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Etc::preferences "/dev/null";
		Dir::Etc::preferencesparts "$1/empty";
		Dir::Etc::sourcelist "$1/sources.list";
		Dir::Etc::sourceparts "$1/empty";
		Dir::State "$1";
		Dir::State::lists "$1/lists";
		Dir::State::status "/dev/null";
	EOF
	logged "$1/log" apt-get -c "$1/apt.conf" --error-on=any update
	touch "$1/updated"
}

# use_archive SUITE ARCH: for the calls below, in this shell.
use_archive() {
	archive=$CACHE/archive-$1-$2
	locked "$archive.lock" update_archive "$archive" "$1" "$2"
}

# dependencies PACKAGE REGEX: those of its latest version's that match.
dependencies() {
	apt-cache -c "$archive/apt.conf" show "$1" |
		awk '/^Version:/ { version = $2 } /^Depends:/ { print version, $0 }' |
		sort -V | tail -n 1 | cut -d ' ' -f 3- | tr , '\n' |
		awk '{ print $1 }' | grep -E "$2" ||
		die "${archive##*/} has no $1 that depends on $2"
}

# Into the working directory, where bin and lib then lead into usr.
unpack_downloads() {
	local name

	for name in bin lib lib64 sbin; do
		mkdir -p usr/$name
		ln -sfn usr/$name $name
	done
	for name in *.deb; do
		dpkg-deb --fsys-tarfile "$name" |
			tar -x --no-same-owner --keep-directory-symlink
		rm "$name"
	done
}

download() {
	slow "fetching $1, once" log apt-get -c "$archive/apt.conf" download "$@"
}

# download_with_dependencies ARCH PACKAGE...: as on an empty system of that kind.
download_with_dependencies() {
	slow "fetching packages for $1, once" log apt-get -c "$archive/apt.conf" \
		-o APT::Architecture="$1" -o Dir::Cache::archives="$PWD" \
		-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
		-y --download-only install "${@:2}"
}
