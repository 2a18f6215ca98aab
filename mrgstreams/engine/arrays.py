"""Array helpers that the CPU and GPU code share."""

from functools import cache
from typing import Any

import numpy as np

from mrgstreams.engine.kernel import Array


class DeviceOperand:
    """Marks a GPU array that a draw reads in place, so request builders must not convert it.

    It has `shape`, `ndim` and `dtype`, supports slicing, and `get()` copies it to the host.
    """

    __slots__ = ()


@cache
def get_numpy_dtype(dtype: str) -> np.dtype[Any]:
    """Return the NumPy dtype for one of the kernel's type names."""
    if dtype == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(dtype)


def collapse_broadcast_axes(array: Array, core_ndim: int = 0) -> Array:
    """Return a view in which each axis of stride 0 has length 1, except the last `core_ndim`."""
    if 0 not in array.strides:
        return array
    strides = array.strides[: array.ndim - core_ndim]
    return array[(*(slice(None if stride else 1) for stride in strides), ...)]
