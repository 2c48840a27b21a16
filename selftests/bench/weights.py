# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What idle streams, an idle link and busy peers cost."""

from dataclasses import dataclass

from trials import Marks, Trial, cpu_seconds


def growth(marks: Marks, counter: str, mark: int) -> int:
    return marks[mark].get(counter, 0) - marks[0].get(counter, 0)


def stream_bytes(trial: Trial) -> float:
    """For each, on the host where it is more."""
    return max(growth(marks, "kernel_memory", -1)
               for marks in trial.hosts) / trial.connections


def peer_bytes(trial: Trial) -> float | None:
    """The server's slope. None unless each added peer had a link of its own."""
    if growth(trial.server, "links", -1) != trial.operations:
        return None
    return growth(trial.server, "kernel_memory", -1) / trial.operations


@dataclass(frozen=True)
class LinkCost:
    memory: int
    cpu_share: float


def link_cost(ours: Trial, tcp: Trial) -> LinkCost | None:
    """Beyond that of one TCP connection, on the host where it is more. None if
    there was a link already."""
    if any(marks[0].get("links") for marks in ours.hosts + tcp.hosts):
        return None
    pairs = list(zip(ours.hosts, tcp.hosts))
    return LinkCost(
        max(growth(mine, "kernel_memory", -1)
            - growth(plain, "kernel_memory", -1) for mine, plain in pairs),
        max(cpu_seconds(mine) / ours.seconds - cpu_seconds(plain) / tcp.seconds
            for mine, plain in pairs))
