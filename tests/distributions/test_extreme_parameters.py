"""Samples whose unscaled value overflows or underflows, and parameters at a domain's boundary."""

import mpmath as mp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import mrgstreams as mrg
from tests import model
from tests.helpers import assert_same, evaluate, raises_and_keeps_state
from tests.statistics import assert_fits, assert_not_significant, compute_frequency_p_value

SAMPLE_COUNT = 200_000


def draw(method, size=SAMPLE_COUNT, **arguments):
    return getattr(mrg.Generator(0), method)(size, **arguments)


def draw_with_gradient(method, name, value, **arguments):
    """Return 2000 samples and their derivatives with respect to the parameter `name`."""
    parameter = pytensor.shared(np.full(2000, value))
    sample = getattr(mrg.Key(0), method)((2000,), **{name: parameter}, **arguments)
    return evaluate([sample, pt.grad(sample.sum(), parameter)])


def is_normal(values):
    limits = np.finfo(values.dtype)
    return (abs(values) >= limits.smallest_normal) & (abs(values) < limits.max)


@pytest.mark.parametrize(
    ("dtype", "a", "scale"),
    [
        ("float32", 0.01, 2.0**-120),
        ("float32", 0.01, 2.0**-149),
        ("float32", 0.01, 2.0**120),
        ("float64", 0.001, 2.0**-1074),
        ("float64", 0.001, 2.0**1000),
    ],
)
def test_weibull_is_scaled_before_it_overflows_or_underflows(dtype, a, scale):
    """For the same seed, a Weibull sample is scale * exp(-gumbel / a)."""
    limits = np.finfo(dtype)
    actual = draw("weibull", a=a, scale=scale, dtype=dtype)
    log_expected = np.log(scale) - draw("gumbel", dtype=dtype).astype(float) / a
    with np.errstate(over="ignore"):
        expected = np.exp(log_expected).astype(dtype)
    np.testing.assert_allclose(
        actual, expected, rtol=4 * limits.maxexp * limits.eps, atol=limits.smallest_subnormal
    )
    standard = draw("weibull", a=a, dtype=dtype)
    assert (is_normal(actual) & ~is_normal(standard)).mean() > 0.01


@pytest.mark.parametrize(("dtype", "a"), [("float32", 0.34), ("float64", 0.067)])
def test_weibull_fast_path_is_exact_for_extreme_words(dtype, a):
    """A scalar `a` takes the fast path, near its smallest shape. An array does not."""
    words = [1, 2, 2**30, model.M1 - 1, model.M1]
    table = np.vstack([model.make_table_with_next_word(word, 50) for word in words])
    samples = []
    for shape in (a, np.full(len(table), a)):
        streams = mrg.MRG_RandomStreams.from_seed(0)
        samples.append(streams.weibull((len(table),), a=shape, scale=1e20, dtype=dtype))
        samples[-1].rstate.set_value(table)
    assert_same(*evaluate(samples))


def test_gamma_is_scaled_before_it_underflows():
    """mpmath gives the CDF, which SciPy cannot evaluate below the smallest double."""
    shape, scale = 1e-3, 1e300
    sample = draw("gamma", shape=shape, scale=scale)
    expected = np.exp(draw("loggamma", shape=shape) + np.log(scale))
    np.testing.assert_allclose(sample, expected, rtol=1e-12, atol=5e-324)
    p_values = {}
    for level in (1e-320, 1e-200, 1e-20, 1e100):
        probability = mp.gammainc(shape, 0, mp.mpf(level) / scale, regularized=True)
        count = (sample <= level).sum()
        p_values[level] = compute_frequency_p_value(count, SAMPLE_COUNT, float(probability))
    assert_not_significant(p_values)


@pytest.mark.parametrize("scale", [1.0, 1e-100, 5e-324])
def test_student_t_is_scaled_before_it_overflows(scale):
    df = 0.002
    sample = draw("student_t", df=df, scale=scale)
    p_values = {}
    for level in (1e-10, 1e100, 1e250, 1.7e308)[scale == 1 :]:
        log_odds = np.log(df) - 2 * (np.log(level) - np.log(scale))
        tail = np.exp(df / 2 * log_odds - special.betaln(df / 2, 0.5)) / df
        p_values[level] = compute_frequency_p_value((sample > level).sum(), SAMPLE_COUNT, tail)
        p_values[-level] = compute_frequency_p_value((sample < -level).sum(), SAMPLE_COUNT, tail)
    assert_not_significant(p_values)


@pytest.mark.parametrize("scale", [1e-200, 0.3, 3.0, 1e200])
@pytest.mark.parametrize(
    ("method", "parameters"),
    [("weibull", {"a": 1e-3}), ("gamma", {"shape": 1e-3}), ("student_t", {"df": 0.004})],
)
def test_samples_in_range_equal_the_standard_sample_times_the_scale(method, parameters, scale):
    standard = draw(method, 20_000, **parameters)
    with np.errstate(over="ignore"):
        expected = standard * scale
    in_range = (abs(standard) > 1e-300) & (abs(standard) < 1e280) & np.isfinite(expected)
    assert_same(draw(method, 20_000, scale=scale, **parameters)[in_range], expected[in_range])


def test_gamma_gradient_is_scaled_before_it_underflows():
    """In the lower tail the CDF is x**shape / gamma(shape + 1)."""
    shape, scale = 1e-3, 1e300
    sample, actual = draw_with_gradient("gamma", "shape", shape, scale=scale)
    in_tail = (sample > 1e-300) & (sample < 1e-10)
    log_standard = np.log(sample[in_tail]) - np.log(scale)
    expected = sample[in_tail] * (special.digamma(shape + 1) - log_standard) / shape
    assert in_tail.sum() > 100
    np.testing.assert_allclose(actual[in_tail], expected, rtol=1e-9)


