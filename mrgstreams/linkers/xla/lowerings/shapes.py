"""Ops that create, reshape and join arrays. XLA needs their shape arguments while tracing."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from pytensor.compile.ops import DeepCopyOp, TypeCastingOp
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor import basic
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.extra_ops import CpuContiguous, FillDiagonal, Repeat
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from mrgstreams.linkers.xla.tracing import (
    GraphTracer,
    PaddedArray,
    Value,
    call_jax_conversion,
    register_lowering,
)

register_lowering(DimShuffle, basic.ExtractDiag)(call_jax_conversion)


@register_lowering(TypeCastingOp, CpuContiguous, basic.ScalarFromTensor, basic.TensorFromScalar)
def lower_identity(op: Op, tracer: GraphTracer, node: Apply, x: Value) -> list[Value]:
    return [x]


@register_lowering(DeepCopyOp)
def lower_copy(op: DeepCopyOp, tracer: GraphTracer, node: Apply, x: Value) -> list[Value]:
    return [jnp.copy(x)]


@register_lowering(Shape, Shape_i, accepts_padding=True)
def lower_shape(op: Shape | Shape_i, tracer: GraphTracer, node: Apply, x: Any) -> list[Any]:
    shape = (x.length, *x.buffer.shape[1:]) if isinstance(x, PaddedArray) else x.shape
    if isinstance(op, Shape_i):
        return [shape[op.i]]
    return [(jnp if isinstance(x, PaddedArray) else np).array(shape, np.int64)]


@register_lowering(SpecifyShape)
def lower_specify_shape(
    op: SpecifyShape, tracer: GraphTracer, node: Apply, x: Value, *shape: Value | None
) -> list[Value]:
    for actual, expected in zip(x.shape, shape, strict=True):
        if expected is not None:
            tracer.check(expected == np.int64(actual))
    return [x]


@register_lowering(Reshape)
def lower_reshape(op: Reshape, tracer: GraphTracer, node: Apply, x: Value, shape: Value) -> Any:
    return [jnp.reshape(x, tracer.specialize_integers(shape))]


@register_lowering(JoinDims)
def lower_join_dims(op: JoinDims, tracer: GraphTracer, node: Apply, x: Value) -> list[Value]:
    start, stop = op.start_axis, op.start_axis + op.n_axes
    return [jnp.reshape(x, (*x.shape[:start], int(np.prod(x.shape[start:stop])), *x.shape[stop:]))]


@register_lowering(SplitDims)
def lower_split_dims(
    op: SplitDims, tracer: GraphTracer, node: Apply, x: Value, shape: Value
) -> Any:
    lengths = tracer.specialize_integers(shape)
    return [jnp.reshape(x, (*x.shape[: op.axis], *lengths, *x.shape[op.axis + 1 :]))]


@register_lowering(basic.Alloc, always_trace=True)
def lower_alloc(op: basic.Alloc, tracer: GraphTracer, node: Apply, x: Value, *size: Value) -> Any:
    shape = tracer.specialize_integers(*size)
    pairs = zip(node.inputs[0].type.shape[::-1], x.shape[::-1], shape[::-1], strict=False)
    if any(static != 1 and actual != expected for static, actual, expected in pairs):
        raise ValueError(f"shape {x.shape} does not broadcast to {shape}")
    return [jnp.broadcast_to(x, shape)]


@register_lowering(basic.AllocEmpty, always_trace=True)
def lower_empty(op: basic.AllocEmpty, tracer: GraphTracer, node: Apply, *shape: Value) -> Any:
    return [jnp.zeros(tracer.specialize_integers(*shape), op.dtype)]


@register_lowering(basic.Eye, always_trace=True)
def lower_eye(op: basic.Eye, tracer: GraphTracer, node: Apply, *inputs: Value) -> list[Value]:
    row_count, column_count, offset = tracer.specialize_integers(*inputs)
    return [jnp.eye(row_count, column_count, offset, op.dtype)]


@register_lowering(basic.ARange, always_trace=True)
def lower_arange(op: basic.ARange, tracer: GraphTracer, node: Apply, *inputs: Value) -> list[Value]:
    """Specialize an integer range on its length alone, since it may select a minibatch."""
    if any(x.dtype.kind == "f" for x in inputs):
        bounds = tracer.specialize(lambda *xs: tuple(x.item() for x in xs), *inputs)
        return [np.arange(*bounds, dtype=op.dtype)]
    length = tracer.specialize(lambda *xs: len(range(*map(int, xs))), *inputs)
    start, _, step = (x.astype(np.int64) for x in inputs)
    return [jnp.arange(length) * step + start]


@register_lowering(basic.MakeVector)
def lower_make_vector(op: basic.MakeVector, tracer: GraphTracer, node: Apply, *inputs: Any) -> Any:
    return [jnp.stack([x.astype(op.dtype) for x in inputs])]


@register_lowering(basic.Join)
def lower_join(op: basic.Join, tracer: GraphTracer, node: Apply, *inputs: Value) -> list[Value]:
    return [jnp.concatenate([x.astype(node.outputs[0].type.dtype) for x in inputs], op.axis)]


@register_lowering(basic.Split)
def lower_split(op: basic.Split, tracer: GraphTracer, node: Apply, x: Value, sizes: Value) -> Any:
    lengths = tracer.specialize_integers(sizes)
    tracer.check(min(lengths) >= 0 and sum(lengths) == x.shape[op.axis])
    return jnp.split(x, np.cumsum(lengths)[:-1], op.axis)


@register_lowering(Repeat, always_trace=True)
def lower_repeat(op: Repeat, tracer: GraphTracer, node: Apply, x: Value, counts: Value) -> Any:
    repeats = np.reshape(tracer.specialize_integers(counts), counts.shape)
    tracer.check(counts.shape in ((), (x.shape[op.axis],)))
    return [jnp.take(x, np.repeat(np.arange(x.shape[op.axis]), repeats), op.axis)]


@register_lowering(FillDiagonal)
def lower_fill_diagonal(op: FillDiagonal, tracer: GraphTracer, node: Apply, x: Any, y: Any) -> Any:
    if x.ndim != 2:
        raise NotImplementedError("fill_diagonal has more than two axes")
    return [jnp.where(jnp.eye(*x.shape, dtype=bool), y.astype(x.dtype), x)]
