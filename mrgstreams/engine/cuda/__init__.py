"""Draws on an NVIDIA GPU, with the CPU's bits. PyCUDA is imported only for eager arrays."""

from mrgstreams.engine.cuda.array import DeviceArray
from mrgstreams.engine.cuda.driver import CudaError
from mrgstreams.engine.cuda.gpu import open_gpu, release_memory
from mrgstreams.engine.cuda.launch import create_scalar_draw, draw, draw_to_host
from mrgstreams.engine.cuda.views import DeviceView, is_device_array, view_output, view_parameter

__all__ = [
    "CudaError",
    "DeviceArray",
    "DeviceView",
    "create_scalar_draw",
    "draw",
    "draw_to_host",
    "is_device_array",
    "open_gpu",
    "release_memory",
    "view_output",
    "view_parameter",
]
