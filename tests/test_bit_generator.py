"""`MRG31k3p` with NumPy's own samplers."""

import copy
import pickle

import dask.array as da
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mrgstreams import MRG31k3p
from tests import model
from tests.helpers import assert_same, get_first_words
from tests.statistics import assert_fits


def test_values_are_three_words_in_base_m1():
    digits = get_first_words(np.random.SeedSequence(7), 6 * 256).reshape(2, 3, 256) - 1
    values = ((digits[:, 0] * model.M1 + digits[:, 1]) * model.M1 + digits[:, 2]).ravel() % 2**64
    assert MRG31k3p(7).random_raw(512).tolist() == values.tolist()
    doubles = np.random.Generator(MRG31k3p(7)).random(512)
    assert (doubles * 2**53).tolist() == (values >> 11).tolist()


@given(st.integers(0, 1000), st.integers(0, 1000), st.integers(0, 2**200))
def test_advance(consumed, position, long_jump):
    bit_generator = MRG31k3p(-7)
    bit_generator.random_raw(consumed)
    bit_generator.advance(long_jump).advance(position - consumed - long_jump)
    assert_same(bit_generator.random_raw(300), MRG31k3p(-7).random_raw(position + 300)[position:])


def test_jumped_is_the_next_stream():
    bit_generator = MRG31k3p(7)
    start = bit_generator.state["state"]["stream"]
    assert bit_generator.jumped(3).state["state"]["stream"] == model.jump_state(start, 3 * 2**134)
    assert bit_generator.state == MRG31k3p(7).state


def test_pickle_copy_and_spawn():
    generator = np.random.Generator(MRG31k3p(7))
    generator.normal(size=333)
    copies = [pickle.loads(pickle.dumps(generator)), copy.deepcopy(generator), generator]
    assert len({g.random(5).tobytes() for g in copies}) == 1
    children = [[child.random() for child in g.spawn(2)] for g in copies]
    assert children[0] == children[1] == children[2] and children[0][0] != children[0][1]
    assert type(generator.spawn(1)[0].bit_generator) is MRG31k3p


def test_seed_seq_replays():
    for bit_generator in (MRG31k3p(), MRG31k3p(5), MRG31k3p((-1, 2))):
        assert MRG31k3p(bit_generator.seed_seq).state == bit_generator.state


def test_state_of_other_bit_generator_raises():
    with pytest.raises(ValueError, match="from the state of an MRG31k3p"):
        MRG31k3p(0).state = np.random.PCG64(0).state


def test_numpy_and_scipy_distributions():
    generator = np.random.Generator(MRG31k3p(0))
    assert_fits(generator.gamma(2.5, size=10**5), stats.gamma(2.5))
    assert_fits(generator.random(10**5, "float32"), stats.uniform())
    sample = stats.beta(2, 3).rvs(10**5, random_state=generator)
    assert_fits(sample, stats.beta(2, 3))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_pytensor_random_variables(mode):
    rng = pytensor.shared(np.random.Generator(MRG31k3p(1)))
    next_rng, sample = pt.random.exponential(size=3, rng=rng).owner.outputs
    f = pytensor.function([], sample, updates={rng: next_rng}, mode=mode)
    assert_same(np.ravel([f(), f()]), np.random.Generator(MRG31k3p(1)).exponential(size=6))


@pytest.mark.parametrize("seed", [[1, 2, 3], np.arange(5), range(1, 4), (9,), [], [3, 2**100]])
def test_sequence_seed(seed):
    assert MRG31k3p(seed).state == MRG31k3p(np.random.SeedSequence(seed)).state


def test_dask_default_rng_uses_numpy_samplers():
    sample = da.random.default_rng(MRG31k3p(1)).normal(size=6, chunks=3).compute()
    children = np.random.Generator(MRG31k3p(1)).spawn(2)
    assert_same(sample, np.ravel([child.normal(size=3) for child in children]))


def test_repr():
    assert repr(MRG31k3p(1).advance(5)).startswith("<MRG31k3p at value 5 of stream [")
