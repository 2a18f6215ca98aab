"""A graph holds a bfloat16 draw as bit patterns, which it may move but not compute with."""

import ml_dtypes
import numpy as np
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.helpers import assert_same, evaluate, scan


def draw_bits(seed=1):
    return mrg.Key(seed).normal((2, 3), dtype="bfloat16")


@pytest.mark.parametrize(
    "compute",
    [
        lambda: pt.zeros(3, "float32") + draw_bits(),
        lambda: draw_bits().T[1:] * 2,
        lambda: draw_bits() > 0,
        lambda: draw_bits().astype("float32"),
        lambda: draw_bits().sum(),
        lambda: draw_bits().argmax(),
        lambda: draw_bits().cumsum(axis=1),
        lambda: draw_bits().sort(),
        lambda: draw_bits().argsort(),
        lambda: pt.unique(draw_bits()),
        lambda: pt.searchsorted(pt.arange(3), draw_bits()[0]),
        lambda: pt.ones(2) @ draw_bits(),
        lambda: pt.zeros((3, 3))[:2].set(draw_bits()),
        lambda: pt.where(pt.ones(3), draw_bits(), 0) + 1,
        lambda: mrg.Key(2).normal(avg=draw_bits()),
        lambda: scan(lambda row: row + 1.0, draw_bits())[0],
        lambda: scan(draw_bits, pt.arange(2))[0] + 1.0,
    ],
)
def test_arithmetic_raises(compute):
    with pytest.raises(TypeError, match="bfloat16_to_float32"):
        evaluate(compute())


@pytest.mark.parametrize("mode", ["NUMBA", "CVM", "JAX"])
def test_arithmetic_raises_under_each_linker(mode):
    with pytest.raises(TypeError, match="bfloat16_to_float32"):
        evaluate(draw_bits() + 1.0, mode)


def test_moving_masking_and_widening_are_allowed():
    bits, expected = draw_bits(), mrg.Generator(1).normal((2, 3), dtype="bfloat16")
    moved = pt.concatenate([bits.T, bits.T])[[2, 4]]
    rows = scan(lambda row: 2 * mrg.bfloat16_to_float32(row), bits)[0]
    results = evaluate([moved, bits & 0x7FFF, rows, pt.ones_like(bits, "float64") * bits.shape[0]])
    assert_same(results[0], expected.view("uint16").T[[2, 1]])
    np.testing.assert_array_equal(results[1], abs(expected).view("uint16"))
    assert_same(results[2], 2 * expected.astype("float32"))
    assert_same(results[3], np.full((2, 3), 2.0))


def test_symbolic_widening_matches_ml_dtypes_for_every_pattern():
    patterns = np.arange(2**16, dtype="uint16")
    actual = evaluate(mrg.bfloat16_to_float32(pt.constant(patterns)))
    expected = patterns.view(ml_dtypes.bfloat16).astype("float32")
    is_number = ~np.isnan(expected)
    assert_same(actual[is_number].view("uint32"), expected[is_number].view("uint32"))
    assert np.isnan(actual[~is_number]).all()
