"""Helpers for the size and the dtype of a symbolic draw."""

from typing import Any

import numpy as np

from mrgstreams.distributions.values import (
    DerivedShape,
    Shape,
    Value,
    get_lengths,
    get_shape,
    is_graph_variable,
    is_symbolic,
    take,
)
from mrgstreams.engine.integers import validate_integer

_INFINITY_BITS = 0x7F80  # of a bfloat16. Greater magnitudes are NaN.


def batch_size_like(x: Value, shape: Any, input_dim_idx: int = 0, output_dim_idx: int = 0) -> Shape:
    """Return `shape` with its entry at `output_dim_idx` replaced by `x.shape[input_dim_idx]`."""
    x_shape, lengths = get_shape(x) if is_symbolic(x) else np.shape(x), list(get_lengths(shape))
    axis = validate_integer(input_dim_idx, "input_dim_idx", -len(x_shape), len(x_shape) - 1)
    index = validate_integer(output_dim_idx, "output_dim_idx", -len(lengths), len(lengths) - 1)
    lengths[index] = x_shape[axis]
    if not is_graph_variable(x) or is_symbolic(x_shape[axis]):
        return tuple(lengths)
    derived = DerivedShape(lengths)
    derived.source = x
    return derived


def bfloat16_to_float32(x: Value) -> Value:
    """Widen bfloat16 values, which a graph holds as their uint16 bit patterns."""
    x = x if is_symbolic(x) else np.asarray(x)
    if str(x.dtype) not in ("uint16", "bfloat16"):
        raise TypeError(f"x must hold bfloat16 values or their uint16 bits, not {x.dtype}")
    if is_graph_variable(x):  # PyTensor cannot reinterpret bits, so use a lookup table
        # PyTensor hashes a constant by its sum, which for a signed or float32 table would warn.
        table = np.full(2**15, np.nan)
        table[: _INFINITY_BITS + 1] = bfloat16_to_float32(np.arange(_INFINITY_BITS + 1, dtype="u2"))
        magnitude = take(table, x & np.uint16(0x7FFF)).astype("float32")
        sign_bit = (x & np.uint16(0x8000)) // np.uint16(0x8000)
        return magnitude * take(np.array([1, -1], "float32"), sign_bit)
    return (x.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
