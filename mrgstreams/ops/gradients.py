"""The pathwise derivatives of a draw, from the partial derivatives of its distribution."""

from collections.abc import Sequence

import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Variable
from pytensor.tensor.shape import SpecifyShape

from mrgstreams.distributions.elementwise import ELEMENTWISE, Redraw
from mrgstreams.distributions.values import REALS, Value
from mrgstreams.engine.kernel import Spec
from mrgstreams.ops import internals
from mrgstreams.ops.vector_gradients import VECTOR_JVPS
from mrgstreams.stored import Stored


def is_differentiable(spec: Spec) -> bool:
    """Return whether the sample is floating-point in a graph, where bfloat16 is uint16."""
    return spec.entry.dtype in REALS and spec.dtype != "bfloat16"


def is_connected(derivative: Variable) -> bool:
    return not isinstance(derivative.type, DisconnectedType)


def compute_vjp(
    distribution: str, redraw: Redraw, parameters: Sequence[Variable], cotangent: Variable
) -> list[Variable]:
    """Return the gradient for each of `parameters`, given the sample's `cotangent`."""
    if distribution in VECTOR_JVPS:  # the JVP is linear, so its gradient at zero is its transpose
        tangents = [pt.zeros_like(parameter) for parameter in parameters]
        jvp = VECTOR_JVPS[distribution](redraw, parameters, tangents)
        grads = pt.grad(None, tangents, known_grads={jvp: cotangent.astype(jvp.dtype)})
        return [grad.astype(p.dtype) for grad, p in zip(grads, parameters, strict=True)]
    derivatives = _compute_derivatives(distribution, redraw, parameters)
    return [
        _sum_to_shape((cotangent.astype(p.dtype) * derivative).astype(p.dtype), p)
        for p, derivative in zip(parameters, derivatives, strict=True)
    ]


def compute_jvp(
    distribution: str, redraw: Redraw, parameters: Sequence[Variable], tangents: Sequence[Variable]
) -> Value:
    """Return the sample's tangent, given the `tangents` of `parameters`."""
    if distribution in VECTOR_JVPS:
        dense_tangents = [
            tangent if is_connected(tangent) else pt.zeros_like(parameter)
            for parameter, tangent in zip(parameters, tangents, strict=True)
        ]
        return VECTOR_JVPS[distribution](redraw, parameters, dense_tangents)
    pairs = zip(tangents, _compute_derivatives(distribution, redraw, parameters), strict=True)
    return sum(tangent * derivative for tangent, derivative in pairs if is_connected(tangent))


def _compute_derivatives(
    distribution: str, redraw: Redraw, parameters: Sequence[Variable]
) -> Sequence[Value]:
    derivatives = ELEMENTWISE[distribution].derivatives if distribution in ELEMENTWISE else None
    if derivatives is None:
        raise NotImplementedError(
            f"{distribution} is part of a draw's gradient, and has no derivative of its own; "
            "this distribution can be differentiated only once"
        )
    return derivatives(redraw, *parameters)


def _sum_to_shape(grad: Variable, parameter: Variable) -> Variable:
    """Sum `grad` over the axes along which `parameter` is broadcast."""
    grad = grad.sum(axis=tuple(range(grad.ndim - parameter.ndim)))
    broadcast_axes = tuple(axis for axis, length in enumerate(parameter.type.shape) if length == 1)
    grad = grad.sum(axis=broadcast_axes, keepdims=True)
    # A length that is 1 only at run time must raise, instead of giving a gradient of another shape.
    return CheckGradientShape()(grad, *parameter.shape) if parameter.ndim else grad


class CheckGradientShape(Stored, SpecifyShape):
    """A `SpecifyShape` whose lengths can be vectorized, since they come from a tensor's shape."""

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        return [cotangents[0], *(DisconnectedType()() for _ in inputs[1:])]


@internals.register_vectorize(CheckGradientShape)
def _vectorize_check(
    op: CheckGradientShape, node: Apply, grad: Variable, *lengths: Variable
) -> list[Variable]:
    batch_lengths = list(grad.shape)[: grad.ndim - len(lengths)]
    # The vectorized `Shape` repeats each length over the batch, which may be empty.
    core_lengths = [
        pt.join(0, length.ravel(), grad.shape[axis : axis + 1])[0] if length.ndim else length
        for axis, length in enumerate(lengths, len(batch_lengths))
    ]
    return [op(grad, *batch_lengths, *core_lengths)]
