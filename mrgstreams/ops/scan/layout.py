"""The order and meaning of a `Scan` node's inputs and outputs.

In PyTensor's terms, a sit-sot is a value carried to the next step, whose history is returned as a
trace; an untraced sit-sot is carried with no history; and a nit-sot is an output that is not
carried. The outer input of a sit-sot is a buffer whose first row is the initial value.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from pytensor.graph.basic import Apply, Variable, equal_computations
from pytensor.scan.op import Scan
from pytensor.scan.utils import expand_empty
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import shape_padleft
from pytensor.tensor.subtensor import IncSubtensor, Subtensor


class Port(NamedTuple):
    """The source of one input of a scan's inner graph."""

    outer: Variable  # the input of the `Scan` node
    first_row: int | None  # the row of `outer` that the first step reads; None for all of it
    feedback_indices: Sequence[int]  # the inner outputs that later steps read instead


def get_ports(node: Apply) -> list[Port]:
    """Return a `Port` for each inner input of the `Scan` at `node`."""
    info, mappings = node.op.info, node.op.get_oinp_iinp_iout_oout_mappings()
    tap_groups = (*info.mit_mot_in_slices, *info.mit_sot_in_slices, *info.sit_sot_in_slices)
    first_rows = [0] * info.n_seqs + [tap - min(taps) for taps in tap_groups for tap in taps]
    return [
        Port(
            node.inputs[mappings["outer_inp_from_inner_inp"][index]],
            first_rows[index] if index < len(first_rows) else None,
            mappings["inner_out_from_inner_inp"][index],
        )
        for index in range(len(node.op.inner_inputs))
    ]


def is_gradient_scan(op: Scan) -> bool:
    return "grad_of_" in (op.name or "")


# Buffers and traces


def create_buffer(initial_value: Variable, step_count: Variable) -> Variable:
    return expand_empty(shape_padleft(initial_value), step_count)


def get_initial_value(buffer: Variable) -> Variable | None:
    """Invert `create_buffer`. Return None if `buffer` was built in another way."""
    if not (buffer.owner and isinstance(buffer.owner.op, IncSubtensor)):
        return None
    expansion = buffer.owner.inputs[1].owner
    if not (expansion and isinstance(expansion.op, DimShuffle)):
        return None
    is_padded = tuple(expansion.op.new_order) == ("x", *range(buffer.ndim - 1))
    return expansion.inputs[0] if is_padded else None


def get_traces(node: Apply) -> dict[Variable, Variable]:
    """Map each sit-sot's buffer to its trace: the initial value, then the value after each step."""
    op = node.op
    return dict(zip(op.outer_sitsot(node.inputs), op.outer_sitsot_outs(node.outputs), strict=True))


def get_untraced_outputs(node: Apply) -> dict[Variable, Variable]:
    """Map the initial value of each untraced sit-sot to its final value."""
    initial_values = node.op.outer_untraced_sit_sot(node.inputs)
    return dict(zip(initial_values, node.op.outer_untraced_sit_sot_outs(node.outputs), strict=True))


def is_row_slice(value: Variable) -> bool:
    """Return whether `value` is a slice of another tensor along the first axis."""
    node = value.owner
    has_one_index = node and isinstance(node.op, Subtensor) and len(node.op.idx_list) == 1
    return bool(has_one_index) and value.ndim == node.inputs[0].ndim


def is_step_inputs(value: Variable, trace: Variable) -> bool:
    """Return whether `value` is `trace[:-1]`, which a gradient scan iterates over in reverse."""
    return is_row_slice(value) and equal_computations([value], [trace[:-1]])


def is_step_outputs(value: Variable, trace: Variable) -> bool:
    """Return whether `value` is `trace[1:]`."""
    return is_row_slice(value) and equal_computations([value], [trace[1:]])


def is_last_row(value: Variable, trace: Variable) -> bool:
    return isinstance(value.owner.op, Subtensor) and equal_computations([value], [trace[-1]])


