"""Validation and conversion of sizes, dtypes and parameters, concrete or symbolic."""

import reprlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from mrgstreams.engine.arrays import DeviceOperand, collapse_broadcast_axes
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import TYPES, broadcast_shapes


class Tensor(Protocol):
    """A NumPy scalar, or an array or symbolic variable of any library."""

    @property
    def ndim(self) -> int: ...


# The arguments of public methods.
type Size = int | Tensor | tuple[int | Tensor, ...] | list[Any]
type Operand = float | Tensor | tuple[Any, ...] | list[Any] | range

# Their canonical forms.
type Value = Any  # a NumPy array, a PyTensor variable, a Dask array or a DeviceOperand
type Shape = tuple[Any, ...]  # of ints and symbolic int64 scalars

MAX_NDIM = 64
_MAX_INT64 = 2**63 - 1
_FLOAT64 = np.dtype(np.float64)
_CONCRETE_TYPES = frozenset(
    (type(None), bool, int, float, list, np.ndarray)
)  # neither masked nor symbolic

REALS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = tuple(name for name in TYPES if "int" in name)
NUMBERS = TYPES


@lru_cache(maxsize=256)
def _find_symbolic_library(cls: Any) -> str | None:
    """Return "pytensor" or "dask" if `cls` or a base is defined there, without importing either."""
    packages = (base.__module__.partition(".")[0] for base in cls.__mro__)
    return next((package for package in packages if package in ("pytensor", "dask")), None)


def is_graph_variable(value: Value) -> bool:
    return (
        type(value) not in _CONCRETE_TYPES and _find_symbolic_library(value.__class__) == "pytensor"
    )


def is_symbolic(value: Value) -> bool:
    """Whether `value` is a PyTensor variable or a Dask array."""
    return type(value) not in _CONCRETE_TYPES and bool(_find_symbolic_library(value.__class__))


def _is_on_device(value: object) -> bool:
    return isinstance(value, DeviceOperand)


def get_lengths(size: Any) -> Sequence[Any]:
    """Return the entries of `size` without validating them."""
    if size is None or type(size) is int:
        return (size,)
    is_sequence = type(size) is tuple or (
        isinstance(size, Sequence) and not isinstance(size, str | bytes)
    )
    if not (is_sequence or (isinstance(size, np.ndarray) and size.ndim)):
        return (size,)
    if len(size) > MAX_NDIM:
        raise ValueError(
            f"size, the first argument, has {len(size)} dimensions, but the limit is {MAX_NDIM}"
        )
    return size


def canonicalize_dtype(dtype: DTypeLike | None, allowed: tuple[str, ...], default: str) -> str:
    """Return the name of `dtype`, which must be in `allowed`, or `default` for None."""
    if dtype is None:
        return default
    try:
        name = dtype if isinstance(dtype, str) and dtype in TYPES else np.dtype(dtype).name
    except (TypeError, ValueError):
        name = None
    if name not in allowed:
        raise TypeError(f"dtype must be one of {', '.join(allowed)}; not {name or dtype!r}")
    return name


def get_storage_dtype(dtype: str) -> str:
    """Return the dtype that the kernel and PyTensor store: bit patterns for bfloat16."""
    return "uint16" if dtype == "bfloat16" else dtype


def canonicalize_size(size: Any) -> Shape:
    """Return a tuple of ints and symbolic scalars. The kernel validates their range."""
    lengths = list(get_lengths(size))
    for axis, length in enumerate(lengths):
        if not ((type(length) is int and abs(length) <= _MAX_INT64) or is_symbolic(length)):
            name = "each dimension of size, the first argument,"
            lengths[axis] = validate_integer(length, name, 0, _MAX_INT64)
    return tuple(lengths)


def get_static_lengths(shape: Shape) -> tuple[int | None, ...]:
    """Return `shape` with None for each symbolic length."""
    return tuple(length if type(length) is int else None for length in shape)


def validate_flag(value: object, name: str) -> bool:
    if type(value) is not bool and type(value) is not np.bool_:
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


def canonicalize_array(value: Value, name: str) -> Value:
    """Return `value` as a NumPy array, unless it is symbolic."""
    if type(value) in _CONCRETE_TYPES:
        return np.asarray(value)
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and value.mask.any():
        raise TypeError(f"{name} has masked entries; fill them first")
    return value if is_symbolic(value) else np.asarray(value)


