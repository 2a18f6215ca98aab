"""Evaluating nodes on the host: those that XLA cannot express, and arithmetic on shapes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.scalar import ScalarType
from pytensor.tensor import TensorType

from mrgstreams.linkers.numpy.linker import NumPyLinker

type Fetch = Callable[[Variable], NDArray[Any]]


def is_numeric(variable: Variable) -> bool:
    """Return whether the values of `variable` are dense arrays or scalars."""
    return type(variable.type) is TensorType or isinstance(variable.type, ScalarType)


def convert_to_host(variable: Variable, value: Any) -> Any:
    """Return `value` in the representation that PyTensor's thunks use for `variable`."""
    if not is_numeric(variable):
        return value
    array = value if isinstance(value, np.ndarray) else np.array(value, variable.type.dtype)
    return array[()] if isinstance(variable.type, ScalarType) else array


def _convert_outputs(node: Apply, cells: Sequence[list[Any]]) -> list[Any]:
    return [
        np.asarray(cell[0], variable.type.dtype) if is_numeric(variable) else cell[0]
        for variable, cell in zip(node.outputs, cells, strict=True)
    ]


@np.errstate(all="ignore")  # the C linker does not warn either
def perform_node(node: Apply, inputs: Sequence[Any]) -> list[Any]:
    """Return the outputs of `node` for `inputs`, computed by the op's Python implementation."""
    cells: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, list(map(convert_to_host, node.inputs, inputs)), cells)
    return _convert_outputs(node, cells)


class HostFunction:
    """Runs one node under the NumPy linker, the launcher's default."""

    def __init__(self, node: Apply) -> None:
        inputs = [v if isinstance(v, Constant) else v.type() for v in node.inputs]
        self.node = node.clone_with_new_inputs(inputs)
        self.input_indices = [i for i, v in enumerate(inputs) if not isinstance(v, Constant)]
        variables = [inputs[index] for index in self.input_indices]
        fgraph = FunctionGraph(variables, self.node.outputs, clone=False)
        self.vm, self.inputs, self.outputs = NumPyLinker().accept(fgraph).make_thunk()

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        for container, index in zip(self.inputs, self.input_indices, strict=True):
            container.storage[0] = inputs[index]
        try:
            self.vm()
            return _convert_outputs(self.node, [container.storage for container in self.outputs])
        finally:
            for container in (*self.inputs, *self.outputs):
                container.storage[0] = None


@dataclass(frozen=True, eq=False)
class HostExpression:
    """How the host can compute `variable` from the inputs of a program, without running it.

    `operands` holds an expression or a static value for each input of the variable's node, or is
    None if the variable is itself an input of the program.
    """

    variable: Variable
    operands: tuple[Any, ...] | None = None


def evaluate_expression(expression: Any, fetch: Fetch, results: dict[HostExpression, Any]) -> Any:
    """Return the value of an expression or static value. `results` memoizes subexpressions."""
    if not isinstance(expression, HostExpression):
        return expression
    if expression not in results:
        variable = expression.variable
        if expression.operands is None:
            results[expression] = fetch(variable)
        else:
            inputs = [evaluate_expression(x, fetch, results) for x in expression.operands]
            results[expression] = perform_node(variable.owner, inputs)[variable.index]
    return results[expression]


@dataclass(frozen=True)
class Guard:
    """A compiled program is valid only for inputs on which `evaluate` gives its recorded result."""

    function: Callable[..., Hashable]
    operands: tuple[Any, ...]

    def evaluate(self, fetch: Fetch, results: dict[HostExpression, Any]) -> Any:
        """Return `function(*operands)`, or None if that raises."""
        try:
            return self.function(*(evaluate_expression(x, fetch, results) for x in self.operands))
        except Exception:  # the node that needs the result runs on the host, and raises there
            return None
