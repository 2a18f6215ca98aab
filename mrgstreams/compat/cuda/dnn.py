"""cuDNN's convolution, pooling, softmax and batch normalization, as `theano.gpuarray` has them."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike, special

from mrgstreams.compat.nnet import bn
from mrgstreams.compat.nnet.ops.convolution import (
    AbstractConv,
    AbstractConv_gradInputs,
    AbstractConv_gradWeights,
    BaseAbstractConv,
)
from mrgstreams.compat.nnet.ops.pooling import Pool, PoolGrad
from mrgstreams.compat.nnet.ops.shapes import BorderMode, Shape, get_conv_output_shape

__all__ = [
    "GpuDnnConv",
    "GpuDnnConv3d",
    "GpuDnnConv3dGradI",
    "GpuDnnConv3dGradW",
    "GpuDnnConvDesc",
    "GpuDnnConvGradI",
    "GpuDnnConvGradW",
    "GpuDnnPool",
    "GpuDnnPoolGrad",
    "GpuDnnSoftmax",
    "GpuDnnSoftmaxGrad",
    "dnn_batch_normalization_test",
    "dnn_batch_normalization_train",
    "dnn_conv",
    "dnn_conv3d",
    "dnn_gradinput",
    "dnn_gradinput3d",
    "dnn_gradweight",
    "dnn_gradweight3d",
    "dnn_pool",
]


class GpuDnnConvDesc(NamedTuple):
    """The geometry of a convolution. Applying it to shapes, as to an op, returns itself."""

    border_mode: BorderMode
    subsample: Sequence[int] | None = None
    dilation: Sequence[int] | None = None
    conv_mode: str = "conv"
    precision: str | None = None
    num_groups: int = 1

    def __call__(self, *shapes: object) -> "GpuDnnConvDesc":
        return self

    @property
    def owner(self) -> SimpleNamespace:
        """Programs read the fields from `descriptor.owner.op`."""
        return SimpleNamespace(op=self)

    def create_op(self, op_class: type[BaseAbstractConv], x: TensorLike) -> BaseAbstractConv:
        """Return the op of `op_class` with this geometry, for operands of the rank of `x`."""
        if self.conv_mode not in ("conv", "cross"):
            raise ValueError(f"conv_mode must be 'conv' or 'cross', got {self.conv_mode!r}")
        return op_class(
            pt.as_tensor_variable(x).ndim - 2,
            border_mode=self.border_mode,
            subsample=self.subsample,
            filter_flip=self.conv_mode == "conv",
            filter_dilation=self.dilation,
            num_groups=self.num_groups,
        )


class GpuDnnConv:
    """Computes `alpha * convolution + beta * output`. The algorithm options are ignored."""

    op_class: ClassVar[type[BaseAbstractConv]] = AbstractConv
    get_out_shape = staticmethod(get_conv_output_shape)

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __call__(
        self,
        first: TensorLike,
        second: TensorLike,
        output: Variable,
        desc: GpuDnnConvDesc,
        alpha: Any = None,
        beta: Any = None,
    ) -> Variable:
        op = desc.create_op(self.op_class, first)
        shape = [] if self.op_class is AbstractConv else [output.shape[2:]]
        result = op(first, second, *shape)
        if alpha is not None:
            result = result * pt.cast(alpha, result.dtype)
        if beta is not None:  # with a beta of 0, `output` is uninitialized and may hold NaN
            beta = pt.cast(beta, result.dtype)
            result = result + pt.switch(pt.eq(beta, 0), beta, beta * output)
        return result


class GpuDnnConvGradI(GpuDnnConv):
    op_class = AbstractConv_gradInputs


class GpuDnnConvGradW(GpuDnnConv):
    op_class = AbstractConv_gradWeights


GpuDnnConv3d, GpuDnnConv3dGradI, GpuDnnConv3dGradW = GpuDnnConv, GpuDnnConvGradI, GpuDnnConvGradW


def dnn_conv(
    img: TensorLike,
    kerns: TensorLike,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] | None = None,
    dilation: Sequence[int] | None = None,
    conv_mode: str = "conv",
    *hints: object,
    num_groups: int = 1,
    **named_hints: object,
) -> Variable:
    """Convolve in two or three dimensions. The hints selected cuDNN's algorithm."""
    descriptor = GpuDnnConvDesc(border_mode, subsample, dilation, conv_mode, None, num_groups)
    return descriptor.create_op(AbstractConv, img)(img, kerns)


