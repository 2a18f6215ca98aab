"""The NumPy implementation of each scalar op, as a function with a ufunc's `out` parameter."""

import threading
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph.basic import Apply
from pytensor.scalar.basic import FixedLogicalComparison, LogicalComparison
from pytensor.tensor.elemwise import Elemwise

type ArrayFunction = Callable[..., Any]
type Array = np.ndarray

_SMALL_SIZE = 512  # below this, a scalar loop is faster than several vectorized passes


def copy_to(value: Array, out: Any = ...) -> Array:
    """Return a copy of `value`, in `out` unless that is `...`."""
    if out is ...:
        return np.array(value)
    out[...] = value
    return out


def _compute_sigmoid(x: Array, out: Any) -> Array:
    denominator = np.negative(x, out=...)
    np.exp(denominator, out=denominator)
    denominator += 1
    return np.reciprocal(denominator, out=denominator if out is ... else out)


def _compute_log1p(x: Array, out: Any) -> Array:
    """Without AVX-512, NumPy vectorizes `log` for float32 but not `log1p`."""
    if x.size < _SMALL_SIZE:
        return np.log1p(x, out=out)
    rounded = x + 1
    correction = np.subtract(x, rounded - 1)  # the rounding error of the sum
    correction /= rounded
    np.fmin(correction, 2.0**-23, out=correction)  # replaces the NaN at -1 and at infinity
    return np.add(np.log(rounded, out=rounded), correction, out=out)


def _compute_softplus(x: Array, out: Any) -> Array:
    tail = np.abs(x, out=...)
    np.exp(np.negative(tail, out=tail), out=tail)
    (_compute_log1p if x.dtype == np.float32 else np.log1p)(tail, out=tail)
    return np.add(np.maximum(x, 0), tail, out=out)


def _compute_log1mexp(x: Array, out: Any) -> Array:
    is_far = x < -0.6931471805599453
    return copy_to(np.where(is_far, np.log1p(-np.exp(x)), np.log(-np.expm1(x))), out)


def _round_half_away(x: Array, out: Any) -> Array:
    truncated = np.trunc(x)
    return copy_to(np.where(np.abs(x - truncated) >= 0.5, truncated + np.sign(x), truncated), out)


def _select(condition: Array, if_true: Array, if_false: Array, out: Any) -> Array:
    """`np.where` branches on each element, so a large selection is made with bit masks."""
    if condition.size < _SMALL_SIZE or if_true.itemsize > 8:
        result = np.where(condition, if_true, if_false)
        return result if out is ... else copy_to(result, out)
    dtype, bits = if_true.dtype, f"u{if_true.itemsize}"
    is_true = condition.astype(bool, copy=False)
    difference = (if_true.view(bits) ^ if_false.view(bits)) * is_true
    target = difference if out is ... else out.view(bits)
    return np.bitwise_xor(difference, if_false.view(bits), out=target).view(dtype)


def _clip(x: Array, lower: Array, upper: Array, out: Any) -> Array:
    if not (lower <= upper).all():  # NumPy then gives `upper`, and C tests `lower` first
        return copy_to(np.where(x < lower, lower, np.where(x > upper, upper, x)), out)
    return np.minimum(np.maximum(x, lower), upper, out=out)


def _floor_divide(x: Array, y: Array, out: Any) -> Array:
    """Theano's C floored the rounded quotient, so `1 // 0.1` was 10, where NumPy's is 9."""
    return np.floor(x / y, out=out)


def _divide_integers(ufunc: np.ufunc, x: Array, y: Array, out: Any) -> Array:
    if not y.all():
        raise ZeroDivisionError("integer division or modulo by zero")
    return ufunc(x, y, out=out)


def _raise_integers(x: Array, y: Array, out: Any) -> Array:
    """NumPy raises an error for a negative exponent, where C truncates the result."""
    if (y < 0).any():
        return copy_to(np.float_power(x, y).astype(x.dtype), out)
    return np.power(x, y, out=out)


_FUNCTIONS: dict[type, ArrayFunction] = {
    ps.Clip: _clip,
    ps.IntDiv: _floor_divide,
    ps.RoundHalfAwayFromZero: _round_half_away,
    ps.RoundHalfToEven: np.rint,
    ps.Switch: _select,
    ps.math.Log1mexp: _compute_log1mexp,
    ps.math.Sigmoid: _compute_sigmoid,
    ps.math.Softplus: _compute_softplus,
}
_INTEGER_FUNCTIONS: dict[type, ArrayFunction] = {
    ps.IntDiv: partial(_divide_integers, np.floor_divide),
    ps.Mod: partial(_divide_integers, np.remainder),
    ps.Pow: _raise_integers,
}


def find_function(node: Apply) -> tuple[ArrayFunction, list[str | None]] | None:
    """Return the function for a scalar `node`, and the dtype to cast each argument to, if any.

    Returns None if NumPy has no vectorized form of the op. A subclass never inherits its base's
    function, since it may override the implementation.
    """
    op_class, dtype = type(node.op), node.outputs[0].type.dtype
    function = _FUNCTIONS.get(op_class)
    if "int" in dtype:
        function = _INTEGER_FUNCTIONS.get(op_class, function)
    if op_class is ps.Log1p and dtype == "float32":
        function = _compute_log1p
    if function is None and (spec := vars(op_class).get("nfunc_spec")):
        function = resolve_name(spec[0] if "." in spec[0] else f"numpy.{spec[0]}")
        if not isinstance(function, np.ufunc):
            return None
    if isinstance(node.op, LogicalComparison | FixedLogicalComparison):
        return function and (function, [None] * len(node.inputs))
    dtypes: list[str | None] = [dtype] * len(node.inputs)
    if op_class is ps.Switch:
        dtypes[0] = None
    has_complex = any("complex" in x.type.dtype for x in node.inputs)
    is_supported = len(node.outputs) == 1 and not has_complex
    if isinstance(function, np.ufunc):
        signature = np.dtype(dtype).char * function.nin + "->" + np.dtype(dtype).char
        is_supported = signature in function.types and (not has_complex or "complex" in dtype)
    return (function, dtypes) if function and is_supported else None


def create_fallback(node: Apply) -> Callable[..., list[Array]]:
    """Return a function that applies a scalar `node` with PyTensor's own C or Python loop."""
    inputs = [pt.vector(dtype=x.type.dtype) for x in node.inputs]
    vector_node = Elemwise(node.op).make_node(*inputs)
    storage: dict[Any, list[Any]] = {x: [None] for x in (*inputs, *vector_node.outputs)}
    has_numpy_form = getattr(node.op, "nfunc_spec", None) and type(node.op).__module__.startswith(
        "pytensor."
    )
    thunk = vector_node.op.make_thunk(
        vector_node, storage, None, [], impl="py" if has_numpy_form else None
    )
    lock = threading.Lock()

    def apply_op(*arrays: Array) -> list[Array]:
        arrays = np.broadcast_arrays(*arrays)
        with lock:
            for variable, array in zip(inputs, arrays, strict=True):
                storage[variable][0] = array.flatten()
            thunk()
            results = [storage[output][0] for output in vector_node.outputs]
            for cell in storage.values():
                cell[0] = None
        return [result.reshape(arrays[0].shape) for result in results]

    return apply_op
