"""The `basic_ops` of both back ends: transfers, which are the identity, and allocation."""

from collections.abc import Callable
from functools import partial

import pytensor.tensor as pt
from pytensor.tensor import TensorLike, TensorVariable

from mrgstreams.compat.tensor.subtensor import alloc

__all__ = [
    "GpuAlloc",
    "GpuAllocEmpty",
    "GpuContiguous",
    "GpuFromHost",
    "HostFromGpu",
    "as_cuda_ndarray_variable",
    "as_gpuarray_variable",
    "gpu_alloc",
    "gpu_alloc_empty",
    "gpu_contiguous",
    "gpu_from_host",
    "host_from_gpu",
    "infer_context_name",
]


def as_gpuarray_variable(x: TensorLike, context_name: str | None = None) -> TensorVariable:
    return pt.as_tensor_variable(x)


def gpu_contiguous(x: TensorLike) -> TensorVariable:
    """Return a new variable with the value of `x`, as applying an op does."""
    return pt.as_tensor_variable(x).copy()


def GpuContiguous(context_name: str | None = None) -> Callable[..., TensorVariable]:
    return gpu_contiguous


as_cuda_ndarray_variable = as_gpuarray_variable
gpu_from_host = host_from_gpu = gpu_contiguous
GpuFromHost = HostFromGpu = GpuContiguous


def infer_context_name(*variables: TensorVariable) -> None:
    """Return the name of the default context."""


def gpu_alloc_empty(*shape: TensorLike, dtype: str = "float32") -> TensorVariable:
    return pt.empty([pt.cast(length, "int64") for length in shape], dtype)


def GpuAllocEmpty(
    dtype: str = "float32", context_name: str | None = None
) -> Callable[..., TensorVariable]:
    return partial(gpu_alloc_empty, dtype=dtype)


def GpuAlloc(*_: object, **__: object) -> Callable[..., TensorVariable]:
    return alloc


gpu_alloc = alloc
