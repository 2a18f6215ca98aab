"""Tracing as much of a graph as XLA can run in one program, for given input shapes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Var, jaxpr_as_fun
from numpy.typing import NDArray
from pytensor.graph.basic import Apply, Constant, Variable

from mrgstreams.linkers.xla import lowerings  # noqa: F401 (which registers the rules)
from mrgstreams.linkers.xla.host import Guard, HostExpression, is_numeric
from mrgstreams.linkers.xla.tracing import (
    DynamicValueError,
    GraphTracer,
    PaddedArray,
    combine_failures,
    get_value,
    is_static,
)

MAX_GUARD_RESULTS = 2**14
MAX_EMBEDDED_SIZE = 4096  # elements, above which a constant is an input rather than in the program


def is_embedded(variable: Variable) -> bool:
    """Return whether `variable` is a constant that is compiled into each program that uses it."""
    if not isinstance(variable, Constant):
        return False
    is_large = is_numeric(variable) and np.size(variable.data) > MAX_EMBEDDED_SIZE
    return not is_large or variable.type.dtype == "bool"


class Stage:
    """The nodes that remain to be run at some point in a call, in topological order.

    `outputs` are the graph's. `updates` maps each updated shared variable that may stay on the
    device to its new value. `failed_nodes` have failed a check, and must run on the host.
    """

    def __init__(
        self,
        nodes: Sequence[Apply],
        outputs: Sequence[Variable],
        updates: Mapping[Variable, Variable],
        failed_nodes: frozenset[Apply],
    ) -> None:
        self.nodes, self.outputs = nodes, outputs
        self.updates, self.failed_nodes = updates, failed_nodes
        computed = {variable for node in nodes for variable in node.outputs}
        used = dict.fromkeys([*updates, *(v for node in nodes for v in node.inputs), *outputs])
        self.inputs = [v for v in used if v not in computed and not is_embedded(v)]
        self.numeric_inputs = list(filter(is_numeric, self.inputs))


@dataclass(eq=False)
class Program:
    """The part of a stage that one XLA executable runs, and what must follow it.

    The executable maps `(donated, arguments)` to `(updates, results, failure flags)`. If a flag is
    set, the updates are the donated values, unchanged.
    """

    donated: list[Variable] = field(default_factory=list)
    arguments: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    static_results: dict[Variable, NDArray[Any]] = field(default_factory=dict)
    checked_nodes: list[Apply] = field(default_factory=list)  # one for each failure flag
    host_nodes: dict[Apply, str] = field(default_factory=dict)  # with the reason
    remaining_nodes: list[Apply] = field(default_factory=list)
    guards: list[tuple[Guard, Hashable]] = field(default_factory=list)
    guard_inputs: list[Variable] = field(default_factory=list)
    guard_results: dict[tuple[bytes, ...], bool] = field(default_factory=dict)
    executable: jax.stages.Compiled | None = None
    next_stage: Stage | None = None
    has_run: bool = False

    def is_valid_for(self, values: Mapping[Variable, Any]) -> bool:
        """Return whether the guards hold for the stage's input `values`."""
        if not self.guards:
            return True
        key = tuple(np.asarray(values[variable]).tobytes() for variable in self.guard_inputs)
        if key not in self.guard_results:
            if len(self.guard_results) >= MAX_GUARD_RESULTS:
                self.guard_results.clear()
            results: dict[HostExpression, Any] = {}
            self.guard_results[key] = all(
                guard.evaluate(lambda variable: np.asarray(values[variable]), results) == expected
                for guard, expected in self.guards
            )
        return self.guard_results[key]


