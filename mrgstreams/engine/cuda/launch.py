"""Eager draws on a GPU: placing the arrays of a call, and handing it to the native launcher.

The CPU's code validates the call and words every error, so both devices raise the same exceptions
and leave the same state.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from mrgstreams.engine import _kernel, kernel
from mrgstreams.engine.arrays import collapse_broadcast_axes, get_numpy_dtype
from mrgstreams.engine.cuda.array import DeviceArray
from mrgstreams.engine.cuda.compiler import get_family
from mrgstreams.engine.cuda.gpu import Gpu, open_gpu
from mrgstreams.engine.cuda.operands import (
    OperandDescription,
    describe_operand,
    factorize_covariance,
    get_type_index,
    must_be_on_host,
)
from mrgstreams.engine.cuda.views import DeviceView
from mrgstreams.engine.kernel import Array, Parameter, Source, Spec

type Size = tuple[int, ...]
type Target = DeviceArray | DeviceView
type ScalarDraw = Callable[[Array, Any, tuple[Any, ...], None, None], DeviceArray | None]

_BYTE = np.dtype(np.uint8)


@lru_cache(maxsize=1024)
def create_scalar_draw(device: int, spec: Spec) -> ScalarDraw:
    """Return draw(state, size, parameters, None, None), which runs no Python but to allocate.

    Like `kernel.draw`, it reserves its stream. It returns None, with nothing done, unless every
    parameter is a scalar and the distribution has a kernel.
    """
    gpu, dtype = open_gpu(device), get_numpy_dtype(spec.dtype)
    return partial(
        _kernel.draw_on_device,
        gpu.runtime.device,
        lambda shape, size: DeviceArray(gpu, shape, dtype, size),
        partial(_allocate_workspace, gpu),
        kernel.pack(spec),
    )


def draw(
    device: int,
    spec: Spec,
    state: Array,
    size: Size,
    parameters: tuple[Any, ...],
    rows: Array | None,
    out: DeviceView | None = None,
    items: Array | None = None,
) -> Target:
    """As `kernel.draw`, but `out` and any parameter may be on the device.

    With `items`, the sample holds indices, and the result is `items[sample]`.
    """
    gpu = open_gpu(device)
    views = [value for value in parameters if type(value) is DeviceView]
    is_direct = out is not None and not (views and any(map(out.overlaps, views)))
    if out is not None:
        views.append(out)
    for view in views:
        view.acquire()
    try:
        target = out if is_direct else None
        if items is None:
            result = _fill(gpu, spec, state, size, parameters, rows, target)
        else:
            result = _take(
                gpu, items, _fill(gpu, spec, state, size, parameters, rows, None), target
            )
        if out is None or is_direct:
            return result
        gpu.run(gpu.copy, out.address, result.address, math.prod(out.shape) * out.dtype.itemsize)
        return out
    finally:
        for view in views:
            view.release()


def draw_to_host(
    device: int,
    spec: Spec,
    state: Array,
    size: Size,
    parameters: tuple[Array, ...],
    rows: Array | None,
) -> Array:
    """Return what `kernel.draw` returns, computed on the GPU."""
    sample = draw(device, spec, state, size, parameters, rows).get()
    return sample.view(np.uint16) if spec.dtype == "bfloat16" else sample


def _allocate_workspace(gpu: Gpu, byte_count: int) -> DeviceArray:
    return DeviceArray(gpu, (byte_count,), _BYTE, byte_count)


class _Route(NamedTuple):
    """What `_fill` needs to know about a spec."""

    packed_spec: bytes
    dtype: np.dtype
    parameters: tuple[Parameter, ...]
    is_host_parameter: tuple[bool, ...]
    has_kernels: bool
    has_table: bool


@lru_cache(maxsize=1024)
def _get_route(spec: Spec) -> _Route:
    entry = spec.entry
    return _Route(
        kernel.pack(spec),
        get_numpy_dtype(spec.dtype),
        entry.parameters,
        tuple(must_be_on_host(entry, parameter) for parameter in entry.parameters),
        get_family(entry.name) != "host",
        spec.source in (Source.ADVANCE, Source.PEEK),
    )


def _fill(
    gpu: Gpu,
    spec: Spec,
    state: Array,
    size: Size,
    parameters: tuple[Any, ...],
    rows: Array | None,
    out: Target | None,
) -> Target:
    packed_spec, dtype, declared, is_host_parameter, has_kernels, has_table = _get_route(spec)
    uploads: list[DeviceArray] = []  # which must not return to the pool before the launch

    def upload(array: Array) -> int:
        uploads.append(DeviceArray.from_host(gpu, array))
        return uploads[-1].address

    arguments: list[Any] = []  # a value on the host, or else a shape
    operands: list[OperandDescription | None] = []
    for index, value in enumerate(parameters):
        parameter, operand = declared[index], None
        if type(value) is DeviceView and (
            is_host_parameter[index]
            or (parameter.name == "chol" and value.dtype not in ("float32", "float64"))
        ):
            value = _download_parameter(value, parameter)
        if type(value) is DeviceView:
            operand = describe_operand(value.address, value.dtype, value.shape, value.strides)
            value = value.shape
        elif parameter.name == "cov":
            operand, value = _upload_operand(factorize_covariance(value), upload), value.shape
        elif has_kernels and type(value) is np.ndarray and (parameter.core_ndim or value.size != 1):
            operand = _upload_operand(value, upload)
        arguments.append(value)
        operands.append(operand)

    if not has_kernels:
        sample = kernel.draw(packed_spec, state, size, tuple(arguments), rows, None)
        out = out or DeviceArray.empty(gpu, sample.shape, dtype)
        gpu.run(gpu.upload, out.address, sample.tobytes())
        return out

    state_address = 0
    if has_table:  # the substreams that the draw does not reach stay on the host
        word_count = kernel.check(packed_spec, state, size, tuple(arguments), rows)
        state = state.reshape(-1, 6)[: word_count or 1]
        state_address = upload(state)
    result = _kernel.draw_on_device(
        gpu.runtime.device,
        lambda shape, count: out or DeviceArray(gpu, shape, dtype, count),
        partial(_allocate_workspace, gpu),
        packed_spec,
        state,
        size,
        tuple(arguments),
        rows,
        (state_address, 0 if rows is None else upload(rows), operands),
    )
    if has_table and spec.source == Source.ADVANCE:
        state.view(np.uint8).flat = gpu.run(gpu.download, state_address, state.nbytes)
    assert result is not None
    return result


def _download_parameter(view: DeviceView, parameter: Parameter) -> Array:
    """Return a copy on the host, in a dtype that the CPU reads."""
    real_dtype = "float32" if view.dtype == "float32" else "float64"
    return view.get().astype("int64" if parameter.dtype == "int64" else real_dtype)


def _upload_operand(array: Array, upload: Callable[[Array], int]) -> OperandDescription:
    """Upload each distinct value once, and keep the stride of a broadcast axis at 0."""
    distinct = collapse_broadcast_axes(array)
    address, type_index, strides = describe_operand(upload(distinct), array.dtype, distinct.shape)
    axes = zip(distinct.shape, strides, strict=True)
    return address, type_index, tuple(stride if length > 1 else 0 for length, stride in axes)


def _take(gpu: Gpu, items: Array, indices: Target, out: Target | None) -> Target:
    if items.dtype.hasobject:
        raise TypeError("a GPU cannot hold Python objects; draw indices, or pass target='cpu'")
    out = out or DeviceArray.empty(gpu, indices.shape + items.shape[1:], items.dtype)
    item_bytes = math.prod(items.shape[1:]) * items.itemsize
    unit = np.dtype(f"u{math.gcd(item_bytes, out.address, 8)}")
    source = DeviceArray.from_host(gpu, items)
    _kernel.take_on_device(
        gpu.runtime.device,
        get_type_index(unit),
        *(source.address, indices.address, out.address),
        *(math.prod(indices.shape), item_bytes // unit.itemsize),
    )
    return out
