"""The functions of `theano.sandbox.cuda` and `theano.gpuarray`, against SciPy and the CPU ops."""

import sys
from importlib import import_module

import numpy as np
import pytest
from scipy import special

from tests.compat.nnet.test_windows import convolve_with_scipy, pool_with_loops

IMAGES = np.sin(np.arange(216.0)).reshape(2, 3, 6, 6).astype("float32")
FILTERS = np.cos(np.arange(108.0)).reshape(4, 3, 3, 3).astype("float32")


@pytest.fixture(params=["theano.sandbox.cuda", "theano.gpuarray"])
def backend(request, theano):
    return import_module(request.param)


def assert_close(variable, expected):
    np.testing.assert_allclose(variable.eval(), expected, rtol=1e-4, atol=1e-5)


def convolve(images, filters):
    return convolve_with_scipy(images, filters, [(1, 1)] * 2, (2, 2), np.ones(2, int), 1)


@pytest.mark.parametrize("conv_mode", ["conv", "cross"])
def test_dnn_conv(backend, conv_mode):
    result = backend.dnn.dnn_conv(IMAGES, FILTERS, (1, 1), (2, 2), conv_mode=conv_mode)
    assert_close(
        result, convolve(IMAGES, FILTERS if conv_mode == "conv" else FILTERS[..., ::-1, ::-1])
    )


def test_positional_parameters_differ_between_back_ends(theano):
    expected = convolve(IMAGES, FILTERS[..., ::-1, ::-1])
    arguments = IMAGES, FILTERS, (1, 1), (2, 2)
    assert_close(theano.sandbox.cuda.dnn.dnn_conv(*arguments, "cross"), expected)
    assert_close(theano.gpuarray.dnn.dnn_conv(*arguments, (1, 1), "cross"), expected)
    assert theano.sandbox.cuda.dnn.GpuDnnConvDesc("valid", (1, 1), "cross").conv_mode == "cross"


def test_gradient_ops_are_the_adjoints_of_dnn_conv(backend):
    dnn, cotangent = backend.dnn, np.cos(np.arange(72.0)).reshape(2, 4, 3, 3).astype("float32")
    output = backend.basic_ops.gpu_alloc_empty(*IMAGES.shape)
    descriptor = dnn.GpuDnnConvDesc(border_mode=(1, 1), subsample=(2, 2))(
        output.shape, (4, 3, 3, 3)
    )
    deconvolved = dnn.GpuDnnConvGradI()(FILTERS, cotangent, output, descriptor, 2.0, 0.0)
    expected = np.vdot(cotangent, convolve(IMAGES, FILTERS))
    assert_close((deconvolved * IMAGES).sum(), 2 * expected)
    for gradient, operand in (
        (dnn.dnn_gradinput(FILTERS, cotangent, IMAGES.shape, (1, 1), (2, 2)), IMAGES),
        (dnn.dnn_gradweight(IMAGES, cotangent, FILTERS.shape, (1, 1), (2, 2)), FILTERS),
    ):
        assert_close((gradient * operand).sum(), expected)


@pytest.mark.parametrize("options", [{"border_mode": (1, 1)}, {"pad": (1, 1)}, {"pad": "half"}])
def test_corrmm(backend, options):
    images = backend.basic_ops.gpu_contiguous(IMAGES)
    result = backend.blas.GpuCorrMM(subsample=(2, 2), **options)(images, FILTERS[..., ::-1, ::-1])
    assert_close(result, convolve(IMAGES, FILTERS))


@pytest.mark.parametrize("mode", ["max", "sum", "average", "average_exc_pad"])
def test_dnn_pool_has_a_default_stride_of_one(backend, mode):
    geometry = np.array([(3, 3), (1, 1), (1, 1)])
    expected, _ = pool_with_loops(
        IMAGES[0], IMAGES[0], *geometry, {"average": "average_inc_pad"}.get(mode, mode)
    )
    assert_close(backend.dnn.dnn_pool(IMAGES, (3, 3), mode=mode, pad=(1, 1))[0], expected)


def test_softmax(backend, theano):
    images, cotangent = theano.shared(IMAGES), np.cos(7 * IMAGES)
    for options, expected in (
        (("accurate", "channel"), special.softmax(IMAGES, 1)),
        (("log", "instance"), special.log_softmax(IMAGES, (1, 2, 3))),
    ):
        result = backend.dnn.GpuDnnSoftmax(*options)(images)
        assert_close(result, expected)
        gradient = theano.grad((result * cotangent).sum(), images).eval()
        assert_close(
            backend.dnn.GpuDnnSoftmaxGrad(*options)(theano.shared(cotangent), result), gradient
        )


def test_batch_normalization(backend):
    gamma = np.float32([1, 2, 3]).reshape(1, 3, 1, 1)
    mean, variance = (f(IMAGES, (0, 2, 3), keepdims=True) for f in (np.mean, np.var))
    expected = (IMAGES - mean) / np.sqrt(variance + 1e-3) * gamma - gamma
    output, *_ = backend.dnn.dnn_batch_normalization_train(IMAGES, gamma, -gamma, "spatial", 1e-3)
    assert_close(output, expected)
    arguments = IMAGES, gamma, -gamma, mean, variance, "spatial", 1e-3
    assert_close(backend.dnn.dnn_batch_normalization_test(*arguments), expected)


def test_no_variable_is_on_a_back_end(theano):
    cuda = theano.sandbox.cuda
    assert not (cuda.cuda_available or cuda.cuda_enabled or theano.gpuarray.pygpu_activated)
    weights = cuda.float32_shared_constructor([1, 2])
    assert not isinstance(weights, cuda.CudaNdarraySharedVariable)
    assert not isinstance(weights.type, cuda.CudaNdarrayType)
    assert cuda.CudaNdarrayType((False, True)) == theano.tensor.fcol


def test_only_lasagnes_gpu_layers_see_a_gpu(theano, tmp_path, monkeypatch):
    layers = tmp_path / "lasagne" / "layers"
    layers.mkdir(parents=True)
    source = "import theano\nprobes = theano.config.device, theano.sandbox.cuda.cuda_enabled"
    for name in "dnn", "cuda_convnet":
        (layers / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert import_module("lasagne.layers.dnn").probes == ("gpu", True)
        assert import_module("lasagne.layers.cuda_convnet").probes == ("cpu", False)
    finally:
        for name in [name for name in sys.modules if name.startswith("lasagne")]:
            del sys.modules[name]
