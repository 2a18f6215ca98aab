"""Locating the states of `MRG_RandomStreams` objects in Theano's pickles."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import MAGIC_PREFIX

from mrgstreams.checkpoints.containers import (
    Member,
    Unpacker,
    detect_unsupported_format,
    read_npy,
)
from mrgstreams.checkpoints.pickle_parser import Record, Reference, parse_stateful_records
from mrgstreams.engine import snapshot
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Array
from mrgstreams.engine.state import validate_states

type Source = str | os.PathLike[str] | BinaryIO
type Attributes = dict[str, Any]

_PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
_MIN_DEFAULT_MAX_BYTES = 2**28
_MAX_COMPRESSION_RATIO = 100
_MAX_TABLE_REFERENCES = 64  # shallow copies of a generator share its tables
# How an .npy array starts, or a pickle: protocols 2 to 5, then a dict, list or object in 0 and 1.
_CHECKPOINT_PREFIXES = (
    MAGIC_PREFIX,
    *(bytes([0x80, protocol]) for protocol in range(2, 6)),
    *(b"(dp", b"(lp", b"}q", b"]q", b"ccopy_reg"),
)
# The string "state_updates" as each pickle protocol encodes it.
_PICKLED_ATTRIBUTE_NAME = re.compile(
    rb"S'state_updates'\r?\n|Vstate_updates\r?\n|(?:[U\x8c]\x0d|\x0d\0\0\0)state_updates"
)
_GPU_UNPICKLERS = ("CudaNdarray_unpickler", "GpuArray_unpickler")


def read_theano_states(path: Source, *, max_bytes: int | None = None) -> list[dict[str, Array]]:
    """Return a state for `set_state` from each `MRG_RandomStreams` in a file, in file order.

    Theano need not be installed, and nothing that the file names is imported or called.

    path: A path, or a file open in binary mode. It holds pickles, or the output of
        `pkl_utils.dump`, `np.save` or `np.savez`, optionally compressed by gzip, bzip2 or zip.
    max_bytes: The limit on the decompressed size. By default it is 256 MiB or 100 times the size
        of the file, whichever is larger.
    """
    name, data = _read_source(path)
    if max_bytes is None:
        max_bytes = max(_MIN_DEFAULT_MAX_BYTES, _MAX_COMPRESSION_RATIO * len(data))
    unpacker = Unpacker(validate_integer(max_bytes, "max_bytes", minimum=0))
    try:
        members = list(unpacker.unpack(Member(data, {})))
    except ValueError as error:
        raise ValueError(f"{name} cannot be unpacked: {error}") from None
    generators = [
        (attributes, member)
        for member in members
        for attributes in _find_generators(name, member.data, is_only_member=len(members) == 1)
    ]
    if not generators:
        for member in members:
            _raise_if_unsupported(name, member.data)
        raise ValueError(f"{name} holds no MRG_RandomStreams that Theano wrote")
    total_bytes = sum(len(member.data) for member in members)
    try:
        return _extract_states(generators, _MAX_TABLE_REFERENCES * total_bytes)
    except _PARSE_ERRORS as error:
        raise ValueError(f"{name} holds a generator that cannot be read: {error}") from None


def _read_source(source: Source) -> tuple[str, bytes]:
    """Return the name of `source`, for error messages, and its content."""
    if not hasattr(source, "read"):
        return str(source), Path(source).read_bytes()
    name = str(getattr(source, "name", None) or "the file")
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"{name} is open as text; open it with mode 'rb'")
    return name, source.read()


def _raise_if_unsupported(name: str, data: bytes) -> None:
    if description := detect_unsupported_format(data):
        raise ValueError(
            f"{name} is or holds {description}, which read_theano_states does not open. Load it as "
            "your program did, under the launcher: python -m mrgstreams run SCRIPT"
        )


def _find_generators(name: str, data: bytes, is_only_member: bool) -> Iterator[Attributes]:
    """Yield the attributes of each generator in the consecutive pickles and arrays of `data`.

    Trailing data that does not parse is ignored, unless it starts like a checkpoint or contains a
    generator. Ignoring that would silently return an older state as the last one.
    """
    if not data.startswith(b"\x80") and data.partition(b"\n")[0].endswith(b"\r"):
        data = data.replace(b"\r\n", b"\n")  # written in text mode by Python 2 on Windows
    file, prefixes = io.BytesIO(data), set(_CHECKPOINT_PREFIXES)
    while True:
        offset = file.tell()
        try:
            if data.startswith(MAGIC_PREFIX, offset) and read_npy(file) is not None:
                continue
            records = parse_stateful_records(file)
        except _PARSE_ERRORS as error:
            if (offset == 0 and is_only_member) or _could_be_checkpoint(data, offset, prefixes):
                _raise_if_unsupported(name, data)
                raise ValueError(
                    f"{name} has a truncated or invalid pickle at byte {offset}: {error}"
                ) from None
            return
        prefixes.add(data[offset : offset + 3])
        states = dict.fromkeys(r.state for r in records if isinstance(r.state, Record))
        for attributes in map(_convert_to_dict, states):
            if "rstate" in attributes and "state_updates" in attributes:
                yield attributes


def _could_be_checkpoint(data: bytes, offset: int, prefixes: set[bytes]) -> bool:
    """Return whether `data[offset:]` starts like one of `prefixes` or contains a generator."""
    head = data[offset : offset + max(map(len, prefixes))].rstrip(b"\0")
    if head and any(head.startswith(prefix) or prefix.startswith(head) for prefix in prefixes):
        return True
    return _PICKLED_ATTRIBUTE_NAME.search(data, offset) is not None


def _extract_states(
    generators: list[tuple[Attributes, Member]], max_bytes: int
) -> list[dict[str, Array]]:
    states, total_bytes = [], 0
    for attributes, member in generators:
        tables = []
        for entry in attributes["state_updates"].members:
            container = _convert_to_dict(entry.members[0].state)["container"]
            table = _decode_array(_convert_to_dict(container.state)["storage"].members[0], member)
            if table.dtype == np.float32:  # a CudaNdarray: the bits of the flattened int32 table
                table = table.view(np.int32).reshape(-1, 6)
            tables.append(validate_states(table, "a draw's state", ndim=2))
            if (total_bytes := total_bytes + tables[-1].nbytes) > max_bytes:
                raise ValueError(f"its states add up to more than {max_bytes} bytes")
        start = validate_states(_decode_array(attributes["rstate"], member), "rstate", ndim=1)
        states.append(snapshot.pack_tables(start, tables))
    return states


def _convert_to_dict(record: Record) -> Attributes:
    pairs = zip(record.members[::2], record.members[1::2], strict=False)
    return {key: value for key, value in pairs if isinstance(key, str)}


def _decode_array(record: Record | Reference, member: Member) -> Array:
    """Decode a list of integers, or a NumPy or GPU array in any form that Theano pickled."""
    if isinstance(record, Reference):
        return _read_external_array(record.name, member)
    if all(isinstance(item, int) for item in record.members):
        return np.array(record.members)
    if _get_function_name(record).endswith(_GPU_UNPICKLERS):
        record = record.members[1].members[0]  # the host copy, which is the first argument
    if record.state is None:  # protocol 5
        content, dtype, shape, order = record.members[1].members
    else:
        shape, dtype, is_fortran, content = record.state.members[-4:]
        order = "F" if is_fortran else "C"
    if isinstance(content, Record):  # before protocol 3, bytes are a call that encodes a string
        content = content.members[1].members[0]
    code, byte_order = dtype.members[1].members[0], dtype.state.members[1]
    content = content.encode("latin-1") if isinstance(content, str) else content
    if code not in ("i4", "i8", "u4", "u8", "f4") or not isinstance(content, bytes | bytearray):
        raise ValueError("a state is not an array of integers")
    return np.frombuffer(content, byte_order + code).reshape(shape.members, order=order)


def _get_function_name(call: Record) -> str:
    """Return a string that ends with the name of the function that `call` applies."""
    function = call.members[0]
    return str(function.members[-1] if isinstance(function, Record) else function)


def _read_external_array(persistent_id: str, member: Member) -> Array:
    """Read an array that `pkl_utils.dump` stored as a separate member of its zip archive."""
    array_type, _, filename = persistent_id.partition(".")
    if filename not in member.siblings:
        raise ValueError(f"its array {filename} is stored outside the pickle; pass the whole zip")
    file = io.BytesIO(member.siblings[filename])
    if array_type == "gpuarray":
        parse_stateful_records(file)  # skips the pickled name of the GPU context
    if (array := read_npy(file)) is None:
        raise ValueError(f"its array {filename} has dtype object, not an integer dtype")
    return array
