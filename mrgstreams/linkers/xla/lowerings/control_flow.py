"""Assertions, conditionals and inlined inner graphs."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from pytensor.compile.builders import OpFromGraph
from pytensor.conditional.op import IfElse, LazyIfElse
from pytensor.graph.basic import Apply
from pytensor.raise_op import CheckAndRaise

from mrgstreams.linkers.xla.tracing import (
    GraphTracer,
    Value,
    combine_failures,
    is_static,
    register_lowering,
)


@register_lowering(CheckAndRaise)
def lower_assertion(
    op: CheckAndRaise, tracer: GraphTracer, node: Apply, x: Value, *conditions: Value
) -> list[Value]:
    for condition in conditions:
        tracer.check(condition)
    return [x]


@register_lowering(OpFromGraph, always_trace=True)
def lower_inner_graph(
    op: OpFromGraph, tracer: GraphTracer, node: Apply, *inputs: Value
) -> list[Value]:
    return tracer.lower_graph(op.fgraph, inputs)


def _are_equal_lengths(x: Value, y: Value) -> bool:
    """Return whether both branches give one static integer, so that a shape stays static."""
    return is_static(x) and is_static(y) and x.dtype.kind == "i" and np.array_equal(x, y)


@register_lowering(IfElse, always_trace=True)
def lower_selection(
    op: IfElse, tracer: GraphTracer, node: Apply, condition: Value, *inputs: Value
) -> Sequence[Value]:
    """Select between computed values. `LazyIfElse` holds the work that only one branch needs."""
    if_true, if_false = inputs[: op.n_outs], inputs[op.n_outs :]
    pairs = list(zip(if_true, if_false, strict=True))
    if is_static(condition) or any(x.shape != y.shape for x, y in pairs):
        return if_true if tracer.specialize(bool, condition) else if_false
    return [x if _are_equal_lengths(x, y) else jnp.where(condition, x, y) for x, y in pairs]


@register_lowering(LazyIfElse, always_trace=True)
def lower_conditional(
    op: LazyIfElse, tracer: GraphTracer, node: Apply, condition: Value, *inputs: Value
) -> list[Value]:
    branch_outputs: list[list[Value]] = []

    def lower_branch(branch: OpFromGraph) -> tuple[list[Value], jax.Array]:
        with tracer.collect_failures() as failures:
            branch_outputs.append(tracer.lower_graph(branch.fgraph, inputs))
        return branch_outputs[-1], combine_failures(failures)

    if not is_static(condition):
        branches = (partial(lower_branch, branch) for branch in (op.true_branch, op.false_branch))
        try:
            outputs, has_failed = lax.cond(condition != 0, *branches)
        except Exception:  # the shapes differ, or one branch is invalid or needs the host
            pass
        else:
            tracer.check(~has_failed)
            triples = zip(outputs, *branch_outputs, strict=True)
            return [x if _are_equal_lengths(x, y) else output for output, x, y in triples]
    branch = op.true_branch if tracer.specialize(bool, condition) else op.false_branch
    return tracer.lower_graph(branch.fgraph, inputs)
