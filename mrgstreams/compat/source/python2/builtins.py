"""The builtin functions and types that Python 3 has removed or changed."""

import decimal
import functools
import importlib
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1.operators import convert_scalar
from mrgstreams.compat.source.python2 import files, operators, strings
from mrgstreams.compat.source.views import ModuleView

_EXACT_DECIMALS = decimal.Context(prec=800, rounding=decimal.ROUND_HALF_UP)


def convert_value(function: Callable[[Any], Any], value: Any) -> Any:
    """Return `function(value)`, with Python 2's result if `function` is `str` or a number type."""
    if function is str:
        return strings.format_str(value)
    if function is bytearray:
        value = strings.encode_string(value)
    return function(value) if type(value) in (str, float) else convert_scalar(function, value)


def _create_range(*bounds: Any) -> range:
    """Implement `xrange`, which also took an array of one element."""
    try:
        return range(*bounds)
    except TypeError:
        if any(isinstance(bound, str | float) for bound in bounds):
            raise
        return range(*(convert_scalar(int, bound) for bound in bounds))


class _RangeType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, range)

    __call__ = staticmethod(_create_range)  # type: ignore[assignment]


class xrange(metaclass=_RangeType):
    """Python 2's `xrange`, for calls and for `isinstance`."""


def _map_to_list(function: Callable[..., Any] | None, *iterables: Iterable[Any]) -> list:
    if len(iterables) != 1:
        rows = itertools.zip_longest(*iterables)
        return list(rows if function is None else itertools.starmap(function, rows))
    if function is str or function is float:
        function = partial(convert_value, function)
    return list(iterables[0] if function is None else map(function, iterables[0]))


def _filter_sequence(function: Callable[[Any], Any] | None, values: Iterable[Any]) -> Any:
    selected = filter(function, values)
    if isinstance(values, str):
        return "".join(selected)
    return tuple(selected) if isinstance(values, tuple) else list(selected)


def _round_half_away(number: Any, ndigits: int = 0) -> float:
    """Implement `round`, which returns a float and rounds a tie away from zero."""
    value = convert_scalar(float, number)
    if not math.isfinite(value) or ndigits > 323:
        return value
    unit = decimal.Decimal(1).scaleb(-operator.index(ndigits))
    return float(_EXACT_DECIMALS.quantize(decimal.Decimal(value), unit))


def _print_values(
    *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: bool = False
) -> None:
    """Implement the `print` function."""
    file = sys.stdout if file is None else file
    text = (" " if sep is None else sep).join(map(strings.format_str, values))
    strings.write_string(file, text + ("\n" if end is None else end))
    if flush:
        file.flush()


def _reload_module(module: Any) -> Any:
    return module if isinstance(module, ModuleView) else importlib.reload(module)


def _has_attribute(owner: object, name: str) -> bool:
    """Implement `hasattr`, which suppressed every exception. Strings had no `__iter__`."""
    if name == "__iter__" and isinstance(owner, str):
        return False
    try:
        return hasattr(owner, name) or (name in _NEW_NAMES and hasattr(owner, _NEW_NAMES[name]))
    except Exception:
        return False


def _is_instance(value: object, types: Any) -> bool:
    """Implement `isinstance`, for which `np.int64` was an `int`, and `np.bytes_` a `str`."""
    return isinstance(value, types) or (
        type(value) in _BASE_TYPES and issubclass(_BASE_TYPES[type(value)], types)
    )


def _format_value(value: object, specification: str = "") -> str:
    return format(
        strings.FormattedFloat(value) if isinstance(value, float) else value, specification
    )


_BASE_TYPES: dict[type, type] = {np.int64: int, np.bytes_: str, bytes: str}
_NEW_NAMES = {"next": "__next__", "iteritems": "items", "has_key": "keys", "func_name": "__code__"}

BUILTINS: dict[str, Any] = {
    "StandardError": Exception,
    "apply": lambda function, arguments=(), options={}: function(*arguments, **options),
    "basestring": str,
    "buffer": lambda data: memoryview(strings.encode_string(data)),
    "bytes": str,
    "chr": strings.get_character,
    "cmp": operators.compare,
    "file": files.file,
    "filter": _filter_sequence,
    "format": _format_value,
    "hasattr": _has_attribute,
    "intern": lambda text: sys.intern(str(text)),
    "isinstance": _is_instance,
    "long": int,
    "map": _map_to_list,
    "max": partial(operators.find_extremum, max),
    "min": partial(operators.find_extremum, min),
    "oct": lambda number: oct(number).replace("0o0", "0").replace("0o", "0"),
    "open": files.open_file,
    "ord": strings.get_code,
    "print": _print_values,
    "range": lambda *bounds: list(_create_range(*bounds)),
    "raw_input": input,
    "reduce": functools.reduce,
    "reload": _reload_module,
    "repr": strings.format_repr,
    "round": _round_half_away,
    "sorted": operators.sort_values,
    "unichr": chr,
    "unicode": strings.unicode,
    "xrange": xrange,
    "zip": lambda *iterables: list(zip(*iterables, strict=False)),
}
