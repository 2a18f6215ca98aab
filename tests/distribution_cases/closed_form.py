"""Distributions with a closed-form quantile function, and the lognormal."""

import numpy as np
from scipy import stats

from tests.distribution_cases.schema import INF, NAN, Distribution, Invalid

_INVALID_SCALES = [
    Invalid(dict(scale=scale), "scale must be at least 0 and finite") for scale in (-1.0, NAN, INF)
]


def _make_location_scale_spec(name, reference):
    return Distribution(
        name=name,
        cases=[dict(loc=1.0, scale=2.0**-8), dict(loc=0.0, scale=1.0), dict(loc=-20.0, scale=3.0)],
        edge_cases=[dict(loc=0.0, scale=1e-25)],
        reference=lambda loc, scale: reference(loc, scale),
        gradient="quantile",
        invalid=[_INVALID_SCALES[0], Invalid(dict(loc=INF), "loc must be finite")],
    )


SPECS = [
    Distribution(
        name="exponential",
        cases=[dict(scale=3.0), dict(scale=1.0)],
        edge_cases=[dict(scale=1e-25), dict(scale=1e30)],
        reference=lambda scale: stats.expon(scale=scale),
        gradient="quantile",
        invalid=_INVALID_SCALES,
    ),
    _make_location_scale_spec("laplace", stats.laplace),
    _make_location_scale_spec("logistic", stats.logistic),
    _make_location_scale_spec("gumbel", stats.gumbel_r),
    _make_location_scale_spec("cauchy", stats.cauchy),
    Distribution(
        name="weibull",
        cases=[dict(a=1.5, scale=2.0), dict(a=0.5, scale=1.0)],
        edge_cases=[dict(a=0.02, scale=1.0), dict(a=1e3, scale=1.0)],
        reference=lambda a, scale: stats.weibull_min(a, scale=scale),
        gradient="quantile",
        invalid=[_INVALID_SCALES[0], Invalid(dict(a=0.0), "a must be positive")],
    ),
    Distribution(
        name="lognormal",
        cases=[dict(mean=0.5, sigma=0.75), dict(mean=-3.0, sigma=2.0)],
        edge_cases=[dict(mean=0.0, sigma=12.0), dict(mean=0.0, sigma=1e-3)],
        reference=lambda mean, sigma: stats.lognorm(sigma, scale=np.exp(mean)),
        gradient="quantile",
        invalid=[
            Invalid(dict(sigma=-1.0), "sigma must be at least 0"),
            Invalid(dict(mean=NAN), "mean must be finite"),
        ],
    ),
]
