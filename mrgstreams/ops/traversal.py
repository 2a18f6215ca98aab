"""Copying and simplifying graphs for analysis."""

from collections.abc import Mapping, Sequence

from pytensor.graph.basic import Apply, Variable
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import toposort


def rebuild_graph(
    outputs: Sequence[Variable], replacements: Mapping[Variable, Variable]
) -> list[Variable]:
    """Copy the graph of `outputs`, substituting `replacements`.

    Unlike `clone_replace`, this accepts the frozen inner graph of a `Scan`, and never calls
    `make_node`, so every variable keeps its type.
    """
    copies = dict(replacements)
    for node in toposort(outputs, blockers=replacements):
        new_outputs = [output.type() for output in node.outputs]
        Apply(node.op, [copies.get(value, value) for value in node.inputs], new_outputs)
        for output, new_output in zip(node.outputs, new_outputs, strict=True):
            copies.setdefault(output, new_output)
    return [copies.get(output, output) for output in outputs]


def simplify_lengths(lengths: Sequence[Variable]) -> list[Variable]:
    """Return copies of `lengths` in which every shape is inferred from the graph's inputs."""
    copies = rebuild_graph(lengths, {})
    return rewrite_graph(copies, include=("ShapeOpt", "canonicalize"), clone=False)
