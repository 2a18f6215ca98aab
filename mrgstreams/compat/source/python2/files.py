"""Python 2's files, in which text and binary mode are the same.

Each is a binary stream, so any library can read `bytes` from it. It accepts strings in `write`,
and yields them as lines. In a Python 2 module, `attributes` converts the results of `read`.
"""

import bz2
import gzip
import io
import os
import tempfile
from collections.abc import Iterable
from typing import IO, Any

from mrgstreams.compat.source.python2.strings import decode_bytes, encode_string

# The C base class of `IOBase` has a faster `isinstance` than that abstract class.
FILE_TYPES: tuple[Any, ...] = (io.IOBase.__base__, tempfile._TemporaryFileWrapper)


class ByteStream:
    """A mixin for a binary stream class."""

    encoding = None
    softspace = False

    def __next__(self) -> Any:
        if line := self.readline():  # type: ignore[attr-defined]
            return line.decode("ascii", "surrogateescape")
        raise StopIteration

    def write(self, data: Any) -> int:
        return super().write(encode_string(data))  # type: ignore[misc]

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)


class _Reader(ByteStream, io.BufferedReader):
    pass


class _Writer(ByteStream, io.BufferedWriter):
    pass


class _RandomAccessFile(ByteStream, io.BufferedRandom):
    pass


class _UnbufferedFile(ByteStream, io.FileIO):
    pass


class _LineBufferedWriter(_Writer):
    def write(self, data: Any) -> int:
        count = super().write(data)
        self.flush()
        return count


def open_file(
    name: str | int | os.PathLike, mode: str = "r", buffering: int = -1, **options: Any
) -> IO[Any]:
    """Implement `open`. Python 3's `options`, such as `encoding`, select Python 3's `open`."""
    if options:
        return open(name, mode, buffering, **options)
    if "U" in mode:
        return open(name, encoding="ascii", errors="surrogateescape")
    raw_mode = mode[:1] + "+" * ("+" in mode)  # C's `fopen` ignored other characters, as in "rw"
    if buffering == 0:
        return _UnbufferedFile(name, raw_mode)
    raw = io.FileIO(name, raw_mode)
    if "+" in mode:
        return _RandomAccessFile(raw)
    if raw_mode == "r":
        return _Reader(raw)
    return _LineBufferedWriter(raw) if buffering == 1 else _Writer(raw)


class _FileType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, io.IOBase) and not isinstance(
            instance, io.BytesIO | io.StringIO
        )


class file(metaclass=_FileType):
    """Python 2's `file`, for calls and for `isinstance`."""

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return open_file(*arguments, **options)


class StringIO(ByteStream, io.BytesIO):
    def __init__(self, buf: Any = "") -> None:
        super().__init__(encode_string(buf))

    @property
    def len(self) -> int:
        return len(self.getvalue())

    def reset(self) -> None:
        self.seek(0)


class GzipFile(ByteStream, gzip.GzipFile):
    def __init__(self, filename: Any = None, mode: Any = None, *arguments: Any, **options: Any):
        super().__init__(filename, mode and mode.replace("t", ""), *arguments, **options)


class BZ2File(ByteStream, bz2.BZ2File):
    def __init__(self, filename: Any, mode: str = "r", buffering: int = 0, compresslevel: int = 9):
        super().__init__(filename, mode[:1], compresslevel=compresslevel)  # type: ignore[call-overload]


def get_binary_stream(file: Any) -> Any:
    """Return the binary stream of `file`, such as `sys.stdin`, which may be in text mode."""
    if isinstance(file, io.TextIOWrapper):
        file.flush()
        return file.buffer
    return file


def iterate_lines(iterable: Any) -> Any:
    """Return `iterable`, with byte strings as items if it is a binary file of another library."""
    if type(iterable) is not list and isinstance(iterable, FILE_TYPES):
        return map(decode_bytes, iterable)
    return iterable


def decode_lines(lines: Any) -> Any:
    return [*map(decode_bytes, lines)] if type(lines) is list else lines
