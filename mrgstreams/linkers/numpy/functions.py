"""Faster equivalents of `perform` for the ops that dominate a training step."""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.graph.basic import Apply, Constant
from pytensor.tensor.basic import ScalarFromTensor
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import Dot, Max, Min, ProdWithoutZeros
from pytensor.tensor.shape import Shape_i
from pytensor.tensor.subtensor import AdvancedIncSubtensor, Subtensor, indices_from_subtensor

from mrgstreams.linkers.numpy.elemwise import create_elemwise_function
from mrgstreams.linkers.numpy.scalar_ops import ArrayFunction
from mrgstreams.linkers.numpy.tiles import MIN_TILED_SIZE, TILE_SIZE, run_in_threads

_REDUCTION_UFUNCS = {
    ps.Add: np.add,
    ps.Mul: np.multiply,
    ps.Maximum: np.maximum,
    ps.Minimum: np.minimum,
}


def _create_reduction(node: Apply) -> ArrayFunction | None:
    op, dtype = node.op, node.outputs[0].type.dtype
    ufunc = _REDUCTION_UFUNCS.get(type(op.scalar_op))
    if ufunc is None or getattr(op, "initial", False):
        return None
    axes = tuple(range(node.inputs[0].type.ndim) if op.axis is None else op.axis)
    accumulator_dtype = op.acc_dtype or dtype

    def reduce_array(x: np.ndarray) -> np.ndarray:
        if x.size < 2 * MIN_TILED_SIZE:
            result = ufunc.reduce(x, axes, accumulator_dtype, out=...)
        else:
            result = _reduce_in_threads(ufunc, x, axes, accumulator_dtype)
        return result.astype(dtype, copy=False)

    return reduce_array


def _reduce_in_threads(
    ufunc: np.ufunc, x: np.ndarray, axes: tuple[int, ...], dtype: str
) -> np.ndarray:
    """Reduce slices along the outermost axis in memory, and combine their results in order."""
    axis = max(range(x.ndim), key=lambda a: abs(x.strides[a]) * (x.shape[a] > 1))
    length = x.shape[axis]
    step = math.ceil(4 * TILE_SIZE * length / x.size)
    if axis in axes:
        step = max(step, math.ceil(length / 16))  # which bounds the memory of the partial results
    parts: dict[int, np.ndarray] = dict.fromkeys(range(0, length, step), x)

    def reduce_slice(start: int) -> None:
        part = x[*[slice(None)] * axis, start : start + step]
        parts[start] = ufunc.reduce(part, axes, dtype, keepdims=True)

    run_in_threads(reduce_slice, list(parts))
    combined = np.concatenate(list(parts.values()), axis)
    return ufunc.reduce(combined, axes, dtype, out=...)


def _create_product_of_nonzeros(node: Apply) -> ArrayFunction:
    """The gradient of `prod` uses this op. Its result is 0 if every factor is."""
    op, dtype = node.op, node.outputs[0].type.dtype

    def multiply_nonzeros(x: np.ndarray) -> np.ndarray:
        is_nonzero = x != 0
        product = np.prod(x, op.axis, op.acc_dtype or dtype, where=is_nonzero)
        return np.asarray(product * is_nonzero.any(op.axis), dtype)

    return multiply_nonzeros


def _create_accumulation(node: Apply) -> ArrayFunction:
    """`CumOp.perform` widens integers, whatever the output's declared dtype."""
    ufunc, axis = np.add if node.op.mode == "add" else np.multiply, node.op.axis
    dtype = node.outputs[0].type.dtype
    return lambda x: ufunc.accumulate(x, axis, dtype)


def _create_row_increment(node: Apply) -> ArrayFunction | None:
    """The gradient of an embedding lookup. `np.add.at` is several times faster on flat arrays."""
    op, (x_type, y_type, index_type, *_) = node.op, (x.type for x in node.inputs)
    if op.set_instead_of_inc or op.ignore_duplicates or op.idx_list != (0,):
        return None
    if x_type.ndim < 2 or "int" not in index_type.dtype or x_type.dtype != y_type.dtype:
        return None

    def increment_rows(x: np.ndarray, y: np.ndarray, index: np.ndarray) -> np.ndarray:
        is_flat = y.size and y.shape == index.shape + x.shape[1:] and x.flags.c_contiguous
        if not (is_flat and -len(x) <= index.min() and index.max() < len(x)):
            output: list[Any] = [None]
            op.perform(node, [x, y, index], [output])
            return output[0]
        result, width = x if op.inplace else x.copy(), x.size // len(x)
        rows, values = index.astype(np.intp).reshape(-1, 1), y.reshape(-1, width)
        if np.may_share_memory(result, values):
            values = values.copy()
        step = math.ceil(TILE_SIZE / width)  # which bounds the memory of the flat indices
        for start in range(0, len(rows), step):
            flat_index = rows[start : start + step] * width + np.arange(width)
            np.add.at(result.reshape(-1), flat_index.ravel(), values[start : start + step].ravel())
        return result

    return increment_rows


def _create_dimshuffle(node: Apply) -> ArrayFunction | None:
    op = node.op
    if op.drop:  # `perform` checks that each dropped axis has length 1
        return None
    order, index = op.shuffle, (*(None if a == "x" else slice(None) for a in op.new_order), ...)
    if not op.augment:
        return attrgetter("T") if list(order) == [1, 0] else lambda x: x.transpose(order)
    if list(order) == sorted(order):
        return lambda x: x[index]
    return lambda x: x.transpose(order)[index]


def _create_subtensor(node: Apply) -> ArrayFunction | None:
    if not all(isinstance(value, Constant) for value in node.inputs[1:]):
        return None
    values = [int(value.data) for value in node.inputs[1:]]
    index = (*indices_from_subtensor(values, node.op.idx_list), ...)
    return lambda x, *_: x[index]


def _create_shape_i(node: Apply) -> ArrayFunction:
    axis = node.op.i
    return lambda x: np.array(x.shape[axis], np.int64)


_FACTORIES: dict[type, Callable[[Apply], ArrayFunction | None]] = {
    AdvancedIncSubtensor: _create_row_increment,
    CumOp: _create_accumulation,
    DimShuffle: _create_dimshuffle,
    Dot: lambda node: np.matmul,
    Elemwise: create_elemwise_function,
    Max: _create_reduction,
    Min: _create_reduction,
    ProdWithoutZeros: _create_product_of_nonzeros,
    ScalarFromTensor: lambda node: lambda x: x[()],
    Shape_i: _create_shape_i,
    Subtensor: _create_subtensor,
}


def create_function(node: Apply) -> Callable[..., Any] | None:
    """Return a function from the inputs of `node` to its outputs, or None to use `perform`.

    A subclass that overrides `perform` keeps it.
    """
    if factory := _FACTORIES.get(type(node.op)):
        return factory(node)
    return _create_reduction(node) if type(node.op).perform is CAReduce.perform else None
