"""`vectorize_graph` gives each member of a batch its own noise, or raises."""

import pickle

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.graph.replace import vectorize_graph

import mrgstreams as mrg
from tests.helpers import assert_same, evaluate, scan
from tests.ops.serial import assert_in_sequence, draw_serial


@pytest.mark.parametrize("create_sampler", [mrg.MRG_RandomStreams, mrg.Key.from_rng])
@pytest.mark.parametrize("length", [None, 32])
@pytest.mark.parametrize(
    "draw",
    [
        lambda sampler, row: sampler.bernoulli(row.shape),
        lambda sampler, row: sampler.bernoulli((row.shape[0],)),
        lambda sampler, row: sampler.normal(avg=row),
        lambda sampler, row: sampler.dirichlet(row.shape, alpha=[1.0, 2.0]),
        lambda sampler, row: sampler.shuffle_row_elements(row),
        lambda sampler, row: sampler.choice((2,), a=row, replace=False),
        lambda sampler, row: sampler.choice((), a=row),
    ],
    ids=["shape", "length", "parameter", "vectors", "shuffle", "choice", "scalar choice"],
)
def test_vectorizing_over_input_of_fresh_noise_raises(create_sampler, length, draw):
    row = pt.vector(shape=(length,))
    with pytest.raises(NotImplementedError, match="same noise"):
        vectorize_graph(draw(create_sampler(), row), {row: pt.matrix(shape=(None, length))})


@pytest.mark.parametrize("shape", [(4, 3), (None, 3), (None, None)])
def test_vectorizing_over_source_of_batch_size_raises(shape):
    x = pt.matrix(shape=shape)
    size = mrg.batch_size_like(x, (1, 2), input_dim_idx=1)
    sample = mrg.MRG_RandomStreams.from_seed(1).normal(size)
    assert sample.type.shape == (shape[1], 2) and type(pickle.loads(pickle.dumps(size))) is tuple
    actual = sample.eval({x: np.ones((4, 3))}, mode="FAST_COMPILE")
    assert_same(actual, mrg.Generator(1).normal((3, 2)))
    with pytest.raises(NotImplementedError, match="same noise"):
        vectorize_graph(sample, {x: pt.tensor(shape=(None, *shape))})


def test_static_shape_stays_static():
    sample = mrg.MRG_RandomStreams.from_seed(1).normal(pt.matrix(shape=(2, 3)).shape)
    assert sample.type.shape == (2, 3) and len(sample.rstate.get_value()) == 6


@pytest.mark.parametrize("mode", ["FAST_COMPILE", "JAX"])
def test_static_shape_gives_same_samples_as_generator(mode):
    def draw_samples(sampler, x):
        return [sampler.normal(x.shape), sampler.shuffle_row_elements(x), sampler.choice((), a=x)]

    row, values = pt.vector(shape=(5,)), np.arange(5.0)
    samples = draw_samples(mrg.MRG_RandomStreams.from_seed(1), row)
    expected = draw_samples(mrg.Generator(1), values)
    for pair in zip(pytensor.function([row], samples, mode=mode)(values), expected, strict=True):
        assert_same(*pair)


def test_using_static_shape_of_draw_does_not_advance_it():
    sample = draw_serial((3,))
    assert evaluate(mrg.MRG_RandomStreams(2).normal(sample.shape)).shape == (3,)
    assert_in_sequence(evaluate(sample))


def test_vectorizing_over_folded_index_of_random_key():
    index, key = pt.lscalar(), mrg.Key.from_rng()
    batch = vectorize_graph(key.fold_in(index).normal(3), {index: pt.arange(2)})
    actual, *expected = evaluate([batch, key.fold_in(0).normal(3), key.fold_in(1).normal(3)])
    assert_same(actual, expected)


@pytest.mark.parametrize(
    "draw",
    [
        lambda key, x: key.normal(avg=x, std=x),
        lambda key, x: key.gamma((2, 3), shape=x),
        lambda key, x: key.dirichlet(alpha=x),
        lambda key, x: key.multivariate_normal(mean=x, cov=pt.diag(x) + 0.5),
        lambda key, x: key.multivariate_normal(mean=x, chol=pt.diag(x)),
    ],
    ids=["normal", "gamma", "dirichlet", "cov", "chol"],
)
def test_value_and_gradient_over_seeds_match_separate_draws(draw):
    seed, parameter = pt.lscalar(), pytensor.shared(np.array([1.0, 2.0, 3.0]))
    batch = vectorize_graph(draw(mrg.Key(seed), parameter), {seed: pt.arange(2)})
    stack = pt.stack([draw(mrg.Key(index), parameter) for index in range(2)])
    actual, expected = (evaluate([x, pt.grad((x**2).sum(), parameter)]) for x in (batch, stack))
    assert_same(actual[0], expected[0])
    np.testing.assert_allclose(actual[1], expected[1], rtol=1e-12)


@pytest.mark.parametrize("is_vectorized", [False, True])
def test_gradient_of_parameter_broadcast_only_at_run_time_raises(is_vectorized):
    seed, avg = pt.lscalar(), pt.vector()
    sample = mrg.Key(seed).normal((3,), avg=avg)
    sample = vectorize_graph(sample, {seed: pt.arange(2) if is_vectorized else pt.arange(2)[0]})
    with pytest.raises(AssertionError, match="SpecifyShape"):
        pt.grad(sample.sum(), avg).eval({avg: np.zeros(1)}, mode="FAST_COMPILE")


def test_scan_vectorized_over_folded_index_of_random_key():
    index, seed = pt.lscalar(), mrg.Key.from_rng().seed

    def step(seed, index):
        return mrg.Key(seed).fold_in(index).normal(())

    samples = scan(step, non_sequences=[seed, index], n_steps=2, return_updates=False)
    batch, seed = evaluate([vectorize_graph(samples, {index: pt.arange(2)}), seed])
    assert_same(batch, [[evaluate(step(seed, index))] * 2 for index in range(2)])
