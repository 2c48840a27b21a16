# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Checks that the lab's NIC, which is ours, does not favour us."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

from cells import MEASURES as TITLES
from cells import MEDIAN, P99, THROUGHPUT, Cell, Row, gather, number, select
from compare import Finding, Unknown, behind, between, find
from targets import judge
from trials import NAMES, OURS, Trial, load

WHOLE = "needs a whole run, or `--fairness`"
FAIRNESS = "needs `--fairness`"
RDMA_PEERS = ("verbs", "rsockets", "rds", "smc")
MEASURES = ("latency", "throughput")
SPEEDS = ("half", "twice")
# How far from the wire's settings perftest may be, and a count from rxe's.
WIRE_TOLERANCE = 0.1
COUNT_TOLERANCE = 0.2
# Ethernet's, IPv4's, UDP's, the base transport header, and the checksum.
ROCE_HEADERS = 14 + 20 + 8 + 12 + 4
# Some packets have more: a WRITE's address, key and length, and immediate data.
EXTENSIONS_MAX = 16 + 4


@dataclass(frozen=True)
class Result:
    check: str
    found: str
    verdict: str


@dataclass(frozen=True)
class Run:
    """Its rows, and what the lab has left beside them."""
    rows: list[Row]
    directory: Path

    def facts(self, name: str, lack: str) -> list[tuple[str, float]]:
        """That fact or its parts, from every host."""
        lines = [line.split() for path in sorted(self.directory.glob("*.facts"))
                 for line in path.read_text().splitlines()]
        found = [(key, float(value)) for key, value in lines
                 if key.partition(".")[0] == name]
        if not found:
            raise Unknown(lack)
        return found

    def fact(self, name: str) -> float:
        return max(value for _, value in self.facts(name, WHOLE))

    def trials(self, name: str, lack: str) -> list[Trial]:
        try:
            return load(self.directory / f"{name}.jsonl")[1]
        except (OSError, ValueError):
            raise Unknown(lack) from None

    def beside(self, name: str) -> list[Row]:
        return gather(self.trials(name, FAIRNESS))


def peers_run(run: Run) -> Finding:
    broken = [f"{cell.name}, `{cell.measure}`: {cell.carriage.text}"
              for row in select(run.rows, *MEASURES) for cell in row.values()
              if cell.stack in RDMA_PEERS and not cell.carriage.sound]
    if broken:
        return False, "; ".join(broken)
    if status := run.fact("rping_status"):
        return False, f"rping ended with status {status:.0f}"
    for measure in MEASURES:
        for stack in RDMA_PEERS:
            find(run.rows, measure, stack)
    return True, "RDMA carried each"


def knows_nothing(run: Run) -> Finding:
    lines = run.fact("lines_naming_us")
    return not lines, f"{lines:.0f} lines of their source name it or its symbols"


def light_driver(run: Run) -> Finding:
    name, share = max(run.facts("driver_share", FAIRNESS),
                      key=lambda fact: fact[1])
    _, stack, measure = name.split(".")
    if not share:
        raise Unknown("no profile shows the driver at all")
    return share < 0.1, f"at most {share:.1%}, in `{measure}` on {NAMES[stack]}"


def true_rate(run: Run) -> Finding:
    cell = find(run.rows, "throughput", "verbs")
    found, mbit = cell.value(THROUGHPUT) * 8, cell.timed[0].wire_mbit
    return (abs(found - mbit) <= WIRE_TOLERANCE * mbit,
            f"{found:,.0f} of {mbit:,} Mbit/s")


def true_delay(run: Run) -> Finding:
    """By the slope, since a round trip also holds the guests' own work."""
    one_way = {trial.wire_delay_us: MEDIAN.of(trial) / 2
               for trial in run.trials("delay", WHOLE)
               if not trial.traced and not trial.error}
    if len(one_way) != 2:
        return False, "perftest failed"
    short, long = sorted(one_way)
    added = one_way[long] - one_way[short]
    return (one_way[short] >= short
            and abs(added / (long - short) - 1) <= WIRE_TOLERANCE,
            f"{one_way[short]:,.0f} µs one way at {short:,} µs, and "
            f"{one_way[long]:,.0f} at {long:,}")


def like_rxe(run: Run, stacks: tuple[str, ...], on_nic: str,
             on_rxe: Callable[[Cell], tuple[float, float]]) -> Finding:
    """on_rxe gives the least and the most that the count was there."""
    rxe = run.beside("rxe")
    apart = []
    for measure, stack in product(MEASURES, stacks):
        here = find(run.rows, measure, stack).each(on_nic) or 0
        least, most = on_rxe(find(rxe, measure, stack))
        if not (0 < least * (1 - COUNT_TOLERANCE) <= here
                <= most * (1 + COUNT_TOLERANCE)):
            there = " to ".join(dict.fromkeys(map(number, (least, most))))
            apart.append(f"`{measure}` on {NAMES[stack]}: {number(here)}, and "
                         f"{there} on rxe")
    return not apart, ("; ".join(apart)
                       or f"all {len(MEASURES) * len(stacks)} are within "
                          f"{COUNT_TOLERANCE:.0%}")


def same_requests(run: Run) -> Finding:
    """rxe does not count them, so there only the module's are known."""
    def requests(cell: Cell) -> tuple[float, float]:
        count = cell.each("work_requests") or 0
        return count, count
    return like_rxe(run, OURS, "device_requests", requests)


