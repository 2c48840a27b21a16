# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One QEMU process, and the channels to it."""

import asyncio
import os
import re
import socket
import subprocess
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from options import system_of

PORTS = ("control", "output", "sync")
CHANNELS = ("console", "monitor", "shell", *PORTS)
LONGEST_LINE = 1 << 16
MEMORY_MIB = 2048
MONITOR_SECONDS = 5
DMA_ARGUMENTS: dict[str, list[str]] = {
    "direct": [],
    "iommu": ["intel_iommu=on", "iommu.strict=1"],
    # 512 MiB, in slots of 2 KiB.
    "bounce": ["swiotlb=262144,force"],
}


@dataclass
class Board:
    """What differs between architectures."""
    qemu: str
    arguments: str
    console: str


BOARDS = {
    # Five-level paging and byte-wise string copies are slow to emulate. After a
    # failed CMPXCHG16B, QEMU 7.2 can leave a pointer's bits in the flags. With
    # FSRM but no ERMS, the memmove() of 5.10 runs wild.
    "amd64": Board("x86_64", "-cpu max,la57=off,erms=off,fsrm=off,cx16=off",
                   "ttyS0"),
    # It has 16 KiB pages, and none of the extensions that are slow to emulate.
    "arm64": Board("aarch64", "-machine virt -cpu neoverse-n1", "ttyAMA0"),
    "ppc64el": Board("ppc64", "-machine pseries,cap-cfpc=broken,cap-sbbc=broken,"
                     "cap-ibs=broken,cap-ccf-assist=off -cpu power9", "hvc0"),
}


@dataclass
class Attachment:
    """How a guest joins the network. Its machine takes over the files."""
    arguments: list[str]
    fds: list[int]


