# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The project's targets for speed, each met or missed."""

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from cells import (CPU_A_BYTE, MEDIAN, P99, RATE, THROUGHPUT, Cell, Figure, Row,
                   any_cell, number, select, size_text)
from compare import (Finding, Ratio, Unknown, absent, behind, best, between,
                     find, sound)
from trials import OURS, PEERS, RSOCKETS, SOCKET_PEERS
from weights import link_cost, peer_bytes, stream_bytes

SMALLEST, LARGEST = 64, 16 << 20
TCP = ("tcp",)

# Judges a cell of ours, given its row and all the rows.
Check = Callable[[Cell, Row, list[Row]], Finding]


@dataclass(frozen=True)
class Target:
    work: str
    text: str
    measure: str
    check: Check
    # Picks one of the measure's rows. The check of a sweep finds the others.
    connections: int | None = None


@dataclass(frozen=True)
class Verdict:
    work: str
    target: str
    socket: str
    found: str
    verdict: str


def ratio(holds: Callable[[float, float], bool], bound: float, figure: Figure,
          stacks: tuple[str, ...]) -> Check:
    def check(cell: Cell, row: Row, _: list[Row]) -> Finding:
        peer = best(row, figure, stacks)
        found = between(cell, peer, figure)
        text = str(found)
        # Raw verbs would hide how we stand among the sockets.
        if peer.stack == "verbs" and stacks == PEERS:
            with suppress(Unknown):
                socket = best(row, figure, SOCKET_PEERS)
                text += f"; {between(cell, socket, figure)}"
        if lacking := absent(row, stacks):
            text += f" (no {', '.join(lacking)})"
        return holds(found.times, bound), text
    return check


at_most = partial(ratio, operator.le)
under = partial(ratio, operator.lt)
at_least = partial(ratio, operator.ge)
ahead = partial(ratio, operator.gt, 1)

# Each sweep takes in the sizes that other measures cover.
SWEEPS = {MEDIAN: ("latency-sizes", "latency"),
          THROUGHPUT: ("throughput-sizes", "rate", "throughput")}


def sweep(figure: Figure, stack: str, rows: list[Row]) -> list[Row]:
    by_size = {any_cell(row).size: row for row in select(rows, *SWEEPS[figure])
               if stack in row}
    return [by_size[size] for size in sorted(by_size)]


def over_sizes(flaws: Callable[[Figure, str, list[Row]], Iterator[str]],
               figure: Figure) -> Check:
    def check(cell: Cell, _: Row, rows: list[Row]) -> Finding:
        swept = sweep(figure, cell.stack, rows)
        cells = [row[cell.stack] for row in swept]
        found = [f"{size_text(each.size)}: {each.carriage.text}"
                 for each in cells if not each.carriage.sound
                 ] or list(flaws(figure, cell.stack, swept))
        if found:
            return False, "; ".join(found)
        text = (f"none at {len(cells)} sizes from {size_text(cells[0].size)} "
                f"to {size_text(cells[-1].size)}")
        if (cells[0].size, cells[-1].size) != (SMALLEST, LARGEST):
            raise Unknown(text)
        return True, text
    return check


def faster_peers(figure: Figure, stack: str, rows: list[Row]) -> Iterator[str]:
    for row in rows:
        cell = row[stack]
        faster = tuple(peer.stack for peer in sound(row, PEERS)
                       if behind(cell, peer, figure))
        if faster:
            peer = best(row, figure, faster)
            yield f"{size_text(cell.size)}: {between(cell, peer, figure)}"


def dips(figure: Figure, stack: str, rows: list[Row]) -> Iterator[str]:
    """Where a size moves bytes more slowly than the one before it."""
    speed = THROUGHPUT if figure == THROUGHPUT else Figure(
        "speed", "B/s", False, lambda t: t.size / t.median_seconds)
    for smaller, cell in pairwise(row[stack] for row in rows):
        if behind(cell, smaller, speed):
            name = f"the speed at {size_text(smaller.size)}"
            yield (f"{size_text(cell.size)}: "
                   f"{between(cell, smaller, speed, name)}")


def fills_wire(cell: Cell, *_: object) -> Finding:
    mbit = cell.timed[0].wire_mbit
    if not mbit:
        raise Unknown("the interface does not give its speed")
    found = cell.summary(THROUGHPUT)
    times = found.median * 8 / mbit
    return times >= 0.95, str(Ratio(times, found.share, f"{mbit:,} Mbit/s"))


def more_rails(bound: float, cell: Cell, _: Row, rows: list[Row]) -> Finding:
    found = between(cell, find(rows, "one-rail", cell.stack), THROUGHPUT,
                    "one rail")
    return found.times >= bound, str(found)


def small_stream(cell: Cell, row: Row, _: list[Row]) -> Finding:
    ours = stream_bytes(cell.timed[0])
    tcp = stream_bytes(sound(row, TCP)[0].timed[0])
    if min(ours, tcp) <= 0:
        raise Unknown("other memory was freed meanwhile")
    return ours <= 1.1 * tcp, f"{ours / tcp:.2f} × TCP's {number(tcp)} B"


def small_link(cell: Cell, row: Row, _: list[Row]) -> Finding:
    cost = link_cost(cell.timed[0], sound(row, TCP)[0].timed[0])
    if not cost:
        raise Unknown("there was a link already; reload the module")
    return cost.memory < 64 << 10, (f"{cost.memory >> 10} KiB, and "
                                    f"{cost.cpu_share:.3%} of a CPU")


