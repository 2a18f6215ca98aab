"""The convolution that Theano had before `abstract_conv`."""

from collections.abc import Sequence
from typing import Any

from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.convolution import AbstractConv
from mrgstreams.compat.nnet.ops.shapes import Shape, get_conv_shape_1axis

__all__ = ["ConvOp", "conv2d"]


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    image_shape: Shape | None = None,
    filter_shape: Shape | None = None,
    border_mode: str = "valid",
    subsample: Sequence[int] = (1, 1),
    **kargs: Any,
) -> Variable:
    """Convolve `input` with `filters`. The shapes and most keywords were performance hints."""
    return ConvOp(dx=subsample[0], dy=subsample[1], output_mode=border_mode, **kargs)(
        input, filters
    )


class ConvOp:
    def __init__(
        self,
        imshp: Any = None,
        kshp: Any = None,
        nkern: Any = None,
        bsize: Any = None,
        dx: int = 1,
        dy: int = 1,
        output_mode: str = "valid",
        *hints: Any,
        **more_hints: Any,
    ) -> None:
        for name in "imshp_logical", "kshp_logical":
            if more_hints.get(name) is not None:
                raise NotImplementedError(
                    f"{name} is not supported; use filter_dilation or conv2d_transpose"
                )
        self._op = AbstractConv(2, border_mode=output_mode, subsample=(dx, dy))

    def __call__(self, inputs: TensorLike, kerns: TensorLike) -> Variable:
        return self._op(inputs, kerns)

    @staticmethod
    def getOutputShape(
        inshp: Any, kshp: Any, stride: Sequence[int] = (1, 1), mode: str = "valid"
    ) -> Any:
        return tuple(map(get_conv_shape_1axis, inshp, kshp, [mode] * len(inshp), stride))
