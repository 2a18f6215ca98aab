"""Child generators from `fold_in` and `split`, and keys as seeds."""

import hashlib
import struct

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy import stats

import mrgstreams as mrg
from mrgstreams import sequential
from tests.helpers import assert_same, assert_same_state, evaluate, raises_and_keeps_state
from tests.statistics import assert_fits, assert_not_significant, compute_independence_p_value

INTERFACES = [mrg.Generator, mrg.dask.Generator, mrg.MRG_RandomStreams.from_seed]


def get_start(sampler):
    return tuple(sampler.get_state()["rstate"].tolist())


@pytest.mark.parametrize("create_sampler", [*INTERFACES, mrg.MRG_RandomStreams])
def test_fold_in_follows_its_specification(create_sampler):
    parent = create_sampler(7)
    state = parent.get_state()
    for i, text in [(0, b"0x0"), (np.int8(-17), b"-0x11"), (2**64, b"0x10000000000000000")]:
        message = struct.pack("<6i", *get_start(parent)) + text
        digest = hashlib.blake2b(message, digest_size=16, person=b"mrgstreams fold").digest()
        child = parent.fold_in(i)
        assert type(child) is type(parent)
        assert get_start(child) == get_start(mrg.Generator(struct.unpack("<2q", digest)))
    assert_same_state(parent.get_state(), state)


def test_related_generators_have_distinct_states():
    parent = mrg.Generator(7)
    related = [parent.fold_in(i) for i in (-1, 0, 1, 2**64 - 1, 2**64)]
    related += [parent.fold_in(0).fold_in(1), parent.fold_in(1).fold_in(0), mrg.Generator(7)]
    related += [*parent.split(2), parent.fold_in(0), parent, mrg.Generator(8).fold_in(0)]
    assert len(set(map(get_start, related))) == len(related)


def test_children_are_uniform_and_independent():
    parents = [mrg.Generator(seed) for seed in range(3000)]
    first, second = (np.array([p.fold_in(i).uniform() for p in parents]) for i in (0, 1))
    siblings = np.array([parents[0].fold_in(i).uniform() for i in range(3000)])
    own = np.array([parent.uniform() for parent in parents])
    assert_fits(siblings, stats.uniform())
    pairs = [(first, second), (first, own), (siblings[::2], siblings[1::2])]
    assert_not_significant({i: compute_independence_p_value(*pair) for i, pair in enumerate(pairs)})


def test_child_keeps_device():
    assert mrg.Generator(7, device="cuda:1").fold_in(0).device == "cuda:1"
    assert mrg.MRG_RandomStreams.from_seed(7, use_cuda=True).fold_in(0).use_cuda


@pytest.mark.parametrize("create_sampler", INTERFACES)
@pytest.mark.parametrize("i", [1.0, True, "1", (1, 2), None, pt.lscalar()])
def test_non_integer_index_raises(create_sampler, i):
    with pytest.raises(TypeError, match="i must be an integer"):
        create_sampler(7).fold_in(i)


@pytest.mark.parametrize("create_sampler", INTERFACES)
def test_interrupted_split_keeps_state(create_sampler, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    parent = create_sampler(7)
    monkeypatch.setattr(sequential.StreamSequence, "__init__", interrupt)
    with raises_and_keeps_state(parent, KeyboardInterrupt, None):
        parent.split(3)


def test_constant_key_is_a_seed():
    key = mrg.Key(7).split(2)[1].fold_in(3)
    assert_same(mrg.Generator(key).normal(5), evaluate(key.normal(5, dtype="float64")))
    assert {get_start(create(key)) for create in INTERFACES} == {get_start(mrg.Generator(key))}
    assert get_start(mrg.Generator(mrg.Key(-7))) == get_start(mrg.Generator(-7))
    assert mrg.MRG31k3p(mrg.Key(7)).state == mrg.MRG31k3p(7).state


def test_symbolic_key_as_seed_raises():
    with pytest.raises(TypeError, match="symbolic seed"):
        mrg.Generator(mrg.Key(pt.lscalar()))
