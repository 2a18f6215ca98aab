"""The gamma family at extreme shapes, and its gradients against arbitrary-precision arithmetic."""

import itertools

import mpmath as mp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import mrgstreams as mrg
from tests.helpers import ROOT, assert_same, evaluate, run_python
from tests.statistics import assert_not_significant, compute_fit_p_value, compute_frequency_p_value
from tools import normal_hat

N = 10**6
DTYPES = ["float32", "float64"]


def draw_with_gradients(method, size, **parameters):
    inputs = {name: pytensor.shared(np.full(size, value)) for name, value in parameters.items()}
    dtype = next(iter(inputs.values())).dtype
    sample = getattr(mrg.Key(0), method)(size, dtype=dtype, **inputs)
    return evaluate([sample, *pt.grad(sample.sum(), list(inputs.values()))])


def select_quantile_indices(sample):
    """Return the indices of the extremes of `sample`, and of some quantiles between them."""
    return np.argsort(sample)[(np.array([0, 0.02, 0.5, 0.98, 1]) * (len(sample) - 1)).astype(int)]


@mp.workdps(40)
def integrate_derivative(log_density, score, y, width):
    """Return dy / dshape at a fixed quantile: the tail integral of the score over the density."""
    y = mp.mpf(y)
    side = 1 if log_density(y + width * 1e-6) < log_density(y) else -1
    edges, top = [y, y + side * mp.mpf(width)], log_density(y)
    while log_density(edges[-1]) > top - 60:
        edges.append(y + 4 * (edges[-1] - y))

    def integrand(t):
        return score(t) * mp.exp(log_density(t) - top)

    return float(mp.quad(integrand, edges, method="gauss-legendre", maxdegree=4))


@mp.workdps(40)
def integrate_log_odds_derivative(a, b, y, by_a):
    a, b = mp.mpf(a), mp.mpf(b)
    mean = mp.digamma(a if by_a else b) - mp.digamma(a + b)
    return integrate_derivative(
        lambda t: a * t - (a + b) * mp.log1p(mp.exp(t)),
        lambda t: -mp.log1p(mp.exp(-t if by_a else t)) - mean,
        y,
        min(1, mp.sqrt(1 / a + 1 / b)),
    )


@pytest.mark.parametrize("shape", [1e-10, 1e-6, 0.05, 1.0, 8.0, 99.0, 100.0, 1e4, 1e12])
@mp.workdps(40)
def test_loggamma_gradient_matches_quadrature(shape):
    logs, derivatives = draw_with_gradients("loggamma", 20_000, shape=shape)
    mean, width = mp.digamma(shape), min(1, shape**-0.5)
    for i in select_quantile_indices(logs):
        y = logs[i]
        if y < -50:  # the distribution function is exp(shape y) / gamma(shape + 1)
            exact = (special.digamma(shape + 1) - y) / shape
        else:
            exact = integrate_derivative(
                lambda t: shape * t - mp.exp(t), lambda t: t - mean, y, width
            )
        assert derivatives[i] == pytest.approx(exact, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("a", "b"), [(0.2, 0.5), (1.0, 1.0), (0.5, 1e12), (99.0, 99.0), (100.0, 1e12), (3e12, 1e12)]
)
def test_beta_gradient_matches_quadrature(a, b):
    x, by_a, by_b = draw_with_gradients("beta", 5000, a=a, b=b)
    indices = select_quantile_indices(x)
    for i in indices[:-1] if b < 1 else indices:  # near 1, x has lost its digits
        exact = [
            integrate_log_odds_derivative(a, b, special.logit(x[i]), by) for by in (True, False)
        ]
        np.testing.assert_allclose([by_a[i], by_b[i]], np.multiply(exact, x[i] * (1 - x[i])), 1e-9)


