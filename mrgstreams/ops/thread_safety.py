"""Preventing functions that share a state from repeating its noise when called concurrently.

The kernel advances a table in place atomically, so a state with one client is safe. In any other
graph the function works on a copy of the table, and ends with a compare-and-swap.
"""

import threading
from collections.abc import Sequence
from typing import Any, ClassVar

from pytensor.compile.ops import deep_copy_op
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph

from mrgstreams.engine.kernel import Array, Source
from mrgstreams.ops import internals
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.hooks import DispatchedCOp
from mrgstreams.ops.state import CONCURRENT_UPDATE_MESSAGE, StateVariable
from mrgstreams.ops.updates import NoiseReuseError
from mrgstreams.stored import Stored

_write_lock = threading.Lock()


class WriteBack(Stored, DispatchedCOp):
    """The op of `write_back`."""

    __props__ = ()
    destroy_map: ClassVar[dict[int, list[int]]] = {0: [0]}

    def __str__(self) -> str:
        return "mrgstreams.WriteBack"

    def make_node(self, table: Variable, first_row: Variable, next_table: Variable) -> Apply:
        return Apply(self, [table, first_row, next_table], [table.type()])

    def perform(self, node: Apply, inputs: Sequence[Array], outputs: list[list[Any]]) -> None:
        with _write_lock:
            outputs[0][0] = write_back(*inputs)


def write_back(table: Array, first_row: Array, next_table: Array) -> Array:
    """Overwrite `table` with `next_table`, unless `table[0]` no longer equals `first_row`.

    Every draw advances the first row, so comparing it detects any concurrent draw.
    """
    if (table[0] != first_row).any():
        raise NoiseReuseError(CONCURRENT_UPDATE_MESSAGE)
    if table.shape != next_table.shape:  # a user's own update may have any row count
        return next_table.copy()
    table[:] = next_table
    return table


def guard_states(fgraph: FunctionGraph, holds_gil: bool) -> None:
    """Make each state update atomic. `holds_gil` means that no thread runs between two nodes."""
    for state, output_index in internals.get_update_indices(fgraph).items():
        node = fgraph.outputs[output_index].owner
        if not isinstance(state, StateVariable) or node is None or isinstance(node.op, WriteBack):
            continue
        if isinstance(node.op, Draw) and node.inputs[0] is state and node.op.device is None:
            is_only_client = len(fgraph.clients[state]) == 1
            if node.op.inplace and (is_only_client or holds_gil):
                continue
            if is_only_client:
                outputs = node.op.replace_source(Source.ADVANCE, inplace=True)(*node.inputs)
                fgraph.replace_all(zip(node.outputs, outputs, strict=True), reason="guard_states")
                continue
        _insert_write_back(fgraph, state, output_index)


def _insert_write_back(fgraph: FunctionGraph, state: Variable, output_index: int) -> None:
    copy = deep_copy_op(state)
    for node, input_index in list(fgraph.clients[state]):
        fgraph.change_node_input(node, input_index, copy, reason="guard_states")
    update = WriteBack()(state, deep_copy_op(copy[0]), fgraph.outputs[output_index])
    fgraph.change_node_input(*fgraph.get_output_client(output_index), update, reason="guard_states")
