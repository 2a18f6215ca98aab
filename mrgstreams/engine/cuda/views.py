"""Any library's GPU array, as the `out` or a parameter of a draw."""

import math
import sys
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike

from mrgstreams.engine import _kernel
from mrgstreams.engine.arrays import DeviceOperand, get_numpy_dtype
from mrgstreams.engine.cuda.array import DeviceArray
from mrgstreams.engine.cuda.driver import (
    LEGACY_STREAM,
    get_current_streams,
    raise_if_capturing,
)
from mrgstreams.engine.cuda.gpu import Gpu, open_gpu
from mrgstreams.engine.cuda.operands import get_contiguous_strides
from mrgstreams.engine.cuda.runtime import raise_if_forked
from mrgstreams.engine.kernel import Array


class DeviceView(DeviceOperand):
    """Memory that `owner` keeps alive.

    `strides` count bytes, and are None if it is C-contiguous. `stream` is the one on which the
    owner's library uses it, or None if that is unknown.
    """

    __slots__ = ("address", "dtype", "gpu", "owner", "shape", "stream", "strides")

    def __init__(
        self,
        gpu: Gpu,
        owner: object,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        strides: tuple[int, ...] | None,
        stream: int | None,
    ) -> None:
        self.gpu, self.owner, self.address = gpu, owner, address
        self.shape, self.dtype, self.strides, self.stream = shape, dtype, strides, stream

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> "DeviceView":
        parts = key if type(key) is tuple else (key,)
        if not parts or not all(p is None or p is ... or type(p) is slice for p in parts):
            raise IndexError(f"a parameter on the GPU takes only slices and new axes, got {key!r}")
        strides = self.strides or get_contiguous_strides(self.shape, self.dtype.itemsize)
        layout = as_strided(np.empty(1, np.uint8), self.shape, strides)  # never read
        part = layout[key]
        address = self.address + part.ctypes.data - layout.ctypes.data
        return DeviceView(
            self.gpu, self.owner, address, part.shape, self.dtype, part.strides, self.stream
        )

    def acquire(self) -> None:
        """Make later work on the legacy stream follow the owner's earlier work."""
        if self.stream is None:
            self.gpu.run(raise_if_capturing, *get_current_streams())
            self.gpu.run(self.gpu.synchronize)
        elif self.stream != LEGACY_STREAM:
            self.gpu.run(self.gpu.order_streams, self.stream, LEGACY_STREAM)

    def release(self) -> None:
        """Make the owner's later work follow the work now on the legacy stream."""
        if self.stream is None:
            self.gpu.run(self.gpu.synchronize)
        elif self.stream != LEGACY_STREAM:
            self.gpu.run(self.gpu.order_streams, LEGACY_STREAM, self.stream)

    def get(self) -> Array:
        """Return a copy on the host."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        start, end = self._get_extent()
        memory = self.gpu.run(self.gpu.download, start, end - start)
        return np.ndarray(self.shape, self.dtype, memory, self.address - start, self.strides)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.get(), dtype)

    def overlaps(self, other: "DeviceView") -> bool:
        (start, end), (other_start, other_end) = self._get_extent(), other._get_extent()
        return max(start, other_start) < min(end, other_end)

    def _get_extent(self) -> tuple[int, int]:
        strides = self.strides or get_contiguous_strides(self.shape, self.dtype.itemsize)
        offsets = [
            (length - 1) * stride for length, stride in zip(self.shape, strides, strict=True)
        ]
        start = self.address + sum(offset for offset in offsets if offset < 0)
        return start, start + sum(map(abs, offsets)) + self.dtype.itemsize


def is_device_array(value: object) -> bool:
    """Some libraries build the interface on each access, so the class is asked first."""
    name = "__cuda_array_interface__"
    if hasattr(type(value), name) and not hasattr(value, "block_until_ready"):
        return getattr(value, "is_cuda", True)  # as a PyTorch tensor says
    return hasattr(value, name)


def view_parameter(array: Any, device: int) -> DeviceView:
    """Return a view of a GPU array of any strides and real dtype, for a draw on `device`."""
    if hasattr(array, "block_until_ready"):  # JAX may not even have queued the work that fills it
        array.block_until_ready()
    return _create_view(array, array, device, "a parameter")


def view_output(array: Any, device: int) -> DeviceView:
    """Return a view of a writable, C-contiguous GPU array, for a draw on `device`."""
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(array, torch.Tensor)
    source = array.detach() if torch and is_tensor and not torch.is_grad_enabled() else array
    view = _create_view(array, source, device, "out")
    if torch and is_tensor:  # so that backward() raises if it saved the old values
        torch.autograd.graph.increment_version(array)
    return view


def _create_view(owner: object, array: Any, device: int, name: str) -> DeviceView:
    """`name` is "out" or "a parameter". `array` has the memory of `owner`."""
    if isinstance(array, DeviceArray):
        _validate_device(name, array.gpu.index, device)
        stream = None if array.is_exported else LEGACY_STREAM
        raise_if_forked()
        return DeviceView(array.gpu, owner, array.address, array.shape, array.dtype, None, stream)
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise TypeError(
            f"{name} must be an array on the GPU, such as CuPy's or PyTorch's, "
            f"got {type(array).__name__}"
        )
    address, is_read_only = interface["data"]
    shape, dtype = tuple(interface["shape"]), _parse_typestr(interface["typestr"], name)
    strides = _drop_contiguous_strides(interface.get("strides"), shape, dtype)
    if math.gcd(address, *strides or ()) % dtype.itemsize or interface.get("mask") is not None:
        raise ValueError(f"{name} must be aligned and not masked")
    if name == "out" and (is_read_only or strides):
        raise ValueError("out must be writable and C-contiguous")
    gpu, stream = open_gpu(device), _get_stream(array, interface)
    if stream not in (None, LEGACY_STREAM):
        gpu.run(raise_if_capturing, stream)
    if 0 not in shape:
        _validate_address(gpu, name, address)
    return DeviceView(gpu, owner, address, shape, dtype, strides, stream)


def _drop_contiguous_strides(
    strides: tuple[int, ...] | None, shape: tuple[int, ...], dtype: np.dtype
) -> tuple[int, ...] | None:
    if not strides or 0 in shape:
        return None
    axes = zip(shape, strides, get_contiguous_strides(shape, dtype.itemsize), strict=True)
    return tuple(strides) if any(n > 1 and own != usual for n, own, usual in axes) else None


@cache
def _parse_typestr(typestr: str, name: str) -> np.dtype:
    dtype = np.dtype(typestr)
    if dtype == np.dtype("V2"):  # the interface has no name for bfloat16
        return get_numpy_dtype("bfloat16")
    if dtype.kind not in "biuf" or dtype.itemsize > 8 or not dtype.isnative:
        raise TypeError(f"{name} must hold real numbers of at most 64 bits, got dtype {dtype}")
    return dtype


def _get_stream(array: Any, interface: dict[str, Any]) -> int | None:
    """PyTorch's interface names no stream, but its work goes on the thread's current one."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return torch.cuda.current_stream(array.device).cuda_stream or LEGACY_STREAM
    return interface.get("stream") or None


def _validate_device(name: str, actual: int, expected: int) -> None:
    if actual != expected:
        raise ValueError(f"{name} is on cuda:{actual}, but the draw is on cuda:{expected}")


def _validate_address(gpu: Gpu, name: str, address: int) -> None:
    location = _kernel.locate_cuda_memory(address)
    if location is None:
        raise ValueError(f"{name} is at {address:#x}, which is not in the memory of any GPU")
    context, device = location
    _validate_device(name, device, gpu.index)
    if context not in (0, gpu.runtime.context):
        raise ValueError(
            f"{name} belongs to a context that is not the primary one of cuda:{device}; "
            "with PyCUDA, import pycuda.autoprimaryctx in place of pycuda.autoinit"
        )