def same_bytes(run: Run) -> Finding:
    def payload(cell: Cell) -> tuple[float, float]:
        packets = cell.each("packets") or 0
        most = (cell.each("interface_bytes") or 0) - ROCE_HEADERS * packets
        return most - EXTENSIONS_MAX * packets, most
    return like_rxe(run, (*OURS, *RDMA_PEERS), "device_bytes", payload)


def tcp_no_slower(run: Run) -> Finding:
    """Without the wire's delay, which virtio does not have."""
    nic, virtio = run.beside("no-delay"), run.beside("rxe")
    pairs = [(find(nic, measure, "tcp"), find(virtio, measure, "tcp"), each)
             for measure, each in zip(MEASURES, (MEDIAN, THROUGHPUT))]
    return (not any(behind(*pair) for pair in pairs),
            "; ".join(str(between(*pair, f"virtio's {name}")) for pair, name
                      in zip(pairs, ("round trip", "throughput"))))


def known_order(run: Run) -> Finding:
    cells = [find(run.rows, "latency-polling", "verbs"),
             find(run.rows, "latency-polling", "rsockets"),
             find(run.rows, "latency", "smc"), find(run.rows, "latency", "tcp")]
    times = [cell.value(MEDIAN) for cell in cells]
    return (not any(behind(*pair, MEDIAN) for pair in combinations(cells, 2)),
            ", ".join(f"{cell.name} {number(time)}"
                      for cell, time in zip(cells, times)) + " µs")


def punctual(run: Run) -> Finding:
    late = [((cell.each("late_ns") or 0) / arrivals / 1e3, cell)
            for row in select(run.rows, "latency", "latency-polling")
            for cell in row.values()
            if cell.carriage.sound and (arrivals := cell.each("arrivals"))]
    if not late:
        raise Unknown("`latency` was not run")
    us, cell = max(late, key=lambda each: each[0] / each[1].value(MEDIAN))
    share = us / cell.value(MEDIAN)
    return share < 0.1, (f"at worst by {share:.0%}: {number(us)} µs an arrival, "
                         f"in `{cell.measure}` on {cell.name}")


def places(rows: list[Row]) -> Iterator[tuple[str, bool]]:
    """Whether we are ahead of each peer, where the spreads leave no doubt."""
    for row in rows:
        cells = [cell for cell in row.values() if cell.carriage.sound
                 and TITLES[cell.measure][1]]
        for ours, peer in product(cells, cells):
            if ours.stack not in OURS or peer.stack in OURS:
                continue
            figure = (P99 if ours.measure == "beside-bulk"
                      else TITLES[ours.measure][1][0])
            if (ahead := behind(peer, ours, figure)) or behind(ours, peer, figure):
                yield (f"`{ours.measure}` on {ours.connections}, {ours.name} "
                       f"and {peer.name}"), ahead


def conclusions(rows: list[Row]) -> dict[str, str]:
    return {f"{each.work}, {each.target}, {each.socket}": each.verdict
            for each in judge(rows) if each.verdict != "NOT KNOWN"}


def conclusions_hold(run: Run) -> Finding:
    """A ratio moves with the wire, so targets near their bounds are only named."""
    usual, verdicts = dict(places(run.rows)), conclusions(run.rows)
    others = [(name, speed, ahead) for speed in SPEEDS
              for name, ahead in places(run.beside(speed)) if name in usual]
    if not others:
        raise Unknown("nothing was compared at the other speeds")
    swapped = [f"{name} change places at {speed}"
               for name, speed, ahead in others if ahead != usual[name]]
    changed = [f"{name}: {verdict} at {speed}" for speed in SPEEDS
               for name, verdict in conclusions(run.beside(speed)).items()
               if verdict != verdicts.get(name, verdict)]
    return not swapped, "; ".join(
        [*(swapped or [f"none of {len(others)} pairs changes places"]), *changed])


CHECKS: list[tuple[str, Callable[[Run], Finding]]] = [
    ("rping, perftest, rsockets, RDS and SMC-R run unchanged", peers_run),
    ("the driver and the host process know nothing of rdmasock", knows_nothing),
    ("the driver takes under a tenth of a guest's profile", light_driver),
    ("perftest measures the rate that was set", true_rate),
    ("perftest measures the delay that was set", true_delay),
    ("work requests for each operation match those on rxe", same_requests),
    ("bytes for each operation match those on rxe", same_bytes),
    ("TCP is no slower than on virtio", tcp_no_slower),
    ("round trips are in the known order: raw verbs, spinning rsockets, SMC-R, "
     "TCP", known_order),
    ("the host process is late by under a tenth of the round trip", punctual),
    ("conclusions hold at half and at twice the wire's speed", conclusions_hold),
]


def slowness(run: Run) -> Result:
    def factor(name: str) -> str:
        guest, host = run.fact(name), run.fact(f"host_{name}")
        return f"{guest / host:.1f} × ({number(guest)} and {number(host)} ns)"

    name = "how much slower a guest is than its host"
    try:
        return Result(name, f"a system call {factor('syscall_ns')}; a `memcpy` "
                            f"of 64 KiB {factor('memcpy_ns')}", "")
    except Unknown as lack:
        return Result(name, str(lack), "NOT KNOWN")


def examine(rows: list[Row], directory: Path) -> Iterator[Result]:
    run = Run(rows, directory)
    for name, check in CHECKS:
        try:
            passed, found = check(run)
            yield Result(name, found, "passed" if passed else "FAILED")
        except Unknown as lack:
            yield Result(name, str(lack), "NOT KNOWN")
    yield slowness(run)
