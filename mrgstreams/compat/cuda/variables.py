"""The arrays, types and variables of both back ends.

Constructing or unpickling one gives the NumPy or PyTensor counterpart, so `isinstance` with any of
these classes is always false, and programs take their path for host variables.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.tensor.sharedvar import TensorSharedVariable

from mrgstreams.compat.classes import TensorType
from mrgstreams.compat.graphs import shared
from mrgstreams.compat.pickles.variables import restore_variable


class CudaNdarray:
    def __new__(cls, array: ArrayLike) -> np.ndarray:  # type: ignore[misc]
        return np.array(array, np.float32)

    @staticmethod
    def zeros(shape: tuple[int, ...]) -> np.ndarray:
        return np.zeros(shape, np.float32)


def unpickle_array(array: np.ndarray, context_name: str | None = None) -> np.ndarray:
    return array


def float32_shared_constructor(value: ArrayLike, name: str | None = None, **options: Any) -> Any:
    return shared(np.asarray(value, np.float32), name, **options)


class GpuArrayType(pt.TensorType):
    def __init__(
        self,
        dtype: str,
        broadcastable: Iterable[bool],
        context_name: str | None = None,
        name: str | None = None,
    ) -> None:
        self.__dict__ = dict(vars(TensorType(dtype, broadcastable, name)))
        self.__class__ = pt.TensorType

    def __setstate__(self, state: dict[str, Any]) -> None:
        dtype = state.get("dtype", "float32")
        GpuArrayType.__init__(self, dtype, state["broadcastable"], name=state.get("name"))


class CudaNdarrayType(GpuArrayType):
    def __init__(
        self, broadcastable: Iterable[bool], name: str | None = None, dtype: str | None = None
    ) -> None:
        super().__init__("float32", broadcastable, name=name)


class _DeviceVariable:
    """Becomes an instance of its last base class when it is unpickled."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__class__ = type(self).__bases__[-1]
        restore_variable(self, state)


class GpuArrayVariable(_DeviceVariable, pt.TensorVariable):
    pass


class GpuArrayConstant(_DeviceVariable, pt.TensorConstant):
    pass


class GpuArraySharedVariable(_DeviceVariable, TensorSharedVariable):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if getattr(self.tag, "is_rng", False) and self.dtype == "float32":
            # theano.sandbox.cuda had only float32, so it stored the words of a stream state as a
            # flat array of those. The draw's next state shares this type object.
            self.type.__dict__ = vars(pt.TensorType("int32", (None, None)))
            self.container.storage[0] = self.container.storage[0].view(np.int32).reshape(-1, 6)
