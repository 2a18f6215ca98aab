"""The normal, and its truncation at two standard deviations."""

from scipy import stats

from tests.distribution_cases.schema import NAN, Distribution, Invalid

_CASES = [dict(avg=1.0, std=3.0), dict(avg=0.0, std=1.0), dict(avg=-20.0, std=0.25)]
_INVALID = [
    Invalid(dict(std=-1.0), "std must be at least 0"),
    Invalid(dict(avg=NAN), "avg must be finite"),
    Invalid(dict(avg=1j), "avg must hold real numbers", TypeError, symbolic=False),
]
_TRUNCATED_STD = stats.truncnorm(-2, 2).std()

SPECS = [
    Distribution(
        name="normal",
        cases=_CASES,
        edge_cases=[dict(avg=1e4, std=1.0), dict(avg=0.0, std=1e-30)],
        reference=lambda avg, std: stats.norm(avg, std),
        gradient="quantile",
        invalid=_INVALID,
    ),
    Distribution(
        name="normal truncate",
        method="normal",
        fixed=dict(truncate=True),
        cases=_CASES[:2],
        reference=lambda avg, std: stats.truncnorm(-2, 2, avg, std),
        gradient="quantile",
        invalid=_INVALID,
    ),
    Distribution(
        name="truncated_normal",
        cases=_CASES[:2],
        reference=lambda avg, std: stats.truncnorm(-2, 2, avg, std / _TRUNCATED_STD),
        gradient="quantile",
        invalid=_INVALID,
    ),
]
