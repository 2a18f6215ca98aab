"""NumPy 1's versions of the functions that NumPy 2 has changed."""

import operator
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1.indexing import truncate_floats
from mrgstreams.compat.source.numpy1.operators import widen_sort_keys
from mrgstreams.compat.source.numpy1.promotion import (
    find_result_type,
    promote_operands,
    promote_pair,
)
from mrgstreams.compat.source.numpy1.ragged import accept_ragged, convert_to_any_array


def accept_float_sizes(
    function: Callable[..., Any], index: int, keyword: str
) -> Callable[..., Any]:
    """Return `function`, extended to truncate floats in the argument at `index` or `keyword`."""

    def truncate(size: Any) -> Any:
        return truncate_floats(tuple(size) if type(size) is list else size)

    def call(*arguments: Any, **options: Any) -> Any:
        if keyword in options:
            options[keyword] = truncate(options[keyword])
        elif len(arguments) > index:
            arguments = (*arguments[:index], truncate(arguments[index]), *arguments[index + 1 :])
        return function(*arguments, **options)

    return call


def promote_arguments(function: Callable[..., Any], start: int, stop: int) -> Callable[..., Any]:
    """Return `function`, with NumPy 1's promotion of its arguments from `start` to `stop`."""

    def call(*arguments: Any, **options: Any) -> Any:
        if len(arguments) < stop or options.get("dtype") is not None:
            return function(*arguments, **options)
        promoted = promote_operands(*arguments[start:stop])
        return function(*arguments[:start], *promoted, *arguments[stop:], **options)

    return call


def compute_result_type(*values: Any) -> np.dtype:
    """Implement `result_type`."""
    arrays, scalars = [], []
    for value in values:
        if isinstance(value, int | float | complex | np.generic | np.ndarray) and not np.ndim(
            value
        ):
            scalars.append(np.asarray(value))
        else:
            arrays.append(np.result_type(value))
    if any(dtype.kind not in "biufc" for dtype in (*arrays, *(each.dtype for each in scalars))):
        return np.result_type(*values)
    return find_result_type(arrays, scalars)


def find_common_type(array_types: Iterable[Any], scalar_types: Iterable[Any]) -> np.dtype | None:
    arrays, scalars = ([*map(np.dtype, types)] for types in (array_types, scalar_types))
    if not arrays or not scalars:
        return np.result_type(*arrays, *scalars) if arrays or scalars else None
    array_type, scalar_type = np.result_type(*arrays), np.result_type(*scalars)
    is_higher_kind = "buifcSUVO".index(scalar_type.kind) > "buifcSUVO".index(array_type.kind)
    return np.promote_types(array_type, scalar_type) if is_higher_kind else array_type


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    if isinstance(from_, int | float | complex | np.number) and casting == "safe":
        return compute_result_type(to, from_) == np.dtype(to)
    return np.can_cast(from_, to, casting)


def is_subtype(dtype: Any, supertype: Any) -> bool:
    """Implement `issubdtype`, in which `float` and `int` stood for every width until 1.19."""
    kinds = {float: np.floating, int: np.signedinteger, complex: np.complexfloating}
    is_builtin = isinstance(supertype, type) and supertype in kinds
    return np.issubdtype(dtype, kinds[supertype] if is_builtin else supertype)


