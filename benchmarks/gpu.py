"""The CUDA path: python -m benchmarks.gpu [instructions] [calls] [fills] [peers]

instructions: for each element of the inner loops. Needs NVRTC and nvdisasm, but no GPU.
calls: the host's time for a small draw, beside the CPU's. The fake driver will do.
fills: 2**28 elements, beside cuRAND (through CuPy) and a plain fill.
peers: 17 draws at three sizes, beside PyTorch, CuPy and JAX.
"""

import math
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean
from typing import Any

import mrgstreams as mrg
from benchmarks import gpu_cases
from benchmarks.gpu_cases import Call
from benchmarks.instructions import count_instructions_per_element
from benchmarks.timing import compare_timings, make_timer
from mrgstreams.engine import cuda

FILL_SIZE = 2**28
SMALL_SIZE = 100
PEER_SIZES = (10_007, 1_000_003, 100_000_007)
ROUND_SECONDS, ROUND_COUNT = 0.01, 5


def print_instructions() -> None:
    for name in ("uniform", "normal"):
        counts = [count_instructions_per_element(f"{name}_f{n}", f"float{n}") for n in (32, 64)]
        print(f"{name}: {counts[0]:.1f} instructions for a float32, {counts[1]:.1f} for a float64")


def time_calls() -> None:
    on_gpu, on_cpu = mrg.Generator(0, "cuda"), mrg.Generator(0)
    out, std = on_gpu.normal(SMALL_SIZE), on_gpu.uniform(SMALL_SIZE)
    calls = {
        "on the CPU": lambda: on_cpu.normal(SMALL_SIZE),
        "new array": lambda: on_gpu.normal(SMALL_SIZE),
        "out=": lambda: on_gpu.normal(out=out),
        "device parameter": lambda: on_gpu.normal(std=std),
    }
    print(cuda.open_gpu(0).runtime.name)
    for name, seconds in compare_timings({n: make_timer(c) for n, c in calls.items()}).items():
        print(f"{SMALL_SIZE} normals, {name}: {seconds * 1e6:.1f} us")


def time_fills() -> None:
    import cupy

    for dtype in ("float32", "float64"):
        out = cupy.empty(FILL_SIZE, dtype)
        for method in ("uniform", "normal"):
            timings = compare_queued_calls(list_fills(method, out))
            own = timings.pop("mrgstreams")
            ratios = ", ".join(f"{name} {seconds / own:.2f}" for name, seconds in timings.items())
            rate = f"{own * 1e3:.3f} ms, {out.nbytes / own / 1e12:.2f} TB/s"
            print(f"{method} {dtype}: {rate}; times as fast as {ratios}")


def list_fills(method: str, out: Any) -> dict[str, Call]:
    import torch
    from cupy_backends.cuda.libs import curand

    fills = {
        "mrgstreams": partial(getattr(mrg.Generator(0, "cuda"), method), out=out),
        "fill": partial(torch.from_dlpack(out).fill_, 1 / 3),
    }
    generate = getattr(curand, f"generate{method.title()}{'Double' if out.itemsize == 8 else ''}")
    arguments = out.data.ptr, FILL_SIZE, *((0, 1) if method == "normal" else ())
    for name, engine in [
        ("cuRAND Philox", curand.CURAND_RNG_PSEUDO_PHILOX4_32_10),
        ("cuRAND MRG32k3a", curand.CURAND_RNG_PSEUDO_MRG32K3A),
    ]:
        fills[name] = partial(generate, curand.createGenerator(engine), *arguments)
    return fills


def time_peers() -> None:
    import cupy

    print(cuda.open_gpu(0).runtime.name)
    all_ratios = []
    for count in PEER_SIZES:
        arrays = {name: cupy.asarray(x) for name, x in gpu_cases.create_parameters(count).items()}
        draws = gpu_cases.list_draws(mrg.Generator(1, "cuda"), count, arrays)
        with ThreadPoolExecutor() as executor:  # to compile the kernels in parallel
            list(executor.map(lambda draw: draw().shape, draws.values()))
        peers = {name: list_draws(count, arrays) for name, list_draws in gpu_cases.PEERS.items()}
        print(f"{count} elements: us for mrgstreams, {', '.join(peers)}; best peer / mrgstreams")
        ratios = []
        for case, draw in draws.items():
            calls = {name: own[case] for name, own in peers.items() if is_working(own.get(case))}
            timings = compare_queued_calls({"mrgstreams": draw} | calls)
            best = min((timings[name] for name in calls), default=math.nan)
            ratios.append(best / timings["mrgstreams"])
            columns = [
                f"{timings[name] * 1e6:9.1f}" if name in timings else f"{'-':>9}"
                for name in ("mrgstreams", *peers)
            ]
            print(f"  {case:16}", *columns, f"{ratios[-1]:6.2f}", flush=True)
        print(f"  geometric mean {geometric_mean(ratios):.2f}, minimum {min(ratios):.2f}")
        all_ratios += ratios
    print(f"all sizes: geometric mean {geometric_mean(all_ratios):.2f}")


def is_working(call: Call | None) -> bool:
    """A peer that fails on one case is reported and left out, so that the others are timed."""
    try:
        return call is not None and call() is not None
    except Exception as error:
        print(f"  a peer raised {type(error).__name__}: {str(error)[:200]}")
        return False


def compare_queued_calls(calls: dict[str, Call]) -> dict[str, float]:
    """Return the seconds per call of each, queued back to back: the best of interleaved rounds."""
    return compare_timings({n: make_queue_timer(call) for n, call in calls.items()}, ROUND_COUNT)


def make_queue_timer(call: Call) -> Callable[[], float]:
    import cupy

    def time_round(call_count: int) -> float:
        start = time.perf_counter()
        for _ in range(call_count):
            result = call()
        if hasattr(result, "block_until_ready"):
            result.block_until_ready()
        cupy.cuda.runtime.deviceSynchronize()
        return (time.perf_counter() - start) / call_count

    time_round(2)
    return partial(time_round, max(1, int(ROUND_SECONDS / time_round(2))))


def main(names: list[str]) -> int:
    parts = {
        "instructions": print_instructions,
        "calls": time_calls,
        "fills": time_fills,
        "peers": time_peers,
    }
    if not parts.keys() >= set(names):
        sys.exit(__doc__)
    failure_count = 0
    for name in names or parts:
        try:
            parts[name]()
        except Exception:  # time on a GPU is scarce, so the other parts still run
            traceback.print_exc()
            failure_count += 1
    return failure_count


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
