"""Python 2's division, ordering of mixed types, and special methods."""

import numbers
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cmp_to_key, partial
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1 import operators as numpy1
from mrgstreams.compat.source.numpy1.promotion import NUMPY_TYPES, promote_pair
from mrgstreams.compat.source.python2.strings import FormattedFloat, decode_bytes

_ORDERINGS = {"Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge}
_RENAMED_METHODS = {
    "next": "__next__",
    "__nonzero__": "__bool__",
    "__div__": "__truediv__",
    "__rdiv__": "__rtruediv__",
    "__idiv__": "__itruediv__",
    "__long__": "__int__",
}
_SLICE_METHODS = {
    "__getslice__": "__getitem__",
    "__setslice__": "__setitem__",
    "__delslice__": "__delitem__",
}


def _is_integral(value: Any) -> bool:
    """Return whether `value` is an integer, or an array, tensor or list of integers."""
    if isinstance(value, int):
        return True
    if isinstance(value, list | tuple):
        return all(map(_is_integral, value))
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, str):  # a symbolic variable
        return dtype.startswith(("int", "uint", "bool"))
    # pandas and scipy.sparse always used true division.
    return isinstance(value, NUMPY_TYPES) and value.dtype.kind in "iub"


def _resolve_division(in_place: bool, left: Any, right: Any) -> tuple[Any, ...]:
    if _is_integral(left) and _is_integral(right):
        return operator.ifloordiv if in_place else operator.floordiv, *promote_pair(left, right)
    if in_place and hasattr(type(left), "__idiv__"):
        return left.__idiv__, right
    if hasattr(type(left), "__div__") and (result := left.__div__(right)) is not NotImplemented:
        return (lambda: result,)
    if isinstance(left, np.ndarray) and left.dtype == object:
        return np.frompyfunc(divide, 2, 1), left, right, *[left] * in_place
    return operator.itruediv if in_place else operator.truediv, *promote_pair(left, right)


def divide(left: Any, right: Any) -> Any:
    """Implement `operator.div`."""
    return operator.call(*_resolve_division(False, left, right))


def compare(left: Any, right: Any) -> int:
    """Implement `cmp`, which orders values of any two types."""
    with suppress(TypeError):
        return 0 if left is right or left == right else -1 if left < right else 1
    if any(isinstance(left, kind) and isinstance(right, kind) for kind in (list, tuple)):
        return next(filter(None, map(compare, left, right)), 0) or compare(len(left), len(right))
    if isinstance(left, dict) and isinstance(right, dict):
        return compare(*([len(each), sort_values(each.items())] for each in (left, right)))
    if isinstance(left, complex) and isinstance(right, numbers.Number):
        raise TypeError("no ordering relation is defined for complex numbers")
    return -1 if _get_default_rank(left) < _get_default_rank(right) else 1


def _get_default_rank(value: object) -> tuple[bool, str, int]:
    """Return the key that orders None first, then numbers, then other objects by type name."""
    type_name = "" if isinstance(value, numbers.Number) else type(value).__name__
    return value is not None, type_name, id(value)


