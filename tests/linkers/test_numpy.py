"""The NumPy linker, against PyTensor's unoptimized Python linker and SciPy."""

import multiprocessing
import pickle

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
from pytensor.compile import Mode
from pytensor.compile.ops import wrap_py
from pytensor.tensor.elemwise import Elemwise
from scipy import special

from mrgstreams.linkers.numpy import tiles
from mrgstreams.linkers.numpy.linker import NumPyLinker

MODE, REFERENCE_MODE = Mode(NumPyLinker(), "fast_run"), Mode("py", "minimum_compile")
LARGE_SHAPE = (3, 300, 301)  # several tiles in each row
EXTREMES = [-np.inf, -1e4, -80, -1, -0.5, -1e-9, 0, 1e-30, 0.5, 2.5, 20, 1e4, 1e30, np.inf, np.nan]


def evaluate(build, *arrays, mode=MODE):
    inputs = [
        pt.tensor(dtype=x.dtype.name, shape=[1 if n == 1 else None for n in x.shape])
        for x in arrays
    ]
    return pytensor.function(inputs, build(*inputs), mode=mode, on_unused_input="ignore")(*arrays)


def assert_matches_reference(build, *arrays):
    copies = [x.copy() for x in arrays]
    expected_outputs = evaluate(build, *arrays, mode=REFERENCE_MODE)
    for actual, expected in zip(evaluate(build, *arrays), expected_outputs, strict=True):
        assert type(actual) is np.ndarray
        np.testing.assert_allclose(actual, expected, rtol=2e-6, atol=1e-6, strict=True)
    np.testing.assert_equal(arrays, tuple(copies))


