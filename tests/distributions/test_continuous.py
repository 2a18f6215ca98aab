"""Uniforms, normals and truncated normals, in every precision."""

import ml_dtypes
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mrgstreams as mrg
from mrgstreams.engine import kernel
from tests import model
from tests.helpers import assert_same, evaluate

HALF_DTYPES = ["float16", "bfloat16"]
TRUNCATED = stats.truncnorm(-2, 2)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 4e-6), ("float64", 1e-14)])
def test_transforms_match_numpy_and_scipy(dtype, tolerance):
    unit = mrg.Generator(0).uniform(10**6, dtype=dtype).astype(np.longdouble).reshape(2, -1)
    radius, angle = np.sqrt(-2 * np.log(unit[0])), 2 * np.arccos(np.longdouble(-1)) * unit[1]
    expected = np.ravel([radius * np.cos(angle), radius * np.sin(angle)])
    assert np.abs(mrg.Generator(0).normal(10**6, dtype=dtype) - expected).max() < tolerance
    truncated = mrg.Generator(0).normal(10**4, dtype=dtype, truncate=True)
    assert np.abs(truncated - TRUNCATED.ppf(mrg.Generator(0).uniform(10**4))).max() < tolerance


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_extreme_words_give_extreme_samples(dtype):
    table = [model.make_state_with_next_word(word) for word in (1, model.M1, 1, 1)]
    assert model.generate_words(table, 2)[0].tolist() == [1, model.M1]
    srng = mrg.MRG_RandomStreams()
    samples = [
        srng.uniform((4,), dtype=dtype),
        srng.normal((4,), dtype=dtype),
        srng.normal((4,), dtype=dtype, truncate=True),
    ]
    for sample in samples:
        sample.rstate.set_value(table)
    uniform, normal, truncated = evaluate(samples)
    assert 0 < uniform[0] < 1e-7 and 0.999 < uniform[1] < 1
    assert 6.55 < normal[0] < 6.56 and abs(normal[1]) < 1e-3
    assert truncated[:2] == pytest.approx([-2, 2], abs=1e-6)


@given(
    st.sampled_from([*HALF_DTYPES, "float32", "float64"]),
    st.floats(-6e4, 6e4),
    st.floats(0, 30),
    st.booleans(),
)
def test_uniforms_lie_strictly_between_the_bounds(dtype, low, width, use_array):
    scalar_type = ml_dtypes.bfloat16 if dtype == "bfloat16" else np.dtype(dtype).type
    low, high = scalar_type(low), scalar_type(low + width)
    lows = np.full(3000, float(low)) if use_array else float(low)
    sample = mrg.Generator(0).uniform(3000, low=lows, high=float(high), dtype=dtype)
    if np.nextafter(low, high) == high:
        assert (sample == low).all()
    else:
        assert ((low < sample) & (sample < high)).all()


@pytest.mark.parametrize("instruction_set", kernel.INSTRUCTION_SETS)
@pytest.mark.parametrize("dtype", HALF_DTYPES)
@pytest.mark.parametrize("scale", [1e-7, 1e-4, 1.0, 5000.0])
def test_half_precision_is_rounded_float32(instruction_set, dtype, scale):
    kernel.configure(instruction_set)
    for method in ("normal", "truncated_normal"):
        half, full = (
            getattr(mrg.Generator(1), method)((50_000,), std=scale, dtype=d)
            for d in (dtype, "float32")
        )
        assert half.dtype.name == dtype
        assert (half == full.astype(half.dtype)).all()
    half, full = (
        mrg.Generator(1).uniform(50_000, low=-5 * scale, high=10 * scale, dtype=d)
        for d in (dtype, "float32")
    )
    rounded = full.astype(half.dtype).astype("float32")
    inside = (np.float32(-5 * scale) < rounded) & (rounded < np.float32(10 * scale))
    assert (half[inside] == rounded[inside]).all()


