"""Compare the CPU time of small `Generator` calls with that of another build, in one process.

Usage: python -m benchmarks.small_calls CHECKOUT, whose extension must be built in place.
"""

import importlib
import itertools
import sys
import time
import timeit
from types import ModuleType

import numpy as np

ROUND_COUNT, CALL_COUNT = 100, 100
CALLS = (
    "g.normal()",
    "g.normal(3)",
    "g.uniform((3, 4), low=-1.0, high=1.0)",
    "g.uniform(3, dtype='float32')",
    "g.uniform(3, dtype='bfloat16')",
    "g.uniform(next(counter) % 50)",
    "g.integers(size=3, high=next(counter))",
    "g.poisson(lam=3.0)",
    "g.poisson(3, lam=3.0)",
    "g.normal(avg=weights)",
    "g.normal(avg=weights, std=weights[:, None])",
    "g.normal(avg=[1.0, 2.0])",
    "g.normal(out=out)",
    "g.normal((9, 3), rows=indices)",
    "g.permutation(n=5)",
    "g.choice(size=3, p=weights)",
    "g.choice(2, p=weights)",
    "g.choice(size=3, a=indices)",
    "g.choice(size=3, a=[1, 2, 3])",
    "g.multinomial(n=5, pvals=weights)",
    "g.dirichlet(alpha=weights)",
    "g.shuffle_row_elements(weights)",
)


def import_package(directory: str) -> ModuleType:
    """Import mrgstreams from `directory`, and remove it from `sys.modules` again."""
    sys.path.insert(0, directory)
    package = importlib.import_module("mrgstreams")
    sys.path.pop(0)
    for name in [name for name in sys.modules if name.partition(".")[0] == "mrgstreams"]:
        del sys.modules[name]
    return package


def create_timer(package: ModuleType, call: str) -> timeit.Timer:
    variables = {
        "g": package.Generator(0),
        "counter": itertools.count(1),
        "weights": np.array([0.2, 0.3, 0.5]),
        "indices": np.arange(3),
        "out": np.empty(3),
    }
    return timeit.Timer(call, timer=time.thread_time, globals=variables)


def main() -> None:
    packages = import_package("."), import_package(sys.argv[1])
    print("| Call | This build, ns | Baseline, ns | Ratio |\n|---|---|---|---|")
    for call in CALLS:
        timers = [create_timer(package, call) for package in packages]
        rounds = [[timer.timeit(CALL_COUNT) for timer in timers] for _ in range(ROUND_COUNT)]
        current, baseline = np.min(rounds, axis=0) / CALL_COUNT * 1e9
        print(f"| `{call}` | {current:.0f} | {baseline:.0f} | {current / baseline:.2f} |")


if __name__ == "__main__":
    main()
