"""The views of the standard library, and of NumPy, for Python 2 modules."""

import argparse
import array
import base64
import binascii
import builtins
import codecs
import collections
import configparser
import errno
import hashlib
import itertools
import json
import logging
import math
import operator
import os
import string
import struct
import subprocess
import sys
import types
import zlib
from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1 import functions as numpy1
from mrgstreams.compat.source.numpy1.indexing import extract_scalar
from mrgstreams.compat.source.python2 import files, operators
from mrgstreams.compat.source.python2.attributes import ATTRIBUTE_GETTERS
from mrgstreams.compat.source.python2.strings import (
    decode_binary,
    decode_bytes,
    decode_text,
    encode_string,
    unicode,
)
from mrgstreams.compat.source.views import ViewSpec, defer_functions


def _call_with_bytes(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Call `function`, which takes and returns `bytes`, with byte strings."""
    result = function(*map(encode_string, arguments), **options)
    return tuple(map(decode_bytes, result)) if type(result) is tuple else decode_binary(result)


def _wrap_binary_functions(module: types.ModuleType, names: str) -> dict[str, Any]:
    return {name: partial(_call_with_bytes, getattr(module, name)) for name in names.split()}


class _Hash:
    """A hash object of `hashlib` that takes byte strings."""

    def __init__(self, name: str, data: Any = "") -> None:
        self._hash = hashlib.new(name, encode_string(data))

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._hash, name)
        return partial(_call_with_bytes, value) if callable(value) else value


def _decode_strings(value: Any) -> Any:
    """Return `value` with its byte strings decoded, and with the keys that Python 2 accepted."""
    if isinstance(value, dict):
        return {_decode_strings(key): _decode_strings(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_decode_strings, value)]
    # In Python 2, `np.int64` was a subclass of `int`.
    return int(value) if isinstance(value, np.int64) else decode_text(value)


def _format_json(obj: Any, *arguments: Any, encoding: Any = None, **options: Any) -> str:
    if options.get("indent") is not None:
        options.setdefault("separators", (", ", ": "))
    return json.dumps(_decode_strings(obj), *arguments, **options)


def _write_json(obj: Any, fp: Any, *arguments: Any, **options: Any) -> None:
    ATTRIBUTE_GETTERS["write"](fp)(_format_json(obj, *arguments, **options))


def _parse_json(s: Any, encoding: Any = None, **options: Any) -> Any:
    return json.loads(encode_string(s).decode(encoding or "utf-8", "surrogateescape"), **options)


def _round_to_float(function: Callable[[Any], int], x: Any) -> float:
    value = float(extract_scalar(x))
    return math.copysign(function(value), value) if math.isfinite(value) else value


def _divide_elements(x1: Any, x2: Any, *arguments: Any, **options: Any) -> Any:
    """Implement `np.divide`, which floored integers."""
    is_integral = all(np.asarray(operand).dtype.kind in "biu" for operand in (x1, x2))
    divide = numpy1.promote_arguments(np.floor_divide if is_integral else np.divide, 0, 2)
    return divide(x1, x2, *arguments, **options)


def _read_buffer(buffer: Any, *arguments: Any, **options: Any) -> np.ndarray:
    return np.frombuffer(encode_string(buffer), *arguments, **options)


def _wrap_stream(wrapper: Callable[..., Any], stream: Any, errors: str = "strict") -> Any:
    """Apply a codec's reader or writer to the binary stream of `stream`, such as `sys.stdout`."""
    return wrapper(files.get_binary_stream(stream), errors)


class _ArrayType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, array.array if cls is _Array else ()) or (
            super().__instancecheck__(instance)
        )


class _Array(array.array, metaclass=_ArrayType):
    """`array.array`, which took its raw data as a byte string."""

    def __new__(cls, typecode: str, initializer: Any = ()) -> Any:
        values = initializer if typecode == "u" else encode_string(initializer)
        return array.array.__new__(array.array if cls is _Array else cls, typecode, values)


