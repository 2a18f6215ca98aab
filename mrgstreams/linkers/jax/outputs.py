"""The shapes and dtypes of a draw's outputs, which XLA needs while tracing."""

from collections.abc import Sequence

import jax
from pytensor.graph.basic import Apply

from mrgstreams.engine import kernel
from mrgstreams.linkers.jax.ffi import Operand


def infer_output_types(node: Apply, inputs: Sequence[Operand]) -> list[jax.ShapeDtypeStruct]:
    """Validate the shapes of a `Draw` node's `inputs`, whose size is static, and type its outputs.

    The kernel's own validation is too late, since XLA removes a call whose result is empty.
    """
    op = node.op
    state, size, rows, parameters = op.split_inputs(inputs)
    shape = tuple(map(int, size))
    parameter_shapes = tuple(parameter.shape for parameter in parameters)
    kernel.check(kernel.pack(op.spec), None, shape, parameter_shapes, getattr(rows, "shape", None))
    shapes = [state.shape] if op.advances else []
    shapes.append(shape if rows is None else rows.shape + shape[1:])
    dtypes = [jax.dtypes.canonicalize_dtype(output.dtype) for output in node.outputs]
    return list(map(jax.ShapeDtypeStruct, shapes, dtypes))
