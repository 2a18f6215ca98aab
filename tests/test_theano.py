"""Compatibility with Theano's `MRG_RandomStreams`, against results recorded from it."""

import re
from functools import partial

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from mrgstreams import MRG_RandomStreams, rng_mrg
from tests.helpers import DATA, assert_same, assert_same_state, evaluate, run_python
from tests.statistics import assert_fits
from tools import theano_answers, theano_remainders


@pytest.mark.parametrize("floatX", ["float32", "float64"])
def test_recorded_answers(mode, floatX):
    def function(inputs, outputs):
        return pytensor.function(inputs, outputs, mode=mode)

    with pytensor.config.change_flags(floatX=floatX):
        actual = theano_answers.evaluate_draws(function, MRG_RandomStreams, pt, floatX)
    with np.load(DATA / "theano.npz") as file:
        recorded = {key.split(":")[1]: file[key] for key in file if key.startswith(floatX)}
    assert actual.keys() == recorded.keys()
    truncated_states = {f"state {i}" for i in (22, 24)}  # Theano drew spare numbers from these
    for key, expected in recorded.items():
        assert actual[key].dtype == expected.dtype, key
        if key.startswith("bounded"):
            assert np.abs(actual[key] - expected).max() <= 2 * np.spacing(expected.dtype.type(3)), (
                key
            )
        elif key.startswith("normal"):
            std = 2 if "odd" in key or "array" in key else 1
            tolerance = 4e-6 if expected.dtype == "float32" else 1e-14
            assert np.abs(actual[key] - expected).max() <= tolerance * std, key
        elif not key.startswith("truncated") and key not in truncated_states:
            np.testing.assert_array_equal(actual[key], expected, err_msg=key)


@pytest.mark.parametrize("floatX", ["float32", "float64"])
def test_last_class_receives_remaining_probability(floatX):
    function = partial(pytensor.function, mode="FAST_COMPILE")
    with pytensor.config.change_flags(floatX=floatX):
        actual = theano_remainders.evaluate_draws(function, MRG_RandomStreams, pt, floatX)
    with np.load(DATA / "theano-remainders.npz") as recorded:
        for key, counts in actual.items():
            assert_same(counts, recorded[key], key)


@pytest.mark.parametrize("row", [[0.5, 0.75, 0.75], [3.0, 1.0, 1.0], [0.1, 0.1, 0.2]])
def test_unnormalized_row_is_treated_as_weights(row):
    sample = evaluate(MRG_RandomStreams(5).multinomial(pvals=np.tile(row, (20_000, 1))))
    assert_fits(sample.argmax(axis=1), dict(enumerate(np.divide(row, sum(row)))))


@pytest.mark.parametrize("program", ["mlp", "rbm", "vae_rnn"])
def test_ported_program_output_matches_theano(program):
    number = r"-?\d+\.\d+"
    actual = run_python(f"examples/theano_{program}.py").stdout
    recorded = (DATA / f"theano_{program}.txt").read_text()
    assert re.sub(number, "", actual).split() == re.sub(number, "", recorded).split()
    values = [np.array(re.findall(number, text), float) for text in (actual, recorded)]
    np.testing.assert_allclose(*values, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((), 1),
        ((6,), 6),
        ((7,), 1),
        ((10, 12), 20),
        ([10, 12], 20),
        (120, 20),
        ((10**6,), 15360),
        ((np.int64(12),), 15360),
        (pt.lvector(), 15360),
    ],
)
def test_default_nstreams(size, expected):
    assert rng_mrg.guess_n_streams(size) == MRG_RandomStreams().n_streams(size) == expected
    assert MRG_RandomStreams.from_seed(0).n_streams(size) == 256


def test_static_shape_does_not_change_nstreams():
    static, unknown = pt.tensor(shape=(4, 30)), pt.matrix()
    samples = [MRG_RandomStreams(1).uniform(x.shape) for x in (static, unknown)]
    assert samples[0].type.shape == (4, 30)
    f = pytensor.function([static, unknown], samples, mode="FAST_COMPILE", on_unused_input="ignore")
    assert_same(*f(np.ones((4, 30)), np.ones((4, 30))))


@pytest.mark.parametrize("create_streams", [MRG_RandomStreams, MRG_RandomStreams.from_seed])
def test_seed_matches_new_object(create_streams):
    used, new = create_streams(1), create_streams(2)
    samples = [[s.uniform((40,)), s.truncated_normal((9,)), s.normal((3,))] for s in (used, new)]
    first = used.get_state()
    evaluate(samples[0])
    used.seed(2)
    assert_same_state(used.get_state(), new.get_state())
    used.seed()
    assert_same_state(used.get_state(), first)


def test_attributes():
    srng = MRG_RandomStreams(np.int32(7), use_cuda=False)
    sample = srng.uniform((3, 4), nstreams=2)
    ((state, next_state, size, nstreams),) = srng.updates()
    assert (sample.rstate, sample.update) == (state, (state, next_state))
    assert (size, nstreams, state.tag.is_rng) == ((3, 4), 2, True)
    assert_same(state.get_value(), np.array([[7] * 6, rng_mrg.ff_2p72([7] * 6)], np.int32))
    srng.rstate = [7] * 6
    srng.inc_rstate()
    assert_same(srng.rstate, rng_mrg.ff_2p134([7] * 6))
    assert rng_mrg.MRG_RandomStream is MRG_RandomStreams
    assert (rng_mrg.M1, rng_mrg.M2) == (2147483647, 2147462579)


def test_subclass():
    class Streams(MRG_RandomStreams):
        def __init__(self, seed=12345, use_cuda=None):
            super().__init__(seed, use_cuda)

    assert_same(evaluate(Streams(3).uniform(4)), evaluate(MRG_RandomStreams(3).uniform((4,))))
    assert type(Streams.from_seed(0)) is Streams


@pytest.mark.parametrize(
    ("seeds", "error", "message"),
    [
        ([0, -5, -(2**40)], ValueError, "seed must be at least 1.*from_seed"),
        ([rng_mrg.M2], ValueError, "seed must be at most.*from_seed"),
        ([1.5, "1", None, True], TypeError, "seed must be an integer.*from_seed"),
        ([[0.5] * 6], TypeError, "seed must hold integers"),
        ([[1] * 5], ValueError, r"seed must have shape \(6,\)"),
        ([[0, 0, 0, 1, 1, 1], [1] * 5 + [rng_mrg.M2]], ValueError, "seed holds.* no state"),
        ([[2**32 + 1] * 6, [-1] * 6], ValueError, "seed holds.* no state"),
    ],
)
def test_invalid_seed_raises(seeds, error, message):
    for seed in seeds:
        with pytest.raises(error, match=message):
            MRG_RandomStreams(seed)
