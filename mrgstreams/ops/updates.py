"""Finding the next value of a random state, from the graph that consumes it.

`find_uses` is the analysis. `find_next_state` is the library's policy, under which a state has one
consumer. `compat/random/states.py` applies Theano's policy to the same analysis.
"""

from collections.abc import Iterator
from typing import NamedTuple

import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.basic import Apply, Variable, equal_computations
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan
from pytensor.tensor.random.op import RNGConsumerOp

from mrgstreams.engine.kernel import Source
from mrgstreams.ops import internals
from mrgstreams.ops.deferred_error import DeferredError
from mrgstreams.ops.draw import Draw, DrawInputs
from mrgstreams.ops.scan import layout, steps
from mrgstreams.ops.scan.inner_graph import Clients, InnerGraph
from mrgstreams.ops.traversal import rebuild_graph, simplify_lengths
from mrgstreams.stored import Stored

_CONFLICT_MESSAGE = (
    "two different computations draw from one random state, so would share their noise. This "
    "happens when a graph and an altered clone of it are compiled together. Make a draw for each, "
    "or pass the state's update in updates= if the noise is meant to be shared"
)
_OPAQUE_OP_MESSAGE = (
    "a random state reaches {} in a way that hides its updates, so would repeat its noise. "
    "Draw outside that op and pass the sample in, or draw inside it from a Key"
)
_VARYING_SIZE_MESSAGE = (
    "a draw made outside a scan is cloned into its step with a size or count that may differ "
    "between steps, so its state has no single update. Make the draw inside the step"
)
_UNCARRIED_MESSAGE = (
    "a draw was made in the step of a loop that does not carry its state, so would repeat its "
    "noise at every step. If building that loop raised an exception, make the draw again; "
    "otherwise upgrade mrgstreams, or draw from key.fold_in(step_index)"
)
_UNBOUND_MESSAGE = (
    "a random state's update was not resolved, because the mode excludes the rewrite "
    "mrgstreams_bind_updates; pass updates=mrgstreams.collect_updates(outputs)"
)


class NoiseReuseError(ValueError):
    """A graph cannot advance one of its states, so would give the same noise twice."""


class NextState(Stored, DeferredError):
    """The placeholder for a state's update. Compilation fails unless it has been resolved."""

    error_type = NoiseReuseError


def create_placeholder(state: Variable, problem: str = _UNBOUND_MESSAGE) -> Variable:
    """Return a `NextState` of `state`. Bypasses `Op.__call__`, which may compute a test value."""
    return NextState(problem).make_node(state).outputs[0]


class StateUse(NamedTuple):
    """One consumer of a state."""

    next_state: Variable
    is_redraw: bool = False  # whether a gradient repeats the draw, with other parameters
    is_per_step: bool = False  # whether a scan carries the state and draws at each step
    trace: tuple[InnerGraph, Variable] | None = None  # that scan and its buffer, if it has one


def find_next_state(state: Variable, clients: Clients) -> Variable:
    """Return the value of `state` after the graph of `clients` has run: `state` if it is unused.

    Raises `NoiseReuseError` unless all its uses are the same draw.
    """
    uses = find_uses(state, clients)
    if not uses:
        return state
    if steps.get_open_step_count(state) and not steps.is_step_local(state):
        raise NoiseReuseError(_UNCARRIED_MESSAGE)
    if not all(_are_same_draw(uses[0], other) for other in uses[1:]):
        raise NoiseReuseError(_CONFLICT_MESSAGE)
    return uses[0].next_state


def find_uses(state: Variable, clients: Clients) -> list[StateUse]:
    """Return the consumers of `state`, with redraws last. A graph may have only the redraw.

    Raises `NoiseReuseError` for a consumer whose next state cannot be determined.
    """
    uses = [
        use
        for node, value in _find_consumers(state, clients)
        for use in _find_node_uses(state, node, value, clients)
    ]
    return sorted(uses, key=lambda use: use.is_redraw)


def _find_consumers(state: Variable, clients: Clients) -> Iterator[tuple[Apply, Variable]]:
    """Yield each node that may draw from `state`, with the input that is derived from `state`."""
    derived, dtype = [state], getattr(state.type, "dtype", None)
    for value in derived:
        for node in clients.get(value, ()):
            if node not in clients.is_draw_cache:
                clients.is_draw_cache[node] = _is_stateful_draw(node)
            if clients.is_draw_cache[node]:
                yield node, value
            elif dtype and not (isinstance(node.op, NextState) or _reads_only_shape(node, value)):
                copies = (v for v in node.outputs if getattr(v.type, "dtype", None) == dtype)
                derived += [copy for copy in copies if copy not in derived]


def _reads_only_shape(node: Apply, value: Variable) -> bool:
    """Detect `zeros_like(value)`, which creates a state's tangent."""
    return node.op == pt.second and node.inputs[1] is not value


