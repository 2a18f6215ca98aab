"""Draws under the JAX linker, against PyTensor's own: `python -m benchmarks.jax_linker`."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

import mrgstreams as mrg
from benchmarks.timing import compare_timings, make_timer

STEPS = 1000
# (distribution, size, whether the draw is in a scan, target speedup)
CASES = [
    *(("normal", size, True, 1) for size in (1, 32, 100)),
    *(
        (distribution, size, False, 3)
        for distribution in ("uniform", "normal")
        for size in (10**4, 10**6)
    ),
    ("normal", 10**4, True, 3),
]


def draw_with_mrgstreams(distribution: str, size: int) -> tuple[Any, dict[Any, Any]]:
    return getattr(mrg.MRG_RandomStreams.from_seed(1), distribution)((size,)), {}


def draw_with_pytensor(distribution: str, size: int) -> tuple[Any, dict[Any, Any]]:
    rng = pytensor.shared(np.random.default_rng(1))
    next_rng, sample = getattr(pt.random, distribution)(size=(size,), rng=rng).owner.outputs
    return sample, {rng: next_rng}


def compile_draw(draw: Any, distribution: str, size: int, is_in_scan: bool) -> Callable[[], Any]:
    def step(total: Any) -> Any:
        sample, updates = draw(distribution, size)
        return total + sample, updates

    if is_in_scan:
        totals, updates = pytensor.scan(step, outputs_info=pt.zeros(size), n_steps=STEPS)
        result = totals[-1]
    else:
        result, updates = draw(distribution, size)
    f = pytensor.function([], result, updates=updates, mode="JAX")
    return lambda: np.asarray(f())


def main() -> None:
    warnings.simplefilter("ignore")  # PyTensor warns about its generators and scan's updates
    print("| Draw | Elements | mrgstreams, µs | PyTensor, µs | Speedup | Target |")
    print("|---|--:|--:|--:|--:|--:|")
    for distribution, size, is_in_scan, target in CASES:
        calls = {
            draw.__name__: compile_draw(draw, distribution, size, is_in_scan)
            for draw in (draw_with_mrgstreams, draw_with_pytensor)
        }
        seconds = compare_timings({name: make_timer(call) for name, call in calls.items()})
        own_time, peer_time = (1e6 * seconds[name] / (STEPS if is_in_scan else 1) for name in calls)
        speedup = peer_time / own_time
        case = f"`{distribution}`, {'a step of a scan' if is_in_scan else 'a call'}"
        times = f"{own_time:,.1f} | {peer_time:,.1f}"
        print(f"| {case} | {size:,} | {times} | {speedup:.1f} | {target} |")


if __name__ == "__main__":
    main()