def get_reversed_source(sequence: Variable) -> Variable | None:
    """Return `source` if `sequence` is `source[::-1][:step_count]`, as in a gradient scan."""
    if is_row_slice(sequence) and is_row_slice(reversed_rows := sequence.owner.inputs[0]):
        return reversed_rows.owner.inputs[0]
    return None


def replace_reversed_source(sequence: Variable, source: Variable) -> Variable:
    """Reverse and truncate `source` as the gradient scan's `sequence` is."""
    truncation = sequence.owner
    reversal = truncation.inputs[0].owner
    return truncation.op(reversal.op(source, *reversal.inputs[1:]), *truncation.inputs[1:])


# Building a modified scan


def get_inner_nit_sot_end(op: Scan) -> int:
    """Return the index that follows the last nit-sot in the inner outputs."""
    return len(op.inner_outputs) - op.info.n_untraced_sit_sot - op.info.as_while


def get_outer_nit_sot_ends(op: Scan) -> tuple[int, int]:
    """Return the index that follows the last nit-sot in the node's inputs, and in its outputs."""
    return op.nit_sot_arg_offset + op.info.n_nit_sot, op.n_tap_outs + op.info.n_nit_sot


def insert_variables(
    variables: Sequence[Variable], *insertions: tuple[int, Sequence[Variable]]
) -> list[Variable]:
    """Apply each `(index, new_variables)`. The indices refer to `variables`, and must ascend."""
    result = list(variables)
    for index, new_variables in reversed(insertions):
        result[index:index] = new_variables
    return result


def clone_scan(
    op: Scan, inputs: Sequence[Variable], outputs: Sequence[Variable], **info_changes: object
) -> Scan:
    """Return `op` with another inner graph, and with `info_changes` applied to `op.info`."""
    settings = ("mode", "truncate_gradient", "name", "profile", "allow_gc", "strict")
    return Scan(
        list(inputs),
        list(outputs),
        dataclasses.replace(op.info, **info_changes),
        **{name: getattr(op, name) for name in settings},
    )


def convert_to_untraced(
    node: Apply, inputs: list[Variable], outputs: list[Variable], indices: Sequence[int]
) -> list[Variable]:
    """Rebuild the scan at `node` with the sit-sots at `indices` untraced.

    `inputs` and `outputs` are a copy of its inner graph. The results are in the order of
    `node.outputs`, with the final value in place of each removed trace.
    """
    op, info = node.op, node.op.info

    def get_order(count: int, start: int, destination: int) -> list[int]:
        """Permute a list whose sit-sots begin at `start`, moving `indices` to `destination`."""
        moved = [start + index for index in indices]
        unmoved = sorted(set(range(destination)) - set(moved))
        return [*unmoved, *moved, *range(destination, count)]

    def reorder(variables: list[Variable], start: int, destination: int) -> list[Variable]:
        return [variables[index] for index in get_order(len(variables), start, destination)]

    input_end = len(inputs) - info.n_non_seqs - info.n_untraced_sit_sot
    output_end = get_inner_nit_sot_end(op)
    new_op = clone_scan(
        op,
        reorder(inputs, input_end - info.n_sit_sot, input_end),
        reorder(outputs, output_end - info.n_nit_sot - info.n_sit_sot, output_end),
        sit_sot_in_slices=((-1,),) * (info.n_sit_sot - len(indices)),
        n_untraced_sit_sot=info.n_untraced_sit_sot + len(indices),
    )
    outer_inputs, outer_end = list(node.inputs), op.untraced_sit_sot_arg_offset
    outer_start = outer_end - info.n_sit_sot
    for index in indices:
        buffer = outer_inputs[outer_start + index]
        initial_value = get_initial_value(buffer)
        outer_inputs[outer_start + index] = buffer[0] if initial_value is None else initial_value
    results = new_op(*reorder(outer_inputs, outer_start, outer_end), return_list=True)
    order = get_order(len(results), op.n_tap_outs - info.n_sit_sot, get_outer_nit_sot_ends(op)[1])
    return [result for _, result in sorted(zip(order, results, strict=True))]
