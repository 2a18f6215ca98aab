"""The statistical tests accept NumPy's samples, and reject them with an injected fault."""

import numpy as np
import pytest
from scipy import stats

from tests.statistics import (
    SIGNIFICANCE_LEVEL,
    assert_fits,
    assert_not_significant,
    compute_fit_p_value,
    compute_frequency_p_value,
    compute_independence_p_value,
)

SAMPLE_COUNT = 2 * 10**6


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def replace_at(sample, where, value):
    sample = sample.copy()
    sample[where] = value
    return sample


CONTINUOUS_FAULTS = {
    "shifted by 0.01": lambda x: x + 0.01,
    "1% too wide": lambda x: x * 1.01,
    "no upper tail of 1e-5": lambda x: x[x < stats.norm.isf(1e-5)],
    "no lower tail of 1e-5": lambda x: x[x > stats.norm.ppf(1e-5)],
    "clipped at 1e-5": lambda x: np.minimum(x, stats.norm.isf(1e-5)),
    "a tail of 1e-5 four times too heavy": lambda x: replace_at(
        x, slice(60), stats.norm.isf(np.linspace(1e-6, 1e-5, 60))
    ),
    "one outlier": lambda x: replace_at(x, 0, -8),
    "one infinity": lambda x: replace_at(x, 0, np.inf),
    "one NaN": lambda x: replace_at(x, 0, np.nan),
    "a gap": lambda x: x[abs(x - 1) > 0.005],
    "a coarse grid": lambda x: x.round(1),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fit_detects_continuous_faults(rng, dtype):
    sample = rng.standard_normal(SAMPLE_COUNT, dtype)
    assert_fits(sample, stats.norm())
    for name, inject_fault in CONTINUOUS_FAULTS.items():
        assert (
            compute_fit_p_value(inject_fault(sample).astype(dtype), stats.norm())
            < SIGNIFICANCE_LEVEL
        ), name


def test_fit_rejects_value_outside_support(rng):
    assert compute_fit_p_value(replace_at(rng.exponential(size=1000), 0, -1e-9), stats.expon()) == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("distribution", "other"),
    [
        (stats.gamma(1e-3), stats.gamma(1.1e-3)),  # half of it or more underflows
        (stats.beta(0.01, 0.01), stats.beta(0.01, 0.011)),  # a third of it rounds to 1
        (stats.norm(1e6, 1), stats.norm(1e6 + 1, 1)),  # about 100 float32 values
        (stats.lognorm(50), stats.lognorm(52)),  # 4% overflows float32
    ],
)
def test_fit_tolerates_rounding_but_detects_wrong_parameters(rng, distribution, other, dtype):
    with np.errstate(over="ignore"):
        sample = distribution.rvs(200_000, rng).astype(dtype)
    assert_fits(sample, distribution)
    assert compute_fit_p_value(sample, other) < SIGNIFICANCE_LEVEL


DISCRETE_FAULTS = {
    "half are 50": lambda x: replace_at(x, slice(None, None, 2), 50),
    "half of the zeros are 50": lambda x: replace_at(x, np.flatnonzero(x == 0)[::2], 50),
    "one is 50": lambda x: replace_at(x, 0, 50),
    "one is negative": lambda x: replace_at(x, 0, -1),
    "one is a fraction": lambda x: replace_at(x.astype(float), 0, 0.5),
    "nothing above 4, which is 1.6e-5 of it": lambda x: x[x <= 4],
    "1% more zeros": lambda x: replace_at(x, slice(SAMPLE_COUNT // 100), 0),
}


@pytest.mark.parametrize(
    "distribution",
    [stats.poisson(0.3), dict(enumerate(stats.poisson.pmf(range(100), 0.3)))],
    ids=["SciPy", "outcomes"],
)
def test_fit_detects_discrete_faults(rng, distribution):
    sample = rng.poisson(0.3, SAMPLE_COUNT)
    assert_fits(sample, distribution)
    for name, inject_fault in DISCRETE_FAULTS.items():
        assert compute_fit_p_value(inject_fault(sample), distribution) < SIGNIFICANCE_LEVEL, name


@pytest.mark.parametrize("width", [100, 2**55])
def test_fit_detects_constant_low_bit(rng, width):
    sample, distribution = rng.integers(width, size=100_000), stats.randint(0, width)
    assert_fits(sample, distribution)
    assert compute_fit_p_value(sample & ~1, distribution) < SIGNIFICANCE_LEVEL


def test_fit_treats_rows_as_outcomes(rng):
    distribution = {(0, 0): 0.25, (0, 1): 0.25, (1, 0): 0.25, (1, 1): 0.25}
    sample = rng.integers(2, size=(10_000, 2))
    assert_fits(sample, distribution)
    assert compute_fit_p_value(np.sort(sample), distribution) < SIGNIFICANCE_LEVEL
    assert compute_fit_p_value(replace_at(sample, 0, (2, 0)), distribution) == 0


@pytest.mark.parametrize("index", [0, 1, 2])
def test_fit_detects_wrong_frequency_of_rare_class(rng, index):
    p = np.insert([0.5, 0.5 - 2e-5], index, 2e-5)
    sample, distribution = rng.choice(3, SAMPLE_COUNT, p=p), dict(enumerate(p))
    assert_fits(sample, distribution)
    assert compute_fit_p_value(sample[sample != index], distribution) < SIGNIFICANCE_LEVEL
    assert (
        compute_fit_p_value(replace_at(sample, slice(80), index), distribution) < SIGNIFICANCE_LEVEL
    )


def test_frequency_test_is_exact_for_rare_events():
    assert compute_frequency_p_value(17, 4 * 10**10, 4e-10) > 0.5
    assert compute_frequency_p_value(0, 4 * 10**10, 4e-10) == pytest.approx(2 * np.exp(-16))
    assert compute_frequency_p_value(50, 4 * 10**10, 4e-10) < SIGNIFICANCE_LEVEL
    assert compute_frequency_p_value(1, 10, 0.0) == 0


DEPENDENCE = {
    "a correlation of 0.02": lambda x, y: y + 0.02 * x,
    "equal sizes, with no correlation": lambda x, y: np.sign(y) * abs(x),
    "one in 1000 extremes shared": lambda x, y: np.where(x > 3.1, x, y),
}


def test_independence_test_detects_dependence(rng):
    x, y = rng.standard_normal((2, 200_000))
    assert_not_significant(
        {
            "normals": compute_independence_p_value(x, y),
            "masks": compute_independence_p_value(x > 1, y > 2),
        }
    )
    for name, inject_fault in DEPENDENCE.items():
        assert compute_independence_p_value(x, inject_fault(x, y)) < SIGNIFICANCE_LEVEL, name
    assert compute_independence_p_value(x > 1, (y > 2) | (x > 3)) < SIGNIFICANCE_LEVEL


def test_false_positive_rate_is_at_most_nominal(rng):
    distributions = [stats.norm(), stats.poisson(4), stats.geom(1e-4)]
    p_values = np.array(
        [
            compute_fit_p_value(distribution.rvs(20_000, rng), distribution)
            for distribution in distributions
            for _ in range(50)
        ]
    )
    assert stats.binom.sf((p_values < 0.05).sum() - 1, len(p_values), 0.05) > 0.01


@pytest.mark.parametrize("p_value", [1e-5, np.nan])
def test_failed_assertion_names_smallest_p_value(p_value):
    with pytest.raises(AssertionError, match="failing"):
        assert_not_significant({"passing": 0.5, "failing": p_value})