def small_peers(cell: Cell, *_: object) -> Finding:
    each = peer_bytes(cell.timed[0])
    if each is None:
        raise Unknown("the peers did not get a new link each")
    if each <= 0:
        raise Unknown("other memory was freed meanwhile")
    return 1000 * each < 512 << 20, (
        f"{number(1000 * each / (1 << 20))} MiB, by the slope from "
        f"{cell.connections // 4} peers to {cell.connections}")


BLOCKING = "64 B round trip, blocking"
POLLING = "64 B round trip, polling"
OUTRUN = "at least 1.2 × the best peer, TCP included"
SIZES = "every size from 64 B to 16 MiB"
NO_DIP = "no dip where the method changes"

TARGETS = [
    Target(BLOCKING, "at most 0.6 × TCP's", "latency",
           at_most(0.6, MEDIAN, TCP)),
    Target(BLOCKING, "at most 0.9 × the best peer that sleeps", "latency",
           at_most(0.9, MEDIAN, PEERS)),
    Target(POLLING, "at most 1.5 × spinning rsockets", "latency-polling",
           at_most(1.5, MEDIAN, RSOCKETS)),
    Target(POLLING, "at most 0.5 × polling TCP", "latency-polling",
           at_most(0.5, MEDIAN, TCP)),
    Target("99th percentile beside a bulk stream",
           "at most 0.5 × the best peer, TCP included", "beside-bulk",
           at_most(0.5, P99, SOCKET_PEERS)),
    Target("64 B one way, on 1 connection", OUTRUN, "rate",
           at_least(1.2, RATE, PEERS)),
    Target("64 B one way, on 64 connections", OUTRUN, "rate-64",
           at_least(1.2, RATE, SOCKET_PEERS)),
    Target(f"{SIZES}, round trip", "no peer is faster", "latency-sizes",
           over_sizes(faster_peers, MEDIAN)),
    Target(f"{SIZES}, round trip", NO_DIP, "latency-sizes",
           over_sizes(dips, MEDIAN)),
    Target(f"{SIZES}, one way", "no peer is faster", "throughput-sizes",
           over_sizes(faster_peers, THROUGHPUT)),
    Target(f"{SIZES}, one way", NO_DIP, "throughput-sizes",
           over_sizes(dips, THROUGHPUT)),
    Target("iperf3, one stream", "0.95 × the wire", "iperf3", fills_wire),
    Target("iperf3, one stream", "under 0.5 × TCP's CPU for each byte",
           "iperf3", under(0.5, CPU_A_BYTE, TCP)),
    Target("1 MiB blocking", "0.97 × raw verbs", "throughput",
           at_least(0.97, THROUGHPUT, ("verbs",))),
    Target("1 MiB blocking", "under 0.25 × TCP's CPU for each byte",
           "throughput", under(0.25, CPU_A_BYTE, TCP)),
    Target("two rails, one stream", "1.9 × one rail", "two-rails",
           partial(more_rails, 1.9)),
    Target("four rails, one stream", "3.6 × one rail", "four-rails",
           partial(more_rails, 3.6)),
    *(Target(f"Redis GET, {name}", text, "redis", check, clients)
      for clients, name in ((1, "1 client"), (50, "50 clients"))
      for text, check in (("at least 2 × TCP", at_least(2, RATE, TCP)),
                          ("ahead of SMC-R", ahead(RATE, ("smc",))),
                          ("ahead of rsockets", ahead(RATE, RSOCKETS)))),
    Target("short connections", "at least 0.95 × TCP", "connect",
           at_least(0.95, RATE, TCP)),
    Target("same host, round trip", "at least 2 × loopback TCP",
           "local-latency", at_least(2, RATE, TCP)),
    Target("same host, bulk", "at least 3 × loopback TCP", "local-throughput",
           at_least(3, THROUGHPUT, TCP)),
    Target("memory", "an idle stream within 1.1 × TCP's", "idle-streams",
           small_stream),
    Target("memory", "an idle link under 64 KiB", "idle-link", small_link),
    Target("memory", "1,000 busy peers under 512 MiB, by measured slope",
           "busy-peers", small_peers),
]

# The work, the target, and the command that measures it.
ELSEWHERE = [
    ("gRPC, TensorPipe, Ceph, MPI", "each faster than on TCP, with its figure",
     "make bench-apps"),
    ("the library's barrier", "faster than on TCP, with its figure",
     "make bench-groups"),
    ("pause at a failover",
     "under 100 ms if the device reports it, under 1 s if not",
     "make bench-faults"),
]


def row_of(target: Target, rows: list[Row]) -> Row:
    """Empty if the run has none with a socket of ours."""
    return next((row for row in select(rows, target.measure)
                 if target.connections in (None, any_cell(row).connections)
                 and row.keys() & OURS), {})


def not_run(rows: list[Row]) -> list[Target]:
    return [target for target in TARGETS if not row_of(target, rows)]


def judge(rows: list[Row]) -> Iterator[Verdict]:
    """Leaves out the targets that were not run."""
    for target in TARGETS:
        row = row_of(target, rows)
        for cell in (row[stack] for stack in OURS if stack in row):
            try:
                met, found = (target.check(cell, row, rows)
                              if cell.carriage.sound
                              else (False, cell.carriage.text))
                verdict = "met" if met else "MISSED"
            except Unknown as lack:
                found, verdict = str(lack), "NOT KNOWN"
            yield Verdict(target.work, target.text, cell.stack, found, verdict)
    for work, text, command in ELSEWHERE:
        yield Verdict(work, text, "", f"not measured here; see `{command}`",
                      "NOT KNOWN")
