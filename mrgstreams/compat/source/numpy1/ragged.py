"""Array creation as in NumPy 1, which made an object array of a ragged sequence."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def _is_ragged_error(error: ValueError) -> bool:
    return "inhomogeneous shape" in str(error)


def _convert_ragged(value: Any) -> Any:
    """Return `value` as an object array if it is a sequence whose items differ in shape."""
    if not isinstance(value, list | tuple):
        return value
    try:
        np.shape(value)
    except ValueError:
        pass
    else:
        return value
    try:
        return np.array(value, dtype=object)
    except ValueError:  # the items agree in their first axis, such as a weight matrix and a bias
        return np.fromiter(value, dtype=object, count=len(value))


def create_array(
    object: Any,
    dtype: Any = None,
    copy: Any = True,
    order: Any = "K",
    subok: Any = False,
    ndmin: int = 0,
    **options: Any,
) -> np.ndarray:
    """Implement `array`, where `copy=False` copies if necessary."""
    options.update(copy=True if copy else None, order=order, subok=subok, ndmin=ndmin)
    try:
        return np.array(object, dtype, **options)
    except OverflowError:  # a Python integer that is out of range wrapped around
        return np.array(np.array(object).astype(dtype), **options)
    except ValueError as error:
        if not _is_ragged_error(error):
            raise
        if dtype is None:
            return np.array(_convert_ragged(list(object)), **options)
        return np.array([np.squeeze(item) for item in object], dtype, **options)


def convert_to_array(a: Any, dtype: Any = None, order: Any = None, **options: Any) -> np.ndarray:
    """Implement `asarray`."""
    return create_array(a, dtype, order=order, **{"copy": False} | options)


def convert_to_any_array(a: Any, dtype: Any = None, order: Any = None) -> np.ndarray:
    """Implement `asanyarray`."""
    return create_array(a, dtype, copy=False, order=order, subok=True)


def accept_ragged(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function`, extended to convert ragged arguments to object arrays."""

    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except ValueError as error:
            if not _is_ragged_error(error):
                raise
        return function(*map(_convert_ragged, arguments), **options)

    return call


def accept_ragged_contents(save: Callable[..., None]) -> Callable[..., None]:
    """Return `save`, extended to ragged values. They are converted before anything is written."""

    def call(file: Any, *arguments: Any, **options: Any) -> None:
        named_values = {name: _convert_ragged(value) for name, value in options.items()}
        save(file, *map(_convert_ragged, arguments), **named_values)

    return call


def accept_iterables(stack: Callable[..., Any]) -> Callable[..., Any]:
    """Return `stack`, extended to any iterable of arrays, each of which may be ragged."""

    def call(arrays: Iterable[Any], *arguments: Any, **options: Any) -> Any:
        if not isinstance(arrays, np.ndarray):
            arrays = [*map(_convert_ragged, arrays)]
        return stack(arrays, *arguments, **options)

    return call
