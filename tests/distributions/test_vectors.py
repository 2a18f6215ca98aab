"""The Dirichlet and the multivariate normal: edge cases, shapes, gradients and chunks."""

import dask.array as da
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytensor.gradient import pushforward
from scipy import special, stats

import mrgstreams as mrg
from tests.helpers import assert_same, evaluate, raises_and_keeps_state
from tests.statistics import assert_fits, assert_not_significant, compute_frequency_p_value

COV = np.array([[4.0, 1, -2], [1, 1.25, 0], [-2, 0, 3.5]])


def create_array(*shape):
    return np.random.default_rng(0).normal(size=shape)


def draw_standard_normal(size, length, **options):
    return mrg.Generator(0).multivariate_normal(size, chol=np.eye(length), **options)


def recover_factor(cov):
    """Return the matrix by which a draw with `cov` multiplies its standard normals."""
    count = 3 * len(cov)
    sample = mrg.Generator(0).multivariate_normal(count, cov=cov)
    return np.linalg.lstsq(draw_standard_normal(count, len(cov)), sample)[0].T


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("total", [1e-10, 1e-290])
def test_tiny_concentrations_give_vertices_in_proportion(total, dtype):
    proportions, count = np.array([0.5, 0.499, 0.001]), 100_000
    sample = mrg.Generator(0).dirichlet(count, alpha=total * proportions, dtype=dtype)
    assert np.isin(sample, [0, 1]).all() and (sample.sum(axis=1) == 1).all()
    assert_not_significant(
        {"vertices": compute_frequency_p_value((sample == 1).sum(axis=0), count, proportions)}
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@settings(max_examples=50)
@given(st.lists(st.floats(1e-300, 1.7e308) | st.floats(1e-3, 10), min_size=1, max_size=40))
def test_dirichlet_sums_to_one(dtype, alpha):
    sample = mrg.Generator(0).dirichlet(50, alpha=alpha, dtype=dtype).astype(float)
    assert (sample >= 0).all()
    np.testing.assert_allclose(sample.sum(axis=1), 1, rtol=8 * np.finfo(dtype).eps)


def test_vector_longer_than_one_block_fits_marginal():
    classes = 1_200_000
    sample = mrg.Generator(0).dirichlet(alpha=np.broadcast_to(2.0, classes))
    assert_fits(sample, stats.beta(2, 2 * classes - 2))


def test_dirichlet_gradient_for_extreme_concentrations():
    rows = [[1e-10] * 3, [1e-300] * 3, [1e-200, 1, 1e12], [1e-3] * 3]
    alpha = pytensor.shared(np.tile(rows, (50_000, 1, 1)))
    sample = mrg.Key(0).dirichlet(alpha=alpha)
    gradient = evaluate(pt.grad((sample * [1, 2, 4]).sum(), alpha))
    # Every sample of the first two rows is a vertex, which does not move.
    assert not gradient[:, :2].any() and np.isfinite(gradient).all()
    # The mean of the cost is w @ alpha / sum(alpha).
    tests = {
        "large": stats.ttest_1samp(gradient[:, 2, 1], -2e-12),
        "small": stats.ttest_1samp(gradient[:, 3, 2], (4 - 7 / 3) / 3e-3),
    }
    assert_not_significant({name: test.pvalue for name, test in tests.items()})


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("length", [1, 2, 7, 130])
def test_normal_is_mean_plus_cholesky_factor_times_standard_normal(length, dtype):
    root, mean = create_array(length, 2 * length), create_array(700, length)
    chol = np.linalg.cholesky(root @ root.T)
    expected = mean + draw_standard_normal(700, length, dtype=dtype) @ chol.T
    for matrix in (dict(chol=chol), dict(cov=root @ root.T)):
        sample = mrg.Generator(0).multivariate_normal(mean=mean, dtype=dtype, **matrix)
        tolerance = 16 * np.finfo(dtype).eps * np.abs(expected).max()
        np.testing.assert_allclose(sample, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("length", "rank"), [(2, 1), (3, 0), (40, 3), (40, 20), (40, 39)])
def test_singular_covariance_keeps_samples_in_its_span(length, rank):
    root = create_array(length, rank)
    scales = np.logspace(-9, 9, length)[:, None]
    for scale in (1, scales):
        factor = recover_factor((scale * root) @ (scale * root).T) / scale
        np.testing.assert_allclose(factor @ factor.T, root @ root.T, rtol=0, atol=1e-10)
        np.testing.assert_allclose(root @ np.linalg.pinv(root) @ factor, factor, rtol=0, atol=1e-10)


def test_covariance_indefinite_by_rounding_is_accepted():
    points, observed = np.linspace(0, 5, 60), slice(None, None, 12)
    prior = np.exp(-((points - points[:, None]) ** 2) / 2)
    posterior = prior - prior[:, observed] @ np.linalg.solve(
        prior[observed, observed], prior[observed]
    )
    for cov, tolerance in [(prior, 1e-12), (posterior, 1e-12), (prior.astype("float32"), 1e-5)]:
        assert np.linalg.eigvalsh(cov).min() < 0
        factor = recover_factor(cov)
        np.testing.assert_allclose(factor @ factor.T, cov, rtol=0, atol=tolerance)


@pytest.mark.parametrize("size", [(), (5,), (4, 5)])
def test_covariance_gradient_matches_cholesky_gradient(size):
    for value in (COV, np.broadcast_to(COV, (*size, 3, 3))):
        cov, weights = pytensor.shared(value.copy()), create_array(*size, 3)
        actual = mrg.Key(0).multivariate_normal(size=size, cov=cov)
        expected = (
            pt.linalg.cholesky((cov + cov.mT) / 2) * draw_standard_normal(size, 3)[..., None, :]
        ).sum(-1)
        gradients = evaluate([pt.grad((x * weights).sum(), cov) for x in (actual, expected)])
        np.testing.assert_allclose(*gradients, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_gradient_for_variances_of_different_magnitudes(dtype):
    variances = pytensor.shared(np.array([1e-20, 1, 1e20], dtype))
    sample = mrg.Key(0).multivariate_normal(cov=pt.diag(variances), dtype=dtype)
    value, gradient = evaluate([sample, pt.grad(sample.sum(), variances)])
    np.testing.assert_allclose(gradient, value / variances.get_value() / 2, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("dirichlet", "alpha", [0.5, 2, 3]),
        ("multivariate_normal", "cov", COV),
        ("multivariate_normal", "chol", np.tril(COV)),
    ],
)
def test_forward_and_reverse_derivatives_agree_on_selected_rows(method, name, value, dtype):
    parameter = pytensor.shared(np.array([value] * 6, dtype), shape=(6, *np.shape(value)))
    sample = getattr(mrg.Key(0), method)(rows=[4, 1, 4], dtype=dtype, **{name: parameter})
    tangent, weights = create_array(6, *np.shape(value)).astype(dtype), create_array(3, 3)
    forward = pushforward(sample, parameter, pt.constant(tangent), use_op_pushforward=True)
    derivative, gradient = evaluate([forward, pt.grad((sample * weights).sum(), parameter)])
    assert derivative.dtype == gradient.dtype == dtype and not gradient[[0, 2, 3, 5]].any()
    np.testing.assert_allclose((derivative * weights).sum(), (gradient * tangent).sum(), rtol=1e-5)


def test_gradient_through_singular_covariance_is_unbiased():
    """The mean of (w'x)^2 is |B'w|^2, where the covariance is B B'."""
    count, value, w = 20_000, create_array(4, 2), np.array([1.0, -2, 0.5, 1])
    root = pytensor.shared(np.broadcast_to(value, (count, 4, 2)).copy())
    cov = (root[:, :, None] * root[:, None]).sum(axis=-1)
    sample = mrg.Key(0).multivariate_normal(cov=cov)
    gradient = evaluate(pt.grad(((sample * w).sum(axis=-1) ** 2).sum(), root))
    test = stats.ttest_1samp(gradient, 2 * np.outer(w, w @ value)[None])
    assert_not_significant(dict(np.ndenumerate(test.pvalue)))


def test_scalar_mean_broadcasts():
    expected = mrg.Generator(0).multivariate_normal(50, mean=[2, 2, 2], cov=COV)
    for mean in (2, [2], np.full((50, 1), 2)):
        assert_same(mrg.Generator(0).multivariate_normal(50, mean=mean, cov=COV), expected)
        lazy = mrg.dask.Generator(0).multivariate_normal(50, mean=mean, cov=COV, chunks=7)
        assert_same(lazy.compute(), expected)
    mean = pytensor.shared(2.0)
    sample = mrg.Key(0).multivariate_normal(50, mean=mean, cov=COV)
    assert evaluate(pt.grad(sample.sum(), mean)) == 150


def test_size_defaults_to_broadcast_batch_shape():
    mean, cov = create_array(4, 1, 3), COV * np.arange(5)[:, None, None]
    expected = mrg.Generator(0).multivariate_normal((4, 5), mean=mean, cov=cov)
    assert_same(mrg.Generator(0).multivariate_normal(mean=mean, cov=cov), expected)
    out = np.empty((4, 5, 3))
    assert_same(mrg.Generator(0).multivariate_normal(mean=mean, cov=cov, out=out), expected)
    lazy = mrg.dask.Generator(0).multivariate_normal(mean=mean, cov=da.from_array(cov, 2))
    assert_same(lazy.compute(), expected)
    assert mrg.Generator(0).multivariate_normal(4, cov=np.empty((0, 0))).shape == (4, 0)


def test_chunks_do_not_split_vectors():
    alpha = np.broadcast_to(0.5, (6, 1000))
    expected = mrg.Generator(0).dirichlet(alpha=alpha)
    for chunks in (2, (2,), {0: 2}, (2, -1), "16kB"):
        lazy = mrg.dask.Generator(0).dirichlet(alpha=alpha, chunks=chunks)
        assert lazy.chunks == ((2, 2, 2), (1000,))
        assert_same(lazy.compute(), expected)
    generator = mrg.dask.Generator(0)
    with raises_and_keeps_state(generator, ValueError, "cannot split a vector"):
        generator.dirichlet(alpha=alpha, chunks=(2, 500))


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("dirichlet", dict(alpha=1.0), ValueError, "alpha must be a vector"),
        ("dirichlet", dict(alpha=[]), ValueError, "at least one class"),
        ("dirichlet", dict(alpha=[1, 2], rows=[0]), ValueError, "size needs at least one"),
        ("multivariate_normal", dict(), TypeError, "either cov or chol"),
        ("multivariate_normal", dict(cov=COV, chol=COV), TypeError, "either cov or chol"),
        ("multivariate_normal", dict(cov=[1, 2]), ValueError, "cov must be a matrix"),
        ("multivariate_normal", dict(cov=COV[:2]), ValueError, "two axes of length 3"),
        ("multivariate_normal", dict(chol=COV[:, :1]), ValueError, "two axes of length 1"),
        ("multivariate_normal", dict(mean=[0, 0], cov=COV), ValueError, "an axis of length 3"),
        ("multivariate_normal", dict(cov=[[1e8, 0], [0, -1]]), ValueError, "positive semidefinite"),
        ("dirichlet", dict(size=(1,) * 64, alpha=[1, 2]), ValueError, "65 dimensions"),
        ("multivariate_normal", dict(cov=[[-1]]), ValueError, "positive semidefinite"),
        ("multivariate_normal", dict(cov=[[0, 1], [1, 0]]), ValueError, "positive semidefinite"),
        ("multivariate_normal", dict(cov=np.broadcast_to(1.0, (10**5,) * 2)), ValueError, "65536"),
    ],
)
def test_invalid_shape_or_matrix_raises(method, arguments, error, message):
    for sampler in (mrg.Generator(0), mrg.MRG_RandomStreams(1)):
        with raises_and_keeps_state(sampler, error, message):
            getattr(sampler, method)(**arguments)


def test_invalid_last_matrix_leaves_out_unchanged():
    cov, out = np.tile(COV, (30_000, 1, 1)), np.zeros((30_000, 3))
    cov[-1] *= -1
    with pytest.raises(ValueError, match="positive semidefinite"):
        mrg.Generator(0).multivariate_normal(cov=cov, out=out)
    assert not out.any()


def test_gradient_of_tiny_component_is_unbiased():
    """The other class then rounds to 1. The mean of log x0 is psi(a) - psi(a + b)."""
    alpha = pytensor.shared(np.tile([0.03, 2.0], (200_000, 1)))
    logs = pt.log(mrg.Key(0).dirichlet(alpha=alpha)[:, 0])
    by_b = evaluate(pt.grad(logs.sum(), alpha))[:, 1]
    assert abs(by_b.mean() + special.polygamma(1, 2.03)) < 0.005  # five standard errors
