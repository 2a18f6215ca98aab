"""Making a loop carry, from step to step, the random states that its step function created.

This has to happen when the `Scan` node is built, since a gradient is derived from that node before
any rewrite runs. PyTensor has no hook there, so importing this module overrides `Scan.__call__`.
The override has no effect on a loop that has none of our states.
"""

import sys
from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.traversal import explicit_graph_inputs, graph_inputs, toposort
from pytensor.scan.op import Scan

from mrgstreams.ops.key_words import KeyWords
from mrgstreams.ops.scan import layout, steps
from mrgstreams.ops.scan.inner_graph import Clients, InnerGraph
from mrgstreams.ops.shared_state import SharedState
from mrgstreams.ops.traversal import rebuild_graph
from mrgstreams.ops.updates import NextState, NoiseReuseError, create_placeholder, find_next_state


def _call_scan(op: Scan, *inputs: Variable, **options: Any) -> Variable | list[Variable]:
    caller = sys._getframe(1)
    states = steps.get_step_states(caller)
    if not steps.is_trusted_caller(caller):
        _validate_no_invariant_noise(op, inputs)
    if not (states or (steps.is_builder_frame(caller) and _has_placeholders(op))):
        return super(Scan, op).__call__(*inputs, **options)

    node = op.make_node(*inputs)
    roots = set(graph_inputs(op.outer_non_seqs(node.inputs)))
    uncarried = [state for state in states if state in roots]
    if uncarried:
        node = _add_carries(InnerGraph(node), uncarried)
    outputs = _bind_placeholders(node)
    for state in uncarried:
        state.default_update = None  # as `scan` does for the shared variables that it carries
    steps.close_step(caller)

    # The caller indexes the outputs by the layout of `op`.
    del outputs[op.n_tap_outs : node.op.n_tap_outs]
    del outputs[op.info.n_outer_outputs :]
    return outputs if len(outputs) != 1 or options.get("return_list") else outputs[0]


def _validate_no_invariant_noise(op: Scan, inputs: Sequence[Variable]) -> None:
    """Raise if a loop from an unknown builder, whose step we cannot delimit, would repeat noise."""
    non_sequences = [value for value in op.outer_non_seqs(inputs) if isinstance(value, Variable)]
    if any(isinstance(root, SharedState) for root in graph_inputs(non_sequences)):
        raise NoiseReuseError(
            "a non-sequence of this Scan depends on a stateful draw, whose noise would be the same "
            "at every step. Build the loop with pytensor.scan or pytensor.loop, pass the samples "
            "as a sequence, or draw from a Key with an explicit seed"
        )


def _is_placeholder(value: Variable) -> bool:
    return value.owner is not None and isinstance(value.owner.op, NextState)


def _has_placeholders(op: Scan) -> bool:
    return any(map(_is_placeholder, op.inner_outputs))


def _bind_placeholders(node: Apply) -> list[Variable]:
    """Return the outputs of the scan at `node`, with each inner `NextState` resolved."""
    op, unused_states = node.op, {}
    if _has_placeholders(op):
        graph = InnerGraph(node)
        updates = {
            output: find_next_state(output.owner.inputs[0], graph.clients)
            for output in filter(_is_placeholder, graph.outputs)
        }
        op = layout.clone_scan(op, graph.inputs, [updates.get(v, v) for v in graph.outputs])
        for port in (graph.ports[update] for update in updates.values() if update in graph.ports):
            if port.outer in graph.traces:
                unused_states[graph.traces[port.outer].index] = layout.get_initial_value(port.outer)
    outputs = op(*node.inputs, return_list=True)
    for index, state in unused_states.items():
        # No step draws from this state, but another variable's update may. The update that `scan`
        # takes from the last row of the trace must not override that draw's.
        outputs[index] = pt.stack([state, create_placeholder(state)])
    return outputs


