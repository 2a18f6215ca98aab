"""The array that a draw on a GPU returns, and its export to other libraries."""

import math
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from mrgstreams.engine import _kernel
from mrgstreams.engine.cuda.driver import LEGACY_STREAM, get_current_streams, raise_if_capturing
from mrgstreams.engine.cuda.gpu import Gpu
from mrgstreams.engine.cuda.memory import get_block_size
from mrgstreams.engine.kernel import Array

if TYPE_CHECKING:
    import jax

DLPACK_CPU, DLPACK_CUDA = (1, 0), 2
_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}  # by NumPy's kind; V is bfloat16
_DLPACK_NO_STREAM = -1


class DeviceArray:
    """A C-contiguous array on a GPU. CuPy, PyTorch and JAX take it without a copy."""

    address = 0
    is_exported = False  # whether another library may be using it, on any stream

    def __init__(self, gpu: Gpu, shape: tuple[int, ...], dtype: np.dtype, size: int) -> None:
        """Allocate it, uninitialized. `size` is the number of elements."""
        self.gpu, self.shape, self.dtype, self.size = gpu, shape, dtype, size
        self._block_size = get_block_size(size * dtype.itemsize)
        self.address = gpu.pool.allocate(self._block_size)

    def __del__(self) -> None:
        if self.address:
            self.gpu.pool.release(self.address, self._block_size, self.is_exported)

    @classmethod
    def empty(cls, gpu: Gpu, shape: tuple[int, ...], dtype: np.dtype) -> Self:
        return cls(gpu, shape, dtype, math.prod(shape))

    @classmethod
    def from_host(cls, gpu: Gpu, array: Array) -> Self:
        result = cls(gpu, array.shape, array.dtype, array.size)
        gpu.run(gpu.upload, result.address, array.tobytes())
        return result

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def get(self) -> Array:
        """Return a copy on the host."""
        memory = self.gpu.run(self.gpu.download, self.address, self.nbytes)
        return np.ndarray(self.shape, self.dtype, memory)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an array on the GPU can reach the host only as a copy")
        return np.asarray(self.get(), dtype)

    def __jax_array__(self) -> "jax.Array":
        """JAX tries this before the array interface, with which it neither waits nor holds us."""
        import jax.dlpack

        return jax.dlpack.from_dlpack(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        self.gpu.run(raise_if_capturing, *get_current_streams())
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._export_address(), False),
            "strides": None,
            "stream": LEGACY_STREAM,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.gpu.index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Return an unversioned capsule, which consumers of every `max_version` accept."""
        if dl_device == DLPACK_CPU and copy is not False:
            host = self.get()
            return create_capsule(host, host.ctypes.data, DLPACK_CPU)
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(
                f"an array on cuda:{self.gpu.index} can be exported to that device, or copied to "
                f"the CPU; got dl_device={dl_device} and copy={copy}"
            )
        gpu, array = self.gpu, self
        is_foreign_stream = stream not in (None, 0, LEGACY_STREAM, _DLPACK_NO_STREAM)
        if is_foreign_stream:
            gpu.run(raise_if_capturing, stream)
        if copy:
            array = DeviceArray.empty(gpu, self.shape, self.dtype)
            if self.is_exported:
                gpu.run(gpu.synchronize)
            gpu.run(gpu.copy, array.address, self.address, self.nbytes)
        if is_foreign_stream:
            gpu.run(gpu.order_streams, LEGACY_STREAM, stream)
        return create_capsule(array, array._export_address(), self.__dlpack_device__())

    def _export_address(self) -> int:
        self.is_exported = True
        return self.address if self.size else 0

    def __reduce__(self) -> NoReturn:
        raise TypeError("an array on the GPU cannot be pickled or copied; use its get()")

    def __repr__(self) -> str:
        return (
            f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device='cuda:{self.gpu.index}')"
        )


def create_capsule(owner: DeviceArray | Array, address: int, device: tuple[int, int]) -> object:
    """Return a DLPack capsule of the C-contiguous `owner`, which it keeps alive."""
    dtype = owner.dtype
    if dtype.kind not in _DLPACK_CODES or (dtype.kind == "V" and dtype.name != "bfloat16"):
        raise BufferError(f"DLPack has no type for dtype {dtype}; use get()")
    code_and_bits = _DLPACK_CODES[dtype.kind], 8 * dtype.itemsize
    return _kernel.create_dlpack_capsule(owner, address, device, code_and_bits, owner.shape)
