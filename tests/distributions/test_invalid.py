"""An invalid parameter raises an error that names it, and does not change the state."""

import dask.array as da
import numpy as np
import pytensor
import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, SIZE, select_names
from tests.helpers import evaluate, raises_and_keeps_state


def list_invalid_cases(condition=lambda distribution, invalid: True):
    return [
        pytest.param(distribution, invalid, id=f"{name}, {invalid.changes}")
        for name, distribution in DISTRIBUTIONS.items()
        for invalid in distribution.invalid
        if condition(distribution, invalid)
    ]


def generate_invalid_calls(distribution, invalid):
    """Yield the invalid case as scalars, and as the last entry of otherwise valid arrays."""
    case = distribution.cases[0] | invalid.changes
    yield distribution.make_call(SIZE, case)
    if all(np.asarray(case[name]).dtype.kind in "if" for name in distribution.array_names):
        parameters = {k: v for k, v in case.items() if k in distribution.cases[0]}
        if distribution.array_names and distribution.select_mixable([parameters]):
            cases = [distribution.cases[0]] * (np.prod(SIZE) - 1) + [parameters]
            yield distribution.make_call(
                SIZE,
                case
                | {k: distribution.mix_cases(SIZE, cases)[k] for k in distribution.array_names},
            )


@pytest.mark.parametrize(("distribution", "invalid"), list_invalid_cases())
def test_invalid_constant_raises(distribution, invalid):
    for call in generate_invalid_calls(distribution, invalid):
        samplers = [mrg.Generator(1)]
        if invalid.at_build_time:
            samplers += [mrg.MRG_RandomStreams(1), mrg.MRG_RandomStreams.from_seed(1)]
            samplers += [mrg.dask.Generator(1)] if distribution.supports_rows else []
        for sampler in samplers:
            distribution.draw(sampler, SIZE)  # a cached plan must not skip validation
            with raises_and_keeps_state(sampler, invalid.error, invalid.message):
                call(sampler)
        with pytest.raises(invalid.error, match=invalid.message):
            evaluate(call(mrg.Key(1)))


@pytest.mark.parametrize(
    ("distribution", "invalid"), list_invalid_cases(lambda distribution, invalid: invalid.symbolic)
)
def test_invalid_symbolic_value_raises(distribution, invalid):
    for call in generate_invalid_calls(distribution, invalid):
        srng = mrg.MRG_RandomStreams.from_seed(1)
        f = pytensor.function([], call.convert_arrays(pytensor.shared)(srng), mode="FAST_COMPILE")
        with raises_and_keeps_state(srng, invalid.error, invalid.message):
            f()
        if distribution.supports_rows:
            lazy = call.convert_arrays(da.from_array)(mrg.dask.Generator(1), chunks=16)
            with pytest.raises(invalid.error, match=invalid.message):
                lazy.compute(scheduler="sync")


@pytest.mark.parametrize(
    "name", select_names(lambda distribution: distribution.has_size and distribution.array_names)
)
def test_parameter_larger_than_size_raises(name):
    """Otherwise several of its elements would share one random variate."""
    distribution = DISTRIBUTIONS[name]
    call = distribution.make_call((1, 3), distribution.mix_cases((2, 3)))
    with pytest.raises(mrg.BroadcastError, match="does not broadcast"):
        call(mrg.Generator(1))
    with pytest.raises(mrg.BroadcastError, match="does not broadcast"):
        evaluate(call.convert_arrays(pytensor.shared)(mrg.Key(1)))


@pytest.mark.parametrize("name", select_names(lambda distribution: len(distribution.dtypes) > 1))
def test_unsupported_dtype_raises(name):
    distribution = DISTRIBUTIONS[name]
    for dtype in ("int32" if distribution.is_continuous else "complex64", "nonsense"):
        with pytest.raises(TypeError, match="dtype must be one of"):
            distribution.draw(mrg.Generator(1), SIZE, dtype=dtype)
