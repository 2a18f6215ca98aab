"""For any type of argument, a cached plan, a new plan and a graph give the same outcome."""

from functools import partial
from unittest import mock

import numpy as np
import pytest

import mrgstreams as mrg
from mrgstreams import generator, planning
from tests.distribution_cases import DISTRIBUTIONS, select_names
from tests.distribution_cases.schema import INF, NAN
from tests.helpers import evaluate

NUMBERS = [0, 1, 3, -1, True, 2**24 + 1, 2**53 + 1, 2**63, 2**70, 0.1, 2.0, -0.0, 1e39, 1e-50]
VALUES = [
    *NUMBERS,
    *(NAN, INF, None, "1", 1j, [1, 2], (0.1, 0.2)),
    *(scalar_type(1) for scalar_type in (np.bool_, np.int8, np.uint64, np.float16, np.longdouble)),
    *(np.array(number) for number in NUMBERS),
    *(np.array([0.1, 1], dtype) for dtype in ("f2", "f4", "f8", ">f8", "i4", "i8", "u8", "O")),
    np.array([0, 2**60 + 2**36 + 1]),
    np.array([0.5, 1e39]),
    np.ma.array([0.5, 1.0], mask=[0, 1]),
    np.ones(3),
    np.ones(0),
]
SIZES = [None, 0, (), [2], (1, 2), np.int8(2), np.array([2]), True, (True,), 2.0, -1, 2**70]


def get_outcome(draw, *arguments, **options):
    try:
        sample = draw(*arguments, **options)
    except (TypeError, ValueError) as error:
        return type(error)
    return sample.dtype, sample.shape, sample.tobytes()


def assert_plans_agree(call, **options):
    with mock.patch.object(generator, "get_plan", partial(planning._create_plan, None)):
        expected = get_outcome(call, mrg.Generator(1), **options)
    for _ in range(2):  # the second call finds any plan that the first has cached
        assert get_outcome(call, mrg.Generator(1), **options) == expected, call.arguments


@pytest.mark.parametrize("name", select_names(lambda distribution: distribution.supports_rows))
def test_cached_and_new_plans_agree(name):
    distribution = DISTRIBUTIONS[name]
    for options in [{}, {"dtype": distribution.dtypes[1]}]:
        for size in SIZES:
            assert_plans_agree(distribution.make_call(size), **options)
        for parameter in distribution.array_names:
            for value in VALUES:
                assert_plans_agree(
                    distribution.make_call((2,), distribution.cases[0] | {parameter: value}),
                    **options,
                )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_graph_and_generator_agree(dtype):
    for value in VALUES:
        call = DISTRIBUTIONS["normal"].make_call((2,), dict(avg=0.5, std=value))
        graph_outcome = get_outcome(lambda c=call: evaluate(c(mrg.Key(1), dtype=dtype)))
        assert graph_outcome == get_outcome(call, mrg.Generator(1), dtype=dtype), value
