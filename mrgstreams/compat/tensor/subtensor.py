"""Indexing and assignment. Theano broadcast an assigned value at run time, whatever its type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike
from pytensor.tensor.subtensor import Subtensor

__all__ = [
    "advanced_inc_subtensor1",
    "advanced_set_subtensor1",
    "advanced_subtensor1",
    "alloc",
    "inc_subtensor",
    "set_subtensor",
]


def index_variable(x: pt.TensorVariable, index: Any) -> Variable:
    """Return `x[index]`.

    If a basic `index` contains None, Theano dropped the trailing axes that it does not mention,
    which had to be broadcastable. So `column[:, None]` has two axes.
    """
    is_sequence = isinstance(index, tuple) or (
        isinstance(index, list) and any(isinstance(entry, slice) for entry in index)
    )
    entries = index if is_sequence else (index,)
    indexed_count = sum(entry is not None for entry in entries)
    has_unindexed_axes = indexed_count < min(len(entries), x.ndim)  # and a None in `entries`
    are_broadcastable = has_unindexed_axes and all(x.broadcastable[indexed_count:])
    if are_broadcastable and all(map(_is_basic_index, entries)):
        x = x.dimshuffle(*range(indexed_count))
    return x[index]


def _is_basic_index(entry: object) -> bool:
    is_symbolic_scalar = isinstance(entry, Variable) and getattr(entry.type, "ndim", 0) == 0
    return entry is None or is_symbolic_scalar or isinstance(entry, slice | int | np.integer)


def alloc(value: TensorLike, *shape: Any) -> Variable:
    return pt.alloc(_broadcast_at_run_time(value, shape), *shape)


def inc_subtensor(x: Variable, y: TensorLike, *arguments: Any, **options: Any) -> Variable:
    return pt.inc_subtensor(x, _broadcast_to_target(x, y), *arguments, **options)


def set_subtensor(x: Variable, y: TensorLike, *arguments: Any, **options: Any) -> Variable:
    return pt.set_subtensor(x, _broadcast_to_target(x, y), *arguments, **options)


def advanced_subtensor1(x: TensorLike, ilist: TensorLike) -> Variable:
    return pt.as_tensor_variable(x)[ilist]


def advanced_inc_subtensor1(x: TensorLike, y: TensorLike, ilist: TensorLike) -> Variable:
    return inc_subtensor(advanced_subtensor1(x, ilist), y)


def advanced_set_subtensor1(x: TensorLike, y: TensorLike, ilist: TensorLike) -> Variable:
    return set_subtensor(advanced_subtensor1(x, ilist), y)


def _broadcast_to_target(target: Variable, value: TensorLike) -> Any:
    """PyTensor itself broadcasts a `value` written to a basic slice, unless that slice is full."""
    op = target.owner and target.owner.op
    is_partial_slice = isinstance(op, Subtensor) and not all(
        isinstance(entry, slice) and entry.start is entry.stop is None for entry in op.idx_list
    )
    return value if is_partial_slice else _broadcast_at_run_time(value, tuple(target.shape))


def _broadcast_at_run_time(value: TensorLike, shape: Sequence[Any]) -> Variable:
    """Repeat each axis of `value` that has length 1 at run time to its length in `shape`."""
    value = pt.as_tensor_variable(value)
    for axis in range(-min(value.ndim, len(shape)), 0):
        if value.type.shape[axis] is None:
            repeat_count = pt.switch(pt.eq(value.shape[axis], 1), shape[axis], 1)
            value = pt.repeat(value, repeat_count, axis)
    return value
