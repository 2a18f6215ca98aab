"""Detecting arithmetic on a bfloat16 draw, which a graph holds as uint16 bit patterns."""

from collections.abc import Iterable, Sequence

from pytensor import scalar
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.extra_ops import CumOp, SearchsortedOp, Unique
from pytensor.tensor.math import Argmax, Dot
from pytensor.tensor.sort import ArgSortOp, SortOp
from pytensor.tensor.subtensor import AdvancedSubtensor

from mrgstreams.ops import internals
from mrgstreams.ops.deferred_error import DeferredError
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.scan.inner_graph import InnerGraph

# Scalar ops whose result is valid for bit patterns.
_SELECTIONS = scalar.Cast | scalar.Identity | scalar.Second | scalar.Switch
_BITWISE_OPS = scalar.BinaryBitOp | scalar.UnaryBitOp | scalar.EQ | scalar.NEQ
# Ops that add or order their inputs, and whose outputs may be integers.
_NUMERIC_OPS = Argmax | ArgSortOp | CAReduce | CumOp | Dot | SearchsortedOp | SortOp | Unique


class BitPatternError(DeferredError):
    error_type = TypeError


def validate_bfloat16_uses(fgraph: FunctionGraph) -> None:
    """Make compilation raise `TypeError` if `fgraph` computes with the bits of a bfloat16 draw."""
    if not any(map(_creates_bit_patterns, fgraph.apply_nodes)):
        return
    try:
        _propagate_bit_patterns(fgraph.outputs, ())
    except TypeError as error:
        for index, output in enumerate(fgraph.outputs):
            failure = BitPatternError(str(error)).make_node(output).outputs[0]
            fgraph.change_node_input(*fgraph.get_output_client(index), failure, reason="bfloat16")


def _creates_bit_patterns(node: Apply) -> bool:
    op = internals.get_core_op(node.op)
    if isinstance(op, HasInnerGraph):
        return any(map(_creates_bit_patterns, toposort(op.inner_outputs)))
    return isinstance(op, Draw) and op.dtype == "bfloat16"


def _propagate_bit_patterns(
    outputs: Sequence[Variable], sources: Iterable[Variable]
) -> set[Variable]:
    """Return the variables that hold bit patterns, given that the inputs `sources` do."""
    patterns = set(sources)
    for node in toposort(outputs):
        has_pattern_input = not patterns.isdisjoint(_get_value_inputs(node))
        if has_pattern_input and _is_arithmetic(node, patterns):
            raise TypeError(
                f"{node.op} would compute with the uint16 bit patterns of a draw with "
                "dtype='bfloat16', since PyTensor has no such dtype. Convert the draw with "
                "mrgstreams.bfloat16_to_float32(sample), or use dtype='float32'"
            )
        if not (has_pattern_input or _creates_bit_patterns(node)):
            continue
        if isinstance(node.op, Scan):
            graph = InnerGraph(node)
            inner_sources = [v for v, port in graph.ports.items() if port.outer in patterns]
            if _propagate_bit_patterns(graph.outputs, inner_sources).isdisjoint(graph.outputs):
                continue
        if not (_is_lookup(node, patterns) or _has_scalar_op(node, _BITWISE_OPS)):
            patterns.update(output for output in node.outputs if _can_hold_bit_patterns(output))
    return patterns


def _get_value_inputs(node: Apply) -> Sequence[Variable]:
    """Omit the input that gives only its shape to `ones_like` and the like."""
    return node.inputs[1:] if _has_scalar_op(node, scalar.Second) else node.inputs


def _is_arithmetic(node: Apply, patterns: set[Variable]) -> bool:
    op = internals.get_core_op(node.op)
    if isinstance(op, Scan) or _is_lookup(node, patterns) or _has_scalar_op(node, _BITWISE_OPS):
        return False
    if isinstance(op, Elemwise) and not _has_scalar_op(node, _SELECTIONS):
        return True
    if isinstance(op, _NUMERIC_OPS):
        return True
    # A user's op may decode the bits itself.
    is_builtin = type(op).__module__.startswith("pytensor.")
    return is_builtin and any("float" in _get_dtype(output) for output in node.outputs)


def _can_hold_bit_patterns(output: Variable) -> bool:
    """Accept a wider integer only from a cast or a `switch`, since a shape is an integer too."""
    dtype = _get_dtype(output)
    return dtype == "uint16" or ("int" in dtype and _has_scalar_op(output.owner, _SELECTIONS))


def _is_lookup(node: Apply, patterns: set[Variable]) -> bool:
    """Return whether the bit patterns are only indices, as in `bfloat16_to_float32`."""
    is_indexing = isinstance(internals.get_core_op(node.op), AdvancedSubtensor)
    return is_indexing and node.inputs[0] not in patterns


def _has_scalar_op(node: Apply, scalar_op_type: type) -> bool:
    return isinstance(node.op, Elemwise) and isinstance(node.op.scalar_op, scalar_op_type)


def _get_dtype(variable: Variable) -> str:
    return getattr(variable.type, "dtype", "")