def sort_indices(a: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `argsort`."""
    keys = np.asarray(a) if isinstance(a, list | tuple | range) else a
    return np.argsort(widen_sort_keys(keys), *arguments, **options)


def partition_indices(a: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `argpartition`."""
    return np.argpartition(widen_sort_keys(np.asanyarray(a)), *arguments, **options)


def partition_values(a: Any, kth: Any, axis: int | None = -1, **options: Any) -> Any:
    """Implement `partition`."""
    array = np.asanyarray(a)
    return np.partition(widen_sort_keys(array), kth, axis, **options).astype(array.dtype)


def sum_elements(a: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `sum`, which added the items of a generator with Python's `sum`."""
    if isinstance(a, Generator):
        total = 0
        for item in a:
            total = operator.add(*promote_pair(total, item))
        return total
    return accept_ragged(np.sum)(a, *arguments, **options)


def find_unique(ar: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `unique`, whose inverse indices were flat and whose NaNs were distinct."""
    if options.get("axis") is None and len(arguments) < 4:
        ar = np.ravel(ar)
    options.setdefault("equal_nan", False)
    return np.unique(ar, *arguments, **options)


def clip_values(a: Any, a_min: Any, a_max: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `clip`."""
    bounds = (a_min, a_max)
    a, *promoted = promote_operands(a, *(bound for bound in bounds if bound is not None))
    remaining: Iterator[Any] = iter(promoted)
    return np.clip(a, *(b if b is None else next(remaining) for b in bounds), *arguments, **options)


def round_to_float(function: np.ufunc) -> Callable[..., Any]:
    """Return `floor`, `ceil` or `trunc` with a floating-point result for integers too."""

    def call(x: Any, *arguments: Any, **options: Any) -> Any:
        result = function(x, *arguments, **options)
        if isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biu":
            return result.astype(np.promote_types(result.dtype, np.float16))
        return result

    return call


def create_linspace(start: Any, stop: Any, num: Any = 50, *arguments: Any, **options: Any) -> Any:
    """Implement `linspace`, which truncated `num` and widened scalar bounds."""
    start, stop = (operator.mul(*promote_operands(np.asarray(each), 1.0)) for each in (start, stop))
    return np.linspace(start, stop, int(num), *arguments, **options)


def reshape_array(a: Any, newshape: Any = None, order: Any = "C", **options: Any) -> Any:
    """Implement `reshape`, whose second parameter has been renamed."""
    return np.reshape(a, options.pop("shape", newshape), order=order, **options)


def insert_axis(a: Any, axis: Any) -> np.ndarray:
    """Implement `expand_dims`, which appended the axis if `axis` exceeded `a.ndim`."""
    array = convert_to_any_array(a)
    return np.expand_dims(array, min(axis, array.ndim) if np.ndim(axis) == 0 else axis)


def delete_elements(arr: Any, obj: Any, axis: int | None = None) -> np.ndarray:
    """Implement `delete`, which truncated float indices and ignored those beyond the end."""
    array = convert_to_any_array(arr)
    if not isinstance(obj, slice) and np.ndim(obj) and np.asarray(obj).dtype.kind in "iuf":
        indices = np.asarray(obj).astype(np.intp)
        obj = indices[indices < np.size(array, axis)]
    return np.delete(array, obj, axis)


def unravel_index(indices: Any, shape: Any = None, order: Any = "C", dims: Any = None) -> Any:
    """Implement `unravel_index`, whose `shape` was called `dims`."""
    return np.unravel_index(indices, dims if shape is None else shape, order)


def parse_string(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> np.ndarray:
    """Implement `fromstring`, which also read binary data."""
    if sep:
        return np.fromstring(string, dtype, count, sep=sep)
    data = string.encode("utf-8", "surrogateescape") if isinstance(string, str) else string
    return np.frombuffer(data, dtype, count).copy()


def load_array(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = True,
    fix_imports: bool = True,
    encoding: Any = "latin1",
) -> Any:
    """Implement `load`, which accepted pickles until 1.16.3."""
    return np.load(file, mmap_mode, allow_pickle, fix_imports, encoding)


def compute_histogram(
    a: Any,
    bins: Any = 10,
    range: Any = None,
    normed: Any = None,
    weights: Any = None,
    density: Any = None,
) -> Any:
    """Implement `histogram`, which also took `normed`."""
    return np.histogram(a, bins, range, density=density or normed, weights=weights)


def rename_interpolation(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `percentile` or `quantile`, with `interpolation` as a name for `method`."""

    def call(*arguments: Any, interpolation: str = "linear", **options: Any) -> Any:
        return function(*arguments, **{"method": interpolation} | options)

    return call


def return_list(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function`, with a list as the result where NumPy 2 returns a tuple."""

    def call(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        return list(result) if type(result) is tuple else result

    return call


def compute_cross_product(a: Any, b: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `cross`, which also took vectors of two elements along the last axis."""
    lengths = [np.shape(vectors)[-1] for vectors in (a, b)]
    if arguments or options or 2 not in lengths:
        return np.cross(a, b, *arguments, **options)
    a, b = (np.insert(v, 2, 0, axis=-1) if np.shape(v)[-1] == 2 else v for v in (a, b))
    return np.cross(a, b)[..., 2] if lengths == [2, 2] else np.cross(a, b)


def solve_system(a: Any, b: Any) -> np.ndarray:
    """Implement `linalg.solve`, which read `b` as a stack of vectors if it had one axis fewer."""
    if np.ndim(b) == np.ndim(a) - 1 > 1:
        return np.linalg.solve(a, np.asarray(b)[..., None])[..., 0]
    return np.linalg.solve(a, b)


def solve_least_squares(a: Any, b: Any, rcond: Any = -1) -> Any:
    """Implement `linalg.lstsq`, whose default `rcond` has changed."""
    return np.linalg.lstsq(a, b, rcond)


def drop_zero_imaginary(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `eig` or `eigvals`, with real results for a real matrix with real eigenvalues."""

    def call(a: Any) -> Any:
        result = function(a)
        is_pair = isinstance(result, tuple)
        if np.iscomplexobj(a) or (result[0] if is_pair else result).imag.any():
            return result
        return tuple(part.real for part in result) if is_pair else result.real

    return call


def draw_inclusive_integers(low: Any, high: Any = None, size: Any = None) -> Any:
    """Implement `random.random_integers`, which is deprecated."""
    low, high = (1, low) if high is None else (low, high)
    return np.random.randint(low, int(high) + 1, size, np.long)


def set_print_options(*arguments: Any, **options: Any) -> None:
    """Implement `set_printoptions`, in which a NaN or a string as `threshold` meant no limit."""
    threshold = options.get("threshold")
    if isinstance(threshold, str) or threshold != threshold:
        options["threshold"] = np.iinfo(np.intp).max
    np.set_printoptions(*arguments, **options)
