"""Theano's broadcast patterns, as PyTensor's static shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import Apply, Variable
from pytensor.tensor import TensorLike

from mrgstreams.stored import Stored

__all__ = ["Rebroadcast", "addbroadcast", "patternbroadcast", "unbroadcast"]


class EraseStaticShape(Stored, TypeCastingOp):
    """A view whose type has no static length for `axes`."""

    __props__ = ("axes",)

    def __init__(self, axes: Sequence[int]) -> None:
        self.axes = tuple(axes)

    def make_node(self, x: Variable) -> Apply:
        shape = [None if axis in self.axes else length for axis, length in enumerate(x.type.shape)]
        return Apply(self, [x], [x.type.clone(shape=shape)()])

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> Sequence[Any]:
        return shapes

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        return [pt.specify_shape(cotangents[0], inputs[0].type.shape)]

    def pushforward(self, inputs: Any, outputs: Any, tangents: Any) -> list[Variable]:
        return [self(*tangents)]


def addbroadcast(x: TensorLike, *axes: int) -> Variable:
    return pt.specify_broadcastable(x, *axes)


def unbroadcast(x: TensorLike, *axes: int) -> Variable:
    x = pt.as_tensor_variable(x)
    unit_axes = sorted({axis % x.ndim for axis in axes if x.broadcastable[axis]})
    return EraseStaticShape(unit_axes)(x) if unit_axes else x


def patternbroadcast(x: TensorLike, broadcastable: Sequence[Any]) -> Variable:
    return Rebroadcast(*enumerate(broadcastable))(x)


def Rebroadcast(*axis: tuple[int, Any]) -> Callable[[Any], Variable]:
    def apply_pattern(x: TensorLike) -> Variable:
        x = addbroadcast(x, *(index for index, flag in axis if flag))
        return unbroadcast(x, *(index for index, flag in axis if not flag))

    return apply_pattern


def match_broadcast_pattern(reference: Variable, x: Any) -> Any:
    """Give `x` the broadcast pattern of `reference`, if both are tensors of one rank.

    PyTensor infers lengths of 1 where Theano did not, so types that were equal there can differ.
    """
    if isinstance(x, pt.TensorVariable) and isinstance(reference, pt.TensorVariable):
        return patternbroadcast(x, reference.broadcastable) if x.ndim == reference.ndim else x
    return x


def match_type(reference: Variable, x: Variable) -> Variable:
    """Give `x` the type of `reference`, whose static shape must be no more specific."""
    if x.type == reference.type or not isinstance(x, pt.TensorVariable):
        return x
    return EraseStaticShape([axis for axis, n in enumerate(reference.type.shape) if n is None])(x)
