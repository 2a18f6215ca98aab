"""A sample is independent of the hardware, the form of its parameters and the other elements."""

import dask.array as da
import numpy as np
import pytensor
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrgstreams as mrg
from mrgstreams.engine import kernel
from tests.distribution_cases import DISTRIBUTIONS, DRAWS, SIZE, select_names
from tests.distribution_cases.schema import make_case_indices
from tests.helpers import assert_same, assert_same_state, evaluate

ELEMENTWISE = select_names(lambda distribution: distribution.supports_rows)
WITH_ARRAYS = select_names(lambda distribution: distribution.array_names)
SETTINGS = [(name, 1) for name in kernel.INSTRUCTION_SETS] + [(kernel.INSTRUCTION_SETS[-1], 5)]

nstreams = st.sampled_from([1, 2, 7, 8, 16, 17, 100, 128, 129, 255, 256, 257, 1000, 15360])
partitions = st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=3).map(tuple), max_size=3)


def get_precision_options(distribution):
    """Return the options for each precision in which the kernel computes `distribution`."""
    return [{}, {"dtype": "float32"}] if distribution.is_continuous else [{}]


@st.composite
def generate_calls(draw, distribution, size):
    """The first case in any dtype, or any case, or all of them in an array that broadcasts."""
    form = draw(st.sampled_from(["dtype", "case", "array"]))
    if form == "dtype":
        dtype = draw(st.sampled_from(distribution.dtypes))
        return distribution.make_call(size), {} if dtype == distribution.dtypes[0] else {
            "dtype": dtype
        }
    options = draw(st.sampled_from(get_precision_options(distribution)))
    cases = distribution.get_all_cases(options.get("dtype"))
    if form == "case":
        return distribution.make_call(size, draw(st.sampled_from(cases))), options
    shape = tuple(n if draw(st.booleans()) else 1 for n in size)
    return distribution.make_call(
        size, distribution.mix_cases(shape, distribution.select_mixable(cases))
    ), options


def draw_with_each_setting(draw):
    results = []
    for setting in SETTINGS:
        kernel.configure(*setting)
        results.append(draw())
    return results


def assert_graphs_agree_on_every_setting(build):
    srng = mrg.MRG_RandomStreams.from_seed(3)
    f, start = pytensor.function([], build(srng), mode="FAST_COMPILE"), srng.get_state()

    def run():
        srng.set_state(start)
        return f(), srng.get_state()

    first, *others = draw_with_each_setting(run)
    for sample, state in others:
        assert_same(sample, first[0])
        assert_same_state(state, first[1])


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_large_draw_is_independent_of_settings(name):
    distribution, size = DISTRIBUTIONS[name], (601, 503)
    for options in get_precision_options(distribution):
        cases = distribution.select_mixable(distribution.get_all_cases(options.get("dtype")))
        call = distribution.make_call(size, distribution.mix_cases(size[1:], cases))
        first, *others = draw_with_each_setting(lambda c=call, o=options: c(mrg.Generator(3), **o))
        assert all(sample.tobytes() == first.tobytes() for sample in others)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@settings(max_examples=6)
@given(st.integers(1, 500), st.integers(1, 500), nstreams, st.data())
def test_samples_and_states_are_independent_of_settings(
    name, row_count, column_count, nstreams, data
):
    call, options = data.draw(generate_calls(DISTRIBUTIONS[name], (row_count, column_count)))
    assert_graphs_agree_on_every_setting(lambda s: call(s, nstreams=nstreams, **options))


@settings(max_examples=25)
@given(st.integers(1, 600), st.integers(1, 300), st.integers(1, 300), nstreams, st.integers(0, 5))
def test_long_rows_are_independent_of_settings(rows, class_count, sample_count, nstreams, method):
    p, distinct = (
        np.random.default_rng(0).random((rows, class_count)),
        min(sample_count, class_count),
    )
    builders = [
        lambda s: s.multinomial(n=sample_count, pvals=p, nstreams=nstreams),
        lambda s: s.choice(size=sample_count, p=p, nstreams=nstreams),
        lambda s: s.choice(size=distinct, p=p, replace=False, nstreams=nstreams),
        lambda s: s.categorical(logits=p, num_samples=sample_count, nstreams=nstreams),
        lambda s: s.poisson(lam=p * sample_count, nstreams=nstreams),
        lambda s: s.permutation(size=rows, n=class_count, nstreams=nstreams),
    ]
    assert_graphs_agree_on_every_setting(builders[method])


