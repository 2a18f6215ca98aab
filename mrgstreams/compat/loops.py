"""`theano.scan` and its views."""

import builtins
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import graph_inputs
from pytensor.scan import checkpoints
from pytensor.scan.basic import get_updates_and_outputs
from pytensor.scan.op import Scan
from pytensor.scan.utils import until

from mrgstreams.compat.functions import to_list
from mrgstreams.compat.notices import suppress_pytensor_warnings
from mrgstreams.compat.random.states import find_state_uses, is_random_state
from mrgstreams.compat.tensor.broadcasting import match_broadcast_pattern

__all__ = ["foldl", "foldr", "map", "reduce", "scan", "scan_checkpoints"]

_is_building_scan = ContextVar("is_building_scan", default=False)


class OrderedUpdates(OrderedDict[Any, Any]):
    """Maps shared variables to their next values. `+` merges two mappings that agree."""

    __module__ = "theano.updates"  # the name that pickles store

    def __add__(self, other: Any) -> "OrderedUpdates":
        total = OrderedUpdates(self)
        for shared, value in dict(other).items():
            if total.setdefault(shared, value) is not value:
                raise KeyError(f"{shared} has two different updates")
        return total

    def __radd__(self, other: Any) -> "OrderedUpdates":
        return OrderedUpdates(other) + self


def scan(
    fn: Callable[..., Any],
    sequences: Any = None,
    outputs_info: Any = None,
    non_sequences: Any = None,
    n_steps: Any = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
    profile: Any = False,
    allow_gc: bool | None = None,
    strict: bool = False,
    return_list: bool = False,
) -> tuple[Any, OrderedUpdates]:
    """`mode` has no effect: a step is compiled in the mode of the enclosing function."""
    output_specs = [outputs_info] if isinstance(outputs_info, dict) else to_list(outputs_info)
    output_specs = [spec if isinstance(spec, dict) else {"initial": spec} for spec in output_specs]
    output_specs = [None if spec.get("initial") is None else dict(spec) for spec in output_specs]

    def build_step(*arguments: Any) -> Any:
        condition, outputs, updates = get_updates_and_outputs(fn(*arguments))
        outputs = [
            *builtins.map(_match_initial_state, output_specs, outputs),
            *outputs[len(output_specs) :],
        ]
        computed = [*outputs, *updates.values(), *to_list(condition)]
        updates = _collect_step_updates(computed, arguments) | updates
        updates = {
            shared: match_broadcast_pattern(shared, value) for shared, value in updates.items()
        }
        return (outputs, updates) if condition is None else (outputs, updates, until(condition))

    with suppress_pytensor_warnings(), _record_step_graphs():
        outputs, updates = pytensor.scan(
            build_step,
            sequences,
            output_specs,
            non_sequences,
            n_steps,
            truncate_gradient,
            go_backwards,
            name=name,
            profile=profile,
            allow_gc=allow_gc,
            strict=strict,
            return_list=return_list,
        )
    for shared, value in updates.items():
        if is_random_state(shared) and shared.default_update is None:  # scan has cleared it
            shared.default_update = value
    return outputs, OrderedUpdates(updates)


@contextmanager
def _record_step_graphs() -> Iterator[None]:
    token = _is_building_scan.set(True)
    try:
        yield
    finally:
        _is_building_scan.reset(token)


def record_step_graph(op: Scan, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
    """Keep the step's graph on `op`, if `scan` is constructing it.

    PyTensor keeps only an immutable copy, without the names and tags by which Blocks finds
    variables.
    """
    if _is_building_scan.get():
        op.step_graph = list(inputs), list(outputs)


def get_step_graph(op: Scan) -> tuple[list[Variable], list[Variable]]:
    """Return `(op.inputs, op.outputs)`."""
    return vars(op).get("step_graph") or (op.inner_inputs, op.inner_outputs)


def _match_initial_state(spec: dict[str, Any] | None, output: Any) -> Any:
    """Give `output` the broadcast pattern of the initial state in `spec`."""
    if spec is None or not isinstance(output, pt.TensorVariable):
        return output
    initial = pt.as_tensor_variable(spec["initial"])
    return match_broadcast_pattern(initial[0] if initial.ndim > output.ndim else initial, output)


def _collect_step_updates(computed: list[Any], arguments: Any) -> dict[Any, Any]:
    """Return the default updates of the shared variables that a step reads.

    Theano applied them at each step, so a draw that the step closes over has new noise each time.
    """
    updates = {
        shared: shared.default_update
        for shared in graph_inputs(computed, arguments)
        if isinstance(shared, SharedVariable)
        and not is_random_state(shared)
        and shared.default_update is not None
    }
    draws = find_state_uses(computed, arguments)
    return updates | {state: uses.next_state for state, uses in draws.items()}


def map(
    fn: Callable[..., Any],
    sequences: Any,
    non_sequences: Any = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
) -> tuple[Any, OrderedUpdates]:
    return scan(fn, sequences, [], non_sequences, None, truncate_gradient, go_backwards, mode, name)


def reduce(
    fn: Callable[..., Any],
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
) -> tuple[Any, OrderedUpdates]:
    steps, updates = scan(
        fn, sequences, outputs_info, non_sequences, go_backwards=go_backwards, name=name
    )
    return [trace[-1] for trace in steps] if isinstance(steps, list) else steps[-1], updates


def foldl(
    fn: Callable[..., Any],
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    *arguments: Any,
    **options: Any,
) -> tuple[Any, OrderedUpdates]:
    return reduce(fn, sequences, outputs_info, non_sequences, False, *arguments, **options)


def foldr(
    fn: Callable[..., Any],
    sequences: Any,
    outputs_info: Any,
    non_sequences: Any = None,
    *arguments: Any,
    **options: Any,
) -> tuple[Any, OrderedUpdates]:
    return reduce(fn, sequences, outputs_info, non_sequences, True, *arguments, **options)


def scan_checkpoints(*arguments: Any, **options: Any) -> tuple[Any, OrderedUpdates]:
    with suppress_pytensor_warnings():
        outputs, updates = checkpoints.scan_checkpoints(*arguments, **options)
    return outputs, OrderedUpdates(updates)
