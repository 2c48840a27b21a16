#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: grpc_echo.py serve|call|time ADDRESS"""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc  # type: ignore[import]

MIB = 1 << 20


def serve(address: str) -> None:
    unary = grpc.unary_unary_rpc_method_handler
    methods = {
        "Echo": unary(lambda request, _: request),
        "Stream": grpc.stream_stream_rpc_method_handler(
            lambda requests, _: requests),
        "Pid": unary(lambda *_: b"%d" % os.getpid()),
        "Hang": unary(lambda *_: threading.Event().wait()),
        "Exit": unary(lambda *_: os._exit(0)),
    }
    server = grpc.server(ThreadPoolExecutor(4), handlers=[
        grpc.method_handlers_generic_handler("Test", methods)])
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination()


def connect(address: str) -> Any:
    """A channel with a connection of its own."""
    return grpc.insecure_channel(
        address, options=[("grpc.use_local_subchannel_pool", 1)])


def echo(channel: Any, size: int) -> None:
    message = os.urandom(size)
    assert channel.unary_unary("/Test/Echo")(message) == message


def status_of(call: Callable[[], object]) -> Any:
    try:
        call()
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


def call(address: str) -> None:
    channel = connect(address)
    for size in 0, 1, 70000, 3 * MIB:
        echo(channel, size)

    messages = [os.urandom(size) for size in [100, MIB // 16] * 32]
    replies = channel.stream_stream("/Test/Stream")(iter(messages))
    assert list(replies) == messages

    with ThreadPoolExecutor(32) as pool:
        channels = [connect(address) for _ in range(32)]
        list(pool.map(lambda each: echo(each, MIB // 8), channels))

    status = status_of(
        lambda: channel.unary_unary("/Test/Hang")(b"", timeout=0.5))
    assert status == grpc.StatusCode.DEADLINE_EXCEEDED, status

    pid = channel.unary_unary("/Test/Pid")
    first = pid(b"")
    status = status_of(lambda: channel.unary_unary("/Test/Exit")(b""))
    assert status == grpc.StatusCode.UNAVAILABLE, status
    assert pid(b"", wait_for_ready=True) != first
    echo(channel, MIB)


def rate(work: Callable[[], object], seconds: float) -> float:
    start, count = time.monotonic(), 0
    while (took := time.monotonic() - start) < seconds:
        work()
        count += 1
    return count / took


def race(address: str) -> None:
    method = connect(address).unary_unary("/Test/Echo")
    for name, message in ("64 B", bytes(64)), ("1 MiB", bytes(MIB)):
        rate(lambda: method(message), 0.5)
        print(f"echoes of {name}: {rate(lambda: method(message), 1.5):.1f}")


if __name__ == "__main__":
    {"serve": serve, "call": call, "time": race}[sys.argv[1]](sys.argv[2])
