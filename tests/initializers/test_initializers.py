"""The initializers, as arrays and as graphs."""

from unittest import mock

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import mrgstreams as mrg
from mrgstreams import initializers as init
from tests.helpers import assert_same, evaluate, raises_and_keeps_state
from tests.statistics import assert_fits

RANDOM = {
    "uniform": lambda seed: init.RandomUniform(-1, 2, seed),
    "diagonal": lambda seed: init.RandomUniform(seed=seed, diag_num=3, diag_step=6, diag_val=9),
    "normal": lambda seed: init.RandomNormal(1, 2, seed),
    "truncated": lambda seed: init.TruncatedNormal(1, 2, seed),
    "orthogonal": lambda seed: init.Orthogonal(seed=seed),
    "glorot": init.glorot_uniform,
    "he": init.he_normal,
}


def test_compute_fans():
    assert init.compute_fans((5, 6, 4, 2)) == (120, 60)
    assert init.compute_fans((5, 6, 4, 2), "out_in") == (48, 40)
    assert (init.compute_fans((7,)), init.compute_fans(())) == ((7, 7), (1, 1))


@pytest.mark.parametrize("form", ["uniform", "normal"])
@pytest.mark.parametrize(
    ("layout", "fan_in", "fan_out"), [("in_out", 60_000, 24_000), ("out_in", 10_000, 6_000)]
)
@pytest.mark.parametrize("name", ["lecun", "glorot", "he"])
def test_variance_scaling_has_expected_variance_and_bounds(name, form, layout, fan_in, fan_out):
    variance = {"lecun": 1 / fan_in, "glorot": 2 / (fan_in + fan_out), "he": 2 / fan_in}[name]
    weights = getattr(init, f"{name}_{form}")(seed=0, layout=layout)(
        (6, 10, 50, 20) if layout == "out_in" else (40, 30, 50, 20)
    )
    assert weights.var() == pytest.approx(variance, rel=0.01)
    limit = 3**0.5 if form == "uniform" else 2 / stats.truncnorm(-2, 2).std()
    assert np.abs(weights).max() == pytest.approx(limit * variance**0.5, rel=0.001)


def test_samples_fit_their_distributions():
    scaled = init.VarianceScaling(3, "fan_out", "untruncated_normal", seed=0)((1000, 300))
    for sample, distribution in [
        (scaled, stats.norm(0, 0.1)),
        (init.TruncatedNormal(1, 2, seed=0)(10**5), stats.truncnorm(-2, 2, 1, 2)),
        (init.RandomNormal(1, 2, seed=0)(10**5), stats.norm(1, 2)),
        (init.RandomUniform(1, 2, seed=0)(10**5), stats.uniform(1, 1)),
    ]:
        assert_fits(sample, distribution)


@pytest.mark.parametrize("name", RANDOM)
@pytest.mark.parametrize("dtype", ["float16", "float32", None])
def test_calls_differ_seeds_replay_and_graphs_agree(name, dtype):
    first, second = RANDOM[name](3), RANDOM[name](mrg.Generator(3))
    arrays = [first((4, 6), dtype), first((4, 6), dtype)]
    assert arrays[0].dtype == (dtype or "float64") and not np.array_equal(*arrays)
    assert_same(second((4, 6), dtype), arrays[0])
    graph = second.graph((4, 6), dtype)
    assert graph.type.shape == (4, 6) and graph.dtype == arrays[1].dtype
    tolerance = 10 * np.finfo(graph.dtype).eps if name == "orthogonal" else 0
    np.testing.assert_allclose(evaluate(graph), arrays[1], rtol=0, atol=tolerance)
    assert not np.allclose(evaluate(graph), arrays[1])


def test_default_dtype_is_floatx():
    with pytensor.config.change_flags(floatX="float32"):
        assert init.he_normal()((2, 2)).dtype == init.Zeros()(2).dtype == "float32"


def test_symbolic_shape_matches_constant_shape():
    x = pt.matrix()
    weights = init.he_normal(1).graph(x.shape).eval({x: np.ones((5, 3))}, mode="FAST_COMPILE")
    np.testing.assert_allclose(weights, init.he_normal(1)((5, 3)))


@pytest.mark.parametrize(
    ("initializer", "expected"),
    [
        (init.Zeros(), np.zeros((2, 3))),
        (init.Ones(), np.ones((2, 3))),
        (init.Constant([1, 2, 3]), [[1, 2, 3]] * 2),
        (init.Identity(2), 2 * np.eye(2, 3)),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int8", "bfloat16"])
def test_fixed_initializer_returns_expected_values(initializer, expected, dtype):
    array = initializer((2, 3), dtype)
    assert array.dtype.name == dtype and (array == expected).all()
    assert evaluate(initializer.graph((2, 3), dtype)).tobytes() == array.tobytes()


@pytest.mark.parametrize("shape", [(5, 5), (7, 3), (3, 7), (2, 3, 4), (2, 2, 9)])
@pytest.mark.parametrize("layout", ["in_out", "out_in"])
def test_orthogonal_has_singular_values_equal_to_gain(shape, layout):
    weights = init.Orthogonal(2, seed=0, layout=layout)(shape)
    matrix = weights.reshape((-1, shape[-1]) if layout == "in_out" else (shape[0], -1))
    assert weights.shape == shape
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2)


def test_orthogonal_is_uniformly_distributed():
    """Each entry of a uniform rotation in three dimensions is uniform on (-1, 1)."""
    initializer = init.Orthogonal(seed=0)
    for entries in np.array([initializer((3, 3)).ravel() for _ in range(2000)]).T:
        assert_fits(entries, stats.uniform(-1, 2))


def test_interrupted_decomposition_keeps_state():
    generator = mrg.Generator(1)
    with (
        mock.patch("numpy.linalg.qr", side_effect=KeyboardInterrupt),
        raises_and_keeps_state(generator, KeyboardInterrupt, None),
    ):
        init.Orthogonal(seed=generator)((3, 3))


def test_diagonal_has_expected_indices():
    assert np.flatnonzero(RANDOM["diagonal"](0)((3, 5)) == 9).tolist() == [0, 7, 14]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RANDOM["diagonal"](0)((2, 7)), "does not fit"),
        (lambda: init.Constant(300)(2, "int8"), "cannot hold"),
        (lambda: init.Identity(1e6)((2, 2), "float16"), "cannot hold"),
        (lambda: init.Identity()((2, 2, 2)), "rank 2"),
        (lambda: init.Orthogonal()(3), "rank 2"),
        (lambda: init.RandomNormal(std=-1), "std must be at least 0"),
        (lambda: init.VarianceScaling(0), "scale must be positive"),
        (lambda: init.VarianceScaling(mode="in"), "mode must be one of"),
        (lambda: init.he_normal(layout="NCHW"), "layout must be 'in_out' or"),
        (lambda: init.Constant([1, 2])((2, 3)), "broadcast"),
    ],
)
def test_invalid_argument_raises(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "create_initializer",
    [
        lambda seed: init.Orthogonal(1e6, seed),
        lambda seed: init.RandomUniform(seed=seed, diag_num=1, diag_val=1e6),
    ],
)
def test_value_beyond_dtype_raises_and_keeps_state(create_initializer):
    generator = mrg.Generator(0)
    for call in create_initializer(generator), create_initializer(generator).graph:
        with raises_and_keeps_state(generator, ValueError, "float16 cannot hold"):
            call((2, 2), "float16")
