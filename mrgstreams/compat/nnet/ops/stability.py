"""Keeps the gradient of a cross-entropy finite when a label's probability underflows to 0."""

from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.tensor.rewriting.basic import register_canonicalize
from pytensor.tensor.special import Softmax
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor


@register_canonicalize
@node_rewriter([pt.mul])
def mrgstreams_cancel_indexed_softmax(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """`inc(base[i], a / p[i]) * p` becomes `inc((base * p)[i], a)`, where p is a softmax."""
    if len(node.inputs) != 2:
        return None
    for incremented, p in node.inputs, node.inputs[::-1]:
        op = _get_op(incremented)
        if not isinstance(_get_op(p), Softmax) or not isinstance(op, AdvancedIncSubtensor):
            continue
        base, increment, *index = incremented.owner.inputs
        if op.set_instead_of_inc or _get_op(increment) != pt.true_div:
            continue
        numerator, denominator = increment.owner.inputs
        factors = denominator.owner.inputs if _get_op(denominator) == pt.mul else [denominator]
        for position, factor in enumerate(factors):
            factor_op = _get_op(factor)
            is_same_index = (
                isinstance(factor_op, AdvancedSubtensor) and factor_op.idx_list == op.idx_list
            )
            if is_same_index and factor.owner.inputs == [p, *index]:
                others = factors[:position] + factors[position + 1 :]
                return [op(base * p, numerator / pt.mul(*others) if others else numerator, *index)]
    return None


def _get_op(variable: Variable) -> Any:
    return variable.owner and variable.owner.op
