"""Interleaved timing of implementations. Theano's Python 3.8 imports this module too."""

from __future__ import annotations

import json
import os
import subprocess
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

ROUNDS = 5
ROUND_SECONDS = 0.02

# Freeing this block raises glibc's mmap threshold, so smaller blocks are reused. Otherwise whether
# an implementation incurs page faults on each call would depend on what ran before it.
bytearray(30_000_000)


class Options(NamedTuple):
    """The cases to run, and the kernel's settings."""

    matches_case: Callable[[str], object]  # whether to run the case of this name
    sizes: list[int]  # if not empty, overrides each part's default sizes
    threads: int
    instruction_set: str


class Measurement(NamedTuple):
    """The cost for mrgstreams and for each peer, in `unit`."""

    interface: str
    case: str
    size: int
    cost: float
    peers: dict[str, float]
    unit: str = "s"

    @property
    def ratio(self) -> float:
        """The cost of the best peer divided by that of mrgstreams."""
        return min(self.peers.values(), default=float("inf")) / self.cost


def make_timer(call: Callable[[], Any]) -> Callable[[], float]:
    """Return a function that times one round of calls of `call`, in seconds per call."""
    timer = timeit.Timer(call)
    first_seconds = timer.timeit(1)
    call_seconds = first_seconds if first_seconds > 1 else timer.timeit(1)
    call_count = max(1, int(ROUND_SECONDS / call_seconds))
    return lambda: timer.timeit(call_count) / call_count


def compare_timings(
    timers: dict[str, Callable[[], float]], rounds: int = ROUNDS
) -> dict[str, float]:
    """Return each timer's minimum over `rounds`. Interleaving exposes all to the same noise."""
    results = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: min(result[name] for result in results) for name in timers}


class Worker:
    """An implementation in a subprocess, which answers each line of JSON with one line."""

    def __init__(self, command: list[str], **environment: str) -> None:
        pipe, variables = subprocess.PIPE, {**os.environ, **environment}
        self.process: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=variables
        )

    def send_request(self, request: Any) -> Any:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())