def tsc_rate() -> list[str]:
    """A guest reads our TSC, and on a busy host can misjudge it threefold."""
    # On x86 this is twice the TSC's rate, whatever the cores' present speed.
    found = re.search(r"^bogomips\s*: ([0-9.]+)$",
                      Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return [f"tsc_early_khz={float(found[1]) * 500:.0f}"] if found else []


def x86_arguments(kernel: str, options: Namespace) -> list[str]:
    # It is faster, but would put the NIC's doorbell over the I/O APIC. The debug
    # kernel, which reads no MP table, would be left with one CPU.
    pci = [] if options.device == "nic" or kernel == "debug" else ["pci=noacpi"]
    # A busy host must not make the guest distrust its clocks.
    clocks = ["tsc=reliable", "no_timer_check", *tsc_rate()]
    # The only NMI is ours, to a guest that is stuck.
    return [*clocks, *pci, "unknown_nmi_panic"]


def kernel_arguments(host: int, options: Namespace) -> str:
    kernel, arch = system_of(host, options)
    return " ".join([
        f"console={BOARDS[arch].console}",
        f"loglevel={8 if options.keep_logs else 5}",
        "oops=panic", "panic=-1", "sysrq_always_enabled", "printk.devkmsg=on",
        f"nr_cpus={options.cpus}",
        *(x86_arguments(kernel, options) if arch == "amd64" else []),
        # For speed. QEMU translates a library again at each new address.
        "norandmaps", "mitigations=off", "cryptomgr.notests",
        f"LAB_HOST={host}", f"LAB_HOSTS={options.hosts}",
        f"LAB_DEVICE={options.device}", f"LAB_KERNEL={kernel}",
        f"LAB_RAILS={options.rails}", f"LAB_DMA={options.dma}",
        f"LAB_CPUS={options.cpus}",
        *DMA_ARGUMENTS[options.dma],
        f"LAB_SHARE={'/share' if options.share else ''}", *options.boot,
    ])


def qemu_arguments(host: int, options: Namespace,
                   network: Attachment) -> list[str]:
    board = BOARDS[system_of(host, options)[1]]
    machine = ("-accel kvm -cpu host" if options.kvm else
               f"-accel tcg {board.arguments}")
    # Some programs need the instruction, and the kernel is told to do without.
    if "clearcpuid=cx16" in options.boot:
        machine = machine.replace(",cx16=off", "")
    # With room for only one CPU, QEMU leaves out the guest's memory barriers,
    # though its devices run in another thread. virtio can then lose a kick.
    cpus = f"{options.cpus},maxcpus={max(options.cpus, 2)}"
    if options.numa:
        cpus += f",sockets={options.cpus}"
    # An IOMMU must come before the devices behind it.
    arguments = network.arguments + f"""
        {machine} -smp {cpus} -m {MEMORY_MIB}
        -nodefaults -no-user-config -display none -no-reboot
        -kernel vmlinuz -initrd initrd
        -drive file=root.img,format=raw,if=virtio,snapshot=on
        -drive file=payload.img,format=raw,if=virtio,readonly=on
        -serial chardev:console -mon chardev=monitor
        -device virtio-serial-pci,max_ports={len(PORTS) + 1}
        -device virtconsole,chardev=shell
    """.split()
    if options.numa:
        arguments += ["-object", f"memory-backend-ram,id=ram,size={MEMORY_MIB}M",
                      "-numa", "node,cpus=0,memdev=ram"]
        for cpu in range(1, options.cpus):
            arguments += ["-numa", f"node,cpus={cpu}"]
    for port in PORTS:
        arguments += ["-device", f"virtserialport,chardev={port},name={port}"]
    if options.share:
        path = str(options.share).replace(",", ",,")
        arguments += ["-virtfs", f"local,path={path},mount_tag=share,"
                                 "security_model=none,multidevs=remap"]
    return arguments + ["-append", kernel_arguments(host, options)]


class Machine:
    def __init__(self, host: int, options: Namespace, images: Path,
                 network: Attachment) -> None:
        self.host = host
        self._readers: dict[str, asyncio.StreamReader] = {}
        self._writers: dict[str, asyncio.StreamWriter] = {}
        self._sockets: dict[str, socket.socket] = {}

        # QEMU must not outlive the lab, even one that is killed outright.
        command = ["setpriv", "--pdeathsig", "KILL",
                   f"qemu-system-{BOARDS[system_of(host, options)[1]].qemu}"]
        theirs = [*network.fds]
        for name in CHANNELS:
            self._sockets[name], end = socket.socketpair()
            theirs.append(end.detach())
            command += ["-chardev", f"socket,id={name},fd={theirs[-1]}"]
        self._process = subprocess.Popen(
            command + qemu_arguments(host, options, network),
            cwd=images, stdin=subprocess.DEVNULL, process_group=0,
            pass_fds=theirs)
        for fd in theirs:
            os.close(fd)

    async def connect(self) -> None:
        for name, end in self._sockets.items():
            self._readers[name], self._writers[name] = (
                await asyncio.open_unix_connection(sock=end))

    def send(self, channel: str, data: bytes) -> None:
        if not self._writers[channel].is_closing():
            self._writers[channel].write(data)

    async def chunks(self, channel: str) -> AsyncIterator[bytes]:
        with suppress(ConnectionError):
            while data := await self._readers[channel].read(LONGEST_LINE):
                yield data

    async def lines(self, channel: str) -> AsyncIterator[str]:
        rest = b""
        async for data in self.chunks(channel):
            *lines, rest = (rest + data).split(b"\n")
            if len(rest) > LONGEST_LINE:
                lines, rest = [*lines, rest], b""
            for line in lines:
                yield line.rstrip(b"\r").decode(errors="replace")
        if rest:
            yield rest.decode(errors="replace")

    async def ask_qemu(self, command: str) -> list[str]:
        monitor = self._readers["monitor"]
        self.send("monitor", f"{command}\n".encode())
        try:
            async with asyncio.timeout(MONITOR_SECONDS):
                # Past its echo of the command, and any greeting before that.
                await monitor.readuntil(f"{command}\x1b[K\r\n".encode())
                answer = await monitor.readuntil(b"(qemu) ")
        except (TimeoutError, asyncio.IncompleteReadError, ConnectionError):
            return [f"no answer to '{command}'"]
        return answer.decode(errors="replace").splitlines()[:-1]

    async def sysrq(self, key: bytes) -> None:
        """Works even if the guest schedules nothing, but needs interrupts."""
        await self.ask_qemu("chardev-send-break console")
        # Nothing says when the guest has taken the break.
        await asyncio.sleep(0.5)
        self.send("console", key)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
