"""The attributes of builtin types that Python 3 has removed or changed.

`ATTRIBUTE_GETTERS` has a function for each name. It reads that attribute from any object, and
returns the ordinary attribute if the object's type is not one of those that changed.
"""

import array
import builtins
import io
import operator
import string
import subprocess
import zipfile
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import partial
from types import MethodType
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1 import operators as numpy1
from mrgstreams.compat.source.python2 import strings
from mrgstreams.compat.source.python2.files import FILE_TYPES, decode_lines
from mrgstreams.compat.source.python2.operators import sort_values

type Getter = Callable[[Any], Any]

_VIEW_TYPES = (KeysView, ValuesView, ItemsView)


def _create_fallback_getter(name: str, get_replacement: Getter) -> Getter:
    """Return a getter that calls `get_replacement` for an object without the attribute `name`."""

    def get_attribute(owner: Any) -> Any:
        try:
            return getattr(owner, name)
        except AttributeError as error:
            try:
                return get_replacement(owner)
            except AttributeError:
                raise error from None

    return get_attribute


def _create_method_getter(name: str, types: Any, method: Callable[..., Any]) -> Getter:
    """Return a getter that binds `method` to instances of `types`."""

    def get_method(owner: Any) -> Any:
        return MethodType(method, owner) if isinstance(owner, types) else getattr(owner, name)

    return get_method


def _create_result_getter(name: str, types: Any, convert: Callable[[Any], Any]) -> Getter:
    """Return a getter whose method, on instances of `types`, applies `convert` to its result."""

    def call_method(owner: Any, *arguments: Any, **options: Any) -> Any:
        return convert(getattr(owner, name)(*arguments, **options))

    return _create_method_getter(name, types, call_method)


def _create_list_getter(name: str) -> Getter:
    """Return the getter of `keys`, `values` or `items`, which also handles `dict.keys(self)`."""

    def call_method(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        result = method(*arguments, **options)
        return list(result) if isinstance(result, _VIEW_TYPES) else result

    def get_method(owner: Any) -> Any:
        method = getattr(owner, name)
        is_mapping = isinstance(owner, dict | Mapping | super) or owner is dict
        return partial(call_method, method) if is_mapping and callable(method) else method

    return get_method


def _get_iterator_method(name: str, owner: Any) -> Callable[..., Iterator[Any]]:
    method = getattr(owner, name)
    return lambda *arguments: iter(method(*arguments))


def _sort_list(values: list, cmp: Any = None, key: Any = None, reverse: Any = False) -> None:
    list.__setitem__(values, slice(None), sort_values(values, cmp, key, reverse))


def _get_sort(owner: Any) -> Any:
    is_list = isinstance(owner, list) and type(owner).sort is list.sort
    return MethodType(_sort_list, owner) if is_list else owner.sort


class _Formatter(string.Formatter):
    """Applies a format specification to the `str` of an object that does not support one."""

    def format_field(self, value: Any, format_spec: str) -> str:
        try:
            return format(value, format_spec)
        except TypeError:
            return format(strings.format_str(value), format_spec)


def _format_string(template: str, /, *arguments: Any, **options: Any) -> str:
    def wrap(value: Any) -> Any:
        if (
            isinstance(value, np.ndarray | np.floating)
            and not value.ndim
            and value.dtype.kind == "f"
        ):
            value = float(value)
        return (
            strings.FormattedFloat(value)
            if isinstance(value, float)
            else strings.decode_bytes(value)
        )

    arguments, options = tuple(map(wrap, arguments)), {k: wrap(v) for k, v in options.items()}
    try:
        return template.format(*arguments, **options)
    except TypeError:
        return _Formatter().vformat(template, arguments, options)


def _translate_string(text: str, table: Any, deleted: str = "") -> str:
    if isinstance(table, Mapping):
        return text.translate(table)
    return strings.decode_bytes(
        strings.encode_string(text).translate(*map(strings.encode_string, (table, deleted)))
    )


def _write_file(file: Any, data: Any) -> None:
    strings.write_string(file, data)
    if getattr(file, "softspace", False):
        file.softspace = False


def _get_write(owner: Any) -> Any:
    method = owner.write
    is_defined_by_program = getattr(method, "__builtins__", vars(builtins)) is not vars(builtins)
    if is_defined_by_program or not isinstance(owner, FILE_TYPES):
        return method
    return MethodType(_write_file, owner)


def _communicate(process: subprocess.Popen, input: Any = None) -> tuple[Any, ...]:
    data = input if process.text_mode else strings.encode_string(input)  # type: ignore[attr-defined]
    return tuple(map(strings.decode_bytes, process.communicate(data)))


def _get_message(error: Any) -> Any:
    return error.args[0] if len(error.args) == 1 else ""


_RENAMED_ATTRIBUTES = {
    "next": "__next__",
    "has_key": "__contains__",
    "viewkeys": "keys",
    "viewvalues": "values",
    "viewitems": "items",
    "xreadlines": "__iter__",
    "im_self": "__self__",
    "im_class": "__self__.__class__",
    "as_matrix": "to_numpy",
    "isAlive": "is_alive",
    "readfp": "read_file",
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertItemsEqual": "assertCountEqual",
    "assertRaisesRegexp": "assertRaisesRegex",
    "assert_": "assertTrue",
    "__nonzero__": "__bool__",
    **{f"func_{name}": f"__{name}__" for name in ("name", "doc", "code", "defaults")},
    **{f"func_{name}": f"__{name}__" for name in ("globals", "closure", "dict")},
}
_REPLACEMENTS: dict[str, Getter] = {
    **{name: operator.attrgetter(new_name) for name, new_name in _RENAMED_ATTRIBUTES.items()},
    **{f"iter{name}": partial(_get_iterator_method, name) for name in ("keys", "values", "items")},
    "im_func": lambda method: getattr(method, "__func__", None) or method.__call__.__self__,
    "message": _get_message,
    "__div__": lambda left: left.__floordiv__ if isinstance(left, int) else left.__truediv__,
    "__rdiv__": lambda right: right.__rfloordiv__ if isinstance(right, int) else right.__rtruediv__,
    "getchildren": lambda element: partial(element.findall, "*"),
}

ATTRIBUTE_GETTERS: dict[str, Getter] = {
    **numpy1.ATTRIBUTE_GETTERS,
    **{name: _create_fallback_getter(name, getter) for name, getter in _REPLACEMENTS.items()},
    **{name: _create_list_getter(name) for name in ("keys", "values", "items")},
    "sort": _get_sort,
    "format": _create_method_getter("format", str, _format_string),
    "encode": _create_method_getter("encode", str, strings.encode),
    "decode": _create_method_getter("decode", (str, bytes), strings.decode),
    "translate": _create_method_getter("translate", str, _translate_string),
    "write": _get_write,
    "read": _create_result_getter("read", (*FILE_TYPES, zipfile.ZipFile), strings.decode_binary),
    "readline": _create_result_getter("readline", FILE_TYPES, strings.decode_bytes),
    "readlines": _create_result_getter("readlines", FILE_TYPES, decode_lines),
    "getvalue": _create_result_getter("getvalue", io.BytesIO, strings.decode_binary),
    "communicate": _create_method_getter("communicate", subprocess.Popen, _communicate),
    "tostring": _create_method_getter(
        "tostring",
        (np.ndarray, np.generic, array.array),
        lambda values, *order: strings.decode_binary(values.tobytes(*order)),
    ),
    "fromstring": _create_method_getter(
        "fromstring",
        array.array,
        lambda values, text: values.frombytes(strings.encode_string(text)),
    ),
}
