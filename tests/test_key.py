"""Stateless keys, rows of a draw, and the independence of seeds."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.graph.basic import clone
from scipy import stats

import mrgstreams as mrg
from mrgstreams.engine.seeding import create_hashed_state
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same, evaluate, scan
from tests.statistics import SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_outputs_are_equal_exactly_when_seeds_are(mode, dtype):
    seed = pt.vector(dtype=dtype)
    key = mrg.Key(seed)
    f = pytensor.function(
        [seed], [key.bits((2, 2)), mrg.Key((seed[0], seed[1])).bits([2, 2]), key.seed], mode=mode
    )
    limits = np.iinfo(dtype)
    seeds = [(0, 0), (0, 1), (1, 0), (-1, 0), (0, -1), (limits.min, limits.max), (limits.max, 0)]
    for pair in seeds:
        from_vector, from_scalars, actual_seed = f(np.array(pair, dtype))
        assert_same(from_vector, mrg.Generator(pair).bits((2, 2)))
        assert_same(from_scalars, from_vector)
        assert tuple(actual_seed) == pair
    assert len({f(np.array(pair, dtype))[0].tobytes() for pair in seeds}) == len(seeds)
    with pytest.raises(ValueError, match="two integers"):
        key.bits(2).eval({seed: np.array([1, 2, 3], dtype)}, mode=mode)


@pytest.mark.parametrize(
    ("dtype", "value"), [("int8", -3), ("uint32", 2**32 - 1), ("uint64", 2**63 + 5)]
)
def test_symbolic_and_constant_derivation_agree(mode, dtype, value):
    def draw_from_derived_keys(seed, i):
        key = mrg.Key(seed)
        return [k.bits(2) for k in (key, key.fold_in(i), *key.split(2), key.split(2)[1].fold_in(i))]

    i = pt.scalar(dtype=dtype)
    symbolic = pytensor.function([i], draw_from_derived_keys(i, i), mode=mode)(
        np.array(value, dtype)
    )
    assert_same(symbolic, evaluate(draw_from_derived_keys(value, value)))
    assert len({sample.tobytes() for sample in symbolic}) == 5


@pytest.mark.parametrize(
    ("seed", "error", "message"),
    [
        (None, TypeError, "a Key needs a seed"),
        (1.5, TypeError, "seed must be an integer"),
        (pt.dscalar(), TypeError, "one or two integers"),
        (pt.lmatrix(), TypeError, "one or two integers"),
        (pt.tensor(dtype="int64", shape=(3,)), TypeError, "one or two integers"),
        ((1, 2, 3), ValueError, "an integer or a pair"),
    ],
)
def test_invalid_seed_raises(seed, error, message):
    with pytest.raises(error, match=message):
        mrg.Key(seed)


def test_hash_matches_known_answers():
    assert create_hashed_state(0).tolist() == [
        1362256928,
        845921461,
        943510239,
        269509299,
        2107129058,
        1832483119,
    ]
    assert create_hashed_state((-1, 2**62)).tolist() == [
        1534882692,
        1838267487,
        2130911612,
        86916274,
        782322602,
        1696684972,
    ]
    assert evaluate(mrg.Key(0).split(2)[1].seed).tolist() == [
        -7856221358537176462,
        -8566335175692276555,
    ]
    assert evaluate(mrg.Key(0).fold_in(1).seed).tolist() == [
        -2955802271318652346,
        1390958682897993437,
    ]


def draw_uniforms_from_keys(keys):
    return [mrg.Generator(seed).uniform(2000) for seed in evaluate([key.seed for key in keys])]


FAMILIES = {
    "seeds": lambda: [mrg.Generator(seed).uniform(2000) for seed in range(101)],
    "second integers": lambda: [mrg.Generator((0, seed)).uniform(2000) for seed in range(101)],
    "children": lambda: [child.uniform(2000) for child in mrg.Generator(0).split(101)],
    "split keys": lambda: draw_uniforms_from_keys(mrg.Key(0).split(101)),
    "folded keys": lambda: draw_uniforms_from_keys(mrg.Key(0).fold_in(i) for i in range(101)),
}


def compute_p_values(samples):
    """Test the correlations of all pairs, the largest one, and the second differences mod 1."""
    scores = np.corrcoef(samples)[np.triu_indices(len(samples), 1)] * np.sqrt(samples.shape[1])
    largest = 2 * stats.norm.sf(np.abs(scores).max()) * len(scores)
    differences = np.diff(samples, 2, axis=0).ravel() % 1
    return stats.kstest(scores, "norm").pvalue, largest, stats.kstest(differences, "uniform").pvalue


@pytest.mark.parametrize("family", FAMILIES)
def test_family_of_seeds_is_independent(family):
    assert min(compute_p_values(np.array(FAMILIES[family]()))) > SIGNIFICANCE_LEVEL


def test_independence_test_detects_theano_seeding():
    samples = [mrg.MRG_RandomStreams(seed).eager.uniform(2000) for seed in range(1, 102)]
    assert max(compute_p_values(np.array(samples))[1:]) < 1e-100


def test_symbolic_rows(mode):
    index, rows = pt.imatrix(), np.array([[30, 0], [-1, 0]], "int32")
    names = ["uniform, arrays", "normal, float32", "mask", "bits, example 1"]
    draws = [DRAWS[name] for name in names]
    f = pytensor.function([index], [draw(mrg.Key(1), rows=index) for draw in draws], mode=mode)
    for draw, sample in zip(draws, f(rows.T), strict=True):
        assert_same(sample, draw(mrg.Generator(1))[rows.T])
    assert f(rows[:0])[0].shape == (0, 2, 11)
    with pytest.raises(IndexError, match=r"out of (range|bounds)"):
        f(rows + 2)


def test_rows_and_gradient_of_huge_draw():
    index, std = pt.lvector(), pt.vector()
    rows = mrg.Key(1).normal((10**11, 4), std=std, rows=index)
    f = pytensor.function([index, std], [rows, pt.grad(rows.sum(), std)], mode="FAST_COMPILE")
    sample, gradient = f([10**11 - 1, 5, 10**11 - 1], np.ones(4))
    assert_same(sample[0], sample[2])
    np.testing.assert_allclose(gradient, sample.sum(axis=0))
    with pytest.raises(IndexError, match="100000000000"):
        f([10**11], np.ones(4))


def test_batch_size_like():
    x = pt.matrix()
    sample = mrg.Key(1).uniform(mrg.batch_size_like(x, [4, -1], 0, 1))
    assert sample.eval({x: np.ones((7, 2))}, mode="FAST_COMPILE").shape == (4, 7)
    assert mrg.batch_size_like(np.ones((7, 2)), (None, 3), input_dim_idx=-1) == (2, 3)
    with pytest.raises(ValueError, match="input_dim_idx"):
        mrg.batch_size_like(x, (1, 3), input_dim_idx=2)


@pytest.mark.filterwarnings("ignore:The RandomType SharedVariables")  # JAX works on a copy
@pytest.mark.parametrize("mode", ["NUMBA", "FAST_COMPILE", "JAX"])  # object mode would warn
def test_key_from_rng_is_new_at_each_call(mode):
    key = mrg.Key.from_rng()
    f = pytensor.function([], [key.seed, key.normal(2)], mode=mode)
    results = [f() for _ in range(3)]
    assert len({tuple(seed.tolist()) for seed, _ in results}) == 3
    for seed, sample in results:
        assert_same(sample, mrg.Generator(np.array(seed)).normal(2))


def test_clone_of_key_from_rng_advances_same_generator():
    sample, reference = (mrg.Key.from_rng(np.random.default_rng(1)).normal(()) for _ in range(2))
    cloned = clone([], [sample])[1][0]
    actual = [evaluate(value) for value in (cloned, cloned, sample, cloned)]
    assert_same(actual, [evaluate(reference) for _ in range(4)])
    assert len(np.unique(actual)) == 4


@pytest.mark.parametrize("cloned", [False, True])
def test_key_from_rng_advances_without_scan_updates(cloned):
    def evaluate_twice(with_updates):
        rng = np.random.default_rng(1)
        steps, updates = scan(lambda: mrg.Key.from_rng(rng).normal(()), n_steps=3)
        if cloned and not with_updates:
            steps = clone([], [steps])[1][0]
        f = pytensor.function(
            [], steps, updates=updates if with_updates else {}, mode="FAST_COMPILE"
        )
        return [f(), f()]

    assert_same(evaluate_twice(False), evaluate_twice(True))
    assert len(np.unique(evaluate_twice(False))) == 6


def test_key_from_given_generator_is_reproducible():
    def draw_seeds(rng, is_explicit):
        key = mrg.Key.from_rng(rng)
        updates = {rng: key.next_rng} if is_explicit else {}
        f = pytensor.function([], key.seed, updates=updates, mode="FAST_COMPILE")
        return {tuple(f()) for _ in range(3)}

    for make, is_explicit in [(pytensor.shared, True), (lambda rng: rng, False)]:
        first, again = (draw_seeds(make(np.random.default_rng(1)), is_explicit) for _ in range(2))
        assert first == again and len(first) == 3
    with pytest.raises(TypeError, match="rng must be one of PyTensor's generators"):
        mrg.Key.from_rng(1)


def test_numpy_generator_as_seed_advances():
    rng = np.random.default_rng(1)
    pairs = np.random.PCG64(1).random_raw((3, 2))
    samples = [
        mrg.Generator(rng).bits(2),
        evaluate(mrg.MRG_RandomStreams.from_seed(rng).bits(2)),
        evaluate(mrg.Key(rng).bits(2)),
    ]
    assert_same(samples, [mrg.Generator(pair).bits(2) for pair in pairs])


def test_repr():
    assert [repr(mrg.Key(seed)) for seed in (7, (-1, 2))] == ["Key(7)", "Key((-1, 2))"]
    assert repr(mrg.Key(pt.lscalar())) == "<Key of a symbolic seed>"


@pytest.mark.filterwarnings("ignore:The RandomType SharedVariables")
def test_jax_functions_of_one_key_from_rng_have_different_noise():
    def draw_from_two_functions():
        sample = mrg.Key.from_rng(np.random.default_rng(1)).normal(())
        functions = [pytensor.function([], sample, mode="JAX") for _ in range(2)]
        return [float(function()) for function in functions * 2]

    samples = draw_from_two_functions()
    assert len(set(samples)) == 4 and draw_from_two_functions() == samples
