"""`mrgstreams.random.default_rng`. tools/numpy_suite.py also runs NumPy's own tests on it."""

import collections
import copy
import inspect
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mrgstreams as mrg
from mrgstreams.random import Generator, default_rng
from tests.helpers import assert_same
from tests.statistics import assert_fits, assert_not_significant

P = [0.2, 0.3, 0.5]
# NumPy's method and its parameters, then the method of `mrgstreams.Generator` and its parameters.
KERNEL_CALLS = [
    ("random", (), "uniform", {}),
    ("standard_normal", (), "normal", {}),
    ("standard_exponential", (), "exponential", {}),
    ("standard_gamma", (2.5,), "gamma", {"shape": 2.5}),
    ("standard_cauchy", (), "cauchy", {}),
    ("standard_t", (3,), "student_t", {"df": 3}),
    ("uniform", (-1, 3), "uniform", {"low": -1, "high": 3}),
    ("normal", (1, 3), "normal", {"avg": 1, "std": 3}),
    ("lognormal", (1, 0.5), "lognormal", {"mean": 1, "sigma": 0.5}),
    ("exponential", (3,), "exponential", {"scale": 3}),
    ("weibull", (1.5,), "weibull", {"a": 1.5}),
    ("laplace", (1, 3), "laplace", {"loc": 1, "scale": 3}),
    ("logistic", (1, 3), "logistic", {"loc": 1, "scale": 3}),
    ("gumbel", (1, 3), "gumbel", {"loc": 1, "scale": 3}),
    ("gamma", (0.5, 3), "gamma", {"shape": 0.5, "scale": 3}),
    ("chisquare", (3,), "chisquare", {"df": 3}),
    ("beta", (2, 5), "beta", {"a": 2, "b": 5}),
    ("integers", (3, 9), "integers", {"low": 3, "high": 9}),
    ("binomial", (20, 0.3), "binomial", {"n": 20, "p": 0.3}),
    ("binomial", (1, 0.3), "bernoulli", {"p": 0.3}),
    ("negative_binomial", (2.5, 0.3), "negative_binomial", {"n": 2.5, "p": 0.3}),
    ("poisson", (3,), "poisson", {"lam": 3}),
    ("geometric", (0.3,), "geometric", {"p": 0.3}),
    ("dirichlet", ([1, 2, 7],), "dirichlet", {"alpha": [1, 2, 7]}),
    ("multinomial", (9, [0.25, 0.25, 0.1]), "multinomial", {"n": 9, "pvals": [0.25, 0.25, 0.5]}),
    ("multinomial", (999, P), "multinomial", {"n": 999, "pvals": P}),
    ("choice", (7,), "choice", {"a": 7}),
]
METHODS = sorted(name for name in vars(Generator) if not name.startswith("_"))

use_kernels_for_small_arrays = mock.patch.object(mrg.random, "_MIN_KERNEL_SIZE", 2)


def create_reference(seed):
    """Return the eager generator whose first draw is the first kernel draw of `default_rng`."""
    return mrg.Generator(mrg.MRG31k3p(seed).random_raw(2))


@pytest.mark.parametrize("name", METHODS)
def test_signature_and_docstring_are_numpys(name):
    actual, expected = (
        [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]
        for method in (getattr(Generator, name), getattr(np.random.Generator, name))
    )
    assert actual == expected
    assert inspect.getdoc(getattr(Generator, name)) == inspect.getdoc(
        getattr(np.random.Generator, name)
    )


@pytest.mark.parametrize(("name", "parameters", "eager_name", "keywords"), KERNEL_CALLS)
def test_array_is_kernel_draw_with_numpys_distribution(name, parameters, eager_name, keywords):
    rng, size = default_rng(7), (100, 200)
    actual = getattr(rng, name)(*parameters, size)
    assert_same(actual, getattr(create_reference(7), eager_name)(size=size, **keywords))
    assert rng.bit_generator.state["state"]["position"] == 2
    expected = getattr(np.random.default_rng(7), name)(*parameters, size)
    columns = (sample.reshape(20_000, -1).T for sample in (actual, expected))
    tests = (stats.ks_2samp(*pair, method="asymp") for pair in zip(*columns, strict=True))
    assert_not_significant({i: test.pvalue for i, test in enumerate(tests)})
    if parameters and name not in ("dirichlet", "multinomial", "choice"):
        arrays = [np.full(size, parameters[0]), *([value] for value in parameters[1:])]
        assert_same(getattr(default_rng(7), name)(*arrays), actual)


