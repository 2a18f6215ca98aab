"""Draws, as calls of the native kernel on XLA's stream."""

import jax
import numpy as np
from pytensor.graph.basic import Apply

from mrgstreams.linkers.jax import ffi
from mrgstreams.linkers.jax.outputs import infer_output_types
from mrgstreams.linkers.xla.tracing import GraphTracer, Value, register_lowering
from mrgstreams.ops.draw import Draw


@register_lowering(Draw, always_trace=True)
def lower_draw(op: Draw, tracer: GraphTracer, node: Apply, *values: Value) -> list[jax.Array]:
    inputs = list(values)
    size = tracer.specialize_integers(*op.split_inputs(values).size)
    inputs[1 : 1 + op.ndim] = (np.asarray(length, np.int64) for length in size)
    results = infer_output_types(node, inputs)
    if tracer.platform != "cpu" and ffi.needs_host(op, inputs):
        raise NotImplementedError("the CUDA handler has no kernel for this draw")
    platform = "cpu" if tracer.platform == "cpu" else "cuda"
    outputs, status = ffi.lower_draw(op, inputs, results, ffi.create_status(), platform)
    assert status is not None
    tracer.check(status[0] == 0)
    return outputs
