"""Reshaping and joining."""

from collections.abc import Callable, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.classes import define_op_class
from mrgstreams.compat.notices import warn_once

__all__ = [
    "is_flat",
    "repeat",
    "reshape",
    "split",
    "stack",
    "tile",
    "unravel_index",
]


def reshape(x: TensorLike, newshape: TensorLike, ndim: int | None = None) -> Variable:
    return pt.reshape(x, newshape, ndim=ndim)


def is_flat(var: Variable, ndim: int | None = None, outdim: int | None = None) -> bool:
    return var.ndim == (ndim or outdim or 1)


def stack(*arguments: Any, **options: Any) -> Variable:
    """`stack(tensors, axis=0)`, or the older `stack(a, b, ...)`."""
    if not arguments or isinstance(arguments[0], list | tuple):
        return pt.stack(*arguments, **options)
    return pt.stack(arguments, **options)


def split(x: TensorLike, splits_size: TensorLike, n_splits: int, axis: Any = 0) -> Any:
    return pt.split(x, splits_size, n_splits=n_splits, axis=axis)


def tile(x: TensorLike, reps: TensorLike, ndim: int | None = None) -> Variable:
    if isinstance(reps, Variable) and reps.ndim == 1 and ndim is not None:
        ones = pt.ones(ndim - reps.shape[0], reps.dtype)
        reps = pt.specify_shape(pt.concatenate([ones, reps]), ndim)
    return pt.tile(pt.as_tensor_variable(x, ndim=ndim), reps)


def repeat(x: TensorLike, repeats: TensorLike, axis: int | None = None) -> Variable:
    return pt.repeat(x, repeats, axis)


def unravel_index(
    indices: TensorLike, dims: Sequence[Any], order: str = "C", ndim: int | None = None
) -> Any:
    if order != "C":
        warn_once(f"Theano's unravel_index ignored order={order!r}; here it is applied")
    return pt.unravel_index(indices, dims if ndim is None else pt.specify_shape(dims, ndim), order)


@define_op_class(pt.extra_ops.Unique)
def Unique(
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Callable[[Any], Variable | list[Variable]]:
    """PyTensor's op does not accept a negative `axis`; its function does."""
    return lambda x: pt.unique(x, return_index, return_inverse, return_counts, axis)
