"""On the hashed interfaces, doubles and discrete draws use uniforms of at least 53 bits."""

import numpy as np
import pytensor
import pytest
from scipy import stats

import mrgstreams as mrg
from mrgstreams.engine import kernel
from tests import model
from tests.helpers import HASHED_INTERFACES, assert_same, evaluate, get_first_words
from tests.statistics import (
    assert_fits,
    assert_not_significant,
    compute_fit_p_value,
    compute_frequency_p_value,
    compute_independence_p_value,
)

# Far below the 2**-31 of a word, and far above the rounding of a sum or logarithm.
EPSILON = 2.0**-46


def test_double_extends_its_word_with_more_bits():
    words, sample = get_first_words(1, 5000).astype(float), mrg.Generator(1).uniform(5000)
    assert np.abs(sample * 2**31 - words).max() < 1
    srng = mrg.MRG_RandomStreams.from_seed(1)
    sample = srng.uniform((5000,), dtype="float64")
    _, expected = model.generate_words(sample.rstate.get_value(), 5000)
    evaluate(sample)
    assert_same(sample.rstate.get_value(), expected)


def test_every_bit_is_random():
    bits = (mrg.Generator(1).uniform(200_000) * 2**53).astype(np.int64)
    p_values = {}
    for shift in (0, 8, 16, 24):
        byte = bits >> shift & 255
        p_values[f"bits from {shift}"] = compute_fit_p_value(byte, stats.randint(0, 256))
        p_values[f"bits from {shift}, and the first"] = compute_independence_p_value(byte, bits)
    assert_not_significant(p_values)


def test_wide_range_has_unbiased_parity():
    integers = mrg.Generator(1).uniform((10**6,), high=0.4 * 2**31).astype("int64")
    assert_fits(integers % 2, {0: 0.5, 1: 0.5})


def draw_from_word(word, count, draw):
    """Evaluate `draw` on `count` substreams whose next output is `word`."""
    table = model.make_table_with_next_word(word, count)
    assert set(model.generate_words(table[:100], 100)[0]) == {word}
    sample = draw(mrg.MRG_RandomStreams.from_seed(1), nstreams=count)
    sample.rstate.set_value(table)
    return evaluate(sample)


def test_extreme_words_cover_ends_of_interval():
    low, high = (
        draw_from_word(word, 10**5, lambda s, **k: s.uniform((10**5,), **k))
        for word in (1, model.M1)
    )
    assert low.min() > 0 and high.max() < 1
    for distance in (low, 1 - high):
        assert_fits(distance * 2**31, stats.uniform())


def test_normals_exceed_8_standard_deviations():
    count = 2**20
    cosines, sines = draw_from_word(1, count, lambda s, **k: s.normal((2, count), **k))
    assert np.abs([cosines, sines]).max() > 8
    assert_fits(np.exp(-(cosines**2 + sines**2) / 2) * 2**31, stats.uniform())


RARE = 4e-10  # less than the probability of one word
RARE_EVENTS = {
    "mask": (1, lambda s, n, **k: s.binomial((n,), p=RARE, **k), 1),
    "zero in a mask": (model.M1, lambda s, n, **k: s.binomial((n,), p=1 - RARE, **k), 0),
    "first class": (1, lambda s, n, **k: s.choice(size=n, p=[RARE, 1], **k), 0),
    "last class": (model.M1, lambda s, n, **k: s.choice(size=n, p=[1, RARE], **k), 1),
}


@pytest.mark.parametrize("floatX", ["float32", "float64"])
@pytest.mark.parametrize("name", RARE_EVENTS)
def test_event_rarer_than_one_word_has_exact_frequency(name, floatX):
    (word, draw, event), count = RARE_EVENTS[name], 10**5
    with pytensor.config.change_flags(floatX=floatX):
        sample = draw_from_word(word, count, lambda s, **k: draw(s, count, **k))
    assert_not_significant(
        {name: compute_frequency_p_value((sample == event).sum(), count, RARE * 2**31)}
    )


def stack_complement(p):
    return np.stack([p, 1 - p], axis=-1)


# Whether each element's uniform is below its p, as each method sees it.
IS_BELOW = {
    "mask": lambda s, p: s.binomial(p=p),
    "float32 mask": lambda s, p: s.binomial(p=p, dtype="float32"),
    "multinomial": lambda s, p: s.multinomial(pvals=stack_complement(p))[:, 0],
    "choice": lambda s, p: 1 - s.choice(size=(), p=stack_complement(p)),
    "weights": lambda s, p: 1 - s.choice(size=(), p=stack_complement(p) * 1000),
    "distinct choice": lambda s, p: 1 - s.choice(size=(), p=stack_complement(p), replace=False),
    "categorical": lambda s, p: 1 - s.categorical(logits=np.log(stack_complement(p)))[:, 0],
}


@pytest.mark.parametrize("interface", HASHED_INTERFACES)
@pytest.mark.parametrize("method", IS_BELOW)
def test_probability_within_epsilon_of_uniform_is_resolved(method, interface):
    unit, is_above = mrg.Generator(1).uniform(3000), np.random.default_rng(0).random(3000) < 0.5
    assert (unit * 2**31 % 1).all()
    p = unit + np.where(is_above, EPSILON, -EPSILON)
    for instruction_set in kernel.INSTRUCTION_SETS:
        kernel.configure(instruction_set)
        assert_same(
            HASHED_INTERFACES[interface](1, lambda s: IS_BELOW[method](s, p)) == 1, is_above
        )


@pytest.mark.parametrize("instruction_set", kernel.INSTRUCTION_SETS)
def test_scalar_probability_within_epsilon_of_uniform_is_resolved(instruction_set):
    kernel.configure(instruction_set)
    unit = mrg.Generator(1).uniform(3000)
    for p in np.add.outer(unit[::97], [EPSILON, -EPSILON]).ravel().tolist():
        assert_same(mrg.Generator(1).binomial((3000,), p=p, dtype="bool"), unit < p)
        assert_same(mrg.Generator(1).choice(size=3000, p=[p, 1 - p]) == 0, unit < p)


@pytest.mark.parametrize("floatX", ["float32", "float64"])
def test_theano_bernoulli_compares_rounded_uniform(floatX):
    with pytensor.config.change_flags(floatX=floatX):
        unit = evaluate(mrg.MRG_RandomStreams(1).uniform((20_000,)))
        p = (unit + np.random.default_rng(0).integers(-700, 700, 20_000) / 2**31).clip(0, 1)
        assert_same(evaluate(mrg.MRG_RandomStreams(1).binomial(p.shape, p=p)) == 1, unit < p)


def test_class_boundaries_within_epsilon_are_resolved():
    unit = mrg.Generator(1).uniform(200)
    edges = np.sort(np.add.outer(unit, [EPSILON, -EPSILON]), axis=None)
    indices = mrg.Generator(1).choice(size=200, p=np.diff(edges, prepend=0, append=1))
    assert_same(indices, np.searchsorted(edges, unit))


def test_float32_probabilities_use_full_precision_uniforms():
    unit = mrg.Generator(1).uniform(10**5)
    p = unit.astype("float32")
    assert_same(mrg.Generator(1).binomial(p=p, dtype="bool"), unit < p)
    assert_same(mrg.dask.Generator(1).binomial(p=p, dtype="bool", chunks=30_001), unit < p)