def _apply_ordering(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    try:
        return function(left, right)
    except TypeError:
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            return function(np.frompyfunc(compare, 2, 1)(left, right), 0)
        return function(compare(left, right), 0)


def _resolve_ordering(
    function: Callable[[Any, Any], Any], left: Any, right: Any
) -> tuple[Any, ...]:
    return _apply_ordering, function, *promote_pair(left, right)


def _create_sort_key(cmp: Callable[[Any, Any], Any], key: Callable[[Any], Any] | None) -> Any:
    wrap = cmp_to_key(cmp)
    return wrap if key is None else lambda value: wrap(key(value))


def sort_values(
    values: Iterable[Any], cmp: Any = None, key: Any = None, reverse: Any = False
) -> list:
    """Implement `sorted`."""
    values = list(values)
    if cmp is None:
        with suppress(TypeError):
            return sorted(values, key=key, reverse=reverse)
    return sorted(values, key=_create_sort_key(cmp or compare, key), reverse=reverse)


def find_extremum(function: Callable[..., Any], *values: Any, **options: Any) -> Any:
    """Implement `min` or `max`, whichever `function` is."""
    if len(values) == 1:
        values = tuple(values[0])
    try:
        return function(values, **options) if options else function(values)
    except TypeError:
        return function(values, key=_create_sort_key(compare, options.get("key")))


def wrap_format_argument(value: Any) -> Any:
    if type(value) is float:
        return FormattedFloat(value)
    return numpy1.wrap_format_argument(decode_bytes(value))


def _accept_bytes(resolve: numpy1.Resolver) -> numpy1.Resolver:
    """Return `resolve`, extended to combine a string with the `bytes` that a library returned."""

    def decode(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind == "S":
            return np.strings.decode(value, "ascii", "surrogateescape")
        return decode_bytes(value)

    def resolve_strings(left: Any, right: Any) -> tuple[Any, ...]:
        if isinstance(left, str) or isinstance(right, str):
            return resolve(decode(left), decode(right))
        return resolve(left, right)

    return resolve_strings


def create_resolvers() -> dict[str, numpy1.Resolver]:
    """Return the resolver of each operator, by the name of its AST class."""
    resolvers = numpy1.create_resolvers()
    for name, function in _ORDERINGS.items():
        resolvers[name] = partial(_resolve_ordering, function)
    for name in ("Mod", "in_place_Mod"):
        resolvers[name] = numpy1.create_modulo_resolver(resolvers[name], wrap_format_argument)
    for name in ("Add", "in_place_Add", "Eq", "NotEq"):
        resolvers[name] = _accept_bytes(resolvers[name])
    resolvers["ClassicDiv"] = partial(_resolve_division, False)
    resolvers["in_place_ClassicDiv"] = partial(_resolve_division, True)
    return resolvers


def create_class(name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
    """Create a class with the metaclass that its body assigns to `__metaclass__`."""
    return namespace.get("__metaclass__", type)(name, bases, namespace)


def adapt_class(cls: Any) -> Any:
    """Give `cls` the Python 3 counterpart of each Python 2 special method that it defines."""
    if not isinstance(cls, type):
        return cls
    namespace = vars(cls)
    methods: dict[str, Any] = {}
    for old_name, new_name in _RENAMED_METHODS.items():
        if callable(namespace.get(old_name)):
            methods[new_name] = namespace[old_name]
    if "__cmp__" in namespace:
        for function in (operator.eq, operator.ne, *_ORDERINGS.values()):
            methods[f"__{function.__name__}__"] = _create_comparison(function)
    for name, method in methods.items():
        if name not in namespace:
            type.__setattr__(cls, name, method)
    for slice_name, item_name in _SLICE_METHODS.items():
        if slice_name in namespace:
            method = _create_item_method(namespace[slice_name], getattr(cls, item_name, None))
            type.__setattr__(cls, item_name, method)
    if "__eq__" in namespace and namespace.get("__hash__", True) is None:
        # Python 3 sets this to None. In Python 2 the method was inherited.
        inherited = next(
            vars(base)["__hash__"] for base in cls.__mro__[1:] if "__hash__" in vars(base)
        )
        type.__setattr__(cls, "__hash__", inherited)
    return cls


def _create_comparison(function: Callable[[int, int], bool]) -> Callable[[Any, Any], Any]:
    def apply_cmp(self: Any, other: Any) -> Any:
        result = self.__cmp__(other)
        return result if result is NotImplemented else function(result, 0)

    return apply_cmp


def _create_item_method(slice_method: Callable[..., Any], item_method: Any) -> Callable[..., Any]:
    def dispatch_index(self: Any, index: Any, *value: Any) -> Any:
        if not isinstance(index, slice) or index.step is not None:
            return item_method(self, index, *value)
        bounds = (index.start or 0, sys.maxsize if index.stop is None else index.stop)
        return slice_method(self, *(i + len(self) if i < 0 else i for i in bounds), *value)

    return dispatch_index


def stop_at_stop_iteration[T](generator: Iterator[T]) -> Iterator[T]:
    """Yield from a generator expression, which a `StopIteration` in its body ended."""
    try:
        yield from generator
    except RuntimeError as error:
        if not isinstance(error.__cause__, StopIteration):
            raise


def create_exception(kind: Any, value: Any = None, traceback: Any = None) -> BaseException:
    """Return the exception of the statement `raise kind, value, traceback`."""
    while isinstance(kind, tuple):
        kind = kind[0]
    if isinstance(kind, BaseException):
        exception = kind
    elif not (isinstance(kind, type) and issubclass(kind, BaseException)):
        raise TypeError(f"exceptions must be derived from BaseException, not {type(kind).__name__}")
    elif isinstance(value, kind):
        exception = value
    else:
        exception = kind(
            *(value if isinstance(value, tuple) else () if value is None else (value,))
        )
    return exception.with_traceback(traceback)