def test_student_t_gradient_is_scaled_before_it_overflows():
    """The tail probability is (df / t**2)**(df / 2) / (df * beta(df / 2, 1 / 2))."""
    df, scale = 0.002, 1e-300
    sample, actual = draw_with_gradient("student_t", "df", df, scale=scale)
    in_tail = (abs(sample) > 1e-20) & (abs(sample) < 1e300)
    log_t = np.log(abs(sample[in_tail])) - np.log(scale)
    log_beta_derivative = (special.digamma(df / 2) - special.digamma(df / 2 + 0.5)) / 2
    log_tail_derivative = (np.log(df) + 1) / 2 - log_t - 1 / df - log_beta_derivative
    assert in_tail.sum() > 100
    np.testing.assert_allclose(actual[in_tail], sample[in_tail] * log_tail_derivative / df, 1e-9)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("gamma", {"shape": 1e5, "scale": 1e-5}),
        ("loggamma", {"shape": 1e5}),
        ("weibull", {"a": 1e5}),
        ("beta", {"a": 1e5, "b": 1e6}),
        ("student_t", {"df": 1e5}),
        ("lognormal", {"mean": -1e6, "sigma": 1e5}),
    ],
)
def test_float16_accepts_shape_parameters_beyond_its_range(method, parameters):
    expected = draw(method, 100, dtype="float32", **parameters).astype("float16")
    assert_same(draw(method, 100, dtype="float16", **parameters), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_student_t_with_infinite_df_is_normal(dtype):
    assert_fits(draw("student_t", df=np.inf, loc=1, scale=2, dtype=dtype), stats.norm(1, 2))


def test_gradient_with_respect_to_infinite_df_is_zero():
    assert not draw_with_gradient("student_t", "df", np.inf)[1].any()


@pytest.mark.parametrize("total", [10, 1e-299])
def test_dirichlet_class_with_zero_concentration_is_zero(total):
    sample = draw("dirichlet", alpha=total * np.array([0.3, 0, 0.7]))
    assert not sample[:, 1].any()
    assert_fits(sample[:, 0], stats.beta(3, 7) if total == 10 else stats.bernoulli(0.3))


def test_dirichlet_gradient_ignores_class_with_zero_concentration():
    alpha = pytensor.shared(np.tile([3.0, 0, 7], (20_000, 1)))
    gradient = evaluate(pt.grad(mrg.Key(0).dirichlet(alpha=alpha)[:, 0].sum(), alpha))
    assert not gradient[:, 1].any()
    test = stats.ttest_1samp(gradient[:, ::2], [[0.07, -0.03]])  # of the mean a / (a + b)
    assert_not_significant(dict(enumerate(test.pvalue)))


def test_loggamma_of_zero_shape_is_minus_infinity():
    assert_same(draw("loggamma", 1000, shape=0), np.full(1000, -np.inf))


def make_invalid_covariances(large_variance, dtype):
    """Yield matrices with an invalid block of unit variances, beside `large_variance`."""
    for correlation in (0, 0.1):
        for block in ([[1, 2], [2, 1]], [[1, 0.9], [-0.9, 1]], [[1, 0], [0, -0.5]]):
            cov = np.zeros((3, 3))
            cov[0, 0], cov[1:, 1:] = large_variance, block
            cov[0, 1:] = cov[1:, 0] = correlation * large_variance**0.5
            yield correlation, cov.astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("large_variance", [1e4, 1e8, 1e12, 1e30])
def test_invalid_cov_raises_beside_a_large_variance(large_variance, dtype):
    generator = mrg.Generator(0)
    for correlation, cov in make_invalid_covariances(large_variance, dtype):
        if correlation and large_variance > 1e12:
            continue  # the block is below the rounding error of the variance that it depends on
        for unit in (1,) if correlation else (1e-8, 1, 1e8):
            for order in ([0, 1, 2], [2, 0, 1]):
                with raises_and_keeps_state(generator, ValueError, "cov must be"):
                    generator.multivariate_normal((2,), cov=unit * cov[order][:, order])


@pytest.mark.parametrize("prior_variance", [1e-12, 1, 1e8, 1e20])
def test_posterior_covariance_with_rounding_errors_is_accepted(prior_variance):
    points, observed = np.linspace(0, 10, 60), slice(None, None, 12)
    prior = prior_variance * np.exp(-((points - points[:, None]) ** 2) / 2)
    gain = np.linalg.solve(prior[observed, observed], prior[observed])
    posterior = prior - prior[:, observed] @ gain
    assert np.linalg.eigvalsh(posterior).min() < 0
    sample = draw("multivariate_normal", 100, cov=posterior)
    assert abs(sample[:, observed]).max() < 1e-6 * prior_variance**0.5 < sample[:, 6].std()


def test_independent_variance_that_rounds_below_zero_is_accepted():
    assert not draw("multivariate_normal", 100, cov=np.diag([0.5, -1e-17]))[:, 1].any()


def test_asymmetric_cov_error_names_the_entries():
    with pytest.raises(ValueError, match=r"cov\[\.\.\., 1, 0\]=0.25 and cov\[\.\.\., 0, 1\]=0.5"):
        draw("multivariate_normal", 2, cov=[[1, 0.5], [0.25, 1]])
