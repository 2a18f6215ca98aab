"""Time every method of `mrgstreams.random.default_rng` against `numpy.random.default_rng`.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.numpy_generator [--sizes N ...] [--cases REGEX]

Each column is the speedup over NumPy. Size 0 stands for a single sample, with `size=None`.
"""

import argparse
import re
from collections.abc import Callable
from typing import Any

import numpy as np

import mrgstreams as mrg
from benchmarks.timing import compare_timings, make_timer
from mrgstreams.engine import kernel

# `size` is the shape of an elementwise draw, and `rows` that of a draw of 4-vectors.
KERNEL_CALLS = [
    *("random(size)", "random(size, 'float32')", "uniform(-1, 1, size)"),
    *("standard_normal(size)", "standard_normal(size, 'float32')"),
    *("normal(1, 2, size)", "normal(values, values)", "lognormal(0, 1, size)"),
    *("standard_exponential(size)", "exponential(2, size)", "weibull(1.5, size)"),
    *("laplace(0, 1, size)", "logistic(0, 1, size)", "gumbel(0, 1, size)"),
    *("standard_cauchy(size)", "standard_t(5, size)", "standard_gamma(2.5, size)"),
    *("gamma(0.5, 2, size)", "chisquare(3, size)", "beta(2, 5, size)"),
    *(
        "integers(1000, size=size)",
        "integers(2**40, size=size)",
        "integers(9, None, size, 'uint8')",
    ),
    *("bytes(8 * n)", "binomial(1, 0.3, size)", "binomial(100, 0.3, size)"),
    *("negative_binomial(3, 0.3, size)", "poisson(3, size)", "poisson(values)"),
    *("geometric(0.3, size)", "dirichlet(alpha, rows)", "multivariate_normal(alpha, cov, rows)"),
    *("multinomial(10, p, rows)", "multinomial(200, p, rows)", "multinomial(1000, p, rows)"),
    *("choice(1000, size)", "choice(items, size)", "choice(4, size, p=p)"),
    *("choice(4 * n, size, replace=False)", "choice(n, half, False, weights)"),
    *("permutation(n)", "permutation(items)", "permutation(table, axis=1)"),
    *("shuffle(items)", "shuffle(table)", "shuffle(items_list)", "permuted(table, axis=1)"),
]
# NumPy's own samplers, on MRG31k3p.
INHERITED_CALLS = [
    *("f(3, 5, size)", "noncentral_f(3, 5, 1, size)", "noncentral_chisquare(3, 1, size)"),
    *("pareto(3, size)", "power(3, size)", "rayleigh(1, size)", "triangular(0, 1, 3, size)"),
    *("vonmises(0, 2, size)", "wald(1, 2, size)", "logseries(0.5, size)", "zipf(3, size)"),
    *("hypergeometric(30, 20, 15, size)", "multivariate_hypergeometric([5, 6, 7, 8], 9, rows)"),
    "spawn(1)",
]


def make_call(rng: np.random.Generator, source: str, size: int) -> Callable[[], Any]:
    n = size or 1
    width = 100 if n >= 100 else n
    namespace = {
        **{"rng": rng, "n": n, "size": size or None},
        **{"half": size // 2 or None, "rows": size // 4 or None},
        **{"alpha": np.arange(1.0, 5), "cov": np.eye(4) + 0.5, "p": np.arange(1, 5) / 10},
        **{"values": np.linspace(1, 9, n) if size else 3.0, "weights": np.full(n, 1 / n)},
        **{"items": np.arange(n), "items_list": list(range(n))},
        "table": np.zeros((n // width, width)),
    }
    return eval(f"lambda: rng.{source}", namespace)


def measure_speedup(source: str, size: int) -> float:
    generators = {"numpy": np.random.default_rng(0), "mrgstreams": mrg.random.default_rng(0)}
    timers = {name: make_timer(make_call(rng, source, size)) for name, rng in generators.items()}
    seconds = compare_timings(timers)
    return seconds["numpy"] / seconds["mrgstreams"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 10, 1000, 100_003, 1_000_003])
    parser.add_argument("--cases", default="", help="a regular expression that selects calls")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    kernel.configure(threads=arguments.threads)
    for title, calls in (("Kernels", KERNEL_CALLS), ("NumPy's samplers", INHERITED_CALLS)):
        print(f"\n{title:52}", *(f"{size:>9}" for size in arguments.sizes))
        for source in filter(re.compile(arguments.cases).search, calls):
            ratios = (measure_speedup(source, size) for size in arguments.sizes)
            print(f"{source:52}", *(f"{ratio:9.2f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
