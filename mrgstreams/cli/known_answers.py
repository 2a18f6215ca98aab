"""One fixed draw of each distribution, whose digest must be the same on every backend.

A new distribution needs an entry in CASES; `python -m tools.record_known_answers` records it.
"""

import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from mrgstreams.distributions.sampler import Sampler

SEED = (2000, 31)
_SIZE = 100_003
_WEIGHTS = (np.arange(1, 3701) % 23).reshape(100, 37) / 8
_SHAPES = np.resize([1e-6, 0.01, 0.3, 0.9, 1, 2.5, 40, 1e4, 0.5, 3, 1e12], _SIZE)
_SCALES = np.resize([1e-30, 1, 1e30], _SIZE)
_SQUARE = np.arange(81).reshape(9, 9) ** 3 % 29 - 14
_COVARIANCES = np.array([_SQUARE @ _SQUARE.T, _SQUARE[:, :4] @ _SQUARE[:, :4].T])  # one is singular

_REALS = ("float16", "bfloat16", "float32", "float64")

type Cases = dict[str, tuple[str, dict[str, Any]]]  # name: (method, arguments)


def _make_continuous_cases(
    name: str, method: str, dtypes: Sequence[str] = _REALS[2:], **arguments: Any
) -> Cases:
    """Return one case per dtype. 16-bit dtypes only round float32, so few methods need them."""
    return {f"{name} {d}": (method, {"size": _SIZE, "dtype": d, **arguments}) for d in dtypes}


CASES: Cases = {
    **_make_continuous_cases("uniform", "uniform", _REALS, low=-5, high=10),
    **_make_continuous_cases("normal", "normal", _REALS, avg=1, std=3),
    **_make_continuous_cases("truncated", "truncated_normal", _REALS),
    **_make_continuous_cases("gamma", "gamma", shape=_SHAPES, scale=3),
    **_make_continuous_cases("loggamma", "loggamma", shape=_SHAPES),
    **_make_continuous_cases("chisquare", "chisquare", df=5),
    **_make_continuous_cases("beta", "beta", a=_SHAPES, b=_SHAPES[::-1]),
    **_make_continuous_cases("student_t", "student_t", df=_SHAPES, loc=1, scale=3),
    **_make_continuous_cases("exponential", "exponential", scale=3),
    **_make_continuous_cases("weibull", "weibull", a=1.5, scale=3),
    **_make_continuous_cases("scaled weibull", "weibull", a=_SHAPES, scale=_SCALES),
    **_make_continuous_cases("scaled gamma", "gamma", ["float64"], shape=1e-3, scale=1e200),
    **_make_continuous_cases("scaled student_t", "student_t", ["float64"], df=2e-3, scale=1e-200),
    **_make_continuous_cases("lognormal", "lognormal", mean=1, sigma=3),
    **_make_continuous_cases("laplace", "laplace", loc=1, scale=3),
    **_make_continuous_cases("logistic", "logistic", loc=1, scale=3),
    **_make_continuous_cases("gumbel", "gumbel", loc=1, scale=3),
    **_make_continuous_cases("cauchy", "cauchy", loc=1, scale=3),
    **_make_continuous_cases(
        "normal with bounds", "normal", avg=1, std=3, low=-_SHAPES, high=_SHAPES[::-1]
    ),
    **_make_continuous_cases("normal tail", "normal", avg=-_SHAPES, low=0, high=_SHAPES[::-1]),
    **_make_continuous_cases("dirichlet", "dirichlet", size=10_003, alpha=_SHAPES[:10]),
    **_make_continuous_cases(
        "chol", "multivariate_normal", size=10_003, mean=1, chol=np.tril(_SQUARE)
    ),
    **_make_continuous_cases("cov", "multivariate_normal", size=(5003, 2), cov=_COVARIANCES),
    "uniform, one substream": ("uniform", dict(size=_SIZE, nstreams=1, dtype="float64")),
    "mask": ("binomial", dict(size=_SIZE, p=0.3, dtype="bool")),
    "mask of an array": ("binomial", dict(p=_WEIGHTS / 4, dtype="float32")),
    "bernoulli": ("bernoulli", dict(size=_SIZE, p=0.7)),
    "binomial": ("binomial", dict(size=_SIZE, n=20, p=0.3)),
    "binomial of arrays": ("binomial", dict(n=3 ** np.arange(37) + 1, p=_WEIGHTS / 3)),
    "poisson": ("poisson", dict(size=_SIZE, lam=100.0)),
    "poisson of an array": ("poisson", dict(lam=_WEIGHTS * 3 ** np.arange(37))),
    "geometric": ("geometric", dict(p=(_WEIGHTS + 1) / 4 / 2 ** np.arange(37))),
    "negative_binomial": ("negative_binomial", dict(n=_WEIGHTS + 0.125, p=1 / 2 ** np.arange(37))),
    "integers": ("integers", dict(size=_SIZE, low=-3, high=1000)),
    "wide integers": ("integers", dict(size=_SIZE, low=-(2**62), high=2**62 + 12345)),
    "random_integers": ("random_integers", dict(size=_SIZE, low=1, high=6, dtype="int8")),
    "bits uint8": ("bits", dict(size=_SIZE, dtype="uint8")),
    "bits uint64": ("bits", dict(size=_SIZE, dtype="uint64")),
    "multinomial": ("multinomial", dict(n=50, pvals=_WEIGHTS)),
    "multinomial of an array": ("multinomial", dict(n=np.arange(100) ** 9, pvals=_WEIGHTS)),
    "choice": ("choice", dict(size=50, p=_WEIGHTS)),
    "categorical": ("categorical", dict(logits=_WEIGHTS, num_samples=50)),
    "choice without replacement": ("choice", dict(size=20, p=_WEIGHTS, replace=False)),
    "sample": ("choice", dict(size=500, a=2000, replace=False)),
    "permutation": ("permutation", dict(size=3, n=1000)),
}


def draw_case(sampler: Sampler[Any], case: str) -> Any:
    method, arguments = CASES[case]
    return getattr(sampler, method)(**arguments)


def compute_digest(sample: Any) -> str:
    return hashlib.sha256(np.asarray(sample).tobytes()).hexdigest()[:16]


def load_digests() -> dict[str, str]:
    return json.loads((files("mrgstreams") / "known_answers.json").read_text())
