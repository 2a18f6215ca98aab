"""NVIDIA's driver through ctypes, for what XLA's route needs and what PyCUDA does not wrap."""

import ctypes
import sys
from ctypes import byref, c_int, c_uint, c_void_p
from functools import cache

from mrgstreams.engine import _kernel

LEGACY_STREAM = 1  # as the driver, DLPack and __cuda_array_interface__ all number it

_OUT_OF_MEMORY = 2


class CudaError(RuntimeError):
    """The GPU cannot be used. The message says what is missing or what failed."""


@cache
def load_driver() -> ctypes.CDLL:
    """Return the initialized driver, and give the launcher its functions."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise CudaError(
            f"the NVIDIA driver could not be loaded ({error}); install one, or use the CPU"
        ) from error
    if code := library.cuInit(0):
        raise CudaError(
            f"the NVIDIA driver found no usable GPU (error {code}); check nvidia-smi and "
            "CUDA_VISIBLE_DEVICES, start child processes with 'spawn', or use the CPU"
        )
    _kernel.bind_cuda_driver(
        lambda name: ctypes.cast(library[name], c_void_p).value or 0, CudaError
    )
    return library


def call_driver(name: str, *arguments: object) -> None:
    """Call the driver's function `name`, and raise if it fails."""
    if code := getattr(load_driver(), name)(*arguments):
        text = ctypes.c_char_p()
        load_driver().cuGetErrorString(code, byref(text))
        reason = (text.value or b"unknown error").decode()
        message = f"the NVIDIA driver's {name} failed with error {code}: {reason}"
        raise MemoryError(message) if code == _OUT_OF_MEMORY else CudaError(message)


def query_integer(name: str, *arguments: object) -> int:
    """Call a function whose first parameter receives an int, and return that."""
    result = c_int()
    call_driver(name, byref(result), *arguments)
    return result.value


def query_pointer(name: str, *arguments: object) -> int:
    """Call a function whose first parameter receives a pointer or handle, and return that."""
    result = c_void_p()
    call_driver(name, byref(result), *arguments)
    return result.value or 0


def order_streams(event: int, producer_stream: int, consumer_stream: int) -> None:
    """Record `event` on `producer_stream` and make `consumer_stream` wait for it."""
    call_driver("cuEventRecord", c_void_p(event), c_void_p(producer_stream))
    call_driver("cuStreamWaitEvent", c_void_p(consumer_stream), c_void_p(event), 0)


def get_current_streams() -> list[int]:
    """Return this thread's current streams in PyTorch and CuPy, if they are in use."""
    streams = []
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        streams.append(torch.cuda.current_stream().cuda_stream)
    if cupy := sys.modules.get("cupy"):
        streams.append(cupy.cuda.get_current_stream().ptr)
    return streams


def raise_if_capturing(*streams: int) -> None:
    """Raise if a CUDA graph is being captured on one of `streams`. A context must be current."""
    for stream in streams:
        status = c_uint()
        if stream > LEGACY_STREAM:
            call_driver("cuStreamIsCapturing", c_void_p(stream), byref(status))
        if status.value:
            raise CudaError(
                "a draw or its result cannot be part of a CUDA graph that is being captured, since "
                "each replay would repeat its numbers; draw with out= into the graph's input "
                "before each replay"
            )
