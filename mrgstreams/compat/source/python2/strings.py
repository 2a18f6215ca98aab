"""Python 2's `str` and `unicode`, which are both represented by Python 3's `str`.

A byte string stores each byte above 127 as a lone surrogate, as `surrogateescape` does. So its
length, ordering, `split` and `lower` are Python 2's, it is a valid file name, and it can be told
from decoded text.
"""

import codecs
import io
import re
import sys
from contextlib import suppress
from typing import Any, TextIO

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_ESCAPED_BYTE_REPR = re.compile(r"\\udc([89a-f][0-9a-f])")
_SURROGATE_OFFSET = 0xDC00
_BINARY_CODECS = frozenset({"hex", "base64", "zlib", "bz2", "uu", "quopri"})


class BinaryString(str):
    """A byte string that also supports the buffer protocol, for libraries that require bytes."""

    __slots__ = ()

    def __buffer__(self, flags: int) -> memoryview:
        return memoryview(encode_string(self))

    def __getitem__(self, index: Any) -> "BinaryString":
        return BinaryString(super().__getitem__(index))

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def decode_bytes(data: Any) -> Any:
    """Return the byte string for `data` if that is `bytes`, and otherwise `data`."""
    return data.decode("ascii", "surrogateescape") if isinstance(data, bytes) else data


def decode_binary(data: Any) -> Any:
    """Return `decode_bytes(data)` as a `BinaryString`, for data that may not be text."""
    return BinaryString(data, "ascii", "surrogateescape") if isinstance(data, bytes) else data


def encode_string(text: Any, encoding: str = "utf-8") -> Any:
    """Return the `bytes` of `text` if that is a string, and otherwise `text`."""
    return text.encode(encoding, "surrogateescape") if isinstance(text, str) else text


def decode_text(text: Any) -> Any:
    """Return `text` decoded as UTF-8 if it is a byte string, for a library that requires text."""
    if isinstance(text, str) and not text.isascii():
        return encode_string(text).decode("utf-8", "surrogateescape")
    return text


def decode(text: str | bytes, encoding: str = "utf-8", errors: str = "strict") -> str:
    """Implement `str.decode`."""
    data = encode_string(text)
    if encoding.replace("-", "_") == "string_escape":
        return decode_bytes(codecs.escape_decode(data)[0])
    return decode_bytes(codecs.decode(data, encoding, errors))


def encode(text: str, encoding: str = "utf-8", errors: str = "strict") -> str:
    """Implement `unicode.encode`, and `str.encode` for the codecs from bytes to bytes."""
    if encoding.replace("-", "_") == "string_escape":
        return repr(b'"' + encode_string(text))[3:-1]
    if codecs.lookup(encoding).name in _BINARY_CODECS:
        return decode_binary(codecs.encode(encode_string(text), encoding))
    return decode_binary(codecs.encode(decode_text(text), encoding, errors))


def get_character(code: int) -> str:
    """Implement `chr`."""
    if not 0 <= code < 256:
        raise ValueError("chr() arg not in range(256)")
    return chr(code if code < 128 else code + _SURROGATE_OFFSET)


def get_code(character: str) -> int:
    """Implement `ord`."""
    code = ord(character)
    return code - _SURROGATE_OFFSET if 0xDC80 <= code <= 0xDCFF else code


def format_float(value: float) -> str:
    """Return Python 2's `str(value)`, which has 12 significant digits."""
    return float.__format__(value, ".12")


def format_repr(value: object) -> str:
    """Implement `repr`."""
    return _ESCAPED_BYTE_REPR.sub(r"\\x\1", repr(value))


def format_str(value: object) -> str:
    """Implement `str(value)`."""
    if type(value) is float:
        return format_float(value)
    if type(value) in (list, tuple, dict):
        return format_repr(value)
    return str(decode_bytes(value))


class FormattedFloat(float):
    """A float as an argument of `%` or `format`, where its default format has 12 digits."""

    __slots__ = ()

    def __str__(self) -> str:
        return format_float(self)

    def __index__(self) -> int:  # for "%x"
        return int(self)

    def __format__(self, specification: str) -> str:
        has_default_precision = re.fullmatch(r"(.?[<>=^])?[-+ ]?\d*,?", specification)
        return float.__format__(self, specification + ".12" * bool(has_default_precision))


class _UnicodeType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if cls is not unicode:
            return super().__instancecheck__(instance)
        return isinstance(instance, str) and not _ESCAPED_BYTE.search(instance)

    def __eq__(cls, other: object) -> bool:
        return other is cls or (cls is unicode and other is str)

    def __hash__(cls) -> int:
        return hash(str)


class unicode(str, metaclass=_UnicodeType):
    """Python 2's `unicode`. Every string that has no undecoded byte is an instance."""

    def __new__(cls, value: Any = "", encoding: str = "utf-8", errors: str = "strict") -> Any:
        if hasattr(type(value), "__unicode__"):
            text = value.__unicode__()
        elif isinstance(value, unicode) and (encoding == "utf-8" or not value.isascii()):
            text = str(value)
        else:
            text = decode(format_str(value), encoding, errors)
        return text if cls is unicode else super().__new__(cls, text)


class Printer:
    """One `print` statement. The file's `softspace` attribute records a pending space."""

    __slots__ = ("file",)

    def __init__(self, file: TextIO | None = None) -> None:
        self.file: Any = sys.stdout if file is None else file

    def write(self, value: object) -> "Printer":
        if getattr(self.file, "softspace", False):
            self._write_text(" ", softspace=False)
        text = format_str(value)
        ends_line = isinstance(value, str) and text.endswith(tuple("\t\n\v\f\r"))
        self._write_text(text, softspace=not ends_line)
        return self

    def end_line(self) -> None:
        self._write_text("\n", softspace=False)

    def _write_text(self, text: str, softspace: bool) -> None:
        write_string(self.file, text)
        with suppress(AttributeError):
            self.file.softspace = softspace


def write_string(file: Any, text: Any) -> None:
    """Write `text` to `file`, which may be open in text or binary mode."""
    try:
        is_lossless = getattr(file, "errors", None) == "surrogateescape"
        file.write(
            decode_text(text) if isinstance(file, io.TextIOBase) and not is_lossless else text
        )
    except TypeError:
        file.write(encode_string(text) if isinstance(text, str) else decode_bytes(bytes(text)))
