"""Exact properties of categorical draws, choices and permutations."""

import itertools

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import mrgstreams as mrg
from tests import model
from tests.distribution_cases import WEIGHTS
from tests.helpers import assert_same, evaluate
from tests.statistics import assert_fits

N = 100_000


@pytest.mark.parametrize("row", WEIGHTS)
def test_draws_with_replacement_follow_weights(row):
    generator, p = mrg.Generator(0), row / row.sum()
    distribution = dict(enumerate(p))
    assert_fits(generator.choice(size=N, p=row), distribution)
    assert_fits(generator.choice(N, a=[0, 10, 20, 30], p=row) // 10, distribution)
    assert_fits(generator.multinomial(size=N, pvals=row).argmax(axis=1), distribution)
    with np.errstate(divide="ignore"):
        assert_fits(
            generator.categorical(logits=[np.log(row) + 1e4], num_samples=N)[0], distribution
        )


@given(st.integers(1, 300), st.integers(1, 70), st.integers(1, 256), st.sampled_from(["f4", "f8"]))
def test_sample_c_of_row_r_uses_uniform_c_times_rows_plus_r(rows, class_count, sample_count, dtype):
    p = np.random.default_rng(0).dirichlet(np.ones(class_count), rows).astype(dtype)
    unit = mrg.Generator(0).uniform((sample_count, rows)).T
    expected = (p.cumsum(axis=1, dtype="f8")[:, None, :] <= unit[:, :, None]).sum(axis=2)
    assert_same(mrg.Generator(0).choice(size=sample_count, p=p), expected)
    counts = (expected[:, :, None] == np.arange(class_count)).sum(axis=1)
    assert_same(mrg.Generator(0).multinomial(n=sample_count, pvals=np.asfortranarray(p)), counts)


@pytest.mark.parametrize("concentration", [0.01, 1, 100])
@pytest.mark.parametrize("scale", [1, 2.0**-1030, 2.0**1000])
def test_many_samples_match_searchsorted(concentration, scale):
    p = np.random.default_rng(0).dirichlet(np.full(300, concentration), 3) * scale
    p[:, [0, 7, 8, -1]] = 0
    sums, unit = p.cumsum(axis=1), mrg.Generator(0).uniform((9000, 3)).T
    expected = [s.searchsorted(u * s[-1], "right") for s, u in zip(sums, unit, strict=True)]
    assert_same(mrg.Generator(0).choice(size=9000, p=p), expected)


def test_categorical_is_softmax():
    logits = np.random.default_rng(0).normal(size=(50, 30)) * 5
    expected = mrg.Generator(0).choice(size=40, p=special.softmax(logits, axis=-1))
    assert_same(mrg.Generator(0).categorical(logits=logits, num_samples=40), expected)
    extreme = mrg.Generator(0).categorical(logits=[[-1e308, 1e308, -np.inf]], num_samples=3)
    assert extreme.tolist() == [[1, 1, 1]]


def test_uniform_beyond_sum_selects_class_with_positive_weight():
    sample = mrg.MRG_RandomStreams().multinomial(pvals=[[0.0, 0.33333, 0.33333, 0.33333, 0.0]])
    sample.rstate.set_value([model.make_state_with_next_word(model.M1)])
    assert evaluate(sample)[0, 1:4].sum() == 1


def test_choice_without_replacement_is_uniform():
    generator = mrg.Generator(0)
    samples = np.array([generator.choice(3, a=5, replace=False) for _ in range(20_000)])
    assert_fits(samples, dict.fromkeys(itertools.permutations(range(5), 3), 1 / 60))


@given(st.integers(1, 3000), st.sampled_from([0, 1, 50, 10**4, 10**6, 10**15]))
def test_choice_without_replacement_is_fisher_yates(sample_count, unselected_count):
    total = sample_count + unselected_count
    swapped, expected = {}, []
    for index, swap_index in enumerate(
        mrg.Generator(0).integers(sample_count, low=np.arange(sample_count), high=total).tolist()
    ):
        expected.append(swapped.get(swap_index, swap_index))
        swapped[swap_index] = swapped.get(index, index)
    assert mrg.Generator(0).choice(sample_count, a=total, replace=False).tolist() == expected


def test_result_shapes_in_edge_cases():
    generator = mrg.Generator(0)
    assert generator.multinomial(pvals=np.ones((2, 3, 4))).shape == (2, 3, 4)
    assert generator.multinomial(n=0, pvals=WEIGHTS).tolist() == [[0] * 4] * 3
    assert generator.choice((5, 2), a=np.ones((7, 3))).shape == (5, 2, 3)
    assert generator.choice(2, a=["a"]).tolist() == ["a", "a"]
    assert generator.choice(None, a=5).shape == ()
    assert generator.choice(0, a=0).shape == (0,)
    assert generator.permutation(n=0).shape == (0,)
    assert generator.categorical(logits=np.ones((0, 3)), num_samples=2).shape == (0, 2)


def test_symbolic_items_and_counts_match_generator(mode):
    x, n = pt.matrix(), pt.iscalar()
    key = mrg.Key(0)
    draws = [
        key.shuffle_row_elements(x),
        key.choice(n, a=x, replace=False),
        key.permutation(n=n),
        key.categorical(logits=x, num_samples=n),
    ]
    generators = [mrg.Generator(0) for _ in draws]
    expected = [
        generators[0].shuffle_row_elements(WEIGHTS),
        generators[1].choice(2, a=WEIGHTS, replace=False),
        generators[2].permutation(n=2),
        generators[3].categorical(logits=WEIGHTS, num_samples=2),
    ]
    for value, expected_value in zip(
        pytensor.function([x, n], draws, mode=mode)(WEIGHTS, 2), expected, strict=True
    ):
        assert_same(value, expected_value)