def _is_stateful_draw(node: Apply) -> bool:
    """Return whether `node`, or a node of its inner graph, consumes a random state."""
    op = internals.get_core_op(node.op)
    if isinstance(op, HasInnerGraph):
        return any(map(_is_stateful_draw, toposort(op.inner_outputs)))
    if isinstance(op, Draw):
        return op.spec.source != Source.SEED
    return _has_draw_signature(node)


def _has_draw_signature(node: Apply) -> bool:
    """Detect `(state, ...) -> (next_state, sample)`, the convention of Theano and PyTensor."""
    if len(node.outputs) != 2 or not node.inputs:
        return False
    if type(node.op).__module__.startswith("pytensor."):
        return isinstance(node.op, RNGConsumerOp)
    return node.inputs[0].type.in_same_class(node.outputs[0].type)


def _find_node_uses(
    state: Variable, node: Apply, value: Variable, clients: Clients
) -> Iterator[StateUse]:
    op = node.op
    if isinstance(op, Scan):
        yield from _find_scan_uses(state, clients.get_inner_graph(node), value)
    elif value is not state:
        raise NoiseReuseError(_OPAQUE_OP_MESSAGE.format(op))
    elif isinstance(op, Draw):
        advancing = (
            node if op.advances else op.replace_source(Source.ADVANCE).make_node(*node.inputs)
        )
        yield StateUse(advancing.outputs[0], is_redraw=not op.advances)
    elif isinstance(op, OpFromGraph):  # such as a distribution of PyMC
        yield StateUse(_find_returned_state(state, node))
    elif _has_draw_signature(node) and node.inputs[0] is state:
        yield StateUse(node.outputs[0])
    else:
        raise NoiseReuseError(_OPAQUE_OP_MESSAGE.format(op))


def _find_returned_state(state: Variable, node: Apply) -> Variable:
    """Return the output of the `OpFromGraph` at `node` that is the next value of `state`."""
    inputs = {value: value.type() for value in node.op.inner_inputs}
    outputs = rebuild_graph(node.op.inner_outputs, inputs)
    inner_state = inputs[node.op.inner_inputs[node.inputs.index(state)]]
    next_state = find_next_state(inner_state, Clients(outputs))
    if next_state not in outputs:
        raise NoiseReuseError(_OPAQUE_OP_MESSAGE.format(node.op))
    return node.outputs[outputs.index(next_state)]


def _find_scan_uses(state: Variable, graph: InnerGraph, value: Variable) -> Iterator[StateUse]:
    node = graph.node
    if value in graph.traces and layout.get_initial_value(value) is state:
        inner_state = graph.inputs_by_outer[value][0]
        if graph.get_feedback(inner_state) != [inner_state] or inner_state in graph.clients:
            yield StateUse(graph.traces[value][-1], is_per_step=True, trace=(graph, value))
    elif value is not state:
        raise NoiseReuseError(_OPAQUE_OP_MESSAGE.format(node.op))
    elif state in (final_values := layout.get_untraced_outputs(node)):
        yield StateUse(final_values[state], is_per_step=True)
    else:
        yield from _find_closure_uses(state, graph)


def _find_closure_uses(state: Variable, graph: InnerGraph) -> Iterator[StateUse]:
    """Yield the draws that `scan` copied into its step, which have the same noise at each step."""
    for inner_state in graph.inputs_by_outer[state]:
        if graph.is_varying_input(inner_state):
            raise NoiseReuseError(_OPAQUE_OP_MESSAGE.format(graph.node.op))
        for use in find_uses(inner_state, graph.clients):
            if not graph.are_invariant(_get_advance_inputs(use)):
                raise NoiseReuseError(_VARYING_SIZE_MESSAGE)
            is_redraw = layout.is_gradient_scan(graph.node.op) and _is_single_draw(use)
            yield StateUse(graph.hoist_first_step(use.next_state), use.is_redraw or is_redraw)


def _get_advance_inputs(use: StateUse) -> list[Variable]:
    """Return the variables that determine how far `use` advances its state."""
    if not _is_single_draw(use):
        return [use.next_state]
    inputs = _get_draw_inputs(use)
    return [*inputs.size, *(value for value in inputs.parameters if "int" in value.dtype)]


def _are_same_draw(use: StateUse, other: StateUse) -> bool:
    if equal_computations([use.next_state], [other.next_state]):
        return True
    if use.trace and other.trace:  # forward mode builds a second scan, with more outputs
        graph, buffer = use.trace
        return graph.has_equal_trace(buffer, *other.trace)
    if not other.is_redraw or not _is_single_draw(use):
        return False
    size, other_size = _get_draw_inputs(use).size, _get_draw_inputs(other).size
    if len(size) != len(other_size):
        return False
    if equal_computations(size, other_size):
        return True
    lengths = simplify_lengths([*size, *other_size])
    return equal_computations(lengths[: len(size)], lengths[len(size) :])


def _is_single_draw(use: StateUse) -> bool:
    return isinstance(use.next_state.owner.op, Draw)


def _get_draw_inputs(use: StateUse) -> DrawInputs[Variable]:
    node = use.next_state.owner
    return node.op.split_inputs(node.inputs)
