"""Validation of an argument that must be one integer."""

import reprlib

import numpy as np


def validate_integer(
    value: object, name: str, minimum: int | None = None, maximum: int | None = None
) -> int:
    """Return the Python or NumPy integer `value` as an int. The bounds are inclusive."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {reprlib.repr(value)}")
    if minimum is not None and value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    if maximum is not None and value > maximum:
        raise ValueError(f"{name} must be at most {maximum}, not {value}")
    return int(value)
