# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Takes the guests through a run, in step, and reaches the verdict.

guest/main is the other side of the control port, and guest/bin/lab-sync of
the sync port.
"""

import asyncio
import re
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable
from pathlib import Path

from kernel_log import KernelLog
from machine import Machine
from nic import Nics
from terminal import Terminal
from wire import Wires

# Characters that one guest may write to one channel.
OUTPUT_CAP = 16 << 20
# Seconds that the other scripts get after one has failed.
GRACE = 60
# How often a console that is still answering is waited for.
ANSWER_PAUSES = 15
VECTOR_REGISTER = re.compile(r"FCW|FPR|[XYZ]MM|[QVZ][0-9]")
# What each report of the guests is answered with, once all have made it.
ANSWERS = {"ready": b"start\n", "exit": b"check\n", "checked": b"stop\n"}


def say(text: str) -> None:
    print(f"lab: {text}", file=sys.stderr, flush=True)


class Supervisor:
    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._machines: list[Machine] = []
        self._logs: dict[Machine, KernelLog] = {}
        self._reached: dict[str, set[int]] = {step: set() for step in ANSWERS}
        self._syncing: dict[Machine, str] = {}
        self._passed = True
        self._aborted = False
        self._overdue: asyncio.Queue[str] = asyncio.Queue()

    async def run(self, images: list[Path]) -> bool:
        """Takes the folder that each host boots from."""
        network: Nics | Wires = (
            Nics(self._options, images[0]) if self._options.device == "nic"
            else Wires(self._options))
        watcher = asyncio.create_task(self._watch(network))
        keep = self._options.keep_logs
        try:
            for host, attachment in enumerate(network.attachments, 1):
                machine = Machine(host, self._options, images[host - 1],
                                  attachment)
                self._machines.append(machine)
                self._logs[machine] = KernelLog(
                    keep / f"host{host}.log" if keep else None)
                await machine.connect()
            timer = asyncio.create_task(self._enforce_time_limit())
            jobs = [*map(self._serve, self._machines)]
            if self._options.shell:
                jobs.append(Terminal(self._machines).attach())
            await asyncio.gather(*jobs)
            timer.cancel()
        finally:
            self._kill()
            network.kill()
        await watcher
        for machine, log in self._logs.items():
            for line in log.report(with_tail=self._aborted):
                say(f"host {machine.host} console: {line}")
        return self._passed

    async def _watch(self, network: Nics | Wires) -> None:
        if problem := await network.run():
            self._abort(self._machines[0], problem)

    def _kill(self) -> None:
        for machine in self._machines:
            machine.kill()

    def _fail(self, machine: Machine, text: str) -> None:
        self._passed = False
        say(f"host {machine.host}: {text}")

    def _abort(self, machine: Machine, text: str) -> None:
        if not self._aborted:
            self._aborted = True
            self._fail(machine, text)
            self._kill()

    def _all_reached(self, step: str) -> bool:
        return len(self._reached[step]) == len(self._machines)

    async def _enforce_time_limit(self) -> None:
        limit = self._options.timeout
        asyncio.get_running_loop().call_later(
            limit, self._overdue.put_nowait, f"timed out after {limit} s")
        say(f"{await self._overdue.get()}; listing blocked tasks")
        self._passed = False
        self._aborted = True
        await asyncio.gather(*map(self._examine, self._machines))
        self._kill()

    async def _examine(self, machine: Machine) -> None:
        """Asks for every task's stack, the blocked ones', and each CPU's."""
        for key in b"t", b"w", b"l":
            if not await self._answers(machine, machine.sysrq(key)):
                break
        else:
            return
        say(f"host {machine.host}: the kernel takes no interrupts; sending an NMI")
        for command in "info registers -a", "info lapic":
            for line in await machine.ask_qemu(command):
                if not VECTOR_REGISTER.match(line):
                    say(f"host {machine.host} qemu: {line}")
        await self._answers(machine, machine.ask_qemu("nmi"))

    async def _answers(self, machine: Machine, request: Awaitable[object]) -> bool:
        """Whether the console does; returns once it has fallen silent."""
        log = self._logs[machine]
        before = seen = len(log)
        await request
        for _ in range(ANSWER_PAUSES):
            await asyncio.sleep(2)
            if len(log) == seen:
                break
            seen = len(log)
        return seen > before

    def _end_grace(self) -> None:
        if not self._all_reached("exit"):
            self._overdue.put_nowait(
                f"scripts still run {GRACE} s after one failed")

    async def _serve(self, machine: Machine) -> None:
        await asyncio.gather(self._console(machine), self._output(machine),
                             self._control(machine), self._sync(machine))
        if not self._all_reached("checked"):
            self._abort(machine, "the guest stopped early")

    async def _capped(self, machine: Machine,
                      channel: str) -> AsyncIterator[str]:
        total = 0
        async for line in machine.lines(channel):
            total += len(line) + 1
            if total > OUTPUT_CAP:
                self._abort(machine, f"over {OUTPUT_CAP >> 20} MiB of "
                            f"{channel}; write bulk data to --share instead")
                return
            yield line

    async def _console(self, machine: Machine) -> None:
        async for line in self._capped(machine, "console"):
            if self._logs[machine].add(line):
                self._fail(machine, f"the kernel log is not clean: {line}")

    async def _output(self, machine: Machine) -> None:
        async for line in self._capped(machine, "output"):
            print(f"[{machine.host}] {line}", flush=True)

    async def _control(self, machine: Machine) -> None:
        async for line in machine.lines("control"):
            step, _, detail = line.partition(" ")
            if step == "problem":
                self._fail(machine, detail)
            elif step == "exit" and self._options.shell:
                # Leaving one shell leaves them all.
                self._reach(step, self._machines)
            else:
                if step == "exit" and detail != "0":
                    self._fail(machine, f"the script exited with {detail}")
                    asyncio.get_running_loop().call_later(GRACE,
                                                          self._end_grace)
                self._reach(step, [machine])

    def _reach(self, step: str, machines: list[Machine]) -> None:
        if self._all_reached(step):
            return
        self._reached[step].update(machine.host for machine in machines)
        self._answer_syncs()
        if self._all_reached(step):
            for machine in self._machines:
                machine.send("control", ANSWERS[step])

    async def _sync(self, machine: Machine) -> None:
        async for caller in machine.lines("sync"):
            self._syncing[machine] = caller
            self._answer_syncs()

    def _answer_syncs(self) -> None:
        if len(self._syncing) == len(self._machines):
            error = ""
        elif self._reached["exit"]:
            error = f"the script of host {min(self._reached['exit'])} has ended"
        else:
            return
        for machine, caller in self._syncing.items():
            machine.send("sync", f"{caller} {error}\n".encode())
        self._syncing.clear()
