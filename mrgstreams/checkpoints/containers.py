"""The container formats around a pickle: gzip, bzip2, zip and NumPy's `.npy`."""

import bz2
import gzip
import io
import math
import tokenize
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

_MAX_DEPTH = 4
_CHUNK_BYTES = 2**20
_ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_GZIP_SIGNATURE = b"\x1f\x8b"
_BZIP2_SIGNATURE = b"BZh"
_UNSUPPORTED_FORMATS = {
    b"\x89HDF\r\n": "an HDF5 file",
    b"\xfd7zXZ\0": "an xz file",
    b"]\0\0": "an lzma file",
    b"\x28\xb5\x2f\xfd": "a Zstandard file",
    b"\x04\x22\x4d\x18": "an LZ4 file",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"MATLAB": "a MATLAB file",
    b"SQLite format": "an SQLite database",
    b"ZF0x": "a joblib file",
    **dict.fromkeys([b"x\x01", b"x^", b"x\x9c", b"x\xda"], "a zlib stream, as joblib writes"),
}


class Member(NamedTuple):
    """The content of one file, and of the files in the same zip archive, by name."""

    data: bytes
    siblings: Mapping[str, bytes]


class Unpacker:
    """Decompresses nested containers, producing at most `max_bytes` over all layers."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = self._remaining_bytes = max_bytes

    def unpack(self, member: Member, depth: int = 0) -> Iterator[Member]:
        """Yield the uncompressed files in `member`. Raises ValueError if it is corrupt."""
        if not member.data.startswith((*_ZIP_SIGNATURES, _GZIP_SIGNATURE, _BZIP2_SIGNATURE)):
            yield member
            return
        if depth == _MAX_DEPTH:
            raise ValueError(f"its containers are nested more than {_MAX_DEPTH} levels deep")
        try:
            children = self._decompress_layer(member.data)
        except MemoryError:
            raise
        except Exception as error:  # each codec that zipfile supports has its own exception class
            raise ValueError(str(error)) from None
        for child in children:
            yield from self.unpack(child, depth + 1)

    def _decompress_layer(self, data: bytes) -> list[Member]:
        source = io.BytesIO(data)
        if data.startswith(_GZIP_SIGNATURE):
            return [Member(self._read_within_limit(gzip.GzipFile(fileobj=source)), {})]
        if data.startswith(_BZIP2_SIGNATURE):
            return [Member(self._read_within_limit(bz2.BZ2File(source)), {})]
        with zipfile.ZipFile(source) as archive:
            files = {n: self._read_within_limit(archive.open(n)) for n in archive.namelist()}
        return [Member(content, files) for content in files.values()]

    def _read_within_limit(self, file: IO[bytes] | io.BufferedIOBase) -> bytes:
        content = io.BytesIO()
        with file:
            while chunk := file.read(_CHUNK_BYTES):
                self._remaining_bytes -= len(chunk)
                if self._remaining_bytes < 0:
                    raise ValueError(
                        f"it expands to more than max_bytes={self._max_bytes}; pass a larger "
                        "max_bytes if that is expected"
                    )
                content.write(chunk)
        return content.getvalue()


def detect_unsupported_format(data: bytes) -> str | None:
    """Return a description of the container format of `data`, if `Unpacker` cannot open it."""
    if data[257:263] in (b"ustar\0", b"ustar "):
        return "a tar archive"
    if b"joblib.numpy_pickle" in data:
        return "a joblib file"
    matches = (name for prefix, name in _UNSUPPORTED_FORMATS.items() if data.startswith(prefix))
    return next(matches, None)


def read_npy(file: io.BytesIO) -> np.ndarray | None:
    """Read one `.npy` array from `file`. For dtype object, return None and stop at its pickle."""
    is_version_1 = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns about Python 2's headers
            shape, is_fortran, dtype = read_header(file)
    except (SyntaxError, tokenize.TokenError):
        raise ValueError("an .npy header is corrupt") from None
    if dtype.hasobject:
        return None
    content = file.read(math.prod(shape) * dtype.itemsize)
    return np.frombuffer(content, dtype).reshape(shape, order="F" if is_fortran else "C")
