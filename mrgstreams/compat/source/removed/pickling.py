"""`pickle`, with a default encoding in which Python 2's strings and arrays load."""

import pickle
from functools import partial
from typing import IO, Any

from mrgstreams.compat.source.views import ViewSpec


class Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], *, encoding: str = "latin1", **options: Any) -> None:
        super().__init__(file, encoding=encoding, **options)


_OVERRIDES = {
    "Unpickler": Unpickler,
    "load": partial(pickle.load, encoding="latin1"),
    "loads": partial(pickle.loads, encoding="latin1"),
}
VIEWS = {
    "pickle": ViewSpec("pickle", _OVERRIDES),
    "_pickle": ViewSpec("_pickle", _OVERRIDES),
    # A view returns the view of a module that it holds, here of `cPickle`.
    "six": ViewSpec("six", {}),
    "six.moves": ViewSpec("six.moves", {}),
}
