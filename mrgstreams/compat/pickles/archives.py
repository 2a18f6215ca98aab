"""`theano.misc.pkl_utils`: a zip of one pickle, and of its arrays, which `numpy.load` can read."""

import io
import pickle
import zipfile
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from pytensor.compile import SharedVariable

__all__ = ["CompatUnpickler", "dump", "load"]

_PICKLE = "pkl"
CompatUnpickler = pickle.Unpickler


def load(f: Any) -> Any:
    """Return the object in the archive `f`, a path or a binary file."""
    with zipfile.ZipFile(f) as archive:

        @cache
        def read_array(reference: str) -> np.ndarray:
            with archive.open(reference.partition(".")[2]) as file:
                return np.lib.format.read_array(file, allow_pickle=True)

        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(read_array)

        # Python 2 wrote the bytes of NumPy's scalars as strings.
        return Unpickler(io.BytesIO(archive.read(_PICKLE)), encoding="latin1").load()


def dump(obj: Any, file_handler: Any, protocol: int = 4) -> None:
    """Write `obj` to `file_handler`, which is left unchanged if `obj` cannot be pickled."""
    pickled = io.BytesIO()
    pickler = _Pickler(pickled, protocol)
    pickler.dump(obj)
    with zipfile.ZipFile(file_handler, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in pickler.arrays.values():
            with archive.open(name, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array)
        archive.writestr(_PICKLE, pickled.getvalue())


class _Pickler(pickle.Pickler):
    """Stores each array under the name of its shared variable, with a suffix if that is in use."""

    def __init__(self, file: Any, protocol: int) -> None:
        super().__init__(file, protocol)
        self.arrays: dict[int, tuple[str, np.ndarray]] = {}
        self.variable_names: dict[int, str] = {}
        self.name_counts = Counter([_PICKLE])
        self.unnamed_count = 0

    def persistent_id(self, obj: Any) -> str | None:
        if isinstance(obj, SharedVariable) and obj.name:
            self.variable_names[id(obj.container.value)] = obj.name
        if type(obj) is not np.ndarray:
            return None
        if id(obj) not in self.arrays:
            self.arrays[id(obj)] = self._create_unique_name(self.variable_names.get(id(obj))), obj
        return f"ndarray.{self.arrays[id(obj)][0]}"

    def _create_unique_name(self, name: str | None) -> str:
        if name is None:
            name, self.unnamed_count = f"array_{self.unnamed_count}", self.unnamed_count + 1
        self.name_counts[name] += 1
        return (
            name
            if self.name_counts[name] == 1
            else self._create_unique_name(f"{name}_{self.name_counts[name]}")
        )
