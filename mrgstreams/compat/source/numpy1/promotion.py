"""The value-based type promotion that NumPy used before NEP 50.

Each function casts scalar operands so that NumPy 2 computes the result in NumPy 1's dtype.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

NUMPY_TYPES = (np.ndarray, np.generic)
_OPERAND_TYPES = (np.ndarray, np.generic, int, float, complex)
_KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
# For an array's dtype, the magnitude below which a Python scalar has the same effect in NumPy 2.
_WEAK_SCALAR_LIMITS = {
    np.dtype("float32"): 2**15,
    np.dtype("float64"): 2**63,
    np.dtype("int32"): 2**31,
    np.dtype("int64"): 2**63,
}


def find_result_type(arrays: Sequence[np.dtype], scalars: Sequence[np.ndarray]) -> np.dtype:
    """Return NumPy 1's common dtype of arrays with the dtypes `arrays`, and of 0-d `scalars`."""
    scalar_types = [scalar.dtype for scalar in scalars]
    if not uses_scalar_values(arrays, scalar_types):
        return reduce(np.promote_types, [*arrays, *scalar_types])
    result = reduce(np.promote_types, arrays)
    for scalar in scalars:
        smallest = np.min_scalar_type(scalar)
        if smallest.kind == "u" and result.kind != "u" and scalar <= np.iinfo(smallest).max // 2:
            smallest = np.dtype(f"i{smallest.itemsize}")
        result = np.promote_types(result, smallest)
    return result


def uses_scalar_values(arrays: Sequence[np.dtype], scalars: Sequence[np.dtype]) -> bool:
    """Return whether the scalars' values, and not their dtypes, determine the result's dtype."""
    if not arrays or not scalars:
        return False
    return max(_KIND_RANKS[dtype.kind] for dtype in scalars) <= max(
        _KIND_RANKS[dtype.kind] for dtype in arrays
    )


def promote_operands(*operands: Any) -> Sequence[Any]:
    """Return `operands` with each scalar cast to NumPy 1's result dtype.

    They are returned unchanged unless all are numeric and at least one is a scalar.
    """
    arrays, scalars = [], {}
    for index, operand in enumerate(operands):
        if not isinstance(operand, _OPERAND_TYPES):
            return operands
        array = np.asanyarray(operand)
        if array.dtype.kind not in _KIND_RANKS:
            return operands
        if array.ndim:
            arrays.append(array.dtype)
        else:
            scalars[index] = array
    if not scalars:
        return operands
    dtype = find_result_type(arrays, list(scalars.values()))
    promoted = list(operands)
    for index, scalar in scalars.items():
        if isinstance(operands[index], np.ndarray):
            promoted[index] = scalar.astype(dtype, copy=False)
        else:
            promoted[index] = scalar.astype(dtype)[()]
    return promoted


def promote_pair(left: Any, right: Any) -> Sequence[Any]:
    """Return the operands of a Python operator, promoted if one is a NumPy object."""
    if type(left) is np.ndarray:
        array, other = left, right
    elif type(right) is np.ndarray:
        array, other = right, left
    elif isinstance(left, NUMPY_TYPES) or isinstance(right, NUMPY_TYPES):
        return promote_operands(left, right)
    else:
        return left, right
    # Fast paths for the common cases on which the two versions agree.
    if array.ndim:
        if type(other) is np.ndarray:
            if other.ndim:
                return left, right
        elif type(other) in (int, float) and abs(other) < _WEAK_SCALAR_LIMITS.get(array.dtype, 0):
            return left, right
    return promote_operands(left, right)
