"""Compares the eager interfaces with every peer that returns arrays."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import ml_dtypes  # noqa: F401  (registers the bfloat16 dtype with NumPy)
import numpy as np

import mrgstreams as mrg
from benchmarks import mkl
from benchmarks.cases import CASES, make_namespace
from benchmarks.timing import Measurement, Options, compare_timings, make_timer
from mrgstreams.engine import kernel

SIZES = (1, 101, 20_001, 1_000_003)
LARGE_SIZES = (10**7, 10**8)
LARGE_CASES = (
    "uniform float32",
    "uniform float64",
    "normal float32",
    "normal float64",
    "mask float32",
)


def make_eager_call(generator: Any, expression: str, n: int) -> Callable[[], Any]:
    return eval(f"lambda: {expression}", make_namespace(expression, n) | {"r": generator})


def _make_torch_call(expression: str, n: int, threads: int) -> Callable[[], Any]:
    import torch

    torch.set_num_threads(threads)
    return eval(
        f"lambda: {expression}", make_namespace(expression, n, torch.as_tensor) | {"t": torch}
    )


def _make_jax_call(expression: str, n: int) -> Callable[[], Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    values = make_namespace(expression, n, jax.numpy.asarray)
    arrays = {name: value for name, value in values.items() if not isinstance(value, int)}
    draw = jax.jit(
        lambda key, arrays: eval(expression, values | arrays | {"r": key, "t": jax.random})
    )
    key = jax.random.key(0)
    return lambda: draw(key, arrays).block_until_ready()


def _make_mkl_random_call(expression: str, n: int) -> Callable[[], Any]:
    import mkl_random

    return make_eager_call(mkl_random.MKLRandomState(0, brng="SFMT19937"), expression, n)


def _make_randompack_call(expression: str, n: int) -> Callable[[], Any]:
    import randompack

    return make_eager_call(randompack.Rng(), expression, n)


def benchmark_python_peers(options: Options) -> Iterator[Measurement]:
    peers = {"NumPy": partial(make_eager_call, np.random.default_rng(0))}
    optional = {
        "PyTorch": ("torch", partial(_make_torch_call, threads=options.threads)),
        "JAX": ("jax", _make_jax_call),
        "mkl_random": ("mkl_random", _make_mkl_random_call),
        "randompack": ("randompack", _make_randompack_call),
    }
    peers |= {name: make for name, (module, make) in optional.items() if find_spec(module)}
    for case in filter(options.matches_case, CASES):
        expressions = CASES[case]
        for n in options.sizes or (SIZES + LARGE_SIZES if case in LARGE_CASES else SIZES):
            calls = {
                peer: make(expressions[peer], n)
                for peer, make in peers.items()
                if peer in expressions
            }
            if mkl.LIBRARIES and case in mkl.CALLS:
                calls["MKL in C"] = mkl.make_mkl_call(case, n)
            calls["mrgstreams"] = make_eager_call(mrg.Generator(0), expressions["mrgstreams"], n)
            times = compare_timings(
                {name: make_timer(call) for name, call in calls.items()}, 2 if n > 10**7 else 5
            )
            yield Measurement("Generator", case, n, times.pop("mrgstreams"), times)


def benchmark_constant_fill(options: Options) -> Iterator[Measurement]:
    for n in LARGE_SIZES * bool(options.matches_case("uniform float64")):
        calls = {
            "mrgstreams": partial(mrg.Generator(0).uniform, n),
            "numpy.full": partial(np.full, n, 1.0),
        }
        times = compare_timings({name: make_timer(call) for name, call in calls.items()})
        yield Measurement(
            "Generator", "uniform float64, against a fill", n, times.pop("mrgstreams"), times
        )


def benchmark_threads(options: Options) -> Iterator[Measurement]:
    def time_with_threads(thread_count: int, timer: Callable[[], float]) -> float:
        kernel.configure(options.instruction_set, thread_count)
        return timer()

    for case in filter(options.matches_case, LARGE_CASES):
        for n in (101, 20_001, 300_001, 1_000_003):
            timer = make_timer(make_eager_call(mrg.Generator(0), CASES[case]["mrgstreams"], n))
            times = compare_timings(
                {
                    "one thread": partial(time_with_threads, 1, timer),
                    "mrgstreams": partial(time_with_threads, options.threads, timer),
                }
            )
            yield Measurement("Generator, threads", case, n, times.pop("mrgstreams"), times)


def benchmark_bit_generator(options: Options) -> Iterator[Measurement]:
    for case in filter(options.matches_case, ("uniform float64", "normal float64", "integers")):
        sources = {"mrgstreams": mrg.MRG31k3p(0), "NumPy": np.random.PCG64(0)}
        calls = {
            name: make_eager_call(np.random.Generator(source), CASES[case]["NumPy"], SIZES[-1])
            for name, source in sources.items()
        }
        times = compare_timings({name: make_timer(call) for name, call in calls.items()})
        yield Measurement("MRG31k3p", case, SIZES[-1], times.pop("mrgstreams"), times)


def benchmark_dask_draws(options: Options) -> Iterator[Measurement]:
    """Time each draw that both libraries support, with each library's default chunks."""
    if not find_spec("dask"):
        return
    import dask.array as da

    sources = {"mrgstreams": mrg.dask.Generator(0), "NumPy": da.random.default_rng(0)}
    for case, n in product(filter(options.matches_case, CASES), options.sizes or SIZES[1:]):
        try:
            arrays = [make_eager_call(r, CASES[case][name], n)() for name, r in sources.items()]
            mrgstreams_timer, dask_timer = (
                make_timer(partial(a.compute, num_workers=options.threads)) for a in arrays
            )
        except (AttributeError, KeyError, NotImplementedError, TypeError, ValueError):
            continue  # one of them lacks this draw
        times = compare_timings({"mrgstreams": mrgstreams_timer, "dask.array": dask_timer})
        yield Measurement("dask.Generator", case, n, times.pop("mrgstreams"), times)


def benchmark_dask_sum(options: Options) -> Iterator[Measurement]:
    if not (find_spec("dask") and options.matches_case("normal float64")):
        return
    import tracemalloc

    import dask.array as da

    for size, chunks in [((10**9,), 10**7), ((10**4, 10**4), 1000)]:
        sums = {
            "mrgstreams": mrg.dask.Generator(0).normal(size, chunks=chunks).sum(),
            "dask.array": da.random.default_rng(0).standard_normal(size, chunks=chunks).sum(),
        }
        case, n = f"sum of normals in {len(size)}-D chunks", int(np.prod(size))
        times = compare_timings(
            {
                name: make_timer(partial(s.compute, num_workers=options.threads))
                for name, s in sums.items()
            },
            1,
        )
        yield Measurement("dask.Generator", case, n, times.pop("mrgstreams"), times)
        peaks = {}
        for name, total in sums.items():
            tracemalloc.start()
            total.compute(num_workers=options.threads)
            peaks[name] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        yield Measurement(
            "dask.Generator", f"{case}, memory", n, peaks.pop("mrgstreams"), peaks, "MB"
        )
