"""The native device that the launcher uses, and the loading of its modules.

Eager draws and XLA's handler share it. It does not need PyCUDA.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np

from mrgstreams.engine import _kernel
from mrgstreams.engine.cuda import compiler, verification
from mrgstreams.engine.cuda.compiler import ModuleKey
from mrgstreams.engine.cuda.driver import (
    LEGACY_STREAM,
    CudaError,
    call_driver,
    query_integer,
    query_pointer,
)
from mrgstreams.engine.forks import register_after_fork
from mrgstreams.engine.kernel import Array

# Of CUdevice_attribute.
_MULTIPROCESSOR_COUNT, _THREADS_PER_MULTIPROCESSOR, _CAPABILITY = 16, 39, (75, 76)
_NON_BLOCKING, _PORTABLE_AND_MAPPED, _RELAXED_CAPTURE = 1, 3, 2
_SCRATCH_BYTES = 2 << 20


class Runtime:
    """Uses the device's primary context, as XLA, CuPy and PyTorch do.

    `device` is the launcher's, with the legacy default stream for eager draws. Set-up runs on a
    private stream, so XLA may be capturing a CUDA graph meanwhile.
    """

    def __init__(self, index: int) -> None:
        if index >= (count := query_integer("cuDeviceGetCount")):
            raise CudaError(f"there is no GPU cuda:{index}; this machine has {count}, from cuda:0")
        self.index, handle = index, query_integer("cuDeviceGet", index)
        name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        call_driver("cuDeviceGetName", name, len(name), handle)
        call_driver("cuDeviceGetUuid_v2", uuid, handle)
        self.name = name.value.decode()
        self._identity = f"{uuid.raw.hex()} {query_integer('cuDriverGetVersion')}"
        multiprocessor_count, thread_count, major, minor = (
            query_integer("cuDeviceGetAttribute", attribute, handle)
            for attribute in (_MULTIPROCESSOR_COUNT, _THREADS_PER_MULTIPROCESSOR, *_CAPABILITY)
        )
        self.architecture = f"sm_{major}{minor}"
        self.resident_thread_count = multiprocessor_count * thread_count
        self.context = query_pointer("cuDevicePrimaryCtxRetain", handle)
        self._lock = threading.RLock()
        self._module_handles: dict[bytes, int] = {}
        self._run(self._set_up)

    def create_device(self, resident_thread_count: int, stream: int = LEGACY_STREAM) -> object:
        """Return a native device that shapes its launches for `resident_thread_count`."""

        def load_module(key: bytes) -> None:
            cubin = compiler.load_cubin(ModuleKey.unpack(key), self.architecture)
            with self._lock:  # threads compile at the same time, but verify in turn
                if key not in self._module_handles:
                    self._module_handles[key] = self._run(self._load_module, key, cubin)
                _kernel.add_cuda_module(device, key, self._module_handles[key])

        device = self._run(self._create_device, resident_thread_count, stream, load_module)
        return device

    def _run[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Call `function` with the context current, and allocation allowed during a capture."""
        mode = c_int(_RELAXED_CAPTURE)
        call_driver("cuCtxPushCurrent_v2", c_void_p(self.context))
        try:
            call_driver("cuThreadExchangeStreamCaptureMode", byref(mode))
            return function(*arguments)
        finally:
            call_driver("cuThreadExchangeStreamCaptureMode", byref(mode))
            query_pointer("cuCtxPopCurrent_v2")

    def _set_up(self) -> None:
        self._stream = query_pointer("cuStreamCreate", _NON_BLOCKING)
        self._seek_tables = self._allocate_copy(_kernel.create_seek_tables())
        self.device = self.create_device(self.resident_thread_count)
        device = self._create_device(
            verification.RESIDENT_THREAD_COUNT, self._stream, _raise_unloaded
        )
        self._scratch = _Scratch(device, self._stream)

    def _allocate_copy(self, data: bytes) -> int:
        address = query_pointer("cuMemAlloc_v2", c_size_t(len(data)))
        _copy_to_device(address, data, self._stream)
        call_driver("cuStreamSynchronize", c_void_p(self._stream))
        return address

    def _create_device(
        self, resident_thread_count: int, stream: int, load_module: Callable[[bytes], None]
    ) -> object:
        report = self._allocate_copy(bytes(_kernel.REPORT_BYTES))
        error_flag = query_pointer("cuMemHostAlloc", c_size_t(4), _PORTABLE_AND_MAPPED)
        ctypes.memset(error_flag, 0, 4)
        addresses = self.context, stream, self._seek_tables, report, error_flag
        return _kernel.create_cuda_device(
            self.index, *addresses, resident_thread_count, load_module
        )

    def _load_module(self, packed_key: bytes, cubin: bytes) -> int:
        """Return the handle of a module that has given the CPU's bits on this device and driver."""
        key = ModuleKey.unpack(packed_key)
        handle = query_pointer("cuModuleLoadData", cubin)
        digest = hashlib.sha256(cubin + self._identity.encode()).hexdigest()[:16]
        verdict = compiler.get_cache_path(key, self.architecture).with_suffix(f".{digest}.verified")
        if compiler.read_cache_file(verdict) is None:
            _kernel.add_cuda_module(self._scratch.device, packed_key, handle)
            try:
                is_correct = verification.verify_module(key, self._scratch)
            except (ValueError, IndexError):  # for a call that the CPU accepts
                is_correct = False
            if not is_correct:
                raise CudaError(
                    f"the kernel for {key.distribution} in {key.dtype} does not give the CPU's "
                    f"numbers on cuda:{self.index} ({self.name}); use the CPU, and report this "
                    "with the output of `python -m mrgstreams check`"
                )
            compiler.write_cache_file(verdict, b"")
        return handle


