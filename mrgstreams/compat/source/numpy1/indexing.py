"""NumPy 1's subscripts: lists that are tuples, floats that are integers, and lenient assignment."""

import operator
from typing import Any

import numpy as np

_MAX_DIMENSIONS = 32
_NON_SCALAR_TYPES = (slice, list, tuple, range, np.ndarray, type(None), type(...))


def extract_scalar(value: Any) -> Any:
    """Return the element of a one-element array, and any other `value` unchanged."""
    if isinstance(value, np.ndarray) and value.ndim and value.size == 1:
        return value.flat[0]
    return value


def truncate_floats(index: Any) -> Any:
    """Return an index or a shape with its scalar floats truncated, as they were until 1.12."""
    if type(index) is tuple:
        return tuple(map(truncate_floats, index))
    if type(index) is slice:
        return slice(*map(truncate_floats, (index.start, index.stop, index.step)))
    is_scalar_array = type(index) is np.ndarray and not index.ndim and index.dtype.kind == "f"
    return int(index) if is_scalar_array or isinstance(index, float | np.floating) else index


def convert_index(container: Any, index: Any) -> Any:
    """Return the index with which NumPy 2 selects what `index` did, if `container` is an array."""
    if not isinstance(container, np.ndarray):
        return index
    if type(index) is not list:
        return truncate_floats(index)
    is_tuple = len(index) < _MAX_DIMENSIONS and any(
        isinstance(item, _NON_SCALAR_TYPES) for item in index
    )
    return tuple(index) if is_tuple else index


def resolve_index(container: Any, index: Any) -> tuple[Any, ...]:
    return operator.getitem, container, convert_index(container, index)


class _ArrayTarget:
    """An array as the target of an item assignment."""

    __slots__ = ("array",)
    array: np.ndarray

    def __setitem__(self, index: Any, value: Any) -> None:
        array = self.array
        if type(index) is list:
            index = convert_index(array, index)
        try:
            array[index] = value
            return
        except OverflowError:  # NumPy 1 wrapped a Python integer that is out of range
            value = np.asarray(value).astype(array.dtype)
        except (IndexError, TypeError, ValueError):
            value = extract_scalar(value)
        array[truncate_floats(index)] = value


def wrap_target(container: Any) -> Any:
    """Return the object whose `__setitem__` assigns to `container` as NumPy 1 did."""
    if not isinstance(container, np.ndarray):
        return container
    target = _ArrayTarget()
    target.array = container
    return target
