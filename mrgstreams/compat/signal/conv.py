"""Convolution of each image with each filter."""

from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet import conv
from mrgstreams.compat.nnet.ops.shapes import Shape

__all__ = ["conv2d"]


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    image_shape: Shape | None = None,
    filter_shape: Shape | None = None,
    border_mode: str = "valid",
    subsample: Sequence[int] = (1, 1),
    **kargs: Any,
) -> Variable:
    """Each argument is a matrix or a stack of them. The result has an axis for each stack."""
    operands = [pt.as_tensor_variable(input), pt.as_tensor_variable(filters)]
    if any(x.ndim not in (2, 3) for x in operands):
        raise TypeError(
            f"input and filters must have 2 or 3 axes, not {[x.ndim for x in operands]}"
        )
    images, kernels = (pt.expand_dims(x, (0, 1) if x.ndim == 2 else 1) for x in operands)
    result = conv.conv2d(images, kernels, None, None, border_mode, subsample, **kargs)
    return result.squeeze([axis for axis, x in enumerate(operands) if x.ndim == 2])
