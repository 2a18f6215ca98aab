"""For one seed, every interface and linker gives the same samples of each distribution."""

import dask
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS, DRAWS, SIZE, select_names
from tests.helpers import assert_same, assert_same_state, evaluate


def get_calls(name):
    return [call for call in DRAWS.values() if call.distribution.name == name]


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_interfaces_give_equal_samples(name):
    calls, generator = get_calls(name), mrg.Generator(5)
    srng = mrg.MRG_RandomStreams.from_seed((5, 0))
    for call, value in zip(calls, evaluate([call(srng) for call in calls]), strict=True):
        assert_same(value, call(generator))
    for call, value in zip(calls, evaluate([call(mrg.Key(5)) for call in calls]), strict=True):
        assert_same(value, call(mrg.Generator(5)))


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_graph_has_static_shape_and_dtype(name):
    for call in get_calls(name):
        expected = call(mrg.Generator(5))
        for sampler in (mrg.Key(5), mrg.MRG_RandomStreams(5)):
            sample = call(sampler)
            assert (sample.type.shape, sample.dtype) == (expected.shape, expected.dtype)


def get_type_signature(distribution):
    parameters = map(np.asarray, distribution.cases[0].values())
    return (
        distribution.dtypes[0],
        distribution.supports_rows,
        *((value.dtype, value.ndim) for value in parameters),
    )


def test_linkers_agree_for_symbolic_parameters(mode):
    """Compilation is slow, so one distribution represents all with the same type signature.

    The known answers run each distribution on each linker, with a key and constants.
    """
    selected = (
        DISTRIBUTIONS
        if mode == "FAST_COMPILE"
        else {
            get_type_signature(distribution): distribution
            for distribution in DISTRIBUTIONS.values()
        }
    )
    calls = {
        distribution.name: distribution.make_call(SIZE, distribution.mix_cases(SIZE))
        for distribution in selected.values()
    }
    results = {}
    for linker in {mode, "FAST_COMPILE"}:
        srng = mrg.MRG_RandomStreams.from_seed(5)
        draws = [call.convert_arrays(pytensor.shared)(srng) for call in calls.values()]
        f = pytensor.function([], draws, mode=linker)
        results[linker] = f(), f()
    generator, (first, second) = mrg.Generator(5), results[mode]
    for index, (name, call) in enumerate(calls.items()):
        assert_same(first[index], call(generator), name)
        assert_same(second[index], results["FAST_COMPILE"][1][index], name)
        assert not np.array_equal(first[index], second[index]), name


@pytest.mark.parametrize(
    "name", select_names(lambda distribution: distribution.has_size and distribution.array_names)
)
def test_size_defaults_to_shape_of_parameters(name):
    call = DRAWS[f"{name}, arrays"]
    expected = call(mrg.Generator(5))
    assert_same(call(mrg.Generator(5), size=None), expected)
    assert_same(evaluate(call.convert_arrays(pytensor.shared)(mrg.Key(5), size=None)), expected)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_empty_and_scalar_sizes(name):
    distribution = DISTRIBUTIONS[name]
    element = distribution.draw(mrg.Generator(5), (1,))
    assert_same(distribution.draw(mrg.Generator(5), ()), element[0])
    assert distribution.draw(mrg.Generator(5), (0, 2)).shape == (0, 2, *element.shape[1:])


@pytest.mark.parametrize("name", select_names(lambda distribution: distribution.supports_rows))
def test_symbolic_rows_match_full_draw(name):
    index, rows, calls = pt.imatrix(), np.array([[30, 0], [-1, 3]], "int32"), get_calls(name)
    draws = [call(mrg.Key(1), rows=index) for call in calls]
    f = pytensor.function([index], draws, mode="FAST_COMPILE")
    for call, sample, empty in zip(calls, f(rows.T), f(rows[:0]), strict=True):
        assert_same(sample, call(mrg.Generator(1))[rows.T])
        assert empty.shape == (0, *sample.shape[1:])


@pytest.mark.parametrize("name", select_names(lambda distribution: distribution.supports_rows))
def test_successive_dask_draws_match_generator(name):
    lazy, eager, calls = mrg.dask.Generator(1), mrg.Generator(1), get_calls(name)
    arrays = dask.compute(*(call(lazy, chunks=(16, 7)) for call in calls))
    for call, array in zip(calls, arrays, strict=True):
        assert_same(array, call(eager))


@pytest.mark.parametrize("name", select_names(lambda distribution: not distribution.supports_rows))
def test_non_elementwise_draw_raises_for_rows_and_chunks(name):
    lazy, eager = mrg.dask.Generator(1), mrg.Generator(1)
    for call in get_calls(name):
        with pytest.raises(NotImplementedError, match="in chunks"):
            call(lazy)
        with pytest.raises(NotImplementedError, match="rows="):
            call(eager, rows=[0])
    for generator in (lazy, eager):
        assert_same_state(generator.get_state(), mrg.Generator(1).get_state())


def test_each_draw_consumes_one_stream():
    drawn, skipped = mrg.Generator(1), mrg.Generator(1)
    for name, call in DRAWS.items():
        call(drawn)
        skipped.skip(1)
        assert_same(drawn.get_state()["rstate"], skipped.get_state()["rstate"], name)


def test_every_method_has_test_cases():
    """Apart from these three names, Key and Generator share only the draws."""
    shared = {name for name in set(dir(mrg.Key)) & set(dir(mrg.Generator)) if name[0] != "_"}
    assert shared - {"seed", "split", "fold_in"} == {
        distribution.method for distribution in DISTRIBUTIONS.values()
    }
