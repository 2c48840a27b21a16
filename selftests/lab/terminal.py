# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Joins the user's terminal to the shell of one guest at a time."""

import asyncio
import os
import sys
import termios
import tty

from machine import Machine

NEXT_HOST = b"\x1d"


class Terminal:
    def __init__(self, machines: list[Machine]) -> None:
        self._machines = machines
        self._current = 0
        self._unseen = [b""] * len(machines)

    async def attach(self) -> None:
        stdin = sys.stdin.fileno()
        loop = asyncio.get_running_loop()
        saved = termios.tcgetattr(stdin)
        tty.setraw(stdin)
        # The lab's own messages still need their carriage returns.
        mode = termios.tcgetattr(stdin)
        mode[1] = saved[1]
        termios.tcsetattr(stdin, termios.TCSANOW, mode)
        loop.add_reader(stdin, lambda: self._type(os.read(stdin, 4096)))
        try:
            await asyncio.gather(*map(self._watch, range(len(self._machines))))
        finally:
            loop.remove_reader(stdin)
            termios.tcsetattr(stdin, termios.TCSADRAIN, saved)

    def _type(self, keys: bytes) -> None:
        for count, part in enumerate(keys.split(NEXT_HOST)):
            if count:
                self._current = (self._current + 1) % len(self._machines)
                self._show(b"\n[host %d]\n" % (self._current + 1))
            self._machines[self._current].send("shell", part)

    def _show(self, heading: bytes = b"") -> None:
        sys.stdout.buffer.write(heading + self._unseen[self._current])
        sys.stdout.buffer.flush()
        self._unseen[self._current] = b""

    async def _watch(self, index: int) -> None:
        async for data in self._machines[index].chunks("shell"):
            self._unseen[index] = (self._unseen[index] + data)[-(1 << 20):]
            self._show()
