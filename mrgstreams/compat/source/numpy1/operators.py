"""NumPy 1's operators, subscripts, scalar conversions and array methods."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1.indexing import extract_scalar, truncate_floats
from mrgstreams.compat.source.numpy1.promotion import NUMPY_TYPES, promote_operands, promote_pair
from mrgstreams.compat.source.numpy1.ragged import accept_ragged

# Takes two operands, and returns a function followed by its arguments.
type Resolver = Callable[[Any, Any], tuple[Any, ...]]

# Operators on these types are the same in NumPy 1 and 2, so the inline guards accept them.
NUMBER_TYPES = frozenset({bool, int, float, np.int64, np.float64})

_ARITHMETIC = {
    "Add": "add",
    "Sub": "sub",
    "Mult": "mul",
    "MatMult": "matmul",
    "Div": "truediv",
    "FloorDiv": "floordiv",
    "Mod": "mod",
    "Pow": "pow",
    "LShift": "lshift",
    "RShift": "rshift",
    "BitAnd": "and",
    "BitOr": "or",
    "BitXor": "xor",
}
_COMPARISONS = {"Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"}


def create_resolver(function: Callable[[Any, Any], Any]) -> Resolver:
    """Return a resolver that applies `function` with NumPy 1's promotion."""

    def resolve(left: Any, right: Any) -> tuple[Any, ...]:
        if type(left) is type(right) is np.ndarray and left.ndim and right.ndim:
            return function, left, right
        left, right = promote_pair(left, right)
        return function, left, right

    return resolve


def convert_condition(value: Any) -> Any:
    """Return `value`, or False for an empty array, whose truth value is now an error."""
    return False if isinstance(value, np.ndarray) and not value.size else value


def convert_scalar(function: Callable[[Any], Any], value: Any) -> Any:
    """Return `function(value)`.

    `float`, `int` and `complex` accept a one-element array, and NumPy's integer types wrap around.
    """
    if isinstance(value, np.ndarray) and function in (float, int, complex):
        value = extract_scalar(value)
    try:
        return function(value)
    except OverflowError:
        if not (isinstance(function, type) and issubclass(function, np.integer)):
            raise
        return np.asarray(value).astype(function)[()]


class _FormattedArray:
    """A one-element array as an argument of `%`: a number for `%f`, and an array for `%s`."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __float__(self) -> float:
        return float(self.array.flat[0])

    def __int__(self) -> int:
        return int(self.array.flat[0])

    def __str__(self) -> str:
        return str(self.array)

    def __repr__(self) -> str:
        return repr(self.array)


def wrap_format_argument(value: Any) -> Any:
    return _FormattedArray(value) if extract_scalar(value) is not value else value


def create_modulo_resolver(resolve: Resolver, wrap_argument: Callable[[Any], Any]) -> Resolver:
    """Return `resolve`, extended to apply `wrap_argument` to each argument of a format string."""

    def resolve_modulo(left: Any, right: Any) -> tuple[Any, ...]:
        if not isinstance(left, str):
            return resolve(left, right)
        if type(right) is tuple:
            return operator.mod, left, tuple(map(wrap_argument, right))
        if type(right) is dict and "%(" in left:
            return operator.mod, left, {key: wrap_argument(value) for key, value in right.items()}
        return operator.mod, left, wrap_argument(right)

    return resolve_modulo


def _resolve_power(
    function: Callable[[Any, Any], Any], base: Any, exponent: Any
) -> tuple[Any, ...]:
    # Only for a Python scalar does `**` select `square`, `sqrt` or `reciprocal` in NumPy 2.
    is_float_array = isinstance(base, np.ndarray) and base.dtype.kind in "fc"
    if is_float_array and isinstance(exponent, int | float) and exponent in (-1, 0, 0.5, 1, 2):
        return function, base, exponent.item() if isinstance(exponent, np.generic) else exponent
    return function, *promote_pair(base, exponent)


def _resolve_product(left: Any, right: Any) -> tuple[Any, ...]:
    if type(left) is not np.matrix is not type(right):  # a matrix calls `dot`, which is unchanged
        left, right = promote_pair(left, right)
    return operator.mul, left, right


def _resolve_equality(
    function: Callable[[Any, Any], Any], left: Any, right: Any
) -> tuple[Any, ...]:
    """Resolve `==` or `!=`, which gave one `bool` if it could not compare arrays elementwise."""
    for array, other in (left, right), (right, left):
        if isinstance(array, np.ndarray) and not _is_comparable(array, other):
            return function, 0, 1
    return function, *promote_pair(left, right)


def _is_comparable(array: np.ndarray, other: Any) -> bool:
    if isinstance(other, str):
        return array.dtype.kind not in "biufc"
    if isinstance(other, np.ndarray | list | tuple):
        try:
            np.broadcast_shapes(array.shape, np.shape(other))
        except ValueError:
            return False
    return True


def create_resolvers() -> dict[str, Resolver]:
    """Return the resolver of each operator, by the name of its AST class."""
    resolvers = {}
    for name, method in _COMPARISONS.items():
        resolvers[name] = create_resolver(getattr(operator, method))
    for name, method in _ARITHMETIC.items():
        resolvers[name] = create_resolver(getattr(operator, f"__{method}__"))
        resolvers[f"in_place_{name}"] = create_resolver(getattr(operator, f"__i{method}__"))
    resolvers["Eq"] = partial(_resolve_equality, operator.eq)
    resolvers["NotEq"] = partial(_resolve_equality, operator.ne)
    resolvers["Mult"] = _resolve_product
    resolvers["Pow"] = partial(_resolve_power, operator.pow)
    resolvers["in_place_Pow"] = partial(_resolve_power, operator.ipow)
    for name in ("Mod", "in_place_Mod"):
        resolvers[name] = create_modulo_resolver(resolvers[name], wrap_format_argument)
    return resolvers


def widen_sort_keys(array: Any) -> Any:
    """Return `array` in a dtype that has no SIMD sort, so that ties are ordered as in NumPy 1."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "iuf":
        return array
    keys = array.astype(np.longdouble)
    # Where `longdouble` is a double, it cannot represent every 64-bit integer.
    is_exact = array.dtype.kind == "f" or np.array_equal(keys.astype(array.dtype), array)
    return keys if is_exact else array


