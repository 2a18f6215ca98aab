"""A cached plan gives the same result as one that is built for the call."""

from functools import partial
from unittest import mock

import numpy as np
import pytest

import mrgstreams as mrg
from mrgstreams import planning
from mrgstreams.distributions.normal import NORMAL
from mrgstreams.engine import kernel
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same, raises_and_keeps_state


def assert_cache_has_no_effect(*calls):
    cached, uncached = mrg.Generator(3), mrg.Generator(3)
    for call in calls:
        actual = call(cached)
        with mock.patch("mrgstreams.generator.get_plan", partial(planning._create_plan, None)):
            expected = call(uncached)
        assert type(actual) is type(expected)
        assert_same(actual, expected)


@pytest.mark.parametrize("options", [{}, {"nstreams": 5}])
def test_every_distribution_matches_uncached_draw(options):
    for draw in DRAWS.values():
        assert_cache_has_no_effect(*[lambda g, draw=draw: draw(g, **options)] * 2)


COMMON_CALLS = {
    "scalar": lambda g: g.normal(),
    "numpy_scalars": lambda g: g.normal((3,), avg=np.float64(1), std=np.float32(0.1)),
    "numpy_size": lambda g: g.binomial((np.int64(3),), n=np.int64(1), p=0.3),
    "broadcast": lambda g: g.uniform(low=np.zeros((2, 1)), high=np.ones(3, "float32")),
    "bfloat16": lambda g: g.uniform(3, dtype="bfloat16", nstreams=2, target="cpu"),
    "ndim": lambda g: g.normal((3,), ndim=1),
    "out": lambda g: g.gamma(shape=2.0, out=np.empty(3, "float32")),
    "permutation": lambda g: g.permutation(n=4),
    "items": lambda g: g.choice(3, a=np.array(["a", "b"]), p=np.array([0.4, 0.6])),
    "shuffle": lambda g: g.shuffle_row_elements(np.arange(6).reshape(2, 3).T),
    "vectors": lambda g: g.multivariate_normal(2, mean=np.ones(2), cov=np.eye(2)),
}


@pytest.mark.parametrize("call", COMMON_CALLS.values(), ids=COMMON_CALLS)
def test_common_call_builds_one_request(call):
    assert_cache_has_no_effect(call, call)
    with mock.patch.object(planning, "build_request", side_effect=AssertionError):
        call(mrg.Generator(0))


def test_elementwise_plan_is_independent_of_size_and_values():
    plan = planning.get_plan(NORMAL, None, 2, (0.0, 1.0), {})
    assert planning.get_plan(NORMAL, None, 7, (3.0, 2.0), {}) is plan
    state = mrg.Generator(1).sequence.start
    expected = mrg.Generator(1).normal(7, avg=3.0, std=2.0)
    with pytest.raises(TypeError, match="cannot read avg of type <class 'list'>"):
        plan.execute(state, ([3.0], 2.0))
    assert_same(plan.execute(state, (3.0, 2.0), size=7), expected)


def test_arrays_with_equal_shape_and_dtype_are_distinguished():
    first, second = np.array([1.0, 2, 3]), np.array([9.0, 0, 1])
    pairs = [(first, first), (first, second), (second, first)]
    assert_cache_has_no_effect(*(lambda g, a=a, p=p: g.choice(9, a=a, p=p) for a, p in pairs))
    for array in (np.array([1, 2, 3]), np.array([7, 1, 1])):  # the request holds a converted copy
        assert_cache_has_no_effect(
            lambda g, a=array: g.dirichlet(alpha=a),
            lambda g, a=array: g.choice(a=a, dtype="f8"),
            lambda g, a=array: g.normal(avg=a),
            lambda g, a=array: g.normal(avg=a * 1.0, rows=1),
        )
    for n in map(np.array, (1, 4, 1)):  # the request builder reads the value
        assert_cache_has_no_effect(
            lambda g, n=n: g.permutation(n=n), lambda g, n=n: g.binomial((3,), n=n, ndim=1)
        )


def test_cache_key_distinguishes_equal_scalars():
    zeros = (0, 0.0, -0.0, False, np.float32(0), np.float32(-0.0))
    get_key = kernel.cache_plans(lambda key, *call: key, {}, {})
    keys = {get_key(NORMAL, None, None, (zero,), {}) for zero in zeros}
    assert len(keys) == len(zeros)


def test_cached_plan_does_not_skip_validation():
    generator = mrg.Generator(0)
    generator.permutation((1,), n=2), generator.normal(1, nstreams=1), generator.normal(1, ndim=1)
    generator.normal(avg=np.ones(2), std=np.ones(2))
    with raises_and_keeps_state(generator, TypeError, "must be an integer"):
        generator.permutation((1.0,), n=2)
    with raises_and_keeps_state(generator, TypeError, "must be an integer"):
        generator.normal(1, nstreams=True)
    with raises_and_keeps_state(generator, TypeError, "dtype must be one of"):
        generator.normal(1, dtype=["float32"])
    with raises_and_keeps_state(generator, ValueError, "ndim"):
        generator.normal((1, 1), ndim=1)
    with raises_and_keeps_state(generator, mrg.BroadcastError, "broadcast"):
        generator.normal(avg=np.ones(2), std=np.ones(3))


def test_cache_size_is_bounded():
    with mock.patch.object(planning, "MAX_CACHED_PLANS", 5):
        for n in range(1000, 1020):
            mrg.Generator(0).permutation(n=n)
        assert 1 <= len(planning._plans) <= 5


def test_out_with_swapped_byte_order_raises():
    generator = mrg.Generator(0)
    with raises_and_keeps_state(generator, TypeError, "out has dtype"):
        generator.uniform(out=np.empty(3, np.dtype("f8").newbyteorder()))


@pytest.mark.parametrize(
    ("draw", "expected_type"),
    [
        (lambda g, **o: g.exponential(**o), np.float64),
        (lambda g, **o: g.normal((), dtype="float32", **o), np.float32),
        (lambda g, **o: g.normal(avg=np.array(2), **o), np.float64),
        (lambda g, **o: g.normal((5,), rows=2, **o), np.float64),
        (lambda g, **o: g.bernoulli(dtype="bool", **o), np.bool_),
        (lambda g, **o: g.uniform(dtype="bfloat16", **o), "bfloat16"),
        (lambda g, **o: g.choice((), a=5, replace=False, **o), np.int64),
        (lambda g, **o: g.choice((), a=np.array([1.5, 2.5]), **o), np.float64),
    ],
)
def test_scalar_draw_returns_numpy_scalar(draw, expected_type):
    for _ in range(2):
        sample = draw(mrg.Generator(1))
        assert isinstance(sample, np.generic) and sample.dtype == expected_type
    out = np.empty((), sample.dtype)
    assert draw(mrg.Generator(1), out=out) is out and out == sample
