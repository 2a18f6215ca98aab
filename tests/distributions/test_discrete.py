"""Exact properties of Bernoulli draws, integers and bits."""

import numpy as np
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrgstreams as mrg
from tests import model
from tests.helpers import assert_same, get_first_words
from tests.statistics import assert_fits

N = 100_000


def create_uniform_pmf(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int8",
        "uint8",
        "int16",
        "uint32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    ],
)
@pytest.mark.parametrize("p", [0.0, 0.3, 1.0, np.linspace(0, 1, 999, dtype="float32")])
def test_bernoulli_compares_uniform_with_p(dtype, p):
    mask = mrg.Generator(0).binomial(size=999, p=p, dtype=dtype)
    assert mask.dtype.name == dtype
    assert_same(mask.astype("float64"), 1.0 * (mrg.Generator(0).uniform(999) < p))


def test_symbolic_single_trial_is_bernoulli():
    n = pt.lscalar()
    sample = mrg.Key(0).binomial(50, n=n, p=0.4).eval({n: 1}, mode="FAST_COMPILE")
    assert_same(sample, mrg.Generator(0).binomial(50, n=1, p=0.4))


def test_strides_of_n_do_not_change_sample():
    n = np.broadcast_to(1, 50)
    assert_same(mrg.Generator(0).binomial(n=n), mrg.Generator(0).binomial(n=n.copy()))


def test_integers_are_uniform():
    generator = mrg.Generator(0)
    assert_fits(generator.integers(N, low=-3, high=4), create_uniform_pmf(range(-3, 4)))
    assert_fits(generator.integers((N,), high=5, dtype="uint8"), create_uniform_pmf(range(5)))
    assert_fits(generator.random_integers(N, low=1, high=6), create_uniform_pmf(range(1, 7)))
    wide = generator.integers(N, low=-(2**62), high=2**63)  # where modulo bias would be large
    assert_fits(wide // 2**62, create_uniform_pmf([-1, 0, 1]))
    assert_fits(wide % 16, create_uniform_pmf(range(16)))


int64s = st.integers(-(2**63), 2**63 - 1) | st.sampled_from(
    [0, 2**32 - 1, 2**32, 2**63 - 1, -(2**63)]
)


@given(int64s, int64s, st.booleans())
def test_integers_match_exact_arithmetic(a, b, use_array):
    """Each is the floor of the range times a fraction in base M1, which bounds the bias."""
    low, high = sorted((a, b))
    digits = get_first_words(0, 200).reshape(4, 50) - 1
    used = digits[: 3 if high - low < 2**32 else 4]
    numerator = sum(digit * model.M1**power for power, digit in enumerate(used[::-1]))
    expected = low + numerator * (high - low + 1) // model.M1 ** len(used)
    lows = np.full(50, low) if use_array else low
    sample = mrg.Generator(0).random_integers(50, low=lows, high=high)
    assert sample.tolist() == expected.tolist()


def test_bits_are_uniform_and_consistent_across_dtypes():
    words = mrg.Generator(0).bits(2 * N)
    assert_same(mrg.Generator(0).bits(N, dtype="uint64"), words.view("uint64"))
    assert_same(mrg.Generator(0).bits(2 * N, dtype="int8"), words.astype("int8"))
    for shift in (0, 8, 16, 24):
        assert_fits(words >> shift & 255, create_uniform_pmf(range(256)))
