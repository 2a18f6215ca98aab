"""Matrix products, factorizations and solvers, and their batched forms."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor.blas import BatchedDot
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.linalg.constructors import BlockDiagonal
from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
from pytensor.tensor.linalg.decomposition.eigen import Eigh, Eigvalsh
from pytensor.tensor.linalg.decomposition.lu import LU, LUFactor, PivotToPermutations
from pytensor.tensor.linalg.decomposition.qr import QR
from pytensor.tensor.linalg.decomposition.svd import SVD
from pytensor.tensor.linalg.inverse import MatrixInverse
from pytensor.tensor.linalg.solvers.general import Solve
from pytensor.tensor.linalg.solvers.psd import CholeskySolve
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.linalg.summary import Det, SLogDet
from pytensor.tensor.math import Dot
from pytensor.tensor.signal.conv import Convolve1d

from mrgstreams.linkers.xla.lowerings.elementwise import (
    check_broadcasting,
    lower_promoted,
    promote_inputs,
)
from mrgstreams.linkers.xla.tracing import (
    GraphTracer,
    Value,
    call_jax_conversion,
    combine_failures,
    is_static,
    register_lowering,
)

register_lowering(BlockDiagonal, Det, SLogDet)(lower_promoted)
register_lowering(PivotToPermutations)(call_jax_conversion)


@register_lowering(Dot, BatchedDot)
def lower_product(op: Op, tracer: GraphTracer, node: Apply, x: Value, y: Value) -> list[Value]:
    tracer.check(isinstance(op, Dot) or len(x) == len(y))
    return [jnp.matmul(*promote_inputs(node, [x, y]))]


@register_lowering(
    Cholesky, CholeskySolve, Eigh, Eigvalsh, LU, LUFactor, MatrixInverse, QR, SVD, Solve,
    SolveTriangular,
)  # fmt: skip
def lower_factorization(op: Any, tracer: GraphTracer, node: Apply, *inputs: Value) -> Sequence[Any]:
    """XLA reports a failure as NaN, for which the host then raises or returns what LAPACK does."""
    operands = promote_inputs(node, inputs)
    if getattr(op, "pivoting", False) or getattr(op, "mode", None) == "raw":
        raise NotImplementedError("JAX has only the plain QR factorization")
    if isinstance(op, Eigh):  # as NumPy does; the precision affects the eigenvectors' signs
        operands = [x.astype(np.result_type(x.dtype, np.float64)) for x in operands]
    assumption = getattr(op, "assume_a", None)
    if isinstance(op, Cholesky | Eigh | Eigvalsh) or assumption in ("sym", "her", "pos"):
        # LAPACK reads one triangle, and JAX averages the two.
        triangle = jnp.tril(operands[0], -1) if op.lower else jnp.triu(operands[0], 1)
        mirrored = triangle.T if assumption == "sym" else triangle.T.conj()
        operands[0] = triangle + mirrored + jnp.diag(jnp.diag(operands[0]))
    outputs = call_jax_conversion(op, tracer, node, *operands)
    for output in outputs:
        tracer.check(jnp.isfinite(output))
    return outputs


@register_lowering(Convolve1d)
def lower_convolve(
    op: Convolve1d, tracer: GraphTracer, node: Apply, x: Value, y: Value, is_full: Value
) -> list[Value]:
    mode = "full" if tracer.specialize(bool, is_full) else "valid"
    if np.dtype(node.outputs[0].type.dtype).kind != "f":
        raise NotImplementedError("XLA convolves only floating-point arrays")
    return [jnp.convolve(*promote_inputs(node, [x, y]), mode)]


@register_lowering(Blockwise, always_trace=True)
def lower_blockwise(op: Blockwise, tracer: GraphTracer, node: Apply, *inputs: Value) -> list[Any]:
    batch_ndim = op.batch_ndim(node)
    batch_shapes = [x.shape[:batch_ndim] for x in inputs]
    check_broadcasting(node, batch_shapes)
    if isinstance(op.core_op, Dot):
        return [jnp.matmul(*promote_inputs(node, inputs))]
    batch_shape = np.broadcast_shapes(*batch_shapes)
    core_types = (v.type.clone(shape=v.type.shape[batch_ndim:]) for v in node.inputs)
    core_node = op.core_op.make_node(*(core_type() for core_type in core_types))
    # An unbatched input stays outside `vmap`, so that a static one remains static.
    unbatched, batched = {}, {}
    for index, x in enumerate(inputs):
        core_shape = x.shape[batch_ndim:]
        if math.prod(batch_shapes[index]) == 1:
            unbatched[index] = x.reshape(core_shape)
        else:
            broadcast = jnp.broadcast_to(x, batch_shape + core_shape)
            batched[index] = broadcast.reshape(math.prod(batch_shape), *core_shape)

    def lower_core(batched: dict[int, jax.Array]) -> tuple[list[Any], jax.Array]:
        operands = unbatched | batched
        with tracer.collect_failures() as failures:
            outputs = tracer.lower_node(core_node, [operands[i] for i in range(len(inputs))])
        return [jnp.asarray(x) if is_static(x) else x for x in outputs], combine_failures(failures)

    outputs, has_failed = jax.vmap(lower_core, axis_size=math.prod(batch_shape))(batched)
    tracer.check(~has_failed)
    return [x.reshape(batch_shape + x.shape[1:]) for x in outputs]
