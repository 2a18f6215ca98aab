"""The `RandomState` behind a draw of `shared_randomstreams`."""

import copy

import numpy as np
import pytest


@pytest.fixture
def streams(theano):
    return theano.tensor.shared_randomstreams.RandomStreams(1)


@pytest.mark.parametrize("by_item", [False, True])
def test_borrowed_state_aliases_draw_state(streams, by_item):
    draw = streams.uniform((), dtype="float64")
    borrowed = streams[draw.rng] if by_item else draw.rng.get_value(borrow=True)
    borrowed.seed(3)
    values = [draw.eval(), borrowed.uniform(), draw.eval()]
    assert values == np.random.RandomState(3).uniform(size=3).tolist()


def test_unborrowed_and_copied_states_are_independent(streams):
    draw = streams.uniform((), dtype="float64")
    copies = draw.rng.get_value(), copy.deepcopy(streams[draw.rng])
    assert copies[0].uniform() == draw.eval() == copies[1].uniform()


def test_shared_random_state_with_borrow_stays_synchronized(theano, streams):
    generator, draw = np.random.RandomState(3), streams.uniform((), dtype="float64")
    state = theano.shared(generator, borrow=True)
    next_state, sample = theano.clone([draw.update[1], draw], {draw.rng: state})
    draw_sample = theano.function([], sample, updates={state: next_state})
    values = [draw_sample(), generator.uniform(), draw_sample(), state.get_value().uniform()]
    assert values == np.random.RandomState(3).uniform(size=4).tolist()
