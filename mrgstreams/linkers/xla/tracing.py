"""Converting PyTensor nodes to JAX operations while JAX traces.

A value is *static*, a NumPy array that follows from shapes and constants, or *traced*. A lowering
rule that cannot express its node, or finds its inputs invalid, raises. The node then runs on the
host, which returns the right result or raises the same error as under any other linker.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce, singledispatch
from importlib import import_module
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import jaxpr_as_fun
from numpy.typing import NDArray
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import AbstractFunctionGraph
from pytensor.graph.op import Op
from pytensor.link.jax.ops import JAXOp
from pytensor.tensor.type_other import NoneTypeT

from mrgstreams.linkers.xla.host import (
    Fetch,
    Guard,
    HostExpression,
    evaluate_expression,
    is_numeric,
    perform_node,
)
from mrgstreams.linkers.xla.runtime import jax_funcify

type Value = NDArray[Any] | jax.Array
type Rule = Callable[..., Sequence[Any]]

MAX_STATIC_SIZE = 32  # elements, up to which the host evaluates an operand

_always_traced_rules: set[Rule] = set()
_padding_rules: set[Rule] = set()


class DynamicValueError(Exception):
    """A shape depends on a value that only the device can compute."""


class PaddedArray(NamedTuple):
    """An array whose length along axis 0 is traced: the first `length` rows of `buffer`."""

    buffer: jax.Array
    length: jax.Array


@singledispatch
def lower_op(op: Op, tracer: "GraphTracer", node: Apply, *inputs: Any) -> Sequence[Any]:
    """Return the outputs of `node`. By default, use a conversion that a user has given JAX."""
    if not (isinstance(op, JAXOp) or has_external_conversion(op)):
        raise NotImplementedError("the op has no XLA lowering")
    return call_jax_conversion(op, tracer, node, *inputs)


_default_rule = lower_op.dispatch(object)


def register_lowering(
    *op_types: type[Op], always_trace: bool = False, accepts_padding: bool = False
) -> Callable[[Rule], Rule]:
    """Register a rule `(op, tracer, node, *inputs) -> outputs` for `op_types`.

    The host evaluates a node with small static inputs instead, unless `always_trace` is set, as it
    must be for an op that is expensive or whose output can be much larger than its inputs.
    Only a rule with `accepts_padding` is given a `PaddedArray`.
    """

    def register_rule(rule: Rule) -> Rule:
        for op_type in op_types:
            lower_op.register(op_type, rule)
        _always_traced_rules.update([rule] if always_trace else [])
        _padding_rules.update([rule] if accepts_padding else [])
        return rule

    return register_rule


def call_jax_conversion(op: Op, tracer: "GraphTracer", node: Apply, *inputs: Any) -> Sequence[Any]:
    """The rule that calls PyTensor's own conversion of `op`."""
    results = jax_funcify(op, node=node)(*(x if x is None else jnp.asarray(x) for x in inputs))
    return results if len(node.outputs) > 1 else [results]


def has_external_conversion(op: Op) -> bool:
    return not jax_funcify.dispatch(type(op)).__module__.startswith("pytensor.")


def is_user_defined(op: Op) -> bool:
    """Return whether a user's class implements `op`, so that its base's rule may not apply."""
    methods = (getattr(type(op), name, None) for name in ("perform", "impl", "c_code"))
    return any(m and not m.__module__.startswith(("pytensor.", "mrgstreams.")) for m in methods)


def is_static(value: object) -> bool:
    return not isinstance(value, jax.Array | PaddedArray)


def _is_small(value: Any) -> bool:
    return value is None or (not isinstance(value, PaddedArray) and value.size <= MAX_STATIC_SIZE)


def get_value(values: Mapping[Variable, Any], variable: Variable) -> Any:
    """Return the entry of `values` for `variable`, or else the data of a constant."""
    if variable in values or not isinstance(variable, Constant):
        return values[variable]
    return np.asarray(variable.data) if is_numeric(variable) else variable.data


def trace_once(function: Callable[..., Any], *arguments: Any) -> tuple[Callable[..., Any], Any]:
    """Trace `function`; return a function that replays the trace, and the shapes of its results."""
    jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    structure, evaluate = jax.tree.structure(shapes), jaxpr_as_fun(jaxpr)
    return lambda *values: structure.unflatten(evaluate(*jax.tree.leaves(values))), shapes


def _convert_result(variable: Variable, value: Any) -> Any:
    """Give a rule's result the dtype of `variable`, without copying a value that has it."""
    if isinstance(value, PaddedArray):
        return value
    if np.ndim(value) != getattr(variable.type, "ndim", 0):
        raise TypeError(f"the lowering returned shape {np.shape(value)} for a {variable.type}")
    dtype = np.dtype(variable.type.dtype)
    if is_static(value):
        return np.asarray(value, dtype)
    is_exact = value.dtype == dtype and not value.weak_type
    return value if is_exact else jax.lax.convert_element_type(value, dtype)


def _concatenate_integers(*arrays: NDArray[Any]) -> tuple[int, ...]:
    return tuple(int(element) for array in arrays for element in array.flat)


