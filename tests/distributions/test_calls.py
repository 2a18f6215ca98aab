"""A call that has another meaning in NumPy or PyTensor raises, and the error names the fix."""

import inspect
import re

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, WEIGHTS, select_names
from tests.helpers import assert_same, assert_same_state, evaluate, raises_and_keeps_state

from_seed = mrg.MRG_RandomStreams.from_seed
KEYWORD_ONLY_INTERFACES = [mrg.Generator, mrg.dask.Generator, mrg.Key]
HASHED_INTERFACES = [*KEYWORD_ONLY_INTERFACES, from_seed]
GRAPH_INTERFACES = [mrg.Key, from_seed]
MESSAGE = "by position, and its parameters by name"

# Positional arguments that are valid in NumPy or PyTensor. The first is also a valid size.
FOREIGN_ARGUMENTS = {
    "bernoulli": (1,),
    "beta": (2, 3),
    "binomial": (10, 0.3),
    "categorical": ([1, 0],),
    "cauchy": (2, 3),
    "chisquare": (4,),
    "choice": (4,),
    "dirichlet": ([1, 2, 3],),
    "exponential": (3,),
    "gamma": (2, 3),
    "geometric": (1,),
    "gumbel": (2, 3),
    "integers": (2, 7),
    "laplace": (2, 3),
    "logistic": (2, 3),
    "lognormal": (2, 3),
    "multinomial": (10, [0.5, 0.5]),
    "multivariate_normal": ([1, 2], [[1, 0], [0, 1]]),
    "negative_binomial": (3, 0.5),
    "normal": (100, 15),
    "permutation": (5,),
    "poisson": (3,),
    "random_integers": (2, 7),
    "uniform": (2, 7),
    "weibull": (2,),
}
LONE_INTEGER_IS_SIZE = {"cauchy", "gumbel", "laplace", "logistic", "lognormal", "normal", "uniform"}
METHODS = {distribution.method for distribution in DISTRIBUTIONS.values()}


def get_foreign_methods(name):
    libraries = np.random.default_rng(0), np.random.RandomState(0), pt.random
    return [getattr(library, name) for library in libraries if hasattr(library, name)]


def generate_foreign_calls(name, first):
    """Yield each call that binds to a foreign signature with `first` by position."""
    _, *others = FOREIGN_ARGUMENTS[name]
    own_names = list(inspect.signature(getattr(mrg.Generator, name)).parameters)[3:]
    for foreign_method in get_foreign_methods(name):
        signature = inspect.signature(foreign_method)
        foreign_names = list(signature.parameters)[1:]
        for keywords in ({}, dict(zip(foreign_names, others, strict=False))):
            try:
                signature.bind(first, **keywords)
            except TypeError:
                continue
            yield (first,), keywords
    yield (first,), dict(zip(own_names, others, strict=False))
    yield (first, *others), {}
    yield (first, *others), {"size": 3}


def test_audit_covers_every_method_with_a_foreign_counterpart():
    assert set(FOREIGN_ARGUMENTS) == set(filter(get_foreign_methods, METHODS))


@pytest.mark.parametrize("interface", HASHED_INTERFACES)
@pytest.mark.parametrize("name", FOREIGN_ARGUMENTS)
def test_foreign_call_raises(name, interface):
    sampler, value = interface(1), FOREIGN_ARGUMENTS[name][0]
    vector = np.atleast_1d(value)
    firsts = [value, np.asarray(value)[()], np.asarray(value), vector, vector.tolist()]
    if interface in GRAPH_INTERFACES:
        firsts += [pt.constant(value), pt.constant(vector), pytensor.shared(vector), pt.dvector()]
        firsts += [pt.lvector(shape=vector.shape), pt.lvector(), pt.lvector()[: pt.vector().size]]
        firsts += [] if np.ndim(value) else [pt.lscalar(), pt.matrix().shape[0]]
    for first in firsts:
        is_scalar = not getattr(first, "ndim", isinstance(first, list))
        for arguments, keywords in generate_foreign_calls(name, first):
            if name in LONE_INTEGER_IS_SIZE and is_scalar and len(arguments) == 1 and not keywords:
                assert getattr(interface(1), name)(first).ndim == 1
                continue
            with pytest.raises(TypeError, match=f"{MESSAGE}|takes no argument"):
                getattr(sampler, name)(*arguments, **keywords)
    if interface is not mrg.Key:
        assert_same_state(sampler.get_state(), interface(1).get_state())


