"""`config.compute_test_value`: evaluates each node on test values when it is built."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pytensor
from pytensor.compile import Mode, SharedVariable
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.scalar import ScalarOp

from mrgstreams.compat.configuration import config
from mrgstreams.ops.updates import NextState

_is_suspended = ContextVar("is_suspended", default=False)


class TestValueError(AttributeError):
    """A variable has no test value."""


@contextmanager
def suspend_test_values() -> Iterator[None]:
    """Compute no test values in this thread, for a `with` block or a decorated function."""
    token = _is_suspended.set(True)
    try:
        yield
    finally:
        _is_suspended.reset(token)


def are_test_values_enabled() -> bool:
    return config.compute_test_value != "off" and not _is_suspended.get()


def require_test_value[V: Variable](variable: V) -> V:
    """Mark `variable` as an input that the program created, and return it.

    Only such an input is reported if it lacks a test value. PyTensor also builds graphs on
    placeholders of its own, which never have one.
    """
    variable.tag.requires_test_value = True
    return variable


def get_test_value(variable: Any) -> Any:
    if not isinstance(variable, Variable):
        return np.asarray(variable)
    if isinstance(variable, Constant):
        return variable.data
    if isinstance(variable, SharedVariable):
        return variable.container.value
    if not hasattr(variable.tag, "test_value"):
        raise TestValueError(f"{variable} has no test value; set its tag.test_value")
    return variable.type.filter(variable.tag.test_value)


def get_debug_values(*variables: Any) -> list[Any]:
    """Return a list whose one item is the test values, or an empty list if there are none."""
    if config.compute_test_value == "off":
        return []
    try:
        values = tuple(map(get_test_value, variables))
    except TestValueError:
        return []
    return [values if len(values) > 1 else values[0]]


def debug_error_message(msg: str) -> None:
    _report(msg, ValueError)


def debug_assert(condition: object, msg: str | None = None) -> None:
    if not condition:
        _report(msg or "debug_assert failed", AssertionError)


def _report(message: str, error_type: type[Exception]) -> None:
    if config.compute_test_value != "warn":
        raise error_type(message)
    warnings.warn(message, stacklevel=3)


def compute_test_values(node: Apply) -> None:
    """Set `tag.test_value` on the outputs of `node`, if every input of its graph has a value."""
    # A scalar node is the template of an elementwise gradient; `NextState` is a placeholder.
    if isinstance(node.op, ScalarOp | NextState):
        return
    missing = _evaluate_ancestors(node)
    is_reported = config.compute_test_value in ("raise", "warn")
    if is_reported and missing is not None and hasattr(missing.tag, "requires_test_value"):
        _report(
            f"cannot compute the test value of {node}: its input {missing} has no tag.test_value",
            ValueError,
        )


def _evaluate_ancestors(root: Apply) -> Variable | None:
    """Evaluate `root`, and the nodes below it whose values were lost when a graph was cloned.

    Return the first variable that cannot be evaluated, or None.
    """
    pending = [root]
    while pending:
        missing = next(filter(_lacks_test_value, pending[-1].inputs), None)
        if missing is None:
            _evaluate_node(pending.pop())
        elif missing.owner is None or isinstance(missing.owner.op, NextState):
            return missing
        else:
            pending.append(missing.owner)
    return None


def _lacks_test_value(variable: Variable) -> bool:
    has_value = isinstance(variable, Constant | SharedVariable)
    return not (has_value or hasattr(variable.tag, "test_value"))


@suspend_test_values()
def _evaluate_node(node: Apply) -> None:
    inputs = [variable.type() for variable in node.inputs]
    detached = Apply(node.op, inputs, [variable.type() for variable in node.outputs])
    evaluate = pytensor.function(inputs, detached.outputs, Mode("py", None))
    results = evaluate(*map(get_test_value, node.inputs))
    for variable, result in zip(node.outputs, results, strict=True):
        variable.tag.test_value = result
