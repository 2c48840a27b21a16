# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What carried a trial, going by the counters."""

from dataclasses import dataclass

from trials import OURS, Trial

RDMA_MTU_MAX = 4096
REDIS_GET_SIZE = 36


@dataclass(frozen=True)
class Carriage:
    # Whether it is what the row is meant to measure.
    sound: bool
    text: str


def payload(trial: Trial) -> float:
    size = REDIS_GET_SIZE if trial.measure == "redis" else trial.size
    return trial.operations * size


def by_devices(trial: Trial) -> Carriage:
    if not trial.names("packets"):
        return Carriage(True, "RDMA (the device counts nothing)")
    packets = trial.count("packets")
    if trial.stack not in OURS and trial.count("tcp_data_segments") > packets:
        return Carriage(False, "FELL BACK to TCP")
    if packets * RDMA_MTU_MAX < payload(trial):
        return Carriage(False, "UNPROVEN")
    ports = sum(trial.count(port, trial.client) * 10
                > trial.count("packets", trial.client)
                for port in trial.names("packets"))
    return Carriage(True, f"RDMA, {ports} ports" if ports > 1 else "RDMA")


def by_module(trial: Trial) -> Carriage:
    names = {"rdma": "RDMA", "local": "the local carrier",
             "anchor": "the TCP anchor", "tcp": "the tcp carrier"}
    meant = ("anchor" if trial.measure == "connect" else
             "local" if trial.measure.startswith("local-") else "rdma")
    sent = {name: trial.count(f"tx_bytes_{name}") for name in names}
    others = [name for name in names if name != meant and sent[name]]
    if others:
        return Carriage(False, f"FELL BACK to {names[others[0]]}")
    if sent[meant] < payload(trial):
        return Carriage(False, "UNPROVEN")
    if meant == "rdma":
        return by_devices(trial)
    return Carriage(True, names[meant])


def carriage(trial: Trial) -> Carriage:
    if trial.error:
        return Carriage(False, f"FAILED: {' '.join(trial.error.split())}")
    if trial.smc_fallback:
        return Carriage(False, "FELL BACK to TCP, for SMC's reason "
                               f"{trial.smc_fallback:#010x}")
    if trial.stack in OURS:
        return by_module(trial)
    if trial.stack != "tcp":
        return by_devices(trial)
    if trial.count("tcp_data_segments"):
        return Carriage(True, "TCP")
    return Carriage(False, "UNPROVEN")