@pytest.mark.parametrize(("name", "parameters"), [call[:2] for call in KERNEL_CALLS])
@pytest.mark.parametrize("size", [None, (), 0, 10, (2, 5)])
def test_small_sample_is_numpys(name, parameters, size):
    actual = getattr(default_rng(7), name)(*parameters, size)
    expected = getattr(np.random.Generator(mrg.MRG31k3p(7)), name)(*parameters, size)
    assert type(actual) is type(expected)
    assert_same(actual, expected)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.normal(size=np.int16(n)),
        lambda rng, n: rng.normal(size=[np.uint8(n // 4), np.uint8(4)]),
        lambda rng, n: rng.normal(np.zeros((n // 4, 1)), np.ones(4)),
        lambda rng, n: rng.random(out=np.empty(n)),
        lambda rng, n: rng.dirichlet(np.ones(n)),
        lambda rng, n: rng.dirichlet([1, 2], n // 2),
        lambda rng, n: rng.multinomial(9, [0.5, 0.5], n // 2),
        lambda rng, n: rng.multinomial([9] * (n // 2), [0.5, 0.5]),
        lambda rng, n: rng.choice(3, n, p=P),
        lambda rng, n: rng.choice(1000, n, replace=False),
        lambda rng, n: rng.permutation(n),
        lambda rng, n: rng.shuffle([0] * n),
        lambda rng, n: rng.shuffle(np.zeros(n)),
        lambda rng, n: rng.permuted(np.zeros((2, n // 2)), axis=1),
    ],
)
def test_kernels_draw_from_512_elements(draw):
    for element_count in 511, 512:
        rng = default_rng(7)
        draw(rng, element_count)
        is_kernel_draw = rng.bit_generator.state["state"]["position"] == 2
        assert is_kernel_draw == (element_count == 512)


@pytest.mark.parametrize("length", [5, 511, 512])
def test_order_depends_only_on_length(length):
    order = default_rng(7).permutation(length)
    items, table = list(range(length)), np.arange(length * 200).reshape(length, 200)
    expected = table[order]
    assert_same(default_rng(7).permutation(table.T, axis=1), expected.T)
    default_rng(7).shuffle(items)
    default_rng(7).shuffle(table)
    assert items == order.tolist()
    assert_same(table, expected)


def test_list_shuffle_keeps_reference_counts():
    items = [object() for _ in range(1000)]
    expected = {id(item): sys.getrefcount(item) for item in items}
    default_rng(7).shuffle(items)
    assert {id(item): sys.getrefcount(item) for item in items} == expected


def test_known_answers():
    rng = default_rng(2027)
    assert rng.integers(1000, size=512)[:3].tolist() == [380, 261, 258]
    assert rng.random(512)[:2].tolist() == [0.44450127992425686, 0.7539426227874996]
    assert rng.permutation(512)[:5].tolist() == [178, 438, 170, 54, 253]


@use_kernels_for_small_arrays
def test_options_reach_the_kernel():
    out = np.empty((3, 4), np.float32)
    assert default_rng(7).standard_gamma([1, 2, 3, 4], dtype=np.float32, out=out) is out
    assert_same(out, create_reference(7).gamma((3, 4), shape=[1, 2, 3, 4], dtype="float32"))
    assert_same(
        default_rng(7).integers(255, size=9, dtype=np.uint8, endpoint=True),
        create_reference(7).integers((9,), high=256, dtype="uint8"),
    )
    assert default_rng(7).bytes(7) == create_reference(7).bits((2,)).tobytes()[:7]
    assert_same(
        default_rng(7).multivariate_normal([1, 2], np.eye(2), 5, method="cholesky"),
        create_reference(7).normal((5, 2), avg=[1, 2]),
    )


@pytest.mark.parametrize(("replace", "p"), [(True, P), (False, P), (False, None)])
@use_kernels_for_small_arrays
def test_choice_along_axis(replace, p):
    items = np.arange(24).reshape(2, 3, 4)
    indices = create_reference(7).choice(size=(1, 2), a=3, replace=replace, p=p)
    assert_same(default_rng(7).choice(items, (1, 2), replace, p, axis=-2), items[:, indices])


@use_kernels_for_small_arrays
def test_shuffle_gives_every_container_the_same_order():
    order = create_reference(7).permutation(n=20)
    assert_same(default_rng(7).permutation(20), order)
    table = np.arange(60).reshape(3, 20)
    assert_same(default_rng(7).permutation(table, axis=1), table[:, order])
    masked = np.ma.masked_less(np.arange(20), 5)
    for items in list(range(20)), collections.deque(range(20)), np.arange(20, dtype=object), masked:
        default_rng(7).shuffle(items)
        assert np.asarray(items).tolist() == order.tolist()
    assert_same(masked.mask, order < 5)


@use_kernels_for_small_arrays
def test_large_shuffle_uses_bounded_buffer(monkeypatch):
    monkeypatch.setattr(mrg.random, "_SHUFFLE_BUFFER_BYTES", 200)
    table = np.arange(7 * 20 * 3).reshape(7, 1, 20, 3)
    expected = table[:, :, create_reference(7).permutation(n=20)]
    default_rng(7).shuffle(table, axis=2)
    assert_same(table, expected)


@pytest.mark.parametrize("axis", [0, -1])
def test_permuted_shuffles_each_slice(axis):
    table = np.moveaxis(np.arange(3 * 6000).reshape(6000, 3), -1, axis)
    result = default_rng(7).permuted(table, axis=axis)
    assert_same(np.sort(result, axis), table)
    assert_fits(np.moveaxis(result % 3, axis, -1)[:, 0], stats.randint(0, 3))
    assert default_rng(7).permuted(table, axis=axis, out=table) is table
    assert_same(table, result)


SCALARS = [0, 1, 3, -1, 0.0, -0.0, 0.5, 2.5, np.nan, np.inf, 1e19, 2**63, True, None, "1", 1j]
VALUES = st.sampled_from(
    [
        *SCALARS,
        *([value] * 3 for value in SCALARS),
        *(P, [0.5, 0.5, 0], [], [P], [[1], [2]], [[1], [2, 3]], np.float32(0.5), np.array(2)),
        *(np.array([1, 2, 3], dtype) for dtype in ("u1", "u8", ">i8", "f2", "g", "O")),
    ]
)
OPTION_VALUES = {
    "size": st.sampled_from(
        [None, None, (), 0, 1, 3, 3, (2, 3), [2, 3], (0, 3), np.array([3]), -1, 3.0, True, 2**62]
    ),
    "dtype": st.sampled_from([None, float, int, bool, "f4", "f2", "i1", "u8", ">f8", "bfloat"]),
    "out": st.sampled_from([None, np.empty(3), np.empty(3, "f4"), np.empty((3, 2)).T, [0.0] * 3]),
    "axis": st.sampled_from([0, 1, -1, 2, None]),
    "method": st.sampled_from(["zig", "inv"]),
    "length": st.sampled_from([0, 1, 5, -1, 2.0, np.int8(3)]),
    **dict.fromkeys(["replace", "endpoint", "shuffle"], st.booleans()),
}


def describe_outcome(rng, name, arguments):
    """Return the error, or the type, shape and dtype of the result and the warning categories."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = getattr(rng, name)(**copy.deepcopy(arguments))
        except Exception as error:
            return type(error), str(error)
    categories = {warning.category for warning in caught}
    return type(result), np.shape(result), getattr(result, "dtype", None), categories


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=20)
@given(data=st.data())
def test_result_types_and_errors_are_numpys(name, data):
    arguments = {}
    for parameter in list(inspect.signature(getattr(Generator, name)).parameters.values())[1:]:
        if parameter.default is parameter.empty or data.draw(st.booleans()):
            arguments[parameter.name] = data.draw(OPTION_VALUES.get(parameter.name, VALUES))
    expected = describe_outcome(np.random.Generator(mrg.MRG31k3p(7)), name, arguments)
    assert describe_outcome(default_rng(7), name, arguments) == expected, arguments
    with mock.patch.object(mrg.random, "_MIN_KERNEL_SIZE", 2):
        assert describe_outcome(default_rng(7), name, arguments) == expected, arguments


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(0, [1, -1]),
        lambda rng: rng.normal(0, [1, 1], 3),
        lambda rng: rng.integers(5, 5, 3),
        lambda rng: rng.choice(3, 4, replace=False),
        lambda rng: rng.random(3, out=np.empty(4)),
    ],
)
@use_kernels_for_small_arrays
def test_invalid_call_keeps_state(draw):
    rng = default_rng(7)
    rng.bit_generator.advance(255)  # so that the seed's two values lie in different buffers
    state = rng.bit_generator.state
    with pytest.raises(ValueError):
        draw(rng)
    assert rng.bit_generator.state == state
    assert_same(rng.random(3), Generator(mrg.MRG31k3p(7).advance(255)).random(3))


@use_kernels_for_small_arrays
def test_bit_generator_holds_all_state():
    rng = default_rng(7)
    rng.normal(size=3), rng.vonmises(0, 1), rng.shuffle([1, 2, 3])
    restored = default_rng()
    restored.bit_generator.state = rng.bit_generator.state
    copies = [restored, pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng), rng]
    assert len({(type(g), g.random(), g.random(3).tobytes()) for g in copies}) == 1
    children = [[child.random(2).tolist() for child in g.spawn(2)] for g in copies[1:]]
    assert children[0] == children[1] == children[2] and children[0][0] != children[0][1]
    assert type(rng.spawn(1)[0]) is Generator


def test_concurrent_draws_do_not_overlap():
    shared, serial = default_rng(7), default_rng(7)
    with ThreadPoolExecutor(4) as pool:
        samples = list(pool.map(lambda _: shared.random(20_000)[-1], range(200)))
    assert sorted(samples) == sorted(serial.random(20_000)[-1] for _ in range(200))


@pytest.mark.parametrize("seed", [7, True, 2**70, [1, 2], [1, 0, 2], np.array([1, 2])])
def test_seed_sequence_is_numpys(seed):
    actual, expected = (
        create(seed).bit_generator.seed_seq for create in (default_rng, np.random.default_rng)
    )
    assert_same(actual.entropy, expected.entropy)
    assert_same(actual.pool, expected.pool)


@pytest.mark.parametrize("seed", [-7, (-1, 2), mrg.Key((1, 2))])
def test_seed_that_numpy_rejects_goes_to_bit_generator(seed):
    assert default_rng(seed).bit_generator.state == mrg.MRG31k3p(seed).state


def test_default_rng_arguments():
    rng = default_rng(np.random.SeedSequence(7))
    assert default_rng(rng) is np.random.default_rng(rng) is rng
    assert rng.bit_generator.state == default_rng(7).bit_generator.state
    for source in mrg.MRG31k3p(7), np.random.PCG64(7), np.random.RandomState(7):
        assert type(default_rng(source)) is np.random.Generator
    with pytest.raises(TypeError, match="must be an MRG31k3p, got PCG64"):
        Generator(np.random.PCG64(7))


@use_kernels_for_small_arrays
def test_scipy_pandas_and_initializers_accept_it():
    assert_same(stats.norm.rvs(size=5, random_state=default_rng(7)), create_reference(7).normal(5))
    data = np.arange(20.0)
    resamples = create_reference(7).integers((9, 20), high=20)
    result = stats.bootstrap([data], np.mean, n_resamples=9, method="basic", rng=default_rng(7))
    assert_same(result.bootstrap_distribution, data[resamples].mean(axis=1))
    test = stats.permutation_test(
        [data, data + 20], lambda x, y: y.mean() - x.mean(), n_resamples=99, rng=default_rng(7)
    )
    assert test.pvalue == 2 / 100
    rows = pd.Series(data).sample(5, random_state=default_rng(7)).index
    assert_same(rows, create_reference(7).choice(size=5, a=20, replace=False))
    weights = mrg.initializers.RandomNormal(0, 1, seed=default_rng(7))((5,), "float64")
    assert_same(weights, create_reference(7).normal(5))


def test_numba_uses_numpys_samplers_on_the_same_state():
    rng, expected = default_rng(7), np.random.Generator(mrg.MRG31k3p(7))
    assert numba.njit(lambda rng: rng.random())(rng) == expected.random()
    assert rng.bit_generator.state == expected.bit_generator.state


def test_benchmark_covers_every_method():
    benchmark = pytest.importorskip("benchmarks.numpy_generator", reason="not in an installed copy")
    timed = {call.partition("(")[0] for call in benchmark.KERNEL_CALLS + benchmark.INHERITED_CALLS}
    public = {name for name in dir(np.random.Generator) if not name.startswith("_")}
    assert timed == public - {"bit_generator"}