class _Scratch:
    """A `verification.Scratch`. Its memory is never freed, since that would wait for the device."""

    def __init__(self, device: object, stream: int) -> None:
        self.device, self._stream = device, stream
        self._start = self._next = query_pointer("cuMemAlloc_v2", c_size_t(_SCRATCH_BYTES))

    def reset(self) -> None:
        """Free all buffers, and overwrite them so that an earlier result cannot pass again."""
        self._next, stream = self._start, c_void_p(self._stream)
        call_driver(
            "cuMemsetD8Async", c_void_p(self._start), 0xA5, c_size_t(_SCRATCH_BYTES), stream
        )

    def allocate(self, byte_count: int) -> verification.Buffer:
        address = self._next
        self._next += -(-byte_count // 256) * 256
        assert self._next <= self._start + _SCRATCH_BYTES
        return verification.Buffer(address)

    def upload(self, array: Array) -> int:
        address = self.allocate(array.nbytes).address
        _copy_to_device(address, array.tobytes(), self._stream)
        return address

    def download(self, address: int, like: Array) -> Array:
        array, stream = np.empty_like(like), c_void_p(self._stream)
        pointers = c_void_p(array.ctypes.data), c_void_p(address)
        call_driver("cuMemcpyDtoHAsync_v2", *pointers, c_size_t(array.nbytes), stream)
        call_driver("cuStreamSynchronize", stream)
        return array


def _copy_to_device(address: int, data: bytes, stream: int) -> None:
    """`data` is pageable, so the driver has taken its own copy when this returns."""
    size = c_size_t(len(data))
    call_driver("cuMemcpyHtoDAsync_v2", c_void_p(address), data, size, c_void_p(stream))


def _raise_unloaded(key: bytes) -> None:
    raise AssertionError(f"an example needs {ModuleKey.unpack(key)}, not the module under test")


_runtimes: dict[int, Runtime] = {}
_opening_lock = threading.Lock()
_is_forked = False


def open_runtime(index: int) -> Runtime:
    raise_if_forked()
    with _opening_lock:
        if index not in _runtimes:
            _runtimes[index] = Runtime(index)
        return _runtimes[index]


def raise_if_forked() -> None:
    if _is_forked:
        raise CudaError(
            "CUDA cannot be used in a process that was forked after its parent used it; start "
            "processes with multiprocessing.get_context('spawn'), or use the CPU in them"
        )


def _mark_forked() -> None:
    global _is_forked
    _is_forked = bool(_runtimes)


register_after_fork(_mark_forked)
