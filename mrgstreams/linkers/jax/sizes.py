"""Making the size of each draw static while JAX traces.

JAX knows shapes then, but traces any arithmetic on them, and every value that enters a scan.
"""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.traversal import toposort, walk
from pytensor.link.jax.dispatch import jax_funcify
from pytensor.link.jax.dispatch.shape import JAXShapeTuple
from pytensor.scan.op import Scan
from pytensor.tensor.shape import Shape, Shape_i

from mrgstreams.ops.draw import Draw
from mrgstreams.ops.rows import CheckRowCount
from mrgstreams.ops.scan import layout
from mrgstreams.ops.traversal import rebuild_graph
from mrgstreams.stored import Stored


class _JAXOnlyOp(Stored, Op):
    def perform(self, *arguments: object) -> None:
        raise NotImplementedError(f"{self} runs only under the JAX linker")


class StaticInput(_JAXOnlyOp):
    """Unpack a one-item `JAXShapeTuple`. The linker makes an input static if only those use it."""

    __props__ = ()

    def make_node(self, shape_tuple: Variable) -> Apply:
        return Apply(self, [shape_tuple], [pt.scalar(dtype=shape_tuple.dtype)])


class WhileTracing(_JAXOnlyOp):
    """Evaluate `op` while tracing if its inputs are static; give a scan its sizes as constants."""

    __props__ = ("op",)

    def __init__(self, op: Op) -> None:
        self.op = op

    def __str__(self) -> str:
        return f"WhileTracing{{{self.op}}}"

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [output.type() for output in self.op.make_node(*inputs).outputs])


def unwrap_op(op: Op) -> Op:
    return op.op if isinstance(op, WhileTracing) else op


def make_sizes_static(fgraph: FunctionGraph) -> None:
    """Wrap each node that computes a size, or is a scan that needs one, in `WhileTracing`."""
    consumers = {
        node: indices for node in fgraph.toposort() if (indices := _find_size_inputs(node))
    }

    def list_sizes() -> list[Variable]:
        return [node.inputs[index] for node, indices in consumers.items() for index in indices]

    for source in filter(_is_integer_input, _find_sources(list_sizes())):
        _make_input_static(fgraph, source)

    # The wrapped nodes are copies, since other conversions inspect the ops that made their inputs.
    sizes, copies = list_sizes(), dict[Variable, Variable]()
    for node in toposort(sizes, blockers=_find_sources(sizes)):
        if not isinstance(node.op, JAXShapeTuple | StaticInput | WhileTracing):
            copy = WhileTracing(node.op).make_node(*(copies.get(v, v) for v in node.inputs))
            copies.update(zip(node.outputs, copy.outputs, strict=True))
    for node, indices in consumers.items():
        for index in indices:
            if (size := node.inputs[index]) in copies:
                fgraph.change_node_input(node, index, copies[size], reason="make_sizes_static")
    for node in consumers:
        if isinstance(node.op, Scan):
            outputs = WhileTracing(node.op).make_node(*node.inputs).outputs
            fgraph.replace_all(zip(node.outputs, outputs, strict=True), reason="make_sizes_static")


def _find_size_inputs(node: Apply) -> list[int]:
    """Return the indices of the inputs on which the size of a draw, or its check, depends."""
    op, input_count = unwrap_op(node.op), len(node.inputs)
    if isinstance(op, Draw):
        indices = op.split_inputs(range(input_count)).size
        return [index for index in indices if not isinstance(node.inputs[index], Constant)]
    if isinstance(op, CheckRowCount):
        return [1]
    if not isinstance(op, Scan):
        return []
    inner_nodes = toposort(op.inner_outputs)
    sources = _find_sources(n.inputs[i] for n in inner_nodes for i in _find_size_inputs(n))
    return [index for index, v in _map_non_sequences(op, input_count).items() if v in sources]


def _map_non_sequences(op: Scan, input_count: int) -> dict[int, Variable]:
    """Return the inner variable of each non-sequence, by the index of the outer input."""
    inner_inputs = op.inner_non_seqs(op.inner_inputs)
    return dict(enumerate(inner_inputs, input_count - len(inner_inputs)))


def _find_sources(sizes: Iterable[Variable]) -> list[Variable]:
    """Return the inputs, constants, shapes, samples and scan outputs that `sizes` derive from."""

    def is_source(variable: Variable) -> bool:
        node = variable.owner
        return node is None or isinstance(node.op, Shape | Shape_i | Draw | Scan)

    ancestors = walk(sizes, lambda variable: () if is_source(variable) else variable.owner.inputs)
    return list(filter(is_source, ancestors))


def _is_integer_input(variable: Variable) -> bool:
    if variable.owner or isinstance(variable, Constant):
        return False
    return (
        isinstance(variable.type, pt.TensorType) and not variable.ndim and "int" in variable.dtype
    )


def _make_input_static(fgraph: FunctionGraph, variable: Variable) -> None:
    static = StaticInput()(JAXShapeTuple()(variable))
    for client, index in list(fgraph.clients[variable]):
        if not isinstance(client.op, JAXShapeTuple):
            fgraph.change_node_input(client, index, static, reason="make_sizes_static")


def _is_static(value: object) -> bool:
    return not isinstance(value, jax.core.Tracer)


@jax_funcify.register(StaticInput)
def _funcify_static_input(op: StaticInput, node: Apply, **kwargs: object) -> Callable[..., Any]:
    dtype = node.outputs[0].dtype
    return lambda items: np.asarray(items[0], dtype) if _is_static(items[0]) else items[0]


@jax_funcify.register(WhileTracing)
def _funcify_while_tracing(op: WhileTracing, node: Apply, **kwargs: object) -> Callable[..., Any]:
    def convert_op(wrapped: Op) -> Callable[..., Any]:
        return jax_funcify(wrapped, node=wrapped.make_node(*node.inputs), **kwargs)

    def evaluate_eagerly(*values: Any) -> Any:
        with jax.ensure_compile_time_eval():
            return convert_op(op.op)(*values)

    def run_specialized_scan(*values: Any) -> Any:
        scan, non_sequences = op.op, _map_non_sequences(op.op, len(values))
        constants = {
            non_sequences[i]: pt.constant(np.asarray(values[i], non_sequences[i].dtype))
            for i in _find_size_inputs(node)
            if _is_static(values[i])
        }
        inputs = {variable: variable.type() for variable in scan.inner_inputs}
        outputs = rebuild_graph(scan.inner_outputs, inputs | constants)
        return convert_op(layout.clone_scan(scan, list(inputs.values()), outputs))(*values)

    return run_specialized_scan if isinstance(op.op, Scan) else evaluate_eagerly