@pytest.mark.parametrize("df", [0.1, 3.0, 1.9e5, 2.1e5, 1e9])
@mp.workdps(40)
def test_student_t_gradient_matches_quadrature(df):
    sample, derivatives = draw_with_gradients("student_t", 5000, df=df)
    n = mp.mpf(df)
    mean = mp.digamma((n + 1) / 2) - mp.digamma(n / 2) - 1 / n

    def score(y):
        ratio = mp.exp(2 * y) / n
        return (mean - mp.log1p(ratio) + (n + 1) / n * ratio / (1 + ratio)) / 2

    def log_density(y):  # of log |t|
        return y - (n + 1) / 2 * mp.log1p(mp.exp(2 * y) / n)

    for i in select_quantile_indices(sample):
        exact = sample[i] * integrate_derivative(log_density, score, np.log(abs(sample[i])), 0.25)
        assert derivatives[i] == pytest.approx(exact, rel=1e-7, abs=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_gradients_are_unbiased_where_most_samples_underflow(dtype):
    small = np.array(2.0**-9, dtype)
    by_shape = draw_with_gradients("gamma", N // 2, shape=small)[1]
    by_a, by_b = draw_with_gradients("beta", N // 2, a=small, b=3 * small)[1:]
    pairs = {"shape": (by_shape, 1), "a": (by_a, 3 / 16 / small), "b": (by_b, -1 / 16 / small)}
    assert_not_significant(
        {k: stats.ttest_1samp(g.astype(float), m).pvalue for k, (g, m) in pairs.items()}
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_results_are_finite_at_ends_of_domain(dtype):
    limits = np.finfo(dtype)
    ends = [limits.smallest_subnormal, limits.smallest_normal, 1e-10, 1, 1e12, 1e30, limits.max]
    a, b = np.array(list(itertools.product(ends, ends)), dtype).T
    for method, parameters in [
        ("gamma", dict(shape=a)),
        ("loggamma", dict(shape=a)),
        ("chisquare", dict(df=a)),
        ("beta", dict(a=a, b=b)),
        ("student_t", dict(df=a, scale=b)),
    ]:
        results = draw_with_gradients(method, (200, len(a)), **parameters)
        assert np.isfinite(results).all(), method


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("a", [1e-10, 1e-30])
def test_beta_with_tiny_concentrations_is_bernoulli(a, dtype):
    x = mrg.Generator(0).beta(N, a=a, b=3 * a, dtype=dtype)
    assert ((x == 0) | (x == 1)).all()  # of a million, 0.06 are expected between
    assert_not_significant({"ones": compute_frequency_p_value((x == 1).sum(), N, 0.25)})


def test_subnormal_concentrations_keep_their_ratio():
    x = mrg.Generator(0).beta(N, a=5e-324, b=15e-324)
    assert_not_significant({"ones": compute_frequency_p_value((x == 1).sum(), N, 0.25)})


def test_student_t_has_exact_tails_near_overflow():
    df, t = 0.004, mrg.Generator(0).student_t(N, df=0.004)
    p_values = {}
    for level in (1e20, 1e150, 1e200, 1e300):
        log_odds = np.log(df) - 2 * np.log(level)
        tail = np.exp(df / 2 * log_odds - special.betaln(df / 2, 0.5)) / df
        p_values[level] = compute_frequency_p_value((t > level).sum(), N, tail)
        p_values[-level] = compute_frequency_p_value((t < -level).sum(), N, tail)
    assert_not_significant(p_values)


def test_large_shapes_give_normals():
    generator = mrg.Generator(0)
    samples = {
        "gamma": (generator.gamma(N, shape=1e22) - 1e22) / 1e11,
        "beta": (generator.beta(N, a=5e19, b=5e19) - 0.5) * 2e10,
        "student_t": generator.student_t(N, df=1e308),
    }
    jitter = generator.uniform(N, low=-1e-4, high=1e-4)  # hides the grid of the doubles
    assert_not_significant(
        {name: compute_fit_p_value(x + jitter, stats.norm()) for name, x in samples.items()}
    )


def test_loggamma_and_chisquare_match_gamma():
    shape = np.geomspace(0.05, 1e6, 5000)
    x = mrg.Generator(0).gamma(shape=shape)
    np.testing.assert_allclose(mrg.Generator(0).loggamma(shape=shape), np.log(x), 1e-14, 1e-14)
    assert_same(mrg.Generator(0).chisquare(df=2 * shape), 2 * x)


@pytest.mark.parametrize(
    ("method", "names"), [("gamma", ["shape"]), ("loggamma", ["shape"]), ("beta", ["a", "b"])]
)
@pytest.mark.parametrize("value", [1.0, 3.0, 1e5])
def test_squeeze_does_not_change_samples(method, names, value):
    """The executor disables the squeeze if most shapes are below 1."""
    mostly_below_one = np.resize([value, 0.5, 0.5], N)
    squeezed, unsqueezed = (
        getattr(mrg.Generator(0), method)(N, **dict.fromkeys(names, v))[::3]
        for v in (value, mostly_below_one)
    )
    assert_same(squeezed, unsqueezed)


def test_zero_shape_or_scale_gives_zero():
    sample, by_shape, _ = draw_with_gradients(
        "gamma", (100, 3), shape=[0.0, -0.0, 2], scale=[1.0, 1, 0]
    )
    assert not sample.any() and not by_shape.any()


@pytest.mark.parametrize(
    ("method", "names"), [("gamma", ["shape"]), ("beta", ["a", "b"]), ("student_t", ["df"])]
)
@pytest.mark.parametrize("value", [0.5, 1.0, 30.0])
def test_nearby_parameters_give_nearby_samples(method, names, value):
    first, second = (
        getattr(mrg.Generator(0), method)(20_000, **dict.fromkeys(names, v))
        for v in (value, 1.01 * value)
    )
    assert stats.spearmanr(first, second).statistic > 0.98


def test_hat_header_matches_its_generator():
    header = ROOT / "mrgstreams" / "csrc" / "math" / "normal_hat.h"
    assert header.read_text() == normal_hat.generate_header()


def test_vae_example_learns_every_bar():
    assert "8 of 8 bars found" in run_python("examples/gamma_vae.py").stdout
