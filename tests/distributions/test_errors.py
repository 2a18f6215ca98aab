"""An invalid size or option raises an error that names it, and does not change the state."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.helpers import assert_same, evaluate, raises_and_keeps_state

NAN, INF = float("nan"), float("inf")
INVALID_CALLS = [
    (lambda s: s.uniform((2, -1)), ValueError, "dimension of size.* at least 0"),
    (lambda s: s.uniform((2.0, 3)), TypeError, "dimension of size.* integer"),
    (lambda s: s.uniform("23"), TypeError, "dimension of size.* integer"),
    (lambda s: s.uniform((True,)), TypeError, "dimension of size.* integer"),
    (lambda s: s.uniform(size=np.ones((2, 2), int)), TypeError, "dimension of size.* integer"),
    (lambda s: s.uniform((2**40, 2**40)), ValueError, r"more than 2\*\*58 elements"),
    (lambda s: s.uniform((1,) * 65), ValueError, "65 dimensions"),
    (lambda s: s.uniform((2, 3), ndim=1), ValueError, "ndim is 1"),
    (lambda s: s.bits(3, dtype="float32"), TypeError, "dtype must be one of"),
    (lambda s: s.uniform(3, nstreams=0), ValueError, "nstreams must be"),
    (lambda s: s.uniform(3, nstreams=2**24 + 1), ValueError, "nstreams must be"),
    (lambda s: s.uniform(3, target="tpu"), ValueError, "target.* 'tpu'"),
    (lambda s: s.normal(3, loc=1), TypeError, "mean of a normal is avg"),
    (lambda s: s.normal(3, avg=np.zeros((2, 3))), NotImplementedError, "does not broadcast"),
    (lambda s: s.binomial((1, 3), p=np.ones((2, 3))), mrg.BroadcastError, "does not broadcast"),
    (lambda s: s.integers(size=3), TypeError, "needs a bound"),
    (lambda s: s.multinomial(), TypeError, "pvals is required"),
    (lambda s: s.multinomial(pvals=1.0), ValueError, "pvals needs a last axis"),
    (lambda s: s.multinomial((3,), pvals=np.ones((2, 4))), mrg.BroadcastError, "pvals.* broadcast"),
    (lambda s: s.choice(size=2), TypeError, "choice needs a"),
    (lambda s: s.choice(2, a=[]), ValueError, "no items"),
    (lambda s: s.choice(2, a=3, p=[0.5, 0.5]), ValueError, "3 items but 2"),
    (lambda s: s.choice(4, a=3, replace=False), ValueError, "4 of 3"),
    (lambda s: s.choice(2, a=[1.5, 300], dtype="int8"), TypeError, "cannot hold"),
    (lambda s: s.choice(2, a=np.ma.array([1, 2], mask=[0, 1])), TypeError, "masked entries"),
    (lambda s: s.uniform(low=[[0], [2]], high=[3, 1]), ValueError, "low must be at most high"),
    (lambda s: s.permutation(5), TypeError, r"permutation\(n="),
    (lambda s: s.permutation(3, n=2, rows=[0]), NotImplementedError, "rows=.*elementwise"),
    (lambda s: s.uniform((3, 2), rows=[0.5]), TypeError, "rows must hold integers"),
    (lambda s: s.uniform((3, 2), rows=[True]), TypeError, "rows must hold indices"),
    (lambda s: s.uniform(3, chunks=1), TypeError, "dask.Generator makes chunks"),
]


@pytest.mark.parametrize(("draw", "error", "message"), INVALID_CALLS)
@pytest.mark.parametrize("interface", [mrg.Generator, mrg.MRG_RandomStreams])
def test_invalid_call_raises_immediately(interface, draw, error, message):
    sampler = interface(1)
    sampler.uniform((2, 3))  # a cached plan must not skip validation
    with raises_and_keeps_state(sampler, error, message):
        draw(sampler)


def test_constant_zero_size_raises_only_for_streams():
    with pytest.raises(ValueError, match="dimension of 0"):
        mrg.MRG_RandomStreams().uniform((0, 3))
    assert mrg.Generator().uniform((0, 3)).shape == (0, 3)


@pytest.mark.parametrize(
    "size", [pt.dscalar(), pt.lmatrix(), (pt.dscalar(), 2), pt.stack([pt.dscalar()])]
)
def test_symbolic_size_of_wrong_type_raises(size):
    with pytest.raises(TypeError, match=r"size.* must"):
        mrg.MRG_RandomStreams().uniform(size=size)


def test_symbolic_size_of_unknown_length_raises():
    with pytest.raises(ValueError, match="ndim"):
        mrg.MRG_RandomStreams().uniform(pt.lvector())


def assert_each_raises(srng, f, *cases):
    for arguments, error, message in cases:
        with raises_and_keeps_state(srng, error, message):
            f(*arguments)


def test_invalid_size_or_parameter_raises_at_run_time(mode):
    srng, n, p = mrg.MRG_RandomStreams(), pt.lscalar(), pt.matrix()
    f = pytensor.function([n, p], srng.binomial((n, n), p=p), mode=mode)
    assert f(0, [[0.5]]).shape == (0, 0)
    assert_each_raises(
        srng,
        f,
        ((-1, [[0.5]]), ValueError, "negative"),
        ((2**40, [[0.5]]), ValueError, r"2\*\*58"),
        ((2**28, [[0.5]]), MemoryError, None),
        ((2, [[0.5, NAN]]), ValueError, "NaN"),
        ((1, [[0.5, 0.5]]), mrg.BroadcastError, "broadcast"),
    )


def test_invalid_weights_raise_at_run_time(mode):
    srng, p = mrg.MRG_RandomStreams(), pt.matrix()
    f = pytensor.function([p], srng.choice(2, p=p, replace=False), mode=mode)
    assert_each_raises(
        srng,
        f,
        (([[1, 1], [1, NAN]],), ValueError, "row 1 .* NaN"),
        (([[2, -1]],), ValueError, "negative"),
        (([[0, 0]],), ValueError, "all zero"),
        (([[1, INF]],), ValueError, "infinite"),
        (([[1, 0, 0]],), ValueError, "only 1 that"),
        (([[1]],), ValueError, "2 of 1"),
    )


def test_error_during_draw_keeps_state():
    generator = mrg.Generator(0)
    assert_each_raises(
        generator,
        lambda draw: draw(),
        (
            [lambda: generator.multinomial(pvals=[[1, 1]] * 20 + [[2, -1]])],
            ValueError,
            "row 20 .* negative",
        ),
        ([lambda: generator.multinomial(pvals=[[0, 0]] * 20)], ValueError, "row 0 .* all zero"),
        ([lambda: generator.multinomial(pvals=[[1, NAN]] * 20)], ValueError, "NaN"),
        ([lambda: generator.poisson(3, lam=1000, dtype="int8")], ValueError, "wider dtype"),
        ([lambda: generator.uniform((3, 2), rows=[3])], IndexError, "out of range"),
        ([lambda: generator.uniform(2**57)], MemoryError, None),
        ([lambda: generator.uniform(pt.lscalar())], TypeError, "needs concrete arguments"),
    )


def test_graph_copies_constant_parameter():
    avg = np.zeros(3)
    sample = mrg.Key(0).normal(avg=avg, std=0)
    avg += 1
    assert evaluate(sample).tolist() == [0, 0, 0]


@pytest.mark.parametrize("interface", [mrg.Generator, mrg.dask.Generator, mrg.MRG_RandomStreams])
@pytest.mark.parametrize(
    ("dtype", "std"),
    [("float32", 3.2e38), ("bfloat16", 3.2e38), ("float64", 1.7e308), ("float32", [1.0, 3.2e38])],
)
def test_std_that_overflows_after_rescaling_raises(interface, dtype, std):
    sampler = interface(1)
    with raises_and_keeps_state(sampler, ValueError, "std.* (finite|at most)"):
        sampler.truncated_normal((2,), std=std, dtype=dtype)


def test_rows_checks_row_count_of_symbolic_parameter(mode):
    srng, avg = mrg.MRG_RandomStreams.from_seed(1), pt.matrix()
    f = pytensor.function([avg], srng.normal((3, 2), avg=avg, rows=[1, -2]), mode=mode)
    for row_count in (2, 4):
        with raises_and_keeps_state(srng, ValueError, "broadcast"):
            f(np.zeros((row_count, 2)))
    start = srng.get_state()
    for value in (np.arange(6.0).reshape(3, 2), np.array([[5.0, 7.0]])):
        srng.set_state(start)
        assert_same(f(value), mrg.Generator(1).normal((3, 2), avg=value)[[1, -2]])


def test_rows_checks_constant_parameter_against_symbolic_row_count():
    row_count = pt.lscalar()
    sample = mrg.Key(1).normal((row_count, 2), avg=np.zeros((4, 2)), rows=[-1])
    f = pytensor.function([row_count], sample, mode="FAST_COMPILE")
    assert_same(f(4), mrg.Generator(1).normal((4, 2))[-1:])
    with pytest.raises(ValueError, match="broadcast"):
        f(3)


def test_allocation_failure_for_items_keeps_state():
    generator = mrg.Generator(1)
    with raises_and_keeps_state(generator, MemoryError, None):
        generator.choice(10**6, a=np.broadcast_to(0.0, (3, 10**12)))


def test_empty_range_is_valid_for_empty_size():
    assert mrg.Generator(1).integers((0,), high=0).shape == (0,)
    assert mrg.Generator(1).choice(0, a=[]).shape == (0,)


def test_shape_parameter_may_exceed_range_of_dtype():
    half, single = (mrg.Generator(1).beta(9, a=1e5, b=1e5, dtype=d) for d in ("f2", "f4"))
    assert_same(half, single.astype("float16"))
