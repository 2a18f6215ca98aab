"""The output of batch normalization in training, with Theano's gradient."""

from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import in2out, node_rewriter

from mrgstreams.stored import Stored


def _normalize(x: Any, gamma: Any, beta: Any, mean: Any, inverse_std: Any) -> Any:
    return (x - mean) * (gamma * inverse_std) + beta


class Normalize(Stored, Op):
    """Of `(x, gamma, beta, mean, inverse_std)`, where the statistics are those of `x` over `axes`.

    The gradient for `x` is a closed form that accounts for the statistics. It is written in terms
    of them, so a second derivative treats them as constants, as Theano's did.
    """

    __props__ = ("axes",)

    def __init__(self, axes: tuple[int, ...]) -> None:
        self.axes = axes

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, list(inputs), [_normalize(*inputs).type()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = _normalize(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [True], [True], [False], [False]]

    def _apply_jacobian(self, vector: Variable, normalized: Variable) -> Variable:
        """Multiply by the Jacobian of `normalized`, which is symmetric, less `inverse_std`."""
        projection = (vector * normalized).mean(self.axes, keepdims=True)
        residual = vector - normalized * projection
        return residual - residual.mean(self.axes, keepdims=True)

    def pullback(
        self, inputs: Sequence[Variable], outputs: Any, cotangents: Sequence[Variable]
    ) -> list[Variable]:
        (x, gamma, beta, mean, inverse_std), (cotangent,) = inputs, cotangents
        normalized = (x - mean) * inverse_std
        return [
            self._apply_jacobian(cotangent, normalized) * (gamma * inverse_std),
            _sum_to_pattern(cotangent * normalized, gamma),
            _sum_to_pattern(cotangent, beta),
            *(DisconnectedType()() for _ in range(2)),
        ]

    def pushforward(
        self, inputs: Sequence[Variable], outputs: Any, tangents: Sequence[Variable]
    ) -> list[Variable]:
        x, gamma, _, mean, inverse_std = inputs
        dx, dgamma, dbeta = (
            value.zeros_like() if isinstance(tangent.type, DisconnectedType) else tangent
            for value, tangent in zip(inputs[:3], tangents, strict=False)
        )
        normalized = (x - mean) * inverse_std
        dnormalized = self._apply_jacobian(dx, normalized) * inverse_std
        return [dnormalized * gamma + normalized * dgamma + dbeta]


def _sum_to_pattern(gradient: Variable, parameter: Variable) -> Variable:
    axes = [axis for axis, is_broadcast in enumerate(parameter.broadcastable) if is_broadcast]
    return pt.sum(gradient, axes, keepdims=True)


@node_rewriter([Normalize])
def _inline_normalize(fgraph: FunctionGraph, node: Apply) -> list[Variable]:
    return [_normalize(*node.inputs)]


optdb.register(
    "mrgstreams_inline_normalize",
    in2out(_inline_normalize),
    "fast_compile",
    "fast_run",
    position=0.1,
)
