"""Convolution and pooling in seeded random geometries, against SciPy and plain loops."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile import Mode
from pytensor.gradient import pullback, pushforward
from scipy import signal

from mrgstreams.compat import nnet
from mrgstreams.compat.nnet import abstract_conv, neighbours
from mrgstreams.compat.nnet.nnet import categorical_crossentropy, relu
from mrgstreams.compat.nnet.ops import im2col, pooling
from mrgstreams.compat.nnet.ops.pooling import MODES
from mrgstreams.compat.signal import downsample, pool

PYTHON = Mode("py", None)


def evaluate_graph(build, *arrays, mode=PYTHON):
    inputs = [pt.tensor(dtype=x.dtype.name, shape=(None,) * x.ndim) for x in arrays]
    return pytensor.function(inputs, build(*inputs), mode=mode, on_unused_input="ignore")(*arrays)


def add_gradients(build):
    """The last argument becomes the gradient at the output."""

    def outputs(*inputs):
        result = build(*inputs[:-1])
        return [result, *pullback(result, list(inputs[:-1]), inputs[-1])]

    return outputs


def convolve_with_scipy(x, filters, pads, strides, dilations, groups):
    spans = (np.array(filters.shape[2:]) - 1) * dilations + 1
    dilated = np.zeros((*filters.shape[:2], *spans))
    dilated[:, :, *(slice(None, None, d) for d in dilations)] = filters
    padded = np.pad(x, [(0, 0), (0, 0), *pads])
    planes = [
        signal.convolve(images, kernel[None, ::-1], "valid", "direct")
        for images, kernels in zip(
            np.split(padded, groups, 1), np.split(dilated, groups), strict=True
        )
        for kernel in kernels
    ]
    return np.concatenate(planes, axis=1)[:, :, *(slice(None, None, s) for s in strides)]


def check_convolution(seed, mode=PYTHON):
    rng = np.random.default_rng(seed)
    n, groups = 2 + (seed % 3 == 2), int(rng.integers(1, 3))
    taps, strides, dilations = rng.integers(1, 4, (3, n))
    pads = rng.integers(0, 5, (n, 2))
    sizes = np.maximum((taps - 1) * dilations + 1 - pads.sum(1), 1) + rng.integers(0, 7, n)
    batch, (channels, count) = (1, 3, 12, 9)[seed % 4], rng.integers(1, 4, 2)
    x, other_x = rng.normal(size=(2, batch, channels * groups, *sizes))
    filters, other_filters = rng.normal(size=(2, count * groups, channels, *taps))
    geometry = pads, strides, dilations, groups
    expected = convolve_with_scipy(x, filters, *geometry)
    cotangent = rng.normal(size=expected.shape)
    op = abstract_conv.AbstractConv(n, None, None, pads, strides, True, dilations, groups)
    result, x_gradient, filter_gradient = evaluate_graph(
        add_gradients(op), x, filters, cotangent, mode=mode
    )
    np.testing.assert_allclose(result, expected, atol=1e-12, strict=True)
    # The gradient of a linear map is its adjoint.
    along_x, along_filters = (other_x, filters), (x, other_filters)
    for gradient, other, pair in (
        (x_gradient, other_x, along_x),
        (filter_gradient, other_filters, along_filters),
    ):
        assert gradient.shape == other.shape
        assert np.vdot(gradient, other) == pytest.approx(
            np.vdot(cotangent, convolve_with_scipy(*pair, *geometry))
        )


@pytest.fixture(params=["one chunk", "one image per chunk"])
def batching(request, monkeypatch):
    if request.param == "one image per chunk":
        monkeypatch.setattr(pooling, "CHUNK_ELEMENTS", 1)
        monkeypatch.setattr(im2col, "CHUNK_ELEMENTS", 1)
        monkeypatch.setattr(im2col, "MINIMUM_COLUMN_COUNT", 1)


@pytest.mark.parametrize("seed", range(16))
def test_convolution(seed, batching):
    check_convolution(seed)


def pool_with_loops(x, cotangent, widths, strides, pads, mode):
    result, gradient = np.zeros_like(cotangent), np.zeros_like(x)
    for index in np.ndindex(result.shape):
        starts = np.array(index[1:]) * strides - pads
        window = (index[0], *map(slice, np.maximum(starts, 0), starts + widths))
        values = x[window]
        if mode == "max":
            result[index], weight = values.max(), values == values.max()
        else:
            weight = 1 / {"sum": 1, "average_inc_pad": widths.prod()}.get(mode, values.size)
            result[index] = values.sum() * weight
        gradient[window] += cotangent[index] * weight
    return result, gradient


def check_pooling(seed, kind, mode=PYTHON):
    rng = np.random.default_rng(seed)
    n = 1 + seed % 3
    widths, strides = rng.integers(1, 5, (2, n))
    pads = rng.integers(0, widths)
    x = rng.integers(-3, 0, (2, *(widths + rng.integers(0, 6, n)))).astype(float)
    cotangent = rng.normal(size=pool.Pool.out_shape(x.shape, widths, True, strides, pads, n))
    op = pool.Pool(True, kind, n)
    results = evaluate_graph(
        add_gradients(lambda x: op(x, widths, strides, pads)), x, cotangent, mode=mode
    )
    for actual, expected in zip(
        results, pool_with_loops(x, cotangent, widths, strides, pads, kind), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", MODES)
def test_pooling(seed, kind, batching):
    check_pooling(seed, kind)


@pytest.mark.parametrize("kind", ["max", "average_inc_pad"])
def test_pooling_gradient_memory_is_independent_of_window_size(kind):
    x, images = pt.tensor4(), np.random.default_rng(0).random((1, 16, 128, 128))
    pooled = pool.pool_2d(x, (31, 31), True, (1, 1), (15, 15), kind)
    compute_gradient = pytensor.function([x], pt.grad(pooled.sum(), x), mode=PYTHON)
    tracemalloc.start()
    try:
        compute_gradient(images)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * images.nbytes


def test_running_an_op_changes_no_global_flag(monkeypatch):
    """Another thread could read a temporary value, or restore it after this one."""
    x = pt.tensor4()
    function = pytensor.function([x], pool.pool_2d(nnet.conv2d(x, x), (1, 1)), mode=PYTHON)
    monkeypatch.setattr(type(pytensor.config), "change_flags", None)
    assert function(np.ones((1, 2, 11, 13))).item() == 2 * 11 * 13


def test_forward_mode():
    def build_network(x, filters):
        return pool.pool_2d(nnet.conv2d(x, filters), (2, 2), True)

    def compute_jvp(x, filters, *tangents):
        return pushforward(
            build_network(x, filters), [x, filters], tangents, use_op_pushforward=True
        )

    x, filters, dx, dfilters = (
        np.random.default_rng(i).normal(size=(2, 2, 5 - i % 2 * 3, 5 - i % 2 * 3)) for i in range(4)
    )
    up, down = (
        evaluate_graph(build_network, x + h * dx, filters + h * dfilters) for h in (1e-6, -1e-6)
    )
    np.testing.assert_allclose(
        evaluate_graph(compute_jvp, x, filters, dx, dfilters), (up - down) / 2e-6, 1e-6
    )


def test_empty_batches_and_results():
    def build_network(x, filters):
        return pool.pool_2d(nnet.conv2d(x, filters), (2, 4), True)

    for batch, width in (0, 5), (2, 3):
        x, cotangent = np.ones((batch, 2, 5, width)), np.ones((batch, 3, 2, width // 5))
        result, x_gradient, filter_gradient = evaluate_graph(
            add_gradients(build_network), x, np.ones((3, 2, 2, 2)), cotangent
        )
        assert (result.shape, x_gradient.shape, filter_gradient.shape) == (
            cotangent.shape,
            x.shape,
            (3, 2, 2, 2),
        )
        assert not x_gradient.any() and not filter_gradient.any()


def test_result_is_not_a_view_of_the_input():
    x = np.ones((1, 1, 2, 2))
    for kind in MODES:
        assert not np.shares_memory(
            evaluate_graph(lambda x, m=kind: pool.pool_2d(x, (1, 1), mode=m), x), x
        )


def test_function_copies_run_concurrently():
    x = pt.tensor4()
    function = pytensor.function([x], nnet.conv2d(x, np.ones((1, 1, 3, 3))), mode=PYTHON)

    def collect_means(value):
        copy = pickle.loads(pickle.dumps(function))
        return {float(copy(np.full((8, 1, 30, 30), value)).mean()) for _ in range(50)}

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(collect_means, [1.0, 2.0])) == [{9}, {18}]


def test_neibs2images_inverts_images2neibs():
    def round_trip(x):
        patches = neighbours.images2neibs(x, (2, 3), mode="ignore_borders")
        return neighbours.neibs2images(patches, (2, 3), x.shape, "ignore_borders")

    x = np.arange(140.0).reshape(2, 2, 5, 7)
    expected = np.pad(x[:, :, :4, :6], [(0, 0), (0, 0), (0, 1), (0, 1)])
    np.testing.assert_array_equal(evaluate_graph(round_trip, x), expected)


def test_relu_of_array_returns_array():
    assert relu(np.array([-1.0, 2.0])).tolist() == [0, 2]


def test_downsample_module():
    x = np.arange(15.0).reshape(3, 5)
    op = downsample.DownsampleFactorMax((2, 2))
    assert evaluate_graph(op, x).tolist() == [[6, 8, 9], [11, 13, 14]]
    assert op.out_shape(x.shape, (2, 2)) == [2, 3]
    assert evaluate_graph(
        lambda x: downsample.max_pool_2d(x, ds=(2, 2), ignore_border=True), x
    ).tolist() == [[6, 8]]


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda x: nnet.conv2d(x, x[:, :1]), ValueError, r"channels.*\(3, 2, 4, 4\)"),
        (lambda x: nnet.conv2d(x, x[:, :1], num_groups=2), ValueError, "divisible by num_groups"),
        (lambda x: nnet.conv2d(x[:, :, :3], x), ValueError, "must fit inside"),
        (lambda x: nnet.conv2d(x, x, (5, 2, 4, 4)), ValueError, r"input_shape is \(5, 2"),
        (lambda x: nnet.conv2d(x, x, tuple(x.shape)), ValueError, "use None"),
        (lambda x: nnet.conv2d(x, x[0]), TypeError, "filters must have 4 axes"),
        (lambda x: nnet.conv2d(x, x, border_mode="same"), ValueError, "'half'"),
        (lambda x: nnet.conv2d(x, x, border_mode=(1, -1)), ValueError, "at least 0"),
        (lambda x: nnet.conv2d(x, x, subsample=(0, 1)), ValueError, "subsample"),
        (lambda x: nnet.conv2d_transpose(x, x[:2], (3, 2, 9, 9)), ValueError, "does not match"),
        (lambda x: pool.pool_2d(x, (2, 0)), ValueError, "positive"),
        (lambda x: pool.pool_2d(x, (2, 2.5)), TypeError, "ws must be 2 integers"),
        (lambda x: pool.pool_2d(x, (2, 2), True, pad=(2, 0)), ValueError, "smaller than ws"),
        (lambda x: pool.pool_2d(x, (2, 2), pad=(1, 0)), NotImplementedError, "ignore_border"),
        (lambda x: pool.pool_2d(x, (2, 2), mode="mean"), ValueError, "average_exc_pad"),
        (lambda x: neighbours.images2neibs(x, (3, 3)), TypeError, "must tile"),
        (lambda x: nnet.bn.batch_normalization_train(x, x, x, ()), ValueError, "axes is"),
        (lambda x: categorical_crossentropy(x[0, 0], [1]), ValueError, "one label"),
    ],
)
def test_invalid_argument_raises(build, error, message):
    with pytest.raises(error, match=message):
        evaluate_graph(build, np.ones((3, 2, 4, 4)))