@pytest.mark.parametrize("repeats", [1, 100], ids=["scalar loop", "vectorized"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_functions_are_accurate_and_silent(dtype, repeats):
    x = np.tile(EXTREMES, repeats).astype(dtype)
    functions = {
        pt.sigmoid: special.expit,
        pt.softplus: special.softplus,
        pt.log1p: np.log1p,
        pt.log1mexp: compute_log1mexp,
        pt.round_half_away_from_zero: lambda x: np.sign(x) * np.floor(abs(x) + 0.5),
    }
    results = evaluate(lambda x: [function(x) for function in functions], x)
    for actual, reference in zip(results, functions.values(), strict=True):
        with np.errstate(all="ignore"):
            expected = reference(x.astype("float64")).astype(dtype)
        np.testing.assert_allclose(actual, expected, rtol=6 * np.finfo(dtype).eps, strict=True)


def compute_log1mexp(x):
    return np.where(x < -1, np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


def build_random_expression(rng, leaves):
    """Return a few outputs of a random graph of elementwise ops, which share subexpressions."""
    operations = [
        lambda a, b, c: a + b + c,
        lambda a, b, c: a * b - c,
        lambda a, b, c: pt.switch(a > b, b, c),
        lambda a, b, c: pt.maximum(a, b) * ~pt.lt(c, 0),
        lambda a, b, c: pt.tanh(a),
        lambda a, b, c: pt.clip(a, b, c),
        lambda a, b, c: pt.second(a, b),
        lambda a, b, c: a.astype("float64") / (abs(b) + 1),
    ]
    values = list(leaves)
    for _ in range(8):
        operands = [values[index] for index in rng.integers(len(values), size=3)]
        values.append(operations[rng.integers(len(operations))](*operands))
    return values[-3:]


@pytest.mark.parametrize("seed", range(30))
def test_random_fused_graph(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    shape = [(), (1, 1), (4, 5), (0, 3), (2, 30, 31)][seed % 5]
    monkeypatch.setattr("mrgstreams.linkers.numpy.elemwise.MIN_TILED_SIZE", 100)
    monkeypatch.setattr(tiles.list_tiles.__wrapped__, "__defaults__", (600,))
    tiles.list_tiles.cache_clear()
    shapes = [shape, shape, [n if rng.random() < 0.5 else 1 for n in shape], shape[-1:]]
    arrays = [np.array(rng.integers(-8, 8, s) / 4, "float32", order="F") for s in shapes]

    def build(*inputs):
        # The cumulative sums are temporaries, which the fused ops may overwrite.
        leaves = [x.cumsum(0) if x.ndim and x.type.shape[0] != 1 else x for x in inputs]
        return build_random_expression(np.random.default_rng(seed), leaves)

    try:
        assert_matches_reference(build, *arrays)
    finally:
        tiles.list_tiles.cache_clear()


def test_in_place_outputs_do_not_overwrite_inputs_that_are_still_needed():
    a, b = ps.float64(), ps.float64()
    for outputs, expected in ([a + b, a * b], [5, 6]), ([b + 0, a - b], [3, -1]):
        op = Elemwise(ps.Composite([a, b], outputs), {0: 0, 1: 1})
        x, y = pt.dvectors("xy")
        inputs = [pytensor.In(x, mutable=True), pytensor.In(y, mutable=True)]
        function = pytensor.function(inputs, op(x, y), mode=MODE, accept_inplace=True)
        assert np.ravel(function(np.array([2.0]), np.array([3.0]))).tolist() == expected


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2), (1, 2)])
@pytest.mark.parametrize("order", "CF")
def test_large_reduction(axis, order):
    x = np.random.default_rng(0).random(LARGE_SHAPE, "float32").copy(order)
    assert_matches_reference(lambda x: [x.sum(axis), x.max(axis), (x > 0.5).sum(axis)], x)


def test_integer_arithmetic_follows_c():
    x, y = np.array([7, -7, 2], "int32"), np.array([2, 2, -1], "int8")
    results = evaluate(lambda x, y: [x // y, x % y, x**y, x / y], x, y)
    np.testing.assert_equal(results, [[3, -4, -2], [1, 1, 0], [49, 49, 0], [3.5, -3.5, -2]])
    with pytest.raises(ZeroDivisionError):
        evaluate(lambda x, y: x // y, x, 0 * y)


@pytest.mark.parametrize("length", [1, 2])
def test_axis_that_is_not_broadcastable_must_match(length):
    x, y = pt.dmatrices("xy")
    function = pytensor.function([x, y], pt.exp(x) + y, mode=MODE)
    with pytest.raises(ValueError, match=r"dimension mismatch.*\(3, 3\)"):
        function(np.ones((3, 3)), np.ones((length, 3)))


def test_op_without_a_ufunc_runs_inside_a_fused_graph():
    x = np.linspace(0.5, 4, 6).reshape(2, 3)
    actual = evaluate(lambda x: 2 * pt.tri_gamma(x + 1), x)
    np.testing.assert_allclose(actual, 2 * special.polygamma(1, x + 1))


@pytest.mark.filterwarnings("ignore:pytensor.scan is deprecated")
def test_scan_its_gradient_and_a_lazy_branch():
    def build(x, w):
        states = pytensor.scan(
            lambda row, h, w: pt.tanh(row + h @ w)[::-1], x, x[0], w, return_updates=False
        )
        guarded = pytensor.ifelse(x.shape[0] > 9, x[9], x[1] / x[1].sum())
        return [states, pt.grad(states.sum(), w), guarded]

    rng = np.random.default_rng(0)
    x, w = rng.random((4, 3)), rng.random((3, 3))
    reference_mode = Mode(pytensor.link.vm.VMLinker(c_thunks=False), "fast_compile")
    for pair in zip(evaluate(build, x, w), evaluate(build, x, w, mode=reference_mode), strict=True):
        np.testing.assert_allclose(*pair, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "int32"])
def test_cumulative_sum_has_its_declared_dtype(dtype):
    x = np.tile([100, 100, -3, 0], 200).astype(dtype)
    sums, selected = evaluate(lambda x: [x.cumsum(), pt.switch(x > 0, (-x).cumsum(), x)], x)
    expected = x.cumsum(dtype=pt.vector(dtype=dtype).cumsum().dtype)
    np.testing.assert_array_equal(sums, expected, strict=True)
    np.testing.assert_array_equal(selected, np.where(x > 0, -expected, x), strict=True)


def test_numpy_scalar_from_perform_can_be_overwritten():
    x = np.array([1.0, 2.0, 4.0])
    assert evaluate(lambda x: pt.searchsorted(x, x[1]) * 2 + 1, x) == 3
    assert evaluate(lambda x, i: pt.choose(i, x) + 1, x, np.array(2)) == 5


def test_output_of_perform_is_cast_to_its_declared_dtype():
    def create_op(output_type):
        return wrap_py([pt.dvector], [output_type])(lambda x: x / 2)

    x = np.arange(1000.0)
    actual = evaluate(lambda x: pt.switch(x > 9, create_op(pt.fvector)(x), 0), x)
    np.testing.assert_array_equal(actual, np.where(x > 9, x / 2, 0).astype("f"), strict=True)
    np.testing.assert_array_equal(evaluate(create_op(pt.lvector), x), x / 2)
    with pytest.raises(TypeError, match="Cannot cast"):
        evaluate(lambda x: create_op(pt.lvector)(x) + 1, x)


def test_shared_variable_that_borrows_a_read_only_array_can_be_updated():
    arrays = [np.frombuffer(bytes(16)), np.frombuffer(bytes(16))]
    a, b = (pytensor.shared(array, borrow=True) for array in arrays)
    pytensor.function([], updates={a: a + 1, b: b[0].inc(2)}, mode=MODE)()
    np.testing.assert_equal([a.get_value(), b.get_value()], [[1, 1], [2, 0]])
    assert not np.any(arrays)


def test_overflow_in_a_lazy_branch_is_silent():
    x = np.full(3, 1e300)
    assert evaluate(lambda x: pytensor.ifelse(x[0] > 0, pt.outer(x, x).sum(), x[1]), x) == np.inf


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_product_of_nonzeros(axis):
    x = np.array([[0, 0, 0], [2, 0, 3], [-1, 0, 5]], "float32")
    assert_matches_reference(lambda x: [pt.math.ProdWithoutZeros(axis)(x)], x)


@pytest.mark.parametrize("order", "CF")
def test_row_increment_accumulates_repeated_and_negative_indices(order):
    rng = np.random.default_rng(0)
    x, y = rng.random((5, 2, 200)).copy(order), rng.random((300, 2, 200))
    index = rng.integers(-5, 5, 300, "int8")

    def build(x, y, index):
        return [x[index].inc(y), pt.exp(x)[index].inc(y), x[index].inc(y[0])]

    assert_matches_reference(build, x, y, index)
    with pytest.raises(IndexError, match="index 5 is out of bounds"):
        evaluate(build, x, y, np.full_like(index, 5))


def compute_large_sum():
    x = pt.ftensor3()
    function = pickle.loads(pickle.dumps(pytensor.function([x], pt.exp(x).sum(), mode=MODE)))
    return function(np.random.default_rng(0).random(LARGE_SHAPE, "float32")).item()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_result_is_the_same_on_one_thread_and_in_a_forked_worker(monkeypatch):
    expected = compute_large_sum()
    monkeypatch.setenv("MRGSTREAMS_NUM_THREADS", "1")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(compute_large_sum).get(timeout=120) == expected
    monkeypatch.setenv("MRGSTREAMS_NUM_THREADS", "3")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(compute_large_sum).get(timeout=120) == expected


def test_error_in_a_worker_thread_is_raised():
    def fail_on_last(index):
        if index == 99:
            raise KeyError(index)

    with pytest.raises(KeyError):
        tiles.run_in_threads(fail_on_last, range(100))
