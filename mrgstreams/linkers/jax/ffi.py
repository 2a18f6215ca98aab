"""A draw as a JAX function: through XLA's foreign function interface, or else a host callback.

csrc/bindings/xla_call.h describes the operands, results and attribute of the custom call.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mrgstreams.engine import _kernel, kernel
from mrgstreams.engine.cuda.compiler import get_family
from mrgstreams.engine.cuda.operands import (
    describe_operand,
    factorize_covariance,
    must_be_on_host,
)
from mrgstreams.engine.cuda.runtime import open_runtime
from mrgstreams.engine.kernel import Array
from mrgstreams.ops.draw import Draw

type Operand = Array | jax.Array

STATUS_LENGTH = _kernel.REPORT_BYTES // 4
_TARGET = "mrgstreams_draw"
_BLOCKING_TARGET = "mrgstreams_draw_blocking"  # waits for the GPU, so that it can raise
_PLACEHOLDER_ADDRESS = 1
_STATUS_TYPE = jax.ShapeDtypeStruct((STATUS_LENGTH,), np.uint32)


class _Call(NamedTuple):
    op: Draw
    inputs: Sequence[Operand]
    results: Sequence[jax.ShapeDtypeStruct]
    status: jax.Array
    raises: bool


def create_status() -> jax.Array:
    """Return a status with no error. Its first element is non-zero once a draw has failed."""
    return jnp.zeros(STATUS_LENGTH, np.uint32)


def raise_for_status(status: ArrayLike) -> None:
    """Raise the exception of the first failed draw that `status`, or a batch of them, recorded."""
    for report in np.asarray(status).reshape(-1, STATUS_LENGTH):
        _kernel.raise_for_report(report.tobytes())


def needs_host(op: Draw, inputs: Sequence[Operand]) -> bool:
    """Return whether the CUDA lowering of this draw is a host callback."""
    entry = op.spec.entry
    return get_family(entry.name) == "host" or any(
        must_be_on_host(entry, parameter)
        and not (_is_by_value(value) or (parameter.name == "cov" and isinstance(value, np.ndarray)))
        for value, parameter in zip(
            op.split_inputs(inputs).parameters, entry.parameters, strict=False
        )
    )


def lower_draw(
    op: Draw,
    inputs: Sequence[Operand],
    results: Sequence[jax.ShapeDtypeStruct],
    status: jax.Array | None = None,
    platform: str | None = None,
) -> tuple[list[jax.Array], jax.Array | None]:
    """Return the outputs of `op`, whose shapes and dtypes are `results`, and the next status.

    NumPy arrays among `inputs` keep all their bits, even where JAX has no 64-bit types. The size
    must be such arrays. An error is recorded in `status`, or fails XLA's execution if that is None.
    With `platform`, "cpu" or "cuda", only that platform's lowering is traced.
    """
    call = _Call(op, inputs, results, create_status() if status is None else status, status is None)
    lowerings = {
        "cpu": partial(_lower_for_cpu, call),
        "cuda": partial(_lower_for_cuda, call),
        "default": partial(_lower_to_callback, call),
    }
    if platform is None:
        *outputs, next_status = jax.lax.platform_dependent(**lowerings)
    else:
        *outputs, next_status = lowerings.get(platform, lowerings["default"])()
    return outputs, None if status is None else next_status


@cache
def _register_handlers() -> None:
    jax.ffi.register_ffi_target(_TARGET, _kernel.XLA_CPU_HANDLER, platform="cpu")
    jax.ffi.register_ffi_target(_TARGET, _kernel.XLA_CUDA_HANDLER, platform="CUDA")
    jax.ffi.register_ffi_target(
        _BLOCKING_TARGET, _kernel.XLA_CUDA_BLOCKING_HANDLER, platform="CUDA"
    )
    _kernel.set_xla_device_opener(lambda index: open_runtime(index).device)


def _is_by_value(value: Operand) -> bool:
    return isinstance(value, np.ndarray) and not value.ndim


def _lower_for_cpu(call: _Call) -> list[jax.Array]:
    return _lower_to_custom_call(_TARGET, call)


def _lower_for_cuda(call: _Call) -> list[jax.Array]:
    op = call.op
    is_downcast = np.dtype(call.results[-1].dtype).itemsize == 4 and op.dtype.endswith("64")
    if needs_host(op, call.inputs) or (is_downcast and op.spec.distribution == "bits"):
        return _lower_to_callback(call)
    state, size, rows, parameters = op.split_inputs(call.inputs)
    if [p.name for p in op.spec.entry.parameters[-1:]] == ["cov"]:
        parameters = [*parameters[:-1], factorize_covariance(parameters[-1])]
        call = call._replace(inputs=[*call.inputs[:-1], parameters[-1]])

    workspace_size, can_fail = _kernel.plan_launch(
        kernel.pack(op.spec),
        np.empty(state.shape, np.int32),
        tuple(map(int, size)),
        tuple(value if _is_by_value(value) else value.shape for value in parameters),
        None if rows is None else rows.shape,
        (
            _PLACEHOLDER_ADDRESS,
            0 if rows is None else _PLACEHOLDER_ADDRESS,
            [
                None
                if _is_by_value(value)
                else describe_operand(_PLACEHOLDER_ADDRESS, np.dtype(value.dtype), value.shape)
                for value in parameters
            ],
        ),
    )
    must_wait = call.raises and (can_fail or is_downcast)
    return _lower_to_custom_call(_BLOCKING_TARGET if must_wait else _TARGET, call, workspace_size)


def _lower_to_custom_call(target: str, call: _Call, workspace_size: int = 0) -> list[jax.Array]:
    _register_handlers()
    op = call.op
    state, size, rows, parameters = op.split_inputs(call.inputs)
    fields = [*kernel.get_spec_fields(op.spec), op.has_rows, call.raises, len(size), *size]
    operands = [state, call.status, *([_widen_operand(rows)] if op.has_rows else [])]
    for value in parameters:
        if _is_by_value(value):
            fields += value.itemsize, value.view(f"i{value.itemsize}")
        else:
            fields += 0, 0
            operands.append(_widen_operand(value))

    results = [*call.results, _STATUS_TYPE]
    workspace = [jax.ShapeDtypeStruct((workspace_size,), np.uint8)] if workspace_size else []
    aliases = {1: len(call.results)} | ({0: 0} if op.advances else {})
    custom_call = jax.ffi.ffi_call(
        target, results + workspace, vmap_method="sequential", input_output_aliases=aliases
    )
    return list(custom_call(*operands, fields=np.array(fields, np.int64)))[: len(results)]


def _widen_operand(value: Operand) -> Operand:
    """Split each value into two uint32 if JAX would downcast it from 64 bits, or already has."""
    if value.dtype == np.int32:
        return jnp.stack([value, value >> 31], axis=-1).view(np.uint32)
    if jax.dtypes.canonicalize_dtype(value.dtype) != value.dtype:
        return value.ravel().view(np.uint32).reshape(*value.shape, 2)
    return value


def _lower_to_callback(call: _Call) -> list[jax.Array]:
    op, results, raises = call.op, call.results, call.raises
    on_cpu = Draw(op.spec, op.ndim, op.has_rows)
    state, *others = call.inputs
    constants: list[Any] = [value if isinstance(value, np.ndarray) else None for value in others]

    def draw_on_host(status: Array, state: Array, *traced: Array | None) -> list[Array]:
        arguments = [
            constant if value is None else _upcast_integers(value)
            for constant, value in zip(constants, traced, strict=True)
        ]
        try:
            outputs = on_cpu.run(np.asarray(state), *arguments)
            return [*map(_downcast, outputs, [result.dtype for result in results]), status]
        except (ValueError, IndexError, OverflowError, MemoryError) as error:
            if raises:
                raise
            report = np.frombuffer(_kernel.create_report(type(error), str(error)), np.uint32)
            outputs = [np.zeros(result.shape, result.dtype) for result in results]
            return [*outputs, status if np.asarray(status)[0] else report]

    return jax.pure_callback(
        lambda *values: _kernel.call_keeping_subnormals(partial(draw_on_host, *values)),
        [*results, _STATUS_TYPE],
        call.status,
        state,
        *(None if isinstance(value, np.ndarray) else value for value in others),
        vmap_method="sequential",
    )


def _upcast_integers(value: Array) -> Array:
    return np.asarray(value, np.int64 if value.dtype.kind == "i" else None)


def _downcast(array: Array, dtype: DTypeLike) -> Array:
    result = array.astype(dtype, copy=False)
    if result is not array and array.dtype.kind != "f" and not np.array_equal(result, array):
        raise OverflowError(
            "this draw needs 64-bit integers, which JAX has only when floatX is float64"
        )
    return result
