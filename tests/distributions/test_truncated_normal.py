"""Samples and derivatives of the normal with bounds, against arbitrary-precision arithmetic."""

import mpmath as mp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mrgstreams as mrg
from tests.helpers import ROOT, assert_same, evaluate, raises_and_keeps_state
from tests.statistics import assert_fits
from tools import normal_fits

INF = float("inf")
NAMES = ("avg", "std", "low", "high")
SIZE = 200_000
CASES = [
    (0, 1, -INF, INF),
    (0, 1, 0, INF),
    (1, 3, -2, 7),
    (0, 1, 5.5, 1e6),
    (0, 1, -41, -40),
    (-1e-3, 1, 0, INF),  # the worst case for the initial estimate of the depth
    (2, 1, -1, 0),
    (0, 1, -1e-20, 2e-20),
    (-3, 1, 0, 1e-20),
    (-1e6, 1, 0, INF),
    (1e12, 1e3, -1e-6, 0),
]


@pytest.fixture(scope="module")
def selected_elements():
    """Return some indices into a draw, including its extremes, and their float64 uniforms."""
    uniforms = mrg.Generator(0).uniform(SIZE)
    indices = np.argsort(uniforms)[[0, 50, SIZE // 10, SIZE // 3, -SIZE // 4, -50, -1]]
    return indices, uniforms[indices]


@mp.workdps(80)
def compute_exact(u, initial_guess, avg, std, low, high):
    """Return the quantile at `u`, by Newton's method, and its four derivatives."""
    u, initial_guess, avg, std, low, high = (
        mp.mpf(float(v)) for v in (u, initial_guess, avg, std, low, high)
    )
    a, b, z = (
        max((low - avg) / std, -1e15),
        min((high - avg) / std, 1e15),
        (initial_guess - avg) / std,
    )
    side = 1 if a + b > 0 else -1
    tail = (1 - u) * mp.ncdf(-side * a) + u * mp.ncdf(-side * b)
    for _ in range(6):
        tail_mass = mp.ncdf(-side * z)
        z += side * mp.log(tail_mass / tail) * tail_mass / mp.npdf(z)
    by_low, by_high = (1 - u) * mp.npdf(a) / mp.npdf(z), u * mp.npdf(b) / mp.npdf(z)
    derivatives = 1 - by_low - by_high, z - a * by_low - b * by_high, by_low, by_high
    return [float(value) for value in (avg + std * z, *derivatives)]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_samples_and_derivatives_match_exact_quantile(dtype, selected_elements):
    indices, uniforms = selected_elements
    inputs, row = [pt.scalar(name, dtype=dtype) for name in NAMES], pt.lscalar()
    sample = mrg.Key(0).normal(SIZE, rows=row, dtype=dtype, **{v.name: v for v in inputs})
    f = pytensor.function([row, *inputs], [sample, *pt.grad(sample, inputs)], mode="FAST_COMPILE")
    eps = np.finfo(dtype).eps
    # A float32 sample takes the middle of its word's cell. A float64 uniform near 1 has been
    # scaled down by 2^-52 and rounded twice, where the sample reads its distance from 1.
    uncertainty = 2.0**-31 if dtype == "float32" else 2.0**-51
    for case in np.array(CASES, dtype):
        for index, u in zip(indices, uniforms, strict=True):
            result = np.array(f(index, *case))
            lower, upper = (
                np.array(compute_exact(u + d, result[0], *case))
                for d in (-uncertainty, uncertainty)
            )
            scale = np.abs(lower)
            if case[2] <= case[0] <= case[3]:
                scale += [min(case[1], case[3] - case[2]), 1, 1, 0, 0]
            else:  # these two are differences, of terms that shrink with the depth
                depth = np.abs(lower[0] - case[2:]).min() + np.nan_to_num(
                    case[3] - case[2], posinf=0
                )
                scale[1:3] += min(depth / case[1], 1)
            tolerance = np.abs(upper - lower) + 64 * eps * scale + np.finfo(dtype).smallest_normal
            assert (np.abs(result - lower) <= tolerance).all(), (case, u, result, lower)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_far_tail_is_exponential_and_narrow_interval_is_uniform(dtype):
    draw = mrg.Generator(0).normal
    assert_fits(draw(SIZE, avg=-1e15, low=0, dtype=dtype), stats.expon(scale=1e-15))
    assert_fits(-draw(SIZE, avg=1, std=1e-10, high=0, dtype=dtype), stats.expon(scale=1e-20))
    for avg in (-7, 5e-26, 40):
        sample = draw(SIZE, avg=avg, low=0, high=1e-25, dtype=dtype)
        assert_fits(sample, stats.uniform(0, 1e-25))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@settings(max_examples=150)
@given(st.data())
def test_sample_lies_strictly_within_bounds(dtype, data):
    width = np.finfo(dtype).bits
    finite = st.floats(allow_nan=False, allow_infinity=False, width=width)
    avg, std = data.draw(finite), abs(data.draw(finite))
    low, high = sorted([data.draw(finite), data.draw(finite)])
    low, high = data.draw(st.sampled_from([(low, high), (-INF, high), (low, INF), (-INF, INF)]))
    sample = mrg.Generator(0).normal(100, avg=avg, std=std, low=low, high=high, dtype=dtype)
    with np.errstate(over="ignore"):
        has_interior = np.nextafter(np.array(low, dtype), np.array(INF, dtype)) < high
    assert ((low < sample) & (sample < high) if has_interior else sample == low).all()


def test_sample_is_continuous_as_mean_crosses_bound():
    for bound in (0.0, 2.0):
        inside, outside = (
            mrg.Generator(0).normal(1000, avg=bound + shift, low=0, high=2)
            for shift in (-1e-9, 1e-9)
        )
        np.testing.assert_allclose(inside, outside, rtol=0, atol=3e-9)


def test_zero_std_gives_point_nearest_to_mean():
    avg = pytensor.shared(np.array([-5.0, 1.5, 5.0]))
    sample = mrg.Key(0).normal(avg=avg, std=0, low=1, high=2)
    values, derivatives = evaluate([sample, pt.grad(sample.sum(), avg)])
    np.testing.assert_allclose(
        [values, derivatives], [[1, 1.5, 2], [0, 1, 0]], rtol=1e-15, atol=1e-300
    )


def test_fits_header_matches_its_generator():
    assert (
        normal_fits.generate_header() == (ROOT / "mrgstreams/csrc/math/normal_fits.h").read_text()
    )


def test_omitted_bound_is_infinite():
    for bounds in (dict(low=1), dict(high=1)):
        both = mrg.Generator(0).normal(50, **dict(low=-INF, high=INF) | bounds)
        assert_same(mrg.Generator(0).normal(50, **bounds), both)


def test_bounds_with_truncate_raise():
    generator = mrg.Generator(0)
    with raises_and_keeps_state(generator, TypeError, "truncate=True sets both bounds"):
        generator.normal(3, low=0, truncate=True)
