"""Theano's three convolution ops. Each is bilinear, and the other two are its gradients."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Variable
from pytensor.scalar import upcast
from pytensor.tensor.exceptions import NotScalarConstantError

from mrgstreams.compat.nnet.ops.im2col import Im2col
from mrgstreams.compat.nnet.ops.shapes import (
    BorderMode,
    Shape,
    border_mode_to_pad,
    canonicalize_border_mode,
    get_conv_output_shape,
)
from mrgstreams.compat.nnet.ops.windowed import Operand, WindowedOp, get_shape
from mrgstreams.compat.nnet.ops.windows import Windows

# The roles of a convolution's arrays. OUTPUT is also the gradient with respect to the output.
IMAGES, FILTERS, OUTPUT = range(3)


class BaseAbstractConv(WindowedOp):
    __props__ = (
        "convdim",
        "imshp",
        "kshp",
        "border_mode",
        "subsample",
        "filter_flip",
        "filter_dilation",
        "num_groups",
        "unshared",
    )
    array_count = 2
    roles: tuple[int, int, int]  # of the two operands and the result

    def __init__(
        self,
        convdim: int,
        imshp: Shape | None = None,
        kshp: Shape | None = None,
        border_mode: BorderMode = "valid",
        subsample: Sequence[int] | None = None,
        filter_flip: bool = True,
        filter_dilation: Sequence[int] | None = None,
        num_groups: int = 1,
        unshared: bool = False,
    ) -> None:
        if num_groups < 1:
            raise ValueError(f"num_groups is {num_groups}, but must be at least 1")
        self.convdim, self.num_groups = convdim, operator.index(num_groups)
        self.filter_flip, self.unshared = bool(filter_flip), bool(unshared)
        self.imshp = _canonicalize_static_shape("input_shape", imshp, self._ranks[IMAGES])
        self.kshp = _canonicalize_static_shape("filter_shape", kshp, self._ranks[FILTERS])
        self.border_mode = canonicalize_border_mode(border_mode, convdim)
        self.subsample = _canonicalize_steps("subsample", subsample, convdim)
        self.filter_dilation = _canonicalize_steps("filter_dilation", filter_dilation, convdim)

    @property
    def _ranks(self) -> tuple[int, int, int]:
        return 2 + self.convdim, 2 + self.convdim * (2 if self.unshared else 1), 2 + self.convdim

    def get_shapes(self, *inputs: Operand) -> tuple[Shape, Shape, Shape]:
        """Return the shapes of the images, the filters and the convolution's output."""
        raise NotImplementedError

    def _create_node(
        self, first: Operand, second: Operand, sources: Sequence[tuple[int, int]], *size: Any
    ) -> Apply:
        """`sources` gives the (operand, axis) that makes each leading output axis broadcastable."""
        operands = [pt.as_tensor_variable(first), pt.as_tensor_variable(second)]
        for operand, role in zip(operands, self.roles, strict=False):
            if operand.ndim != self._ranks[role]:
                name = ("input", "filters", "output_grad")[role]
                raise TypeError(f"{name} must have {self._ranks[role]} axes, got {operand.ndim}")
        dtype = upcast(*(operand.dtype for operand in operands))
        shape: list[int | None] = [None] * self._ranks[self.roles[2]]
        for index, (operand, axis) in enumerate(sources):
            if operands[operand].type.shape[axis] == 1:
                shape[index] = 1
        sizes = [pt.as_tensor_variable(s).astype("int64") for s in size]
        inputs = [*(operand.astype(dtype) for operand in operands), *sizes]
        return Apply(self, inputs, [pt.tensor(dtype=dtype, shape=shape)])

    def _infer_conv_shape(self, images: Shape, filters: Shape) -> Shape:
        return get_conv_output_shape(
            images, filters, self.border_mode, self.subsample, self.filter_dilation
        )

    def get_output_shape(self, *inputs: Operand) -> Shape:
        return self.get_shapes(*inputs)[self.roles[2]]

    def validate_inputs(self, *inputs: Operand) -> Sequence[int]:
        shapes = images, filters, output = self.get_shapes(*inputs)
        n, groups = self.convdim, self.num_groups
        expected = self._infer_conv_shape(images, filters)
        for name, declared, shape in ("input", self.imshp, images), ("filter", self.kshp, filters):
            if any(
                length not in (None, actual) for length, actual in zip(declared, shape, strict=True)
            ):
                raise ValueError(f"{name}_shape is {declared}, but the array has shape {shape}")
        if images[1] != filters[-n - 1] * groups:
            problem = f"the input must have as many channels as a filter, times num_groups={groups}"
        elif filters[0] % groups:
            problem = f"the number of filters must be divisible by num_groups={groups}"
        elif min(*filters[-n:], *expected[2:]) <= 0:
            problem = f"a filter must fit inside the input, with border_mode={self.border_mode!r}"
        elif output != expected:
            problem = f"output shape {output} does not match the computed shape {expected}"
        elif self.unshared and filters[1 : -n - 1] != expected[2:]:
            problem = f"unshared filters need one filter for each output position in {expected[2:]}"
        else:
            return shapes[self.roles[2]]
        raise ValueError(f"{problem}; input_shape={images} and filter_shape={filters}")

    def get_windows(self, *inputs: Operand) -> list[Windows]:
        _, filters, output = self.get_shapes(*inputs)
        sizes, dilations = filters[-self.convdim :], self.filter_dilation
        spans = [(k - 1) * d + 1 for k, d in zip(sizes, dilations, strict=True)]
        padding = [pad[0] for pad in border_mode_to_pad(self.border_mode, self.convdim, spans)]
        return list(map(Windows, output[2:], sizes, self.subsample, dilations, padding))

    def compute(self, out: np.ndarray, *inputs: np.ndarray) -> None:
        windows = [w.reverse_taps() if self.filter_flip else w for w in self.get_windows(*inputs)]
        arrays = dict(zip(self.roles, (*inputs[:2], out), strict=True))
        im2col = Im2col(
            arrays[IMAGES], arrays[FILTERS], arrays[OUTPUT], windows, self.num_groups, self.unshared
        )
        (im2col.compute_images, im2col.compute_filters, im2col.compute_output)[self.roles[2]]()

    def pullback(
        self, inputs: Sequence[Variable], outputs: Any, cotangents: Sequence[Variable]
    ) -> list[Variable]:
        arrays = dict(zip(self.roles, [*inputs[:2], *cotangents], strict=True))
        gradients = []
        for role, variable in zip(self.roles[:2], inputs, strict=False):
            op = _OPS_BY_RESULT_ROLE[role](**{name: getattr(self, name) for name in self.__props__})
            size = [] if role == OUTPUT else [variable.shape[-self.convdim :]]
            gradient = op(arrays[op.roles[0]], arrays[op.roles[1]], *size)
            gradients.append(pt.specify_shape(gradient, variable.type.shape))
        return gradients + [DisconnectedType()() for _ in inputs[2:]]

    def pushforward(
        self, inputs: Sequence[Variable], outputs: Any, tangents: Sequence[Variable]
    ) -> list[Variable]:
        terms = [
            self(*inputs[:index], tangent, *inputs[index + 1 :])
            for index, tangent in enumerate(tangents[:2])
            if not isinstance(tangent.type, DisconnectedType)
        ]
        return [pt.add(*terms) if terms else DisconnectedType()()]


