"""One GPU for eager arrays: PyCUDA's context, its memory, and copies to and from it.

All eager work goes on the legacy default stream, which is also PyTorch's and CuPy's default.
"""

import ctypes
import threading
from collections.abc import Callable
from functools import cached_property
from types import ModuleType

import numpy as np

from mrgstreams.engine.cuda.driver import CudaError, order_streams, query_pointer
from mrgstreams.engine.cuda.memory import Pool
from mrgstreams.engine.cuda.runtime import Runtime, open_runtime, raise_if_forked
from mrgstreams.engine.forks import register_after_fork
from mrgstreams.engine.kernel import Array

STAGING_BYTES = 1 << 24
POOL_DIVISOR = 32  # the pool keeps at most 1 / POOL_DIVISOR of the device's memory idle
_EVENT_DISABLE_TIMING = 2


class Gpu:
    """The methods after `run` are for functions that `run` calls."""

    def __init__(self, pycuda: ModuleType, runtime: Runtime) -> None:
        device = pycuda.Device(runtime.index)
        self.pycuda, self.runtime, self.index = pycuda, runtime, runtime.index
        self.context = device.retain_primary_context()
        limit = device.total_memory() // POOL_DIVISOR
        self.pool = Pool(pycuda, self.run, self._run_unlocked, limit)
        self._lock = threading.RLock()
        # Never destroyed: PyCUDA's destructors abort in a forked child, and at exit they would free
        # arrays that an exit handler may still read. The driver reclaims all when the process ends.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def run[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Call `function` with the context current, and no other thread in this method."""
        raise_if_forked()
        with self._lock:
            try:
                return self._run_unlocked(function, *arguments)
            except self.pycuda.MemoryError as error:
                raise MemoryError(
                    f"cuda:{self.index} is out of memory; free some arrays, or draw a smaller size"
                ) from error
            except self.pycuda.Error as error:
                raise CudaError(f"cuda:{self.index} failed: {error}") from error

    def _run_unlocked[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        # Ctrl-C could split a context manager's push from its pop, and PyCUDA then aborts at exit.
        try:
            self.context.push()
            return function(*arguments)
        finally:
            self.context.pop()

    def synchronize(self) -> None:
        """Wait for every stream of the device."""
        self.pycuda.Context.synchronize()

    def order_streams(self, producer_stream: int, consumer_stream: int) -> None:
        """Make later work on `consumer_stream` wait for the work now on `producer_stream`."""
        order_streams(self._event, producer_stream, consumer_stream)

    def upload(self, address: int, data: bytes) -> None:
        """`data` is pageable, so the driver has taken its own copy when this returns."""
        if data:
            self.pycuda.memcpy_htod_async(address, data)

    def copy(self, target: int, source: int, byte_count: int) -> None:
        if byte_count:
            self.pycuda.memcpy_dtod_async(target, source, byte_count)

    def download(self, address: int, byte_count: int) -> Array:
        """Return bytes, copied through pinned memory once the device is idle."""
        self.synchronize()  # another library may still be writing to them
        host = np.empty(byte_count, np.uint8)
        for start in range(0, byte_count, STAGING_BYTES):
            chunk = self._staging[: byte_count - start]
            self.pycuda.memcpy_dtoh(chunk, address + start)
            host[start : start + STAGING_BYTES] = chunk
        return host

    @cached_property
    def _event(self) -> int:
        return query_pointer("cuEventCreate", _EVENT_DISABLE_TIMING)

    @cached_property
    def _staging(self) -> Array:
        return self.pycuda.pagelocked_empty(STAGING_BYTES, np.uint8)


_gpus: dict[int, Gpu] = {}
_opening_lock = threading.Lock()


def open_gpu(index: int) -> Gpu:
    raise_if_forked()
    if index not in _gpus:
        with _opening_lock:  # or threads that start together would each create their own
            if index not in _gpus:
                _gpus[index] = Gpu(_import_pycuda(), open_runtime(index))
    return _gpus[index]


def release_memory() -> None:
    """Return the memory of dropped arrays to the driver, for other libraries to use."""
    for gpu in list(_gpus.values()):
        gpu.run(gpu.pool.free_idle_blocks)


def _import_pycuda() -> ModuleType:
    try:
        import pycuda.driver as pycuda
    except ModuleNotFoundError as error:
        raise CudaError(
            "an array on a GPU needs PyCUDA; run pip install 'mrgstreams[cuda]', or use the CPU"
        ) from error
    except ImportError as error:
        raise CudaError(
            f"PyCUDA could not load the NVIDIA driver ({error}); install one, or use the CPU"
        ) from error
    return pycuda  # `open_runtime` initializes the driver


def _close_pools() -> None:
    for gpu in _gpus.values():
        gpu.pool.close()


register_after_fork(_close_pools)
