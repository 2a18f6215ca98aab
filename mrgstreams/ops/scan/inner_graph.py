"""Analysing the inner graph of a `Scan`."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from pytensor.graph.basic import Apply, Variable, equal_computations
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.tensor.shape import Shape, Shape_i

from mrgstreams.ops.scan import layout
from mrgstreams.ops.traversal import rebuild_graph, simplify_lengths


class InnerGraph:
    """A mutable copy of the inner graph of the `Scan` at `node`, with each input's `Port`."""

    def __init__(self, node: Apply) -> None:
        self.node = node
        self.inputs = [value.type() for value in node.op.inner_inputs]
        self.outputs = rebuild_graph(
            node.op.inner_outputs, dict(zip(node.op.inner_inputs, self.inputs, strict=True))
        )
        self.ports = dict(zip(self.inputs, layout.get_ports(node), strict=True))
        self.traces = layout.get_traces(node)
        self.inputs_by_outer: dict[Variable, list[Variable]] = {}
        for value, port in self.ports.items():
            self.inputs_by_outer.setdefault(port.outer, []).append(value)

    @cached_property
    def clients(self) -> "Clients":
        return Clients(self.outputs)

    def get_feedback(self, value: Variable) -> list[Variable]:
        """Return the inner outputs that later steps read in place of the inner input `value`."""
        return [self.outputs[index] for index in self.ports[value].feedback_indices]

    def is_varying_input(self, value: Variable) -> bool:
        """Return whether `value` is an inner input that can differ between steps."""
        port = self.ports.get(value)
        return port is not None and (port.first_row is not None or bool(port.feedback_indices))

    def are_invariant(self, values: Sequence[Variable]) -> bool:
        """Return whether `values` are provably equal at every step, as the inputs' shapes are."""
        if not any(map(self.is_varying_input, graph_inputs(values))):
            return True
        values = simplify_lengths(values)
        shapes = list(filter(_is_input_shape, ancestors(values)))
        return not any(map(self.is_varying_input, ancestors(values, blockers=shapes)))

    def hoist_first_step(self, value: Variable) -> Variable:
        """Return an outer variable that equals the inner variable `value` at the first step."""
        replacements = {}
        for inner in self._find_inputs([value]):
            outer, first_row, _ = self.ports[inner]
            replacements[inner] = outer if first_row is None else outer[first_row]
        return rebuild_graph([value], replacements)[0]

    def has_equal_trace(
        self, buffer: Variable, other: "InnerGraph", other_buffer: Variable
    ) -> bool:
        """Return whether this scan's trace for `buffer` equals `other`'s for `other_buffer`."""
        if self.node.op.info.as_while != other.node.op.info.as_while:
            return False
        inputs, outputs = self._find_dependencies(buffer)
        other_inputs, other_outputs = other._find_dependencies(other_buffer)
        ports = [self.ports[value] for value in inputs]
        other_ports = [other.ports[value] for value in other_inputs]
        return (
            [(port.first_row, len(port.feedback_indices)) for port in ports]
            == [(port.first_row, len(port.feedback_indices)) for port in other_ports]
            and equal_computations(outputs, other_outputs, inputs, other_inputs)
            and equal_computations(
                [self.node.inputs[0], *(port.outer for port in ports)],
                [other.node.inputs[0], *(port.outer for port in other_ports)],
            )
        )

    def _find_dependencies(self, buffer: Variable) -> tuple[list[Variable], list[Variable]]:
        """Return the inner inputs and outputs that determine the trace for `buffer`."""
        outputs = self.outputs[-1:] if self.node.op.info.as_while else []  # the stop condition
        inputs = list(dict.fromkeys([*self.inputs_by_outer[buffer], *self._find_inputs(outputs)]))
        for value in inputs:
            feedback = self.get_feedback(value)
            outputs += feedback
            inputs += [inner for inner in self._find_inputs(feedback) if inner not in inputs]
        return inputs, outputs

    def _find_inputs(self, values: Sequence[Variable]) -> list[Variable]:
        return [value for value in graph_inputs(values) if value in self.ports]


class Clients(dict[Variable, list[Apply]]):
    """Maps each variable between `inputs` and `outputs` to its clients, in topological order.

    It also caches what the analysis of one state can reuse for the next.
    """

    def __init__(self, outputs: Iterable[Variable], inputs: Iterable[Variable] = ()) -> None:
        self.is_draw_cache: dict[Apply, bool] = {}
        self._inner_graphs: dict[Apply, InnerGraph] = {}
        for node in toposort(outputs, blockers=inputs):
            for value in dict.fromkeys(node.inputs):
                self.setdefault(value, []).append(node)

    def get_inner_graph(self, node: Apply) -> InnerGraph:
        if node not in self._inner_graphs:
            self._inner_graphs[node] = InnerGraph(node)
        return self._inner_graphs[node]


def _is_input_shape(value: Variable) -> bool:
    node = value.owner
    return bool(node) and isinstance(node.op, Shape | Shape_i) and not node.inputs[0].owner