def _add_carries(graph: InnerGraph, states: Sequence[SharedVariable]) -> Apply:
    """Rebuild the scan of `graph` to carry `states`, with placeholders for their updates."""
    node, op, info = graph.node, graph.node.op, graph.node.op.info
    inner_states = {state: state.type() for state in states}
    outputs, non_sequences = _move_draws_inside(graph, inner_states)

    # A gradient redraws each step's noise from the trace of a table. A generator has no trace, so
    # where possible its keys are drawn in advance and passed as a sequence.
    traced = [state for state in states if isinstance(state.type, pt.TensorType)]
    untraced, sequences = [], {}
    for state in (state for state in states if state not in traced):
        clients = Clients(outputs)
        draws = clients.get(inner_states[state], [])
        draws = [*draws, *(client for draw in draws for client in clients.get(draw.outputs[0], ()))]
        keys = _draw_keys_in_advance(node, state, draws, non_sequences)
        if keys is None:
            untraced.append(state)
        else:
            sequences[keys] = draws[0].outputs[1].type()
            outputs = rebuild_graph(outputs, {draws[0].outputs[1]: sequences[keys]})
    traced_inputs = [inner_states[state] for state in traced]
    untraced_inputs = [inner_states[state] for state in untraced]

    input_end = len(graph.inputs) - info.n_non_seqs
    inner_inputs = layout.insert_variables(
        graph.inputs[:input_end],
        (0, list(sequences.values())),
        (input_end - info.n_untraced_sit_sot, traced_inputs),
        (input_end, [*untraced_inputs, *non_sequences.values()]),
    )
    inner_outputs = layout.insert_variables(
        outputs,
        (
            layout.get_inner_nit_sot_end(op) - info.n_nit_sot,
            list(map(create_placeholder, traced_inputs)),
        ),
        (len(outputs) - info.as_while, list(map(create_placeholder, untraced_inputs))),
    )
    outer_inputs = layout.insert_variables(
        node.inputs[: len(node.inputs) - info.n_non_seqs],
        (1, list(sequences)),
        (op.untraced_sit_sot_arg_offset, [layout.create_buffer(s, node.inputs[0]) for s in traced]),
        (op.nit_sot_arg_offset, untraced),
    )
    new_op = layout.clone_scan(
        op,
        inner_inputs,
        inner_outputs,
        n_seqs=info.n_seqs + len(sequences),
        sit_sot_in_slices=((-1,),) * (info.n_sit_sot + len(traced)),
        n_untraced_sit_sot=info.n_untraced_sit_sot + len(untraced),
        n_non_seqs=len(non_sequences),
    )
    return new_op.make_node(*outer_inputs, *non_sequences)


def _draw_keys_in_advance(
    node: Apply, rng: Variable, draws: list[Apply], non_sequences: dict[Variable, Variable]
) -> Variable | None:
    """Return the key words of every step of the scan at `node`, as an outer variable.

    `draws` are the inner clients of `rng` and of its successor. Returns None if the number of words
    is not known before the scan runs, or if the step uses the generator in another way.
    """
    if node.op.info.as_while or len(draws) != 1 or not isinstance(draws[0].op, KeyWords):
        return None
    (draw,), outer_values = draws, {inner: outer for outer, inner in non_sequences.items()}
    _, size, low, high = draw.inputs
    if not set(explicit_graph_inputs([size])) <= set(outer_values):
        return None
    size, low, high = rebuild_graph([size, low, high], outer_values)
    return draw.op.make_node(rng, pt.stack([node.inputs[0], *size]), low, high).outputs[1]


def _move_draws_inside(
    graph: InnerGraph, inner_states: dict[Variable, Variable]
) -> tuple[list[Variable], dict[Variable, Variable]]:
    """Return new inner outputs, and a map from the new outer non-sequences to their inner inputs.

    `pytensor.loop` computes outside the loop whatever does not depend on the step's arguments.
    This moves back the part that depends on a key of `inner_states`.
    """
    op = graph.node.op
    outer_values = op.outer_non_seqs(graph.node.inputs)
    dependent, required = set(inner_states), []
    for node in toposort(outer_values):
        if not dependent.isdisjoint(node.inputs):
            dependent.update(node.outputs)
            required += [value for value in node.inputs if not isinstance(value, Constant)]
    non_sequences = {v: v.type() for v in (*outer_values, *required) if v not in dependent}
    inner_values = rebuild_graph(outer_values, inner_states | non_sequences)
    replacements = dict(zip(op.inner_non_seqs(graph.inputs), inner_values, strict=True))
    return rebuild_graph(graph.outputs, replacements), non_sequences


Scan.__call__ = _call_scan