def _flatten_sequence(values: Any) -> list:
    """Implement `compiler.ast.flatten`."""
    return [
        leaf
        for value in values
        for leaf in (_flatten_sequence(value) if type(value) in (list, tuple) else [value])
    ]


class _FileType:
    """`argparse.FileType`."""

    def __init__(self, mode: str = "r", bufsize: int = -1) -> None:
        self.mode, self.buffer_size = mode, bufsize

    def __call__(self, path: str) -> Any:
        if path == "-":
            return sys.stdin if "r" in self.mode else sys.stdout
        try:
            return files.open_file(path, self.mode, self.buffer_size)
        except OSError as error:
            raise argparse.ArgumentTypeError(f"can't open {path!r}: {error}") from None


class _ConfigParser(configparser.ConfigParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options, strict=False, inline_comment_prefixes=(";",))

    def set(self, section: Any, option: str, value: Any = None) -> None:
        super().set(section, option, value if value is None else str(value))


class _FileHandler(logging.FileHandler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("errors", "surrogateescape")
        super().__init__(*arguments, **options)


class _DictMixin(MutableMapping):
    """`UserDict.DictMixin`, whose subclass defines `keys` and as many item methods as it needs."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(f"{type(self).__name__} does not support item assignment")

    def __delitem__(self, key: Any) -> None:
        raise TypeError(f"{type(self).__name__} does not support item deletion")


def _map_lazily(function: Callable[..., Any] | None, *iterables: Any) -> Any:
    return zip(*iterables, strict=False) if function is None else map(function, *iterables)


def _call_string_method(name: str, text: str, *arguments: Any, **options: Any) -> Any:
    get_method = ATTRIBUTE_GETTERS.get(name, operator.attrgetter(name))
    return get_method(text)(*arguments, **options)


def _open_descriptor(descriptor: int, mode: str = "r", buffering: int = -1) -> Any:
    return files.open_file(descriptor, mode, buffering)


_STRING_METHODS = """
    capitalize center count expandtabs find index ljust lower lstrip replace rfind rindex rjust
    rsplit rstrip split strip swapcase translate upper zfill
"""
_URL_QUOTING = defer_functions("urllib.parse", "quote quote_plus unquote unquote_plus urlencode")
_TYPES = {
    "BooleanType": bool,
    "ClassType": type,
    "ComplexType": complex,
    "DictProxyType": types.MappingProxyType,
    "DictType": dict,
    "DictionaryType": dict,
    "FileType": files.file,
    "FloatType": float,
    "InstanceType": type("instance", (), {}),
    "IntType": int,
    "ListType": list,
    "LongType": int,
    "ObjectType": object,
    "SliceType": slice,
    "StringType": str,
    "StringTypes": (str,),
    "TupleType": tuple,
    "TypeType": type,
    "UnboundMethodType": types.FunctionType,
    "UnicodeType": unicode,
    "XRangeType": range,
}
_OVERRIDES: dict[str, dict[str, Any]] = {
    "argparse": {"FileType": _FileType},
    "array": {"array": _Array},
    "base64": {
        **_wrap_binary_functions(base64, "b64encode b64decode urlsafe_b64encode urlsafe_b64decode"),
        "decodestring": partial(_call_with_bytes, base64.decodebytes),
        "encodestring": partial(_call_with_bytes, base64.encodebytes),
    },
    "binascii": _wrap_binary_functions(binascii, "a2b_hex b2a_hex crc32 hexlify unhexlify"),
    "bz2": {"BZ2File": files.BZ2File},
    "codecs": {
        "getreader": lambda encoding: partial(_wrap_stream, codecs.getreader(encoding)),
        "getwriter": lambda encoding: partial(_wrap_stream, codecs.getwriter(encoding)),
    },
    "gzip": {
        "GzipFile": files.GzipFile,
        "open": lambda filename, mode="rb", compresslevel=9: files.GzipFile(
            filename, mode, compresslevel
        ),
    },
    "hashlib": {
        "new": _Hash,
        **{name: partial(_Hash, name) for name in ("md5", "sha1", "sha224", "sha256", "sha512")},
    },
    "io": {"BytesIO": files.StringIO},
    "itertools": {
        "ifilter": filter,
        "ifilterfalse": itertools.filterfalse,
        "imap": _map_lazily,
        "izip": zip,
        "izip_longest": itertools.zip_longest,
    },
    "json": {
        "dump": _write_json,
        "dumps": _format_json,
        "load": lambda fp, *arguments, **options: _parse_json(fp.read(), *arguments, **options),
        "loads": _parse_json,
    },
    "math": {name: partial(_round_to_float, getattr(math, name)) for name in ("ceil", "floor")},
    "logging": {"FileHandler": _FileHandler},
    "numpy": {"divide": _divide_elements, "frombuffer": _read_buffer},
    "operator": {
        "div": operators.divide,
        "idiv": operators.divide,
        "isCallable": callable,
        "isMappingType": lambda value: hasattr(value, "keys"),
        "isNumberType": lambda value: hasattr(value, "__float__"),
        "isSequenceType": lambda value: (
            hasattr(value, "__getitem__") and not hasattr(value, "keys")
        ),
    },
    "os": {
        "errno": errno,
        "fdopen": _open_descriptor,
        "getcwdu": os.getcwd,
        **_wrap_binary_functions(os, "read urandom write"),
    },
    "string": {
        **{name: partial(_call_string_method, name) for name in _STRING_METHODS.split()},
        "atof": float,
        "atoi": int,
        "atol": int,
        "join": lambda words, sep=" ": sep.join(words),
        "letters": string.ascii_letters,
        "lowercase": string.ascii_lowercase,
        "maketrans": partial(_call_with_bytes, bytes.maketrans),
        "uppercase": string.ascii_uppercase,
    },
    "struct": _wrap_binary_functions(struct, "pack unpack unpack_from"),
    "subprocess": {
        "check_output": lambda *arguments, **options: decode_bytes(
            subprocess.check_output(*arguments, **options)
        )
    },
    "sys": {
        "exc_clear": lambda: None,  # Python 3 clears the exception at the end of its handler
        "setcheckinterval": lambda interval: None,  # Python 3 switches threads by time
        "maxint": sys.maxsize,
        "setdefaultencoding": lambda encoding: None,  # `strings` always converts with UTF-8
    },
    "types": _TYPES,
    "urllib": {
        **_URL_QUOTING,
        **defer_functions("urllib.request", "pathname2url url2pathname urlopen urlretrieve"),
    },
    "zlib": _wrap_binary_functions(zlib, "adler32 compress crc32 decompress"),
}

VIEWS = {
    **{name: ViewSpec(name, overrides) for name, overrides in _OVERRIDES.items()},
    "ConfigParser": ViewSpec(
        "configparser", dict.fromkeys(("ConfigParser", "SafeConfigParser"), _ConfigParser)
    ),
    "StringIO": ViewSpec(None, {"StringIO": files.StringIO}),
    "cStringIO": ViewSpec(None, {"StringIO": files.StringIO}),
    "UserDict": ViewSpec(
        None,
        {
            "DictMixin": _DictMixin,
            "IterableUserDict": collections.UserDict,
            "UserDict": collections.UserDict,
        },
    ),
    "compiler": ViewSpec(None, {}),
    "compiler.ast": ViewSpec(None, {"flatten": _flatten_sequence}),
    "exceptions": ViewSpec(builtins.__name__, {"StandardError": Exception}),
    "md5": ViewSpec(None, dict.fromkeys(("md5", "new"), partial(_Hash, "md5"))),
    "sha": ViewSpec(None, dict.fromkeys(("sha", "new"), partial(_Hash, "sha1"))),
    "new": ViewSpec(
        None,
        {
            "classobj": type,
            "instancemethod": lambda function, instance, cls=None: (
                function if instance is None else types.MethodType(function, instance)
            ),
            "module": types.ModuleType,
        },
    ),
    "sets": ViewSpec(None, {"ImmutableSet": frozenset, "Set": set}),
    "urllib2": ViewSpec("urllib.request", _URL_QUOTING),
}
