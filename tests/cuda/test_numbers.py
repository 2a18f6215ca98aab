"""The GPU gives the CPU's bits."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrgstreams as mrg
from mrgstreams.cli import known_answers
from mrgstreams.engine import cuda, kernel
from mrgstreams.engine.cuda.compiler import get_family
from mrgstreams.engine.cuda.runtime import open_runtime
from tests.distribution_cases import DISTRIBUTIONS, DRAWS, WEIGHTS, select_names
from tests.helpers import assert_same, assert_same_state, raises_and_keeps_state

pytestmark = pytest.mark.usefixtures("gpu")

LAYOUTS = {
    "one word": lambda g, size, **options: g.uniform(size, **options),
    "pairs": lambda g, size, **options: g.normal(size, **options),
    "planes": lambda g, size, **options: g.integers(size, low=-5, high=2**40, **options),
    "two values": lambda g, size, **options: g.bits(size, dtype="uint64", **options),
    "retries": lambda g, size, **options: g.gamma(size, shape=1.0, **options),
}


def assert_devices_agree(draw, *arguments, **options):
    on_gpu, on_cpu = mrg.Generator(1, "cuda"), mrg.Generator(1)
    actual, expected = (
        draw(on_gpu, *arguments, **options).get(),
        draw(on_cpu, *arguments, **options),
    )
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(*(x.ravel().view(f"u{x.itemsize}") for x in (actual, expected)))
    assert_same_state(on_gpu.get_state(), on_cpu.get_state())


@pytest.mark.parametrize("name", DRAWS)
def test_every_draw(name):
    assert_devices_agree(DRAWS[name])


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_every_edge_case(name):
    for case in DISTRIBUTIONS[name].get_all_cases():
        assert_devices_agree(DISTRIBUTIONS[name].draw, 3001, case)


@pytest.mark.parametrize(
    ("name", "dtypes"),
    [
        ("uniform", ["float16", "bfloat16"]),
        ("normal", ["float16", "bfloat16"]),
        ("mask", ["bool", "uint8", "float16", "bfloat16", "float32"]),
        ("bits", ["uint8", "int16", "uint32", "int64"]),
        ("multinomial", ["float16"]),
        ("dirichlet", ["bfloat16"]),
        ("multivariate_normal", ["float16"]),
    ],
)
def test_narrow_dtypes(name, dtypes):
    for dtype in dtypes:
        assert_devices_agree(DISTRIBUTIONS[name].draw, 3001, dtype=dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sizes_and_nstreams(layout):
    for size in [(), 0, (3, 0), 1, 2, 255, 257, 200_001]:
        for nstreams in (1, 7, 256, 15360):
            assert_devices_agree(LAYOUTS[layout], size, nstreams=nstreams)


def test_every_level_of_the_seek_tables():
    rows = np.array([2**bit + 3**bit % 2**bit for bit in range(0, 58, 3)])
    for nstreams in (1, 2**17 + 5):
        assert_devices_agree(LAYOUTS["one word"], 2**58, rows=rows, nstreams=nstreams)


FAST_PATHS = {
    "unit interval": lambda g, size: g.uniform(size, dtype="float32"),
    "mask": lambda g, size: g.bernoulli(size, p=0.8, dtype="bool"),
    "one digit": lambda g, size: g.integers(size, low=0, high=1000),
    "two digits": lambda g, size: g.integers(size, low=0, high=10**8),
    "squeeze": lambda g, size: g.gamma(size, shape=1.0),
    "no squeeze": lambda g, size: g.gamma(size, shape=0.5),
    "table": lambda g, size: g.poisson(size, lam=3.0),
    "table with many steps": lambda g, size: g.poisson(size, lam=1.6e4),
    "series": lambda g, size: g.poisson(size, lam=1e6),
    "mixed means": lambda g, size: g.poisson(lam=np.linspace(0, 50, size)),
}


@pytest.mark.parametrize("name", FAST_PATHS)
def test_fast_paths_on_a_full_device(name):
    assert_devices_agree(FAST_PATHS[name], 70 * open_runtime(0).resident_thread_count + 1)


@settings(max_examples=40)
@given(size=st.integers(1, 50_000), nstreams=st.integers(1, 600))
def test_any_size_and_nstreams(size, nstreams):
    assert_devices_agree(LAYOUTS["pairs"], size, nstreams=nstreams)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows(layout):
    rows = np.array([[0, -1, 5], [5, 2**30, 2**30 + 1]])
    assert_devices_agree(LAYOUTS[layout], (2**31 + 1, 7), rows=rows)
    assert_devices_agree(LAYOUTS[layout], (9, 7), rows=rows[:0])


def test_rows_with_array_parameters():
    assert_devices_agree(mrg.Generator.normal, avg=np.arange(35.0).reshape(5, 7), rows=[4, 0, 2])


@pytest.mark.parametrize(
    "name", select_names(lambda distribution: distribution.supports_rows and distribution.core_ndim)
)
def test_rows_of_vectors(name):
    assert_devices_agree(
        DISTRIBUTIONS[name].draw, (9, 2), DISTRIBUTIONS[name].mix_cases((9, 1)), rows=[8, 0, 3]
    )


def test_every_way_to_broadcast_a_parameter():
    size = (3, 4, 5)
    for keep in np.ndindex(2, 2, 2):
        p = mrg.Generator(0).uniform(size=np.where(keep, size, 1))
        assert_devices_agree(mrg.Generator.normal, size, avg=p.T.copy().T, std=p[0, ::-1])
        assert_devices_agree(mrg.Generator.multinomial, size, n=9, pvals=np.stack([p, 1 - p], -1))


def test_many_broadcast_axes():
    avg = mrg.Generator(0).uniform((2, 1) * 5)
    assert_devices_agree(mrg.Generator.normal, (2, 3) * 5, avg=avg)
    assert_devices_agree(mrg.Generator.multinomial, (2, 3) * 5, n=2, pvals=avg[..., None] + [1, 2])


def test_edges_and_large_parameters():
    assert_devices_agree(lambda g: g.multinomial(n=0, pvals=WEIGHTS))
    assert_devices_agree(lambda g: g.choice(5, a=9))
    assert_devices_agree(lambda g: g.binomial(p=np.linspace(0, 1, 300_000)))
    logits = np.log(np.arange(1.0, 200_001).reshape(10**4, 20))
    assert_devices_agree(lambda g: g.categorical(logits=logits, num_samples=3))


def test_rare_classes():
    logits = np.array([[0, -10, -11], [-10, 0, -11], [-11, -10, 0]])
    assert_devices_agree(lambda g: g.categorical(logits=logits, num_samples=300_000))


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in kernel.DISTRIBUTIONS
        if get_family(name) == "elementwise" and re.search("theano|widened|_by_|slope", name)
    ],
)
def test_derivatives_and_theano_variants(name):
    entry, start = kernel.DISTRIBUTIONS[name], mrg.Generator(1).sequence.start
    spec = kernel.Spec(name, entry.dtype, source=kernel.Source.STREAM)
    constants = {"low": -0.5, "p": 0.3}
    call = start, (999,), tuple(constants.get(p.name, 2) for p in entry.parameters), None
    assert_same(cuda.draw_to_host(0, spec, *call), kernel.draw(kernel.pack(spec), *call, None))


@pytest.mark.parametrize("class_count", [256, 1001, 5000])
def test_one_choice_from_long_rows(class_count):
    weights = mrg.Generator(0).exponential((5, class_count)) ** 4
    assert_devices_agree(mrg.Generator.categorical, logits=np.log(weights))
    assert_devices_agree(mrg.Generator.multinomial, n=1, pvals=weights)


def test_one_choice_at_a_class_boundary():
    """Only the ordered sum can decide a target that is within rounding of a boundary."""
    uniforms = mrg.Generator(1).uniform(6)  # those of the draws below
    weights = mrg.Generator(0).uniform((6, 5000))
    weights[:, :3000] *= (uniforms / weights[:, :3000].sum(1))[:, None]
    weights[:, 3000:] *= ((1 - uniforms) / weights[:, 3000:].sum(1))[:, None]
    assert set(mrg.Generator(1).choice(1, p=weights).ravel()) == {2999, 3000}
    assert_devices_agree(mrg.Generator.choice, 1, p=weights)


def test_many_choices_from_long_rows():
    for row_count in (2, 30):
        weights = mrg.Generator(0).uniform((row_count, 4500))
        assert_devices_agree(mrg.Generator.choice, 999, p=weights)


def test_shuffles():
    for size, count in [((), 0), ((), 1), (500, 2), (3, 1000), ((), 100_003)]:
        assert_devices_agree(mrg.Generator.permutation, size, n=count)
    for size, count in [(1, 1), (1000, 1000), (5000, 6000), (5000, 2**62)]:
        assert_devices_agree(mrg.Generator.choice, size, a=count, replace=False)


def test_items_of_any_size():
    for dtype, shape in [("int8", (9, 3)), ("float32", (9,)), ("complex128", (9, 2, 2))]:
        items = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
        on_gpu, on_cpu = (mrg.Generator(1, d).choice((4, 5), a=items) for d in ("cuda", "cpu"))
        assert_same(on_gpu, on_cpu)
    with raises_and_keeps_state(generator := mrg.Generator(1, "cuda"), TypeError, "objects"):
        generator.choice(2, a=[None, 1])


@pytest.mark.parametrize("case", known_answers.CASES)
def test_known_answers(real_gpu, case):
    sample = known_answers.draw_case(mrg.Generator(known_answers.SEED, "cuda"), case)
    assert known_answers.compute_digest(sample) == known_answers.load_digests()[case]