@pytest.mark.parametrize("interface", HASHED_INTERFACES)
@pytest.mark.parametrize(
    ("name", "first", "keywords"),
    [
        ("multivariate_normal", (0, 0), {"cov": np.eye(2)}),
        ("multivariate_normal", (1, 2), {"cov": pt.matrix()}),
        ("choice", (0, 1), {"p": [0.5, 0.5]}),
        ("choice", [1, 2, 3], {"p": np.full(3, 1 / 3)}),
        ("choice", 2, {"p": [0.5, 0.5]}),
        ("choice", 2, {"p": pt.vector()}),
        ("choice", pt.lscalar(), {"p": [0.5, 0.5]}),
        ("dirichlet", (1, 2, 3), {}),
        ("permutation", (1, 2, 3), {}),
        ("permutation", range(1, 4), {}),
        ("permutation", pt.vector().shape, {}),
        ("lognormal", 0, {"sigma": 0.2}),
    ],
)
def test_first_argument_that_fits_the_other_parameters_raises(interface, name, first, keywords):
    with pytest.raises(TypeError, match=MESSAGE):
        getattr(interface(1), name)(first, **keywords)


@pytest.mark.parametrize(
    "call",
    [
        "normal(100, 15, size=2000)",
        "normal(100.0, scale=15, size=2000)",
        "uniform(-1, 1, size=2000)",
        "integers(7, size=2000)",
        "integers(1, 7, 2000)",
        "random_integers(6, size=2000)",
        "lognormal(1, 0.2, 2000)",
        "weibull(2, 2000)",
        "gamma(2, 3, 2000)",
        "binomial(10, 0.3, size=2000)",
        "choice(10, 2000)",
        "choice([5, 6], 2000, True, [0.1, 0.9])",
        "choice(10)",
        "permutation(5)",
        "multinomial(10, [0.2, 0.8], 2000)",
        "dirichlet((1, 2, 3), 2000)",
        "multivariate_normal([0, 9], [[1, 0], [0, 4]], 2000)",
    ],
)
def test_recommended_call_has_numpy_shape_and_distribution(call):
    rng = np.random.RandomState(0) if "random_" in call else np.random.default_rng(0)
    expected = eval(f"rng.{call.replace('random_integers(6', 'randint(1, 7')}", {"rng": rng})
    interfaces = HASHED_INTERFACES + [mrg.MRG_RandomStreams] * ("size=" in call)
    recommendations = set()
    for interface in interfaces:
        with pytest.raises(TypeError) as error:
            eval(f"sampler.{call}", {"sampler": interface(1)})
        recommendations.add(re.search("write (.*) for the meaning", str(error.value))[1])
    (recommendation,) = recommendations
    actual = eval(f"mrg.Generator(1).{recommendation}")
    assert actual.shape == np.shape(expected)
    if "2000" in call:
        assert np.all(stats.ks_2samp(actual, expected, method="asymp").pvalue > 1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.uniform(5, high=10), r"uniform\(low=5, high=10\).*uniform\(size=5, high=10\)"),
        (lambda s: s.uniform(-1, 1), r"uniform\(low=-1, high=1\) for [\w ]*$"),
        (lambda s: s.permutation([4, 5]), r"x\[permutation\(n=x.shape\[0\]\)\]"),
        (lambda s: s.categorical([0.5, 0.5]), r"logits=log\(p\)"),
        (lambda s: s.gamma(2, 3), "PyTensor's gamma is 1 / scale"),
        (lambda s: s.gamma((3,)), r"gamma\(size=\(3,\), shape=...\)"),
        (lambda s: s.bits(2, "uint8"), "pass the others by name"),
        (lambda s: s.normal((2,), 0, 1, None, "float32"), "pass the others by name"),
    ],
)
def test_error_message(call, message):
    with pytest.raises(TypeError, match=message):
        call(mrg.Generator(1))


def test_shuffle_hint_reorders_the_first_axis():
    with pytest.raises(AttributeError, match=r"x\[permutation\(n=len\(x\)\)\].*axis 0"):
        mrg.Generator(1).shuffle  # noqa: B018


@pytest.mark.parametrize("interface", [*GRAPH_INTERFACES, mrg.MRG_RandomStreams])
def test_symbolic_shape_is_a_size(interface):
    x, sampler = pt.matrix(), interface(1)
    sizes = [x.shape, x.shape[::-1], 2 * x.shape, [x.shape[0], 3], (pt.lscalar(), 3)]
    sizes += [pt.stack([x.shape[0], 3]), pt.concatenate([x.shape[:1], [3]])]
    for size in [*sizes, pt.matrix(shape=(2, 3)).shape]:
        assert sampler.normal(size, std=2).ndim == 2
        assert sampler.poisson(size).ndim == 2
        assert sampler.multivariate_normal(size, cov=np.eye(2)).ndim == 3
    assert sampler.normal(pt.lvector(), ndim=2).ndim == 2
    assert sampler.normal(size=pt.lvector(shape=(2,))).ndim == 2


@pytest.mark.parametrize("interface", KEYWORD_ONLY_INTERFACES)
@pytest.mark.parametrize("name", select_names(lambda d: d.has_size and d.cases[0]))
def test_positional_parameter_raises(interface, name):
    distribution = DISTRIBUTIONS[name]
    with pytest.raises(TypeError, match=rf"{distribution.method}\(.*\w="):
        getattr(interface(1), distribution.method)((3,), *distribution.cases[0].values())