def dnn_gradinput(
    kerns: TensorLike, topgrad: TensorLike, img_shp: Shape, *geometry: Any, **options: Any
) -> Variable:
    """Return the gradient of `dnn_conv` for images of shape `img_shp`."""
    op = _create_descriptor(*geometry, **options).create_op(AbstractConv_gradInputs, kerns)
    return op(kerns, topgrad, pt.as_tensor_variable(img_shp)[2:])


def dnn_gradweight(
    img: TensorLike, topgrad: TensorLike, kerns_shp: Shape, *geometry: Any, **options: Any
) -> Variable:
    """Return the gradient of `dnn_conv` for filters of shape `kerns_shp`."""
    op = _create_descriptor(*geometry, **options).create_op(AbstractConv_gradWeights, img)
    return op(img, topgrad, pt.as_tensor_variable(kerns_shp)[2:])


def _create_descriptor(
    border_mode: BorderMode = "valid", *geometry: Any, algo: object = None, **options: Any
) -> GpuDnnConvDesc:
    return GpuDnnConvDesc(border_mode, *geometry, **options)


dnn_conv3d, dnn_gradinput3d, dnn_gradweight3d = dnn_conv, dnn_gradinput, dnn_gradweight


def _create_pooling_op[T: (Pool, PoolGrad)](op_class: type[T], mode: str, x: Variable) -> T:
    return op_class(True, "average_inc_pad" if mode == "average" else mode, x.ndim - 2)


def dnn_pool(
    img: TensorLike, ws: Any, stride: Any = None, mode: str = "max", pad: Any = None
) -> Variable:
    """Pool with `ignore_border=True`. Unlike `pool_2d`'s, the default `stride` is 1."""
    img = pt.as_tensor_variable(img)
    stride = (1,) * (img.ndim - 2) if stride is None else stride
    return _create_pooling_op(Pool, mode, img)(img, ws, stride, pad)


def GpuDnnPool(mode: str = "max") -> Callable[..., Variable]:
    return lambda img, ws, stride, pad: dnn_pool(img, ws, stride, mode, pad)


def GpuDnnPoolGrad(mode: str = "max") -> Callable[..., Variable]:
    return lambda inp, *inputs: _create_pooling_op(PoolGrad, mode, inp)(inp, *inputs)


def _parse_softmax_options(*arguments: str, **options: str) -> tuple[bool, tuple[int, ...]]:
    """Return whether the softmax is logarithmic, and its axes. Each option has its own values."""
    values = {*arguments, *options.values()}
    if len(values & {"instance", "channel"}) != 1:
        raise ValueError(f"mode must be 'instance' or 'channel'; the options are {sorted(values)}")
    return "log" in values, (1,) if "channel" in values else (1, 2, 3)


def GpuDnnSoftmax(*arguments: str, **options: str) -> Callable[..., Variable]:
    """Take `algo` and `mode`, preceded in `theano.sandbox.cuda` by `tensor_format`."""
    is_log, axes = _parse_softmax_options(*arguments, **options)
    return partial(special.log_softmax if is_log else special.softmax, axis=axes)


def GpuDnnSoftmaxGrad(*arguments: str, **options: str) -> Callable[..., Variable]:
    is_log, axes = _parse_softmax_options(*arguments, **options)
    if is_log:
        return lambda dy, sm: dy - pt.exp(sm) * dy.sum(axes, keepdims=True)
    return lambda dy, sm: (dy - (dy * sm).sum(axes, keepdims=True)) * sm


def dnn_batch_normalization_train(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mode: str = "per-activation",
    *arguments: Any,
    **options: Any,
) -> tuple[Variable, ...]:
    return bn.batch_normalization_train(inputs, gamma, beta, mode, *arguments, **options)


def dnn_batch_normalization_test(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mean: TensorLike,
    var: TensorLike,
    mode: str = "per-activation",
    epsilon: float = 1e-4,
) -> Variable:
    return bn.batch_normalization_test(inputs, gamma, beta, mean, var, mode, epsilon)
