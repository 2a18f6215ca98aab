"""Convolution of videos, whose axes are batch, time, channel, row and column."""

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.convolution import AbstractConv
from mrgstreams.compat.nnet.ops.shapes import BorderMode, Shape

__all__ = ["conv3d"]


def conv3d(
    signals: TensorLike,
    filters: TensorLike,
    signals_shape: Shape | None = None,
    filters_shape: Shape | None = None,
    border_mode: BorderMode = "valid",
) -> Variable:
    """`border_mode` is one name, or a name for each of time, rows and columns."""
    op = AbstractConv(3, border_mode=border_mode)
    return op(pt.swapaxes(signals, 1, 2), pt.swapaxes(filters, 1, 2)).swapaxes(1, 2)
