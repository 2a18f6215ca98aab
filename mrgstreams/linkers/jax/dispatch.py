"""The JAX conversions of the ops. A draw has a custom JVP, so JAX can differentiate it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor.tensor as pt
from jax.custom_derivatives import SymbolicZero
from pytensor.compile.mode import get_mode
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.link.jax.dispatch import jax_funcify

from mrgstreams.engine.kernel import Array
from mrgstreams.linkers.jax.ffi import Operand, lower_draw
from mrgstreams.linkers.jax.outputs import infer_output_types
from mrgstreams.ops import gradients
from mrgstreams.ops.deferred_error import DeferredError
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.key_seed import CheckSeed
from mrgstreams.ops.rows import CheckRowCount

type ArraysByIndex = dict[int, jax.Array]  # by the index of a node's input


@jax_funcify.register(Draw)
def _funcify_draw(op: Draw, node: Apply, **kwargs: object) -> Callable[..., Any]:
    def draw(*values: Operand) -> jax.Array | list[jax.Array]:
        inputs = list(map(_convert_input, node.inputs, values))
        inputs[1 : 1 + op.ndim] = map(_convert_length, op.split_inputs(values).size)
        outputs = _call_differentiably(node, inputs)
        return outputs if op.advances else outputs[0]

    return draw


def _convert_input(variable: Variable, value: Operand) -> Operand:
    """Keep a constant in NumPy, since JAX downcasts 64-bit values unless floatX is float64."""
    if isinstance(variable, Constant):
        return np.asarray(variable.data)
    return jnp.asarray(value, jax.dtypes.canonicalize_dtype(variable.dtype))


def _convert_length(value: Operand) -> Array:
    if isinstance(value, jax.core.Tracer):
        raise NotImplementedError(
            "JAX needs the size of a draw while tracing; compute it from constants, shapes and "
            'scalar inputs alone, or use mode="XLA"'
        )
    return np.asarray(value, np.int64)


def _call_differentiably(node: Apply, inputs: Sequence[Operand]) -> list[jax.Array]:
    """Return the outputs of a `Draw` node, with the op's own pushforward as their JVP."""
    output_types = infer_output_types(node, inputs)
    constants = {i: value for i, value in enumerate(inputs) if isinstance(value, np.ndarray)}
    traced = {i: value for i, value in enumerate(inputs) if i not in constants}

    def call_kernel(traced: ArraysByIndex) -> list[jax.Array]:
        operands = constants | traced
        return lower_draw(node.op, [operands[i] for i in range(len(inputs))], output_types)[0]

    if not gradients.is_differentiable(node.op.spec):
        return call_kernel(jax.lax.stop_gradient(traced))
    # The rule wraps the custom call itself, so if JAX drops it the result is an error, not a zero.
    differentiable = jax.custom_jvp(call_kernel)

    @partial(differentiable.defjvp, symbolic_zeros=True)
    def compute_jvp(primals: tuple[ArraysByIndex], tangents: tuple[ArraysByIndex]) -> Any:
        nonzero = {
            index: tangent
            for index, tangent in tangents[0].items()
            if not isinstance(tangent, SymbolicZero) and tangent.dtype != jax.dtypes.float0
        }
        state_tangents = [np.zeros(state.shape, jax.dtypes.float0) for state in output_types[:-1]]
        sample_tangent = _push_forward(node, constants, primals[0], nonzero)
        return differentiable(*primals), [*state_tangents, sample_tangent]

    return differentiable(traced)


def _push_forward(
    node: Apply, constants: Mapping[int, Array], primals: ArraysByIndex, tangents: ArraysByIndex
) -> jax.Array:
    """Return the tangent of the sample. JAX transposes this for reverse mode."""

    def create_variables(values: ArraysByIndex) -> dict[int, Variable]:
        return {i: pt.tensor(dtype=node.inputs[i].dtype, shape=x.shape) for i, x in values.items()}

    primal_inputs, tangent_inputs = create_variables(primals), create_variables(tangents)
    indices = range(len(node.inputs))
    inputs = [primal_inputs[i] if i in primals else pt.constant(constants[i]) for i in indices]
    *_, sample_tangent = node.op.pushforward(
        inputs,
        node.op(*inputs, return_list=True),
        [tangent_inputs.get(i, DisconnectedType()()) for i in indices],
    )
    fgraph = FunctionGraph([*primal_inputs.values(), *tangent_inputs.values()], [sample_tangent])
    get_mode("JAX").optimizer.rewrite(fgraph)
    return jax_funcify(fgraph)(*primals.values(), *tangents.values())[0]


@jax_funcify.register(DeferredError)
def _funcify_deferred_error(op: DeferredError, **kwargs: object) -> None:
    op.raise_error()


@jax_funcify.register(CheckSeed)
def _funcify_check_seed(op: CheckSeed, **kwargs: object) -> Callable[..., Operand]:
    if not jax.config.jax_enable_x64:
        raise OverflowError(
            "key.seed is two int64, but JAX has 32-bit integers unless floatX is float64; "
            'use the key itself, or mode="XLA"'
        )
    return lambda seed, is_exact: seed


@jax_funcify.register(CheckRowCount)
def _funcify_check_row_count(op: CheckRowCount, **kwargs: object) -> Callable[..., Operand]:
    def check_row_count(rows: Operand, is_valid: Operand) -> Operand:
        # If the condition is traced then so is the size, for which the draw raises.
        if not isinstance(is_valid, jax.core.Tracer) and not is_valid:
            raise op.exc_type(op.msg)
        return rows

    return check_row_count