@pytest.mark.parametrize("name", WITH_ARRAYS)
def test_scalar_and_array_parameters_agree(name):
    distribution = DISTRIBUTIONS[name]
    for options in get_precision_options(distribution):
        for case in distribution.get_all_cases(options.get("dtype")):
            expected = distribution.draw(mrg.Generator(1), SIZE, case, **options)
            for array_names in [
                distribution.array_names,
                *([one] for one in distribution.array_names),
            ]:
                for shape in (SIZE, SIZE[1:], (SIZE[0], 1)):
                    views = {
                        k: distribution.broadcast_parameter(k, case[k], shape) for k in array_names
                    }
                    for arrays in (views, {k: view.copy("F") for k, view in views.items()}):
                        sample = distribution.draw(mrg.Generator(1), SIZE, case | arrays, **options)
                        assert sample.tobytes() == expected.tobytes(), (case, array_names, shape)


@pytest.mark.parametrize(
    "name", select_names(lambda distribution: distribution.array_names and distribution.is_local)
)
def test_element_depends_only_on_its_own_parameters(name):
    distribution, size = DISTRIBUTIONS[name], (61, 53)
    for options in get_precision_options(distribution):
        cases = distribution.select_mixable(distribution.get_all_cases(options.get("dtype")))
        mixed = distribution.draw(
            mrg.Generator(1), size, distribution.mix_cases(size, cases), **options
        )
        for index, case in enumerate(cases):
            is_selected = make_case_indices(size, len(cases)) == index
            assert_same(
                mixed[is_selected],
                distribution.draw(mrg.Generator(1), size, case, **options)[is_selected],
            )


@pytest.mark.parametrize("name", ELEMENTWISE)
@settings(max_examples=15)
@given(st.integers(1, 40), st.integers(1, 5000), nstreams, st.data())
def test_rows_match_full_draw(name, row_count, column_count, nstreams, data):
    call, options = data.draw(generate_calls(DISTRIBUTIONS[name], (row_count, column_count)))
    row = st.integers(-row_count, row_count - 1)
    rows = data.draw(row | st.lists(row, max_size=8))
    full = call(mrg.Generator(1), nstreams=nstreams, **options)
    assert_same(call(mrg.Generator(1), nstreams=nstreams, rows=rows, **options), full[rows])


@pytest.mark.parametrize("name", ELEMENTWISE)
@settings(max_examples=15)
@given(partitions, st.sampled_from(["sync", "threads"]), st.data())
def test_chunks_do_not_change_sample(name, chunks, scheduler, data):
    call, options = data.draw(generate_calls(DISTRIBUTIONS[name], tuple(map(sum, chunks))))
    lazy = call(mrg.dask.Generator(1), chunks=tuple(chunks), **options)
    assert_same(lazy.compute(scheduler=scheduler), call(mrg.Generator(1), **options))


@pytest.mark.parametrize(
    "name",
    select_names(lambda distribution: distribution.supports_rows and distribution.array_names),
)
def test_dask_parameters_match_numpy_parameters(name):
    call = DRAWS[f"{name}, arrays"]
    lazy = call.convert_arrays(lambda array: da.from_array(array, 9))
    assert_same(lazy(mrg.dask.Generator(1), chunks=(16, 6)).compute(), call(mrg.Generator(1)))


@pytest.mark.parametrize("name", DRAWS)
def test_out_receives_the_same_sample(name):
    expected = DRAWS[name](mrg.Generator(1))
    for out in (np.empty_like(expected), np.empty_like(expected, order="F")[::-1]):
        assert DRAWS[name](mrg.Generator(1), out=out) is out
        assert_same(out, expected)


@pytest.mark.parametrize("name", DRAWS)
def test_omitting_unused_substreams_does_not_change_sample(name):
    short, full = mrg.MRG_RandomStreams.from_seed(5), mrg.MRG_RandomStreams.from_seed(5)
    table = full.get_substream_rstates(5000, inc_rstate=False)
    samples = [DRAWS[name](srng, nstreams=5000) for srng in (short, full)]
    samples[1].rstate.set_value(table)
    f = pytensor.function([], samples, mode="FAST_COMPILE")
    first, second = f(), f()
    assert_same(*first)
    assert_same(*second)
    assert not np.array_equal(first[0], second[0])


@pytest.mark.parametrize(
    "name", select_names(lambda distribution: distribution.array_names and distribution.is_local)
)
def test_next_state_is_independent_of_parameters(name):
    distribution, states = DISTRIBUTIONS[name], []
    for case in distribution.select_mixable(distribution.cases):
        srng = mrg.MRG_RandomStreams.from_seed(5)
        evaluate(distribution.draw(srng, SIZE, case))
        states.append(srng.get_state()["states"])
    for state in states[1:]:
        assert_same(state, states[0])
