"""`theano.tensor.nnet`. The modules have Theano's names, and `ops` holds what they build on."""

from collections.abc import Sequence
from typing import Any

from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet import abstract_conv
from mrgstreams.compat.nnet.abstract_conv import conv2d as abstract_conv2d
from mrgstreams.compat.nnet.abstract_conv import conv2d_grad_wrt_inputs, conv3d, separable_conv2d
from mrgstreams.compat.nnet.bn import batch_normalization
from mrgstreams.compat.nnet.conv import ConvOp
from mrgstreams.compat.nnet.ops.shapes import BorderMode, Shape

__all__ = [
    "ConvOp",
    "abstract_conv2d",
    "batch_normalization",
    "conv2d",
    "conv2d_grad_wrt_inputs",
    "conv2d_transpose",
    "conv3d",
    "separable_conv2d",
]


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    input_shape: Shape | None = None,
    filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    subsample: Sequence[int] = (1, 1),
    filter_flip: bool = True,
    image_shape: Shape | None = None,
    filter_dilation: Sequence[int] = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
    **kwargs: Any,
) -> Variable:
    """`image_shape` is the older name of `input_shape`. Other keywords were performance hints."""
    if input_shape is not None and image_shape is not None:
        raise ValueError("input_shape and image_shape are one parameter: give only one of them")
    if kwargs.keys() & {"imshp_logical", "kshp_logical"}:
        raise ValueError("conv2d has no logical shapes; use filter_dilation or conv2d_transpose")
    input_shape = image_shape if input_shape is None else input_shape
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    return abstract_conv.conv2d(input, filters, input_shape, filter_shape, *options)


def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Shape,
    filter_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
    input_dilation: Sequence[int] = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Sequence[int] = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Variable:
    options = border_mode, input_dilation, filter_flip, filter_dilation, num_groups, unshared
    return conv2d_grad_wrt_inputs(input, filters, output_shape, filter_shape, *options)