class GraphTracer:
    """The state of one trace: its guards, and the run-time checks of the node being lowered.

    `fetch` returns the current value of an input of the program.
    """

    def __init__(self, platform: str, deterministic: bool, fetch: Fetch) -> None:
        self.platform, self.deterministic = platform, deterministic
        self.guards: list[tuple[Guard, Hashable]] = []
        self._fetch = fetch
        self._failures: list[jax.Array] = []
        self._guard_inputs: dict[Variable, None] = {}
        self._results: dict[HostExpression, Any] = {}
        # The tables are by `id`. An entry keeps its traced value alive, so the `id` stays unique.
        self._inputs: dict[int, tuple[jax.Array, Variable]] = {}
        self._expressions: dict[int, tuple[jax.Array, Any]] = {}
        self._predicted: set[int] = set()  # whose expressions hold only in a loop's first step

    def add_input(self, variable: Variable, value: jax.Array) -> None:
        self._inputs[id(value)] = value, variable
        if _is_small(value):
            self._expressions[id(value)] = value, HostExpression(variable)

    def add_prediction(self, value: jax.Array, array: Value, row_index: int) -> None:
        """Record that in the first step of a loop, the integers `value` are `array[row_index]`."""
        if value.dtype.kind in "iu" and _is_small(value) and not self.is_predictable(value):
            if id(array) in self._inputs:
                array = self._fetch(self._inputs[id(array)][1])
            if is_static(array):
                self._expressions[id(value)] = value, np.asarray(array[row_index])
                self._predicted.add(id(value))

    def is_predictable(self, *values: Any) -> bool:
        """Return whether the host can compute `values`, at least for a loop's first step."""
        return all(is_static(value) or id(value) in self._expressions for value in values)

    def is_host_computable(self, *values: Any) -> bool:
        return self.is_predictable(*values) and self._predicted.isdisjoint(map(id, values))

    def get_guard_inputs(self) -> list[Variable]:
        """Return the inputs of the program that the guards read."""
        return list(self._guard_inputs)

    def _fetch_guard_input(self, variable: Variable) -> NDArray[Any]:
        self._guard_inputs[variable] = None
        return self._fetch(variable)

    def _get_expressions(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(x if is_static(x) else self._expressions[id(x)][1] for x in values)

    def predict[T](self, function: Callable[..., T], *values: Any) -> T:
        """Return `function(*values)` for a loop's first step; the caller checks the others."""
        if not self.is_predictable(*values):
            raise DynamicValueError("a shape depends on computed values")
        operands = self._get_expressions(values)
        return function(*(evaluate_expression(x, self._fetch, {}) for x in operands))

    def specialize[T: Hashable](self, function: Callable[..., T], *values: Any) -> T:
        """Return `function(*values)` for the current inputs, and guard the program on it."""
        if all(map(is_static, values)):
            return function(*values)
        if not self.is_host_computable(*values):
            raise DynamicValueError("a shape depends on computed values")
        guard = Guard(function, self._get_expressions(values))
        result = guard.evaluate(self._fetch_guard_input, self._results)
        self.guards.append((guard, result))
        if result is None:
            raise ValueError("a shape cannot be evaluated")
        return result

    def specialize_integers(self, *values: Value) -> tuple[int, ...]:
        """Return the concatenated elements of `values`, and guard the program on them."""
        if self.is_host_computable(*values):
            return self.specialize(_concatenate_integers, *values)
        for value in values:
            self.check(value == self.predict(np.asarray, value))
        return self.predict(_concatenate_integers, *values)

    def check(self, is_valid: Any) -> None:
        """Run the current node again on the host in any call where `is_valid` is not all true."""
        if not is_static(is_valid):
            self._failures.append(~jnp.all(is_valid))
        elif not np.all(is_valid):
            raise ValueError("the inputs are invalid")

    @contextmanager
    def collect_failures(self) -> Iterator[list[jax.Array]]:
        """Yield a list that receives a flag for each `check` in the block."""
        outer, self._failures = self._failures, []
        try:
            yield self._failures
        finally:
            self._failures = outer

    def lower_node(self, node: Apply, inputs: Sequence[Any]) -> list[Any]:
        op = node.op
        for variable in (*node.inputs, *node.outputs):
            if not (is_numeric(variable) or isinstance(variable.type, NoneTypeT)):
                raise NotImplementedError(f"XLA has no values of type {variable.type}")
        if module_name := getattr(op, "xla_lowering_module", None):
            import_module(module_name)
        rule = _default_rule if is_user_defined(op) else lower_op.dispatch(type(op))
        if any(isinstance(x, PaddedArray) for x in inputs) and rule not in _padding_rules:
            raise DynamicValueError("a length depends on the termination condition of a loop")
        is_cheap = (
            rule is not _default_rule
            and rule not in _always_traced_rules
            and all(map(_is_small, inputs))
        )
        if is_cheap and all(map(is_static, inputs)):
            return perform_node(node, inputs)
        results = zip(node.outputs, rule(op, self, node, *inputs), strict=True)
        outputs = [_convert_result(variable, value) for variable, value in results]
        if is_cheap and self.is_predictable(*inputs):
            operands = self._get_expressions(inputs)
            for variable, value in zip(node.outputs, outputs, strict=True):
                if not self.is_predictable(value):
                    self._expressions[id(value)] = value, HostExpression(variable, operands)
                    if not self.is_host_computable(*inputs):
                        self._predicted.add(id(value))
        return outputs

    def lower_graph(self, fgraph: AbstractFunctionGraph, inputs: Sequence[Any]) -> list[Value]:
        """Return the outputs of an inner graph."""
        values = dict(zip(fgraph.inputs, inputs, strict=True))
        for node in fgraph.toposort():
            try:
                outputs = self.lower_node(node, [get_value(values, v) for v in node.inputs])
            except NotImplementedError as error:
                raise NotImplementedError(f"it contains {node.op}: {error}") from error
            values.update(zip(node.outputs, outputs, strict=True))
        results = [get_value(values, variable) for variable in fgraph.outputs]
        if any(isinstance(result, PaddedArray) for result in results):
            raise NotImplementedError("an inner loop returns a varying number of steps")
        return results


def combine_failures(failures: Sequence[jax.Array]) -> jax.Array:
    return reduce(jnp.logical_or, failures) if failures else jnp.asarray(False)