def canonicalize_numbers(value: Value, name: str) -> Value:
    """Return `value` as an array or symbolic value of a bool, integer or floating-point dtype."""
    if _is_on_device(value):
        return value
    numbers = canonicalize_array(value, name)
    dtype = np.dtype(numbers.dtype)
    if dtype.kind in "biuf":
        return numbers
    if dtype.name == "bfloat16":
        return numbers.astype("float32")
    raise TypeError(f"{name} must hold real numbers of at most 64 bits, not {reprlib.repr(value)}")


def canonicalize_integers(value: Value, name: str) -> Value:
    """Return `value` as int64. Concrete floats are accepted if their values are integers."""
    if type(value) is int and abs(value) <= _MAX_INT64:
        return np.array(value, np.int64)
    numbers = canonicalize_numbers(value, name)
    if _is_on_device(numbers):
        if numbers.ndim and np.can_cast(numbers.dtype, "int64"):
            return numbers
        numbers = numbers.get()
    if is_symbolic(numbers):
        if np.dtype(numbers.dtype).kind == "f":
            raise TypeError(f"{name} must have an integer dtype, not {numbers.dtype}")
    elif numbers.dtype.kind in "uf":
        distinct = collapse_broadcast_axes(numbers)
        if numbers.dtype.kind == "f" and not (distinct == np.rint(distinct)).all():
            raise TypeError(f"{name} must hold integers, not {reprlib.repr(value)}")
        if distinct.size and not -(2**63) <= distinct.min().item() <= distinct.max().item() < 2**63:
            raise ValueError(f"{name} must fit in int64, but is {reprlib.repr(value)}")
    return cast(numbers, "int64")


def canonicalize_count(value: Value, name: str) -> Value:
    """Return `value` as a non-negative int, or as a symbolic int64 scalar."""
    if type(value) is int and 0 <= value <= _MAX_INT64:
        return value
    count = canonicalize_integers(value, name)
    if count.ndim:
        raise TypeError(f"{name} must be one integer, not an array")
    return count if is_symbolic(count) else validate_integer(count, name, minimum=0)


def canonicalize_reals(value: Value, name: str) -> Value:
    """Return `value` as float32 if it is a float of at most 32 bits, or else as float64."""
    if type(value) is float:
        return np.array(value)
    numbers = canonicalize_numbers(value, name)
    if _is_on_device(numbers):
        return numbers
    if type(numbers) is np.ndarray and numbers.dtype is _FLOAT64 and numbers.flags.aligned:
        return numbers
    dtype = np.dtype(numbers.dtype)
    return cast(numbers, "float32" if dtype.kind == "f" and dtype.itemsize <= 4 else "float64")


def cast(value: Value, dtype: DTypeLike) -> Value:
    """Convert `value` to `dtype`, aligned, without expanding its broadcast axes."""
    if is_symbolic(value):
        return value.astype(dtype)
    array = np.asarray(value)
    if array.dtype == dtype and array.flags.aligned:
        return array
    converted = collapse_broadcast_axes(array).astype(dtype)
    return converted if converted.shape == array.shape else np.broadcast_to(converted, array.shape)


def get_static_shape(value: Value) -> tuple[int | None, ...]:
    return value.type.shape if is_graph_variable(value) else value.shape


class DerivedShape(tuple[Value, ...]):
    """A shape with a static length of the variable `source`, on which a draw must still depend."""

    source: Value

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def get_shape(value: Value) -> Shape:
    """Return the shape of `value`, with an int for each static length."""
    if not is_graph_variable(value):
        return value.shape
    static_shape = get_static_shape(value)
    return tuple(value.shape[axis] if n is None else n for axis, n in enumerate(static_shape))


def get_broadcast_shape(*parameters: Value) -> Shape:
    arrays = [parameter for parameter in parameters if parameter.ndim]
    if len(arrays) < 2:
        return get_shape(arrays[0]) if arrays else ()
    if any(map(is_symbolic, arrays)):
        return get_shape(sum(arrays[1:], arrays[0]))  # only the shape of the sum is ever computed
    return broadcast_shapes(dict.fromkeys(array.shape for array in arrays))


def take(items: Value, indices: Value) -> Value:
    """Return `items[indices]`, even if only `indices` is symbolic."""
    if is_symbolic(indices) and not is_symbolic(items):
        items = indices.type.clone(items.dtype.name, items.shape).make_constant(items)
    return items[indices]