@pytest.mark.parametrize("name", select_names(lambda distribution: distribution.has_size))
def test_any_size_is_accepted_once_parameters_are_named(name):
    distribution = DISTRIBUTIONS[name]
    for size in (3, (3,), [3], np.array([3])):
        sample = getattr(mrg.Generator(1), distribution.method)(
            size, **distribution.fixed, **distribution.cases[0]
        )
        assert_same(sample, distribution.draw(mrg.Generator(1), (3,)))


def test_unambiguous_size_needs_no_parameter():
    generator, expected = mrg.Generator(1), mrg.Generator(1).poisson(3, lam=1)
    assert_same(mrg.Generator(1).poisson((3,)), expected)
    assert_same(mrg.Generator(1).poisson(size=3), expected)
    assert generator.multinomial(size=10, pvals=[0.5, 0.5]).shape == (10, 2)
    assert generator.normal(5).shape == generator.normal(5, dtype="float32", low=0).shape == (5,)
    assert generator.choice(5, p=[0.5, 0.5]).shape == (5,)
    assert generator.multivariate_normal((3,), cov=np.eye(2)).shape == (3, 2)
    assert generator.shuffle_row_elements(WEIGHTS).shape == WEIGHTS.shape


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("uniform", dict(size=(4,), low=-1.0, high=2.0, ndim=1, dtype="float32", nstreams=2)),
        ("binomial", dict(size=(40,), n=1, p=0.2, ndim=1, dtype="int8", nstreams=2)),
        ("normal", dict(size=(4,), avg=1, std=2, ndim=1, dtype=None, nstreams=2, truncate=True)),
        ("truncated_normal", dict(size=(4,), avg=1, std=2, ndim=1, dtype="float32", nstreams=2)),
        ("multinomial", dict(size=None, n=5, pvals=WEIGHTS, ndim=None, dtype="int8", nstreams=2)),
        ("multinomial_wo_replacement", dict(size=None, n=2, pvals=WEIGHTS)),
        ("choice", dict(size=(2,), a=None, replace=False, p=WEIGHTS, ndim=None, dtype="int32")),
    ],
)
@pytest.mark.parametrize("interface", [mrg.MRG_RandomStreams, from_seed])
def test_streams_accept_theano_order_after_a_shape(interface, method, arguments):
    by_position = getattr(interface(1), method)(*arguments.values())
    assert_same(*evaluate([by_position, getattr(interface(1), method)(**arguments)]))


def test_constructor_keeps_the_meaning_of_valid_theano_calls():
    streams, vector = mrg.MRG_RandomStreams(1), pt.lvector(shape=(2,))
    assert streams.normal(5, 1, 2).type.shape == streams.normal(5, std=2).type.shape == (5,)
    assert streams.normal([2, 3]).type.shape == (2, 3)
    assert streams.uniform(vector, high=2).ndim == streams.binomial(vector, p=0.5).ndim == 2
    assert streams.choice(2, None, False, WEIGHTS).type.shape == (len(WEIGHTS), 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.uniform(5, high=10),  # Theano raises TypeError for these two
        lambda s: s.binomial(10, p=0.3),
        lambda s: s.integers(1, high=7),
        lambda s: s.lognormal(1, sigma=0.2),
        lambda s: s.permutation(pt.matrix().shape[0]),
        lambda s: s.categorical([1.0, 0, 0]),
    ],
)
def test_constructor_raises_for_other_numpy_calls(call):
    streams = mrg.MRG_RandomStreams(1)
    with raises_and_keeps_state(streams, TypeError, MESSAGE):
        call(streams)


@pytest.mark.parametrize("interface", [*KEYWORD_ONLY_INTERFACES, mrg.MRG_RandomStreams])
@pytest.mark.parametrize("value", [3, 1, 0, 2.0, "no", None, [True]])
def test_non_boolean_flag_raises(interface, value):
    sampler = interface(1)
    sampler.normal((9,), truncate=True)  # True == 1, so a cache must not confuse them
    with pytest.raises(TypeError, match=r"truncate must be.*True"):
        sampler.normal((9,), truncate=value)
    with pytest.raises(TypeError, match=r"replace must be.*True"):
        sampler.choice(2, a=5, replace=value)


def test_numpy_boolean_flag_is_accepted():
    expected = mrg.Generator(1).normal(9, truncate=True)
    assert_same(mrg.Generator(1).normal(9, truncate=np.True_), expected)


@pytest.mark.parametrize("interface", [mrg.Generator, mrg.dask.Generator])
def test_seed_method_requires_an_argument(interface):
    generator = interface(1)
    with raises_and_keeps_state(generator, TypeError, "seed"):
        generator.seed()
    generator.seed(None)
    assert (generator.get_state()["rstate"] != interface(1).get_state()["rstate"]).any()
