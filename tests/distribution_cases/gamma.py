"""Gamma and the distributions derived from it. The algorithm changes at a shape of 1."""

import numpy as np
from scipy import stats

from tests.distribution_cases.schema import INF, NAN, Distribution, Invalid


def _make_non_positive_cases(name, values=(0.0, -1.0, NAN, INF)):
    return [Invalid({name: value}, f"{name} must be positive") for value in values]


class _LargeGamma:
    """The Wilson-Hilferty approximation, whose error is O(1 / shape).

    For a shape above about 1e6, SciPy truncates its series too early, and its lower tail is
    wrong beyond 4.5 standard deviations.
    """

    def __init__(self, shape, to_log):
        self.to_z_score = lambda x: (
            (np.expm1((to_log(x) - np.log(shape)) / 3) + 1 / (9 * shape)) * 3 * shape**0.5
        )

    def cdf(self, x):
        return stats.norm.cdf(self.to_z_score(x))

    def sf(self, x):
        return stats.norm.sf(self.to_z_score(x))


def _make_gamma_reference(shape, scale):
    if shape > 1e6:
        return _LargeGamma(shape, lambda x: np.log(x / scale))
    return stats.gamma(shape, scale=scale)


def _make_loggamma_reference(shape):
    return _LargeGamma(shape, lambda x: x) if shape > 1e6 else stats.loggamma(shape)


_INVALID_SHAPES = [Invalid(dict(shape=x), "shape must be at least 0") for x in (-1.0, NAN, INF)]
_NEGATIVE_SCALE = Invalid(dict(scale=-1.0), "scale must be at least 0")

SPECS = [
    Distribution(
        name="gamma",
        cases=[dict(shape=a, scale=s) for a, s in [(2.5, 3.0), (0.3, 1.0), (150.0, 0.01)]],
        edge_cases=[dict(shape=a, scale=1.0) for a in (1e-6, 0.01, 0.999, 1.0, 1e4, 1e12)],
        reference=_make_gamma_reference,
        gradient="quantile",
        invalid=[*_INVALID_SHAPES, _NEGATIVE_SCALE],
    ),
    Distribution(
        name="loggamma",
        cases=[dict(shape=a) for a in (2.5, 0.3, 1e-3)],
        edge_cases=[dict(shape=a) for a in (1e-10, 1e-6, 0.999, 1.0, 1e12)],
        reference=_make_loggamma_reference,
        gradient="quantile",
        invalid=_INVALID_SHAPES,
    ),
    Distribution(
        name="chisquare",
        cases=[dict(df=5.0), dict(df=1.0)],
        edge_cases=[dict(df=1e-3), dict(df=2.0)],
        reference=lambda df: stats.chi2(df),
        gradient="quantile",
        invalid=_make_non_positive_cases("df"),
    ),
    Distribution(
        name="beta",
        cases=[dict(a=a, b=b) for a, b in [(2.0, 5.0), (0.6, 0.8), (0.3, 4.0), (400.0, 150.0)]],
        edge_cases=[
            dict(a=a, b=b)
            for a, b in [(1e-10, 3e-10), (1e-3, 0.02), (1.0, 1.0), (1.0, 0.999), (0.5, 1e12)]
        ],
        float64_cases=[dict(a=1e6, b=0.5), dict(a=1e8, b=3e8)],
        reference=lambda a, b: stats.beta(a, b),
        gradient="quantile",
        invalid=_make_non_positive_cases("a") + _make_non_positive_cases("b"),
    ),
    Distribution(
        name="student_t",
        cases=[
            dict(df=df, loc=loc, scale=scale)
            for df, loc, scale in [(5.0, 1.0, 3.0), (1.0, 0.0, 1.0), (60.0, -20.0, 0.25)]
        ],
        edge_cases=[dict(df=df, loc=0.0, scale=1.0) for df in (0.1, 2.0, 1e12, INF)],
        reference=lambda df, loc, scale: stats.t(df, loc, scale),
        gradient="quantile",
        invalid=[
            *_make_non_positive_cases("df", (0.0, -1.0, NAN)),
            Invalid(dict(loc=INF), "loc must be finite"),
            _NEGATIVE_SCALE,
        ],
    ),
]