class AbstractConv(BaseAbstractConv):
    roles = IMAGES, FILTERS, OUTPUT

    def make_node(self, img: Operand, kern: Operand) -> Apply:
        return self._create_node(img, kern, [(0, 0), (1, 0)])

    def get_shapes(self, *inputs: Operand) -> tuple[Shape, Shape, Shape]:
        images, filters = map(get_shape, inputs)
        return images, filters, self._infer_conv_shape(images, filters)


class AbstractConv_gradWeights(BaseAbstractConv):
    roles = IMAGES, OUTPUT, FILTERS

    def make_node(
        self, img: Operand, topgrad: Operand, shape: Any, add_assert_shape: bool = True
    ) -> Apply:
        sources = [(1, 1)] if self.unshared else [(1, 1), (0, 1)]
        return self._create_node(img, topgrad, sources, shape)

    def get_shapes(self, *inputs: Operand) -> tuple[Shape, Shape, Shape]:
        images, output = map(get_shape, inputs[:2])
        positions = output[2:] if self.unshared else ()
        sizes = _get_last_entries(inputs[2], self.convdim)
        return images, (output[1], *positions, images[1] // self.num_groups, *sizes), output


class AbstractConv_gradInputs(BaseAbstractConv):
    roles = FILTERS, OUTPUT, IMAGES

    def make_node(
        self, kern: Operand, topgrad: Operand, shape: Any, add_assert_shape: bool = True
    ) -> Apply:
        sources = [(1, 0)] if self.num_groups > 1 else [(1, 0), (0, -self.convdim - 1)]
        return self._create_node(kern, topgrad, sources, shape)

    def get_shapes(self, *inputs: Operand) -> tuple[Shape, Shape, Shape]:
        filters, output = map(get_shape, inputs[:2])
        sizes = _get_last_entries(inputs[2], self.convdim)
        return (output[0], filters[-self.convdim - 1] * self.num_groups, *sizes), filters, output


_OPS_BY_RESULT_ROLE = AbstractConv_gradInputs, AbstractConv_gradWeights, AbstractConv


def _get_last_entries(vector: Operand, count: int) -> Shape:
    entries = vector if isinstance(vector, Variable) else vector.tolist()
    return [entries[index] for index in range(-count, 0)]


def _canonicalize_static_shape(name: str, shape: Shape | None, rank: int) -> tuple[int | None, ...]:
    if shape is None:
        return (None,) * rank
    try:
        static = [n if n is None else int(pt.get_scalar_constant_value(n)) for n in shape]
    except NotScalarConstantError:
        raise ValueError(
            f"{name} must hold constant integers; use None for a symbolic length"
        ) from None
    if len(static) != rank:
        raise ValueError(f"{name} is {shape}, but must have {rank} entries")
    return tuple(static)


def _canonicalize_steps(name: str, steps: Sequence[int] | None, count: int) -> tuple[int, ...]:
    steps = (1,) * count if steps is None else tuple(int(step) for step in steps)
    if len(steps) != count or min(steps) < 1:
        raise ValueError(f"{name} is {steps}, but must be {count} positive integers")
    return steps
