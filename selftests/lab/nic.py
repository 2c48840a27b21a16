# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The process behind the guests' NICs, and what QEMU shares with it."""

import asyncio
import os
import socket
import subprocess
from argparse import Namespace
from pathlib import Path

from machine import MEMORY_MIB, Attachment

# As in nic/abi.h. BAR 2's size must be a power of two.
VECTORS = 8
BAR2_SIZE = 4 << 20
# In QEMU's ivshmem protocol.
VERSION = 0
NIC_PEER, GUEST_PEER, SHARED_MEMORY = 0, 1, -1
IOMMU = ["-machine", "q35", "-device", "intel-iommu,intremap=off"]


def memory(name: str, size: int) -> int:
    fd = os.memfd_create(name)
    os.ftruncate(fd, size)
    return fd


def eventfd() -> int:
    # Debian 12's mypy has not heard of it.
    return int(os.eventfd(0, os.O_NONBLOCK))  # type: ignore[attr-defined]


def tell(server: socket.socket, value: int, *fds: int) -> None:
    socket.send_fds(server, [value.to_bytes(8, "little", signed=True)], fds)


class Nics:
    """Each port is an ivshmem device, whose server has said all in advance."""

    def __init__(self, options: Namespace, images: Path) -> None:
        self._servers: list[socket.socket] = []
        self._ports: list[str] = []
        self._fds: list[int] = []
        self._killed = False
        self.attachments = [self._attach(host, options)
                            for host in range(1, options.hosts + 1)]
        self._process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", images / "labnic", *self._ports],
            stdin=subprocess.DEVNULL, process_group=0, pass_fds=self._fds)
        for fd in self._fds:
            os.close(fd)

    def _attach(self, host: int, options: Namespace) -> Attachment:
        ram = memory(f"host{host}", MEMORY_MIB << 20)
        self._fds.append(ram)
        theirs = [os.dup(ram)]
        arguments = [
            *(IOMMU if options.dma == "iommu" else []),
            "-machine", "memory-backend=ram", "-object",
            f"memory-backend-file,id=ram,size={MEMORY_MIB}M,share=on,"
            f"mem-path=/proc/self/fd/{theirs[0]}"]
        for rail in range(options.rails):
            theirs.append(self._add_port(host, rail, ram))
            arguments += [
                "-chardev", f"socket,id=nic{rail},fd={theirs[-1]}", "-device",
                f"ivshmem-doorbell,chardev=nic{rail},vectors={VECTORS}"]
        return Attachment(arguments, theirs)

    def _add_port(self, host: int, rail: int, ram: int) -> int:
        """Returns QEMU's end of the server's socket."""
        regs = memory("regs", BAR2_SIZE)
        doorbell, *vectors = (eventfd() for _ in range(1 + VECTORS))
        server, client = socket.socketpair()
        tell(server, VERSION)
        tell(server, GUEST_PEER)
        tell(server, SHARED_MEMORY, regs)
        tell(server, NIC_PEER, doorbell)
        for vector in vectors:
            tell(server, GUEST_PEER, vector)
        self._servers.append(server)
        fds = [regs, doorbell, *vectors]
        self._fds += fds
        self._ports.append(",".join(map(str, [host, rail, ram, *fds])))
        return client.detach()

    async def run(self) -> str | None:
        """Returns what went wrong, if the process ends before it is killed."""
        status = await asyncio.to_thread(self._process.wait)
        return None if self._killed else f"the NICs ended with status {status}"

    def kill(self) -> None:
        self._killed = True
        self._process.kill()
        self._process.wait()