def _sort_indices(array: np.ndarray, *arguments: Any, **options: Any) -> Any:
    return widen_sort_keys(array).argsort(*arguments, **options)


def _partition_indices(array: np.ndarray, *arguments: Any, **options: Any) -> Any:
    return widen_sort_keys(array).argpartition(*arguments, **options)


def _clip_array(
    array: Any, min: Any = None, max: Any = None, out: Any = None, **options: Any
) -> Any:
    bounds = {name: bound for name, bound in (("min", min), ("max", max)) if bound is not None}
    array, *promoted = promote_operands(array, *bounds.values())
    return array.clip(**dict(zip(bounds, promoted, strict=True)), out=out, **options)


def _reshape_array(array: Any, *shape: Any, **options: Any) -> Any:
    try:
        return array.reshape(*shape, **options)
    except TypeError:
        return array.reshape(*truncate_floats(shape), **options)


def _set_item(array: np.ndarray, *arguments: Any) -> None:
    *indices, value = arguments
    index = indices[0] if len(indices) == 1 else tuple(indices)
    if isinstance(index, tuple) and index:
        array[index] = value
    else:
        array.flat[index or 0] = value


def _create_method_getter(name: str, method: Callable[..., Any]) -> Callable[[Any], Any]:
    def get_method(owner: Any) -> Any:
        return partial(method, owner) if isinstance(owner, NUMPY_TYPES) else getattr(owner, name)

    return get_method


def _get_dense_array(owner: Any) -> Any:
    """Read `A`, which SciPy has removed from sparse matrices."""
    return owner.toarray() if type(owner).__module__.startswith("scipy.sparse") else owner.A


def _get_sampling_method(name: str, owner: Any) -> Any:
    method = getattr(owner, name)
    return accept_ragged(method) if isinstance(owner, np.random.RandomState) else method


_METHODS: dict[str, Callable[..., Any]] = {
    "argsort": _sort_indices,
    "argpartition": _partition_indices,
    "clip": _clip_array,
    "itemset": _set_item,
    "newbyteorder": lambda array, order="S": array.view(array.dtype.newbyteorder(order)),
    "ptp": np.ptp,
    "reshape": _reshape_array,
    "tostring": lambda array, order="C": array.tobytes(order),
}
# For each attribute that has changed, a function that reads it from any object.
ATTRIBUTE_GETTERS = {name: _create_method_getter(name, method) for name, method in _METHODS.items()}
ATTRIBUTE_GETTERS |= {"A": _get_dense_array}
ATTRIBUTE_GETTERS |= {
    name: partial(_get_sampling_method, name) for name in ("choice", "permutation")
}
