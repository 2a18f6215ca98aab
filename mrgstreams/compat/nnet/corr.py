"""Theano's `corr` and `corr3d`: convolution that does not flip the filters."""

from typing import Any, ClassVar

from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops import convolution, shapes
from mrgstreams.compat.nnet.ops.shapes import BorderMode


class Correlation:
    op_class: ClassVar[type[convolution.BaseAbstractConv]] = convolution.AbstractConv
    convdim = 2

    def __init__(
        self,
        border_mode: BorderMode = "valid",
        subsample: Any = None,
        filter_dilation: Any = None,
        num_groups: int = 1,
        unshared: bool = False,
        openmp: Any = None,
    ) -> None:
        options = border_mode, subsample, False, filter_dilation, num_groups, unshared
        self.op = self.op_class(self.convdim, None, None, *options)

    def __call__(self, first: TensorLike, second: TensorLike, shape: Any = None) -> Variable:
        op = self.op
        if self.op_class is convolution.AbstractConv:
            return op(first, second)
        if shape is None:
            is_input_gradient = self.op_class is convolution.AbstractConv_gradInputs
            infer_shape = (
                shapes.get_conv_gradinputs_shape
                if is_input_gradient
                else shapes.get_conv_gradweights_shape
            )
            operand_shapes = tuple(first.shape), tuple(second.shape)
            shape = infer_shape(*operand_shapes, op.border_mode, op.subsample, op.filter_dilation)[
                -op.convdim :
            ]
            if any(length is None for length in shape):
                raise ValueError(f"shape is required with {op.subsample=} and {op.border_mode=}")
        return op(first, second, shape)


class CorrMM(Correlation):
    pass


class CorrMM_gradInputs(Correlation):
    op_class = convolution.AbstractConv_gradInputs


class CorrMM_gradWeights(Correlation):
    op_class = convolution.AbstractConv_gradWeights


class Corr3dMM(Correlation):
    convdim = 3


class Corr3dMM_gradInputs(Corr3dMM):
    op_class = convolution.AbstractConv_gradInputs


class Corr3dMM_gradWeights(Corr3dMM):
    op_class = convolution.AbstractConv_gradWeights