def test_float16_normals_are_finite():
    assert np.isfinite(mrg.Generator(0).normal((1000,), std=60000, dtype="float16")).all()


def test_float16_error_under_numba_names_another_mode():
    with pytest.raises(NotImplementedError, match="mode='CVM'"):
        evaluate(mrg.Key(1).normal(3, dtype="float16"), "NUMBA")


def test_bfloat16_in_graphs(mode):
    bits = mrg.Key(1).normal(100, dtype="bfloat16")
    expected = mrg.Generator(1).normal(100, dtype=ml_dtypes.bfloat16)
    patterns, widened = evaluate([bits, mrg.bfloat16_to_float32(bits)], mode)
    assert_same(patterns, expected.view("uint16"))
    for value in (widened, mrg.bfloat16_to_float32(patterns), mrg.bfloat16_to_float32(expected)):
        assert_same(value, expected.astype("float32"))


@pytest.mark.parametrize(
    ("std", "dtype"),
    [
        (2.0, "float32"),
        (np.float64(2), "float64"),
        (2, "float32"),
        (np.ones(1), "float64"),
        (pt.dscalar(), "float64"),
        (pt.fscalar(), "float32"),
        (pt.lscalar(), "float64"),
    ],
)
def test_dtype_is_the_upcast_of_floatx_and_the_parameters(std, dtype):
    with pytensor.config.change_flags(floatX="float32"):
        assert mrg.MRG_RandomStreams().normal((3,), std=std).dtype == dtype


@pytest.mark.parametrize("method", ["uniform", "normal", "truncated_normal"])
@pytest.mark.parametrize("interface", [mrg.Key, mrg.MRG_RandomStreams])
def test_forward_and_reverse_gradients_of_broadcast_parameters(method, interface):
    srng, first, second = interface(1), pt.vector(), pt.col()
    names = ("low", "high") if method == "uniform" else ("avg", "std")
    sample = getattr(srng, method)((2, 3), **dict(zip(names, (first, second), strict=True)))
    cost, values = (sample**3).sum(), [np.array([0.1, 0.2, 0.3]), np.array([[1.0], [2.0]])]
    direction = [np.array([1.0, -2.0, 0.5]), np.array([[0.3], [0.7]])]
    tangent = pytensor.gradient.pushforward(
        cost, [first, second], list(map(pt.as_tensor, direction)), use_op_pushforward=True
    )
    f = pytensor.function(
        [first, second], [cost, tangent, *pt.grad(cost, [first, second])], mode="FAST_COMPILE"
    )

    def evaluate_at(step):
        if interface is mrg.MRG_RandomStreams:
            srng.seed(1)
        return f(*(v + step * d for v, d in zip(values, direction, strict=True)))

    expected = (evaluate_at(1e-6)[0] - evaluate_at(-1e-6)[0]) / 2e-6
    _, forward, *gradients = evaluate_at(0)
    assert forward == pytest.approx(expected, rel=1e-6)
    assert sum((g * d).sum() for g, d in zip(gradients, direction, strict=True)) == pytest.approx(
        expected, rel=1e-6
    )


def test_gradient_at_zero_std_is_standard_variate_and_advances_state(mode):
    std = pt.vector()
    gradient = pt.grad(mrg.MRG_RandomStreams.from_seed(1).normal(std=std).sum(), std)
    f = pytensor.function([std], gradient, mode=mode)
    first = f(np.zeros(5))
    assert_same(first, mrg.Generator(1).normal(5))
    assert (f(np.zeros(5)) != first).all()


@pytest.mark.parametrize("dtype", ["float64", "int8"])
def test_discrete_sample_has_zero_gradient(dtype):
    p = pt.vector()
    mask = mrg.MRG_RandomStreams(1).binomial(p.shape, p=p, dtype=dtype)
    f = pytensor.function([p], [mask, pt.grad((mask * p).sum(), p)], mode="FAST_COMPILE")
    np.testing.assert_array_equal(*f(np.full(20, 0.5)))
