"""The normal truncated to an interval. The algorithm depends on whether that has the mean."""

from scipy import stats

from tests.distribution_cases.schema import INF, NAN, Distribution, Invalid


def _make_reference(avg, std, low=-INF, high=INF):
    return stats.truncnorm((low - avg) / std, (high - avg) / std, avg, std)


def _make_case(low, high, avg=0.0, std=1.0):
    return dict(avg=avg, std=std, low=low, high=high)


SPECS = [
    Distribution(
        name="normal with bounds",
        method="normal",
        cases=[
            _make_case(-2.0, 7.0, 1.0, 3.0),
            _make_case(1.0, 2.5),
            _make_case(-4.0, -1.0, 2.0, 1.5),
        ],
        edge_cases=[
            _make_case(5.5, 1e6),
            _make_case(-41.0, -40.0),
            _make_case(-INF, INF),
            _make_case(0.0, INF),
            _make_case(1e-6, INF),
            _make_case(-INF, -1e-6),
            _make_case(3.0, 3.001),
            _make_case(-1e-4, 2e-4),
        ],
        reference=_make_reference,
        gradient="quantile",
        invalid=[
            Invalid(dict(low=8.0), "low must be at most high"),
            Invalid(dict(low=NAN), "low must be a number or minus infinity"),
            Invalid(dict(low=INF, high=INF), "low must be a number or minus infinity"),
            Invalid(dict(high=NAN), "high must be a number or infinity"),
            Invalid(dict(std=-1.0), "std must be at least 0"),
        ],
    ),
    Distribution(
        name="normal with lower bound",
        method="normal",
        cases=[dict(avg=1.0, std=2.0, low=0.0), dict(avg=-3.0, std=0.5, low=0.25)],
        reference=_make_reference,
        gradient="quantile",
    ),
]
