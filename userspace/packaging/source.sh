# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # for those who source this
# What both kinds of package are made from.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# The packages bear the date of their source, not that of the build.
source_date() {
	if [[ -e .git ]]; then
		git log -1 --format=%ct
	else
		stat -c %Y Makefile
	fi
}

# copy_source KIND VERSION: sets $out, which it empties, and $tree, a copy in it.
copy_source() {
	out=$BUILD/$1
	tree=$out/rdmasock-$2
	rm -rf "$out"
	mkdir -p "$tree"
	cp -r CHANGELOG.md COPYING Documentation Kbuild LICENSES Makefile README.md \
		module scripts uapi userspace "$tree"
}

cd "$TOP" || exit
umask 022
date=${SOURCE_DATE_EPOCH:-$(source_date)}

# Nobody maintains these packages but whoever builds them.
packager="Local build <root@localhost>"
[[ ! ${DEBFULLNAME-} || ! ${DEBEMAIL-} ]] || packager="$DEBFULLNAME <$DEBEMAIL>"
