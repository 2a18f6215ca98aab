"""Generates a Python function of ufunc calls for an `Elemwise` node."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.traversal import toposort

from mrgstreams.linkers.numpy import scalar_ops
from mrgstreams.linkers.numpy.scalar_ops import ArrayFunction
from mrgstreams.linkers.numpy.tiles import MIN_TILED_SIZE, list_tiles, run_in_threads, select_tile


class Value(NamedTuple):
    """A local variable of the generated function."""

    name: str
    dtype: str
    axes: frozenset[int]  # those along which it is not broadcast


class Step(NamedTuple):
    function: ArrayFunction
    arguments: Sequence[Value]
    result: Value
    has_out: bool  # whether `function` takes `out`. It never returns a view of an argument.


class KernelBuilder:
    """Flattens the scalar op of a node into steps, and assigns their buffers."""

    def __init__(self, node: Apply) -> None:
        self.namespace: dict[str, Any] = {"copy_to": scalar_ops.copy_to}
        self.constants: dict[Value, np.ndarray] = {}
        self.steps: list[Step] = []
        self.axes = _get_axes(node.outputs[0])
        # A value with no axes has rank 0, so it is never computed directly into a (1, 1) output.
        self.can_write_directly = bool(self.axes) or node.outputs[0].type.ndim == 0
        # An input that is passed twice has one name, so that an in-place write waits for both.
        self.inputs = [
            Value(f"i{node.inputs.index(x)}", x.type.dtype, _get_axes(x)) for x in node.inputs
        ]
        self.overwritten = {
            index: self.inputs[source] for index, source in node.op.inplace_pattern.items()
        }
        scalars = [ps.get_scalar_type(x.type.dtype)() for x in node.inputs]
        outputs = self._add_node(node.op.scalar_op.make_node(*scalars), self.inputs)
        self.outputs = [
            self._cast(value, output.type.dtype)
            for value, output in zip(outputs, node.outputs, strict=True)
        ]

    def _add_global(self, value: object) -> str:
        name = f"g{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def _add_constant(self, array: np.ndarray) -> Value:
        value = Value(self._add_global(array), array.dtype.name, frozenset())
        self.constants[value] = array
        return value

    def _add_step(
        self, function: ArrayFunction, arguments: Sequence[Value], dtype: str, has_out: bool = True
    ) -> Value:
        axes = frozenset().union(*(argument.axes for argument in arguments))
        result = Value(f"t{len(self.steps)}", dtype, axes)
        self.steps.append(Step(function, arguments, result, has_out))
        return result

    def _cast(self, value: Value, dtype: str | None) -> Value:
        if dtype in (None, value.dtype):
            return value
        if value in self.constants:
            with np.errstate(all="ignore"):
                return self._add_constant(self.constants[value].astype(dtype))
        return self._add_step(lambda x: x.astype(dtype), [value], dtype, has_out=False)

    def _add_node(self, node: Apply, arguments: Sequence[Value]) -> list[Value]:
        """Append the steps of a scalar `node`, and return its outputs."""
        op, dtype = node.op, node.outputs[0].type.dtype
        if isinstance(op, ps.Composite):
            return self._add_graph(op.fgraph.inputs, op.fgraph.outputs, arguments)
        if type(op) in (ps.Cast, ps.Identity, ps.Second):
            return [self._cast(arguments[-1], dtype)]
        if found := scalar_ops.find_function(node):
            function, dtypes = found
            arguments = list(map(self._cast, arguments, dtypes))
            if isinstance(function, np.ufunc) and function.nin == 2:  # some ops are variadic
                return [reduce(lambda *pair: self._add_step(function, pair, dtype), arguments)]
            return [self._add_step(function, arguments, dtype)]
        results = self._add_step(scalar_ops.create_fallback(node), arguments, "list", False)
        return [
            self._add_step(lambda arrays, i=index: arrays[i], [results], output.type.dtype, False)
            for index, output in enumerate(node.outputs)
        ]

    def _add_graph(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], arguments: Sequence[Value]
    ) -> list[Value]:
        values = dict(zip(inputs, arguments, strict=True))

        def get_value(variable: Variable) -> Value:
            if isinstance(variable, Constant) and variable not in values:
                values[variable] = self._add_constant(np.array(variable.data, variable.type.dtype))
            return values[variable]

        for node in toposort(outputs, blockers=inputs):
            results = self._add_node(node, list(map(get_value, node.inputs)))
            values.update(zip(node.outputs, results, strict=True))
        return list(map(get_value, outputs))

    def generate_body(self) -> list[str]:
        """Return the statements that write each output `k` to the array named `o{k}`."""
        last_uses = {value: i for i, step in enumerate(self.steps) for value in step.arguments}
        last_uses |= dict.fromkeys(self.outputs, len(self.steps))
        temporaries = {step.result for step in self.steps} - set(self.outputs)
        unwritten = dict(enumerate(self.outputs))
        lines = []
        for index, (function, arguments, result, has_out) in enumerate(self.steps):
            expired = [v for v in dict.fromkeys(arguments) if last_uses[v] == index]
            expired = [value for value in expired if value in temporaries]
            out = next((value.name for value in expired if value[1:] == result[1:]), "...")
            for output_index, output in unwritten.items():
                is_free = last_uses.get(self.overwritten.get(output_index), -1) <= index  # type: ignore[arg-type]
                is_full = self.can_write_directly and result.axes == self.axes
                if has_out and output == result and is_full and is_free:
                    out = f"o{output_index}"
                    del unwritten[output_index]
                    break
            names = [value.name for value in arguments] + [f"out={out}"] * has_out
            lines.append(f"{result.name} = {self._add_global(function)}({', '.join(names)})")
            lines += [f"del {value.name}" for value in expired]
        # An output that is an input is copied first, since another output may overwrite it.
        at_risk = set(unwritten.values()) & set(self.overwritten.values())
        lines += [f"{value.name} = {value.name}.copy()" for value in at_risk]
        return lines + [f"o{index}[...] = {value.name}" for index, value in unwritten.items()]


def _get_axes(variable: Variable) -> frozenset[int]:
    return frozenset(axis for axis, is_one in enumerate(variable.type.broadcastable) if not is_one)


def _raise_shape_mismatch(*inputs: np.ndarray) -> None:
    raise ValueError(
        f"Input dimension mismatch: the shapes are {[x.shape for x in inputs]}. Only an axis that "
        "is broadcastable in the variable's type may be broadcast"
    )


def _run_tiled(kernel: Callable[..., None], shape: tuple[int, ...], *arrays: np.ndarray) -> None:
    run_in_threads(
        lambda tile: kernel(*[select_tile(x, tile) if x.ndim else x for x in arrays]),
        list_tiles(shape),
    )


def create_elemwise_function(node: Apply) -> ArrayFunction:
    """Return a function from the inputs of `node` to its output, or to a tuple of its outputs."""
    builder, ndim = KernelBuilder(node), node.outputs[0].type.ndim
    inputs = list(dict.fromkeys(builder.inputs))
    outputs = [f"o{index}" for index in range(len(node.outputs))]
    arguments = ", ".join([*(value.name for value in inputs), *outputs])
    body = builder.generate_body()

    # Each length is read from the first input that has it, and compared in the others.
    lines, conditions, lengths = [], [], ["1"] * ndim
    for value in inputs:
        if any(lengths[axis] == "1" for axis in value.axes):
            lines.append(f"s_{value.name} = {value.name}.shape")
            for axis in value.axes:
                if lengths[axis] == "1":
                    lengths[axis] = f"s_{value.name}[{axis}]"
                else:
                    conditions.append(f"s_{value.name}[{axis}] != {lengths[axis]}")
        elif value.axes == builder.axes and value.axes:
            conditions.append(f"{value.name}.shape != shape")
        else:
            conditions += [f"{value.name}.shape[{axis}] != shape[{axis}]" for axis in value.axes]
    lines.append(f"shape = ({''.join(f'{length}, ' for length in lengths)})")
    if conditions:
        names = ", ".join(value.name for value in inputs)
        lines.append(f"if {' or '.join(conditions)}: raise_shape_mismatch({names})")
    for index, output in enumerate(node.outputs):
        source = builder.overwritten.get(index)
        lines.append(f"o{index} = {source.name if source else f'empty(shape, d{index})'}")
        builder.namespace[f"d{index}"] = np.dtype(output.type.dtype)
    if ndim:  # NumPy's loops are fastest for operands with no axes
        lines += [f"{value.name} = {value.name}.reshape(())" for value in inputs if not value.axes]
    results = ", ".join(outputs)
    if builder.axes:
        lines.append(f"if o0.size >= {MIN_TILED_SIZE}:")
        lines += [f"    run_tiled(kernel, shape, {arguments})", f"    return {results}"]

    parameters = ", ".join(f"i{index}" for index in range(len(node.inputs)))
    source_lines = [
        f"def kernel({arguments}):",
        *(f"    {line}" for line in body),
        f"def elemwise({parameters}):",
        *(f"    {line}" for line in (*lines, *body, f"return {results}")),
    ]
    namespace = builder.namespace
    namespace.update(empty=np.empty, raise_shape_mismatch=_raise_shape_mismatch)
    namespace.update(run_tiled=_run_tiled)
    exec(compile("\n".join(source_lines), f"<{node.op}>", "exec"), namespace)
    return namespace["elemwise"]
