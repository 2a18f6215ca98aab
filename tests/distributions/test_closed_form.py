"""Distributions with a closed-form quantile function, at the extremes of the generator's range."""

import numpy as np
import pytensor
import pytest
from scipy import stats

import mrgstreams as mrg
from tests.helpers import assert_same

M1 = 2**31 - 1
WORDS = [1, 2, 1000, 2**29, 2**30 - 1, 2**30, 2**30 + 1, M1 - 1000, M1 - 1, M1]
# The parameters, the reference distribution, and whether a sample increases with its uniform.
INVERTED = {
    "laplace": ({}, stats.laplace, True),
    "logistic": ({}, stats.logistic, True),
    "gumbel": ({}, stats.gumbel_r, True),
    "cauchy": ({}, stats.cauchy, True),
    "weibull": (dict(a=2.0), stats.weibull_min(2), False),
    "normal": (dict(low=-np.inf), stats.norm, True),
}
OTHERS = {"exponential": {}, "lognormal": {}}


def draw_from_words(words, method, dtype, **parameters):
    """Draw from substreams whose next outputs are `words`."""
    # With no second word, the next x is 129 times the third. This y is followed by 0.
    table = [[1, 0, word * pow(129, -1, M1) % M1, 0, 1, 0] for word in words]
    srng = mrg.MRG_RandomStreams.from_seed(0)
    sample = getattr(srng, method)((len(words),), dtype=dtype, **parameters)
    sample.rstate.set_value(np.array(table, np.int32))
    return pytensor.function([], sample, mode="FAST_COMPILE")()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("method", INVERTED)
def test_sample_is_a_quantile_within_the_cell_of_its_word(method, dtype):
    """Both tails keep the resolution of a word, although a float32 near 1 does not."""
    parameters, distribution, is_increasing = INVERTED[method]
    sample = draw_from_words(WORDS, method, dtype, **parameters).astype(float)
    below, above = (distribution.cdf(sample), distribution.sf(sample))[
        :: 1 if is_increasing else -1
    ]
    words = np.array(WORDS)
    cells = np.minimum(words, M1 + 1 - words)
    masses = np.where(words <= 2**30, below, above) * M1
    assert (np.abs(masses - (cells - 0.5)) <= 0.5 + 64 * np.finfo(dtype).eps * cells).all()


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("method", [*INVERTED, *OTHERS])
def test_extreme_words_give_finite_samples(method, dtype):
    parameters = INVERTED[method][0] if method in INVERTED else OTHERS[method]
    # In both orders, since a lognormal takes its radii from the first half.
    for words in (WORDS, WORDS[::-1]):
        assert np.isfinite(draw_from_words(words, method, dtype, **parameters)).all()


def test_exponential_is_positive():
    for dtype in ("float64", "float32"):
        assert (draw_from_words(WORDS, "exponential", dtype) > 0).all()


def test_zero_scale_gives_location():
    generator = mrg.Generator(0)
    for method in ("laplace", "logistic", "gumbel", "cauchy"):
        assert_same(getattr(generator, method)(50, loc=3, scale=0), np.full(50, 3.0))
    assert_same(generator.exponential(50, scale=0), np.zeros(50))
    assert_same(generator.weibull(50, a=5e-324, scale=0), np.zeros(50))
    assert_same(generator.lognormal((50,), sigma=0), np.ones(50))


def test_lognormal_is_exponential_of_normal():
    normal = mrg.Generator(0).normal(1001, avg=1, std=100)
    sample = mrg.Generator(0).lognormal(1001, mean=1, sigma=100)
    np.testing.assert_allclose(sample, np.exp(normal), rtol=1e-15)
