"""Uniform distributions: on an interval, on a range of integers, and on all bit patterns."""

import numpy as np
from scipy import stats

from tests.distribution_cases.schema import INF, INTEGERS, Distribution, Invalid

SPECS = [
    Distribution(
        name="uniform",
        cases=[dict(low=-2.0, high=3.0), dict(low=0.0, high=1.0), dict(low=0.5, high=40.0)],
        edge_cases=[dict(low=1000.0, high=1001.0), dict(low=-1e-30, high=0.0)],
        float64_cases=[dict(low=-8e307, high=8e307)],
        reference=lambda low, high: stats.uniform(low, high - low),
        gradient="quantile",
        invalid=[
            Invalid(dict(low=2.0, high=1.0), "low must be at most high"),
            Invalid(dict(high=INF), "high must be finite"),
            Invalid(dict(low=-1e308, high=1e308), "difference"),
            Invalid(dict(low=0, high=1e5, dtype="float16"), "finite in float16"),
            Invalid(dict(low="0"), "low must hold real numbers", TypeError, symbolic=False),
        ],
        examples=[dict(size=(31, 11), low=-1.0, high=np.arange(11))],
    ),
    Distribution(
        name="integers",
        cases=[dict(low=0, high=5), dict(low=-3, high=4), dict(low=-5, high=2**62)],
        edge_cases=[dict(low=0, high=2**32), dict(low=0, high=2**32 + 1), dict(low=7, high=8)],
        reference=lambda low, high: stats.randint(low, high),
        dtypes=INTEGERS,
        gradient=None,
        invalid=[
            Invalid(dict(low=5, high=5), "low must be below high"),
            Invalid(dict(high=300, dtype="int8"), "wider dtype"),
            Invalid(dict(high=2**64 - 1), "must fit in int64", symbolic=False),
        ],
    ),
    Distribution(
        name="random_integers",
        cases=[dict(low=1, high=6), dict(low=-1, high=0)],
        reference=lambda low, high: stats.randint(low, high + 1),
        dtypes=INTEGERS,
        gradient=None,
        examples=[dict(size=(31, 11), low=1, high=6, dtype="int8")],
    ),
    Distribution(
        name="bits",
        cases=[{}],
        reference=lambda: stats.randint(0, 2**32),
        dtypes=("uint32", "int32", "uint16", "int8"),
        gradient=None,
        examples=[dict(size=(31, 11), dtype="uint64")],
    ),
]
