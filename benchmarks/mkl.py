"""MKL's C interface as a peer, with whichever of its engines and methods is fastest for a case.

Its integers are int32, and most of its engines put only 32 random bits in a double.
"""

import ctypes
import sys
import timeit
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

LIBRARIES = sorted(Path(sys.prefix).glob("lib/libmkl_rt.so*"))
ENGINES = {
    "MCG31": 1,
    "R250": 2,
    "MRG32K3A": 3,
    "MCG59": 4,
    "MT19937": 8,
    "MT2203": 9,
    "SFMT19937": 13,
    "ARS5": 15,
    "PHILOX4X32X10": 16,
}
DTYPES = {"s": "float32", "d": "float64", "i": "int32"}

# For each case: the function, its methods, and its parameters.
CALLS: dict[str, tuple[str, tuple[int, ...], tuple[float, ...]]] = {
    "uniform float32": ("vsRngUniform", (0,), (0.0, 1.0)),
    "uniform float64": ("vdRngUniform", (0,), (0.0, 1.0)),
    "normal float32": ("vsRngGaussian", (0, 1, 2), (0.0, 1.0)),
    "normal float64": ("vdRngGaussian", (0, 1, 2), (0.0, 1.0)),
    "mask float32": ("viRngBernoulli", (0,), (0.8,)),
    "integers": ("viRngUniform", (0,), (0, 1000)),
    "bits uint32": ("viRngUniformBits32", (0,), ()),
    "binomial, p 0.3": ("viRngBinomial", (0,), (20, 0.3)),
    "binomial, n 1000": ("viRngBinomial", (0,), (1000, 0.4)),
    "geometric, p 0.2": ("viRngGeometric", (0,), (0.2,)),
    "negative_binomial, p 0.4": ("viRngNegBinomial", (0,), (5.0, 0.4)),
    "poisson, lam 3.0": ("viRngPoisson", (0, 1), (3.0,)),
    "poisson, lam 100.0": ("viRngPoisson", (0, 1), (100.0,)),
    "exponential, scale 2.0": ("vdRngExponential", (0,), (0.0, 2.0)),
    "lognormal, mean 0.5": ("vdRngLognormal", (0, 1), (0.5, 1.0, 0.0, 1.0)),
    "laplace, loc 0.5": ("vdRngLaplace", (0,), (0.5, 1.0)),
    "gumbel, loc 0.5": ("vdRngGumbel", (0,), (0.5, 1.0)),
    "cauchy, loc 0.5": ("vdRngCauchy", (0,), (0.5, 1.0)),
    "weibull, a 1.5": ("vdRngWeibull", (0,), (1.5, 0.0, 1.0)),
    "gamma, shape 0.3": ("vdRngGamma", (0,), (0.3, 0.0, 1.0)),
    "gamma, shape 2.5": ("vdRngGamma", (0,), (2.5, 0.0, 1.0)),
    "chisquare, df 5.0": ("vdRngChiSquare", (0,), (5,)),
    "beta, a 2.0": ("vdRngBeta", (0,), (2.0, 3.0, 0.0, 1.0)),
}


def make_mkl_call(case: str, n: int) -> Callable[[], Any]:
    return partial(_find_fastest(case), n)


@cache
def _find_fastest(case: str) -> Callable[[int], Any]:
    mkl = ctypes.CDLL(str(LIBRARIES[0]))
    name, methods, values = CALLS[case]
    real = ctypes.c_float if name[1] == "s" else ctypes.c_double
    parameters = [real(value) if isinstance(value, float) else value for value in values]

    def draw(method: int, stream: Any, n: int) -> int:
        out = np.empty(n, DTYPES[name[1]])
        return getattr(mkl, name)(method, stream, n, out.ctypes, *parameters)

    candidates = []
    for number in ENGINES.values():
        stream = ctypes.c_void_p()
        if not mkl.vslNewStream(ctypes.byref(stream), number << 20, 1):
            candidates += [partial(draw, method, stream) for method in methods]
    supported = [
        candidate for candidate in candidates if not candidate(1000)
    ]  # each returns 0 on success
    return min(
        supported, key=lambda candidate: min(timeit.repeat(partial(candidate, 100_000), number=1))
    )
