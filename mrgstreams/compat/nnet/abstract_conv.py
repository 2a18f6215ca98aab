"""Convolution in one to three dimensions: plain, transposed, dilated, grouped and separable."""

from collections.abc import Sequence
from functools import partialmethod
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Constant, Variable
from pytensor.raise_op import Assert
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.convolution import (
    AbstractConv,
    AbstractConv_gradInputs,
    AbstractConv_gradWeights,
    BaseAbstractConv,
)
from mrgstreams.compat.nnet.ops.shapes import BorderMode, Shape, get_conv_output_shape

__all__ = [
    "AbstractConv",
    "AbstractConv2d",
    "AbstractConv2d_gradInputs",
    "AbstractConv2d_gradWeights",
    "AbstractConv3d",
    "AbstractConv3d_gradInputs",
    "AbstractConv3d_gradWeights",
    "AbstractConv_gradInputs",
    "AbstractConv_gradWeights",
    "BaseAbstractConv",
    "assert_conv_shape",
    "assert_shape",
    "causal_conv1d",
    "check_conv_gradinputs_shape",
    "conv2d",
    "conv2d_grad_wrt_inputs",
    "conv2d_grad_wrt_weights",
    "conv3d",
    "conv3d_grad_wrt_inputs",
    "conv3d_grad_wrt_weights",
    "separable_conv2d",
    "separable_conv3d",
]


def _create_fixed_rank_class(base: type[BaseAbstractConv], convdim: int) -> Any:
    name = base.__name__.replace("Conv", f"Conv{convdim}d")
    return type(
        name, (base,), {"__init__": partialmethod(base.__init__, convdim), "__module__": __name__}
    )


AbstractConv2d = _create_fixed_rank_class(AbstractConv, 2)
AbstractConv2d_gradInputs = _create_fixed_rank_class(AbstractConv_gradInputs, 2)
AbstractConv2d_gradWeights = _create_fixed_rank_class(AbstractConv_gradWeights, 2)
AbstractConv3d = _create_fixed_rank_class(AbstractConv, 3)
AbstractConv3d_gradInputs = _create_fixed_rank_class(AbstractConv_gradInputs, 3)
AbstractConv3d_gradWeights = _create_fixed_rank_class(AbstractConv_gradWeights, 3)


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    input_shape: Shape | None = None,
    filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    return AbstractConv2d(input_shape, filter_shape, *options)(input, filters)


def conv2d_grad_wrt_inputs(
    output_grad: TensorLike,
    filters: TensorLike,
    input_shape: Shape,
    filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    op = AbstractConv2d_gradInputs(_get_static_shape(input_shape), filter_shape, *options)
    return op(filters, output_grad, input_shape[-2:])


def conv2d_grad_wrt_weights(
    input: TensorLike,
    output_grad: TensorLike,
    filter_shape: Shape,
    input_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    op = AbstractConv2d_gradWeights(input_shape, _get_static_shape(filter_shape), *options)
    return op(input, output_grad, filter_shape[-2:])


def separable_conv2d(
    input: TensorLike,
    depthwise_filters: TensorLike,
    pointwise_filters: TensorLike,
    num_channels: Any,
    input_shape: Shape | None = None,
    depthwise_filter_shape: Shape | None = None,
    pointwise_filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1),
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation
    depthwise = conv2d(
        input, depthwise_filters, input_shape, depthwise_filter_shape, *options, num_channels
    )
    return conv2d(
        depthwise, pointwise_filters, None, pointwise_filter_shape, filter_flip=filter_flip
    )


def conv3d(
    input: TensorLike,
    filters: TensorLike,
    input_shape: Shape | None = None,
    filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1, 1),
    num_groups: int = 1,
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups
    return AbstractConv3d(input_shape, filter_shape, *options)(input, filters)


def conv3d_grad_wrt_inputs(
    output_grad: TensorLike,
    filters: TensorLike,
    input_shape: Shape,
    filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1, 1),
    num_groups: int = 1,
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups
    op = AbstractConv3d_gradInputs(_get_static_shape(input_shape), filter_shape, *options)
    return op(filters, output_grad, input_shape[-3:])


def conv3d_grad_wrt_weights(
    input: TensorLike,
    output_grad: TensorLike,
    filter_shape: Shape,
    input_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1, 1),
    num_groups: int = 1,
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups
    op = AbstractConv3d_gradWeights(input_shape, _get_static_shape(filter_shape), *options)
    return op(input, output_grad, filter_shape[-3:])


def separable_conv3d(
    input: TensorLike,
    depthwise_filters: TensorLike,
    pointwise_filters: TensorLike,
    num_channels: Any,
    input_shape: Shape | None = None,
    depthwise_filter_shape: Shape | None = None,
    pointwise_filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1, 1),
) -> Variable:
    options = border_mode, subsample, filter_flip, filter_dilation
    depthwise = conv3d(
        input, depthwise_filters, input_shape, depthwise_filter_shape, *options, num_channels
    )
    return conv3d(
        depthwise, pointwise_filters, None, pointwise_filter_shape, filter_flip=filter_flip
    )


def causal_conv1d(
    input: TensorLike,
    filters: TensorLike,
    filter_shape: Shape,
    input_shape: Shape | None = None,
    subsample: int = 1,
    filter_flip: bool = True,
    filter_dilation: int = 1,
    num_groups: int = 1,
    unshared: bool = False,
) -> Variable:
    """Convolve along the last axis, padded so that no output depends on a later input."""
    input, filters = pt.shape_padright(input), pt.shape_padright(filters)
    if unshared:
        filters = pt.expand_dims(filters, 2)
    padding = (int(pt.get_scalar_constant_value(filter_shape[-1])) - 1) * filter_dilation
    options = ((padding, 0), 0), (subsample, 1), filter_flip, (filter_dilation, 1), num_groups
    shape = None if input_shape is None else (*input_shape, 1)
    return conv2d(input, filters, shape, None, *options, unshared)[..., 0]


def check_conv_gradinputs_shape(
    image_shape: Shape,
    kernel_shape: Shape,
    output_shape: Shape,
    border_mode: BorderMode,
    subsample: Any,
    filter_dilation: Any = None,
) -> bool:
    """Return False if the static lengths show that the convolution has another output shape."""
    images, filters, top = map(_get_static_shape, (image_shape, kernel_shape, output_shape))
    result = get_conv_output_shape(images, filters, border_mode, subsample, filter_dilation)
    return all(None in pair or pair[0] == pair[1] for pair in zip(result, top, strict=True))


def assert_conv_shape(shape: Sequence[Any]) -> tuple[Any, ...]:
    checked = []
    for axis, (length, static) in enumerate(zip(shape, _get_static_shape(shape), strict=True)):
        minimum = int(axis >= 2)
        message = f"axis {axis} of a convolution must have a length of at minimum {minimum}"
        if static is not None and static < minimum:
            raise ValueError(f"{message}, not {static}")
        checked.append(Assert(message)(length, length >= minimum) if static is None else static)
    return tuple(checked)


def assert_shape(x: TensorLike, expected_shape: Any, msg: str = "Unexpected shape.") -> Any:
    lengths = enumerate(() if expected_shape is None else expected_shape)
    matches = [pt.eq(x.shape[axis], length) for axis, length in lengths if length is not None]
    return Assert(msg)(x, *matches) if matches else x


def _get_static_shape(shape: Any) -> list[Any]:
    """Return `shape` with None in place of each symbolic length."""
    return [
        n.data.item() if isinstance(n, Constant) else None if isinstance(n, Variable) else n
        for n in shape
    ]
