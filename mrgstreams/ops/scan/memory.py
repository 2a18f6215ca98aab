"""Rewrites that reduce the memory and copying that a scan spends on random states.

`Scan` copies a state into its trace at every step, and keeps the whole trace for a gradient, which
redraws each step's noise. With Theano's 15,360 substreams that is 369 KB a step, for any draw size.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.traversal import explicit_graph_inputs, graph_inputs
from pytensor.scan.op import Scan

from mrgstreams.engine.kernel import DEFAULT_NSTREAMS
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.scan import layout
from mrgstreams.ops.scan.inner_graph import InnerGraph
from mrgstreams.ops.state import StateVariable
from mrgstreams.ops.traversal import rebuild_graph


def drop_buffers(fgraph: FunctionGraph) -> None:
    """Make a state untraced if only its final value is used, so that it can advance in place."""
    for node in _iterate_scans(fgraph):
        _drop_scan_buffers(fgraph, node)


def keep_samples(fgraph: FunctionGraph) -> None:
    """Give a gradient scan each step's samples instead of its states, where they are smaller."""
    if any(isinstance(n.op, Scan) and layout.is_gradient_scan(n.op) for n in fgraph.apply_nodes):
        for node in _iterate_scans(fgraph):
            _keep_scan_samples(fgraph, node)


def _iterate_scans(fgraph: FunctionGraph) -> Iterator[Apply]:
    """Yield the `Scan` nodes in topological order, skipping any that the caller has replaced."""
    if any(isinstance(node.op, Scan) for node in fgraph.apply_nodes):
        for node in fgraph.toposort():
            if isinstance(node.op, Scan) and node in fgraph.apply_nodes:
                yield node


def _drop_scan_buffers(fgraph: FunctionGraph, node: Apply) -> None:
    op, last_rows_by_index = node.op, {}
    updates, traces = op.inner_sitsot_outs(op.inner_outputs), op.outer_sitsot_outs(node.outputs)
    for index, (update, trace) in enumerate(zip(updates, traces, strict=True)):
        draw = update.owner
        is_state = draw and isinstance(draw.op, Draw) and update is not draw.outputs[-1]
        if is_state and (last_rows := _find_last_rows(fgraph, trace)):
            last_rows_by_index[index] = last_rows
    if not last_rows_by_index:
        return
    graph = InnerGraph(node)
    outputs = layout.convert_to_untraced(node, graph.inputs, graph.outputs, [*last_rows_by_index])
    replacements = dict(zip(node.outputs, outputs, strict=True))
    for index, last_rows in last_rows_by_index.items():
        final_value = replacements.pop(traces[index])
        fgraph.replace_all([(row, final_value) for row in last_rows], reason="drop_buffers")
    fgraph.replace_all(
        [(old, new) for old, new in replacements.items() if old in fgraph.clients],
        reason="drop_buffers",
    )


def _find_last_rows(fgraph: FunctionGraph, trace: Variable) -> list[Variable] | None:
    """Return the variables that equal `trace[-1]`, or None if `fgraph` uses any other row."""
    last_rows, suffixes = [], [trace]
    for suffix in suffixes:
        for client, _ in fgraph.clients[suffix]:
            if client.outputs and layout.is_last_row(client.outputs[0], suffix):
                last_rows.append(client.outputs[0])
            elif client.outputs and layout.is_step_outputs(client.outputs[0], trace):
                suffixes.append(client.outputs[0])
            else:
                return None
    return last_rows


class _Redraw(NamedTuple):
    """A draw in a gradient scan that the forward scan can compute instead."""

    sample: Variable  # in the gradient scan's inner graph
    states: Variable  # the outer sequence that `sample` is drawn from
    forward_sample: Variable  # the same sample, in the forward scan's inner graph


def _keep_scan_samples(fgraph: FunctionGraph, node: Apply) -> None:
    traces = layout.get_traces(node)
    states = {
        buffer: state
        for buffer in traces
        if isinstance(state := layout.get_initial_value(buffer), StateVariable)
    }
    gradient_nodes = {n for buffer in states for n in _find_gradient_scans(fgraph, traces[buffer])}
    if not gradient_nodes:
        return
    forward = InnerGraph(node)
    selected_states = {
        inner_state
        for buffer, state in states.items()
        for inner_state in forward.inputs_by_outer[buffer]
        if _is_sample_smaller(forward, forward.get_feedback(inner_state)[0].owner, state)
    }
    gradients = [InnerGraph(other) for other in fgraph.toposort() if other in gradient_nodes]
    redraws = {graph: _find_redraws(graph, forward, selected_states) for graph in gradients}
    samples = [redraw.forward_sample for group in redraws.values() for redraw in group]
    if not samples:
        return
    stacked = dict(zip(samples, _add_nit_sots(fgraph, forward, samples), strict=True))
    for gradient, group in redraws.items():
        sequences = {
            sample: layout.replace_reversed_source(state_sequence, stacked[forward_sample])
            for sample, state_sequence, forward_sample in group
        }
        if sequences:
            _add_sequences(fgraph, gradient, sequences)


