# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The Ethernet between guests, carried by Unix sockets."""

import asyncio
import socket
from argparse import Namespace
from contextlib import suppress

from machine import Attachment

# QEMU puts a frame's length before it.
HEADER = 4
MAC = 6


class Wire:
    """Gives each host an end. Two are joined directly, others by a switch."""

    def __init__(self, hosts: int) -> None:
        self.ends: list[socket.socket] = []
        self._ports: list[socket.socket] = []
        self._learned: dict[bytes, asyncio.StreamWriter] = {}
        if hosts == 2:
            self.ends += socket.socketpair()
            return
        for _ in range(hosts):
            end, port = socket.socketpair()
            self.ends.append(end)
            self._ports.append(port)

    async def switch(self) -> None:
        ports = [await asyncio.open_unix_connection(sock=port)
                 for port in self._ports]
        writers = [writer for _, writer in ports]
        await asyncio.gather(*(self._forward(reader, writer, writers)
                               for reader, writer in ports))

    async def _forward(self, reader: asyncio.StreamReader,
                       back: asyncio.StreamWriter,
                       everyone: list[asyncio.StreamWriter]) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                header = await reader.readexactly(HEADER)
                frame = await reader.readexactly(int.from_bytes(header, "big"))
                self._learned[frame[MAC:2 * MAC]] = back
                known = self._learned.get(frame[:MAC])
                for port in [known] if known else everyone:
                    if port is not back and not port.is_closing():
                        port.write(header + frame)
                        with suppress(ConnectionError):
                            await port.drain()


class Wires:
    """A wire for each rail, and a virtio interface on it for each guest."""

    def __init__(self, options: Namespace) -> None:
        self._wires = [Wire(options.hosts) for _ in range(options.rails)]
        self.attachments = [*map(self._attach, range(1, options.hosts + 1))]

    def _attach(self, host: int) -> Attachment:
        fds = [wire.ends[host - 1].detach() for wire in self._wires]
        arguments = []
        for rail, fd in enumerate(fds):
            arguments += [
                "-netdev", f"stream,id=wire{rail},server=off,"
                           f"addr.type=fd,addr.str={fd}",
                "-device", f"virtio-net-pci,netdev=wire{rail},romfile=,"
                           f"mac=02:00:00:00:0{rail}:0{host}"]
        return Attachment(arguments, fds)

    async def run(self) -> str | None:
        await asyncio.gather(*map(Wire.switch, self._wires))
        return None

    def kill(self) -> None:
        """The switches end with the guests."""
