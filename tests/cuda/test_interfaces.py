"""Graphs, checkpoints, threads and errors, with the draws on the GPU."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, DRAWS
from tests.helpers import (
    assert_same,
    assert_same_state,
    draw_reference_samples,
    evaluate,
    raises_and_keeps_state,
)

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("floatX", ["float32", "float64"])
@pytest.mark.parametrize("name", ["uniform", "normal", "mask", "binomial", "multinomial", "choice"])
def test_theano_graphs_give_the_same_samples_and_states(name, floatX):
    results = []
    for use_cuda in (False, True):
        srng = mrg.MRG_RandomStreams(5, use_cuda)
        with pytensor.config.change_flags(floatX=floatX):
            f = pytensor.function([], DRAWS[name](srng), mode="FAST_COMPILE")
        results.append(([f(), f()], srng.get_state()))
    assert type(results[1][0][0]) is np.ndarray
    assert_same(results[1][0], results[0][0])
    assert_same_state(results[1][1], results[0][1])


def test_theano_probabilities_that_do_not_sum_to_one():
    pvals = np.tile([[0.2, 0.3, 1.5], [0.3, 0.3, 0.39995], [2.0, 3.0, 5.0]], (9000, 1))
    draws = [mrg.MRG_RandomStreams(5, on).multinomial(n=9, pvals=pvals) for on in (True, False)]
    assert_same(*evaluate(draws))


@pytest.mark.parametrize("mode", ["NUMBA", "CVM", "JAX"])
def test_every_linker(mode):
    draws = [
        mrg.MRG_RandomStreams.from_seed(1, use_cuda=True).normal(9),
        mrg.Key(1).normal(9, target="cuda"),
    ]
    for sample in evaluate(draws, mode):
        assert_same(sample, mrg.Generator(1).normal(9))


def test_bfloat16_in_a_graph():
    draws = [mrg.Key(1).normal(99, dtype="bfloat16", target=t) for t in ("cuda", "cpu")]
    assert_same(*evaluate(draws))


def test_symbolic_rows_and_parameters():
    rows, std = pt.lvector(), pt.dscalar()
    samples = [mrg.Key(1).normal((9, 5), std=std, rows=rows, target=t) for t in ("cuda", "cpu")]
    assert_same(*pytensor.function([rows, std], samples, mode="FAST_COMPILE")([8, 0, -2], 3.0))


def test_gradients():
    shape = pt.dvector()
    gradients = [
        pt.grad(mrg.Key(1).gamma(shape=shape, target=t).sum(), shape) for t in ("cuda", "cpu")
    ]
    assert_same(
        *pytensor.function([shape], gradients, mode="FAST_COMPILE")(np.geomspace(0.01, 1e4, 99))
    )


@pytest.mark.parametrize("parallel", [False, True])
def test_ssj_reference(reference_directory, parallel):
    samples = draw_reference_samples(mrg.rng_mrg.GPU_mrg_uniform, "FAST_COMPILE", parallel)
    assert_same(samples, np.loadtxt(reference_directory / "ssj-12x7x5.txt"))


def test_checkpoints_move_between_devices():
    on_gpu, on_cpu = mrg.MRG_RandomStreams(1, use_cuda=True), mrg.MRG_RandomStreams(2)
    samples = [on_gpu.normal((99,)), on_cpu.normal((99,))]
    evaluate(samples[0])
    on_cpu.set_state(pickle.loads(pickle.dumps(on_gpu)).get_state())
    assert_same(*evaluate(samples))


def test_threads_share_a_generator():
    generator, reference = mrg.Generator(0, "cuda"), mrg.Generator(0)
    with ThreadPoolExecutor(4) as pool:
        samples = list(pool.map(lambda _: generator.uniform(300).get().tobytes(), range(40)))
    assert set(samples) == {reference.uniform(300).tobytes() for _ in range(40)}


def test_initializers():
    on_gpu, on_cpu = (mrg.initializers.he_normal(mrg.Generator(1, d)) for d in ("cuda", "cpu"))
    assert_same(pytensor.shared(on_gpu((5, 6))).get_value(), on_cpu((5, 6)))
    assert_same(evaluate(on_gpu.graph((5, 6))), on_cpu((5, 6)))


def test_shuffles_in_a_graph():
    for name in ("permutation", "multinomial_wo_replacement"):
        assert_same(*evaluate([DRAWS[name](mrg.MRG_RandomStreams(5, on)) for on in (True, False)]))


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_invalid_parameters_raise_as_on_the_cpu(name):
    distribution, generator = DISTRIBUTIONS[name], mrg.Generator(0, "cuda")
    for invalid in distribution.invalid:
        with raises_and_keeps_state(generator, invalid.error, invalid.message):
            distribution.draw(generator, 3, distribution.cases[0] | invalid.changes)


def test_count_overflow_raises():
    with raises_and_keeps_state(generator := mrg.Generator(0, "cuda"), ValueError, "wider dtype"):
        generator.poisson(999, lam=250.0, dtype="uint8")


@pytest.mark.parametrize("size", [True, 3.0, (3.0,), -1, (2**40, 2**40), 2**70, "3"])
def test_invalid_sizes_raise_as_on_the_cpu(size):
    generator = mrg.Generator(0, "cuda")
    generator.uniform(3), generator.uniform(1)  # equal sizes, whose plans are cached
    with pytest.raises((TypeError, ValueError)) as on_cpu:
        mrg.Generator(0).uniform(size)
    with raises_and_keeps_state(generator, on_cpu.type, re.escape(str(on_cpu.value))):
        generator.uniform(size)


def test_out_of_memory_raises():
    generator = mrg.Generator(0, "cuda")
    with raises_and_keeps_state(generator, MemoryError, "cuda:0 is out of memory"):
        generator.uniform(2**42)
