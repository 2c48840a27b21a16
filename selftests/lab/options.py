# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The lab's command line."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

DESCRIPTION = """\
Boots QEMU guests on one wire and runs SCRIPT as root on each. Every guest has
the RDMA device r0 on eth0, the module loaded and our programs on PATH. Host K
is 192.0.2.K and 2001:db8::K, and has LAB_HOST=K and LAB_HOSTS set. In a guest,
lab-sync waits for all the others.
"""

EPILOG = """\
The exit status is 0 if every script's was, the kernel logs are clean and the
module unloads; 1 if not; 2 if the lab could not start. Kernels and root images
are kept in build/cache, or in $LAB_CACHE. See Documentation/lab.md.
"""

KERNELS = ("5.10", "6.1", "6.12", "newest", "rt", "16k", "debug")
ARCHES = ("amd64", "arm64", "ppc64el")


def number(highest: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= highest:
            raise argparse.ArgumentTypeError(
                f"'{text}' is not a number from 1 to {highest}")
        return int(text)
    return convert


def for_each_host(*choices: str) -> Callable[[str], list[str]]:
    def convert(text: str) -> list[str]:
        for name in text.split(","):
            if name not in choices:
                raise argparse.ArgumentTypeError(
                    f"'{name}' is not one of {', '.join(choices)}")
        return text.split(",")
    return convert


def system_of(host: int, options: argparse.Namespace) -> tuple[str, str]:
    """Its kernel and architecture. The last in each list serves the rest."""
    return (options.kernel[:host][-1], options.arch[:host][-1])


def packages(text: str) -> list[str]:
    names = [name for name in text.split(",") if name]
    for name in names:
        if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", name):
            raise argparse.ArgumentTypeError(
                f"'{name}' is not the name of a Debian package")
    return names


def directory(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a directory")
    if path == path.parent:
        raise argparse.ArgumentTypeError(
            "guests may not have the host's root; name a directory in it")
    return path


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="selftests/lab/run", allow_abbrev=False,
        usage="%(prog)s [OPTION...] SCRIPT [ARG...]\n"
              "       %(prog)s [OPTION...] --shell",
        description=DESCRIPTION, epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--kernel", type=for_each_host(*KERNELS), default="6.12",
        metavar="NAME[,NAME]",
        help=f"{', '.join(KERNELS)}; a list gives each host its own "
             "(default: 6.12)")
    add("--arch", type=for_each_host(*ARCHES), default="amd64",
        metavar="NAME[,NAME]",
        help=f"{', '.join(ARCHES)}; or a list, likewise (default: amd64)")
    add("--device", choices=["rxe", "siw", "nic", "none"], default="rxe",
        help="soft RoCE, soft iWARP, an emulated RoCE NIC that offloads, or "
             "no RDMA device (default: rxe)")
    add("--dma", choices=["direct", "iommu", "bounce"], default="direct",
        help="how that NIC reaches memory (default: direct)")
    add("--hosts", type=number(9), default=2, metavar="N",
        help="number of guests (default: 2)")
    add("--rails", type=number(4), default=1, metavar="N",
        help="separate wires: the second has r1 on eth1 (default: 1)")
    add("--cpus", type=number(8), default=1, metavar="N",
        help="CPUs in each guest (default: 1)")
    add("--numa", action="store_true",
        help="make each CPU a NUMA node, of which only the first has memory")
    add("--boot", action="append", default=[], metavar="ARG",
        help="add ARG to the kernel's command line")
    add("--with", type=packages, action="extend", default=[], dest="packages",
        metavar="PKG,PKG", help="Debian packages to install in the guests")
    add("--share", type=directory, metavar="DIR",
        help="mount DIR, writable, at /share in every guest")
    add("--timeout", type=number(86400), metavar="S",
        help="seconds allowed from boot (default: 600; 3600 with --shell)")
    add("--shell", action="store_true",
        help="give a prompt instead; Ctrl-] moves to the next host")
    add("--keep-logs", type=Path, metavar="DIR",
        help="write the whole console of host K to DIR/hostK.log")
    add("--keep-programs", action="store_true",
        help="use the programs in build/out without rebuilding them")
    add("--kvm", action="store_true",
        help="use KVM instead of software emulation")
    add("command", nargs=argparse.REMAINDER, metavar="SCRIPT [ARG...]",
        help="a file on this host, run by bash unless it names an interpreter")

    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if options.shell == bool(options.command):
        parser.error("give either a SCRIPT or --shell")
    if options.command and not Path(options.command[0]).is_file():
        parser.error(f"SCRIPT '{options.command[0]}' is not a file")
    if options.dma != "direct" and options.device != "nic":
        parser.error("only --device nic does DMA")
    if options.device == "nic" and (
            {*options.arch} != {"amd64"} or
            not {*options.kernel} <= {"6.1", "6.12", "debug"}):
        parser.error("the NIC has a driver only for 6.1, 6.12 and debug on "
                     "amd64; use --device rxe")
    if options.numa and (options.device == "nic" or options.cpus < 2 or
                         {*options.arch} != {"amd64"}):
        parser.error("--numa needs amd64, a soft device and --cpus 2 or more")
    if options.kvm and {*options.arch} != {"amd64"}:
        parser.error("only amd64 guests can use KVM")
    if options.dma == "iommu" and "debug" in options.kernel:
        parser.error("the debug kernel has no IOMMU; use --kernel 6.12")
    if options.timeout is None:
        options.timeout = 3600 if options.shell else 600
    return options