def _find_gradient_scans(fgraph: FunctionGraph, trace: Variable) -> Iterator[Apply]:
    """Yield the gradient scans that take a slice of `trace` as an input."""
    slices = [trace]
    for value in slices:
        for node, _ in fgraph.clients[value]:
            if isinstance(node.op, Scan) and layout.is_gradient_scan(node.op):
                yield node
            elif node.outputs and layout.is_row_slice(node.outputs[0]):
                slices.append(node.outputs[0])


def _is_sample_smaller(graph: InnerGraph, draw: Apply | None, state: StateVariable) -> bool:
    """Estimate whether one sample of `draw` takes less memory than the table of `state`."""
    if not (draw and isinstance(draw.op, Draw)):
        return False
    table, sample = state.get_value(borrow=True), draw.outputs[-1]
    if None not in sample.type.shape:
        return math.prod(sample.type.shape) * np.dtype(sample.dtype).itemsize <= table.nbytes
    # A sample shaped like a step's values is comparable to what the gradient already stores.
    # One of any other shape, such as that of the weights, may be far larger.
    inputs = draw.op.split_inputs(draw.inputs)
    return (
        len(table) > DEFAULT_NSTREAMS
        and inputs.rows is None
        and any(map(graph.is_varying_input, graph_inputs(inputs.size)))
        and graph.are_invariant(inputs.size)
    )


def _find_redraws(
    gradient: InnerGraph, forward: InnerGraph, forward_states: set[Variable]
) -> list[_Redraw]:
    """Return the draws of `gradient` from `forward_states` whose inputs `forward` also has."""
    forward_inputs, redraws = _match_inputs(gradient, forward), []
    for state in (value for value in forward_inputs if forward_inputs[value] in forward_states):
        samples = [node.outputs[-1] for node in gradient.clients.get(state, ())]
        if all(isinstance(sample.owner.op, Draw) for sample in samples) and all(
            value in forward_inputs for value in explicit_graph_inputs(samples)
        ):
            pairs = zip(samples, rebuild_graph(samples, forward_inputs), strict=True)
            redraws += [_Redraw(old, gradient.ports[state].outer, new) for old, new in pairs]
    return redraws


def _match_inputs(gradient: InnerGraph, forward: InnerGraph) -> dict[Variable, Variable]:
    """Map inner inputs of `gradient` to those of `forward` that hold the same values."""
    buffers, matches = {trace: buffer for buffer, trace in forward.traces.items()}, {}
    for value, port in gradient.ports.items():
        is_varying = gradient.is_varying_input(value)
        source = layout.get_reversed_source(port.outer) if is_varying else port.outer
        if source is None or port.feedback_indices:
            continue
        trace = source.owner.inputs[0] if layout.is_row_slice(source) else None
        is_carried = trace in buffers and layout.is_step_inputs(source, trace)
        for candidate in forward.inputs_by_outer.get(buffers[trace] if is_carried else source, ()):
            if (
                forward.is_varying_input(candidate) == is_varying
                and bool(forward.get_feedback(candidate)) == is_carried
            ):
                matches[value] = candidate
    return matches


def _add_nit_sots(
    fgraph: FunctionGraph, graph: InnerGraph, values: list[Variable]
) -> list[Variable]:
    """Make the scan of `graph` stack the inner `values` of every step, and return the stacks."""
    node, count = graph.node, len(values)
    op = layout.clone_scan(
        node.op,
        graph.inputs,
        layout.insert_variables(graph.outputs, (layout.get_inner_nit_sot_end(node.op), values)),
        n_nit_sot=node.op.info.n_nit_sot + count,
    )
    input_index, output_index = layout.get_outer_nit_sot_ends(node.op)
    inputs = layout.insert_variables(node.inputs, (input_index, [node.inputs[0]] * count))
    outputs = op(*inputs, return_list=True)
    old_outputs = outputs[:output_index] + outputs[output_index + count :]
    fgraph.replace_all(zip(node.outputs, old_outputs, strict=True), reason="keep_samples")
    return outputs[output_index : output_index + count]


def _add_sequences(
    fgraph: FunctionGraph, graph: InnerGraph, sequences: dict[Variable, Variable]
) -> None:
    """Make the scan of `graph` read each inner key of `sequences` from the outer value.

    PyTensor's rewrites then remove the inputs that are no longer used.
    """
    node, new_inputs = graph.node, {value: value.type() for value in sequences}
    op = layout.clone_scan(
        node.op,
        [*new_inputs.values(), *graph.inputs],
        rebuild_graph(graph.outputs, new_inputs),
        n_seqs=node.op.info.n_seqs + len(sequences),
    )
    outputs = op(node.inputs[0], *sequences.values(), *node.inputs[1:], return_list=True)
    fgraph.replace_all(zip(node.outputs, outputs, strict=True), reason="keep_samples")