def _lower_nodes(
    stage: Stage, tracer: GraphTracer, values: dict[Variable, Any], program: Program
) -> list[jax.Array]:
    """Add the outputs of each lowerable node to `values`, and return the nodes' failure flags."""
    stage_inputs, flags = set(stage.inputs), []
    for node in stage.nodes:
        if not all(v in values or is_embedded(v) for v in node.inputs):
            program.remaining_nodes.append(node)
            continue
        if node in stage.failed_nodes:
            program.host_nodes[node] = "a run-time check failed on the device"
            continue
        inputs = [get_value(values, variable) for variable in node.inputs]
        try:
            with tracer.collect_failures() as failures:
                outputs = tracer.lower_node(node, inputs)
        except Exception as error:
            pairs = zip(node.inputs, inputs, strict=True)
            has_new_input = any(v not in stage_inputs and not is_static(x) for v, x in pairs)
            if isinstance(error, DynamicValueError) and has_new_input:
                program.remaining_nodes.append(node)  # the next stage can specialize on it
            else:
                program.host_nodes[node] = str(error).partition("\n")[0] or repr(error)
            continue
        values.update(zip(node.outputs, outputs, strict=True))
        if failures:
            program.checked_nodes.append(node)
            flags.append(combine_failures(failures))
    return flags


def _collect_results(
    stage: Stage, values: dict[Variable, Any], flags: list[jax.Array], program: Program
) -> tuple[list[jax.Array], list[Any], jax.Array | None]:
    """Return the outputs of the executable, and record their variables in `program`."""
    later_nodes = [*program.host_nodes, *program.remaining_nodes]
    failure_flags = jnp.stack(flags) if flags else None
    has_failed, updates = jnp.any(False if failure_flags is None else failure_flags), []
    for variable, update in () if later_nodes else stage.updates.items():
        old, new = values[variable], get_value(values, update)
        if not isinstance(new, PaddedArray) and old.shape == new.shape:
            program.donated.append(variable)
            updates.append(jnp.where(has_failed, old, new) if flags else jnp.asarray(new))

    preserved = set(stage.inputs).difference(program.donated)
    preserved.update(stage.updates[variable] for variable in program.donated)
    for variable in dict.fromkeys([*stage.outputs, *(v for n in later_nodes for v in n.inputs)]):
        if variable in values and variable not in preserved:
            if is_static(values[variable]):
                program.static_results[variable] = np.array(values[variable])
                program.static_results[variable].flags.writeable = False
            else:
                program.results.append(variable)
    return updates, [values[variable] for variable in program.results], failure_flags


def trace_program(
    stage: Stage, inputs: Mapping[Variable, Any], platform: str, deterministic: bool
) -> tuple[Program, jax.stages.Traced | None]:
    """Trace `stage` for the shapes of `inputs`. The second result is None if XLA has no work."""
    program = Program()

    def trace_stage(*arguments: jax.Array) -> Any:
        values: dict[Variable, Any] = dict.fromkeys(stage.inputs)  # None for a host object
        for variable, argument in zip(stage.numeric_inputs, arguments, strict=True):
            values[variable] = argument
            tracer.add_input(variable, argument)
        return _collect_results(
            stage, values, _lower_nodes(stage, tracer, values, program), program
        )

    tracer = GraphTracer(platform, deterministic, lambda variable: np.asarray(inputs[variable]))
    types = {v: jax.ShapeDtypeStruct(inputs[v].shape, v.type.dtype) for v in stage.numeric_inputs}
    closed, shapes = jax.make_jaxpr(trace_stage, return_shape=True)(*types.values())
    program.guards, program.guard_inputs = tracer.guards, tracer.get_guard_inputs()
    if not closed.jaxpr.outvars:
        return program, None

    # An input that only host nodes use is not copied to the device.
    atoms = [*closed.jaxpr.outvars, *(atom for eqn in closed.jaxpr.eqns for atom in eqn.invars)]
    used, donated = {atom for atom in atoms if isinstance(atom, Var)}, set(program.donated)
    pairs = zip(types, closed.jaxpr.invars, strict=True)
    program.arguments = [v for v, atom in pairs if atom in used and v not in donated]

    def run_stage(donated: list[jax.Array], arguments: list[jax.Array]) -> Any:
        given = dict(zip(program.donated + program.arguments, donated + arguments, strict=True))
        operands = [given[v] if v in given else jnp.zeros_like(types[v]) for v in types]
        return jax.tree.structure(shapes).unflatten(jaxpr_as_fun(closed)(*operands))

    # With `keep_unused`, a cache in JAX would keep every executable alive.
    function = jax.jit(run_stage, donate_argnums=0)
    traced = function.trace(
        [types[v] for v in program.donated], [types[v] for v in program.arguments]
    )
    return program, traced
