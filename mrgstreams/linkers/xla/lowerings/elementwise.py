"""Elementwise ops and reductions, with PyTensor's promotion and broadcasting rules."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.scalar as ps
from jax import lax
from pytensor.graph.basic import Apply
from pytensor.scalar.math import NdtriExp, PolyGamma
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.extra_ops import CumOp, SearchsortedOp
from pytensor.tensor.math import Argmax, Max, Min
from pytensor.tensor.sort import ArgSortOp, SortOp
from pytensor.tensor.special import LogSoftmax, Softmax

from mrgstreams.linkers.xla.runtime import jax_funcify
from mrgstreams.linkers.xla.tracing import (
    GraphTracer,
    Value,
    call_jax_conversion,
    get_value,
    has_external_conversion,
    is_static,
    is_user_defined,
    register_lowering,
)

register_lowering(Argmax)(call_jax_conversion)


def check_broadcasting(node: Apply, shapes: Sequence[Sequence[int]]) -> None:
    """Raise unless only axes of static length 1 broadcast. `shapes` are the inputs' first axes."""
    for axis, lengths in enumerate(zip(*shapes, strict=True)):
        pairs = zip(node.inputs, lengths, strict=True)
        if len({length for variable, length in pairs if variable.type.shape[axis] != 1}) > 1:
            raise ValueError(f"the inputs have lengths {lengths} along axis {axis}")


def promote_inputs(node: Apply, inputs: Sequence[Value]) -> list[jax.Array]:
    """Cast `inputs` to a dtype that holds each of them and the node's first output."""
    dtype = np.result_type(*(x.dtype for x in inputs), node.outputs[0].type.dtype)
    return [jnp.asarray(x, dtype) for x in inputs]


@register_lowering(Elemwise)
def lower_elemwise(op: Elemwise, tracer: GraphTracer, node: Apply, *inputs: Value) -> Sequence[Any]:
    check_broadcasting(node, [x.shape for x in inputs])
    outputs = lower_scalar_op(op.scalar_op, tracer, node, *inputs)
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    return [x if x.shape == shape else jnp.broadcast_to(x, shape) for x in outputs]


@register_lowering(ps.ScalarOp)
def lower_scalar_op(op: ps.ScalarOp, tracer: GraphTracer, node: Apply, *inputs: Any) -> list[Any]:
    """Apply `op` elementwise. `node` applies either `op` or its `Elemwise`."""
    if is_user_defined(op) and not has_external_conversion(op):
        raise NotImplementedError(f"the scalar op {op} has no XLA lowering")
    match op:
        case ps.Composite():
            return _lower_composite(op, tracer, inputs)
        case ps.Cast() | ps.Identity() | ps.Second():
            return [jnp.asarray(inputs[-1]).astype(node.outputs[0].type.dtype)]
        case ps.Switch():
            return [jnp.where(inputs[0], *promote_inputs(node, inputs[1:]))]
        case NdtriExp():
            raise NotImplementedError("JAX's ndtri_exp underflows")
    operands = promote_inputs(node, inputs)
    is_integer = operands[0].dtype.kind in "iu"
    match op:
        case ps.Add() | ps.Mul():
            return [reduce(operator.add if isinstance(op, ps.Add) else operator.mul, operands)]
        case ps.TrueDiv() | ps.IntDiv() if operands[0].dtype.kind in "fc":
            # XLA would multiply by a constant's rounded reciprocal, so that 49 / 49 < 1.
            divisor = lax.optimization_barrier(operands[1]) if is_static(inputs[1]) else operands[1]
            quotient = operands[0] / divisor
            return [jnp.floor(quotient) if isinstance(op, ps.IntDiv) else quotient]  # as C does
        case ps.RoundHalfAwayFromZero():
            return [operands[0] if is_integer else lax.round(operands[0])]
        case PolyGamma():
            return [jax.scipy.special.polygamma(inputs[0].astype(np.int64), operands[1])]
        case ps.Complex():
            return [lax.complex(operands[0].real, operands[1].real)]
        case ps.IntDiv() | ps.Mod() if is_integer:
            tracer.check(inputs[1] != 0)
        case ps.Pow() if is_integer:
            tracer.check(inputs[1] >= 0)
    results = jax_funcify(op, node=node)(*operands)
    return list(results) if len(node.outputs) > 1 else [results]


def _lower_composite(op: ps.Composite, tracer: GraphTracer, inputs: Sequence[Value]) -> list[Value]:
    values = dict(zip(op.fgraph.inputs, inputs, strict=True))
    for node in op.fgraph.toposort():
        results = lower_scalar_op(
            node.op, tracer, node, *(get_value(values, v) for v in node.inputs)
        )
        for variable, result in zip(node.outputs, results, strict=True):
            values[variable] = result.astype(variable.type.dtype)
    return [get_value(values, variable) for variable in op.fgraph.outputs]


_REDUCTIONS: dict[type, Any] = {
    ps.Add: jnp.sum,
    ps.Mul: jnp.prod,
    type(ps.maximum): jnp.max,
    type(ps.minimum): jnp.min,
}


@register_lowering(CAReduce, Max, Min)
def lower_reduction(op: CAReduce, tracer: GraphTracer, node: Apply, x: Value) -> Sequence[Any]:
    """Reduce in the output's precision: XLA sums pairwise, so needs no wider accumulator."""
    if node.outputs[0].type.dtype == "bool" and isinstance(op.scalar_op, ps.AND | ps.OR):
        return [(jnp.all if isinstance(op.scalar_op, ps.AND) else jnp.any)(x, op.axis)]
    operands = promote_inputs(node, [x])
    if reduction := _REDUCTIONS.get(type(op.scalar_op)):
        return [reduction(*operands, op.axis)]
    if isinstance(op.scalar_op, ps.AND | ps.OR | ps.XOR):
        name = f"bitwise_{type(op.scalar_op).__name__.lower()}"
        return [getattr(jnp, name).reduce(*operands, op.axis)]
    return call_jax_conversion(op, tracer, node, *operands)


@register_lowering(CumOp, Softmax, LogSoftmax)
def lower_promoted(op: Any, tracer: GraphTracer, node: Apply, *inputs: Value) -> Sequence[Any]:
    """Call PyTensor's conversion on inputs of the output's precision."""
    return call_jax_conversion(op, tracer, node, *promote_inputs(node, inputs))


@register_lowering(SortOp, ArgSortOp)
def lower_sort(op: SortOp | ArgSortOp, tracer: GraphTracer, node: Apply, x: Value) -> list[Value]:
    """Sort stably whatever `op.kind` is, so that ties have one order on every device."""
    return [(jnp.argsort if isinstance(op, ArgSortOp) else jnp.sort)(x, op.axis, stable=True)]


@register_lowering(SearchsortedOp)
def lower_searchsorted(
    op: SearchsortedOp, tracer: GraphTracer, node: Apply, x: Value, keys: Value, *sorter: Value
) -> list[Value]:
    if sorter:
        raise NotImplementedError("searchsorted has a sorter")
    dtype = np.result_type(x.dtype, keys.dtype)
    return [jnp.searchsorted(jnp.asarray(x, dtype), jnp.asarray(keys, dtype), side=op.side)]
