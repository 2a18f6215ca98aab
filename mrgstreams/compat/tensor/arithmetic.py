"""Reductions, products and selections."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.notices import warn_once

__all__ = [
    "angle",
    "argtopk",
    "batched_dot",
    "batched_tensordot",
    "chi2sf",
    "choose",
    "complex_from_polar",
    "cumprod",
    "cumsum",
    "div_proxy",
    "dot",
    "mean",
    "permute_row_elements",
    "std",
    "topk",
    "topk_and_argtopk",
    "var",
]


def mean(
    input: TensorLike,
    axis: int | Sequence[int] | None = None,
    dtype: str | None = None,
    op: bool = False,
    keepdims: bool = False,
    acc_dtype: str | None = None,
) -> Variable:
    """In Theano, `op=True` selected an implementation that always returned float64."""
    return pt.mean(input, axis, "float64" if op else dtype, keepdims, acc_dtype)


def var(
    input: TensorLike,
    axis: int | Sequence[int] | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    corrected: bool = False,
) -> Variable:
    x = pt.as_tensor_variable(input)
    if not ddof:
        return pt.var(x, axis, 0, keepdims, corrected)
    axes = np.arange(x.ndim) if axis is None else np.ravel(axis)
    if len(axes) > 1:
        warn_once(
            "over several axes, Theano subtracted ddof from the length of each, which was wrong; "
            "here it is subtracted from the number of elements, as in NumPy"
        )
    squares = pt.sqr(x - x.mean(axis, keepdims=True)).sum(axis, keepdims=keepdims)
    return squares / (x.shape[axes].prod() - ddof)


def std(
    input: TensorLike,
    axis: int | Sequence[int] | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    corrected: bool = False,
) -> Variable:
    return pt.sqrt(var(input, axis, ddof, keepdims, corrected))


def cumsum(x: TensorLike, axis: int | None = None) -> Variable:
    """Keep the dtype of `x`, which PyTensor's next release widens for small integers."""
    return pt.cumsum(x, axis).astype(pt.as_tensor_variable(x).dtype)


def cumprod(x: TensorLike, axis: int | None = None) -> Variable:
    """Keep the dtype of `x`, as `cumsum` does."""
    return pt.cumprod(x, axis).astype(pt.as_tensor_variable(x).dtype)


def div_proxy(x: TensorLike, y: TensorLike) -> Variable:
    """Python 2's `x / y`: floor division if both are integers, and true division otherwise."""
    x, y = pt.as_tensor_variable(x), pt.as_tensor_variable(y)
    return x // y if {x.dtype, y.dtype} <= set(pt.type.discrete_dtypes) else x / y


def chi2sf(x: TensorLike, k: TensorLike) -> Variable:
    return pt.gammaincc(pt.cast(k, "float64") / 2, pt.cast(x, "float64") / 2)


def angle(a: TensorLike) -> Variable:
    a = pt.as_tensor_variable(a)
    return pt.angle(a) if "complex" in a.dtype else pt.switch(a < 0, np.pi, 0).astype("float64")


def complex_from_polar(abs: TensorLike, angle: TensorLike) -> Variable:
    return pt.complex(abs * pt.cos(angle), abs * pt.sin(angle))


def xlogy0(x: TensorLike, y: TensorLike) -> Variable:
    return pt.special.xlogy(x, y)


def xlogx(x: TensorLike) -> Variable:
    return xlogy0(x, x)


def dot(a: TensorLike, b: TensorLike) -> Variable:
    return pt.dot(a, b)


def batched_dot(a: TensorLike, b: TensorLike) -> Variable:
    a, b = pt.as_tensor_variable(a), pt.as_tensor_variable(b)
    if a.ndim == 1 or b.ndim == 1:
        ndim = max(a.ndim, b.ndim)
        return pt.shape_padright(a, ndim - a.ndim) * pt.shape_padright(b, ndim - b.ndim)
    return batched_tensordot(a, b, [[a.ndim - 1], [max(1, b.ndim - 2)]])


def batched_tensordot(x: TensorLike, y: TensorLike, axes: Any = 2) -> Variable:
    x, y = pt.as_tensor_variable(x), pt.as_tensor_variable(y)
    if isinstance(axes, int):
        axes = range(x.ndim - axes, x.ndim), range(1, axes + 1)
    x_summed, y_summed = (
        [int(axis) % z.ndim for axis in (summed if hasattr(summed, "__iter__") else [summed])]
        for z, summed in zip((x, y), axes, strict=True)
    )
    x_kept = [axis for axis in range(1, x.ndim) if axis not in x_summed]
    y_kept = [axis for axis in range(1, y.ndim) if axis not in y_summed]
    product = pt.matmul(
        _reshape_to_matrices(x, x_kept, x_summed), _reshape_to_matrices(y, y_summed, y_kept)
    )
    if len(x_kept) == len(y_kept) == 1:
        return product
    lengths = [*(x.shape[axis] for axis in x_kept), *(y.shape[axis] for axis in y_kept)]
    return product.reshape([product.shape[0], *lengths])


def _reshape_to_matrices(x: Variable, rows: list[int], columns: list[int]) -> Variable:
    if len(rows) <= 1 and len(columns) <= 1:
        return x.dimshuffle(0, *rows or "x", *columns or "x")
    lengths = [pt.prod([1, *(x.shape[axis] for axis in axes)]) for axes in (rows, columns)]
    return x.dimshuffle(0, *rows, *columns).reshape([x.shape[0], *lengths])


def choose(a: TensorLike, choices: TensorLike, out: None = None, mode: str = "raise") -> Variable:
    return pt.choose(a, choices, mode)


def permute_row_elements(x: TensorLike, y: TensorLike, inverse: int = 0) -> Variable:
    result = pt.permute_row_elements(x, y, bool(inverse))
    if inverse and result.dtype.startswith("float"):
        warn_once("Theano's gradient of an inverse permutation was wrong; here it is correct")
    return result


def topk_and_argtopk(
    x: TensorLike,
    kth: TensorLike,
    axis: int | None = -1,
    sorted: bool = True,
    idx_dtype: str = "int64",
) -> tuple[Variable, Variable]:
    """Return the `kth` largest or `-kth` smallest values, ascending, and their indices."""
    x, kth = pt.as_tensor_variable(x), pt.as_tensor_variable(kth)
    if axis is None:
        x, axis = x.ravel(), 0
    selected = slice(pt.switch(kth > 0, -kth, 0), pt.switch(kth > 0, x.shape[axis], -kth))
    indices = pt.argsort(x, axis)[(*[slice(None)] * (axis % x.ndim), selected)]
    return pt.take_along_axis(x, indices, axis), indices.astype(idx_dtype)


def topk(*arguments: Any, **options: Any) -> Variable:
    return topk_and_argtopk(*arguments, **options)[0]


def argtopk(*arguments: Any, **options: Any) -> Variable:
    return topk_and_argtopk(*arguments, **options)[1]
