"""The rewrites that apply to draws under every linker, and their order."""

from pytensor.compile import SharedVariable
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.utils import InconsistencyError

from mrgstreams.engine.kernel import Source
from mrgstreams.ops import internals, thread_safety
from mrgstreams.ops.bfloat16 import validate_bfloat16_uses
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.internals import ALL_MODES, register_rewrite
from mrgstreams.ops.key_words import AdvancingRng
from mrgstreams.ops.scan.inner_graph import Clients
from mrgstreams.ops.scan.memory import drop_buffers, keep_samples
from mrgstreams.ops.shared_state import SharedState
from mrgstreams.ops.state import StateVariable
from mrgstreams.ops.updates import NextState, NoiseReuseError, create_placeholder, find_next_state


def bind_updates(fgraph: FunctionGraph) -> None:
    """Replace each `NextState` by the state's update, or by one that raises the reason for none."""
    placeholders = [
        node
        for state in fgraph.inputs
        if isinstance(state, SharedState)
        for node, _ in fgraph.clients[state]
        if isinstance(node.op, NextState)
    ]
    if not placeholders:
        return
    clients, updates = Clients(fgraph.outputs), {}
    for node in placeholders:
        try:
            update = find_next_state(node.inputs[0], clients)
        except NoiseReuseError as error:
            update = create_placeholder(node.inputs[0], str(error))
        updates[node.outputs[0]] = update
    fgraph.replace_all(updates.items(), reason="bind_updates")
    for placeholder in updates:
        internals.hide_from_debug_mode(fgraph, placeholder)


@node_rewriter([Draw])
def peek_if_state_is_unused(fgraph: FunctionGraph, node: Apply) -> dict[Variable, Variable] | None:
    if not node.op.advances or fgraph.clients[node.outputs[0]]:
        return None
    return {node.outputs[1]: node.op.replace_source(Source.PEEK)(*node.inputs)}


def advance_in_place(fgraph: FunctionGraph) -> None:
    """Let each draw overwrite its input state, where no other node needs the old value."""
    if not hasattr(fgraph, "destroyers"):
        return  # the mode excludes the destroy handler, which protects the state's other readers
    protected = internals.get_protected_variables(fgraph)

    def is_candidate(node: Apply) -> bool:
        if not isinstance(node.op, Draw) or not node.op.advances or node.op.inplace:
            return False
        state = node.inputs[0]
        # A user's shared variable may hold a read-only array, which Numba would still overwrite.
        is_user_owned = isinstance(state, SharedVariable) and not isinstance(state, StateVariable)
        return not (is_user_owned or state in protected or node.outputs[0] in protected)

    _make_in_place(fgraph, list(filter(is_candidate, fgraph.toposort())))


def _make_in_place(fgraph: FunctionGraph, nodes: list[Apply]) -> None:
    """Replace all `nodes` at once, bisecting on failure: validation is linear in the graph size."""
    replacements: dict[Variable, Variable] = {}
    for node in nodes:
        inputs = [replacements.get(value, value) for value in node.inputs]
        outputs = node.op.replace_source(Source.ADVANCE, inplace=True)(*inputs)
        replacements.update(zip(node.outputs, outputs, strict=True))
    try:
        if replacements:
            fgraph.replace_all_validate(list(replacements.items()), reason="advance_in_place")
    except InconsistencyError:
        if len(nodes) > 1:
            _make_in_place(fgraph, nodes[: len(nodes) // 2])
            _make_in_place(fgraph, nodes[len(nodes) // 2 :])


def prepare_generator_copies(fgraph: FunctionGraph) -> None:
    """PyTensor's JAX linker gives each function a copy of a shared generator."""
    for variable in fgraph.inputs:
        if isinstance(variable, AdvancingRng):
            variable.prepare_copy()


def guard_states(fgraph: FunctionGraph) -> None:
    linker = getattr(fgraph, "mrgstreams_linker", None)
    if linker != "jax":  # under which `HostStorage` detects concurrent updates
        thread_safety.guard_states(fgraph, holds_gil=linker == "numba")


_FIRST = internals.BEFORE_SCAN_REWRITES  # before any rewrite can remove a draw or reshape a scan

register_rewrite("bind_updates", bind_updates, _FIRST, *ALL_MODES)
register_rewrite("validate_bfloat16_uses", validate_bfloat16_uses, _FIRST, *ALL_MODES)
register_rewrite("prepare_generator_copies", prepare_generator_copies, _FIRST, "jax")
register_rewrite("keep_samples", keep_samples, _FIRST + 0.001, "fast_run")
# Early, to reduce the work of PyTensor's rewrites, and again once unused traces have been pruned.
register_rewrite("drop_buffers", drop_buffers, _FIRST + 0.002, "fast_run")
register_rewrite("drop_buffers_again", drop_buffers, internals.AFTER_SCANS_ARE_PRUNED, "fast_run")
register_rewrite("peek", in2out(peek_if_state_is_unused), internals.BEFORE_IN_PLACE, "fast_run")
register_rewrite("in_place", advance_in_place, internals.AFTER_SCAN_IN_PLACE, "fast_run", "inplace")
register_rewrite("guard_states", guard_states, internals.AFTER_ALL_IN_PLACE, *ALL_MODES)
