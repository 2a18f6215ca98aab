"""`pickle` and `cPickle`, on Python 2's strings and files."""

import datetime
import io
import pickle
from typing import Any, ClassVar

import numpy as np

from mrgstreams.compat.source.python2.files import get_binary_stream
from mrgstreams.compat.source.python2.strings import decode_binary, encode_string
from mrgstreams.compat.source.views import ViewSpec

_STRING_OPTIONS: dict[str, Any] = {"encoding": "ascii", "errors": "surrogateescape"}
_REBUILD_SCALAR = np.float64().__reduce__()[0]
_BINARY_CONSTRUCTORS = (_REBUILD_SCALAR, datetime.date, datetime.time, datetime.datetime)


class _ArrayUnpickler(pickle._Unpickler):
    """An unpickler that converts a byte string to `bytes` where it holds an object's raw data."""

    stack: list[Any]
    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)

    def load_build(self) -> None:
        instance, state = self.stack[-2:]
        if isinstance(instance, np.ndarray) and type(state) is tuple:
            # The data is the fifth item, which a masked array follows with its mask.
            self.stack[-1] = (*state[:4], *map(encode_string, state[4:6]), *state[6:])
        super().load_build()  # type: ignore[misc]

    def load_reduce(self) -> None:
        function, arguments = self.stack[-2:]
        if any(function is constructor for constructor in _BINARY_CONSTRUCTORS):
            self.stack[-1] = tuple(map(encode_string, arguments))
        super().load_reduce()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = load_build
    dispatch[pickle.REDUCE[0]] = load_reduce


def load(file: Any, **options: Any) -> Any:
    """Implement `load`. `options` are ignored, since strings have only one representation."""
    file = get_binary_stream(file)
    if hasattr(file, "seekable") and file.seekable():
        position = file.tell()
        try:  # the C unpickler is ten times faster, but raises for raw data that is not ASCII
            return pickle.load(file, **_STRING_OPTIONS)
        except (ValueError, TypeError):
            file.seek(position)
    return _ArrayUnpickler(file, **_STRING_OPTIONS).load()


def loads(string: Any, **options: Any) -> Any:
    return load(io.BytesIO(encode_string(string)))


def dump(obj: Any, file: Any, protocol: int | None = None) -> None:
    pickle.dump(obj, get_binary_stream(file), protocol)


def dumps(obj: Any, protocol: int | None = None) -> str:
    return decode_binary(pickle.dumps(obj, protocol))


class Unpickler(_ArrayUnpickler):
    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(get_binary_stream(file), **_STRING_OPTIONS)


_OVERRIDES = {"Unpickler": Unpickler, "dump": dump, "dumps": dumps, "load": load, "loads": loads}
VIEWS = {
    "pickle": ViewSpec("pickle", {**_OVERRIDES, "Pickler": pickle._Pickler}),
    "_pickle": ViewSpec("_pickle", _OVERRIDES),
    "cPickle": ViewSpec("pickle", {**_OVERRIDES, "BadPickleGet": pickle.UnpicklingError}),
}
