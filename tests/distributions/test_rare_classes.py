"""A class has the frequency of its weight, for any magnitude, position and sum of weights."""

import numpy as np
import pytensor
import pytest

import mrgstreams as mrg
from tests.helpers import HASHED_INTERFACES, evaluate
from tests.statistics import assert_not_significant, compute_frequency_p_value

N = 500_000
RARE = 8e-5  # 40 occurrences are expected, and a row's sum stays within Theano's 1e-4 of 1


def count_classes(indices, p):
    return np.bincount(indices.ravel(), minlength=len(p))


def repeat_rows(p):
    return np.broadcast_to(p, (N, len(p)))


# Each takes a function that runs a draw, and weights, and returns the class counts of N samples.
METHODS = {
    "choice": lambda run, p: count_classes(run(lambda s: s.choice(size=N, p=p)), p),
    "choice for each row": lambda run, p: count_classes(
        run(lambda s: s.choice(size=1, p=repeat_rows(p))), p
    ),
    "distinct choice": lambda run, p: count_classes(
        run(lambda s: s.choice(size=1, p=repeat_rows(p), replace=False)), p
    ),
    "wo_replacement": lambda run, p: count_classes(
        run(lambda s: s.multinomial_wo_replacement(n=2, pvals=repeat_rows(p)))[:, 0], p
    ),
    "one trial": lambda run, p: run(lambda s: s.multinomial(pvals=repeat_rows(p))).sum(axis=0),
    "many trials": lambda run, p: run(lambda s: s.multinomial(n=N, pvals=p)),
    "categorical": lambda run, p: count_classes(
        run(lambda s: s.categorical(logits=np.log(p), num_samples=N)), p
    ),
}

# The others sum to 1 without the rare class, with it, or to just under 1 with it.
OTHERS = [[1.0], [0.5, 0.5], [0.75, 0.25 - RARE]]
ROWS = [np.insert(rest, index, RARE) for rest in OTHERS for index in range(len(rest) + 1)]
ROWS += [np.insert([0.5, 0.5 - 9e-5], index, 1e-7) for index in range(3)]


def assert_follows_weights(method, run, weights):
    p_values = {}
    for p in weights:
        counts = METHODS[method](run, p)
        assert counts.sum() == N
        p_values[str(p)] = compute_frequency_p_value(counts, N, p / p.sum(dtype="float64"))
    assert_not_significant(p_values)


@pytest.mark.parametrize("interface", HASHED_INTERFACES)
@pytest.mark.parametrize("method", METHODS)
def test_rare_class_at_each_index_follows_weight(method, interface):
    assert_follows_weights(method, lambda draw: HASHED_INTERFACES[interface](1, draw), ROWS)


@pytest.mark.parametrize("method", METHODS)
def test_rare_float32_class_follows_weight(method):
    with pytensor.config.change_flags(floatX="float32"):
        weights = [p.astype("float32") for p in ROWS]
        assert_follows_weights(
            method, lambda draw: HASHED_INTERFACES["from_seed"](2, draw), weights
        )


@pytest.mark.parametrize("interface", HASHED_INTERFACES)
@pytest.mark.parametrize("method", METHODS)
def test_last_class_does_not_absorb_remainder(method, interface):
    weights = [np.array([0.25, 0.25, 0.25, 1.25])]
    assert_follows_weights(method, lambda draw: HASHED_INTERFACES[interface](3, draw), weights)


def test_categorical_is_exact_with_theano_seeding():
    """Theano had no such method, so there are no numbers to reproduce."""
    weights = [*ROWS, np.array([0.25, 0.25, 0.25, 1.0])]
    srng = mrg.MRG_RandomStreams(4)
    assert_follows_weights("categorical", lambda draw: evaluate(draw(srng)), weights)


def test_rare_class_follows_weight_after_removal():
    """The weights that remain after the first sample sum to just over 1."""
    indices = mrg.Generator(5).choice(size=2, p=repeat_rows([1e30, 1.0, RARE]), replace=False)
    assert (indices[:, 0] == 0).all()
    assert_not_significant(
        {
            "second sample": compute_frequency_p_value(
                (indices[:, 1] == 2).sum(), N, RARE / (1 + RARE)
            )
        }
    )


def test_rare_classes_of_large_softmax_follow_weights():
    logits = np.full(50_000, -21.0, "float32")
    logits[25_000] = 0
    indices = mrg.Generator(6).categorical(logits=logits, num_samples=4 * N)
    probability = np.exp(-21.0) / (1 + 49_999 * np.exp(-21.0))
    counts = (indices < 25_000).sum(), (indices > 25_000).sum()
    assert_not_significant(
        {
            "either side": compute_frequency_p_value(
                counts, 4 * N, probability * np.array([25_000, 24_999])
            )
        }
    )
