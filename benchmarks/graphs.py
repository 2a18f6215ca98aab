"""Compares the symbolic interfaces on each linker with Theano and PyTensor's RandomStream."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import pytensor
from pytensor.tensor.random.utils import RandomStream

import mrgstreams as mrg
from benchmarks import graph_workloads
from benchmarks.cases import CASES
from benchmarks.timing import Measurement, Options, Worker, compare_timings, make_timer

THEANO_PYTHON = os.environ.get("THEANO_PYTHON")
SIZES = (100, 5_003, 20_001, 100_003, 1_000_003)
MAIN_CASES = (
    "uniform float32",
    "uniform float64",
    "normal float32",
    "normal float64",
    "mask float32",
    "mask, array p",
)
INTERFACES = {
    "MRG_RandomStreams": mrg.MRG_RandomStreams,
    "from_seed": mrg.MRG_RandomStreams.from_seed,
    "Key": mrg.Key,
}
DEFAULT = [(interface, "NUMBA") for interface in INTERFACES]
OTHER_LINKERS = [
    ("from_seed", mode) for mode in ("CVM", "FAST_COMPILE", *["JAX"] * bool(find_spec("jax")))
]


@cache
def _get_theano_worker() -> Worker:
    return Worker([str(THEANO_PYTHON), "-W", "ignore", "-m", "benchmarks.graph_workloads"])


def _compare(
    case: str, n: int, factory_name: str, arguments: dict[str, tuple[Any, ...]], configurations: Any
) -> Iterator[Measurement]:
    """Time the workload `factory_name` in each (interface, mode) of `configurations`.

    `arguments` maps "mrgstreams", and each peer that supports the workload, to the factory's
    arguments.
    """
    make, peers = getattr(graph_workloads, factory_name), {}
    if "PyTensor" in arguments:
        with warnings.catch_warnings(action="ignore"):
            peers["PyTensor"] = make_timer(
                make(pytensor, RandomStream(1), "NUMBA", *arguments["PyTensor"])
            )
    if "Theano" in arguments and THEANO_PYTHON:
        _get_theano_worker().send_request([factory_name, *arguments["Theano"]])
        peers["Theano"] = partial(_get_theano_worker().send_request, "time")
    timers = {
        f"{interface}, {mode}": make_timer(
            make(pytensor, INTERFACES[interface](1), mode, *arguments["mrgstreams"])
        )
        for interface, mode in configurations
    }
    times = compare_timings(timers | peers)
    for label in timers:
        yield Measurement(label, case, n, times[label], {peer: times[peer] for peer in peers})


def benchmark_draws(options: Options) -> Iterator[Measurement]:
    for case in filter(options.matches_case, CASES):
        is_main = case in MAIN_CASES
        if "float16" in case and "bfloat16" not in case:
            configurations = OTHER_LINKERS[:1]
        elif "n=1e9" in case:
            configurations = DEFAULT[1:]  # Theano's conventions draw every trial
        else:
            configurations = DEFAULT + OTHER_LINKERS if is_main else DEFAULT
        for n in options.sizes or SIZES:
            for symbolic in (False, True)[: 1 + is_main]:
                arguments = {name: (text, n, symbolic) for name, text in CASES[case].items()}
                yield from _compare(
                    case + ", symbolic size" * symbolic,
                    n,
                    "make_draw",
                    arguments,
                    DEFAULT if symbolic else configurations,
                )


def benchmark_programs(options: Options) -> Iterator[Measurement]:
    flags = (False, True)
    for noise, units, train, symbolic in product(
        graph_workloads.NOISE_KINDS, (8, 32), flags, flags
    ):
        size = "symbolic" if symbolic else "constant"
        case = f"{'gradient of ' if train else ''}scan with {noise}, {size} size"
        if not options.matches_case(case):
            continue
        libraries = ["mrgstreams", "Theano"] if train else ["mrgstreams", "Theano", "PyTensor"]
        arguments = dict.fromkeys(libraries, (noise, units, symbolic, train))
        n = units * units // 2
        yield from _compare(case, n, "make_scan", arguments, DEFAULT[:2] + OTHER_LINKERS[:1])
        peer_peaks = (
            {"Theano": _get_theano_worker().send_request("memory")}
            if THEANO_PYTHON and train
            else {}
        )
        for interface in list(INTERFACES)[:2] if train else ():
            call = graph_workloads.make_scan(
                pytensor, INTERFACES[interface](1), "CVM", *arguments["mrgstreams"]
            )
            peak = graph_workloads.measure_peak_megabytes(call)
            yield Measurement(f"{interface}, CVM", f"{case}, memory", n, peak, peer_peaks, "MB")
    for program, call in [
        ("mlp", "train(X, Y, 0.05)"),
        ("rbm", "train(0)"),
        ("vae_rnn", "train(X)"),
    ]:
        if options.matches_case(case := f"training step of {program}"):
            yield from _compare(
                case,
                1,
                "make_training_step",
                dict.fromkeys(["mrgstreams", "Theano"], (program, call)),
                DEFAULT[:1],
            )
    if options.matches_case("building a draw"):
        yield from _compare(
            "building a draw",
            1,
            "make_graph_builder",
            dict.fromkeys(["mrgstreams", "Theano", "PyTensor"], ()),
            DEFAULT,
        )


def benchmark_startup(options: Options) -> Iterator[Measurement]:
    """Time complete processes: the import, and a first call with a cold and a warm cache."""

    def time_process(python: str, program: str, directory: str = "") -> float:
        environment = dict(os.environ)
        for flags in ("PYTENSOR_FLAGS", "THEANO_FLAGS") * bool(directory):
            environment[flags] = f"{environment.get(flags, '')},base_compiledir={directory}"
        start = time.perf_counter()
        subprocess.run([python, "-c", program], check=True, capture_output=True, env=environment)
        return time.perf_counter() - start

    if not options.matches_case("start-up"):
        return
    import_seconds, numpy_seconds = (
        min(time_process(sys.executable, f"import {m}") for _ in range(5))
        for m in ("mrgstreams", "numpy.random")
    )
    yield Measurement(
        "import", "start-up, import", 1, import_seconds, {"numpy.random": numpy_seconds}
    )
    first_call = "import {} as lib; from {} as R; lib.function([], R(1).normal(size=(9,)))()"
    runs = {
        "mrgstreams": (
            sys.executable,
            first_call.format("pytensor", "mrgstreams import MRG_RandomStreams"),
        ),
        "PyTensor": (
            sys.executable,
            first_call.format("pytensor", "pytensor.tensor.random.utils import RandomStream"),
        ),
    }
    if THEANO_PYTHON:
        runs["Theano"] = (
            THEANO_PYTHON,
            first_call.format("theano", "theano.sandbox.rng_mrg import MRG_RandomStreams"),
        )
    with tempfile.TemporaryDirectory() as directory:
        for label in ("cold", "warm"):
            times = {name: time_process(*run, f"{directory}/{name}") for name, run in runs.items()}
            yield Measurement(
                "MRG_RandomStreams, NUMBA",
                f"start-up, {label} first call",
                1,
                times.pop("mrgstreams"),
                times,
            )
