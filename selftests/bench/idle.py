# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What idle streams and an idle link cost, on the host where it is more."""

from dataclasses import dataclass

from trials import Marks, Trial, cpu_seconds


def growth(marks: Marks, counter: str, mark: int) -> int:
    return marks[mark].get(counter, 0) - marks[0].get(counter, 0)


@dataclass(frozen=True)
class StreamCost:
    bytes_each_at_a_tenth: float
    bytes_each: float
    pinned_pages: int


def stream_cost(trial: Trial) -> StreamCost:
    def each(mark: int, streams: int) -> float:
        return max(growth(marks, "kernel_memory", mark)
                   for marks in trial.hosts) / streams
    return StreamCost(
        each(1, trial.connections // 10), each(2, trial.connections),
        max(marks[2].get("pinned_pages", 0) for marks in trial.hosts))


@dataclass(frozen=True)
class LinkCost:
    memory: int
    # What the module itself accounts for.
    buffer_bytes: int
    cpu_share: float


def link_cost(ours: Trial, tcp: Trial) -> LinkCost | None:
    """Beyond that of one TCP connection. None if there was a link already."""
    if any(marks[0].get("links") for marks in ours.hosts + tcp.hosts):
        return None
    pairs = list(zip(ours.hosts, tcp.hosts))

    def beyond(counter: str) -> int:
        return max(growth(mine, counter, 1) - growth(plain, counter, 1)
                   for mine, plain in pairs)
    return LinkCost(
        beyond("kernel_memory"), beyond("buffer_bytes"),
        max(cpu_seconds(mine) / ours.seconds - cpu_seconds(plain) / tcp.seconds
            for mine, plain in pairs))
